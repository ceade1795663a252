"""The lasting name by which a pool knows an installation."""

import os
import secrets
import tempfile
from contextlib import suppress

from skillsyncd.store.locations import Locations


def installation_id(locations: Locations) -> str:
    path = locations.state / "pools" / "id"
    if not path.exists():
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        descriptor, draft = tempfile.mkstemp(dir=path.parent)
        with open(descriptor, "w") as file:
            file.write(secrets.token_hex(12))
            file.flush()
            os.fsync(descriptor)
        with suppress(FileExistsError):  # workers that start together must agree
            os.link(draft, path)
        os.unlink(draft)
    return path.read_text()
