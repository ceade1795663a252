"""A private session bus, and a real Secret Service on it."""

import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.waiting import until

# No service directories: nothing is started on this bus but what a test starts.
_CONFIGURATION = """<busconfig><type>session</type><listen>unix:path={path}</listen>
<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy>
</busconfig>"""


@contextmanager
def running(command, **options):
    process = subprocess.Popen(command, **{"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **options})
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def session_bus():
    """Yields its address."""
    folder = Path(tempfile.mkdtemp())  # a short path, as a socket needs
    (folder / "bus.conf").write_text(_CONFIGURATION.format(path=folder / "bus"))
    try:
        with running(["dbus-daemon", f"--config-file={folder}/bus.conf", "--nofork"]):
            until((folder / "bus").exists)
            yield f"unix:path={folder}/bus"
    finally:
        shutil.rmtree(folder)


def has_owner(address, name):
    from jeepney.bus_messages import message_bus
    from jeepney.io.blocking import open_dbus_connection

    with open_dbus_connection(address) as connection:
        return connection.send_and_get_reply(message_bus.NameHasOwner(name)).body[0]


@contextmanager
def secret_service(address, home):
    with tempfile.TemporaryDirectory() as runtime:
        env = {"HOME": str(home), "XDG_RUNTIME_DIR": runtime, "DBUS_SESSION_BUS_ADDRESS": address, "PATH": "/usr/bin"}
        command = ["gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets"]
        with running(command, env=env, stdin=subprocess.PIPE) as keyring:
            keyring.stdin.write(b"test")
            keyring.stdin.close()
            until(lambda: has_owner(address, "org.freedesktop.secrets"))
            yield
