"""Finding the desktop's session bus (the keyring, notifications) when a client has stripped the environment."""

import os
import sys
from pathlib import Path

VARIABLE = "DBUS_SESSION_BUS_ADDRESS"


def adopt_session_bus(run: Path, offered: str | None) -> None:
    """Use the bus that was offered, or last offered, by a process of the user's; failing that, systemd's."""
    if sys.platform != "linux":
        return
    remembered = run / "session-bus"
    candidates = [
        offered,
        remembered.read_text() if remembered.exists() else None,
        f"unix:path=/run/user/{os.getuid()}/bus",
    ]
    address = next((each for each in candidates if each and _may_be_there(each)), None)
    if address:
        os.environ[VARIABLE] = address
        if address != candidates[1]:
            remembered.write_text(address)


def _may_be_there(address: str) -> bool:
    transport, _, path = address.split(",")[0].partition("=")
    return transport != "unix:path" or os.path.exists(path)
