import pytest

from builtin_skills.todos.skill import (
    add_todo,
    complete_todo,
    list_todos,
    preview_add,
    preview_complete,
    undo_add,
    undo_complete,
)
from skillsyncd import ToolError

pytestmark = pytest.mark.usefixtures("host")


def texts(status="open"):
    return [todo["text"] for todo in list_todos(status)["todos"]]


def test_open_items_come_soonest_due_first():
    for text, due in [("someday", ""), ("later", "2999-01-01"), ("soon", "tomorrow"), ("finished", "today")]:
        add_todo(text, due)
    complete_todo(4)
    assert (texts(), texts("done")) == (["soon", "later", "someday"], ["finished"])
    assert texts("all") == texts() + texts("done")


def test_adding_and_completing_are_previewed_and_undone_in_reverse_order(host):
    assert preview_add("Call Bo", "2027-05-01").text == "Add the to-do: Call Bo (due 2027-05-01)"
    add_todo("Call Bo")
    added = host.undo_state
    assert added == {"version": 1, "id": 1}
    assert preview_complete(1).text == "Mark as done: Call Bo"
    complete_todo(1)
    with pytest.raises(ToolError, match="undo that first"):
        undo_add(added)
    undo_complete(host.undo_state)
    assert texts() == ["Call Bo"]
    undo_add(added)
    assert texts("all") == []
    assert add_todo("Other").startswith("Added to-do 2")


def test_mistakes_are_refused_before_the_user_is_asked():
    add_todo("Call Bo")
    complete_todo(1)
    for attempt, message in [
        (lambda: preview_complete(1), "already completed"),
        (lambda: preview_complete(10**30), "no to-do"),
        (lambda: preview_add(" "), "empty"),
        (lambda: preview_add("x" * 1001), "shorten"),
        (lambda: preview_add("x", "2027-02-30"), "must be a date"),
    ]:
        with pytest.raises(ToolError, match=message):
            attempt()
