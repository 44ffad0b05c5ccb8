"""Spreading blocks of deals over processes, with results in order."""

import contextlib
import functools
import itertools
import os
import pickle
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle

from hearts_agents.arena.duplicate import Block, Match, blocks, play_deals
from hearts_env.errors import HeartsError, whole_number

Played = TypeVar("Played")
_SECONDS_WORTH_WORKERS = 8.0  # starting them, and loading torch in each, takes a few
_BLOCKS_PER_WORKER = 8
_WATCH_SECONDS = 0.5


def worker_count(workers: int | None) -> int:
    import joblib

    return joblib.cpu_count() if workers is None else whole_number("workers", workers, 1, 4096)


def when_process_ends(process_id: int, then: Callable[[], object]) -> None:
    """A process that is killed cannot stop its helpers, so they watch it."""
    import psutil

    def watch() -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            process = psutil.Process(process_id)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_WATCH_SECONDS)
        then()

    threading.Thread(target=watch, daemon=True).start()


def _exit_with(parent: int) -> None:
    when_process_ends(parent, lambda: os._exit(1))


def play_blocks(matches: Sequence[Match], deals: int, workers: int | None) -> Iterator[tuple[Block, ...]]:
    """Each block of deals, played in every one of `matches`."""
    portable = all(entrant.portable for match in matches for entrant in match.entrants)
    parts = blocks(range(deals), max(match.width for match in matches))
    if any(entrant.concurrent for match in matches if match.on_illegal == "raise" for entrant in match.entrants):
        *_, second = itertools.islice(parts, 2)  # the small first block alone would leave most threads idle
        parts = itertools.chain([range(second.stop)], parts)
    for played in map_blocks(functools.partial(_play, matches), parts, deals, portable, workers):
        yield from zip(*played, strict=True)


def _play(matches: Sequence[Match], deals: range) -> list[list[Block]]:
    return [play_deals(match, deals) for match in matches]


def map_blocks(
    function: Callable[[range], Played], parts: Iterable[range], total: int, portable: bool, workers: int | None
) -> Iterator[Played]:
    """`function` of each of `parts`, whose lengths add up to `total`, in order.

    The first is done here. The others go to processes if the agents are `portable`, and if `workers` asks for that or,
    being None, finds that the first took long enough.
    """
    import joblib

    pending, count = iter(parts), worker_count(workers)
    first, started = next(pending), time.perf_counter()
    played = function(first)
    projected = (time.perf_counter() - started) * (total - len(first)) / len(first)
    yield played
    worth_it = count > 1 and total > len(first) and (workers is not None or projected >= _SECONDS_WORTH_WORKERS)
    if not (portable and worth_it and (sent := _pickled(function))):
        yield from map(function, pending)
        return
    # In waves, so that finished blocks cannot pile up in memory and stopping early wastes little.
    while wave := list(itertools.islice(pending, _BLOCKS_PER_WORKER * count)):
        with joblib.parallel_config("loky", inner_max_num_threads=1, initializer=_exit_with, initargs=(os.getpid(),)):
            tasks = [joblib.delayed(_in_worker)(sent, part, Path.cwd(), sys.path) for part in wave]
            results = joblib.Parallel(count, batch_size=1, max_nbytes=None, return_as="generator")(tasks)
        try:
            for result in results:
                if isinstance(result, HeartsError):  # raised in its turn, so that no earlier block is lost
                    raise result
                yield result
        finally:
            with warnings.catch_warnings(action="ignore"):  # joblib's, that a caller who stops early wastes work
                results.close()


def _pickled(function: Callable[..., Any]) -> bytes | None:
    """By value where a worker cannot import it, as with whatever `__main__` defines."""
    try:
        return cloudpickle.dumps(function)
    except (pickle.PickleError, TypeError, ValueError, AttributeError, RuntimeError) as error:
        warnings.warn(f"An agent cannot be sent to other processes, so this one plays it all: {error}", stacklevel=4)
        return None


def _in_worker(function: bytes, part: range, folder: Path, path: list[str]) -> Any:
    os.chdir(folder)  # workers are reused, so they may have started elsewhere
    sys.path[:] = path
    with warnings.catch_warnings(action="ignore"):  # the first block, played by the caller, has raised them
        try:
            return pickle.loads(function)(part)
        except HeartsError as error:
            error.add_note("In a worker:\n" + "".join(traceback.format_exception(error)))  # pickling drops it
            return error
