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

from hearts_train.interrupts import stop_requests

if TYPE_CHECKING:
    from hearts_env.records import Record

STOPPED = 130  # the shell's status for Ctrl-C
Kind = Callable[[bytes], bool]  # whether a file that starts like this is an earlier output


def _page(title: bytes) -> Kind:
    return lambda start: start.startswith(b"<!doctype html>") and b"<title>" + title in start


def _plot(title: bytes) -> Kind:
    return lambda start: start.startswith(b"\x89PNG") and b"Title\0" + title in start


def _is_ladder(start: bytes) -> bool:
    # The first release gave its plots no title, so those are known by their maker and their width of 880.
    untitled = b"Software\0Matplotlib" in start and b"Title\0" not in start and start[16:20] == (880).to_bytes(4)
    return untitled or _plot(b"Hearts ladder")(start)


EVALUATION_CSV: Kind = lambda start: start.startswith(b"agent,rules,episode,lineup,seed,opponent,")  # noqa: E731
EVALUATION_PAGE, REVIEW_PAGE = _page(b"Hearts evaluation"), _page(b"Hearts review")
LADDER_PLOT, COMPARISON_PLOT = _is_ladder, _plot(b"Hearts comparison")
# Games and models may be a user's only copy, and nothing in them shows that they could be made again.
DATA: Kind = lambda start: False  # noqa: E731


def check_outputs(*outputs: tuple[Path | None, Kind], force: bool, inputs: Iterable[Path] = ()) -> None:
    taken = dict.fromkeys(inputs, "the input")
    for path, kind in ((path, kind) for path, kind in outputs if path is not None):
        if path.is_dir():
            raise click.ClickException(f"Cannot write {path}: it is a folder.")
        if path.exists() and not path.is_file():  # a pipe or a device, which is written to and never replaced
            continue
        if not (folder := Path(os.path.realpath(path)).parent).is_dir():
            raise click.ClickException(f"Cannot write {path}: the folder {folder} does not exist.")
        if not os.access(folder, os.W_OK):
            raise click.ClickException(f"Cannot write {path}: the folder {folder} is read-only.")
        for other, role in taken.items():
            if _is_same(path, other):
                raise click.ClickException(f"{path} is also {role}. Give each its own file.")
        taken[path] = "another output"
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
    """A record writer that keeps the finished records after Ctrl-C or SIGTERM, says how many, and exits."""
    from hearts_env.records import record_writer

    kept, stopped = 0, False

    def keep(record: "Record") -> None:
        nonlocal kept
        with stop_requests(insistent=False) as stop:  # so that no line is cut short
            write(record)
            kept += 1
        if stop.is_set():
            raise KeyboardInterrupt

    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with record_writer(path) as write:
            try:
                yield keep
            except KeyboardInterrupt:
                if not kept:
                    raise
                stopped = True
    finally:
        signal.signal(signal.SIGTERM, usual)
    if stopped:
        click.echo(f"Stopped. Kept the {kept} finished records in {path}.", err=True)
        raise SystemExit(STOPPED)
