import time


def until(condition, seconds=30):
    """Wait for a condition to hold, and return its value. One that is costly, such as a command, is tried less."""
    deadline = (began := time.monotonic()) + seconds
    pause = 0.005
    while not (value := condition()):
        now = time.monotonic()
        assert now < deadline, f"still waiting after {seconds} s"
        time.sleep(max(pause, min(2 * (now - began), 0.4)))
        began, pause = time.monotonic(), min(pause * 1.5, 0.1)
    return value
