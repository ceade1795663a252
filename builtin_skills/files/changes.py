"""Writes and edits: worked out in full for the preview, then applied."""

import hashlib
import io
import os
import stat
from dataclasses import dataclass
from pathlib import Path

from builtin_skills._paths import locate, resolve
from skillsyncd import UNDO_LIMIT_BYTES, Preview, ToolError

from . import disk, documents
from .diffs import MOST_COMPARED_LINES, diff
from .editing import appended, in_style_of, replaced
from .reading import require_regular_file
from .risky import RUNS_CODE, runs_code
from .undoing import Receipt, digest_of, place_to_keep, require_as_approved
from .wording import counted, explaining, shown, size_in_words

MOST_EDITED_BYTES = 32 << 20


@dataclass(frozen=True)
class Change:
    path: Path
    content: bytes
    existed: bool
    preview: Preview
    outcome: str

    @explaining("write the file")
    def apply(self) -> str:
        require_as_approved(self.preview)
        digest = hashlib.sha256(self.content).hexdigest()
        kept = place_to_keep() if self.existed and self.preview.undoable else None
        if kept:
            disk.copy(self.path, kept)
        with disk.folders_for(self.path) as made:
            disk.write(self.path, io.BytesIO(self.content))
        if not self.existed:
            Receipt("created", str(self.path), digest, made_folders=made).save(f"Remove {shown(self.path)}")
        elif kept:
            receipt = Receipt("replaced", str(self.path), digest, kept=kept.name)
            receipt.save(f"Restore the earlier content of {shown(self.path)}")
        return self.outcome


@explaining("write the file")
def plan_write(spelling: str, content: str, append: bool) -> Change:
    if spelling.endswith("/"):
        raise ToolError(f"{spelling} names a folder: add a file name, and the folder is made for it.")
    path = _target(spelling, must_exist=False)
    if not path.exists():
        return _change(spelling, path, content, diff("", content), "Created")
    if not append and _is_opaque(path):
        return _change(spelling, path, content, f"@@ replaces all that is there @@\n{diff('', content)}", "Replaced")
    before = _stored_text(path)
    if append:
        _require_same_encoding(path, before, content)
    after = appended(before, content) if append else in_style_of(before, content)
    return _change(spelling, path, after, diff(before, after), "Appended to" if append else "Replaced")


@explaining("edit the file")
def plan_edit(spelling: str, old: str, new: str, replace_all: bool) -> Change:
    path = _target(spelling, must_exist=True)
    before = _stored_text(path)
    _require_same_encoding(path, before, new)
    after, count = replaced(before, old, new, replace_all)
    if count > 1 and before.count("\n") > MOST_COMPARED_LINES:
        shown_diff = f"@@ in each of {counted(count, 'place')} @@\n" + diff(f"{old}\n", f"{new}\n").partition("\n")[2]
    else:
        shown_diff = diff(before, after)
    return _change(spelling, path, after, shown_diff, f"Changed {counted(count, 'place')} in")


def _target(spelling: str, must_exist: bool) -> Path:
    """What cannot be written is refused before the user is asked for its folder."""
    path = Path(os.path.realpath(locate(spelling, write=True, must_exist=must_exist)))
    if path.suffix.lower() in documents.PACKED | documents.PICTURES:
        raise ToolError(f"A {path.suffix} file is not plain text, so text would ruin it: write .md, .txt or .csv.")
    if path.exists():
        require_regular_file(path)
        # Renaming over the file would succeed, against its owner's plain wish.
        if not path.stat().st_mode & stat.S_IWUSR:
            raise ToolError(f"{shown(path)} is marked read-only: the user can allow changes with chmod u+w.")
    return resolve(spelling, write=True, must_exist=must_exist)


def _is_opaque(path: Path) -> bool:
    """Too long to compare, or not text: it has no lines to show and no style to keep."""
    with open(path, "rb") as file:
        return b"\0" in file.read(8192) or path.stat().st_size > MOST_EDITED_BYTES


def _stored_text(path: Path) -> str:
    """Exactly the file: bytes that are not UTF-8 are carried along, and so are the BOM and line endings."""
    size = path.stat().st_size
    if size > MOST_EDITED_BYTES:
        raise ToolError(
            f"{shown(path)} is {size_in_words(size)}; files over {MOST_EDITED_BYTES >> 20} MB cannot be edited."
        )
    return path.read_bytes().decode(errors="surrogateescape")


def _require_same_encoding(path: Path, stored: str, addition: str) -> None:
    try:
        stored.encode()
    except UnicodeEncodeError:
        if "\0" in stored or not addition.isascii():
            raise ToolError(
                f"{shown(path)} is not UTF-8, so this text would garble it: read it with its encoding, "
                "and replace the whole file with write_file."
            ) from None


def _change(spelling: str, path: Path, text: str, shown_diff: str, done: str) -> Change:
    content = text.encode(errors="surrogateescape")
    status = path.stat() if path.exists() else None
    undoable = status is None or status.st_size <= UNDO_LIMIT_BYTES
    risky = runs_code(locate(spelling, write=True, must_exist=False), path)
    notes = [RUNS_CODE] if risky else []
    if not undoable:
        notes.append(f"The file is over {UNDO_LIMIT_BYTES >> 20} MB, so this cannot be undone.")
    if status and status.st_nlink > 1:
        notes.append(f"The file has {status.st_nlink} hard links, and all of them change.")
    lines = [*notes, f"--- {shown(path) if status else '/dev/null'}", f"+++ {shown(path)}", shown_diff]
    state = "absent"
    if status:
        state = digest_of(path) if undoable else f"{status.st_size} {status.st_mtime_ns}"
    preview = Preview("\n".join(lines), "diff", str(path.parent), state, undoable, always_ask=risky or not undoable)
    return Change(path, content, status is not None, preview, f"{done} {shown(path)} ({size_in_words(len(content))}).")
