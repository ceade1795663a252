"""The tools that the daemon itself provides."""
