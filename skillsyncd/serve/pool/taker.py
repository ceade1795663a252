"""A worker's end of its pool: claims what is offered, runs what is ordered, and reports."""

import asyncio
import logging
import secrets
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from taskiq.receiver import Receiver

from skillsyncd.executors.queue import messages
from skillsyncd.executors.queue.link import ANY_MACHINE, BrokerDown, Link
from skillsyncd.executors.queue.messages import Claim, Notice, Order, Report, Result
from skillsyncd.executors.runtime.messages import Logged, Printed, Progress
from skillsyncd.records.masking import Masker
from skillsyncd.records.outcome import Outcome
from skillsyncd.serve.pool.hosting import Hosting
from skillsyncd.system.loop import Tasks

_LOOK_SECONDS = 1
_CODE_SECONDS = 900  # the largest skill, over the slowest line
_REPORTS_BEFORE_LOST = 5
_RESEND_SECONDS = 0.25
logger = logging.getLogger(__name__)


class _Notices:
    """What a running call has said since the last report."""

    def __init__(self, masker: Callable[[], Masker]) -> None:
        self.news = asyncio.Event()
        self._masker = masker
        self._waiting: list[Notice] = []
        self._output: list[str] = []

    def progress(self, done: float, total: float | None, message: str | None) -> None:
        self._waiting.append(Progress(0, done, total, message and self._masker().text(message)))
        self.news.set()

    def log(self, level: str, message: str) -> None:
        self._waiting.append(Logged(0, level, self._masker().text(message)))
        self.news.set()

    def printed(self, text: str) -> None:
        self._output.append(text)

    def take(self, *, last: bool) -> list[Notice]:
        self.news.clear()
        taken, self._waiting = self._waiting, []
        if last and self._output:  # masked as a whole, since a secret may have been printed in pieces
            taken.append(Printed(0, self._masker().text("".join(self._output))))
        return taken


class Taker:
    def __init__(self, link: Link, hosting: Hosting, machine: str) -> None:
        self._link = link
        self._hosting = hosting
        self._machine = machine
        self._claims: dict[str, asyncio.Future[Order | None]] = {}
        self._reads: dict[str, asyncio.Task[Result]] = {}
        self._daemons: dict[str, str] = {}
        """The latest address of each installation."""
        self._absent = "", 0.0
        """A daemon that was just found gone, and until when its offers are passed over."""
        self._tasks = Tasks()

    async def serve(self, slots: int, finish: asyncio.Event) -> None:
        """Once `finish` is set, takes no more jobs, and returns when those that it has are reported."""
        queues = [self._machine, ANY_MACHINE]
        offers = self._link.listener(queues)

        @offers.task(messages.OFFER)
        async def take(job: str, daemon: str, code: str) -> None:
            await self._take(job, daemon, code)

        self._link.open(self._hear, also_as=queues)
        disconnect = self._hosting.resource_changed.connect(self._resource_changed)
        try:
            await Receiver(offers, max_async_tasks=slots, validate_params=False).listen(finish)
        finally:
            disconnect()
            await self._tasks.close()
            await offers.shutdown()
            await self._link.close()

    async def _take(self, job: str, daemon: str, code: str) -> None:
        if daemon == self._absent[0] and time.monotonic() < self._absent[1]:
            return
        ticket, has_code = secrets.token_hex(16), self._hosting.has_code(code)
        answer = self._claims[ticket] = asyncio.get_running_loop().create_future()
        give_up = time.monotonic() + self._link.settings.lost_after + (0 if has_code else _CODE_SECONDS)
        try:
            with suppress(BrokerDown):
                claim = Claim(job, ticket, self._link.address, self._machine, socket.gethostname(), has_code)
                await self._link.send(daemon, claim)
                while not (await asyncio.wait([answer], timeout=_LOOK_SECONDS))[0] and time.monotonic() < give_up:
                    if not await self._link.attending(daemon):
                        self._absent = daemon, time.monotonic() + _LOOK_SECONDS
                        break
        finally:
            del self._claims[ticket]
        if answer.done() and (order := answer.result()):
            self._daemons[order.task.placed.installation] = daemon
            await self._carry_out(order, daemon)

    async def _carry_out(self, order: Order, daemon: str) -> None:
        notices = _Notices(partial(self._hosting.masker, order.task.placed))
        work = self._tasks.start(self._hosting.perform(order.task, order.bundle, notices))
        work.add_done_callback(lambda _: notices.news.set())
        if not order.task.write:  # a write that has started finishes
            self._reads[order.ticket] = work
            work.add_done_callback(lambda _: self._reads.pop(order.ticket))
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(order.lost_after / _REPORTS_BEFORE_LOST):
                    await notices.news.wait()
            if not work.done():
                with suppress(BrokerDown):
                    await self._link.send(daemon, Report(order.ticket, notices.take(last=False), None))
            if work.done():
                break
        if not work.cancelled():
            failed = Outcome("The worker failed: its output has the details.", code="crashed", unknown=order.task.write)
            result = Result(failed) if work.exception() else work.result()
            await self._deliver(Report(order.ticket, notices.take(last=True), result), daemon, order.lost_after)

    async def _deliver(self, report: Report, daemon: str, seconds: float) -> None:
        give_up = time.monotonic() + seconds
        while time.monotonic() < give_up:
            with suppress(BrokerDown):
                await self._link.send(daemon, report)
                return
            await asyncio.sleep(_RESEND_SECONDS)
        logger.warning("a result was lost, as the broker was away for more than %g s", seconds)

    def _hear(self, message: messages.AnyMessage) -> None:
        match message:
            case Order(ticket) | messages.Withdraw(ticket) if ticket in self._claims:
                if not self._claims[ticket].done():
                    self._claims[ticket].set_result(message if isinstance(message, Order) else None)
            case messages.Withdraw(ticket) if ticket in self._reads:
                self._reads[ticket].cancel()
            case messages.Retire(placed):
                self._hosting.retire(placed)
            case messages.Measure(daemon):
                self._tasks.start(self._measure(daemon))

    async def _measure(self, daemon: str) -> None:
        self._link.post(daemon, messages.Measured(self._link.address, await self._hosting.usage()))

    def _resource_changed(self, change: tuple[str, str]) -> None:
        installation, uri = change
        if daemon := self._daemons.get(installation):
            self._link.post(daemon, messages.Changed(uri))
