"""The row that says, on every screen, that something needs the user. It never takes the focus."""

from collections.abc import Sequence

from skillsyncd.control.calls import QuestionsChanged
from skillsyncd.control.protocol import Event
from skillsyncd.records.display import one_line
from tui.link import Link, Linked
from tui.text.lines import line
from tui.widgets.bar import Bar, Label


class Banner(Bar):
    """It keeps its row when it has nothing to say, so that nothing moves under the pointer when it has."""

    def __init__(self, link: Link) -> None:
        super().__init__()
        self._link = link
        self._hint = True

    def on_mount(self) -> None:
        self._link.changed.subscribe(self, self._hear)

    def point_to_approvals(self, wanted: bool) -> None:
        self._hint = wanted
        self.refresh()

    def labels(self) -> tuple[Sequence[Label], Sequence[Label]]:
        link = self._link
        if link.problem:
            said, hint, action = f"✗ {link.problem}", "S starts it", "start_daemon"
        elif link.questions:
            more = f" (and {len(link.questions) - 1} more)" if link.questions[1:] else ""
            said, action = f"◆ {one_line(link.questions[0].title, 300)}{more}", "show('approvals')"
            hint = "a to answer" if self._hint else ""
        else:
            return (), ()
        return [(line(f" {said}", "banner"), action)], [(line(f" {hint} ", "banner"), action)]

    def _hear(self, event: Event) -> None:
        if isinstance(event, Linked | QuestionsChanged):
            self.set_class(bool(self._link.problem), "-stopped")
            self.set_class(bool(self._link.questions), "-asking")
            self.refresh()
