"""Connecting Claude, Cursor and the rest. `connections` is the door; a new client is one record in `catalog`."""
