"""Edits TOML a statement at a time.

tomlkit counts the comments above a table's heading as part of the table before it, and would delete or displace
them. So it is given single statements, and whole tables are added and removed here.
"""

import re
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import tomlkit

_TOKEN = re.compile(
    r'''"""(?:\\.|[^\\])*?"{3,5}|\'\'\'.*?'{3,5}|"(?:\\.|[^"\\])*"|'[^']*'|#[^\n]*|[\[\]{}\n=]''', re.DOTALL
)


@dataclass(frozen=True)
class Statement:
    """A heading, a key with its value, or a line that is blank or a comment."""

    text: str
    table: tuple[str, ...]
    key: tuple[str, ...] = ()
    is_heading: bool = False

    @property
    def path(self) -> tuple[str, ...]:
        return self.table + self.key if self.key or self.is_heading else ()


def parse(text: str) -> dict[str, Any]:
    """Raises ValueError, naming the line."""
    return tomllib.loads(text.removeprefix("\ufeff"))


def put(text: str, path: tuple[str, ...], value: Any) -> str:
    """Set the value at `path`, which is at least two keys long."""
    newline = "\r\n" if "\r\n" in text else "\n"
    if edited := _edited_inline(text, path, lambda table, key: table.__setitem__(key, _inline(value))):
        return edited
    text = remove(text, path)
    ending = newline if text.strip("\ufeff") and not text.endswith("\n") else ""
    parent, statements = path[:-1], list(statements_of(text + ending))
    if len(parent) > 1:
        for index, statement in enumerate(statements):
            if _within(statement.path, parent) and _within(parent, statement.table):
                line = _assignment(path[len(statement.table) :], value) + newline
                return "".join(
                    [*(s.text for s in statements[: index + 1]), line, *(s.text for s in statements[index + 1 :])]
                )
    heading, members = (path, value) if isinstance(value, dict) else (parent, {path[-1]: value})
    lines = [f"[{_dotted(heading)}]", *(_assignment((key,), item) for key, item in members.items())]
    return text + ending + (newline if text.strip("\ufeff") else "") + newline.join(lines) + newline


def remove(text: str, path: tuple[str, ...]) -> str:
    """Delete the table or key at `path`. Lines that hold only a comment stay."""
    if edited := _edited_inline(text, path, lambda table, key: table.pop(key, None)):
        return edited
    kept: list[str] = []
    for statement in statements_of(text):
        if not _within(statement.path, path):
            kept.append(statement.text)
        elif statement.is_heading and kept and kept[-1] in ("\n", "\r\n"):
            kept.pop()
    return "".join(kept)


def _edited_inline(text: str, path: tuple[str, ...], edit: Callable[[Any, str], object]) -> str | None:
    """Where `path` lies inside the value of one statement, the text with that statement edited."""
    statements = list(statements_of(text))
    for index, statement in enumerate(statements):
        if statement.key and _within(path, statement.path) and path != statement.path:
            table: Any = tomlkit.parse(statement.text)
            document = table
            for key in path[len(statement.table) : -1]:
                table = table[key]
            edit(table, path[-1])
            return "".join(tomlkit.dumps(document) if i == index else s.text for i, s in enumerate(statements))
    return None


def statements_of(text: str) -> Iterator[Statement]:
    table: tuple[str, ...] = ()
    start = depth = 0
    equals = None
    if text.startswith("\ufeff"):
        yield Statement("\ufeff", table)
        start = 1
    for token in _TOKEN.finditer(text + "\n"):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if token[0] == "=" and equals is None:
            equals = token.start()
        elif token[0] == "\n" and depth == 0:
            line = text[start : token.end()]
            if equals is not None:
                yield Statement(line, table, _only_path(text[start:equals] + "= 0"))
            elif line.lstrip().startswith("["):
                table = _only_path(line)
                yield Statement(line, table, is_heading=True)
            else:
                yield Statement(line, table)
            start, equals = token.end(), None


def _only_path(statement: str) -> tuple[str, ...]:
    path: tuple[str, ...] = ()
    node = tomllib.loads(statement)
    while isinstance(node, dict) and node:
        [(key, node)] = node.items()
        path += (key,)
    return path


def _within(path: tuple[str, ...], outer: tuple[str, ...]) -> bool:
    return path[: len(outer)] == outer


def _dotted(path: tuple[str, ...]) -> str:
    return ".".join(tomlkit.key(key).as_string() for key in path)


def _assignment(path: tuple[str, ...], value: Any) -> str:
    return f"{_dotted(path)} = {_inline(value).as_string()}"


def _inline(value: Any) -> Any:
    if not isinstance(value, dict):
        return tomlkit.item(value)
    table = tomlkit.inline_table()
    table.update({key: _inline(item) for key, item in value.items()})
    return table
