"""Reading text as people save it, and writing files that are whole or absent."""

import codecs
import contextlib
import io
import os
import re
import shutil
import tempfile
import time
from collections.abc import Generator, Iterator
from pathlib import Path

from hearts_env.errors import HeartsError

PARTIAL_SUFFIX = ".partial"
_PATIENCE = 0.01, 0.05, 0.2, 0.5, 1.0
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")  # the second range stands for bytes that did not decode


def text_lines(path: Path, limit: int) -> Generator[tuple[int, str], None, None]:
    """Numbered lines of up to `limit` characters, from UTF-8 or UTF-16 with any line endings."""
    number = 0
    try:
        with path.open("rb") as file:
            encoding = "utf-16" if file.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig"
            text = io.TextIOWrapper(file, encoding, errors="surrogateescape")
            while line := text.readline(limit + 1):
                number += 1
                if len(line) > limit:
                    raise HeartsError(f"{path}, line {number}: it is longer than the limit of {limit:,} characters.")
                if _NOT_TEXT.search(line):
                    raise HeartsError(f"{path}, line {number}: this is not UTF-8 text. Save the file as UTF-8.")
                yield number, line
    except OSError as error:
        raise HeartsError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError:
        raise HeartsError(f"{path} is damaged or cut off after line {number}: it is not valid UTF-16.") from None


def read_text(path: Path, limit: int) -> str:
    """A whole text file of up to `limit` characters."""
    lines, size = [], 0
    with contextlib.closing(text_lines(path, limit)) as numbered:  # Windows cannot move a file that is left open
        for _, line in numbered:
            lines.append(line)
            size += len(line)
            if size > limit:
                raise HeartsError(f"{path} is longer than the limit of {limit:,} characters.")
    return "".join(lines)


@contextlib.contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yield a name to write a file, or a new folder of files, to. It becomes `path` only once it is all on disk.

    A symbolic link is followed, and a pipe or a device is written to: neither is replaced.
    """
    try:
        with _into_stream(path) if is_stream(path) else _beside(path) as partial:
            yield partial
    except BrokenPipeError:
        raise
    except OSError as error:
        raise cannot_write(path, error) from error


@contextlib.contextmanager
def claimed(path: Path) -> Iterator[None]:
    """Be the only writer of `path`, among those that claim it. A claim ends with its process, however that ends."""
    import filelock

    if is_stream(path):
        yield
        return
    target = Path(os.path.realpath(path))
    lock = filelock.FileLock(target.with_name(f".{target.name}.lock"), timeout=0, thread_local=False)
    try:
        target.parent.stat()  # the lock would make a missing folder
        lock.acquire()
    except filelock.Timeout:
        raise HeartsError(f"Cannot write {path}: something else is writing it now. Give each its own file.") from None
    except OSError as error:
        raise cannot_write(path, error) from error
    try:
        yield
    finally:
        remove(Path(lock.lock_file))
        lock.release()


def is_stream(path: Path) -> bool:
    """A pipe or a device, which is written to and never replaced."""
    return path.exists() and not (path.is_file() or path.is_dir())


def cannot_write(path: Path, error: OSError) -> HeartsError:
    return HeartsError(f"Cannot write {path}: {error.strerror or error}.")


class LineFile:
    """A file that grows by whole lines, each written at once: a kill or a full disk costs only the last."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._file = path.open("ab", buffering=0)
        except OSError as error:
            raise cannot_write(path, error) from error

    def add(self, lines: str) -> None:
        left, size = lines.encode(), os.fstat(self._file.fileno()).st_size
        try:
            while left:
                left = left[self._file.write(left) :]
        except BrokenPipeError:
            raise
        except OSError as error:
            with contextlib.suppress(OSError):
                self._file.truncate(size)
            raise cannot_write(self.path, error) from error

    def close(self) -> None:
        with self._file:
            if self.path.is_file():
                os.fsync(self._file.fileno())


@contextlib.contextmanager
def _beside(path: Path) -> Iterator[Path]:
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".{target.name}.{os.getpid()}{PARTIAL_SUFFIX}")
    try:
        yield partial
        for written in filter(Path.is_file, partial.rglob("*")) if partial.is_dir() else [partial]:
            with written.open("r+b") as file:
                os.fsync(file.fileno())
        if target.is_file():
            shutil.copymode(target, partial)
        move(partial, target)
    finally:
        remove(partial)


@contextlib.contextmanager
def _into_stream(path: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        yield (partial := Path(scratch, "output"))
        with partial.open("rb") as source, path.open("wb") as stream:
            shutil.copyfileobj(source, stream)


def move(source: Path, target: Path) -> Path:
    """Windows refuses while another program, such as a virus scanner, has either open, so it is given a moment."""
    for seconds in _PATIENCE:
        with contextlib.suppress(PermissionError):
            return source.replace(target)
        time.sleep(seconds)
    return source.replace(target)


def write_atomically(path: Path, content: bytes | str) -> None:
    with atomically(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        with contextlib.suppress(OSError):
            path.unlink()
