"""What runs inside a worker, around the skill. The daemon imports `messages` from here, and nothing else."""
