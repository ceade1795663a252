"""Excel and OpenDocument workbooks."""

import datetime
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, PasswordError, SheetTypeEnum

from skillsyncd import ToolError

from .cells import tidy
from .layout import find_table
from .table import Cell, Record, Table

# A sheet is read into memory whole, which takes about fifteen times the size of the file.
LARGEST_WORKBOOK = 25_000_000


def workbook_tables(path: Path) -> Iterator[Table]:
    if path.stat().st_size > LARGEST_WORKBOOK:
        raise ToolError(f"{path.name} is over {LARGEST_WORKBOOK // 10**6} MB: save the sheet that you need as CSV.")
    try:
        # From an open file, the format is told by content: banks give .xlsx files the name .xls.
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            for about in book.sheets_metadata:
                if about.typ == SheetTypeEnum.WorkSheet:
                    sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
                    if sheet.start and (table := find_table(about.name, partial(_records, sheet))):
                        yield table
    except PasswordError:
        raise ToolError(f"{path.name} has a password: save a copy without one.") from None
    except CalamineError as error:
        raise ToolError(f"{path.name} is not a readable workbook ({error}): save it again as .xlsx or CSV.") from None


def _records(sheet: CalamineSheet) -> Iterator[Record]:
    for number, values in enumerate(sheet.iter_rows(preserve_errors=True, empty_as_none=True), 1):
        row = list(map(_cell, values))
        if row.count(None) < len(row):
            yield number, row


def _cell(value: object) -> Cell:
    match value:
        case None:
            return None
        case str():
            return tidy(value)
        case float():
            # A workbook has only floats, of which Excel shows 15 digits.
            return int(value) if value.is_integer() and abs(value) < 2**53 else float(f"{value:.15g}")
        case int():
            return int(value)
        case CellError():
            return value.value
        case datetime.timedelta():
            seconds = round(abs(value.total_seconds()))
            return f"{'-' * (value.days < 0)}{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return str(value)
