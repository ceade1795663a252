"""A megabyte in and a megabyte out, of several kinds, beside other MCP servers in interleaved rounds."""

import base64
import inspect
import random
from collections import defaultdict

from benchmarks.servers import OURS, ours, peers
from benchmarks.side_by_side import print_table
from benchmarks.wire import Case, Wire, median_seconds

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


def megabytes(rounds: int) -> None:
    samples: defaultdict[str, defaultdict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    cases = _cases()
    with ours() as (_, us):
        servers = {**peers(), OURS: us}
        for _ in range(rounds):
            for name, server in servers.items():
                with server.connect() as wire:
                    for measure, case in cases.items():
                        samples[f"{measure} (ms)"][name].append(median_seconds(wire, case, 0.3) * 1e3)
    print_table(samples, list(servers))
