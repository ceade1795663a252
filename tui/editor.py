"""Handing the terminal to the user's editor."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

from textual.app import App, SuspendNotSupported

from skillsyncd.records.failures import Refused

_TAKE_A_LINE = {"vi", "vim", "nvim", "nano", "emacs", "emacsclient", "micro", "kak"}


def edit(app: App[object], path: str, line: int = 0) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if sys.platform == "win32" else "vi")
    failure: Exception | None = None
    try:
        with app.suspend():
            try:  # an exception that left this block would leave the TUI suspended
                command = shlex.split(editor, posix=sys.platform != "win32")
                place = [f"+{line}"] if line and Path(command[0]).name in _TAKE_A_LINE else []
                subprocess.run([*command, *place, path], check=False)
            except (OSError, ValueError, IndexError) as error:
                failure = error
    except SuspendNotSupported as error:
        failure = error
    if failure:
        raise Refused(f"The editor `{editor}` did not start ({failure}): set EDITOR to yours.")
