"""Runs a read off the event loop, stops it when its call is cancelled, and keeps idle readers for the next call."""

import asyncio
import os
import stat
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from builtin_skills._tables import TABLE_SUFFIXES
from skillsyncd import ToolError

from .failures import FAILURES, explained
from .reader import Reader
from .readonly_vfs import has_company, open_read_only

T = TypeVar("T")
Version = tuple[int, int, int, int]

BUSY_MS = 5000
_IDLE_READERS = 8
_ATTEMPTS = 3

# A reader is taken out while in use, so no two calls share one. The oldest comes first.
_idle: dict[tuple[Path, str], tuple[Version, Reader]] = {}
_idle_lock = threading.Lock()


async def read(path: Path, read_as: str, job: Callable[[Reader], T]) -> T:
    cancelled = threading.Event()
    try:
        return await asyncio.to_thread(_read, path, read_as, job, cancelled.is_set)
    finally:
        cancelled.set()


def _read(path: Path, read_as: str, job: Callable[[Reader], T], should_stop: Callable[[], bool]) -> T:
    for _ in range(_ATTEMPTS):
        version = _version(path)
        reader = _take((path, read_as), version)
        alone, reusable = False, True
        if reader is None:
            reader, alone, reusable = _open(path, read_as, should_stop)
        try:
            reader.begin(should_stop)
            result = job(reader)
            if not (alone and has_company(path)):
                return result
        except FAILURES as error:
            if not (alone and has_company(path)):
                raise explained(error, path, reader.db) from None
        finally:
            if reusable:
                _keep((path, read_as), version, reader)
            else:
                reader.db.close()
    raise ToolError(f"{path} kept changing while it was read: try again.")


def _version(path: Path) -> Version:
    about = os.stat(path)
    if not stat.S_ISREG(about.st_mode):
        raise ToolError(f"{path} is not a file: give the path of a SQLite, CSV or Excel file.")
    return about.st_ino, about.st_size, about.st_mtime_ns, about.st_ctime_ns


def _open(path: Path, read_as: str, should_stop: Callable[[], bool]) -> tuple[Reader, bool, bool]:
    """The reader, whether it assumes that it is alone, and whether it may stay open."""
    try:
        if path.suffix.lower() in TABLE_SUFFIXES:
            from .loading import load

            return load(path, read_as, should_stop), False, True
        db, alone = open_read_only(path, BUSY_MS)
        # An idle connection to a WAL database holds a lock that would get in the way of the database's own program.
        reusable = db.pragma("journal_mode") != "wal" and not alone
        return Reader(db), alone, reusable
    except FAILURES as error:
        raise explained(error, path) from None


def _take(key: tuple[Path, str], version: Version) -> Reader | None:
    with _idle_lock:
        kept = _idle.pop(key, None)
    if kept and kept[0] != version:
        kept[1].db.close()
        return None
    return kept[1] if kept else None


def _keep(key: tuple[Path, str], version: Version, reader: Reader) -> None:
    with _idle_lock:
        surplus = _idle.pop(key, None) or (_idle.pop(next(iter(_idle))) if len(_idle) >= _IDLE_READERS else None)
        _idle[key] = version, reader
    if surplus:
        surplus[1].db.close()
