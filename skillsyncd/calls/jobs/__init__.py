"""Calls with a life of their own: writes, held calls, long reads, and calls that make calls."""
