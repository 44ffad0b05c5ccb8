"""Using one process's cores. The networks' products are too small to split, so whole jobs go to the threads."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import torch

from hearts_agents.neural.network import torch_threads
from hearts_env.threads import in_threads, shares_of
from hearts_train.parallel import ranks

_ROWS_PER_THREAD = 192  # waking a thread for fewer costs more than it saves
Value = TypeVar("Value")


def over_rows(work: Callable[[slice], Value], rows: int) -> list[Value]:
    """`work` on consecutive shares of `rows`, of which there is at least one. It should be mostly kernels."""
    threads = min(torch.get_num_threads(), rows // _ROWS_PER_THREAD)
    return in_threads(work, shares_of(rows, threads)) if threads > 1 else [work(slice(0, rows))]


def side_by_side(jobs: Sequence[Callable[[], Value]], device: torch.device) -> list[Value]:
    """Jobs in torch that share no weights, and so can share its threads. The first runs in the calling thread."""
    threads = torch.get_num_threads() // len(jobs)
    if not threads or device.type != "cpu" or ranks.size() > 1:  # ranks must exchange gradients in one order
        return [job() for job in jobs]

    def run(job: Callable[[], Value]) -> Value:
        with torch_threads(threads):  # OpenMP keeps a count for each thread
            return job()

    with torch_threads(threads):
        return in_threads(run, jobs)
