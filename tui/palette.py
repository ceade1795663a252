"""The command palette's entries for trying each tool."""

from functools import partial
from typing import TYPE_CHECKING, cast

from textual.command import Hit, Hits, Provider
from textual.dom import DOMNode

from skillsyncd.control.skills import GetTool
from skillsyncd.records.display import one_line
from tui.attempts import attempt
from tui.link import Link
from tui.widgets.toned import literal

if TYPE_CHECKING:
    from tui.app import Tui

_MOST = 50


class ToolCommands(Provider):
    async def search(self, query: str) -> Hits:
        app, words = cast("Tui", self.app), query.lower().split()
        offered = ((tool, skill.name) for skill in app.link.skills.values() for tool in skill.tools)
        found = [each for each in offered if all(word in f"try {' '.join(each)}".lower() for word in words)]
        for tool, skill in sorted(found)[:_MOST]:
            title = f"Try {one_line(tool)}"
            score = self.matcher(query).match(title) or 0.01
            yield Hit(
                score, literal(title), partial(try_tool, app, app.link, tool), title, "a tool of " + _plain(skill)
            )


def _plain(name: str) -> str:
    """The palette reads an entry's help as markup."""
    return "".join(each for each in name if each.isalnum() or each in "_-.")


@attempt
async def try_tool(node: DOMNode, link: Link, name: str) -> None:
    from tui.dialogs.tool_form import ToolForm

    node.app.push_screen(ToolForm(link, await link.ask(GetTool(name))))
