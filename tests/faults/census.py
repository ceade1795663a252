"""What a daemon that runs with inside/sitecustomize.py has in memory."""

import json
import os
import signal
from dataclasses import dataclass

from tests.support.waiting import until


@dataclass(frozen=True)
class Census:
    blocks: int
    """Python's small allocations that are alive: about one an object, strings and numbers included."""
    objects: dict[str, int]
    """How many are alive of each class of the daemon, the SDK and the event loop."""
    size: int
    """The live bytes that were allocated since the first census. Zero without FAULTS_WEIGH."""
    garbage: int
    """The bytes that only a collection freed. Zero without FAULTS_WEIGH."""


def census(installation):
    path = installation.home.with_name("census")
    path.unlink(missing_ok=True)
    os.kill(installation.pid, signal.SIGUSR1)
    until(path.exists)
    return Census(**json.loads(path.read_text()))
