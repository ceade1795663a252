"""Daemons that start in a tenth of the time, and are the same in all else. Linux only."""

import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.installation import Installation
from tests.support.session_bus import running

_HERE = Path(__file__).parent


@contextmanager
def warm_starts():
    """Yields what to add to an installation's environment."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        variables = {"PYTHONPATH": str(_HERE), "WARM_START": f"{folder}/socket"}
        listener.bind(variables["WARM_START"])
        listener.listen()
        command = [sys.executable, "-P", _HERE / "server.py", str(listener.fileno())]
        env = Installation(Path(folder)).env | variables
        with running(command, env=env, pass_fds=[listener.fileno()], stdin=subprocess.DEVNULL):
            listener.close()  # so that, if the server dies, nobody waits for it
            yield variables
