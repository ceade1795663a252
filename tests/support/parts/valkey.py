"""A real Valkey, which forgets everything when it stops."""

from contextlib import contextmanager
from pathlib import Path

from tests.support.parts.conda_forge import program
from tests.support.parts.process import LOOPBACK, ServerProcess, free_port


@contextmanager
def valkey(folder: Path, *, password="", certificate: Path | None = None):
    """Yields the `ServerProcess`. `certificate` is a PEM file with a key and its chain, for TLS."""
    port = free_port()
    command = [program("valkey-server"), "--bind", LOOPBACK, "--save", "", "--dir", folder, "--requirepass", password]
    if certificate:
        command += ["--port", 0, "--tls-port", port, "--tls-auth-clients", "no"]
        command += ["--tls-cert-file", certificate, "--tls-key-file", certificate]
    else:
        command += ["--port", port]
    with ServerProcess(command, port, folder / "valkey.log") as process:
        yield process
