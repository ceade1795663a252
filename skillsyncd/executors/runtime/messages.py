"""What the daemon and a worker say to each other. MessagePack carries a long text ten times as fast as JSON."""

from collections.abc import Callable
from typing import Any

from msgspec import DecodeError, Raw, Struct, json, msgpack

from skillsyncd.executors.sandbox.confinement import Confinement
from skillsyncd.records.access import Access
from skillsyncd.records.description import Description, Problem
from skillsyncd.records.failures import Code
from skillsyncd.records.outcome import Invocation, Outcome
from skillsyncd.system.crowding import VALUE_LIMIT, Crowded, refuse_crowded


class Start(Struct, frozen=True, kw_only=True):
    """The first line on the side socket."""

    name: str
    entry: str
    confinement: Confinement | None
    access: Access
    settings: dict[str, Any]
    environment: dict[str, str]
    data: str
    undo: str
    packages: str = ""
    """The folder of the skill's own dependencies."""
    command: tuple[str, ...] = ()
    """A program to become once confined, with the main socket as its stdin and stdout."""
    runtime: str = ""
    """A module of ours whose `serve` runs once confined, in place of the one for Python skills."""
    options: dict[str, Any] = {}


class SecretReply(Struct, frozen=True):
    """The side socket is blocking, because `secret()` is. The worker sends a name, and gets this."""

    text: str
    code: Code | None = None


class Message(Struct, frozen=True, gc=False, array_like=True, tag=True):
    pass


class Describe(Message, frozen=True):
    pass


class Cancel(Message, frozen=True):
    id: int


class Described(Message, frozen=True):
    description: Description


class NotLoaded(Message, frozen=True):
    problem: Problem


class Done(Message, frozen=True):
    id: int
    outcome: Outcome


class Progress(Message, frozen=True):
    id: int
    done: float
    total: float | None
    message: str | None


class Logged(Message, frozen=True):
    id: int
    level: str
    message: str


class Printed(Message, frozen=True):
    id: int
    text: str


class ResourceChanged(Message, frozen=True):
    uri: str


class InnerCall(Message, frozen=True):
    id: int
    """Of the call that makes it."""
    number: int
    name: str
    arguments: dict[str, Any]


class InnerCancel(Message, frozen=True):
    number: int


class InnerDone(Message, frozen=True):
    number: int
    outcome: Outcome


class Emitted(Message, frozen=True):
    id: int
    event: str
    data: dict[str, Any]


ToWorker = Invocation | Cancel | Describe | InnerDone
FromWorker = (
    Done | Described | NotLoaded | Progress | Logged | Printed | ResourceChanged | InnerCall | InnerCancel | Emitted
)
_pack = msgpack.Encoder().encode


def pack(message: object) -> bytes:
    try:
        return _pack(message)
    except OverflowError:  # JSON has integers of any size
        return json.encode(message)


def pack_for_daemon(message: Message) -> bytes:
    """Raises `Crowded`."""
    if len(data := pack(message)) > VALUE_LIMIT and _may_be_crowded(data):
        refuse_crowded(data := json.encode(message))
    return data


def unpacker(kinds: Any) -> Callable[[bytes], Any]:
    from_pack, from_json = msgpack.Decoder(kinds).decode, json.Decoder(kinds).decode
    return lambda data: from_json(data) if data[:1] == b"[" else from_pack(data)


def refuse_crowded_frame(data: bytes) -> None:
    """A worker is not trusted, and 32 MB of empty lists would take the daemon two gigabytes."""
    if data[:1] == b"[":
        refuse_crowded(data)
    elif _may_be_crowded(data):
        raise Crowded


class _OnlyText(Struct):
    text: Raw


def _may_be_crowded(packed: bytes) -> bool:
    """Values can be counted only in JSON, so only a result's text may make MessagePack long."""
    try:
        text = msgpack.decode(packed, type=tuple[str, int, _OnlyText])[2].text
    except DecodeError:
        return True
    return len(packed) - len(text) > VALUE_LIMIT
