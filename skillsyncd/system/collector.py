"""How the daemon, which runs for months, gets its memory back."""

import ctypes
import gc
import sys


def keep_memory_flat() -> None:
    # Calls leave no cycles, so collections can be rare. Closed connections and workers do, and are old by then:
    # so the older generations take their turns at once. Python still skips a full one while little has aged.
    gc.set_threshold(10_000, 0, 0)
    # glibc keeps the pages of a freed block while anything above it lives, so each large message's hole would stay.
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        gc.callbacks.append(lambda phase, _: phase == "stop" and trim(0))
