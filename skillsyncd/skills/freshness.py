"""Seeing that a file has changed before the watcher says so: a call that follows a save is for the new code."""

import asyncio
import os
from contextlib import suppress
from pathlib import Path

from skillsyncd.system.stamps import Stamps

CONFIG, FOLDER = "/config", "/folder"
"""Keys beside the skills' names."""
_MODULES_A_SKILL = 8
_CHECKED_FOR_A_LIST = 64
# Past these, the change is not one that the watcher reports, such as a new mode or an editor's swap file.
_PATIENCE_SECONDS, _FOLDER_PATIENCE_SECONDS = 0.3, 0.07


class Freshness:
    """It only waits. Reading is left to the watcher, which knows when a save is complete."""

    def __init__(self) -> None:
        self._stamps = {CONFIG: Stamps()}
        self._noted = asyncio.Event()

    def note(self, key: str, paths: list[Path]) -> None:
        """These have just been read. With none the key goes, or each of an editor's drafts would leave one."""
        if paths:
            self._stamps[key] = Stamps(map(str, paths))
        else:
            self._stamps.pop(key, None)
        self._noted.set()
        self._noted = asyncio.Event()

    def note_skill(self, folder: Path, name: str) -> None:
        if os.path.isdir(directory := folder / name):
            self.note(
                name,
                [directory, *sorted(directory.glob("*.py"), key=lambda each: each.stem != "skill")[:_MODULES_A_SKILL]],
            )
        else:
            self.note(name, [file] if os.path.exists(file := folder / f"{name}.py") else [])

    def is_behind(self, skill: str) -> bool:
        stamps = self._stamps
        return stamps[CONFIG].changed() or (skill in stamps and stamps[skill].changed())

    async def catch_up(self, skill: str | None) -> None:
        """With one skill and the settings, or with everything."""
        few = len(self._stamps) <= _CHECKED_FOR_A_LIST
        for key in [CONFIG, skill] if skill else list(self._stamps) if few else [CONFIG, FOLDER]:
            if (stamps := self._stamps.get(key)) and stamps.changed():
                with suppress(TimeoutError):
                    async with asyncio.timeout(_FOLDER_PATIENCE_SECONDS if key == FOLDER else _PATIENCE_SECONDS):
                        while self._stamps.get(key) is stamps:
                            await self._noted.wait()
                stamps.renew()
