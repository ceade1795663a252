"""What runs a call: workers and their sandbox."""
