"""The daemon's side of the control API, a file a group of requests."""
