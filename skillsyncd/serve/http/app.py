"""The ASGI application: checks who calls, then finds the door."""

import asyncio
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from mcp.server.subscriptions import ServerEvent
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from skillsyncd.records.failures import Refused
from skillsyncd.records.settings import HttpSettings
from skillsyncd.serve.http.bearers import Bearer, Bearers
from skillsyncd.serve.http.exchange import CUT_OFF, Exchange, Rejection
from skillsyncd.serve.http.rest import Rest
from skillsyncd.serve.http.site import Site
from skillsyncd.serve.http.streamable import Streamable
from skillsyncd.serve.http.switch import Page, Parts

if TYPE_CHECKING:
    from skillsyncd.serve.http.oauth import OAuth


class App:
    """It outlasts a change of the settings, and so do its clients' sessions."""

    _site: Site
    _entry: ASGIApp

    def __init__(self, parts: Parts, pages: Mapping[str, Page], clients_changed: Callable[[], None]) -> None:
        self._parts = parts
        self._pages = pages
        self.bearers = Bearers(parts.tokens, clients_changed)
        self._mcp = Streamable(parts.mcp)
        self._rest = Rest(parts.pipeline, parts.registry, parts.audit)
        self._oauth: OAuth | None = None
        self._challenge = b""
        parts.mcp.bus.subscribe(self._pass_on)

    def configure(self, settings: HttpSettings, local_url: str) -> None:
        site = self._site = Site(settings, local_url)
        self.bearers.drop_outdated()
        self._entry = self._serve
        if site.origins:
            exposed = ["Mcp-Session-Id", "Location", "Retry-After", "WWW-Authenticate", "Idempotent-Replayed"]
            self._entry = CORSMiddleware(self._serve, site.origins, ["*"], ["*"], expose_headers=exposed)
        if settings.oauth is None or (self._oauth and self._oauth.url != site.url):
            self.end_sign_ins()
        if settings.oauth is not None and self._oauth is None:
            from skillsyncd.serve.http.oauth import OAuth

            self._oauth = OAuth(site.url, self._parts)
        self._challenge = self._oauth.challenge if self._oauth else b'Bearer realm="skillsyncd"'

    def end_sign_ins(self) -> None:
        """Those that are under way."""
        if self._oauth:
            self._oauth.close()
            self._oauth = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._entry(scope, receive, send)

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        exchange, path = Exchange(scope, receive, send), scope["path"]
        bearer = None
        try:
            self._site.check(exchange)
            if path == "/healthz":
                await self._health(exchange)
            elif self._oauth and self._oauth.serves(path):
                await self._oauth.app(scope, receive, send)
            else:
                bearer = self.bearers.of(exchange, self._challenge)
                bearer.exchanges.add(exchange)
                await self._route(exchange, path, bearer)
        except Rejection as rejection:
            await exchange.json(rejection.status, rejection.body, *rejection.headers)
        except asyncio.CancelledError:  # it goes no further: uvicorn would log it as a fault
            if exchange.started:
                exchange.link.transport.close()
            else:
                await exchange.json(503, Rejection(503, "unavailable", CUT_OFF).body, (b"retry-after", b"1"))
        finally:
            exchange.link.watch(None)
            if bearer:
                bearer.exchanges.discard(exchange)

    async def _route(self, exchange: Exchange, path: str, bearer: Bearer) -> None:
        if path in ("/mcp", "/mcp/"):
            await self._mcp.serve(exchange, bearer.sessions)
        elif path.startswith("/tools/"):
            await self._rest.call_named(exchange, bearer.script, path.removeprefix("/tools/"))
        elif path == "/invoke":
            await self._rest.invoke(exchange, bearer.script)
        elif path.startswith("/calls/"):
            await self._rest.collect(exchange, bearer.script, path.removeprefix("/calls/"))
        elif path in ("/tools", "/openapi.json"):
            await self._rest.describe(exchange, bearer.script, self._site.address_used(exchange))
        elif page := self._pages.get(path):
            exchange.allow("GET", "HEAD")
            try:
                content_type, body = await page()
            except Refused as refusal:
                raise Rejection(404, "unavailable", str(refusal)) from None
            await exchange.respond(200, body, [(b"content-type", content_type.encode())])
        else:
            raise Rejection(404, "invalid_arguments", "There is no such path: MCP is at /mcp, and GET /tools has REST.")

    async def _health(self, exchange: Exchange) -> None:
        """A skill that is loading does not count: calls wait for it."""
        exchange.allow("GET", "HEAD")
        if self._parts.audit.problem:
            raise Rejection(503, "unavailable", "The audit log cannot be written.", (b"retry-after", b"5"))
        await exchange.json(200, {"ready": True})

    def _pass_on(self, event: ServerEvent) -> None:
        self.bearers.drop_outdated()
        for bearer in self.bearers.known.values():
            for handshake in bearer.sessions.by_id.values():
                handshake.pass_on(event)
