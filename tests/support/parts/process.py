"""A server program that listens on a loopback port."""

import socket
import subprocess
import time
from pathlib import Path

LOOPBACK = "127.0.0.1"


def free_port():
    with socket.create_server((LOOPBACK, 0)) as probe:
        return probe.getsockname()[1]


class ServerProcess:
    """Started and stopped by `with`; `stop` and `start` in between make a restart on the same port."""

    def __init__(self, command, port, log: Path):
        self.command, self.port, self.log = [str(word) for word in command], port, log
        self._process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            self.wait_for(self._listens)
        except BaseException:
            self.stop()
            raise

    def stop(self):
        self._process.terminate()
        try:
            self._process.wait(30)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def wait_for(self, condition):
        deadline = time.monotonic() + 150
        while not condition():
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{self.command[0]} did not come up:\n{self.log.read_text()[-4000:]}")
            time.sleep(0.05)

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, self.port)) == 0
