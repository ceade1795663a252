"""A program from PATH, or else from conda-forge."""

import fcntl
import shutil
import subprocess
from pathlib import Path

CACHE = Path.home() / ".cache" / "skillsyncd-tests"


def program(name):
    """Its package has the same name."""
    if found := shutil.which(name):
        return found
    prefix = CACHE / name
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "bin" / name).exists():
            assert shutil.which("micromamba"), f"install {name}, or micromamba, with which the tests fetch it"
            subprocess.run(["micromamba", "create", "-yq", "-p", prefix, "-c", "conda-forge", name], check=True)
    return str(prefix / "bin" / name)
