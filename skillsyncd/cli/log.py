"""log, and log purge."""

import argparse
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import Any

import msgspec

from skillsyncd.cli.commands import Run
from skillsyncd.cli.terminal import add_json, print_json, print_table
from skillsyncd.control.calls import PurgeLog, QueryLog
from skillsyncd.control.client import Control
from skillsyncd.records.display import as_json
from skillsyncd.records.log import LogFilter, LoggedCall


def log(parser: argparse.ArgumentParser) -> Run:
    parser.add_argument("action", nargs="?", choices=("purge",), help="erase the content of every call")
    parser.add_argument("--limit", type=int, default=50, metavar="N")
    add_json(parser)

    def run(options: argparse.Namespace) -> None:
        if options.limit < 1:
            parser.error("--limit must be at least 1")
        with Control.open() as control:
            if options.action == "purge":
                print(f"The content of {control.ask(PurgeLog()):,} calls is erased. The fact of each call stays.")
                return
            calls = list(islice(_newest_first(control, LogFilter(), options.limit), options.limit))
        if options.json:
            print_json([_as_data(call) for call in calls])
        else:
            print_table(
                ("id", "time", "client", "tool", "status", "ms", "arguments"), map(_row, calls), empty="No calls yet."
            )

    return run


def _newest_first(control: Control, wanted: LogFilter, limit: int) -> Iterator[LoggedCall]:
    page = control.ask(QueryLog(wanted, 0, limit))
    yield from page.calls
    while page.next_before:
        page = control.ask(QueryLog(wanted, page.next_before, limit))
        yield from page.calls


def _as_data(call: LoggedCall) -> dict[str, Any]:
    moment = datetime.fromtimestamp(call.time).astimezone().isoformat(timespec="milliseconds")
    return {"id": call.id, **msgspec.structs.asdict(call), "time": moment}


def _row(call: LoggedCall) -> tuple[object, ...]:
    moment = datetime.fromtimestamp(call.time).strftime("%m-%d %H:%M:%S")
    return (
        call.id,
        moment,
        call.client,
        call.tool,
        call.status,
        f"{call.duration_ms:.1f}",
        as_json(call.arguments, indent=None),
    )
