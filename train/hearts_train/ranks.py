"""The processes of a run. Started by `torchrun` there are several; otherwise all of this does nothing."""

import contextlib
import importlib
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import torch
import torch.distributed as dist
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from hearts_env.errors import HeartsError

Value = TypeVar("Value")


@dataclass(frozen=True)
class Ranks:
    device: torch.device
    rank: int = 0
    size: int = 1
    on_this_machine: int = 1

    @property
    def writes(self) -> bool:
        """Only the first rank touches the run folder."""
        return self.rank == 0

    def total(self, values: ArrayLike) -> NDArray[np.float64]:
        totals = np.array(values, np.float64)
        if self.size > 1:
            dist.all_reduce(torch.from_numpy(totals))
        return totals

    def average_gradients(self, parameters: Sequence[Tensor]) -> None:
        if self.size == 1:
            return
        gradients = [parameter.grad for parameter in parameters if parameter.grad is not None]
        flat = torch.cat([gradient.reshape(-1) for gradient in gradients])
        dist.all_reduce(flat)
        flat /= self.size
        for gradient, mean in zip(gradients, flat.split([gradient.numel() for gradient in gradients]), strict=True):
            gradient.copy_(mean.view_as(gradient))

    def from_writer(self, work: Callable[[], Value]) -> Value:
        """Run `work` on the first rank, and give every rank its result or its error."""
        if self.size == 1:
            return work()
        outcome: list[Any] = [None]
        if self.writes:
            try:
                outcome = [work()]
            except HeartsError as error:
                outcome = [error]
        dist.broadcast_object_list(outcome, device=torch.device("cpu"))
        if isinstance(outcome[0], HeartsError):
            raise outcome[0]
        return outcome[0]


def checked_device(name: str) -> torch.device:
    try:
        device = torch.device(name)
    except RuntimeError:
        raise HeartsError(f"Unknown device {name!r}. Choose from: cpu, cuda, cuda:N, mps.") from None
    available = {
        "cpu": True,
        "cuda": (device.index or 0) < torch.cuda.device_count(),
        "mps": torch.backends.mps.is_available(),
    }
    if not available.get(device.type):
        raise HeartsError(f"The device {name!r} is not available to this build of torch on this machine.")
    return device


@contextlib.contextmanager
def joined() -> Iterator[Ranks]:
    """This process's place among those that `torchrun` started. The device is the CPU until `on_device`."""
    if int(os.environ.get("WORLD_SIZE", "1")) == 1 or "RANK" not in os.environ:
        yield Ranks(torch.device("cpu"))
        return
    # The optimiser imports this module, whose default arguments would keep a group that exists by then alive for good.
    # Gloo's threads then outlive the interpreter, and now and then abort the process as it exits.
    importlib.import_module("torch.distributed.nn")
    nccl = torch.cuda.is_available() and dist.is_nccl_available()
    dist.init_process_group("cpu:gloo,cuda:nccl" if nccl else "gloo")
    try:
        local = int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
        yield Ranks(torch.device("cpu"), dist.get_rank(), dist.get_world_size(), local)
    finally:
        dist.destroy_process_group()


def on_device(ranks: Ranks, name: str) -> Ranks:
    """With "cuda", each rank of a machine takes a GPU of its own."""
    device = checked_device(f"cuda:{os.environ.get('LOCAL_RANK', '0')}" if name == "cuda" and ranks.size > 1 else name)
    if device.type == "cuda" and device.index is not None:
        torch.cuda.set_device(device)
    return Ranks(device, ranks.rank, ranks.size, ranks.on_this_machine)
