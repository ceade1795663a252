"""Drafting a mount from what the user has: a command, an address, a document, a client's settings."""
