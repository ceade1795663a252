"""The skills, what they may do, and their tools."""

import os

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container, Vertical

from skillsyncd.control.protocol import Event
from skillsyncd.control.skills import GetTool, Revoke, SetEnabled, SkillInfo, SkillsChanged
from skillsyncd.records.access import real_path
from skillsyncd.records.failures import Refused
from tui.attempts import attempt, fetch, say
from tui.dialogs.confirm import confirmed
from tui.editor import edit
from tui.link import Link
from tui.palette import try_tool
from tui.screens.pane import Pane
from tui.text.lines import line
from tui.text.skills import skill_in_full, state_mark, tool_in_full
from tui.text.units import count
from tui.widgets.filter_line import FilterLine
from tui.widgets.reader import Reader
from tui.widgets.rows import Column, Rows
from tui.widgets.toned import literal

_SKILLS: list[Column[SkillInfo]] = [
    Column("", lambda each: line(each.name, "strong" if each.tools else "muted"), 12, grow=1),
    Column("", lambda each: (state_mark(each),), 13),
    Column("", lambda each: line(each.summary, "muted"), 10, grow=6, needs=50),
]


class Skills(Pane):
    BINDINGS = [
        Binding("t", "try_tool", "try", tooltip="Try a tool through a form"),
        Binding("g", "grant", "grant", tooltip="Grant what the skill requests, or a folder or host"),
        Binding("s", "set_up", "set up", tooltip="Give the skill its address and secret"),
        Binding("x", "revoke", "revoke", tooltip="Take back the skill's grant and standing answers"),
        Binding("space", "switch", "on/off", tooltip="Enable or disable the skill"),
        Binding("e", "edit", "edit", tooltip="Open the skill in $EDITOR"),
        Binding("slash", "filter", "filter", tooltip="Filter by skill or tool"),
        Binding("escape", "back", "back", tooltip="Go back to the skills, or clear the filter"),
    ]

    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self._skills = Rows("Skills", _SKILLS, lambda each: each.name, id="skills")
        self._tools: Rows[str] = Rows("Tools", [Column("", line, 10, grow=1)], str, empty="None on offer.", id="tools")
        self._filter = FilterLine("a skill or a tool", self._skills)
        self._detail = Reader(id="detail")

    def compose(self) -> ComposeResult:
        yield self._filter
        yield Container(self._skills, Vertical(self._tools, self._detail), classes="beside")

    @property
    def skill(self) -> SkillInfo:
        assert self._skills.current
        return self._skills.current

    def catch_up(self) -> None:
        typed = self._filter.value.strip().lower()
        skills = [each for each in self.link.skills.values() if typed in " ".join((each.name, *each.tools)).lower()]
        self._skills.empty = "No skill matches." if typed else "Loading…"
        self._skills.show(sorted(skills, key=lambda each: (each.builtin, each.name)))
        self._skills.border_subtitle = literal(count(len(skills), "skill"))
        self._show_skill(follow=False)

    def hear(self, event: Event) -> None:
        if isinstance(event, SkillsChanged):
            self.catch_up()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        skill = self._skills.current
        if action in ("back", "filter"):
            return action == "filter" or bool(self._filter.value) or not self._skills.has_focus
        if skill is None:
            return False
        wanted = {"try_tool": skill.tools, "edit": not skill.builtin, "revoke": skill.granted}
        return bool(wanted.get(action, action != "set_up" or skill.state == "needs_setup" or skill.granted.network))

    def on_input_changed(self) -> None:
        self.catch_up()

    def on_descendant_focus(self) -> None:
        if not self._detail.has_focus:
            self._show_detail()

    def on_rows_moved(self, event: Rows.Moved) -> None:
        self._show_skill(follow=True) if event.rows is self._skills else self._show_detail()

    def on_rows_chosen(self, event: Rows.Chosen) -> None:
        self.action_try_tool() if self._tools.items else self._detail.focus()

    def action_filter(self) -> None:
        self._filter.focus()

    def action_back(self) -> None:
        if self._skills.has_focus or self._filter.has_focus:
            self._filter.value = ""
        self._skills.focus()

    def action_try_tool(self) -> None:
        if len(self._tools.items) > 1 and not self._tools.has_focus:
            self._tools.focus()
        elif name := self._tools.current:
            try_tool(self, self.link, name)

    @attempt
    async def action_grant(self) -> None:
        from tui.dialogs.granting import grant

        await grant(self, self.link, self.skill.name)

    @attempt
    async def action_set_up(self) -> None:
        from tui.dialogs.granting import set_up

        await set_up(self, self.link, self.skill.name)

    @attempt
    async def action_revoke(self) -> None:
        skill = self.skill
        losses = "".join(f"\n  - {each}" for each in skill.granted.in_words())
        text = f"Its standing answers end, and it may no longer:{losses}"
        if await confirmed(self, f"Revoke the grant of {skill.name}?", text):
            await self.link.ask(Revoke(skill.name))
            say(self, f"{skill.name} has no grant now.")

    @attempt
    async def action_switch(self) -> None:
        await self.link.ask(SetEnabled(self.skill.name, self.skill.state == "disabled"))

    @attempt
    async def action_edit(self) -> None:
        skill = self.skill
        problem, entry = skill.problem, os.path.join(skill.path, "skill.py")
        # The place of a problem is the skill's own word, so it counts only inside the skill.
        if problem and os.path.isfile(problem.file) and _inside(problem.file, skill.path):
            edit(self.app, problem.file, problem.line)
        else:
            edit(self.app, entry if os.path.isfile(entry) else skill.path)

    def _show_skill(self, *, follow: bool) -> None:
        tools = self._skills.current.tools if self._skills.current else []
        self._tools.show(tools, follow=follow)
        self._tools.styles.height = max(len(tools), 1) + 2
        self._show_detail()
        self.refresh_bindings()

    @fetch
    async def _show_detail(self) -> None:
        skill, tool = self._skills.current, self._tools.current
        if tool and self._tools.has_focus:
            try:
                self._detail.show(tool_in_full(await self.link.ask(GetTool(tool))), subject=tool)
            except Refused as refusal:
                self._detail.show([line(str(refusal), "bad")])
        else:
            self._detail.show(skill_in_full(skill) if skill else (), subject=skill and skill.path)


def _inside(path: str, root: str) -> bool:
    return real_path(path).is_relative_to(real_path(root))
