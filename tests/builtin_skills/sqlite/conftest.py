import asyncio
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from builtin_skills.sqlite.skill import query_database
from skillsyncd.authoring.host import Host, hosted_by

# SQLite's locks work between processes, so "another program" has to be one.
OTHER_PROGRAM = """
import sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None)
for line in sys.stdin:
    db.executescript(line)
    print("done", flush=True)
db.close()
"""


class ApprovingHost(Host):
    approved = None

    def approved_preview(self):
        return self.approved


class OtherProgram:
    def __init__(self, path):
        command = [sys.executable, "-c", OTHER_PROGRAM, str(path)]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def run(self, sql):
        print(sql, file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "done\n"
        return self

    def quit(self):
        if self.process.returncode is None:
            self.process.communicate()

    def crash(self):
        self.process.kill()
        self.process.communicate()


@pytest.fixture(autouse=True)
def host(tmp_path_factory):
    with hosted_by(ApprovingHost(folder=tmp_path_factory.mktemp("host"))) as host:
        yield host


@pytest.fixture
def other_program():
    started = []
    yield lambda path: started.append(OtherProgram(path)) or started[-1]
    for program in started:
        program.quit()


@pytest.fixture
def database(tmp_path):
    def make(script="CREATE TABLE t (id INTEGER PRIMARY KEY, v); INSERT INTO t VALUES (1, 'a'), (2, 'b')"):
        with closing(sqlite3.connect(tmp_path / "my data.db")) as db:
            db.executescript(script)
        return str(tmp_path / "my data.db")

    return make


@pytest.fixture
def query():
    return lambda path, sql, **options: asyncio.run(query_database(str(path), sql, **options))
