"""The folder of a run: its config, metrics and checkpoints. One process at a time may write to it."""

import contextlib
import dataclasses
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock
from torch import Tensor

from hearts_agents.neural.checkpoint import CHECKPOINTS, Checkpoint, open_checkpoint, run_checkpoints, save_checkpoint
from hearts_env.errors import HeartsError
from hearts_env.files import PARTIAL_SUFFIX, remove, write_atomically
from hearts_train.config import Config, read_settings
from hearts_train.selfplay import Progress, SelfPlay

CONFIG = "config.toml"
METRICS = "metrics.jsonl"
CURVES = "curves.png"
TENSORBOARD = "tensorboard"
TRAINER = "trainer.safetensors"
_LOCK = ".lock"


def read_metrics(run: str | os.PathLike[str]) -> list[dict[str, float]]:
    """A run's metrics, one dict per update. A last line that a crash cut short is left out."""
    path = Path(run, METRICS)
    try:
        *lines, _ = path.read_bytes().split(b"\n")
        return [json.loads(line) for line in lines if line.strip()]
    except OSError as error:
        raise HeartsError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise HeartsError(f"{path} is damaged: {error}.") from None


def saved_config(run: Path) -> Config:
    if not (run / CONFIG).is_file():
        raise HeartsError(f"There is no run to resume at {run}: it has no {CONFIG}.")
    return Config().updated(read_settings(run / CONFIG))


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def lock_new(self, stack: contextlib.ExitStack) -> None:
        stack.enter_context(self._locked())
        self.check_unused()  # again, in case another run has just come and gone

    def lock_existing(self, stack: contextlib.ExitStack) -> None:
        saved_config(self.path)
        stack.enter_context(self._locked())

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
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
            advice = "Continue it with --resume, or choose" if (self.path / CONFIG).exists() else "Choose"
            raise HeartsError(f"{self.path} already exists and is not empty. {advice} another --out.")

    def newest(self) -> tuple[Checkpoint, Progress, dict[str, Tensor]] | None:
        """The state to resume from; None if the run stopped before its first checkpoint."""
        if not run_checkpoints(self.path):
            return None
        checkpoint = open_checkpoint(self.path)
        try:
            progress = Progress(**checkpoint.training["progress"])
        except (KeyError, TypeError, HeartsError) as error:
            raise HeartsError(f"{checkpoint.folder} cannot be resumed: its progress is damaged ({error}).") from None
        return checkpoint, progress, checkpoint.tensors(TRAINER)

    def begin(self, config: Config, updates: int) -> None:
        """Write the config, and drop what a kill left after the checkpoint at `updates`."""
        rows = read_metrics(self.path) if (self.path / METRICS).exists() else []
        rows = [row for row in rows if row["update"] <= updates]
        for folder in (self.path, self.path / CHECKPOINTS):
            for leftover in folder.glob(f".*{PARTIAL_SUFFIX}"):
                remove(leftover)
        write_atomically(self.path / CONFIG, config.to_toml())
        write_atomically(self.path / METRICS, "".join(json.dumps(row) + "\n" for row in rows))

    def log(self, row: Mapping[str, float]) -> None:
        try:
            with (self.path / METRICS).open("a", encoding="utf-8") as file:
                file.write(json.dumps(row) + "\n")
        except OSError as error:
            raise HeartsError(f"Cannot write {self.path / METRICS}: {error.strerror}.") from error

    def save(self, run: SelfPlay, milestone: bool) -> None:
        """Add a checkpoint, then drop the one before it unless that was a milestone."""
        progress, tensors = run.state()
        earlier = run_checkpoints(self.path)
        training: dict[str, Any] = {
            "progress": dataclasses.asdict(progress),
            "milestone": milestone,
            "config": run.config.to_dict(),
        }
        folder = self.path / CHECKPOINTS / f"{progress.updates:07d}"
        save_checkpoint(folder, run.learner.policy, run.config.rules, training, {TRAINER: tensors})
        if earlier and open_checkpoint(earlier[-1]).training.get("milestone") is False:
            # Renamed first, so that a kill cannot leave half a checkpoint under a real name.
            remove(earlier[-1].rename(earlier[-1].with_name(f".{earlier[-1].name}{PARTIAL_SUFFIX}")))
