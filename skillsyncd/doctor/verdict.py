"""What one check comes to."""

from typing import Literal

from msgspec import Struct


class Verdict(Struct, frozen=True):
    name: str
    status: Literal["ok", "warning", "failed"]
    detail: str
    fix: str = ""
