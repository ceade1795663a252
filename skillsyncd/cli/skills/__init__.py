"""Making skills, and saying what they may do and who gets their tools."""
