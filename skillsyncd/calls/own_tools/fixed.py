"""The tools through which a client reaches everything, however stale its list is."""

from skillsyncd.calls.call import Call, Door
from skillsyncd.calls.jobs.table import CANCEL_CALL, WAIT_FOR_CALL
from skillsyncd.calls.own_tools.executor import CoreTool, parameters
from skillsyncd.calls.pipeline import Pipeline
from skillsyncd.calls.policy import CALL_TOOL
from skillsyncd.calls.shaping import READ_RESULT, LongResults
from skillsyncd.records.description import ToolSpec
from skillsyncd.records.outcome import Outcome

_ID = {"id": {"type": "integer", "description": "The id of the call."}}


class _Progress(Door):
    def __init__(self, waiter: Call) -> None:
        self._waiter = waiter

    def progress(self, done: float, total: float | None, message: str | None) -> None:
        self._waiter.progress(done, total, message)


def fixed_tools(pipeline: Pipeline, long_results: LongResults) -> list[CoreTool]:
    async def call_tool(call: Call) -> Outcome:
        raise AssertionError("the pipeline turns call_tool into the call that it names")

    async def read_result(call: Call) -> Outcome:
        given = call.arguments
        length = int(given.get("length", 0)) or None
        return long_results.read(call, int(given["id"]), int(given.get("offset", 0)), length)

    async def wait_for_call(call: Call) -> Outcome:
        return await pipeline.resume(Call(call.caller, call.name, {}, _Progress(call)), int(call.arguments["id"]))

    async def cancel_call(call: Call) -> Outcome:
        number = int(call.arguments["id"])
        if pipeline.cancel_for(call.caller, number):
            return Outcome(f"Call {number} is cancelled.")
        text = f"Call {number} is over, is not yours to stop, or is a write that has been approved: those finish."
        return Outcome(text, code="tool_error")

    any_tool = parameters({"name": {"type": "string"}}, {"arguments": {"type": "object"}})
    part = {"offset": {"type": "integer", "minimum": 0}, "length": {"type": "integer", "minimum": 1}}
    return [
        CoreTool(
            ToolSpec(CALL_TOOL, "Call any tool by name, also one that only find_tools shows.", any_tool), call_tool
        ),
        CoreTool(
            ToolSpec(
                READ_RESULT, "Read on in a result that was cut.", parameters(_ID, part), read_only=True, listed=False
            ),
            read_result,
        ),
        CoreTool(
            ToolSpec(
                WAIT_FOR_CALL, "Wait for a held or long call's result.", parameters(_ID), read_only=True, listed=False
            ),
            wait_for_call,
        ),
        CoreTool(
            ToolSpec(CANCEL_CALL, "Stop a held or long call.", parameters(_ID), read_only=True, listed=False),
            cancel_call,
        ),
    ]
