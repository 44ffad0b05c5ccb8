"""A grid of settings over seeds. Each run is a process of its own, and a sweep goes on where it stopped."""

import hashlib
import itertools
import json
import os
import pickle
import re
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hearts_agents.arena.workers import when_process_ends, worker_count
from hearts_agents.importing import import_named
from hearts_env.errors import HeartsError, brief, whole_number
from hearts_train.config.settings import Config, in_one_experiment
from hearts_train.parallel.helpers import python_process
from hearts_train.parallel.signals import stop_requests
from hearts_train.runs.folder import CONFIG, RECIPE, is_finished, saved_config
from hearts_train.runs.identity import contents_of, identity, saved_contents
from hearts_train.trainer import train

MAX_RUNS = 10_000
_MAX_NAME_LENGTH = 60


@dataclass(frozen=True)
class SweepOutcome:
    """What `sweep` returns."""

    finished: list[Path]
    """The runs that spent their budgets."""
    failed: dict[Path, str]
    """The runs that failed, with each one's error."""
    unfinished: list[Path]
    """The runs that are left because the sweep was stopped."""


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
    waiting, failed = [path for path in reversed(runs) if not is_finished(path)], {}
    running: dict[Path, _Process] = {}
    with stop_requests() as stop, tempfile.TemporaryDirectory() as scratch:
        try:
            while (waiting or running) and not stop.is_set():
                while waiting and len(running) < at_once:
                    path = waiting.pop()
                    running[path] = _Process(runs[path], path, Path(scratch, str(len(waiting))))
                time.sleep(0.1)
                for path in [path for path, each in running.items() if each.process.poll() is not None]:
                    if (error := running.pop(path).error()) and not stop.is_set():
                        failed[path] = error
                    if on_run and not stop.is_set():
                        on_run(path, len(runs) - len(waiting) - len(running), len(runs))
        finally:
            for each in running.values():
                each.order.unlink()
            for each in running.values():
                each.process.wait()
    finished = dict.fromkeys(path for path in runs if is_finished(path))
    return SweepOutcome(list(finished), failed, [path for path in runs if path not in finished and path not in failed])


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
    if (out / CONFIG).exists() or (out / RECIPE).exists() or out.is_file():
        raise HeartsError(f"{out} is a {'file' if out.is_file() else 'run'}, so it cannot hold a sweep.")
    saved = {
        path.parent: identity(saved_config(path.parent), saved_contents(path.parent))
        for path in out.glob(f"*/{CONFIG}")
    }
    if saved and all(each["grow_every"] == "0" for each in saved.values()) and "grow_every" not in config.given:
        config = config.updated({"grow_every": 0})  # as in every sweep of version 1
    grid = _grid(config.updated({"threads": config.threads or 1}), vary, out)
    by_identity, runs = {frozenset(each.items()): path for path, each in saved.items()}, {}
    for seed, (name, varied, alike) in itertools.product(range(config.seed, config.seed + seeds), grid):
        wanted = alike | {"seed": repr(seed)}
        path = by_identity.get(frozenset(wanted.items()), out / f"{name}seed-{seed}")
        theirs = saved.get(path, wanted)
        # A run of version 1 also lists the settings that its algorithm ignores.
        if other := next(
            (k for k in wanted | theirs if theirs.get(k) != wanted.get(k) and k not in varied.unused), None
        ):
            raise HeartsError(
                f"{path} was trained with another {other}: {theirs.get(other)}, not {wanted.get(other)}. "
                "Go back to that, or choose a new folder."
            )
        runs[path] = varied.updated({"seed": seed})
    return runs


def _grid(base: Config, vary: Mapping[str, Sequence[Any]], out: Path) -> list[tuple[str, Config, dict[str, str]]]:
    """Each combination's name, config and identity. Those that differ only in a setting without effect are one."""
    points = [dict(zip(vary, values, strict=True)) for values in itertools.product(*vary.values())]
    configs = [base.updated(changes) for changes in points]
    used, seen, grid = in_one_experiment(configs), set(), dict[object, tuple[str, Config, dict[str, str]]]()
    for changes, config in zip(points, configs, strict=True):
        if (listed := config.to_toml()) in seen:
            raise HeartsError(f"The settings {brief(changes)} come up twice in this sweep.")
        seen.add(listed)
        (config := config.excusing(used)).refuse_unused()
        for plugin in (name for name in config.plugins if name in config.given.values()):  # not those of `init`
            if plugin.startswith("__main__:"):
                raise HeartsError(f"A sweep's runs are processes of their own, so {plugin} must move to a module.")
            import_named(plugin)
        own = identity(config, contents_of(config, out / "run"))
        grid.setdefault(frozenset(own.items()), (_folder_name(changes), config, own))
    return list(grid.values())


def _folder_name(changes: Mapping[str, Any]) -> str:
    """Readable, allowed on every system, and the same whatever else the grid holds."""
    shown = {key: getattr(value, "__name__", value) for key, value in sorted(changes.items())}
    exact = "".join(
        f"{key}-{value if isinstance(value, str) else json.dumps(value, default=str)}_" for key, value in shown.items()
    )
    safe = re.sub(r"[^a-z0-9._-]+", "-", exact.lower())[:_MAX_NAME_LENGTH]
    return safe if safe == exact else f"{safe}{hashlib.sha256(exact.encode()).hexdigest()[:6]}_"


class _Process:
    """It trains for as long as the file with its order is there. Windows has no signal that would let it save first."""

    def __init__(self, config: Config, path: Path, order: Path) -> None:
        self.order, self._log = order, order.with_suffix(".log")
        order.write_bytes(pickle.dumps((config, path, os.getpid())))
        with self._log.open("wb") as log:
            self.process = python_process(_follow_order, str(order), stdout=log, stderr=log)

    def error(self) -> str | None:
        last = self._log.read_text("utf-8", "replace").strip().rpartition("Error: ")[2][-2000:]
        return None if self.process.returncode == 0 else last or f"It ended with the status {self.process.returncode}."


def _follow_order() -> None:
    stop, order = threading.Event(), Path(sys.argv[1])
    config, path, parent = pickle.loads(order.read_bytes())
    when_process_ends(parent, stop.set)
    train(config, path, (path / CONFIG).exists(), lambda *_: stop.is_set() or not order.exists())
