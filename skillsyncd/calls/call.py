"""A call on its way through the pipeline, and who makes it."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from skillsyncd.executors.interface import Observer
from skillsyncd.records.masking import Masker, masker_for
from skillsyncd.records.outcome import Invocation, Outcome, Plan
from skillsyncd.records.questions import Question
from skillsyncd.skills.served import Tool

if TYPE_CHECKING:
    from skillsyncd.calls.jobs.composition import Composition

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
    routine: str = ""
    """The routine that it is, and that nobody else may call."""

    def on_delivery(self, settle: Callable[[bool], None]) -> None:
        """Say whether the answer that is being given has left the daemon, once that is known."""
        settle(True)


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

    def trace_context(self) -> Mapping[str, Any]:
        """Where the client's `traceparent` is, if it sent one. Asked only while tracing is on."""
        return {}

    async def elicit(self, form: dict[str, Any]) -> dict[str, Any]:
        """Show a mounted server's own form, if the client can. Both are as MCP has them."""
        return {"action": "cancel"}


_SILENT = Door()


class Journal(Protocol):
    """What a routine's run has written, so that the run can be taken up again after a restart."""

    def replay(self, name: str, arguments: dict[str, Any]) -> Outcome | None:
        """The answer to a call that must not be made again."""

    def expect(self, call: "Call") -> None: ...

    def writing(self, call: "Call") -> None:
        """The run or a call of its own is about to write. What this adds to the log is on disk before then."""

    def finished(self, call: "Call", outcome: Outcome | None) -> None:
        """None if it is to be tried again."""


class Trace(Protocol):
    def run(self, invocation: Invocation, timeout: float, observer: Observer, *, write: bool) -> Awaitable[Outcome]:
        """Stands in for the executor of the call's tool."""

    def end(self, outcome: Outcome) -> None: ...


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
    trace: Trace | None = None
    output = ""
    last_progress: tuple[float, float | None, str | None] | None = None
    encoded = b""
    """The arguments as JSON; or, if they are over 64 KB, as MessagePack."""
    alone = False
    """A program made it on purpose: it is no retry of a call like it, and is not held across a restart."""
    wrote = False
    """It, or a call that it made, has begun to write."""
    audience: Sequence["Call"] = ()
    """The calls that wait for it, once any has joined it. They hear of its progress too."""
    composition: "Composition | None" = None
    approver: Callable[[Tool, Plan], str | None] | None = None
    journal: Journal | None = None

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
        for each in self.audience or (self,):
            each.door.progress(*self.last_progress)

    def log(self, level: str, message: str) -> None:
        self.printed(f"{level}: {message}\n")
        self.door.log(level, self.masker.text(message))

    async def elicit(self, form: dict[str, Any]) -> dict[str, Any]:
        return await self.door.elicit(self.masker.value(form))

    def shed(self) -> None:
        """It is over and on record, and kept only for its result: let go of its request and its connection."""
        self.arguments, self.encoded, self.question, self.door = {}, b"{}", None, _SILENT

    def printed(self, text: str) -> None:
        if len(self.output) < _OUTPUT_LIMIT:
            self.output += text
