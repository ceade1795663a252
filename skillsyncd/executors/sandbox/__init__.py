"""What keeps a worker inside its grant."""
