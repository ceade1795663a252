"""What opens over a screen, a file each."""
