import os
import re

import pytest

from skillsyncd.cli.commands import COMMANDS


@pytest.mark.parametrize("command", ["call calculate expression={}", "revoke {}", "log --text {}", "history {}"])
def test_an_argument_that_is_not_utf_8_is_bad_usage(shared_installation, command):
    done = shared_installation.cli(*command.format(os.fsdecode(b"caf\xe9")).split())
    assert done.returncode == 2 and "must be UTF-8" in done.stderr


def test_the_help_has_every_command_once(shared_installation):
    listed = re.findall(r"^  ([a-z]+) ", shared_installation.cli("--help").stdout, re.MULTILINE)
    assert listed == list(COMMANDS)


@pytest.mark.parametrize("arguments", [["nosuch"], ["--", "list"], ["--json"]])
def test_what_is_no_command_is_bad_usage(shared_installation, arguments):
    assert shared_installation.cli(*arguments).returncode == 2
