"""What routines keep across a restart. It is written with the audit log, so a write and its note are one commit."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec import Struct

from skillsyncd.control.routines import RoutineRun
from skillsyncd.records.outcome import Outcome
from skillsyncd.store.audit.writer import AuditLog


class Entry(Struct, tag=True, tag_field="kind"):
    """A row. Its format is the audit database's version, and a later release only adds fields with defaults."""


class State(Entry):
    paused: bool = False
    armed: dict[str, float] = {}
    """The schedules with the time of their next run, and the folders whose files are known."""
    history: list[RoutineRun] = []


class Occasion(Entry):
    """A run that is owed. Its row stays until the run is over."""

    number: int
    cause: str
    time: float
    arguments: dict[str, Any]
    depth: int = 0
    """How many runs, each setting off the next, may have led to it."""


class Write(Entry):
    call: int
    occasion: int
    tool: str
    """Empty for the routine's own code."""
    digest: str
    outcome: Outcome | None = None


@dataclass
class Memory:
    """One routine's."""

    audit: AuditLog
    routine: str
    state: State = field(default_factory=State)
    occasions: list[Occasion] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    """A digest of each file's name, and one of what the file was when it was last seen."""

    def keep(self, entry: Entry) -> None:
        self.audit.also("INSERT OR REPLACE INTO routines VALUES (?, ?)", self._key(entry), msgspec.json.encode(entry))

    def drop(self, entry: Entry) -> None:
        self.audit.also("DELETE FROM routines WHERE name = ?", self._key(entry))

    def keep_file(self, file: str, mark: str) -> None:
        self.files[file] = mark
        self.audit.also("INSERT OR REPLACE INTO routine_files VALUES (?, ?, ?)", self.routine, file, mark)

    def replace_files(self, files: dict[str, str]) -> None:
        if files != self.files:
            self.files = files
            self.audit.also("DELETE FROM routine_files WHERE routine = ?", self.routine)
            sql = "INSERT INTO routine_files SELECT ?, key, value FROM json_each(?)"
            self.audit.also(sql, self.routine, msgspec.json.encode(files).decode())

    def _key(self, entry: Entry) -> str:
        match entry:
            case Occasion(number):
                return f"{self.routine}/occasion {number}"
            case Write(call):
                return f"{self.routine}/write {call}"
        return f"{self.routine}/state"


async def recall(audit: AuditLog) -> dict[str, Memory]:
    async with audit.exclusive() as database:
        rows = await database.execute_fetchall("SELECT name, state FROM routines")
        files = await database.execute_fetchall("SELECT routine, file, mark FROM routine_files")
    memories: defaultdict[str, Memory] = defaultdict(lambda: Memory(audit, ""))
    decode = msgspec.json.Decoder(State | Occasion | Write).decode
    for key, encoded in rows:
        memory, entry = memories[key.rpartition("/")[0]], decode(encoded)
        if isinstance(entry, State):
            memory.state = entry
        else:
            (memory.occasions if isinstance(entry, Occasion) else memory.writes).append(entry)
    for routine, file, mark in files:
        memories[routine].files[file] = mark
    for routine, memory in memories.items():
        memory.routine = routine
    return dict(memories)
