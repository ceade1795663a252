"""Follows the manual's examples that need a server, in a real shell."""

import os
import re
import subprocess
from contextlib import suppress

from tests.docs.pages import blocks
from tests.support.installation import PROGRAM

_SOMEBODY_ELSES = re.compile(r"8765|4318|6379|\.example\.com|\.local\b|ADDRESS")


def examples(page, swaps):
    """Every `sh` and `toml` block, with the test's own addresses for the page's. Unpack them, to miss none."""
    theirs = re.compile("|".join(map(re.escape, swaps)))
    texts = [each.text for each in blocks(pages=[f"docs/{page}.md"]) if each.language in ("sh", "toml")]
    assert not [each for each in texts if _SOMEBODY_ELSES.search(theirs.sub("", each))]
    return [theirs.sub(lambda found: str(swaps[found[0]]), each) for each in texts]


def shell(installation, script, **streams):
    env = {**installation.env, "PATH": os.pathsep.join([os.path.dirname(PROGRAM), installation.env["PATH"]])}
    command = ["bash", "-e", "-o", "pipefail", "-c", script]
    return subprocess.Popen(command, env=env, cwd=installation.user_home, start_new_session=True, **streams)


def typed(installation, script, *secrets):
    """At a terminal in the home folder, where every question gets a yes. Returns all that was shown."""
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
