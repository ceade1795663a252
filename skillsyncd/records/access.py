"""What a skill asks for, or has been granted. Every command loads this record, so its imports wait until needed."""

import os
from typing import TYPE_CHECKING

from msgspec import Struct, structs

if TYPE_CHECKING:
    from pathlib import Path


def real_path(spelling: str) -> "Path":
    from pathlib import Path

    return Path(os.path.realpath(os.path.expanduser(spelling)))


class Access(Struct, frozen=True, omit_defaults=True):
    """Paths are as the user spelled them. `write` includes `read`; "*" in `network` is any public host."""

    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()
    network: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()
    calls: tuple[str, ...] = ()
    triggers: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return any(getattr(self, kind) for kind in self.__struct_fields__)

    def __or__(self, other: "Access") -> "Access":
        kinds = self.__struct_fields__
        return Access(*(tuple(dict.fromkeys(getattr(self, kind) + getattr(other, kind))) for kind in kinds))

    def beyond(self, grant: "Access") -> "Access":
        """The part of this request that `grant` does not cover."""
        from skillsyncd.authoring.hosts import names_host

        return Access(
            read=_outside(self.read, grant.read + grant.write),
            write=_outside(self.write, grant.write),
            network=tuple(host for host in self.network if not names_host(grant.network, host)),
            secrets=tuple(name for name in self.secrets if name not in grant.secrets),
            calls=tuple(name for name in self.calls if name not in grant.calls),
            # A kind alone, such as "cron", covers every trigger of that kind.
            triggers=tuple(each for each in self.triggers if {each, each.partition(" ")[0]}.isdisjoint(grant.triggers)),
        )

    def without_writing(self) -> "Access":
        return structs.replace(self, read=self.read + self.write, write=()) if self.write else self

    def in_words(self) -> list[str]:
        from skillsyncd.authoring.hosts import ANY_PUBLIC_HOST

        any_host = "connect to any host on the internet"
        return [
            *(f"read {path}" for path in self.read),
            *(f"read and change {path}" for path in self.write),
            *(any_host if host == ANY_PUBLIC_HOST else f"connect to {host}" for host in self.network),
            *(f"use the secret {name}" for name in self.secrets),
            *(f"call the tool {name}" for name in self.calls),
            *(f"run by itself: {trigger}" for trigger in self.triggers),
        ]


def _outside(paths: tuple[str, ...], roots: tuple[str, ...]) -> tuple[str, ...]:
    real_roots = [real_path(root) for root in roots] if paths else []
    return tuple(path for path in paths if not any(real_path(path).is_relative_to(root) for root in real_roots))
