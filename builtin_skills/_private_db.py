"""A SQLite database in a skill's private folder, with a version on its format."""

import datetime
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from skillsyncd import ToolError, data_dir

_PAGE_CHARACTERS = 17_000


@contextmanager
def private_db(name: str, migrations: Sequence[str]) -> Iterator[sqlite3.Connection]:
    """One transaction. Each migration is one statement, and the format's version is how many have run."""
    path = data_dir() / name
    with closing(sqlite3.connect(path, timeout=10)) as db, db:
        db.row_factory = sqlite3.Row
        if _version(db) < len(migrations):
            db.execute("BEGIN IMMEDIATE")
            for number in range(_version(db), len(migrations)):
                db.execute(migrations[number])
                db.execute(f"PRAGMA user_version = {number + 1}")
            db.commit()
        if _version(db) > len(migrations):
            raise ToolError(f"{path} was written by a newer skillsyncd: upgrade skillsyncd to use it.")
        yield db


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def page_of(rows: sqlite3.Cursor) -> tuple[list[dict[str, object]], bool]:
    """As many rows as fit in a reply, without their empty fields, and whether there are more."""
    page: list[dict[str, object]] = []
    room = _PAGE_CHARACTERS
    for row in rows:
        entry = {name: value for name, value in dict(row).items() if value not in ("", None)}
        room -= len(ascii(entry)) + 2
        if room < 0:
            return page, True
        page.append(entry)
    return page, False


def one_line(text: str, what: str, longest: int) -> str:
    """Text as it is stored: on one line, so that it cannot pose as another line of a preview."""
    import unicodedata

    line = " ".join(unicodedata.normalize("NFC", text).split())
    if len(line) > longest:
        raise ToolError(f"The {what} is over {longest} characters: shorten it.", code="invalid_arguments")
    return line


def iso_day(text: str, what: str) -> str:
    today = datetime.date.today()
    days = {"yesterday": -1, "today": 0, "tomorrow": 1}.get(text.strip().lower())
    try:
        return str(datetime.date.fromisoformat(text.strip()) if days is None else today + datetime.timedelta(days))
    except ValueError:
        raise ToolError(
            f"{what} must be a date like {today} (today), not {text[:40]!r}.", code="invalid_arguments"
        ) from None
