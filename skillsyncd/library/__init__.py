"""Changing the skills folder on the user's word: installs, the assistant's own skills, and earlier versions."""
