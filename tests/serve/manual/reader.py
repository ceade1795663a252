"""Follows the manual's examples that need a server, in a real shell."""

import os
import re
import subprocess
from contextlib import suppress

from tests.support.installation import PROGRAM

_SOMEBODY_ELSES = re.compile(r"8765|4318|6379|\.example\.com|\.local\b|ADDRESS")


def here(example, stand_ins=None):
    """Its text, once every address in it is one of the test's own."""
    assert not _SOMEBODY_ELSES.search(example.replacing(dict.fromkeys(stand_ins or (), "")))
    return example.replacing(stand_ins or {})


def shell(installation, script, **streams):
    env = {**installation.env, "PATH": os.pathsep.join([os.path.dirname(PROGRAM), installation.env["PATH"]])}
    command = ["bash", "-e", "-o", "pipefail", "-c", script]
    return subprocess.Popen(command, env=env, cwd=installation.user_home, start_new_session=True, **streams)


def in_terminal(installation, script, *secrets):
    """In the home folder, with a yes to every question. Returns all that was shown."""
    ours, theirs = os.openpty()
    process, shown, waiting = shell(installation, script, stdin=theirs, stdout=theirs, stderr=theirs), "", list(secrets)
    os.close(theirs)
    with open(ours, "r+b", buffering=0) as terminal, suppress(OSError):  # how Linux says that the shell has ended
        while chunk := terminal.read(65536):
            shown += chunk.decode(errors="replace")
            if re.search(r"\[y/[^]]*\] $", shown):
                terminal.write(b"y\n")
            elif waiting and shown.endswith(": "):
                terminal.write(f"{waiting.pop(0)}\n".encode())
    assert process.wait() == 0 and not waiting, shown
    return shown.replace("\r\n", "\n")
