import os

import pytest


@pytest.mark.parametrize("command", ["call calculate expression={}", "revoke {}", "log --text {}", "history {}"])
def test_an_argument_that_is_not_utf_8_is_bad_usage(shared_installation, command):
    done = shared_installation.cli(*command.format(os.fsdecode(b"caf\xe9")).split())
    assert done.returncode == 2 and "must be UTF-8" in done.stderr
