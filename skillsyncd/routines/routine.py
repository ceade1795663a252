"""One routine, and keeping its triggers armed as its file, its grant and the user's pause change."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from skillsyncd.control.routines import RoutineInfo, RoutineState
from skillsyncd.records.access import Access
from skillsyncd.records.routines import OWN_TRIGGERS, RoutineSpec, Trigger
from skillsyncd.routines.arrivals import SETTLE_SECONDS, Arrivals
from skillsyncd.routines.echoes import Echoes
from skillsyncd.routines.listening import Listener
from skillsyncd.routines.memory import Memory
from skillsyncd.routines.on_demand import Routines
from skillsyncd.routines.runs import Runs
from skillsyncd.routines.timetable import schedule_of
from skillsyncd.skills.served import Tool
from skillsyncd.system.stagger import Stagger

_SCHEDULES = ("cron", "every")


class Routine:
    def __init__(
        self,
        tool: Tool,
        memory: Memory,
        parts: Routines,
        echoes: Echoes,
        stagger: Stagger,
        wake_at: Callable[[float, "Routine"], None],
    ) -> None:
        self.name = tool.name
        self.memory = memory
        self.runs = Runs(tool, memory, parts, echoes, stagger)
        self.served = True
        self.armed: dict[str, Trigger] = {}
        """By a key that changes whenever the trigger must be armed anew."""
        self._parts = parts
        self._echoes = echoes
        self._wake_at = wake_at
        self._watching: dict[str, tuple[Arrivals | Listener, asyncio.Task[None]]] = {}
        if not memory.state.paused and self._granted():
            self.runs.resume(skip_late=self._spec.missed == "skip")
        else:
            self.runs.resume(skip_late=False)
            self.runs.clear()
        self._arm()

    def update(self, tool: Tool | None) -> None:
        if (tool is not None) != self.served or (tool and tool is not self.runs.tool):
            self.served, self.runs.tool = tool is not None, tool or self.runs.tool
            self._arm()

    def pause(self, paused: bool) -> None:
        self.memory.state.paused = paused
        self.memory.keep(self.memory.state)
        self._arm()

    def ring(self, now: float) -> None:
        state = self.memory.state
        for key, trigger in self.armed.items():
            if trigger.kind in _SCHEDULES and (due := state.armed[key]) <= now:
                schedule = schedule_of(trigger, self._spec.timezone)
                state.armed[key] = schedule.following(due, now)
                self._wake_at(state.armed[key], self)
                self.memory.keep(state)
                if self._spec.missed == "skip" and (schedule.missed(due, now) or self.runs.current):
                    self.runs.note(trigger.kind, "missed")
                else:
                    self.runs.owe(trigger.kind, {})

    def info(self) -> RoutineInfo:
        tool, kept = self.runs.tool, self.memory.state
        problems = [each.problem for each, _ in self._watching.values() if each.problem]
        state: RoutineState = "error" if problems else "ready"
        if tool.skill.wants or len(self._granted()) < len(self._spec.triggers):
            state = "needs_grant"
            problems.insert(0, f"It needs your permission: run `skillsyncd grant {tool.skill.name}`.")
        if unmet := self._parts.registry.snapshot.unmet.get(tool.skill.name):
            state, problems = "error", [str(unmet)]
        return RoutineInfo(
            name=self.name,
            skill=tool.skill.name,
            description=tool.spec.description,
            triggers=[self._key(each) for each in self._spec.triggers],
            state="running" if self.runs.current else "paused" if kept.paused else state,
            paused=kept.paused,
            problem=" ".join(problems),
            next_run=min(
                (kept.armed[key] for key, each in self.armed.items() if each.kind in _SCHEDULES), default=None
            ),
            last_run=kept.history[0] if kept.history else None,
            waiting=len(self.runs.waiting),
        )

    @property
    def _spec(self) -> RoutineSpec:
        assert self.runs.tool.spec.routine
        return self.runs.tool.spec.routine

    def _granted(self) -> list[Trigger]:
        grant = self.runs.tool.skill.grant.access
        return [each for each in self._spec.triggers if not Access(triggers=(str(each),)).beyond(grant)]

    def _key(self, trigger: Trigger) -> str:
        return f"{trigger} ({self._spec.timezone})" if trigger.kind == "cron" and self._spec.timezone else str(trigger)

    def _arm(self) -> None:
        state, before = self.memory.state, self.armed
        self.armed = {self._key(each): each for each in self._granted()} if self.served and not state.paused else {}
        settle = SETTLE_SECONDS if self._spec.settle is None else self._spec.settle
        self.runs.delay = settle if any(each.kind == "file" for each in self.armed.values()) else 0
        for key in self._watching.keys() - self.armed.keys():
            self._watching.pop(key)[1].cancel()
        if not self.armed:
            self.runs.clear()
        kept = dict(state.armed)
        state.armed = {key: due for key, due in kept.items() if key in self.armed}
        for key, trigger in self.armed.items():
            if key not in before:
                self._start(key, trigger)
        if state.armed != kept:
            self.memory.keep(state)
        self._changed()

    def _start(self, key: str, trigger: Trigger) -> None:
        parts, state = self._parts, self.memory.state
        if trigger.kind in _SCHEDULES:
            state.armed[key] = schedule_of(trigger, self._spec.timezone).first(time.time(), state.armed.get(key))
            self._wake_at(state.armed[key], self)
        elif trigger.kind == "file":
            files = Arrivals(
                trigger.subject, lambda: self.runs.delay, self.memory, parts.watcher, parts.tasks, self._arrived
            )
            catch_up = key in state.armed and self._spec.missed == "once"
            watching = files.watch(catch_up=catch_up, ready=partial(self._surveyed, key))
            self._watching[key] = files, parts.tasks.start(watching)
        elif trigger.kind not in OWN_TRIGGERS:
            listener = Listener(trigger, parts, partial(self._heard, trigger.kind), self._changed)
            self._watching[key] = listener, parts.tasks.start(listener.listen())

    def _surveyed(self, key: str) -> None:
        self.memory.state.armed[key] = 0
        self.memory.keep(self.memory.state)
        self._changed()

    def _arrived(self, path: str) -> bool:
        if path.encode(errors="replace").decode() != path:
            self.runs.note("file", "dropped", f"The name of {path!a} is not UTF-8: rename the file.")
            return True
        return self.runs.owe("file", {"path": path}, self._echoes.depth_now(self.runs.delay))

    def _heard(self, kind: str, data: dict[str, Any]) -> None:
        self.runs.owe(kind, data, self._echoes.depth_now())

    def _changed(self) -> None:
        self._parts.changed.emit(self.name)
