"""A to-do list."""

import datetime
import sqlite3
from contextlib import AbstractContextManager
from typing import Any, Literal

from builtin_skills._entry_fields import iso_day, stored_line
from builtin_skills._private_db import page_of, private_db
from builtin_skills._undo_states import opened, versioned
from skillsyncd import Preview, ToolError, preview, save_undo, tool, undo

# AUTOINCREMENT, so that an id which a model remembers never comes to mean another item.
MIGRATIONS = ("CREATE TABLE todos (id INTEGER PRIMARY KEY AUTOINCREMENT, text TEXT NOT NULL, due TEXT, done TEXT)",)
LONGEST_TEXT = 1000


def _todos() -> AbstractContextManager[sqlite3.Connection]:
    return private_db("todos.db", MIGRATIONS)


def _checked(text: str, due: str) -> tuple[str, str | None]:
    if not text.strip():
        raise ToolError("The text is empty: say what is to be done.", code="invalid_arguments")
    return stored_line(text, "text", LONGEST_TEXT), iso_day(due, "due") if due else None


def _label(text: str, due: str | None) -> str:
    return f"{text} (due {due})" if due else text


@tool(aliases={"title": "text", "task": "text", "due_date": "due"})
def add_todo(text: str, due: str = "") -> str:
    """Add a to-do. `due` is YYYY-MM-DD."""
    item = _checked(text, due)
    with _todos() as db:
        number = db.execute("INSERT INTO todos (text, due) VALUES (?, ?)", item).lastrowid
    save_undo(versioned({"id": number}), f"Remove the to-do: {item[0]}")
    return f"Added to-do {number}: {_label(*item)}"


@preview(add_todo)
def preview_add(text: str, due: str = "") -> Preview:
    return Preview(f"Add the to-do: {_label(*_checked(text, due))}")


@undo(add_todo)
def undo_add(state: dict[str, int]) -> str:
    with _todos() as db:
        if not db.execute("DELETE FROM todos WHERE id = :id AND done IS NULL", opened(state)).rowcount:
            raise ToolError(f"To-do {state['id']} has been completed or removed since: undo that first.")
    return f"Removed to-do {state['id']}."


@tool(read_only=True)
def list_todos(status: Literal["open", "done", "all"] = "open", offset: int = 0) -> dict[str, Any]:
    """List to-dos, soonest due first."""
    with _todos() as db:
        rows = db.execute(
            """SELECT * FROM todos WHERE :status = 'all' OR (done IS NULL) = (:status = 'open')
               ORDER BY done NOT NULL, done DESC, due IS NULL, due, id LIMIT -1 OFFSET :offset""",
            {"status": status, "offset": offset},
        )
        todos, more = page_of(rows)
    result = {"today": str(datetime.date.today()), "todos": todos}
    return {**result, "next_offset": offset + len(todos)} if more else result


def _open_item(db: sqlite3.Connection, number: int) -> str:
    row = db.execute("SELECT * FROM todos WHERE id = ?", (str(number),)).fetchone()
    if row is None:
        raise ToolError(f"There is no to-do {number}: list_todos gives the ids.")
    if row["done"]:
        raise ToolError(f"To-do {number} ({row['text']}) was already completed on {row['done']}.")
    return _label(row["text"], row["due"])


@tool(aliases={"todo_id": "id"})
def complete_todo(id: int) -> str:
    """Mark a to-do as done."""
    with _todos() as db:
        label = _open_item(db, id)
        db.execute("UPDATE todos SET done = ? WHERE id = ?", (str(datetime.date.today()), id))
    save_undo(versioned({"id": id}), f"Reopen the to-do: {label}")
    return f"Completed to-do {id}: {label}"


@preview(complete_todo)
def preview_complete(id: int) -> Preview:
    with _todos() as db:
        return Preview(f"Mark as done: {_open_item(db, id)}")


@undo(complete_todo)
def undo_complete(state: dict[str, int]) -> str:
    with _todos() as db:
        if not db.execute("UPDATE todos SET done = NULL WHERE id = :id AND done NOT NULL", opened(state)).rowcount:
            raise ToolError(f"To-do {state['id']} is no longer marked as done, so there is nothing to undo.")
    return f"Reopened to-do {state['id']}."
