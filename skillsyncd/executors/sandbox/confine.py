"""Puts a worker into its sandbox."""

import importlib
import socket
import sys

from skillsyncd.executors.sandbox import refusals
from skillsyncd.executors.sandbox.confinement import Confinement
from skillsyncd.executors.sandbox.enforcement import enforcement


def prepare() -> None:
    """Does in the template what each worker would otherwise do for itself."""
    if not enforcement().enforced:
        return
    # In an editable install the folder that holds this package cannot be listed from inside the sandbox.
    for module in ("builtin_skills", "encodings.idna", "skillsyncd.executors.sandbox.sockets"):
        importlib.import_module(module)
    if sys.platform == "linux":
        from skillsyncd.executors.sandbox import linux

        linux.prepare()


def confine(confinement: Confinement, broker: socket.socket | None) -> None:
    """For good, and for every program that this process starts or becomes. It must have one thread.

    Raises if the sandbox cannot be enforced.
    """
    if not (available := enforcement()).enforced:
        raise OSError(f"The sandbox cannot be set up ({available.details[0]}).")
    if broker:
        broker.setblocking(True)
        broker.set_inheritable(False)
    if sys.platform == "linux":
        from skillsyncd.executors.sandbox import linux, sockets

        linux.confine(confinement, broker)
        sockets.Sockets(confinement.network, broker).install()
        refusals.in_force.append(confinement)
    else:
        raise OSError("The sandbox cannot be set up on this system.")
