"""`skillsyncd worker`: the door through which a daemon elsewhere runs skills on this machine."""
