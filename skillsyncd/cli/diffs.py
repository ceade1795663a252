"""A diff on a terminal."""

import os
from typing import TextIO

from skillsyncd.records.display import visible

_COLOURS = {"+": 32, "-": 31, "@": 36}


def coloured(diff: str, stream: TextIO) -> str:
    lines = visible(diff).split("\n")
    if stream.isatty() and not os.environ.get("NO_COLOR"):
        lines = [f"\x1b[{_COLOURS[line[0]]}m{line}\x1b[0m" if line[:1] in _COLOURS else line for line in lines]
    return "\n".join(lines)
