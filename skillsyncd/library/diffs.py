"""How one version of a skill differs from another."""

import difflib
from collections.abc import Iterator

from skillsyncd.records.display import one_line
from skillsyncd.skills.sources import Source

_LINES_COMPARED = 5000  # comparing can take the square of this; longer files are shown whole, as replaced
_SHOWN_LIMIT = 2_000_000


def diff_of(old: Source, new: Source) -> str:
    parts, room = [], _SHOWN_LIMIT
    for name in sorted(old.files.keys() | new.files.keys(), key=lambda each: (each != new.entry, each)):
        before, after, shown = old.files.get(name), new.files.get(name), one_line(name)
        if before != after:
            part = "\n".join(_changes(shown, before, after))
            parts.append(part if len(part) <= room else f"@@ {shown} has changed, by too much to show here @@")
            room -= len(parts[-1])
        if after is not None and (name in old.executable) != (name in new.executable):
            parts.append(f"@@ {shown} is {'now' if name in new.executable else 'no longer'} executable @@")
    return "\n".join(parts)


def _changes(name: str, before: bytes | None, after: bytes | None) -> Iterator[str]:
    yield f"--- {'(nothing)' if before is None else name}"
    yield f"+++ {'(nothing)' if after is None else name}"
    if any(b"\0" in each for each in (before, after) if each):
        yield f"@@ not text: {len(before or b''):,} bytes, now {len(after or b''):,} @@"
        return
    old, new = (
        [line.decode(errors="backslashreplace") for line in (each or b"").splitlines()] for each in (before, after)
    )
    if old == new:
        yield "@@ no line differs, but for its ending @@"
    elif max(len(old), len(new)) > _LINES_COMPARED:
        yield from (*(f"-{line}" for line in old), *(f"+{line}" for line in new))
    else:
        yield from list(difflib.unified_diff(old, new, lineterm=""))[2:]
