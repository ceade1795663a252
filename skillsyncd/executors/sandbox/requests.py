"""What a worker asks of its broker. Each request has a socket pair of its own, so threads and forks never mix."""

import socket
import sys

import msgspec
from msgspec import Struct


class Resolve(Struct, frozen=True, tag=True):
    host: str


class Connect(Struct, frozen=True, tag=True):
    """Comes with the socket to connect."""

    address: str
    port: int
    scope: int = 0


class Supervise(Struct, frozen=True, tag=True):
    """Comes with the seccomp listener. It counts only as a worker's first request, made before the skill runs."""

    syscalls: dict[int, str]
    writable: tuple[str, ...]


class Reply(Struct, frozen=True):
    addresses: tuple[str, ...] = ()
    errno: int = 0
    message: str = ""
    refused: bool = False


Request = Resolve | Connect | Supervise
_MAX_BYTES = 16 * 1024 * 1024


def send(broker: socket.socket, request: Request, *descriptors: int) -> socket.socket:
    """Returns the socket on which the reply will come."""
    assert sys.platform != "win32"
    ours, theirs = socket.socketpair()
    try:
        with theirs:
            socket.send_fds(broker, [b"?"], [theirs.fileno(), *descriptors])
        ours.settimeout(None)
        ours.sendall(msgspec.json.encode(request))
        ours.shutdown(socket.SHUT_WR)
    except BaseException:
        ours.close()
        raise
    return ours


def ask(broker: socket.socket, request: Request, *descriptors: int) -> Reply:
    with send(broker, request, *descriptors) as channel:
        if reply := read_all(channel):
            return msgspec.json.decode(reply, type=Reply)
    raise ConnectionAbortedError("skillsyncd closed this worker's way to the network")


def read_all(channel: socket.socket) -> bytes:
    data = bytearray()
    while len(data) < _MAX_BYTES and (chunk := channel.recv(65536)):
        data += chunk
    return bytes(data)
