"""The folder of a run: its config, metrics and checkpoints. One process at a time may write to it."""

import contextlib
import dataclasses
import itertools
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock
from torch import Tensor

from hearts_agents.neural.checkpoint import CHECKPOINTS, open_checkpoint, run_checkpoints, save_checkpoint
from hearts_agents.neural.network import Policy
from hearts_agents.provenance import provenance
from hearts_env.errors import HeartsError
from hearts_env.files import PARTIAL_SUFFIX, remove, write_atomically
from hearts_train.aliases import RELEASED_DEFAULTS
from hearts_train.config import Config, read_settings
from hearts_train.runs.checkpoints import TRAINER, Progress, SavedRun, progress_of
from hearts_train.runs.metrics import METRICS, rewind_metrics

CONFIG = "config.toml"
RECIPE = "recipe.toml"  # in place of CONFIG, in a folder of stages
PROVENANCE = "provenance.json"
CURVES = "curves.png"
TENSORBOARD = "tensorboard"
_LOCK = ".lock"


def saved_config(run: Path) -> Config:
    if not (run / CONFIG).is_file():
        raise HeartsError(f"There is no run to resume at {run}: it has no {CONFIG}.")
    return Config().updated(RELEASED_DEFAULTS | read_settings(run / CONFIG))


def is_finished(run: Path) -> bool:
    """Whether its newest checkpoint has spent the budget."""
    if not (run / CONFIG).is_file() or not run_checkpoints(run):
        return False
    config = saved_config(run)
    return progress_of(open_checkpoint(run)).fraction(config.hands, config.minutes) == 1


def latest_run(runs: Path) -> Path:
    found = [path.parent for name in (CONFIG, RECIPE) for path in runs.glob(f"*/{name}")]
    if not found:
        raise HeartsError(f"There is no run to resume in {runs}/. Name one with --out.")
    return max(
        found, key=lambda run: max(entry.stat().st_mtime for entry in (*run.iterdir(), *run.glob(f"*/{METRICS}")))
    )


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


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._droppable: list[Path] = []

    def lock_new(self, stack: contextlib.ExitStack) -> None:
        stack.enter_context(self.locked())
        self.check_unused()  # again, in case another run has just come and gone

    def lock_existing(self, stack: contextlib.ExitStack) -> None:
        saved_config(self.path)
        stack.enter_context(self.locked())

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """The operating system frees the lock when its process dies, so a kill leaves nothing to clean up."""
        lock = filelock.FileLock(self.path / _LOCK)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire(timeout=0)
        except filelock.Timeout:
            raise HeartsError(f"Another process is training in {self.path}.") from None
        except OSError as error:
            raise HeartsError(f"Cannot write to {self.path}: {error.strerror}.") from error
        try:
            yield
        finally:
            lock.release()

    def check_unused(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise HeartsError(f"{self.path} is a file, so it cannot be a run folder.")
        if any(entry.name != _LOCK and entry.suffix != PARTIAL_SUFFIX for entry in self.path.glob("*")):
            is_run = any((self.path / name).exists() for name in (CONFIG, RECIPE))
            advice = "Continue it with --resume, or choose" if is_run else "Choose"
            raise HeartsError(f"{self.path} already exists and is not empty. {advice} another --out.")

    def newest(self) -> SavedRun | None:
        """The state to resume from; None if the run stopped before its first checkpoint."""
        if not (saved := run_checkpoints(self.path)):
            return None
        try:
            return SavedRun.of(open_checkpoint(saved[-1]))
        except HeartsError as error:
            then = f"go on from {saved[-2]}" if saved[:-1] else "start again, as it has no earlier checkpoint"
            raise HeartsError(
                f"{error} Move the folder {saved[-1]} out of the run, and --resume will {then}."
            ) from None

    def begin(self, config: Config, updates: int) -> None:
        """Write the config, and drop what a kill left after the checkpoint at `updates`."""
        for folder in (self.path, self.path / CHECKPOINTS):
            for leftover in folder.glob(f".*{PARTIAL_SUFFIX}"):
                remove(leftover)
        write_atomically(self.path / CONFIG, config.to_toml())
        write_atomically(self.path / PROVENANCE, json.dumps(provenance(), indent=2) + "\n")
        rewind_metrics(self.path, updates)

    def save(
        self,
        config: Config,
        policy: Policy,
        progress: Progress,
        tensors: Mapping[str, Tensor],
        modules: Mapping[str, str],
        milestone: bool,
    ) -> None:
        """Add a checkpoint, then drop the one before it unless that was a milestone."""
        earlier = run_checkpoints(self.path)
        training: dict[str, Any] = {
            "progress": dataclasses.asdict(progress),
            "milestone": milestone,
            "config": config.to_dict(),
            "provenance": provenance(),
        }
        folder = self.path / CHECKPOINTS / f"{progress.updates:07d}"
        save_checkpoint(folder, policy, config.rules, training, {TRAINER: tensors}, modules)
        self._droppable += earlier[-1:]
        self._droppable = [old for old in self._droppable if not _dropped(old)]


def _dropped(checkpoint: Path) -> bool:
    """False if it has to be tried again: Windows cannot move a folder while another process reads it."""
    try:
        if open_checkpoint(checkpoint).training.get("milestone") is False:
            # Renamed first, so that a kill cannot leave half a checkpoint under a real name.
            remove(checkpoint.replace(checkpoint.with_name(f".{checkpoint.name}{PARTIAL_SUFFIX}")))
    except OSError:
        return False
    except HeartsError:  # gone or damaged, so not ours to delete
        pass
    return True
