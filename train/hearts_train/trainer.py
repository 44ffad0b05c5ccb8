"""The training loop: update, evaluate, log and save, until the budget is spent."""

import contextlib
import functools
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from hearts_agents.arena.evaluation import evaluate
from hearts_agents.arena.plots import save_figure
from hearts_agents.arena.workers import worker_count
from hearts_agents.neural.agent import NetworkAgent, torch_threads
from hearts_agents.neural.checkpoint import run_checkpoints
from hearts_env.engine.rng import derive_seed
from hearts_train.config import Config
from hearts_train.curves import HALF_WIDTH, MARGIN, TensorBoard, learning_curves
from hearts_train.ppo import DivergedError
from hearts_train.ranks import joined, on_device
from hearts_train.run_folder import CURVES, TENSORBOARD, RunFolder, read_metrics
from hearts_train.selfplay import SelfPlay
from hearts_train.starting import check_opponents, new_run, resumed_run

_EVALUATION_SEED = 210

# Gets the share of the budget spent and the update's metrics. Returning True saves and stops, as Ctrl-C does.
UpdateCallback = Callable[[float, dict[str, float]], bool | None]


@dataclass(frozen=True)
class Outcome:
    path: Path
    finished: bool  # False if it was stopped before the end of its budget
    hands: int
    seconds: float


def train(
    config: Config, out: str | os.PathLike[str], resume: bool = False, on_update: UpdateCallback | None = None
) -> Outcome:
    """Train by self-play into the run folder `out`. Under `torchrun`, every rank calls this with the same config."""
    folder = RunFolder(Path(out))
    with joined() as ranks, contextlib.ExitStack() as stack:
        ranks = on_device(ranks, config.device)
        threads = config.threads or max(1, worker_count(None) // ranks.on_this_machine)
        stack.enter_context(torch_threads(threads))
        if resume:
            ranks.from_writer(lambda: folder.lock_existing(stack))
            run = resumed_run(config, folder, ranks)
            check_opponents(run)
        else:
            ranks.from_writer(folder.check_unused)
            run = new_run(config, ranks)
            check_opponents(run)
            ranks.from_writer(lambda: folder.lock_new(stack))
        recorder = _Recorder(run, folder, stack)
        ranks.from_writer(recorder.begin)
        try:
            _loop(run, recorder, stack.enter_context(_stop_requests()), on_update)
        except DivergedError as error:
            saved = run_checkpoints(folder.path)
            kept = f"The last good checkpoint is {saved[-1]}." if saved else "No checkpoint had been saved yet."
            raise DivergedError(f"{error} {kept} Try a lower learning_rate.") from None
    return Outcome(folder.path, run.progress.fraction(config) == 1, run.progress.hands, run.progress.seconds)


def _loop(run: SelfPlay, recorder: "_Recorder", stop: threading.Event, on_update: UpdateCallback | None) -> None:
    config, ranks, progress = run.config, run.ranks, run.progress
    run.warm_up()  # compiling is not charged to the budget
    clock, cpu_clock, saved_at, stopping = time.perf_counter(), time.process_time(), progress.seconds, False
    while progress.fraction(config) < 1 and not stopping:
        metrics = run.update()
        # The first rank's clock decides for all, and any rank may ask to stop.
        now, cpu_now = time.perf_counter(), time.process_time()
        spent = ranks.total([(now - clock) * ranks.writes, cpu_now - cpu_clock, stop.is_set()])
        clock, cpu_clock, stopping = now, cpu_now, bool(spent[2])
        progress.seconds += float(spent[0])
        progress.cpu_seconds += float(spent[1])
        reached = int(progress.fraction(config) * config.milestones)
        milestone, progress.milestones = reached != progress.milestones or progress.fraction(config) == 1, reached
        row = {
            "update": progress.updates,
            "hands": progress.hands,
            "decisions": progress.decisions,
            "seconds": round(progress.seconds, 3),
        } | metrics

        def record(row: dict[str, float] = row, milestone: bool = milestone) -> bool:
            logged = recorder.log(row, evaluated=milestone)
            return bool(on_update and on_update(progress.fraction(config), logged))

        stopping = ranks.from_writer(record) or stopping
        if milestone or stopping or progress.seconds - saved_at >= config.checkpoint_seconds:
            ranks.from_writer(functools.partial(recorder.save, milestone))
            saved_at = progress.seconds


class _Recorder:
    """Writes the run folder; only the first rank calls it."""

    def __init__(self, run: SelfPlay, folder: RunFolder, stack: contextlib.ExitStack) -> None:
        self.run, self.folder, self.stack = run, folder, stack

    def begin(self) -> None:
        self.folder.begin(self.run.config, self.run.progress.updates)
        self.board = TensorBoard(self.folder.path / TENSORBOARD, self.run.progress.hands, time.time())
        self.stack.callback(self.board.close)

    def log(self, row: dict[str, float], evaluated: bool) -> dict[str, float]:
        row = row | self._margins() if evaluated else row
        self.folder.log(row)
        self.board.log(row, time.time())
        return row

    def save(self, milestone: bool) -> None:
        self.folder.save(self.run, milestone)
        if milestone:
            save_figure(learning_curves(read_metrics(self.folder.path)), self.folder.path / CURVES)

    def _margins(self) -> dict[str, float]:
        config = self.run.config
        margins: dict[str, float] = {}
        agent = NetworkAgent(self.run.learner.policy, config.rules)
        seed = derive_seed(config.seed, _EVALUATION_SEED)
        for name in config.eval_opponents:
            (result,) = evaluate(agent, name, deals=config.eval_deals, rules=config.rules, seed=seed, workers=1).results
            margins |= {MARGIN + name: result.margin, HALF_WIDTH + name: result.margin_ci[1] - result.margin}
        return margins


@contextlib.contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """Turn the first Ctrl-C or SIGTERM into a request to save and stop. A second acts as usual."""
    requested = threading.Event()
    in_main_thread = threading.current_thread() is threading.main_thread()
    usual = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM) if in_main_thread}

    def request(number: int, frame: object) -> None:
        requested.set()
        signal.signal(number, usual[signal.Signals(number)])

    for number in usual:
        signal.signal(number, request)
    try:
        yield requested
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
