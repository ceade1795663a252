"""The jobs that exist, and the calls that wait on them. A retry joins its job, and so never writes twice."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from skillsyncd.calls.call import GONE, Call
from skillsyncd.calls.jobs.job import Job, clock, digest_of
from skillsyncd.calls.jobs.keeping import UNKNOWN, Keeping
from skillsyncd.calls.jobs.running import STOPPING, Runner
from skillsyncd.calls.jobs.uncollected import Uncollected
from skillsyncd.calls.recording import audit_row
from skillsyncd.calls.shaping import masked, with_note
from skillsyncd.records.failures import Failure
from skillsyncd.records.outcome import Outcome
from skillsyncd.skills.served import Tool
from skillsyncd.store.audit.writer import AuditLog
from skillsyncd.store.config import Config
from skillsyncd.system.loop import Tasks

PATIENCE_SECONDS = 45
"""Clients give up on a call after about a minute."""
COLLECT_SECONDS = 120
HANDLE_SECONDS = 3600
WAIT_FOR_CALL = "wait_for_call"
CANCEL_CALL = "cancel_call"
CANCELLED = Outcome("The call was cancelled.", code="denied")
_STOPPED = Outcome(STOPPING, code="unavailable")
_CUT_SHORT = Outcome("It was stopped after a write that it made had begun.", code="denied", unknown=True)
logger = logging.getLogger(__name__)


class Jobs:
    def __init__(self, runner: Runner, keeping: Keeping, audit: AuditLog, config: Config) -> None:
        self.by_id: dict[int, Job] = {}
        self._by_fingerprint: dict[str, Job] = {}
        self._uncollected = Uncollected()
        self._runner = runner
        self._keeping = keeping
        self._audit = audit
        self._config = config
        self._tasks = Tasks()
        self._closing = False

    async def restore(self, tools: Mapping[str, Tool]) -> None:
        for job in await self._keeping.restore():
            job.call.tool = tools.get(job.call.name)
            self._add(job)
            if job.outcome:
                self._keep_for_collection(job)
            else:
                job.task = self._tasks.start(self._drive(job, self._runner.run(job)))

    @property
    def patience(self) -> float:
        """How long a client waits for a call that is running."""
        return max(self._config.settings.approval_wait, PATIENCE_SECONDS)

    def repeated_by(self, call: Call) -> bool:
        return bool(self.by_id and self._joinable(_fingerprint(call)))

    async def submit(self, call: Call, admit: Callable[[], None] = lambda: None) -> Outcome:
        """Join the job that this call repeats, or else start one if `admit` allows. A new job takes over a read that
        has begun."""
        fingerprint = _fingerprint(call)
        job, first_try, call.running = self._joinable(fingerprint), call.running, None
        if job is None:
            admit()
            job = Job(call, fingerprint, outer=self.by_id.get(call.parent.id) if call.parent else None)
            if job.outer:
                job.outer.inner.append(job)
            self.start(job, self._runner.run(job, first_try))
        elif first_try:
            first_try.cancel()
        return await self.wait(job, call)

    def start(self, job: Job, work: Awaitable[Outcome]) -> None:
        job.call.held_as = job.call.id
        self._add(job)
        job.task = self._tasks.start(self._drive(job, work))

    async def wait(self, job: Job, call: Call) -> Outcome:
        """The job's outcome, or `approval_pending` when the call's time is up or its door has a question to ask."""
        call.held_as = job.call.id
        job.waiters.append(call)
        if call is not job.call:
            job.call.audience = job.waiters
        try:
            while job.outcome is None and not (call.dismissed and job.question):
                question = job.question
                if question and (call.question is None or call.question.nonce != question.nonce):
                    call.question = question
                    call.must_ask = call.door.ask(question)
                    if call.must_ask:
                        break
                left = None if call.caller.patient else call.began + self._patience_with(job) - time.perf_counter()
                if left is not None and left <= 0:
                    break
                with suppress(TimeoutError):
                    async with asyncio.timeout(left):
                        await job.changed.wait()
        except asyncio.CancelledError as cancellation:
            job.waiters.remove(call)
            if job.outcome:
                self._keep_for_collection(job)
            elif cancellation.args != (GONE,) and not (job.waiters or job.wrote_inside or call.name == WAIT_FOR_CALL):
                self.cancel(job)
            raise
        job.waiters.remove(call)
        if job.outcome is None:
            job.handed_out = True
        elif call.caller.name == job.call.caller.name:
            call.caller.on_delivery(partial(self._answered, job))
        else:  # its own client has not had the result, so that one's retry must still join it
            self._keep_for_collection(job)
        outcome = job.outcome or _pending(job)
        return outcome if call.id == job.call.id else with_note(outcome, _repeat_note(job))

    def cancel(self, job: Job) -> bool:
        """False if it is past stopping: a write that is approved finishes."""
        if job.committed or job.outcome or job.task is None:
            return False
        self._by_fingerprint.pop(job.fingerprint, None)
        # Soon, not now: a task that is cancelled before its first step would record nothing.
        asyncio.get_running_loop().call_soon(job.task.cancel)
        return True

    async def close(self) -> None:
        """Writes that have started finish. Held calls stay on disk for the next daemon."""
        self._runner.stopping = True
        for job in self.by_id.values():
            if job.outer:  # or the write that made it would wait for the user
                self.cancel(job)
        while running := next((job for job in self.by_id.values() if job.committed and not job.outcome), None):
            await running.changed.wait()  # it ends, or has to ask again and so is held
        self._closing = self._keeping.frozen = True
        await self._tasks.close()

    def _patience_with(self, job: Job) -> float:
        return self._config.settings.approval_wait if job.has_asked or job.question else self.patience

    def _joinable(self, fingerprint: str) -> Job | None:
        job = self._by_fingerprint.get(fingerprint)
        return None if job and job.outcome and time.time() > job.ended + COLLECT_SECONDS else job

    async def _drive(self, job: Job, work: Awaitable[Outcome]) -> None:
        call = job.call
        try:
            outcome = await work
        except Failure as failure:
            outcome = Outcome.of(failure)
        except asyncio.CancelledError:
            if self._closing and job.has_asked and not job.started:
                raise
            outcome = _CUT_SHORT if job.wrote_inside else _STOPPED if self._closing else CANCELLED
        except Exception:
            logger.exception("call %d failed inside the daemon", call.id)
            outcome = Outcome("The daemon failed: its log has the details.", code="crashed", unknown=bool(job.started))
        if job.outer:
            job.outer.inner.remove(job)
        if outcome.unknown and UNKNOWN not in outcome.text:
            outcome = replace(outcome, text=f"{outcome.text} {UNKNOWN}")
        job.outcome, job.ended = masked(outcome, call.masker), time.time()
        self._keeping.release(job)
        self._audit.add(audit_row(call, job.outcome, **job.particulars))
        if outcome in (CANCELLED, _STOPPED) or (outcome.retryable and not (job.started or job.wrote_inside)):
            self._remove(job)  # nothing has happened, so a retry is to run
        elif not job.waiters:
            self._keep_for_collection(job)
        job.wake_waiters()
        if job.has_asked or not job.waiters:
            with suppress(Failure):
                await self._audit.commit()

    def _add(self, job: Job) -> None:
        self.by_id[job.call.id] = self._by_fingerprint[job.fingerprint] = job

    def _answered(self, job: Job, delivered: bool) -> None:
        (self._remove if delivered else self._keep_for_collection)(job)

    def _keep_for_collection(self, job: Job) -> None:
        if job.call.id in self.by_id:
            if job.call.tool is None or job.call.tool.write or job.wrote_inside or job.handed_out:
                self._keeping.undelivered(job)
            job.call.shed()
            self._uncollected.add(job)
            brief = job.call.alone or (job.outcome and job.outcome.code)  # a failure can be recalled from the log
            left = max(job.ended + (COLLECT_SECONDS if brief else HANDLE_SECONDS) - time.time(), 0)
            job.expiry = job.expiry or asyncio.get_running_loop().call_later(left, self._remove, job)

    def _remove(self, job: Job) -> None:
        if job.expiry:
            job.expiry.cancel()
        self._uncollected.discard(job)
        if self.by_id.pop(job.call.id, None):
            self._keeping.forget(job)
        if self._by_fingerprint.get(job.fingerprint) is job:
            del self._by_fingerprint[job.fingerprint]


def _fingerprint(call: Call) -> str:
    return digest_of(call.id) if call.alone else digest_of(call.caller.name, call.name, call.arguments, call.key)


def _pending(job: Job) -> Outcome:
    number = job.call.id
    if question := job.question:
        inner = f" (call {number} made it, and waits)" if question.id != number else ""
        text = (
            f"Call {question.id} is held until the user approves it{inner}, in the TUI (`skillsyncd`) or with "
            f"`skillsyncd approve {question.id}`, and runs when they do: "
            "tell them, then send the same call again for its result."
        )
    else:
        waiter = f'call_tool with {{"name": "{WAIT_FOR_CALL}", "arguments": {{"id": {number}}}}}'
        done, total, message = job.call.last_progress or (0, None, None)
        far = ", ".join(filter(None, [f"{done:g} of {total:g}" if total else "", message]))
        text = f"Call {number} is still running{far and f' ({far})'}: send it again for its result, or use {waiter}."
        text += "" if job.committed else f" {CANCEL_CALL} with that id stops it."
    return Outcome(text, code="approval_pending", retry_after=5)


def _repeat_note(job: Job) -> str:
    when = f"which ran at {clock(job.started)}" if job.started else "which has not run"
    return f"This repeats call {job.call.id}, {when}. Nothing was run a second time."
