"""What a skill says of itself before any of its code runs."""

import os.path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from skillsyncd.records.access import Access

Seconds = Annotated[float, Meta(gt=0, le=86400)]
Megabytes = Annotated[int, Meta(ge=32, le=1 << 20)]
Names = tuple[str, ...] | str
"""People write one name without its brackets."""

DEFAULT_TIMEOUT = 30.0
DEFAULT_MEMORY_MB = 512
# A skill gets up to this much just by requesting it.
UNASKED_TIMEOUT = 600.0
UNASKED_MEMORY_MB = 2048
CONTAINER_WISH = (
    "run its container command OUTSIDE the sandbox, with ALL of your powers: only the container confines it"
)


def _listed(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else names


class Permissions(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The keys that a skill's request and the user's grant share."""

    read: Names = ()
    write: Names = ()
    network: Names | bool = ()
    secrets: Names = ()
    calls: Names = ()
    triggers: Names = ()
    timeout: Seconds | None = None
    memory_mb: Megabytes | None = None

    def __post_init__(self) -> None:
        for path in _listed(self.read) + _listed(self.write):
            if not os.path.isabs(os.path.expanduser(path)) or "\0" in path:
                raise ValueError(f"the path {path!r} must be absolute or start with ~/")
        for host in () if isinstance(self.network, bool) else _listed(self.network):
            if "/" in host or host.count(":") == 1 or not host.strip():
                raise ValueError(f"network takes bare host names such as 'api.example.com', not {host!r}")

    @property
    def access(self) -> Access:
        hosts = (("*",) if self.network else ()) if isinstance(self.network, bool) else self.network
        return Access(*map(_listed, (self.read, self.write, hosts, self.secrets, self.calls, self.triggers)))


class SetupQuestion(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    name: str
    ask: str
    kind: Literal["text", "address", "secret"] = "text"
    default: str = ""
    optional: bool = False


class Manifest(Permissions, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    version: str = ""
    dependencies: tuple[str, ...] = ()
    install: Literal["on_load", "on_first_use"] = "on_load"
    setup: tuple[SetupQuestion, ...] = ()
    container: bool = False
    """Its command is `docker run` or the like."""
    options: dict[str, Any] = {}
    """What only the skill's kind understands."""


class GrantRequest(Struct, frozen=True, omit_defaults=True):
    """What a skill wants and does not have."""

    access: Access = Access()
    timeout: float | None = None
    memory_mb: int | None = None
    unsandboxed: bool = False

    def __bool__(self) -> bool:
        return bool(self.access or self.timeout or self.memory_mb or self.unsandboxed)
