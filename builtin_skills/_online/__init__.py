"""What the skills that use the network share."""
