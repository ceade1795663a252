"""The table of calls."""

from tui.history import Listed
from tui.text.calls import UNFINISHED, arguments_in_brief, progress, status_mark
from tui.text.lines import Line, line
from tui.text.units import duration, moment
from tui.widgets.rows import Column, Rows


def _tool(row: Listed) -> Line:
    return ((row.branch, "faint"), (row.call.tool, "strong"), (" ✎" * row.call.write, "warn"))


def _took(row: Listed) -> Line:
    call = row.call
    return line(duration(call.duration_ms) if call.status not in UNFINISHED or not call.write else "", "muted")


def _gist(row: Listed) -> Line:
    return (row.running and progress(row.running)) or arguments_in_brief(row.call.arguments)


def call_rows(title: str, empty: str) -> Rows[Listed]:
    columns: list[Column[Listed]] = [
        Column("Call", lambda row: line(str(row.call.id), "faint"), 7, needs=104, right=True),
        Column("Time", lambda row: line(moment(row.call.time), "muted"), 8),
        Column("Tool", _tool, 16, grow=1),
        Column("Client", lambda row: line(row.call.client), 11, grow=1, needs=56),
        Column("Status", lambda row: (status_mark(row.call.status),), 11),
        Column("Took", _took, 7, right=True),
        Column("Arguments", _gist, 8, grow=8, needs=70),
    ]
    return Rows(title, columns, lambda row: row.call.id, empty=empty, id="calls")
