"""Puts a socket in front of streams that an event loop cannot wait on: files, terminals, and Windows pipes."""

import os
import socket
import threading
from contextlib import suppress

_CHUNK = 65536


def pump_into(source: int, sink: socket.socket) -> None:
    def pump() -> None:
        with suppress(OSError):
            while chunk := os.read(source, _CHUNK):
                sink.sendall(chunk)
            sink.shutdown(socket.SHUT_WR)

    threading.Thread(target=pump, daemon=True).start()


class StdioRelay:
    def __init__(self) -> None:
        self._near, self._far = socket.socketpair()
        self.far_end = self._far.fileno()
        pump_into(0, self._near)
        self._writer = threading.Thread(target=self._write_out, daemon=True)
        self._writer.start()

    def _write_out(self) -> None:
        with suppress(OSError), open(1, "wb", closefd=False) as output:
            while chunk := self._near.recv(_CHUNK):
                output.write(chunk)
                output.flush()

    def drain(self) -> None:
        self._far.close()
        self._writer.join(2)
