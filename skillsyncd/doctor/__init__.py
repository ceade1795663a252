"""The checks behind `skillsyncd doctor`."""
