"""Installing skills, and their versions."""
