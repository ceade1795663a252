"""What a new skill may be called, and how its files stand in a folder."""

import re
from pathlib import Path

from skillsyncd.records.failures import Refused
from skillsyncd.skills.registry import CORE
from skillsyncd.skills.sources import Source, skill_name
from skillsyncd.skills.versions import write_files

_NEW_NAME = re.compile(r"[^\W_][\w-]{0,63}")


def check_new_name(name: str) -> None:
    if not _NEW_NAME.fullmatch(name) or name == CORE:
        raise Refused(f"{name[:80]!r} cannot be a skill's name: use up to 64 letters, digits, _ and -.")


def lay_out(source: Source, folder: Path) -> Path:
    """Write the skill into `folder`, as a file or as a folder of its own."""
    alone = len(source.files) == 1 and source.marker == "skill.py" and skill_name(source.entry) == source.name
    write_files(source, folder if alone else folder / source.name)
    return folder / (source.entry if alone else source.name)
