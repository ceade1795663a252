"""Programs from conda-forge, installed once into the tests' cache."""

import shutil
import subprocess

from tests.support.parts.cache import cache_entry


def program(name):
    """From PATH if it is there. Its package has the same name."""
    return shutil.which(name) or conda_program(name, package=name)


def conda_program(name, package):
    with cache_entry(package.replace("=", "-")) as prefix:
        if not (prefix / "bin" / name).exists():
            assert shutil.which("micromamba"), f"install {name}, or micromamba, with which the tests fetch it"
            subprocess.run(["micromamba", "create", "-yq", "-p", prefix, "-c", "conda-forge", package], check=True)
    return str(prefix / "bin" / name)
