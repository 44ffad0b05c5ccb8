"""Spreading blocks of deals over processes, with results in order."""

import contextlib
import itertools
import os
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from hearts_agents.agent import BatchedAgent
from hearts_agents.arena.duplicate import Block, Match, blocks, play_block
from hearts_env.errors import whole_number

_SECONDS_WORTH_WORKERS = 8.0  # starting them, and loading torch in each, takes a few
_BLOCKS_PER_WORKER = 8
_WATCH_SECONDS = 0.5
PARENT_VARIABLE = "HEARTS_PARENT"  # in the environment: the process that this one must not outlive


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


def _play(matches: Sequence[Match], deals: range) -> list[Block]:
    return [play_block(match, deals) for match in matches]


def _play_in_worker(matches: Sequence[Match], deals: range, folder: Path) -> list[Block]:
    os.chdir(folder)  # workers are reused, and names may be relative
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the first block, played by the caller, has raised them
        return _play(matches, deals)


def play_blocks(matches: Sequence[Match], deals: int, workers: int | None) -> Iterator[list[Block]]:
    """Each block of deals, played in every one of `matches`.

    A user's agent object may hold state that a seed cannot restore, so it plays all blocks in this process.
    """
    import joblib

    pending = blocks(deals)
    first = next(pending)
    started = time.perf_counter()
    yield _play(matches, first)
    projected = (time.perf_counter() - started) * (deals - len(first)) / len(first)
    agents = [agent for match in matches for agent in (match.agent, match.opponent)]
    portable = all(
        isinstance(agent, str | os.PathLike) or (isinstance(agent, BatchedAgent) and agent.portable) for agent in agents
    )
    if not portable or worker_count(workers) == 1 or (workers is None and projected < _SECONDS_WORTH_WORKERS):
        yield from (_play(matches, block) for block in pending)
        return
    # In waves, so that finished blocks cannot pile up in memory and stopping early wastes little.
    while wave := list(itertools.islice(pending, _BLOCKS_PER_WORKER * worker_count(workers))):
        with joblib.parallel_config("loky", inner_max_num_threads=1, initializer=_exit_with, initargs=(os.getpid(),)):
            tasks = (joblib.delayed(_play_in_worker)(matches, block, Path.cwd()) for block in wave)
            played = joblib.Parallel(worker_count(workers), batch_size=1, max_nbytes=None)(tasks)
        yield from played
