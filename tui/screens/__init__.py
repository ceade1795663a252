"""What the tabs show, a file each."""
