"""The typed control API and its clients, for the CLI and the TUI."""
