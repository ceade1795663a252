"""Loaded by the scratch daemon alone: its wall clock is ahead by the seconds that a shared file holds, and on a signal
it writes down what it has in memory."""

import gc
import mmap
import os
import signal
import sys
import time

_COUNTED = ("skillsyncd.", "mcp.", "uvloop.", "_asyncio")


_leaked = []


def _leak(*_):
    """By the kill and not by the clock, so that a fast run leaks as much as a slow one."""
    descriptors = [os.open(os.devnull, os.O_RDONLY) for _ in range(15)]
    _leaked.append((descriptors, b"x" * 12_000_000, [[] for _ in range(4000)]))


def _census(*_):
    import json
    import tracemalloc
    from collections import Counter

    with_garbage, _ = tracemalloc.get_traced_memory()
    gc.collect()
    size, _ = tracemalloc.get_traced_memory()
    sys._clear_type_cache()
    found = {"blocks": sys.getallocatedblocks(), "size": size, "garbage": with_garbage - size}
    kinds = Counter(map(type, gc.get_objects()))
    found["objects"] = {kind.__name__: n for kind, n in kinds.items() if str(kind.__module__).startswith(_COUNTED)}
    with open(draft := f"{os.environ['FAULTS_CLOCK']}.draft", "w") as file:
        json.dump(found, file)
    os.replace(draft, os.path.join(os.path.dirname(draft), "census"))
    if os.environ.get("FAULTS_WEIGH"):
        tracemalloc.start()


if "skillsyncd.startup" in sys.orig_argv:
    with open(os.environ["FAULTS_CLOCK"], "r+b") as file:
        ahead = memoryview(mmap.mmap(file.fileno(), 8)).cast("d")
    true_time = time.time
    time.time = lambda: true_time() + ahead[0]
    if sys.platform != "win32":
        signal.signal(signal.SIGUSR1, _census)
    if os.environ.get("FAULTS_LEAK"):
        signal.signal(signal.SIGUSR2, _leak)
