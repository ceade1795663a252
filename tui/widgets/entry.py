"""A line to type in."""

from typing import Any

from textual.widgets import Input


class Entry(Input):
    def __init__(self, value: str = "", **options: Any) -> None:
        super().__init__(value, compact=True, select_on_focus=False, **options)
        self.cursor_blink = False  # a blink is a timer, and the TUI sleeps while nothing happens
