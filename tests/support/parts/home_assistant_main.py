"""Runs Home Assistant Core, in its own Python, with only the configured integrations and only on loopback."""

import socket
import sys

from homeassistant import __main__ as program
from homeassistant import bootstrap


def stay_on_loopback(event, arguments):
    """After a failed start Home Assistant falls back to every interface. It also probes routes to outside addresses."""
    if event in ("socket.bind", "socket.connect", "socket.sendto"):
        sock, address = arguments
        if sock.family in (socket.AF_INET, socket.AF_INET6) and address[0] != "127.0.0.1":
            raise PermissionError(f"this test instance stays on loopback: {event} {address}")


sys.addaudithook(stay_on_loopback)
bootstrap.DEFAULT_INTEGRATIONS.clear()
bootstrap.CRITICAL_INTEGRATIONS.clear()
sys.exit(program.main())
