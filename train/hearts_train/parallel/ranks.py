"""The processes of a run. Started by `torchrun` there are several; otherwise all of this does nothing."""

import contextlib
import functools
import importlib
import os
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import Any, ParamSpec, TypeVar

import numpy as np
import torch
import torch.distributed as dist
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from hearts_env.errors import HeartsError

Value = TypeVar("Value")
Arguments = ParamSpec("Arguments")
_together = ContextVar("together", default=False)


def size() -> int:
    return dist.get_world_size() if _together.get() else 1


def local_size() -> int:
    """The ranks on this machine."""
    return int(os.environ.get("LOCAL_WORLD_SIZE", "1")) if _together.get() else 1


def rank() -> int:
    return dist.get_rank() if _together.get() else 0


def total(values: ArrayLike) -> NDArray[np.float64]:
    totals = np.array(values, np.float64)
    if size() > 1:
        dist.all_reduce(torch.from_numpy(totals))
    return totals


def gather(value: Value) -> list[Value]:
    values: list[Any] = [value] * size()
    if size() > 1:
        dist.all_gather_object(values, value)
    return values


def average_gradients(parameters: Iterable[Tensor]) -> None:
    gradients = (parameter.grad for parameter in parameters if parameter.grad is not None)
    _exchange(gradients, lambda flat: (dist.all_reduce(flat), flat.div_(size())))


def copy_from_first(tensors: Iterable[Tensor]) -> None:
    _exchange(tensors, lambda flat: dist.broadcast(flat, 0))


@torch.no_grad()
def _exchange(tensors: Iterable[Tensor], exchange: Callable[[Tensor], object]) -> None:
    """One message is far quicker than one for each tensor."""
    if size() > 1 and (listed := list(tensors)):
        exchange(flat := torch.cat([tensor.reshape(-1) for tensor in listed]))
        for tensor, part in zip(listed, flat.split([tensor.numel() for tensor in listed]), strict=True):
            tensor.copy_(part.view_as(tensor))


def alone(work: Callable[[], Value]) -> Value:
    """Each rank does `work` as if it were the only one. If one fails all do, and none is left waiting."""
    if size() == 1:
        return work()
    token, failure = _together.set(False), None
    try:
        result = work()
    except HeartsError as error:
        failure = error
    finally:
        _together.reset(token)
    for index, failed in enumerate(gather(failure)):
        if failed:
            raise HeartsError(f"On rank {index}: {failed}") if index else failed
    return result


def on_first(work: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """Only the first rank, which alone is sure to see the files, does `work`. All get its result or its error."""

    @functools.wraps(work)
    def shared(*arguments: Arguments.args, **named: Arguments.kwargs) -> Value:
        is_first = rank() == 0
        result: list[Any] = [alone(lambda: work(*arguments, **named) if is_first else None)]
        if size() > 1:
            dist.broadcast_object_list(result, device=torch.device("cpu"))
        return result[0]

    return shared


@contextlib.contextmanager
def joined() -> Iterator[None]:
    """Among the processes that `torchrun` started."""
    with contextlib.ExitStack() as stack:
        if int(os.environ.get("WORLD_SIZE", "1")) > 1 and "RANK" in os.environ:
            if not dist.is_initialized():
                # The optimiser imports this module, whose default arguments would keep an existing group alive for
                # good. Gloo's threads then outlive the interpreter, and now and then abort the process as it exits.
                importlib.import_module("torch.distributed.nn")
                nccl = torch.cuda.is_available() and dist.is_nccl_available()
                dist.init_process_group("cpu:gloo,cuda:nccl" if nccl else "gloo")
                stack.callback(dist.destroy_process_group)
            stack.callback(_together.reset, _together.set(True))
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
