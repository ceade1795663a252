"""The kinds of skill: how each is read, and which executor runs it."""
