"""The daemon's side of Python workers: starting, watching and stopping them."""
