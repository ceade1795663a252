"""Tells rows of totals, footers and repeated headers from data, as summing them would count money twice."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import apsw

from builtin_skills._tables import Cell
from builtin_skills._tables.layout import kind_of

from .schema import quoted

_LABEL = re.compile(
    r"\W*((grand|sub|sous)[- ]?)?(totals?|totale|totaal|sum|summa|suma|(gesamt|zwischen)?summe|gesamt(betrag)?|итого"
    r"|(opening|closing|ending|beginning) balance|(anfangs|end)?saldo|kontostand|[合总總小][计計])\b.{0,30}"
    r"|.{1,30} total:?",
    re.IGNORECASE,
)
_CURRENCY_CODE = re.compile(r"[A-Z]{3}|\W{1,3}")


def is_suspect(row: list[Cell], header: list[str]) -> bool:
    """A quick look at each row. A payment to a shop called Total has a date or other text beside it."""
    first = row[0]
    if first is None:
        first = next(cell for cell in row if cell is not None)
    if not isinstance(first, str) or first[0].isdigit():
        return False
    return row == header or _is_lone(row) or (_LABEL.fullmatch(first) is not None and _only_amounts(row, first))


def _is_lone(row: Sequence[Cell]) -> bool:
    return len(row) > 1 and row.count(None) == len(row) - 1 and any(kind_of(cell) == "text" for cell in row)


def _only_amounts(row: list[Cell], label: str) -> bool:
    others = (cell for cell in row if cell is not label)
    return all(kind_of(cell) in ("number", "empty") or _CURRENCY_CODE.fullmatch(str(cell)) for cell in others)


@dataclass
class Judge:
    """Decides about suspect rows, top to bottom, once the rows that are surely data have been loaded."""

    db: apsw.Connection
    table: str
    header: list[str]
    types: list[str]
    last_total: int = 0

    def is_data(self, line: int, row: list[Cell], values: Sequence[Any]) -> bool | None:
        """None for a row that is labelled as a total and is not one."""
        if row == self.header:
            return False
        if _is_lone(row):
            return all(cell is None or kind == "TEXT" for cell, kind in zip(row, self.types, strict=True))
        numeric = [index for index, kind in enumerate(self.types) if kind in ("REAL", "INTEGER")]
        if not numeric:
            return True
        if "DATE" in self.types or any(self._adds_up(self.header[at], values[at], line) for at in numeric):
            self.last_total = line
            return False
        return None

    def _adds_up(self, column: str, value: Any, line: int) -> bool:
        if kind_of(value) != "number":
            return False
        sql = f"SELECT total({quoted(column)}) FROM {quoted(self.table)} WHERE _rowid_ BETWEEN ? AND ?"
        sums = (self.db.execute(sql, (start, line)).get for start in (self.last_total, 0))
        stated = self.db.execute("SELECT CAST(? AS REAL)", (value,)).get
        return any(math.isclose(total, stated, abs_tol=0.011) for total in sums)
