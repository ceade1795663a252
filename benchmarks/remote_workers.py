"""Calls a second with one remote worker and with eight, and what a remote call costs. Everything is on loopback.

Run from the project's root: python -m benchmarks.remote_workers
"""

import statistics
import sys
import tempfile
import time
from collections import deque
from pathlib import Path

import psutil

from tests.support.client import Client
from tests.support.installation import installed
from tests.support.parts.valkey import valkey
from tests.support.pool import Pool
from tests.support.waiting import until

TARGET, FLEET, SECONDS, IN_FLIGHT = 7, 8, 4, 32
PLACED = '[skills.bench]\npool = "far"\n'
SKILL = '''
import time
from skillsyncd import tool

@tool(read_only=True)
def bench_wait() -> str:
    """Wait 50 ms."""
    time.sleep(0.05)
    return "done"

@tool(read_only=True)
def bench_length(text: str) -> int:
    """Count characters."""
    return len(text)
'''


def calls_a_second(client: Client, tool: str, seconds: float = SECONDS, **arguments: object) -> float:
    """Counted once the first calls are answered, so that every worker has started its process."""
    waiting = deque(client.start(tool, **arguments) for _ in range(IN_FLIGHT))

    def next_answer() -> None:
        result = client.finish(waiting.popleft())
        assert not result.is_error, result.text

    def keep_going(duration: float) -> float:
        began, answered = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - began) < duration:
            next_answer()
            waiting.append(client.start(tool, **arguments))
            answered += 1
        return answered / elapsed

    keep_going(seconds / 2)
    rate = keep_going(seconds)
    while waiting:
        next_answer()
    return rate


def median_ms(client: Client, size: int, calls: int) -> float:
    text, times = "x" * size, []
    for _ in range(calls):
        began = time.perf_counter()
        assert client.call("bench_length", text=text).text == str(size)
        times.append(time.perf_counter() - began)
    return statistics.median(times) * 1000


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with valkey(folder) as broker, Pool(folder, broker) as pool, installed(folder / "daemon") as installation:
            installation.skill("bench", SKILL)
            client = installation.client()
            sizes = {"10 bytes": (10, 300), "1 MB": (1_000_000, 20), "16 MB": (16_000_000, 3)}
            local = {name: median_ms(client, *size) for name, size in sizes.items()}

            roomy = pool.worker()
            pool.join(installation, PLACED)
            for name, size in sizes.items():
                print(f"median call with {name}: {median_ms(client, *size):.2f} ms remote, {local[name]:.2f} ms local")
            print(f"1 worker, 16 slots, no wait: {calls_a_second(client, 'bench_length', text=''):.0f} calls/s")
            print(f"1 worker, 16 slots, 50 ms: {calls_a_second(client, 'bench_wait'):.0f} calls/s")
            print(f"a worker's own memory: {psutil.Process(roomy.pid).memory_info().rss >> 20} MB")
            roomy.terminate()
            until(lambda: not pool.workers)

            pool.worker(None, "--slots", "1")
            one = calls_a_second(client, "bench_wait")
            for _ in range(FLEET - 1):
                pool.worker(None, "--slots", "1")
            many = calls_a_second(client, "bench_wait")
    print(f"1 slot each, 50 ms: {one:.1f} calls/s with 1 worker, {many:.1f} with {FLEET}")
    print(f"{many / one:.2f}x (target {TARGET}x)")
    return int(many / one < TARGET)


if __name__ == "__main__":
    sys.exit(main())
