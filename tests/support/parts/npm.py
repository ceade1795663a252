"""Packages from npm, installed once into the tests' cache."""

import re
import subprocess

from tests.support.parts.cache import cache_entry


def npm_package(package):
    """The folder whose node_modules has the package."""
    with cache_entry("npm/" + re.sub(r"\W+", "-", package).strip("-")) as folder:
        if not (folder / "ready").exists():
            subprocess.run(["npm", "install", "--no-audit", "--no-fund", "--prefix", folder, package], check=True)
            (folder / "ready").touch()
    return folder
