"""Real servers for tests to talk to. Each is a context manager, and listens on loopback alone."""
