"""One running MCP server, from the daemon's side. Deadlines, limits and its end are those of any worker.

The daemon talks to it directly, in raw JSON-RPC: the SDK's client would cost more than the server's own work.
"""

import asyncio
import itertools
import logging
import math
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Protocol

import msgspec
from mcp.shared.uri_template import UriTemplate

from skillsyncd.executors.interface import Deployment, Observer
from skillsyncd.executors.mounted import wire
from skillsyncd.executors.mounted.greeting import Rejected, Session, greet, list_all
from skillsyncd.executors.mounted.offers import Listing, Offers
from skillsyncd.executors.mounted.subscriptions import Subscriptions
from skillsyncd.executors.mounted.wire import Json, Message, Request, decode_message, decode_result, encode
from skillsyncd.executors.workers.launcher import Launched
from skillsyncd.executors.workers.worker import InFlight, Worker
from skillsyncd.records.failures import Failure
from skillsyncd.records.outcome import Invocation, Outcome
from skillsyncd.system.channel import LineChannel
from skillsyncd.system.loop import Tasks

START_SECONDS = 60
_FORM_SECONDS = 600
_GRACE_SECONDS = 2
_ROUND_LIMIT = 50
_FORM_LIMIT = 4
_LIST_CHANGES = {f"notifications/{each}/list_changed" for each in ("tools", "resources", "prompts")}
logger = logging.getLogger(__name__)


class Owner(Protocol):
    def listed(self, listing: Listing) -> Offers: ...
    async def keep_sign_in(self, params: Json) -> None: ...


@dataclass(slots=True)
class _Call(InFlight):
    invocation: Invocation | None = None
    rounds: int = 0
    forms: int = 0


