"""Packages from npm, installed once into the tests' cache."""

import fcntl
import re
import subprocess
from pathlib import Path


def npm_package(package):
    """The folder whose node_modules has the package."""
    folder = Path.home() / ".cache/skillsyncd-tests/npm" / re.sub(r"\W+", "-", package).strip("-")
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # tests run in several processes
        if not (folder / "ready").exists():
            subprocess.run(["npm", "install", "--no-audit", "--no-fund", "--prefix", folder, package], check=True)
            (folder / "ready").touch()
    return folder
