"""Helper processes, which let one run use the cores of its machine with no launcher.

They talk through pipes and shared memory, so no port is opened. They do not import the user's main script, and they end
when the process that started them does.
"""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import time
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import wait
from pathlib import Path
from typing import IO, Any

import numpy as np
from torch import Tensor

from hearts_env.errors import HeartsError
from hearts_train.parallel import ranks

_SLOT_BYTES = 1 << 21  # a longer tensor is summed in parts
_SPIN_SECONDS = 0.001  # on a busy machine, spinning longer or yielding loses the core to other programs
Pipes = tuple[IO[bytes], IO[bytes]]  # to read from, and to write to


class _Failure:
    """What a helper sends in place of a value."""

    def __init__(self, error: Exception) -> None:
        told = "".join(traceback.format_exception(error))  # pickling drops a traceback
        self.error = error if isinstance(error, HeartsError) else RuntimeError(f"In a helper process:\n{told}")


class _LocalGroup:
    """The first process has pipes to all the others, and each of those has pipes to the first."""

    def __init__(self, rank: int, size: int, pipes: Sequence[Pipes], memory: Path) -> None:
        self.rank, self.size, self._pipes = rank, size, pipes
        # A row for each process, and one for the sum.
        self._slots = np.asarray(np.memmap(memory, np.uint8, shape=(size + 1, _SLOT_BYTES)))

    def gather(self, value: Any) -> list[Any]:
        if self.rank:
            _send(value, self._pipes[0])
            return _received(self._pipes[0])
        values = [value, *map(_received, self._pipes)]
        for pipes in self._pipes:
            _send(values, pipes)
        return values

    def add_up(self, flat: Tensor) -> None:
        on_cpu = flat.cpu()
        values = on_cpu.numpy()
        slots = self._slots.view(values.dtype)
        for start in range(0, len(values), slots.shape[1]):
            part = values[start : start + slots.shape[1]]
            slots[self.rank, : len(part)] = part
            self.gather(None)  # waits for all
            own = slots[:, len(part) * self.rank // self.size : len(part) * (self.rank + 1) // self.size]
            own[:-1].sum(0, out=own[-1])
            self.gather(None)
            part[:] = slots[-1, : len(part)]
        flat.copy_(on_cpu)


def _send(value: Any, pipes: Pipes) -> None:
    with contextlib.suppress(OSError):  # if the other has ended, the next read says why
        pipes[1].write(pickle.dumps(value))
        pipes[1].flush()


def _received(pipes: Pipes) -> Any:
    # Waking a sleeping core takes longer than most waits do. Windows cannot poll a pipe.
    until = time.perf_counter() + _SPIN_SECONDS
    while sys.platform != "win32" and time.perf_counter() < until and not wait([pipes[0].fileno()], 0):
        pass
    try:
        value = pickle.load(pipes[0])
    except (EOFError, pickle.UnpicklingError):
        raise HeartsError(
            "A training process ended, perhaps for lack of memory. Go on with --resume and fewer --threads."
        ) from None
    if isinstance(value, _Failure):
        raise value.error
    return value


@contextlib.contextmanager
def helped(processes: int, work: Callable[[], object]) -> Iterator[None]:
    """This process is the first rank of `processes`, and the others each do `work`, which must be picklable."""
    with contextlib.ExitStack() as stack:
        if processes > 1:
            memory = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)), "gradients")
            memory.write_bytes(bytes((processes + 1) * _SLOT_BYTES))
            pipes = [stack.enter_context(_helper()) for _ in range(1, processes)]
            for rank, own in enumerate(pipes, 1):
                _send((rank, processes, memory, work), own)
            stack.enter_context(ranks.member_of(_LocalGroup(0, processes, pipes, memory)))
        yield


def python_process(main: Callable[[], None], *arguments: str, **streams: Any) -> subprocess.Popen[bytes]:
    """A new interpreter that finds the same modules as this one, and calls `main`."""
    inherited = {"PYTHONPATH": os.pathsep.join(filter(None, map(str, sys.path))), "PYTHONIOENCODING": "utf-8"}
    code = f"from {main.__module__} import {main.__name__} as main; main()"
    return subprocess.Popen([sys.executable, "-P", "-c", code, *arguments], env=os.environ | inherited, **streams)


@contextlib.contextmanager
def _helper() -> Iterator[Pipes]:
    process = python_process(_help, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    assert process.stdout and process.stdin
    try:
        yield process.stdout, process.stdin
    finally:
        process.kill()
        process.communicate()


def _help() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the first process decides what Ctrl-C means
    warnings.simplefilter("ignore")  # it gives the warnings too
    pipes = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that nothing is printed into the pipe
    try:
        rank, size, memory, work = _received(pipes)
        with ranks.member_of(_LocalGroup(rank, size, [pipes], memory)):
            work()
    except Exception as error:
        _send(_Failure(error), pipes)
