"""The one rule for output files: a file that exists is replaced only with --force, or by a newer one of its kind.

Every command checks its outputs here before it starts work, and writes them before it prints.
"""

import contextlib
import os
import signal
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hearts_train.parallel.signals import stop_requests

if TYPE_CHECKING:
    from hearts_env.records import Record

STOPPED = 130  # the shell's status for Ctrl-C
Kind = Callable[[bytes], bool]  # whether a file that starts like this is an earlier output


def _page(title: bytes) -> Kind:
    return lambda start: start.startswith(b"<!doctype html>") and b"<title>" + title in start


def _plot(title: bytes) -> Kind:
    return lambda start: start.startswith(b"\x89PNG") and b"Title\0" + title in start


EVALUATION_CSV: Kind = lambda start: start.startswith(b"agent,rules,episode,lineup,seed,opponent,")  # noqa: E731
EVALUATION_PAGE, REVIEW_PAGE = _page(b"Hearts evaluation"), _page(b"Hearts review")
DIAGNOSIS_PAGE, DIAGNOSIS_PLOT = _page(b"Hearts diagnosis"), _plot(b"Hearts diagnosis")
LADDER_PLOT, COMPARISON_PLOT = _plot(b"Hearts ladder"), _plot(b"Hearts comparison")
# Games and models may be a user's only copy, and nothing in them shows that they could be made again.
DATA: Kind = lambda start: False  # noqa: E731


def check_outputs(*outputs: tuple[Path | None, Kind], force: bool, inputs: Iterable[Path] = ()) -> None:
    """Also claims each DATA file until the command ends, since another command may be about to make the same one."""
    from hearts_env.files import claimed, is_stream

    taken = dict.fromkeys(inputs, "the input")
    for path, kind in ((path, kind) for path, kind in outputs if path is not None):
        if path.is_dir():
            raise click.ClickException(f"Cannot write {path}: it is a folder.")
        if is_stream(path):
            continue
        if not (folder := Path(os.path.realpath(path)).parent).is_dir():
            raise click.ClickException(f"Cannot write {path}: the folder {folder} does not exist.")
        if not os.access(folder, os.W_OK):
            raise click.ClickException(f"Cannot write {path}: the folder {folder} is read-only.")
        for other, role in taken.items():
            if _is_same(path, other):
                raise click.ClickException(f"{path} is also {role}. Give each its own file.")
        taken[path] = "another output"
        if kind is DATA:
            click.get_current_context().with_resource(claimed(path))
        if path.exists() and not force:
            with path.open("rb") as file:
                start = file.read(1024)
            if start and not kind(start):
                what = "" if kind is DATA else ", and is no earlier output of this kind"
                raise click.ClickException(f"{path} already exists{what}. Use --force to replace it.")


def _is_same(path: Path, other: Path) -> bool:
    """Names that differ only in case are one file on Windows and macOS."""
    if path.exists() and other.exists():
        return path.samefile(other)
    return os.path.realpath(path).casefold() == os.path.realpath(other).casefold()


@contextlib.contextmanager
def keeping_records(path: Path) -> Iterator[Callable[["Record"], None]]:
    """A record writer that says where the finished records are, if the command fails or is stopped."""
    from hearts_env.records.streams import RecordFile

    def keep(record: "Record") -> None:
        with stop_requests(insistent=False) as stop:  # so that the count is right
            file.write(record)
        if stop.is_set():
            raise KeyboardInterrupt

    file, usual = RecordFile(path), signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with file:
            yield keep
    except BaseException as failure:
        if file.count and not isinstance(failure, BrokenPipeError):
            click.echo(f"Stopped. Kept the {file.count:,} finished records in {file.path}.", err=True)
            if isinstance(failure, KeyboardInterrupt):
                raise SystemExit(STOPPED) from None
        raise
    finally:
        signal.signal(signal.SIGTERM, usual)
