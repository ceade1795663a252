"""What runs by itself: on a schedule, or when something happens."""
