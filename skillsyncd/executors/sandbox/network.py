"""The daemon's end of a worker's sandbox. A worker cannot connect, so the broker does it, to granted hosts alone."""

import asyncio
import contextlib
import os
import socket
import sys
from collections.abc import Callable

if sys.platform != "win32":
    import msgspec

    from skillsyncd.executors.sandbox.host_list import HostList
    from skillsyncd.executors.sandbox.intake import Intake, Job
    from skillsyncd.executors.sandbox.requests import Connect, Reply, Request, Resolve, Supervise, read_all

_REQUEST_SECONDS = 30


class NetworkBroker:
    """No bytes pass through it: once connected, the socket is the worker's alone."""

    def __init__(self, hosts: tuple[str, ...], on_refusal: Callable[[str], None]) -> None:
        self._socket, self.worker_end = socket.socketpair()
        self._open = contextlib.ExitStack()
        self._open.enter_context(self._socket)
        self._open.enter_context(self.worker_end)
        if sys.platform != "win32":
            self._loop = asyncio.get_running_loop()
            self._on_refusal = on_refusal
            self._hosts = HostList(hosts, self._report)
            self._first = True
            self._closed = False
            self._socket.setblocking(False)
            self._open.callback(Intake(self._socket.fileno(), self._take).close)

    def close(self) -> None:
        self._closed = True
        self._open.close()

    if sys.platform != "win32":

        def _report(self, host: str) -> None:
            self._loop.call_soon_threadsafe(self._on_refusal, host)

        def _take(self) -> Job | None:
            message, descriptors, _, _ = socket.recv_fds(self._socket, 1, 2)
            if not message:
                raise EOFError
            for descriptor in descriptors:
                os.set_inheritable(descriptor, False)
            first, self._first = self._first, False
            return (lambda: self._serve(descriptors, first)) if descriptors else None

        def _serve(self, descriptors: list[int], first: bool) -> None:
            try:
                with contextlib.suppress(OSError, msgspec.DecodeError), _borrowed(descriptors[0]) as channel:
                    channel.settimeout(_REQUEST_SECONDS)
                    request = msgspec.json.decode(read_all(channel), type=Request)
                    channel.sendall(msgspec.json.encode(self._answer(request, descriptors[1:], first)))
            finally:
                for descriptor in descriptors:
                    os.close(descriptor)

        def _answer(self, request: Request, attached: list[int], first: bool) -> Reply:
            match request, attached:
                case Resolve(host), []:
                    return self._hosts.resolve(host)
                case Connect() as to, [descriptor]:
                    with _borrowed(descriptor) as sock:
                        return self._hosts.connect(sock, to)
                case Supervise() as terms, [listener] if first:
                    self._loop.call_soon_threadsafe(self._supervise, os.dup(listener), terms)
                    return Reply()
            return Reply(refused=True)

        def _supervise(self, listener: int, terms: Supervise) -> None:
            self._open.callback(os.close, listener)
            if self._closed:
                self._open.close()


def _borrowed(descriptor: int) -> socket.socket:
    copy = os.dup(descriptor)
    try:
        return socket.socket(fileno=copy)
    except OSError:
        os.close(copy)
        raise
