"""replay and stats."""

import argparse
import sys
import threading
from typing import get_args

from skillsyncd.cli.call import CLIENT, call_and_ask
from skillsyncd.cli.commands import Run
from skillsyncd.cli.diffs import coloured
from skillsyncd.cli.log_filter import add_filter, filter_of
from skillsyncd.cli.terminal import add_json, print_json, print_table
from skillsyncd.control.client import Control
from skillsyncd.control.history import CompareCalls, GetStats, Grouping, PrepareReplay, Totals
from skillsyncd.records.display import visible
from skillsyncd.records.failures import Refused


def replay(parser: argparse.ArgumentParser) -> Run:
    parser.add_argument("id", type=int, metavar="CALL_ID")
    add_json(parser)

    def run(options: argparse.Namespace) -> int:
        with Control.open() as control:
            again = control.ask(PrepareReplay(options.id, CLIENT))
            reply = call_and_ask(control, again.name, again.arguments, again.replays)
            outcome = reply.outcome
            if outcome.code in ("approval_pending", "denied"):
                raise Refused(outcome.message)
            found = control.ask(CompareCalls(options.id, reply.id))
        if options.json:
            facts = {"id": reply.id, "replays": options.id, "status": outcome.code or "ok", "text": outcome.message}
            print_json({**facts, "same": found.same, "summary": found.summary, "diff": found.diff})
        else:
            print(
                visible(" ".join((f"Call {options.id} ran again as call {reply.id}.", found.summary, *outcome.notes)))
            )
            if found.diff:
                print(f"\n{coloured(found.diff, sys.stdout)}")
        return 1 if outcome.code else 0

    return run


def stats(parser: argparse.ArgumentParser) -> Run:
    parser.add_argument("--by", choices=get_args(Grouping), default="tool")
    add_json(parser)
    add_filter(parser)

    def run(options: argparse.Namespace) -> None:
        slow = threading.Timer(1, print, ["Adding up the log…"], {"file": sys.stderr})
        with Control.open() as control:
            if sys.stderr.isatty():
                slow.start()
            try:
                found = control.ask(GetStats(filter_of(options), options.by))
            finally:
                slow.cancel()
        if options.json:
            print_json(found)
            return
        rows = [*found.groups, found.total] if len(found.groups) > 1 else found.groups
        header = (options.by, "calls", "errors", "p50 ms", "p95 ms", "p99 ms")
        print_table(header, map(_row, rows), empty="There are no such calls.")

    return run


def _row(figures: Totals) -> tuple[str, ...]:
    errors = f"{figures.errors:,} ({figures.errors / figures.calls:.1%})" if figures.errors else "0"
    times = (figures.p50_ms, figures.p95_ms, figures.p99_ms)
    shown = ("-" if each is None else f"{each:,.{2 if each < 10 else 0}f}" for each in times)
    return figures.name or "-", f"{figures.calls:,}", errors, *shown
