"""The processes of a run. Started by `torchrun` there are several; otherwise all of this does nothing."""

import contextlib
import dataclasses
import importlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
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
class World:
    """This process's place among the ranks."""

    device: torch.device
    rank: int = 0
    size: int = 1
    local_size: int = 1  # the ranks on this machine

    @property
    def is_first(self) -> bool:
        """Only the first rank touches the run folder."""
        return self.rank == 0

    def total(self, values: ArrayLike) -> NDArray[np.float64]:
        totals = np.array(values, np.float64)
        if self.size > 1:
            dist.all_reduce(torch.from_numpy(totals))
        return totals

    def average_gradients(self, parameters: Iterable[Tensor]) -> None:
        if self.size > 1:
            gradients = [parameter.grad for parameter in parameters if parameter.grad is not None]
            _as_one(gradients, lambda flat: (dist.all_reduce(flat), flat.div_(self.size)))

    def copy_from_first(self, tensors: Iterable[Tensor]) -> None:
        if self.size > 1:
            _as_one(list(tensors), lambda flat: dist.broadcast(flat, 0))

    def gather(self, value: Value) -> list[Value]:
        """Every rank's value, on every rank."""
        values: list[Any] = [value] * self.size
        if self.size > 1:
            dist.all_gather_object(values, value)
        return values

    def from_first(self, work: Callable[[], Value]) -> Value:
        """Run `work` on the first rank, and give every rank its result or its error."""
        if self.size == 1:
            return work()
        outcome: list[Any] = [_attempt(work) if self.is_first else None]
        dist.broadcast_object_list(outcome, device=torch.device("cpu"))
        if isinstance(outcome[0], HeartsError):
            raise outcome[0]
        return outcome[0]

    def on_all(self, work: Callable[[], Value]) -> Value:
        """Run `work` on every rank. If one fails all do, and none is left waiting."""
        if self.size == 1:
            return work()
        outcome = _attempt(work)
        for rank, error in enumerate(self.gather(str(outcome) if isinstance(outcome, HeartsError) else None)):
            if error is not None:
                raise HeartsError(f"On rank {rank}: {error}")
        return outcome


def _attempt(work: Callable[[], Any]) -> Any:
    try:
        return work()
    except HeartsError as error:
        return error


@torch.no_grad()
def _as_one(tensors: Sequence[Tensor], exchange: Callable[[Tensor], object]) -> None:
    """One message is far quicker than one for each tensor."""
    if tensors:
        flat = torch.cat([tensor.reshape(-1) for tensor in tensors])
        exchange(flat)
        for tensor, part in zip(tensors, flat.split([tensor.numel() for tensor in tensors]), strict=True):
            tensor.copy_(part.view_as(tensor))


def _parsed_device(name: str) -> torch.device:
    try:
        return torch.device(name)
    except RuntimeError:
        raise HeartsError(f"Unknown device {name!r}. Choose from: cpu, cuda, cuda:N, mps.") from None


def checked_device(name: str) -> torch.device:
    device = _parsed_device(name)
    available = {
        "cpu": True,
        "cuda": (device.index or 0) < torch.cuda.device_count(),
        "mps": torch.backends.mps.is_available(),
    }
    if not available.get(device.type):
        raise HeartsError(f"The device {name!r} is not available to this build of torch on this machine.")
    return device


@contextlib.contextmanager
def joined() -> Iterator[World]:
    """This process's place among those that `torchrun` started. The device is the CPU until `on_device`."""
    if int(os.environ.get("WORLD_SIZE", "1")) == 1 or "RANK" not in os.environ:
        yield World(torch.device("cpu"))
        return
    if dist.is_initialized():  # as between the stages of a recipe
        yield _own_place()
        return
    # The optimiser imports this module, whose default arguments would keep a group that exists by then alive for good.
    # Gloo's threads then outlive the interpreter, and now and then abort the process as it exits.
    importlib.import_module("torch.distributed.nn")
    nccl = torch.cuda.is_available() and dist.is_nccl_available()
    dist.init_process_group("cpu:gloo,cuda:nccl" if nccl else "gloo")
    try:
        yield _own_place()
    finally:
        dist.destroy_process_group()


def _own_place() -> World:
    local = int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
    return World(torch.device("cpu"), dist.get_rank(), dist.get_world_size(), local)


def on_device(world: World, name: str) -> World:
    """With "cuda", each rank of a machine takes a GPU of its own."""
    wanted = _parsed_device(name)
    if world.size > 1 and wanted.type == "mps":
        raise HeartsError("Several ranks cannot exchange gradients on mps. Train in one process, or on the CPU.")
    if world.local_size > 1 and wanted.type == "cuda" and wanted.index is not None:
        raise HeartsError(
            f"With --device {name}, all {world.local_size} ranks of this machine would share one GPU. "
            "Use --device cuda, which gives each its own, and choose the GPUs with CUDA_VISIBLE_DEVICES."
        )
    device = checked_device(f"cuda:{os.environ.get('LOCAL_RANK', '0')}" if name == "cuda" and world.size > 1 else name)
    if device.type == "cuda" and device.index is not None:
        torch.cuda.set_device(device)
    return dataclasses.replace(world, device=device)
