"""What of a job survives a restart.

A held call is a file of its own, deleted once it is answered: it has the exact arguments, which the audit log
must never see. A write that has started is a row of `undelivered` until its result has reached a client.
"""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from skillsyncd.calls.call import Call, Caller
from skillsyncd.calls.job import Asking, Job
from skillsyncd.records.failures import Failure
from skillsyncd.records.outcome import Outcome
from skillsyncd.store.atomic import replace_file
from skillsyncd.store.audit.writer import AuditLog

UNKNOWN = "Its outcome is unknown: check whether it took effect before trying again."
INTERRUPTED = Outcome(f"The daemon stopped while this write ran. {UNKNOWN}", code="crashed", unknown=True)
_ORPHANED = "The daemon stopped while this call waited, and it never ran."


class _Held(msgspec.Struct, frozen=True):
    caller: Caller
    name: str
    arguments: dict[str, Any]
    time: float
    fingerprint: str
    asking: Asking
    format: int = 1
    alone: bool = False


class Keeping:
    def __init__(self, folder: Path, audit: AuditLog) -> None:
        self.frozen = False
        """Set while the daemon stops: its tasks end, and the held calls stay."""
        self._folder = folder
        self._audit = audit

    def hold(self, job: Job) -> None:
        call = job.call
        assert job.asking
        record = _Held(call.caller, call.name, call.arguments, call.time, job.fingerprint, job.asking, alone=call.alone)
        try:
            self._folder.mkdir(0o700, exist_ok=True)
            replace_file(self._folder / f"{call.id}.json", msgspec.json.encode(record))
        except OSError as error:
            raise Failure("unavailable", f"The call could not be held ({error.strerror}), and did not run.") from None

    def release(self, job: Job) -> None:
        if job.has_asked and not self.frozen:
            with suppress(OSError):
                (self._folder / f"{job.call.id}.json").unlink()

    def starting(self, job: Job) -> None:
        self._audit.also("INSERT OR REPLACE INTO undelivered VALUES (?, ?, NULL, NULL)", job.call.id, job.fingerprint)

    def undelivered(self, job: Job) -> None:
        values = job.call.id, job.fingerprint, msgspec.json.encode(job.outcome), job.ended
        self._audit.also("INSERT OR REPLACE INTO undelivered VALUES (?, ?, ?, ?)", *values)

    def forget(self, job: Job) -> None:
        self._audit.also("DELETE FROM undelivered WHERE id = ?", job.call.id)

    async def restore(self) -> list[Job]:
        async with self._audit.exclusive() as database:
            sql = "SELECT id, client, tool, time, fingerprint, outcome, ended FROM undelivered JOIN calls USING (id)"
            jobs = [self._ended(*row) for row in await database.execute_fetchall(sql)]
            for path in sorted(self._folder.glob("*")):
                rows = await database.execute_fetchall("SELECT id, status FROM calls WHERE id = ?", (path.stem,))
                # The log has the last word: a call that it shows as started or denied must never run again.
                waiting = [call_id for call_id, status in rows if status == "approval_pending"]
                if waiting and (job := _held(waiting[0], path)):
                    jobs.append(job)
                else:
                    path.unlink()
                    for call_id in waiting:
                        self._audit.also(
                            "UPDATE calls SET status = 'denied', result = ? WHERE id = ?", _ORPHANED, call_id
                        )
        return jobs

    def _ended(
        self, call_id: int, client: str, tool: str, began: float, fingerprint: str, result: bytes | None, ended: float
    ) -> Job:
        call = Call(Caller(client), tool, {})
        call.id = call.held_as = call_id
        job = Job(call, fingerprint, started=began, committed=True, ended=ended or time.time())
        job.outcome = msgspec.json.decode(result, type=Outcome) if result else INTERRUPTED
        if not result:
            self.undelivered(job)
            unknown = "json_set(iif(particulars = '', '{}', particulars), '$.unknown_outcome', json('true'))"
            sql = f"UPDATE calls SET status = 'crashed', result = ?, particulars = {unknown} WHERE id = ?"
            self._audit.also(f"{sql} AND status = 'running'", INTERRUPTED.text, call_id)
        return job


def _held(call_id: int, path: Path) -> Job | None:
    try:
        record = msgspec.json.decode(path.read_bytes(), type=_Held)
    except msgspec.DecodeError:
        return None
    if record.alone:  # what made it is gone, and will make it anew if it runs again
        return None
    call = Call(record.caller, record.name, record.arguments)
    call.id = call.held_as = call_id
    call.began -= call.time - record.time
    call.time, call.encoded = record.time, msgspec.json.encode(record.arguments)
    return Job(call, record.fingerprint, record.asking, has_asked=True)
