"""`find_tools`: the tools that best match some words."""

import re

import msgspec

from skillsyncd.calls.call import Call
from skillsyncd.calls.core_tools import CoreTool, parameters
from skillsyncd.records.description import ToolSpec
from skillsyncd.records.outcome import Outcome
from skillsyncd.skills.registry import Registry
from skillsyncd.skills.served import Tool

_SHOWN = 10


def find_tools(registry: Registry) -> CoreTool:
    async def run(call: Call) -> Outcome:
        await registry.settled()
        query: str = call.arguments.get("query", "").lower()
        words = re.findall(r"[^\W_]+", query)

        def score(tool: Tool) -> int:
            name, rest = tool.name.lower(), f"{tool.skill.name} {tool.spec.description}".lower()
            return 100 * (name == query) + sum(3 * (word in name) + (word in rest) for word in words)

        tools = [tool for tool in registry.snapshot.tools.values() if tool.spec.listed and (score(tool) or not words)]
        best = sorted(tools, key=score, reverse=True)[:_SHOWN]
        return Outcome(msgspec.json.encode([tool.listing for tool in best]).decode())

    description = "Search all tools by what they do, also those added since your list. Run one with call_tool."
    return CoreTool(
        ToolSpec("find_tools", description, parameters({}, {"query": {"type": "string"}}), read_only=True), run
    )
