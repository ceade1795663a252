"""Loaded by the scratch daemon alone: its wall clock is ahead by the seconds that a shared file holds, and on a signal
it writes down what it has in memory."""

import gc
import mmap
import os
import signal
import sys
import threading
import time

_COUNTED = ("skillsyncd.", "mcp.", "uvloop.", "_asyncio")


def _leak(kept):
    while True:
        kept.append((os.open(os.devnull, os.O_RDONLY), os.urandom(400_000), [[] for _ in range(400)]))
        time.sleep(0.02)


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
        os.register_at_fork(after_in_child=lambda: threading.Thread(target=_leak, args=([],), daemon=True).start())
