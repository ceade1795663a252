"""`python -m tests.stored_data.record` keeps what this release stores, for every later release to open."""

import json
import tempfile
import time
from pathlib import Path

from skillsyncd.version import __version__
from tests.stored_data.archive import RELEASES, pack
from tests.support.installation import installed
from tests.support.session_bus import secret_service, session_bus
from tests.support.waiting import until

SKILL = """
from skillsyncd import routine, tool

@tool
def stamp(word: str) -> str:
    return f"{word} {EDITION}"

@routine(every=86400)
def daily() -> str:
    return "done"

"""
UNDOABLE = {
    "write_file": {"path": "~/Notes/note.txt", "content": "new"},
    "execute_sql": {"database": "~/Notes/shop.db", "sql": "INSERT INTO fruit VALUES (2, 'pear')"},
    "add_todo": {"text": "Water the fern"},
    "log_expense": {"amount": "4.20", "category": "coffee", "currency": "EUR"},
}
CONFIG = """
approval_wait = 0
[skills]
files.write = ["~/Notes"]
sqlite.write = ["~/Notes"]
mine.triggers = ["every"]
"""
_KEPT = ("*.*", "skills/*", "held/*", "undo/**/*", "data/todos/*", "data/expenses/*", "versions/mine/**/*")


def use(installation):
    (installation.user_home / "Notes").mkdir()
    (installation.user_home / "Notes" / "note.txt").write_text("old")
    installation.configure(CONFIG + "".join(f'[tools.{tool}]\nconfirm = "never"\n' for tool in UNDOABLE))
    client = installation.client()
    for edition in (1, 2):
        installation.skill("mine", f"{SKILL}EDITION = {edition}")
    table = "CREATE TABLE fruit (id INTEGER PRIMARY KEY, name); INSERT INTO fruit VALUES (1, 'apple')"
    for tool, arguments in [("execute_sql", {"database": "~/Notes/shop.db", "sql": table}), *UNDOABLE.items()]:
        assert not (result := client.call(tool, **arguments)).is_error, result.text
    assert "until the user approves" in (text := client.call("stamp", word="uncollected").text), text
    assert installation.terminal("approve", installation.held()[0]["id"]).returncode == 0
    until(lambda: installation.json("log")[0]["status"] == "ok")
    client.call("stamp", word="held")
    for command in (("routines", "run", "daily"), ("secret", "set", "SHOP_TOKEN"), ("token", "create", "script")):
        assert (done := installation.cli(*command, input="a value")).returncode == 0, done.stderr


def main():
    with tempfile.TemporaryDirectory() as folder, session_bus() as address:
        root = Path(folder).resolve()
        with installed(root) as installation, secret_service(address, root):
            installation.env.update(DBUS_SESSION_BUS_ADDRESS=address, LOGNAME="user")
            use(installation)
        paths = [path for pattern in _KEPT for path in installation.home.glob(pattern)]
        archive = {"time": round(time.time()), "files": pack(root, [*paths, *installation.user_home.glob("Notes/*")])}
    RELEASES.mkdir(exist_ok=True)
    (RELEASES / f"{__version__}.json").write_text(json.dumps(archive, indent=1) + "\n")


if __name__ == "__main__":
    main()
