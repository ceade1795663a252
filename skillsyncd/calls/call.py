"""A call on its way through the pipeline, and who makes it."""

import asyncio
import time
from dataclasses import dataclass
from typing import Any

from skillsyncd.records.masking import Masker, masker_for
from skillsyncd.records.outcome import Outcome
from skillsyncd.records.questions import Question
from skillsyncd.skills.served import Tool

GONE = "the client has gone"
"""The message with which a door cancels a call whose client left without withdrawing it."""
NO_SECRETS = masker_for(frozenset())
_OUTPUT_LIMIT = 64 * 1024


@dataclass(slots=True, eq=False)
class Caller:
    """One connection, token or routine."""

    name: str
    toolkit: str = ""
    read_only: bool = False
    rate_limit: str = ""
    whole_results: bool = False
    """A program rather than a model, so nothing is cut for it."""
    patient: bool = False
    """It waits for a held call however long that takes."""
    unattended: bool = False
    """Only standing answers given to this very caller speak for it."""
    remote: bool = False
    """It comes over HTTP: it is never asked for an approval, and can wait for no call but its own."""
    in_flight: int = 0


class Door:
    """How a call's own client hears from it. By default it hears nothing."""

    __slots__ = ()

    def progress(self, done: float, total: float | None, message: str | None) -> None:
        pass

    def log(self, level: str, message: str) -> None:
        pass

    def ask(self, question: Question) -> bool:
        """Put the question to the user, if the client can. True if the call must return to the door for that."""
        return False

    async def elicit(self, form: dict[str, Any]) -> dict[str, Any]:
        """Show a mounted server's own form, if the client can. Both are as MCP has them."""
        return {"action": "cancel"}


_SILENT = Door()


class Call:
    """The rarely set attributes have their defaults on the class, which keeps a call cheap to make."""

    tool: Tool | None = None
    parent: "Call | None" = None
    question: Question | None = None
    """What the door was last given to ask."""
    must_ask = False
    """It came back early, for its door to ask `question` and then resume it."""
    held_as = 0
    """The id under which it is held: its own, or that of the call it repeats."""
    replays = 0
    """The past call that it runs again. No earlier answer, the user's or a cached one, stands for it."""
    dismissed = False
    """The client's dialog closed without an answer from the user, so waiting for it is pointless."""
    running: "asyncio.Future[Outcome] | None" = None
    stopped = False
    """The user cancelled it, not its client."""
    exact = False
    """Its arguments must fit the schema as they are."""
    key = ""
    """Its idempotency key. Calls with different keys are never the same call."""
    output = ""
    last_progress: tuple[float, float | None, str | None] | None = None
    encoded = b""
    """The arguments as JSON, as they arrived."""

    def __init__(self, caller: Caller, name: str, arguments: Any, door: Door = _SILENT) -> None:
        self.id = 0
        self.caller = caller
        self.name = name
        self.arguments = arguments
        self.door = door
        self.time = time.time()
        self.began = time.perf_counter()

    @property
    def masker(self) -> Masker:
        return self.tool.skill.masker() if self.tool else NO_SECRETS

    def progress(self, done: float, total: float | None, message: str | None) -> None:
        self.last_progress = done, total, message and self.masker.text(message)
        self.door.progress(*self.last_progress)

    def log(self, level: str, message: str) -> None:
        self.printed(f"{level}: {message}\n")
        self.door.log(level, self.masker.text(message))

    async def elicit(self, form: dict[str, Any]) -> dict[str, Any]:
        return await self.door.elicit(self.masker.value(form))

    def printed(self, text: str) -> None:
        if len(self.output) < _OUTPUT_LIMIT:
            self.output += text
