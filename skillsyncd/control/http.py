"""Requests about the HTTP listener and its tokens."""

from typing import Any

from msgspec import Struct

from skillsyncd.control.protocol import Request
from skillsyncd.records.settings import TokenLimits


class TokenInfo(Struct, frozen=True):
    name: str
    toolkit: str
    read_only: bool
    rate_limit: str
    created: float
    expires: float | None
    oauth: bool
    """Its client signed in, and has the limits in `[http.oauth]`."""


class NewToken(TokenInfo, frozen=True):
    token: str


class CreateToken(Request[NewToken], frozen=True):
    name: str
    limits: TokenLimits
    lifetime: float | None
    """In seconds."""


class ListTokens(Request[list[TokenInfo]], frozen=True):
    pass


class RevokeToken(Request[None], frozen=True):
    name: str


class ServeHttp(Request[str], frozen=True):
    """Put these settings over those in `[http]` until the daemon stops. Returns the address, if a port is open."""

    settings: dict[str, Any]


class SignInState(Struct, frozen=True):
    local_url: str
    """Empty if no port is open."""
    public_url: str


class AllowSignIn(Request[SignInState], frozen=True):
    """Switch on HTTP with OAuth in config.toml. What is not given stays as it is."""

    public_url: str
    limits: dict[str, Any]


class ForbidSignIn(Request[SignInState], frozen=True):
    """Switch off OAuth and sign its clients out. With no token left, the port is closed too."""
