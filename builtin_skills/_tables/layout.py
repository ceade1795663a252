"""Finds the header among titles, export details, group names and units."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice, pairwise

from skillsyncd import ToolError

from .table import Cell, Record, Table

SAMPLE_ROWS = 200
_MOST_DETAILS = 15

_DATE = re.compile(
    r"(\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}|\d{1,2}[-. ]+[^\W\d]{3,9}[-., ]+\d{2,4}|[^\W\d]{3,9}\.? \d{1,2}, \d{4})"
    r"(,?[T ]+\d{1,2}:\d\d.*)?"
)
_NUMBER = re.compile(r"([A-Z]{3} )?[^\w#]{0,3}\d[\d.,'’\s]*([eE][-+]?\d+)?\W{0,3}( [A-Z]{2,3})?")
_YEAR = re.compile(r"(19|20)\d\d")
_UNIT = re.compile(r"[(\[].{1,12}[)\]]|\W{1,3}|°[CF]|USD|EUR|GBP|CHF|[kmc]?[gm]|m?[sl]|min|h|kWh|pcs")


def kind_of(cell: Cell) -> str:
    """A rough look, good enough to tell a row of names from a row of values."""
    if cell is None:
        return "empty"
    if not isinstance(cell, str):
        return "number"
    return "date" if _DATE.fullmatch(cell) else "number" if _NUMBER.fullmatch(cell) else "text"


def find_table(name: str, source: Callable[[], Iterator[Record]], separator: str = "") -> Table | None:
    """None if the source has no cells."""
    sample = list(islice(source(), SAMPLE_ROWS))
    if not sample:
        return None
    header, start = _header_and_start(sample)
    names = [] if header is None else sample[header][1]
    body = sample[start:]
    # A separator at the end of each line adds no column. A sheet knows its own width.
    width = max(_reach(row) if separator else len(row) for row in [names, *(row for _, row in body)])
    if separator and header is not None:
        _refuse_spills(name, sample[header], body, separator)

    def records() -> Iterator[Record]:
        for line, row in islice(source(), start, None):
            if len(row) != width:
                if _reach(row) > width:
                    raise _spill(name, line, row, width, separator)
                row = (row + [None] * width)[:width]
            yield line, row

    preamble = [as_line(row) for index, (_, row) in enumerate(sample[:start]) if index != header]
    return Table(name, _column_names(names, width), preamble, records, separator)


def as_line(row: list[Cell]) -> str:
    return " | ".join(str(cell) for cell in row if cell is not None)


def _reach(row: list[Cell]) -> int:
    return max((index + 1 for index, cell in enumerate(row) if cell is not None), default=0)


def _refuse_spills(name: str, header: Record, body: list[Record], separator: str) -> None:
    """A value with an unquoted separator in it shifts the rest of its row into the wrong columns."""
    width = len(header[1])
    for line, row in body:
        if _reach(row) > width:
            raise _spill(name, line, row, width, separator)


def _spill(name: str, line: int, row: list[Cell], width: int, separator: str) -> ToolError:
    return ToolError(
        f"Line {line} of {name} has {_reach(row)} fields but the table has {width} columns ({as_line(row)[:200]}): "
        f"put quotes around any value that contains {separator!r}, or name the extra column."
    )


def _header_and_start(sample: list[Record]) -> tuple[int | None, int]:
    """Indexes into the sample: of the header, if there is one, and of the first row of data."""
    rows = [row for _, row in sample]
    kinds = [dict(enumerate(map(kind_of, row))) for row in rows]
    usual = _usual_kinds([kinds[at] for at, row in enumerate(rows) if not _is_units(row)] or kinds)
    valued = {column: kind for column, kind in usual.items() if kind != "text"}

    def is_full(index: int) -> bool:
        return 2 * sum(kinds[index].get(column, "empty") != "empty" for column in usual) > len(usual)

    def has_values(index: int) -> bool:
        return any(kinds[index].get(column) == kind for column, kind in valued.items())

    def is_data(index: int) -> bool:
        return is_full(index) and 2 * sum(kinds[index].get(at) == kind for at, kind in valued.items()) > len(valued)

    def names_in(index: int) -> int:
        return len({cell for cell in rows[index] if kind_of(cell) == "text" and not _UNIT.fullmatch(str(cell))})

    first_data = next(filter(is_data, range(_end_of_details(sample), len(rows))), None)
    if first_data is None:
        return (header := next(filter(is_full, range(len(rows))), 0)), header + 1
    above = [index for index in range(first_data) if is_full(index)]
    if not above:
        if _names_years(rows[first_data]):
            return first_data, first_data + 1
        while first_data and has_values(first_data - 1):
            first_data -= 1
        return None, first_data
    # Of equally good rows, one that follows a gap beats the export details before the gap.
    header = max(above, key=lambda index: (names_in(index), sample[index][0] - index, -index))
    has_units = header + 1 < first_data and _is_units(rows[header + 1])
    return header, header + 1 + has_units


def _is_units(row: list[Cell]) -> bool:
    return all(_UNIT.fullmatch(str(cell)) for cell in row if cell is not None)


def _end_of_details(sample: list[Record]) -> int:
    """Export details are pairs of a label and a value, and so can pass for the rows of a narrow table. They end at a
    gap that is followed by names, and then by more rows than they have themselves."""
    for index, ((before, pair), (line, row)) in enumerate(pairwise(sample[:_MOST_DETAILS]), 1):
        if _reach(pair) > 2 or kind_of(pair[0]) != "text":
            break
        is_names = _reach(row) > 1 and all(kind_of(cell) == "text" for cell in row[: _reach(row)])
        if line > before + 1 and is_names and row != sample[0][1] and len(sample) > 2 * index:
            return index
    return 0


def _usual_kinds(kinds: list[dict[int, str]]) -> dict[int, str]:
    """What each column mostly holds, judged by the wider rows, as titles and footers are narrow."""
    filled = [{column: kind for column, kind in row.items() if kind != "empty"} for row in kinds]
    widest = max(map(len, filled))
    wide = [row for row in filled if 2 * len(row) > widest]
    lower = wide[len(wide) // 3 or 1 :] or wide
    if len(wide) == 1 and len(filled) > 1 and filled[-1] is not wide[0]:
        lower = filled[filled.index(wide[0]) + 1 :]
    counts = Counter((column, kind) for row in lower for column, kind in row.items())
    return {column: kind for (column, kind), count in counts.items() if 2 * count > len(lower)} or wide[0]


def _names_years(row: list[Cell]) -> bool:
    return all(kind_of(cell) in ("text", "empty") or _YEAR.fullmatch(str(cell)) for cell in row)


def _column_names(header: list[Cell], width: int) -> list[str]:
    # SQL needs that name for the line number.
    names = {"_rowid_": ""}
    for position, cell in enumerate((header + [None] * width)[:width], 1):
        name = base = f"column{position}" if cell is None else " ".join(str(cell).split())
        copy = 1
        while name.casefold() in names:
            copy += 1
            name = f"{base}_{copy}"
        names[name.casefold()] = name
    return list(names.values())[1:]
