import time


def until(condition, seconds=30):
    """Wait for a condition to hold, and return its value."""
    deadline = time.monotonic() + seconds
    pause = 0.005
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return value
