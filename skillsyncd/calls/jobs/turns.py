"""A skill's writes run one at a time, across its versions. A write that calls another lends it its turn."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from skillsyncd.calls.jobs.job import Job
from skillsyncd.records.failures import Failure


class Turns:
    def __init__(self) -> None:
        self._of_skills: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._lent: dict[tuple[Job, str], asyncio.Lock] = {}
        self._holders: dict[asyncio.Lock, Job] = {}
        self._wanted: dict[Job, asyncio.Lock] = {}

    @asynccontextmanager
    async def taken(self, job: Job, skill: str) -> AsyncIterator[None]:
        lent = (self._lent[each, skill] for each in job.lineage if (each, skill) in self._lent)
        turn = next(lent, self._of_skills[skill])
        if job.outer and self._waits_for(turn, job.lineage):
            raise Failure("unavailable", f"A write of {skill} is waiting for this very call's skill: try again.")
        self._wanted[job], job.queued = turn, True
        try:
            await turn.acquire()
        finally:
            del self._wanted[job]
            job.queued = False
        self._holders[turn], self._lent[job, skill] = job, asyncio.Lock()
        try:
            yield
        finally:
            del self._holders[turn], self._lent[job, skill]
            turn.release()

    def _waits_for(self, turn: asyncio.Lock, jobs: list[Job]) -> bool:
        """Whether the turn will be free only after one of these jobs is over."""
        holder = self._holders.get(turn)
        return holder in jobs or any(
            holder in waiter.lineage and self._waits_for(wanted, jobs) for waiter, wanted in self._wanted.items()
        )
