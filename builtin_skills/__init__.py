"""The skills that ship with skillsyncd: one folder a skill, written against the public API alone."""
