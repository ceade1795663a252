"""Times stats, filters and export on a log of 5 million varied rows. It needs 1 GB in the temp folder.

Run from the project's root: python -m benchmarks.audit_log
"""

import sqlite3
import subprocess
import time
from contextlib import closing

from benchmarks.servers import ours
from tests.support.installation import PROGRAM

ROWS, DAYS = 5_000_000, 20
# 40 tools, some far busier than others, 4 clients, 2% failures, and durations from 0.1 to 300 ms.
FILL = f"""
    WITH n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n LIMIT {ROWS}) INSERT OR REPLACE INTO calls
    SELECT i, ? + i * {DAYS * 86400 / ROWS}, 'client' || (random() & 3), 'skill', 'f00df00df00d',
           'tool' || (40 / (1 + abs(random() % 40)) * (i % 8) % 40), '{{"path":"~/Notes/' || i || '.md"}}',
           iif(random() % 50, 'ok', 'tool_error'), 0.1 + 300.0 / (1 + abs(random() % 3000)), 30, 40,
           'The text that the tool returned to it.', 0, '' FROM n"""
COMMANDS = (
    "stats",
    "stats",
    "stats --by client --since 7d",
    "stats --tool tool3",
    "stats --text Notes/77",
    "log",
    "log --tool absent",
    "log --format jsonl --limit 200000",
    "log --format csv --limit 200000",
)


def main() -> None:
    with ours() as (installation, _):
        installation.cli("start")
        installation.cli("stop")
        with closing(sqlite3.connect(installation.home / "audit.db")) as database, database:
            database.execute(FILL, (time.time() - DAYS * 86400,))
        installation.cli("list")
        print("The first stats finds no totals cached, as these rows did not come through the daemon.")
        for command in COMMANDS:
            start = time.perf_counter()
            subprocess.run([PROGRAM, *command.split()], env=installation.env, check=True, stdout=subprocess.DEVNULL)
            print(f"{command:40}{time.perf_counter() - start:7.2f} s", flush=True)


if __name__ == "__main__":
    main()
