"""What all screens share. One that is out of view does no work, and catches up when it is shown."""

from textual.containers import Container

from skillsyncd.control.protocol import Event
from tui.link import Link, Linked


class Pane(Container):
    def __init__(self, link: Link) -> None:
        super().__init__(id=f"{type(self).__name__.lower()}-screen")
        self.link = link

    def on_mount(self) -> None:
        self.link.changed.subscribe(self, self._route)

    def enter(self) -> None:
        self.display = True
        self.catch_up()
        self.take_focus()

    def leave(self) -> None:
        self.display = False

    def take_focus(self) -> None:
        self.screen.set_focus(next(iter(self.query("Rows")), None))

    def catch_up(self) -> None:
        """Show everything afresh. There may be no daemon."""

    def hear(self, event: Event) -> None:
        """Something changed while this is in view."""

    def _route(self, event: Event) -> None:
        if self.display:
            self.catch_up() if isinstance(event, Linked) else self.hear(event)
