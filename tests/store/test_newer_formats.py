"""What a newer release wrote, in whatever shape, is named as such and left as it is."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.waiting import until


@pytest.mark.parametrize(
    ("file", "text", "command"),
    [
        ("tokens.json", '{"format": 2, "tokens": []}', "token create script"),
        ("skills.lock", "format = 2\nskills = []", "sync"),
        ("installed.toml", "format = 2\nskills = []", "update"),
        ("index/index.toml", "format = 2\nskills = []", "search --index {folder}"),
    ],
)
def test_a_file_is_refused(shared_installation, file, text, command):
    (path := shared_installation.home / file).parent.mkdir(exist_ok=True)
    path.write_text(text)
    done = shared_installation.cli(*(each.format(folder=path.parent) for each in command.split()))
    assert done.returncode == 1 and f"{path.name} was written by a newer skillsyncd" in done.stderr
    assert path.read_text() == text


def test_an_audit_log_that_is_put_in_place_meanwhile_loses_no_call(installation, tmp_path):
    installation.cli("start")
    with closing(sqlite3.connect(tmp_path / "newer.db")) as newer:
        newer.execute("PRAGMA user_version = 99")
    for part in installation.home.glob("audit.db*"):
        part.unlink()
    (tmp_path / "newer.db").rename(installation.home / "audit.db")
    installation.cli("call", "calculate", "expression=1")
    until(lambda: "newer skillsyncd" in str(installation.json("status")["problems"]))
    (installation.home / "audit.db").unlink()
    until(lambda: not installation.json("status")["problems"])
    assert [each["tool"] for each in installation.json("log")] == ["calculate"]
