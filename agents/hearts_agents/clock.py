"""The clock by which agents' moves are timed."""

import time

from numba.core import event

_compiling = event.TimingListener()
event.register("numba:compiler_lock", _compiling)  # which is also held while a kernel is read from the cache


def thinking_clock() -> float:
    """In seconds. It stands still while kernels compile, which can take far longer than all the moves of a match."""
    return time.perf_counter() - (_compiling.duration if _compiling.done else 0.0)
