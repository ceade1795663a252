"""Where real parts are installed, once for all runs."""

from contextlib import contextmanager
from pathlib import Path

CACHE = Path.home() / ".cache" / "skillsyncd-tests"


@contextmanager
def cache_entry(name):
    """Yields its path, which may not exist yet, to one test process at a time."""
    import fcntl  # here, as Windows has none, and collects the tests that it then leaves out

    entry = CACHE / name
    entry.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{entry}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield entry
