"""Drawing spans. All text reaches the terminal through here, with whatever is invisible spelled out."""

from typing import get_args

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual.content import Content
from textual.strip import Strip
from textual.widget import Widget

from skillsyncd.records.display import one_line
from tui.text.lines import Line, Span, Tone


def literal(text: str) -> Content:
    """For Textual's own widgets and titles, which read a `str` as markup."""
    return Content(one_line(text, 500))


def width_of(line: Line) -> int:
    return sum(cell_len(text) for text, _ in line)


def fitted(line: Line, width: int, *, right: bool = False) -> list[Span]:
    """Exactly `width` cells: padded, or cut with an ellipsis."""
    spans: list[Span] = [(one_line(text, width + 1), tone) for text, tone in line]
    if (spare := width - width_of(spans)) >= 0:
        padding: Span = (" " * spare, "plain")
        return [padding, *spans] if right else [*spans, padding]
    kept: list[Span] = []
    for text, tone in spans:
        if (cells := cell_len(text)) >= width:
            return [*kept, (set_cell_size(text, width - 1) + "…", tone)] if width > 0 else kept
        kept.append((text, tone))
        width -= cells
    return kept


class Toned(Widget):
    COMPONENT_CLASSES = {f"tone--{tone}" for tone in get_args(Tone)}
    ALLOW_SELECT = False

    def draw(self, line: Line, *, behind: Style | None = None, rest: Tone = "plain") -> Strip:
        """A row as wide as the widget. `behind` gives all of it one background."""
        width = self.size.width
        segments = []
        for text, tone in (*line, (" " * width, rest)):
            style = self.get_component_rich_style(f"tone--{tone}")
            segments.append(Segment(one_line(text), style + behind if behind else style))
        return Strip(Segment.adjust_line_length(segments, width), width)