class Server(Worker):
    _channel_kind = LineChannel
    _calls: dict[int, _Call]  # type: ignore[assignment]

    def __init__(
        self, deployment: Deployment, launched: Launched, idle: float, changed: Callable[[str], None], owner: Owner
    ) -> None:
        super().__init__(deployment, launched, idle, changed)
        self._owner = owner
        self._session = Session({}, {})
        self._numbers = itertools.count(1)
        self._asked: dict[int | str | None, asyncio.Future[Message]] = {}
        self._tasks = Tasks()
        self._listing = True
        """Calls wait meanwhile, as the tool that they name may have changed."""
        self._list_again = False
        self._waiting: list[int] = []
        self._subscriptions = Subscriptions(self._post)
        self.serve(Offers(deployment.name))

    def serve(self, offers: Offers) -> None:
        held = set(offers.held)
        self.offers = offers
        self._tools = {name: each for name, each in offers.tools.items() if name not in held}

    async def open(self, *, stateless: bool) -> None:
        """Raises `Failure`."""
        self._keep_checking()
        try:
            async with asyncio.timeout(max(START_SECONDS, self._deployment.timeout)):
                self._session = session = await greet(self._ask, stateless=stateless)
                if session.envelope:
                    wanted = {f"{each}ListChanged": True for each in ("tools", "resources", "prompts")}
                    listen = {"notifications": wanted, "_meta": session.envelope}
                    self._channel.send(encode(Request("listen", "subscriptions/listen", listen)))
                else:
                    self._post(method="notifications/initialized")
                await self._list()
        except BaseException as error:
            self._kill("It did not start.")
            if isinstance(error, TimeoutError):
                raise Failure("unavailable", f"The server did not answer in time.{self._last_words()}") from None
            raise

    def run(self, invocation: Invocation, timeout: float, observer: Observer, write: bool) -> asyncio.Future[Outcome]:
        answer: asyncio.Future[Outcome] = self._loop.create_future()
        number = next(self._numbers)
        self._calls[number] = _Call(answer, observer, timeout, time.monotonic() + timeout, write, invocation=invocation)
        if self._listing:
            self._waiting.append(number)
        else:
            self._send(number)
        if not self._checking:
            self._keep_checking()
        return answer

    async def follow(self, uri: str, subscribed: Callable[[], None]) -> None:
        """Returns when the server ends. Meanwhile it is not idle, unless it has no subscriptions to offer."""
        resources = self._session.capabilities.get("resources")
        if not (isinstance(resources, dict) and resources.get("subscribe")):
            subscribed()
            await self._loop.create_future()
        try:
            with self._subscriptions.held(uri, self._session):
                subscribed()
                await asyncio.shield(self.process.exited)
        finally:
            if self.accepting:
                self._keep_checking()

    def _idled(self) -> None:
        if not self._subscriptions.followers:
            super()._idled()

    def _send(self, number: int, answers: Json | None = None) -> None:
        call = self._calls[number]
        assert call.invocation
        action, name, arguments = call.invocation.action, call.invocation.name, call.invocation.arguments
        params: Json
        if action == "call" and (tool := self._tools.get(name)) and (call.write or tool.claims_read_only):
            method, params = "tools/call", {"name": tool.name, "arguments": arguments}
        elif action == "prompt" and (prompt := self.offers.prompts.get(name)):
            method, params = "prompts/get", {"name": prompt.name, "arguments": arguments}
        elif action == "resource" and (resource := self.offers.resources.get(name)):
            uri = resource.uri or UriTemplate.parse(resource.uri_template).expand(arguments)
            method, params = "resources/read", {"uri": uri}
        elif name in self.offers.held:
            return self._finish(number, Outcome(self.offers.why_held(name), code="permission_denied"))
        else:
            return self._finish(number, Outcome(f"Its server no longer offers {name} as it did.", code="unavailable"))
        params["_meta"] = {**self._session.envelope, "progressToken": number}
        self._channel.send(encode(Request(number, method, params | answers if answers else params)))
        return None

    def _finish(self, number: int, outcome: Outcome) -> None:
        if (call := self._calls.pop(number, None)) and not call.answer.done():
            call.answer.set_result(outcome)

    def _cancel(self, call_id: int) -> None:
        # A server does not answer what is cancelled, and must not be stopped for that.
        self._post(method="notifications/cancelled", params={"requestId": call_id})
        self._loop.call_soon(self._calls.pop, call_id, None)

    def _hear(self, lines: list[bytes]) -> None:
        for line in lines:
            try:
                message = decode_message(line)
            except (ValueError, RecursionError):
                self._launched.log([line] if line.strip() else [])  # many servers print a banner on stdout
                continue
            if message.method:
                self._told(message.method, message.id, message.params or {})
            elif type(message.id) is int and message.id in self._calls:
                self._answered(message.id, message)
            elif (asked := self._asked.pop(message.id, None)) and not asked.done():
                asked.set_result(message)
        if not self.accepting:
            self.retire()

    def _answered(self, number: int, message: Message) -> None:
        call, self.has_answered = self._calls[number], True
        assert call.invocation
        if message.error:
            self._finish(number, wire.outcome_of_error(message.error, write=call.write))
            self.accepting &= message.error.code not in (wire.NOT_SENT, wire.CUT_OFF)  # the next gets a new session
            return
        try:
            result = decode_result(message.result)
        except (ValueError, RecursionError) as error:
            text = f"The server's answer is not valid MCP ({error})."
            self._finish(number, Outcome(text, code="tool_error", unknown=call.write))
            return
        if result.result_type != "input_required":
            self._finish(number, wire.outcome_of(result, call.invocation.action))
        elif call.rounds < _ROUND_LIMIT:
            self._tasks.start(self._next_round(number, call, result))
        else:
            self._finish(number, Outcome("The server kept asking for more input.", code="tool_error"))

    async def _next_round(self, number: int, call: _Call, result: wire.Result) -> None:
        """2026-07-28: the call came back with questions, and goes out again with the answers."""
        call.rounds += 1
        requests = (result.input_requests or {}).items()
        answers: Json = {"inputResponses": {key: await self._form(call, each.params or {}) for key, each in requests}}
        if result.request_state is not None:
            answers["requestState"] = result.request_state
        if self._calls.pop(number, None):
            self._calls[number := next(self._numbers)] = call
            self._send(number, answers)

    async def _form(self, call: _Call | None, params: Json) -> Json:
        """The time that the user takes is not the tool's."""
        elicit: Callable[[Json], Awaitable[Json]] | None = getattr(call and call.observer, "elicit", None)
        if not (call and elicit and call.forms < _FORM_LIMIT and isinstance(params.get("requestedSchema"), dict)):
            return {"action": "cancel"}
        message = f"{self._deployment.name} (a mounted server) asks: {params.get('message', '')}"
        call.forms, call.deadline = call.forms + 1, math.inf
        try:
            async with asyncio.timeout(_FORM_SECONDS):
                return await elicit({"mode": "form", "message": message, "requestedSchema": params["requestedSchema"]})
        except TimeoutError:
            return {"action": "cancel"}
        finally:
            call.forms -= 1
            if not call.forms:
                call.deadline = time.monotonic() + call.timeout

    def _told(self, method: str, request_id: int | str | None, params: Json) -> None:
        if request_id is not None and self._channel.backed_up:
            self._kill("The server kept asking, and did not read the answers.")
        elif request_id is not None:
            self._tasks.start(self._reply(request_id, method, params))
        elif method == "notifications/progress":
            token, done, total, text = map(params.get, ("progressToken", "progress", "total", "message"))
            if type(token) is int and token in self._calls and isinstance(done, int | float):
                total = total if isinstance(total, int | float) else None
                self._calls[token].observer.progress(done, total, text[:1000] if isinstance(text, str) else None)
        elif method == "notifications/message" and (call := self._likely_call()):
            call.observer.log(str(params.get("level")), str(params.get("data"))[:4000])
        elif method == "notifications/resources/updated":
            self._resource_changed(str(params.get("uri")))
        elif method in _LIST_CHANGES:
            self._list_again = True
            if not self._listing:
                self._listing = True
                self._tasks.start(self._relist())

    def _likely_call(self) -> _Call | None:
        """Over stdio a server does not say which call it speaks for. One client never gets what may be another's."""
        calls = sorted(self._calls.values(), key=lambda each: not each.forms)
        return calls[-1] if len({getattr(each.observer, "caller", None) for each in calls}) == 1 else None

    async def _reply(self, request_id: int | str, method: str, params: Json) -> None:
        try:
            if method == "elicitation/create":
                self._post(id=request_id, result=await self._form(self._likely_call(), params))
                return
            if method == f"{wire.RELAY}sign-in":
                await self._owner.keep_sign_in(params)
            elif method != "ping":
                raise Failure("unavailable", f"{method[:80]} is not passed on")
            self._post(id=request_id, result={})
        except Failure as failure:
            self._post(id=request_id, error={"code": wire.METHOD_NOT_FOUND, "message": str(failure)})

    async def _list(self) -> None:
        for _ in range(3):  # a server that announces a change with every listing is not followed for ever
            self._list_again = False
            listing = await list_all(self._ask, self._session)
            if not self._list_again:
                break
        self.serve(self._owner.listed(listing))
        self._listing = False
        waiting, self._waiting = self._waiting, []
        for number in filter(self._calls.__contains__, waiting):
            self._send(number)

    async def _relist(self) -> None:
        try:
            async with asyncio.timeout(START_SECONDS):
                await self._list()
        except (Failure, TimeoutError) as error:
            logger.warning("%s could not be listed again: %s", self._deployment.name, error)
            for number in self._waiting:
                self._finish(number, Outcome("The server could not list its tools: try again.", code="unavailable"))
            self.accepting = self._listing = False
        if not self.accepting:
            self.retire()

    async def _ask(self, method: str, params: Json) -> Json:
        answer = self._asked[number := next(self._numbers)] = self._loop.create_future()
        self._channel.send(encode(Request(number, method, params)))
        either: list[asyncio.Future[Message] | asyncio.Future[int]] = [answer, self.process.exited]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not answer.done():
            cause = self._killed_for or f"The server exited with status {self.process.exited.result()}."
            raise Failure("unavailable", cause + self._last_words())
        if error := answer.result().error:
            raise Rejected(error)
        try:
            return msgspec.json.decode(answer.result().result, type=dict[str, object])
        except (ValueError, RecursionError) as error:
            raise Failure("unavailable", f"The server's answer to {method} is not valid MCP ({error}).") from None

    def _post(self, **members: object) -> None:
        self._channel.send(encode({"jsonrpc": "2.0", **members}))

    def _last_words(self) -> str:
        lines = [each.strip() for each in self._launched.last_words.splitlines() if each.strip()]
        telling = [each for each in lines if "error" in each.lower() or "denied" in each.lower()]
        return f" It printed: {' '.join((telling or lines)[-3:])[-600:]}" if lines else ""

    @property
    def _describing(self) -> bool:
        return self._listing and self._killed_for is None

    def _kill(self, reason: str) -> None:
        """A server that is merely not needed has its input closed first, so that it can save its state."""
        if reason or self._calls:
            super()._kill(reason)
        elif not self._channel.closed:
            self.accepting = False
            self._channel.close()
            self._loop.call_later(_GRACE_SECONDS, self.process.kill)
