"""Reading text as people save it, and writing files that are whole or absent."""

import codecs
import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from hearts_env.errors import HeartsError

PARTIAL_SUFFIX = ".partial"


def read_text(path: Path, limit: int) -> str:
    """A small text file in UTF-8, or in UTF-16 with a byte-order mark."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise HeartsError(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > limit:
        raise HeartsError(f"{path} is larger than the limit of {limit:,} bytes.")
    try:
        return data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise HeartsError(f"{path}, line {line}: the text is not UTF-8. Save the file as UTF-8.") from None


@contextlib.contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yield a name to write a file, or a new folder of files, to. It becomes `path` only once it is all on disk."""
    partial = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL_SUFFIX}")
    try:
        yield partial
        for written in list(partial.iterdir()) if partial.is_dir() else [partial]:
            with written.open("r+b") as file:
                os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise HeartsError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        remove(partial)


def write_atomically(path: Path, content: bytes | str) -> None:
    with atomically(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        with contextlib.suppress(OSError):
            path.unlink()
