"""The folder of a run. One process at a time may write to it."""

import contextlib
import itertools
from collections.abc import Iterator
from pathlib import Path

import filelock

from hearts_env.errors import HeartsError
from hearts_env.files import PARTIAL_SUFFIX
from hearts_train.config import files
from hearts_train.config.settings import Config
from hearts_train.runs.checkpoints import newest
from hearts_train.runs.metrics import METRICS

CONFIG = "config.toml"
RECIPE = "recipe.toml"  # in place of CONFIG, in a folder of stages
_LOCK = ".lock"


def saved_config(run: Path) -> Config:
    if not (run / CONFIG).is_file():
        raise HeartsError(f"There is no run to resume at {run}: it has no {CONFIG}.")
    settings, version = files.read_settings(run / CONFIG)
    with files.naming(run / CONFIG):
        return Config.stored(files.UNLISTED_IN_VERSION_1 | settings if version == 1 else settings)


def is_finished(run: Path) -> bool:
    return (run / CONFIG).is_file() and newest(run)[1].share_of(saved_config(run)) >= 1


def latest_run(runs: Path) -> Path:
    """The run that was trained last, judged by the files that only training writes."""
    if not (found := [path.parent for name in (CONFIG, RECIPE) for path in runs.glob(f"*/{name}")]):
        raise HeartsError(f"There is no run to resume in {runs}/. Name one with --out.")
    written = CONFIG, RECIPE, METRICS, f"*/{METRICS}"
    return max(found, key=lambda run: max(path.stat().st_mtime_ns for name in written for path in run.glob(name)))


@contextlib.contextmanager
def claimed_folder(runs: Path, stem: str) -> Iterator[Path]:
    """The next free STEM-N. Making the folder claims it, so two runs that start together get different ones."""
    made_parent = not runs.exists()
    for number in itertools.count(1):
        with contextlib.suppress(FileExistsError):
            (path := runs / f"{stem}-{number}").mkdir(parents=True)
            break
    try:
        yield path
    finally:
        with contextlib.suppress(OSError):  # a run that was refused leaves nothing
            path.rmdir()
            if made_parent:
                runs.rmdir()


def lock(run: Path, stack: contextlib.ExitStack) -> None:
    """Lock the run until `stack` closes. The operating system frees the lock if the process dies."""
    try:
        run.mkdir(parents=True, exist_ok=True)
        stack.enter_context(filelock.FileLock(run / _LOCK, timeout=0))
    except filelock.Timeout:
        raise HeartsError(f"Another process is training in {run}.") from None
    except OSError as error:
        raise HeartsError(f"Cannot write to {run}: {error.strerror}.") from error


def check_unused(run: Path) -> None:
    if run.exists() and not run.is_dir():
        raise HeartsError(f"{run} is a file, so it cannot be a run folder.")
    if any(entry.name != _LOCK and entry.suffix != PARTIAL_SUFFIX for entry in run.glob("*")):
        is_run = any((run / name).exists() for name in (CONFIG, RECIPE))
        advice = "Continue it with --resume, or choose" if is_run else "Choose"
        raise HeartsError(f"{run} already exists and is not empty. {advice} another --out.")
