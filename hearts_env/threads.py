"""Sharing rows among threads, where that pays."""

import collections
import functools
import itertools
import os
import statistics
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

import numpy as np

_WORTH_A_THREAD = 200e-6  # seconds; waking one takes a good part of this
_CALLS_PER_TRIAL, _TRIAL_CALLS = 256, 5
_CLEAR_GAIN = 0.95
Share = TypeVar("Share")
Value = TypeVar("Value")


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Plain threads, one pool per process: a forked child cannot use its parent's."""
    return ThreadPoolExecutor(thread_name_prefix=f"hearts-{process}")


def shares_of(rows: int, threads: int) -> list[slice]:
    edges = np.linspace(0, rows, threads + 1).astype(int).tolist()
    return [slice(start, end) for start, end in itertools.pairwise(edges) if start < end]


def in_threads(work: Callable[[Share], Value], shares: Sequence[Share]) -> list[Value]:
    others = [_pool(os.getpid()).submit(work, share) for share in shares[1:]]
    try:
        first = work(shares[0])
    finally:
        wait(others)
    return [first, *(other.result() for other in others)]


class SharedWork:
    """One job that is done again and again on the same rows. Now and then it is timed both with threads and without."""

    def __init__(self, rows: int, threads: int) -> None:
        self._all, self._shares = slice(0, rows), shares_of(rows, threads)
        self._calls = 0
        self._alone, self._shared = (collections.deque([0.0], _TRIAL_CALLS) for _ in range(2))  # the latest seconds

    def __call__(self, work: Callable[[slice], None]) -> None:
        if len(self._shares) == 1:
            work(self._all)
            return
        place, self._calls = self._calls % _CALLS_PER_TRIAL, self._calls + 1
        alone = statistics.median(self._alone)
        may_pay = place >= _TRIAL_CALLS and alone > _WORTH_A_THREAD
        started = time.perf_counter()
        if may_pay and (place < 2 * _TRIAL_CALLS or statistics.median(self._shared) < _CLEAR_GAIN * alone):
            in_threads(work, self._shares)
            self._shared.append(time.perf_counter() - started)
        else:
            work(self._all)
            self._alone.append(time.perf_counter() - started)
