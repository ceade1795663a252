"""Asking the user, and acting on the answer."""
