"""Confines files and signals on Linux."""

import os
import stat
import sys

# ruff: noqa: E402
assert sys.platform == "linux"

from landlockpy import AccessFS, AccessNet, Ruleset, Scope, fs_for_abi
from landlockpy.flags import LATEST_ABI

from skillsyncd.executors.sandbox.confinement import Confinement

_READ_FILE = AccessFS.READ_FILE | AccessFS.EXECUTE
_READ_FOLDER = _READ_FILE | AccessFS.READ_DIR
_WRITE_FILE = _READ_FILE | AccessFS.WRITE_FILE | AccessFS.TRUNCATE | AccessFS.IOCTL_DEV
_WRITE_FOLDER = fs_for_abi(LATEST_ABI) & ~(AccessFS.RESOLVE_UNIX | AccessFS.MAKE_CHAR | AccessFS.MAKE_BLOCK)


def restrict(confinement: Confinement) -> None:
    with Ruleset(scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET) as rules:
        for paths, on_folder, on_file in (
            ((*confinement.read, f"/proc/{os.getpid()}"), _READ_FOLDER, _READ_FILE),
            (confinement.write, _WRITE_FOLDER, _WRITE_FILE),
            (confinement.listed, AccessFS.READ_DIR, AccessFS.NONE),
        ):
            for path in paths:
                _allow(rules, path, on_folder, on_file)
        # urllib3 binds to any free port to learn whether IPv6 works. Listening stays refused.
        rules.allow_port(0, AccessNet.BIND_TCP)
        rules.restrict()


def _allow(rules: Ruleset, path: str, on_folder: AccessFS, on_file: AccessFS) -> None:
    try:
        mode = os.lstat(path).st_mode
        if not stat.S_ISLNK(mode):
            rules.allow_path(path, on_folder if stat.S_ISDIR(mode) else on_file)
    except OSError:
        # Gone, or out of the user's own reach. With no rule it stays closed.
        return
