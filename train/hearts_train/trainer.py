"""The training loop: update, evaluate, log and save, until the budget is spent."""

import contextlib
import functools
import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from torch import Tensor

from hearts_agents.arena.evaluation import evaluate
from hearts_agents.arena.reports.plots import save_figure
from hearts_agents.arena.workers import PARENT_VARIABLE, when_process_ends, worker_count
from hearts_agents.neural.agent import NetworkAgent
from hearts_agents.neural.checkpoint import run_checkpoints
from hearts_agents.neural.network import torch_threads
from hearts_env.seeds import derive_seed
from hearts_train.algorithm import DivergedError
from hearts_train.config import Config
from hearts_train.distributed import joined, on_device
from hearts_train.interrupts import stop_requests
from hearts_train.runs.checkpoints import Progress
from hearts_train.runs.curves import learning_curves
from hearts_train.runs.folder import CURVES, TENSORBOARD, RunFolder
from hearts_train.runs.metrics import HALF_WIDTH, MARGIN, append_metrics, read_metrics
from hearts_train.runs.tensorboard import TensorBoard
from hearts_train.starting import check_run, new_run, resumed_run
from hearts_train.training import Training

_EVALUATION_SEED = 210

# Gets the share of the budget spent and the update's metrics. Returning True saves and stops, as Ctrl-C does.
UpdateCallback = Callable[[float, dict[str, float]], bool | None]


@dataclass(frozen=True)
class Outcome:
    path: Path
    finished: bool  # False if it was stopped before the end of its budget
    hands: int
    seconds: float
    stopped: bool = False  # it was asked to stop, if only in its last update


def train(
    config: Config, out: str | os.PathLike[str], resume: bool = False, on_update: UpdateCallback | None = None
) -> Outcome:
    """Train by self-play into the run folder `out`. Under `torchrun`, the first rank's config counts."""
    with joined() as world, contextlib.ExitStack() as stack:
        config, path = world.from_first(lambda: (config, Path(out)))
        folder = RunFolder(path)
        world = world.on_all(functools.partial(on_device, world, config.device))
        stack.enter_context(torch_threads(config.threads or max(1, worker_count(None) // world.local_size)))
        if resume:
            world.from_first(lambda: folder.lock_existing(stack))
            run = resumed_run(config, folder, world)
            check_run(run)
        else:
            world.from_first(folder.check_unused)
            run = new_run(config, world)
            check_run(run)
            world.from_first(lambda: folder.lock_new(stack))
        recorder = _Recorder(run, folder, stack)
        world.from_first(recorder.begin)
        # A launcher passes a signal on that the terminal or the scheduler has already sent to every process.
        stop = stack.enter_context(stop_requests(insistent=world.size == 1 and PARENT_VARIABLE not in os.environ))
        if parent := os.environ.get(PARENT_VARIABLE):
            when_process_ends(int(parent), stop.set)
        try:
            stopped = _loop(run, recorder, stop, on_update)
        except DivergedError as error:
            saved = run_checkpoints(folder.path)
            kept = f"The last good checkpoint is {saved[-1]}." if saved else "No checkpoint had been saved yet."
            raise DivergedError(f"{error} {kept} Try a lower learning_rate.") from None
    return Outcome(folder.path, run.spent == 1, run.progress.hands, run.progress.seconds, stopped)


def _loop(run: Training, recorder: "_Recorder", stop: threading.Event, on_update: UpdateCallback | None) -> bool:
    """Returns whether it was asked to stop."""
    config, world, progress = run.config, run.world, run.progress
    clock, cpu_clock, saved_at, stopping = time.perf_counter(), time.process_time(), progress.seconds, False
    while run.spent < 1 and not stopping:
        metrics = run.update()
        # The first rank's clock decides for all, and any rank may ask to stop.
        now, cpu_now = time.perf_counter(), time.process_time()
        spent = world.total([(now - clock) * world.is_first, cpu_now - cpu_clock, stop.is_set()])
        clock, cpu_clock, stopping = now, cpu_now, bool(spent[2])
        progress.seconds += float(spent[0])
        progress.cpu_seconds += float(spent[1])
        reached = int(run.spent * config.milestones)
        milestone, progress.milestones = reached != progress.milestones or run.spent == 1, reached
        row = {
            "update": progress.updates,
            "hands": progress.hands,
            "decisions": progress.decisions,
            "seconds": round(progress.seconds, 3),
        } | metrics

        def record(row: dict[str, float] = row, milestone: bool = milestone) -> bool:
            logged = recorder.log(row, evaluated=milestone)
            return bool(on_update and on_update(run.spent, logged))

        stopping = world.from_first(record) or stopping
        if milestone or stopping or progress.seconds - saved_at >= config.checkpoint_seconds:
            world.from_first(functools.partial(recorder.save, *run.state(), milestone))
            saved_at = progress.seconds
    return stopping or bool(world.total([stop.is_set()]).item())


class _Recorder:
    """Writes the run folder; only the first rank calls it."""

    def __init__(self, run: Training, folder: RunFolder, stack: contextlib.ExitStack) -> None:
        self.run, self.folder, self.stack = run, folder, stack

    def begin(self) -> None:
        self.folder.begin(self.run.config, self.run.progress.updates)
        self.board = TensorBoard(self.folder.path / TENSORBOARD, self.run.progress.hands, time.time())
        self.stack.callback(self.board.close)
        config = self.run.config
        settings = config.to_dict() | {"rules": config.rules.describe()}
        self.board.log_settings(settings, [*(MARGIN + name for name in config.eval_opponents), "points"], time.time())

    def log(self, row: dict[str, float], evaluated: bool) -> dict[str, float]:
        row = row | self._margins() if evaluated else row
        append_metrics(self.folder.path, row)
        self.board.log(row, time.time())
        return row

    def save(self, progress: Progress, tensors: dict[str, Tensor], milestone: bool) -> None:
        self.folder.save(self.run.config, self.run.policy, progress, tensors, self.run.modules, milestone)
        if milestone:
            save_figure(learning_curves(read_metrics(self.folder.path)), self.folder.path / CURVES)

    def _margins(self) -> dict[str, float]:
        config = self.run.config
        margins: dict[str, float] = {}
        agent = NetworkAgent(self.run.policy, config.rules)
        seed = derive_seed(config.seed, _EVALUATION_SEED)
        for name in config.eval_opponents:
            (result,) = evaluate(agent, name, deals=config.eval_deals, rules=config.rules, seed=seed, workers=1).results
            margins |= {MARGIN + name: result.margin, HALF_WIDTH + name: result.margin_ci[1] - result.margin}
        return margins
