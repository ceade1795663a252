"""Marks the tests that only some systems can run, so that the others can deselect them."""

import inspect
import re
from functools import cache

import pytest

_LINUX_FILES = ("executors/sandbox/test_workers.py", "executors/sandbox/test_older_kernels.py", "sandbox/test_plan.py")
_POSIX_FILES = (
    *("tui/test_terminal.py", "docs/test_commands.py", "docs/test_python.py", "docs/test_transcripts.py"),
    *("executors/mounted/", "executors/openapi/", "executors/commands/"),
)
# What gives a test away: Linux's own interfaces; then terminals, signals, modes, links and shell scripts.
_NEEDS = {
    "linux": re.compile(r"/proc/|xattr|LANDLOCK|inotify"),
    "posix": re.compile(r"\.terminal\(|signal\.SIG|AF_UNIX|mkfifo|chmod|st_mode|symlink|get[e]?uid|/bin/|\.sh\b"),
}
_source_of = cache(inspect.getsource)


def pytest_configure(config):
    config.addinivalue_line("markers", "linux: needs Linux")
    config.addinivalue_line("markers", "posix: needs Linux or macOS")


def pytest_itemcollected(item):
    source = _source_of(item.function) if hasattr(item, "function") else ""
    for mark, files in (("linux", _LINUX_FILES), ("posix", _POSIX_FILES)):
        if any(each in item.nodeid for each in files) or _NEEDS[mark].search(source):
            item.add_marker(getattr(pytest.mark, mark))
