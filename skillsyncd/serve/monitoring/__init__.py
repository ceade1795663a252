"""Metrics and traces. Each is off, and imports none of its libraries, until config.toml asks for it."""
