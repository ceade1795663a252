"""The file trigger: files that appear or change in one folder, once they are completely written."""

import asyncio
import hashlib
import os
import stat
import sys
import time
import unicodedata
from collections.abc import Callable
from fnmatch import fnmatchcase
from pathlib import Path

from skillsyncd.routines.memory import Memory
from skillsyncd.routines.writers import is_being_written
from skillsyncd.system.loop import Tasks
from skillsyncd.system.watcher import Watcher

SETTLE_SECONDS = 0.5 if sys.platform == "linux" else 2.0
_UNFINISHED = (".part", ".partial", ".crdownload", ".download", ".tmp", "~")
_OPEN_BUT_AT_REST = 300  # some network file systems say of every file that it is being written


class Arrivals:
    def __init__(
        self,
        subject: str,
        settle: Callable[[], float],
        memory: Memory,
        watcher: Watcher,
        tasks: Tasks,
        fire: Callable[[str], bool],
    ) -> None:
        """`fire` returns False if the file must be offered again."""
        path = Path(subject).expanduser()
        self._folder, pattern = (
            (path, "*") if subject.endswith("/") or os.path.isdir(path) else (path.parent, path.name)
        )
        self._pattern = _folded(pattern)
        self._settle = settle
        self._memory = memory
        self._watcher = watcher
        self._tasks = tasks
        self._fire = fire
        self._settling: dict[str, asyncio.Task[None]] = {}
        self._looking: asyncio.Task[None] | None = None
        self._surveyed = asyncio.Event()
        self._armed = time.time()
        self.problem = ""

    async def watch(self, *, catch_up: bool, ready: Callable[[], None]) -> None:
        """Until cancelled. Without `catch_up`, the files that were there when this was made count as seen."""
        self._watcher.watch(self, [self._folder], self._noticed, deep=False)
        try:
            present = await asyncio.to_thread(self._survey)
            if catch_up and not self.problem:
                keys = set(map(_digest, present))
                self._memory.replace_files({key: mark for key, mark in self._memory.files.items() if key in keys})
            elif not catch_up:
                now = time.time()
                old = {name: each for name, each in present.items() if not self._armed < each.st_ctime <= now}
                self._memory.replace_files({_digest(name): _mark(old[name]) for name in old.keys() - self._settling})
            self._consider(present)
            self._surveyed.set()
            ready()
            await asyncio.Future()
        finally:
            self._watcher.watch(self, [], self._noticed)
            for task in (*self._settling.values(), *filter(None, [self._looking])):
                task.cancel()

    def _noticed(self, name: str | None) -> None:
        if name is None:
            if self._looking:
                self._looking.cancel()
            self._looking = self._tasks.start(self._look_again())
        elif self._matches(name):
            if earlier := self._settling.get(name):
                earlier.cancel()
            self._settling[name] = self._tasks.start(self._await_rest(name))

    async def _look_again(self) -> None:
        await self._surveyed.wait()
        self._consider(await asyncio.to_thread(self._survey))

    def _consider(self, present: dict[str, os.stat_result]) -> None:
        for name, status in present.items():
            if self._memory.files.get(_digest(name)) != _mark(status):
                self._noticed(name)

    def _survey(self) -> dict[str, os.stat_result]:
        try:
            names = sorted(filter(self._matches, os.listdir(self._folder)))
        except OSError as error:
            self.problem = f"{self._folder} cannot be read: {error.strerror}."
            return {}
        self.problem = ""
        return {name: status for name in names if (status := _status(f"{self._folder}/{name}"))}

    def _matches(self, name: str) -> bool:
        name = _folded(name)
        unfinished = name.endswith(_UNFINISHED) and not self._pattern.endswith(_UNFINISHED)
        return not (unfinished or name.startswith(".")) and (name == self._pattern or fnmatchcase(name, self._pattern))

    async def _await_rest(self, name: str) -> None:
        await self._surveyed.wait()
        path, key = str(self._folder / name), _digest(name)
        status = await self._at_rest(path)
        del self._settling[name]
        # Firefox holds the name with an empty file while it downloads to another.
        if status is None or (not status.st_size and any(os.path.exists(path + each) for each in _UNFINISHED)):
            return
        if self._memory.files.get(key) != _mark(status) and self._fire(path):
            self._memory.keep_file(key, _mark(status))

    async def _at_rest(self, path: str) -> os.stat_result | None:
        mark, since = "", 0.0
        while status := _status(path):
            if _mark(status) != mark:
                mark, since = _mark(status), time.monotonic()
            being_written, rest = is_being_written(path), time.monotonic() - since
            if being_written is False:  # then its own time can be trusted, and a file that is moved in need not wait
                rest = max(rest, time.time() - status.st_mtime)
            left = (_OPEN_BUT_AT_REST if being_written else self._settle()) - rest
            if left <= 0:
                return status
            await asyncio.sleep(min(left, max(rest, SETTLE_SECONDS)) if being_written else left)
        return None


def _status(path: str) -> os.stat_result | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status if stat.S_ISREG(status.st_mode) else None


def _mark(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns}"


def _digest(name: str) -> str:
    return hashlib.blake2b(os.fsencode(name), digest_size=10).hexdigest()


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
