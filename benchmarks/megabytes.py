"""A megabyte in and a megabyte out, of several kinds, beside other MCP servers in interleaved rounds."""

import base64
import inspect
import random
import statistics
import time
from collections import defaultdict

from benchmarks.servers import OURS, ours, peers
from benchmarks.side_by_side import print_table
from benchmarks.wire import Case, Wire

_SIZE = 1 << 20
_PIECE = 2048
_TEXTS = {
    "short lines": "lorem ipsum 123\n" * (_PIECE // 16),
    "source code": inspect.getsource(Wire)[:_PIECE],
    "mixed scripts": "Grüße aus Köln, привет из Казани, 東京からこんにちは.\n" * 25,
    "base64": base64.b64encode(random.Random(1).randbytes(_PIECE * 3 // 4)).decode(),
}
_ROWS = [{"id": each, "name": f"item {each}", "price": each / 4} for each in range(22_000)]


def _cases() -> dict[str, Case]:
    def sending(text: str) -> Case:
        return lambda _: ("length", {"text": text}, str(len(text)))

    def fetching(piece: str, times: int) -> Case:
        whole = piece * times
        return lambda _: ("repeat", {"text": piece, "times": times}, whole)

    times = {kind: _SIZE // len(piece.encode()) for kind, piece in _TEXTS.items()}
    return {
        **{f"argument, {kind}": sending(piece * times[kind]) for kind, piece in _TEXTS.items()},
        "argument, 22,000 records": lambda _: ("count", {"rows": _ROWS}, str(len(_ROWS))),
        **{f"result, {kind}": fetching(piece, times[kind]) for kind, piece in _TEXTS.items()},
    }


def _medians_ms(wire: Wire, case: Case) -> tuple[float, float]:
    """The time spent waiting for the server, and the whole time."""
    tool, arguments, expected = case(0)
    waits, wholes = [], []
    end = time.perf_counter() + 0.3
    while (start := time.perf_counter()) < end:
        wire.waited = 0
        text = wire.call(tool, **arguments)
        wholes.append(time.perf_counter() - start)
        waits.append(wire.waited)
        assert text == expected, text[:200]
    return statistics.median(waits) * 1e3, statistics.median(wholes) * 1e3


def megabytes(rounds: int) -> None:
    titles = "1 MB, first byte sent to last byte back (ms)", "1 MB, with the client's own JSON work (ms)"
    tables: list[defaultdict[str, defaultdict[str, list[float]]]] = [
        defaultdict(lambda: defaultdict(list)) for _ in titles
    ]
    cases = _cases()
    with ours() as (_, us):
        servers = {**peers(), OURS: us}
        for _ in range(rounds):
            for name, server in servers.items():
                with server.connect() as wire:
                    for measure, case in cases.items():
                        for table, ms in zip(tables, _medians_ms(wire, case), strict=True):
                            table[measure][name].append(ms)
    for title, table in zip(titles, tables, strict=True):
        print(title)
        print_table(table, list(servers))
