"""A grid of settings over seeds. Each run is a process of its own, and a sweep goes on where it stopped."""

import hashlib
import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hearts_agents.arena.workers import PARENT_VARIABLE, worker_count
from hearts_agents.importing import import_named
from hearts_agents.neural.spec import NetworkSpec
from hearts_env.errors import HeartsError, brief, whole_number
from hearts_train.config import Config, with_changes
from hearts_train.interrupts import stop_requests
from hearts_train.runs.folder import CONFIG, is_finished, saved_config

MAX_RUNS = 10_000
_MAX_NAME_LENGTH = 60


@dataclass(frozen=True)
class SweepOutcome:
    finished: list[Path]
    failed: dict[Path, str]  # with each one's error
    unfinished: list[Path]  # because the sweep was stopped


def sweep(
    config: Config,
    vary: Mapping[str, Sequence[Any]],
    seeds: int,
    out: str | os.PathLike[str],
    *,
    workers: int | None = None,
    on_run: Callable[[Path, int, int], None] | None = None,
) -> SweepOutcome:
    """Train every combination of the values in `vary` with `seeds` seeds, counting up from the config's.

    Each run has one thread, unless the config says otherwise, and `workers` run at once: by default, enough to fill
    the cores. `on_run` gets each run as it ends, how many have ended, and how many there are.
    """
    runs = planned_runs(config, vary, seeds, Path(out))
    at_once = worker_count(workers) if workers else max(1, worker_count(None) // (config.threads or 1))
    waiting = [path for path in runs if not is_finished(path)]
    failed: dict[Path, str] = {}
    ended, lock = itertools.count(len(runs) - len(waiting) + 1), threading.Lock()

    with stop_requests() as stop, ThreadPoolExecutor(at_once) as pool:

        def attend(path: Path) -> None:
            error = None if stop.is_set() else _train_in_a_process(runs[path], path, stop)
            if not stop.is_set():
                with lock:
                    failed.update({} if error is None else {path: error})
                    if on_run:
                        on_run(path, next(ended), len(runs))

        try:
            list(pool.map(attend, waiting))
        except BaseException:
            stop.set()
            raise
    finished = [path for path in runs if is_finished(path)]
    return SweepOutcome(finished, failed, [path for path in runs if path not in finished and path not in failed])


def planned_runs(config: Config, vary: Mapping[str, Sequence[Any]], seeds: int, out: Path) -> dict[Path, Config]:
    """Seed by seed, so that a sweep that is cut short has tried every setting. It checks all before any is run."""
    total = whole_number("seeds", seeds, 1, MAX_RUNS)
    for key, values in vary.items():
        if key == "seed":
            raise HeartsError("A sweep varies the seed by itself: give the number of seeds instead.")
        if isinstance(values, str) or not isinstance(values, Sequence) or not values:
            raise HeartsError(f"The values of {key} must be a list that is not empty, not {brief(values)}.")
        if (total := total * len(values)) > MAX_RUNS:
            raise HeartsError(f"This sweep would have more than the limit of {MAX_RUNS:,} runs.")
    if (out / CONFIG).exists() or out.is_file():
        raise HeartsError(f"{out} is a {'file' if out.is_file() else 'run'}, so it cannot hold a sweep.")
    base = config.updated({"threads": config.threads or 1})
    grid: dict[str, Config] = {}
    for values in itertools.product(*vary.values()):
        changes = dict(zip(vary, values, strict=True))
        varied = _checked(with_changes(base, changes))
        if varied in grid.values():
            raise HeartsError(f"The settings {brief(changes)} come up twice in this sweep.")
        grid[_folder_name(changes)] = varied
    runs = {
        out / f"{name}seed-{seed}": varied.updated({"seed": seed})
        for seed in range(config.seed, config.seed + seeds)
        for name, varied in grid.items()
    }
    for path, planned in runs.items():
        if (path / CONFIG).exists() and (other := saved_config(path).first_difference(planned, ("device",))):
            raise HeartsError(f"{path} was trained with another {other}. Repeat its settings, or choose a new folder.")
    return runs


def _checked(config: Config) -> Config:
    NetworkSpec(config.rules.players, False, config.network, config.network_options, config.observation)
    for plugin in config.plugins:
        if plugin.startswith("__main__:"):
            raise HeartsError(f"A sweep's runs are processes of their own, so {plugin} must move to a module.")
        import_named(plugin)
    config.to_toml()
    return config


def _folder_name(changes: Mapping[str, Any]) -> str:
    """Readable, allowed on every system, and the same whatever else the grid holds."""
    shown = {key: getattr(value, "__name__", value) for key, value in sorted(changes.items())}
    exact = "".join(
        f"{key}-{value if isinstance(value, str) else json.dumps(value, default=str)}_" for key, value in shown.items()
    )
    safe = re.sub(r"[^a-z0-9._-]+", "-", exact.lower())[:_MAX_NAME_LENGTH]
    return safe if safe == exact else f"{safe}{hashlib.sha256(exact.encode()).hexdigest()[:6]}_"


def _train_in_a_process(config: Config, path: Path, stop: threading.Event) -> str | None:
    """Its error, if it fails. It saves and stops when asked to, and when this process dies."""
    inherited = {
        "PYTHONPATH": os.pathsep.join(sys.path),
        "PYTHONIOENCODING": "utf-8",
        PARENT_VARIABLE: str(os.getpid()),
    }
    with (
        tempfile.TemporaryDirectory() as scratch,
        Path(scratch, "log").open("w+", encoding="utf-8", errors="replace") as log,
    ):
        Path(scratch, CONFIG).write_text(config.to_toml(), "utf-8")
        command = [
            sys.executable,
            "-m",
            "hearts_train",
            "train",
            str(Path(scratch, CONFIG)),
            f"--out={path}",
            "--deals=0",
        ]
        command += ["--resume"] * (path / CONFIG).exists()
        with subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | inherited) as process:
            while process.poll() is None and not stop.wait(0.1):
                continue
            process.terminate()
        log.seek(0)
        last = log.read().strip().rpartition("Error: ")[2][-2000:]
    return None if process.returncode == 0 else last or f"It ended with the status {process.returncode}."
