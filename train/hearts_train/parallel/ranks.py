"""The processes of a run: those of `torchrun`, or the run's own helpers. With only one, all of this does nothing."""

import contextlib
import functools
import importlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any, ParamSpec, Protocol, TypeVar, cast

import numpy as np
import torch
import torch.distributed as dist
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from hearts_env.errors import HeartsError

Value = TypeVar("Value")
Arguments = ParamSpec("Arguments")


class Group(Protocol):
    """Every member must make the same calls in the same order."""

    rank: int
    size: int

    def gather(self, value: Any) -> list[Any]:
        """Every member's value."""

    def add_up(self, flat: Tensor) -> None:
        """Replace it with the sum of every member's."""


class _Alone:
    rank, size = 0, 1

    def gather(self, value: Any) -> list[Any]:
        return [value]

    def add_up(self, flat: Tensor) -> None:
        pass


class _Launched:
    def __init__(self) -> None:
        self.rank, self.size = dist.get_rank(), dist.get_world_size()

    def gather(self, value: Any) -> list[Any]:
        values = [value] * self.size
        dist.all_gather_object(values, value)
        return values

    def add_up(self, flat: Tensor) -> None:
        dist.all_reduce(flat)


_ALONE = _Alone()
_group = ContextVar[Group]("group", default=_ALONE)


@contextlib.contextmanager
def member_of(group: Group) -> Iterator[None]:
    token = _group.set(group)
    try:
        yield
    finally:
        _group.reset(token)


def size() -> int:
    return _group.get().size


def local_size() -> int:
    """The ranks on this machine."""
    return int(os.environ.get("LOCAL_WORLD_SIZE", "1")) if isinstance(_group.get(), _Launched) else size()


def rank() -> int:
    return _group.get().rank


def gather(value: Value) -> list[Value]:
    return _group.get().gather(value)


def total(values: ArrayLike) -> NDArray[np.float64]:
    totals = np.array(values, np.float64)
    _group.get().add_up(torch.from_numpy(totals).view(-1))
    return totals


def average_gradients(parameters: Iterable[Tensor]) -> None:
    if size() > 1 and (gradients := [parameter.grad for parameter in parameters if parameter.grad is not None]):
        _add_up(_flat(gradients).div_(size()), gradients)


@torch.no_grad()
def copy_from(owners: Sequence[int], tensors: Sequence[Tensor]) -> None:
    """Each tensor takes the value that it has on its owner's rank."""
    if size() > 1 and tensors:
        own = [each if owner == rank() else torch.zeros_like(each) for owner, each in zip(owners, tensors, strict=True)]
        _add_up(_flat(own), tensors)


def _flat(tensors: Sequence[Tensor]) -> Tensor:
    """One message is far quicker than one for each tensor."""
    return torch.cat([tensor.reshape(-1) for tensor in tensors])


def _add_up(flat: Tensor, into: Sequence[Tensor]) -> None:
    _group.get().add_up(flat)
    for tensor, part in zip(into, flat.split([tensor.numel() for tensor in into]), strict=True):
        tensor.copy_(part.view_as(tensor))


def alone(work: Callable[[], Value]) -> Value:
    """Each rank does `work` as if it were the only one. If one fails all do, and none is left waiting."""
    if size() == 1:
        return work()
    failure = None
    try:
        with member_of(_ALONE):
            result = work()
    except HeartsError as error:
        failure = error
    for index, failed in enumerate(gather(failure)):
        if failed:
            raise HeartsError(f"On rank {index}: {failed}") if index else failed
    return result


def on_first(work: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """Only the first rank, which alone is sure to see the files, does `work`. All get its result or its error."""

    @functools.wraps(work)
    def shared(*arguments: Arguments.args, **named: Arguments.kwargs) -> Value:
        if rank() > 0:
            alone(lambda: None)
            return cast(Value, gather(None)[0])
        gather(result := alone(lambda: work(*arguments, **named)))
        return result

    return shared


@contextlib.contextmanager
def joined() -> Iterator[None]:
    """Join the group of processes that `torchrun` started, if there is one."""
    with contextlib.ExitStack() as stack:
        if int(os.environ.get("WORLD_SIZE", "1")) > 1 and "RANK" in os.environ:
            if not dist.is_initialized():
                # The optimiser imports this module, whose default arguments would keep an existing group alive for
                # good. Gloo's threads then outlive the interpreter, and now and then abort the process as it exits.
                importlib.import_module("torch.distributed.nn")
                nccl = torch.cuda.is_available() and dist.is_nccl_available()
                dist.init_process_group("cpu:gloo,cuda:nccl" if nccl else "gloo")
                stack.callback(dist.destroy_process_group)
            stack.enter_context(member_of(_Launched()))
        yield


def own_device(name: str, ranks: int, local_ranks: int) -> torch.device:
    """With "cuda", each rank of a machine takes a GPU of its own."""
    try:
        device = torch.device(name)
    except RuntimeError:
        raise HeartsError(f"Unknown device {name!r}. Choose from: cpu, cuda, cuda:N, mps.") from None
    if ranks > 1 and device.type == "mps":
        raise HeartsError("Several ranks cannot exchange gradients on mps. Train in one process, or on the CPU.")
    if local_ranks > 1 and device.type == "cuda" and device.index is not None:
        raise HeartsError(
            f"With --device {name}, all {local_ranks} ranks of this machine would share one GPU. "
            "Use --device cuda, which gives each its own, and choose the GPUs with CUDA_VISIBLE_DEVICES."
        )
    if name == "cuda" and ranks > 1:
        device = torch.device(name, int(os.environ.get("LOCAL_RANK", "0")))
    available = {"cpu": 1, "cuda": torch.cuda.device_count(), "mps": torch.backends.mps.is_available()}
    if (device.index or 0) >= available.get(device.type, 0):
        raise HeartsError(f"The device {name!r} is not available to this build of torch on this machine.")
    if device.type == "cuda" and device.index is not None:
        torch.cuda.set_device(device)
    return device
