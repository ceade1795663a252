"""Skills that run on other machines: the daemon's side, and what it shares with `skillsyncd worker`."""
