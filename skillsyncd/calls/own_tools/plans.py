"""`run_plan`: several calls that the user sees and approves at once."""

from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import msgspec

from skillsyncd.calls.arguments import checked
from skillsyncd.calls.call import Call
from skillsyncd.calls.jobs.composition import RUN_PLAN
from skillsyncd.calls.jobs.job import Job, digest_of
from skillsyncd.calls.jobs.running import Runner
from skillsyncd.calls.own_tools.executor import CoreTool, parameters
from skillsyncd.calls.own_tools.plan_references import filled_in, steps_named_in
from skillsyncd.calls.policy import CALL_TOOL, find_tool, permit
from skillsyncd.records.description import ToolSpec
from skillsyncd.records.display import as_json, one_line
from skillsyncd.records.failures import Failure
from skillsyncd.records.outcome import Outcome, Plan
from skillsyncd.skills.registry import Registry
from skillsyncd.skills.served import Tool

STEP_LIMIT = 50
_RESULT_IN_A_FAILURE = 500
_DESCRIPTION = (
    "Run several tools in order, with one approval. In arguments, {{step1}} is step 1's result and "
    "{{step1.items.0.id}} a part of it. Stops at the first failure."
)


@dataclass(frozen=True)
class _Step:
    """As the user was shown it."""

    tool: str
    version: str
    arguments: dict[str, Any]
    remark: str
    covered: bool = False
    """The plan's approval is this step's too."""
    plan: Plan | None = None
    """None where the step is approved by its arguments alone."""

    def covers(self, tool: Tool, plan: Plan) -> bool:
        return self.covered and tool.skill.label == self.version and self.plan in (None, plan)


def run_plan(registry: Registry, runner: Runner) -> CoreTool:
    plans = _Plans(registry, runner)
    step = parameters({"tool": {"type": "string"}}, {"arguments": {"type": "object"}})
    steps = {"type": "array", "items": step, "minItems": 1, "maxItems": STEP_LIMIT}
    spec = ToolSpec(RUN_PLAN, _DESCRIPTION, parameters({"steps": steps}), always_ask=True, has_preview=True)
    return CoreTool(spec, plans.run, plans.preview)


class _Plans:
    def __init__(self, registry: Registry, runner: Runner) -> None:
        self._registry = registry
        self._runner = runner
        # A write is previewed again just before it runs, and runs only if that is what the user approved.
        self._previewed: WeakKeyDictionary[Call, list[_Step]] = WeakKeyDictionary()

    async def preview(self, call: Call) -> Plan:
        steps: list[_Step] = []
        written: set[str] = set()
        for number, given in enumerate(call.arguments["steps"], 1):
            try:
                tool = await find_tool(self._registry, given["tool"], call.caller)
                steps.append(await self._step(call, number, tool, given.get("arguments", {}), written))
            except Failure as failure:
                message = f"Nothing was run, because of step {number} ({one_line(given['tool'], 80)}): {failure}"
                raise Failure(failure.code, message) from None
            if tool.write:
                written.add(tool.skill.name)
        self._previewed[call] = steps
        text = "\n\n".join(_shown(number, step) for number, step in enumerate(steps, 1))
        return Plan(text, state=digest_of([(step.version, step.covered, step.plan) for step in steps]))

    async def _step(self, call: Call, number: int, tool: Tool, arguments: dict[str, Any], written: set[str]) -> _Step:
        if tool.name in (RUN_PLAN, CALL_TOOL):
            raise Failure("invalid_arguments", "a step names its tool directly.")
        permit(tool, call.caller)
        needed = sorted(steps_named_in(arguments))
        if wrong := [each for each in needed if not 0 < each < number]:
            raise Failure("invalid_arguments", f"it uses step{wrong[0]}, which is no earlier step; they count from 1.")
        if not needed:
            arguments = checked(tool, arguments)
        known = tool.name, tool.skill.label, arguments
        if not tool.asks:
            return _Step(*known, "a write that you allow without asking" if tool.write else "reads")
        if needed:
            return _Step(*known, f"asks you once the result of step {needed[-1]} is known")
        if tool.skill.wants or tool.spec.always_ask:
            return _Step(*known, "asks you when its turn comes")
        trial = Call(call.caller, tool.name, arguments)
        trial.id, trial.tool = call.id, tool
        previewed = await self._runner.preview(Job(trial, ""), tool)
        if previewed.code and not written:
            raise Failure(previewed.code, trial.masker.text(previewed.text))
        plan = previewed.plan
        if tool.skill.name in written and not (plan and plan.always_ask):
            # Its target may be one that an earlier step makes or changes, so the preview informs but cannot bind.
            now = (
                f"\nWithout the earlier steps, it would do this:\n{trial.masker.text(plan.text)}"
                if plan and plan.text
                else ""
            )
            return _Step(*known, f"a write, on top of the earlier steps\n{as_json(arguments)}{now}", covered=True)
        if plan is None or plan.always_ask:
            return _Step(*known, "asks you when its turn comes")
        remark = f"a write that {'can' if plan.undoable else 'cannot'} be undone" if tool.write else "reads"
        return _Step(*known, f"{remark}\n{trial.masker.text(plan.text)}".rstrip(), covered=True, plan=plan)

    async def run(self, call: Call) -> Outcome:
        assert call.composition
        steps = self._previewed[call]
        done: list[tuple[Call, Outcome]] = []
        for number, step in enumerate(steps, 1):
            call.progress(number - 1, len(steps), step.tool)

            def approver(tool: Tool, plan: Plan, step: _Step = step) -> str | None:
                return f"the plan in call {call.id}" if step.covers(tool, plan) else None

            try:
                arguments = filled_in(step.arguments, [outcome for _, outcome in done])
            except Failure as failure:
                return _stopped(number, step, Outcome.of(failure), done)
            inner, outcome = await call.composition.step(step.tool, arguments, approver)
            if outcome.code:
                return _stopped(number, step, outcome, done)
            done.append((inner, outcome))
        report = [
            {"step": number, "tool": inner.name, "call": inner.id, "result": outcome.value}
            for number, (inner, outcome) in enumerate(done, 1)
        ]
        blocks = tuple(block for _, outcome in done for block in outcome.blocks)
        return Outcome(msgspec.json.encode(report).decode(), blocks=blocks)


def _shown(number: int, step: _Step) -> str:
    """Indented, so that no argument or preview can pass for a step of its own."""
    remark, _, preview = step.remark.partition("\n")
    details = preview or (as_json(step.arguments) if step.arguments else "")
    return "\n".join([f"{number}. {step.tool} ({remark})", *(f"     {line}" for line in details.splitlines())])


def _stopped(number: int, step: _Step, failed: Outcome, done: list[tuple[Call, Outcome]]) -> Outcome:
    writes = [
        f"Step {at} ({inner.name}, call {inner.id}) was done: {one_line(outcome.text, _RESULT_IN_A_FAILURE)} "
        + (f"The user can undo it with `skillsyncd undo {inner.id}`." if outcome.undo else "It cannot be undone.")
        for at, (inner, outcome) in enumerate(done, 1)
        if inner.wrote
    ]
    none = "No earlier step wrote anything."
    text = "\n".join([f"The plan stopped at step {number} ({step.tool}): {failed.text}", *(writes or [none])])
    # Sending the whole plan again would repeat its writes, so it must not look retryable.
    code = "tool_error" if (writes and failed.retryable) or failed.unknown else failed.code
    return Outcome(text, code=code)
