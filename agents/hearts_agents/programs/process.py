"""One running program, which can hang, die or flood without taking us with it."""

import contextlib
import os
import queue
import signal
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, cast

import psutil

from hearts_agents.programs.protocol import MAX_ANSWER_BYTES
from hearts_env.errors import HeartsError

_STDERR_BYTES = 4000  # the end of it is kept, for messages
SECONDS_TO_EXIT = 2.0
_SECONDS_TO_CATCH_UP = 0.002
_POLL_SECONDS = 0.2
Child = subprocess.Popen[bytes]
Lines = queue.SimpleQueue[bytes]
# It leads the program's process group, and ends the group when our end of its input closes: even if we are killed.
_KEEPER = f"import os, time; os.read(0, 1); time.sleep({SECONDS_TO_EXIT}); os.killpg(0, 9)"


class Process:
    """It is stopped, with all that it started, by `stop`, when this object goes, or when Python ends."""

    def __init__(self, arguments: Sequence[str], folder: Path, environment: Mapping[str, str]) -> None:
        pipe, keeper = subprocess.PIPE, None
        try:
            if sys.platform != "win32":
                quiet = subprocess.DEVNULL
                command = [sys.executable, "-I", "-S", "-c", _KEEPER]
                keeper = subprocess.Popen(command, stdin=pipe, stdout=quiet, stderr=quiet, process_group=0)
            group = keeper.pid if keeper else None
            self._child = child = subprocess.Popen(
                arguments, stdin=pipe, stdout=pipe, stderr=pipe, cwd=folder, env=environment, process_group=group
            )
        except OSError as error:
            _end_group(keeper)
            raise HeartsError(f"It cannot be started: {error.strerror}.") from error
        self._family: list[psutil.Process] = []
        self._requests, self._answers, self._stderr = Lines(), Lines(), bytearray()
        # Any pipe can block for good, so only daemon threads touch them.
        threading.Thread(target=_converse, args=(child, self._requests, self._answers), daemon=True).start()
        self._listener = threading.Thread(target=_keep_end, args=(child.stderr, self._stderr), daemon=True)
        self._listener.start()
        self._kill = weakref.finalize(self, _kill, child, keeper, self._family, self._requests, os.getpid())

    def exchange(self, request: bytes, timeout: float) -> bytes:
        """Send a line, and return the next one that is not blank."""
        self._requests.put(request)
        deadline = time.monotonic() + timeout
        while True:
            had_ended = self._child.poll() is not None  # a child of its own may still hold the pipe open
            try:
                line = self._answers.get(timeout=min(_POLL_SECONDS, timeout))
            except queue.Empty:
                if had_ended:
                    raise self._ending() from None
                if time.monotonic() < deadline:
                    continue
                raise HeartsError(
                    f"It gave no answer in {timeout:g} s. It must end each answer with a newline, and flush it. "
                    "For a slow program, write program:timeout=SECONDS,command=..."
                ) from None
            if not line:
                raise self._ending()
            if len(line) > MAX_ANSWER_BYTES:
                raise HeartsError(f"It wrote over {MAX_ANSWER_BYTES:,} bytes without ending an answer.")
            return line

    def _ending(self) -> HeartsError:
        try:
            return HeartsError(f"It ended with status {self._child.wait(SECONDS_TO_EXIT)} before it answered.")
        except subprocess.TimeoutExpired:
            return HeartsError("It closed its standard input or output before it answered.")

    def hang_up(self) -> None:
        """Close its input, which asks it to exit."""
        self._family += _descendants(self._child)  # they cannot be found once it has gone
        self._requests.put(b"")

    def stop(self, seconds_to_exit: float = 0) -> None:
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._child.wait(seconds_to_exit)
        finally:
            self._kill()

    def stderr(self) -> str:
        """What it last wrote there, as a message that cannot steer a terminal."""
        self._listener.join(SECONDS_TO_EXIT if self._child.returncode is not None else _SECONDS_TO_CATCH_UP)
        text = bytes(self._stderr).decode(errors="replace").replace("\r\n", "\n").strip()
        return f"Its stderr ends with:\n{printable(text)}" if text else "Its stderr is empty."


def printable(text: str) -> str:
    return "".join(sign if sign.isprintable() or sign in "\n\t" else repr(sign)[1:-1] for sign in text)


def _converse(child: Child, requests: Lines, answers: Lines) -> None:
    """It reads only while an answer is due, so a flood stays in the pipe and not in our memory."""
    stdin, stdout = cast(IO[bytes], child.stdin), cast(IO[bytes], child.stdout)
    with stdout, contextlib.suppress(OSError), stdin:
        while request := requests.get():
            stdin.write(request)
            stdin.flush()
            line = b""
            while more := stdout.readline(MAX_ANSWER_BYTES + 1 - len(line)):
                line += more
                if not more.isspace():
                    break
            answers.put(line if line.strip() or len(line) > MAX_ANSWER_BYTES else b"")
    answers.put(b"")


def _keep_end(stream: IO[bytes], end: bytearray) -> None:
    with stream:
        while more := os.read(stream.fileno(), 1 << 16):
            end += more
            del end[:-_STDERR_BYTES]


def _descendants(child: Child) -> list[psutil.Process]:
    with contextlib.suppress(psutil.Error):
        if child.poll() is None:
            return psutil.Process(child.pid).children(recursive=True)
    return []


def _end_group(keeper: Child | None) -> None:
    if sys.platform != "win32" and keeper:
        with keeper, contextlib.suppress(OSError):
            os.killpg(keeper.pid, signal.SIGKILL)


def _kill(child: Child, keeper: Child | None, family: list[psutil.Process], requests: Lines, owner: int) -> None:
    """The group has those whose parent has gone, and `family` those that left the group, or are on Windows."""
    if os.getpid() != owner:  # a fork's copy
        return
    family += _descendants(child)
    _end_group(keeper)
    for process in family:
        with contextlib.suppress(psutil.Error):
            process.kill()
    child.kill()
    child.wait()
    requests.put(b"")
