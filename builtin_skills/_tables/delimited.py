"""CSV files, whatever their separator."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TextIO

from skillsyncd import ToolError

from .cells import tidy
from .layout import SAMPLE_ROWS, find_table
from .table import Cell, Record, Table

# On a tie the earlier one wins: commas also turn up in numbers and prose.
SEPARATORS = "\t;,|"
LONGEST_FIELD = 10_000_000
_SAMPLE_CHARACTERS = 256 * 1024
_COMMA_NUMBER = re.compile(r"(-?[\d.]+(,\d+)?)?\s*")
_NOT_DATA = re.compile(r"```\w*|sep=.?")


def delimited_tables(path: Path, encoding: str) -> Iterator[Table]:
    csv.field_size_limit(LONGEST_FIELD)
    with _opened(path, encoding) as file:
        head = file.readlines(_SAMPLE_CHARACTERS)[:SAMPLE_ROWS]
    separator = _separator(head)
    table = find_table(path.stem, partial(_records, path, encoding, separator), separator)
    if table is None:
        raise ToolError(f"{path.name} is empty: export it again.")
    yield table


@contextmanager
def _opened(path: Path, encoding: str) -> Iterator[TextIO]:
    try:
        with path.open(encoding=encoding) as file:
            yield file
    except UnicodeError:
        raise ToolError(
            f"{path.name} is not {encoding.removesuffix('-sig')} text: save it as CSV UTF-8, or name its encoding, "
            "such as cp1252 (Western Windows) or utf-16, as read_as in query_database or encoding in read_file."
        ) from None


def _separator(head: list[str]) -> str:
    """The one that splits most lines into the same number of fields. `csv.Sniffer` is misled by title rows."""
    if head and (declared := re.fullmatch(r'"?sep=(.)"?\n', head[0])):
        return declared[1]
    # One name above lines like 12,5 is one column with decimal commas.
    if len(head) > 1 and not set(head[0]) & set(SEPARATORS) and all(map(_COMMA_NUMBER.fullmatch, head[1:])):
        return ";"

    def agreement(separator: str) -> int:
        widths = Counter(len(row) for row in csv.reader(head, delimiter=separator, skipinitialspace=True))
        return max((count for width, count in widths.items() if width > 1), default=0)

    return max(SEPARATORS, key=agreement) if any(map(agreement, SEPARATORS)) else ","


def _records(path: Path, encoding: str, separator: str) -> Iterator[Record]:
    with _opened(path, encoding) as file:
        raw: list[str] = []

        def lines() -> Iterator[str]:
            for text in file:
                raw.append(text)
                yield text
            raw.append("")

        reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True)
        line = 1
        try:
            for fields in reader:
                if len(raw) > 1:
                    # A stray quote swallows the rows after it. Within one line, sloppy quotes do no harm.
                    next(csv.reader(raw, delimiter=separator, skipinitialspace=True, strict=True))
                raw.clear()
                row: list[Cell] = list(map(tidy, fields))
                if any(row) and (any(row[1:]) or not _NOT_DATA.fullmatch(str(row[0]))):
                    yield line, row
                line = reader.line_num + 1
        except csv.Error as error:
            raise ToolError(
                f"Line {line} of {path.name} has a quote that is never closed properly ({error}): correct it."
            ) from None
