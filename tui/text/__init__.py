"""Records as lines for a person to read. Nothing here knows Textual."""
