"""Requests about which tools a client gets, and what the user thinks of them."""

from msgspec import Struct

from skillsyncd.control.protocol import Request


class ToolkitInfo(Struct, frozen=True):
    name: str
    tools: list[str]
    """Those that it holds at this moment."""
    clients: list[str]
    """Those to which config.toml gives it."""


class Rating(Struct, frozen=True):
    tool: str
    stars: int
    note: str = ""


class ListToolkits(Request[list[ToolkitInfo]], frozen=True):
    pass


class SetToolkit(Request[None], frozen=True):
    """With no members, deletes it."""

    name: str
    members: tuple[str, ...]
    """Names of skills, and names or patterns of tools."""


class UseToolkit(Request[None], frozen=True):
    client: str
    toolkit: str
    """Empty for all tools."""


class ListRatings(Request[list[Rating]], frozen=True):
    pass


class Rate(Request[None], frozen=True):
    tool: str
    stars: int
    """1 to 5; 0 takes the rating back."""
    note: str = ""
