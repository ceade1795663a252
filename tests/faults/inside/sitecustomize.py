"""Loaded by the scratch daemon alone: its wall clock is ahead by the seconds that a shared file holds."""

import mmap
import os
import sys
import threading
import time


def _leak(kept):
    while True:
        kept.append((os.open(os.devnull, os.O_RDONLY), os.urandom(400_000)))
        time.sleep(0.02)


if "skillsyncd.startup" in sys.orig_argv:
    with open(os.environ["FAULTS_CLOCK"], "r+b") as file:
        ahead = memoryview(mmap.mmap(file.fileno(), 8)).cast("d")
    true_time = time.time
    time.time = lambda: true_time() + ahead[0]
    if os.environ.get("FAULTS_LEAK"):
        os.register_at_fork(after_in_child=lambda: threading.Thread(target=_leak, args=([],), daemon=True).start())
