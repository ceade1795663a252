"""The audit log: one SQLite database that the daemon alone writes."""
