"""A run in progress: its clock, its log and its checkpoints. Of several ranks, the first alone writes."""

import contextlib
import json
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from torch import Tensor

from hearts_agents.arena.evaluation import evaluate
from hearts_agents.arena.reports.plots import save_figure
from hearts_agents.importing import module_digests
from hearts_agents.loading import BOTS
from hearts_agents.neural.agent import NetworkAgent
from hearts_agents.neural.checkpoint import CHECKPOINTS, run_checkpoints
from hearts_agents.provenance import provenance
from hearts_env.files import PARTIAL_SUFFIX, remove, write_atomically
from hearts_env.seeds import derive_seed
from hearts_train.algorithms.algorithm import Algorithm
from hearts_train.parallel import ranks
from hearts_train.runs.checkpoints import Progress, dropped, publish, published_as, save_checkpoint
from hearts_train.runs.curves import learning_curves
from hearts_train.runs.folder import CONFIG
from hearts_train.runs.identity import CONTENTS, Contents
from hearts_train.runs.metrics import HALF_WIDTH, MARGIN, Row, append_metrics, read_metrics, rewind_metrics
from hearts_train.runs.tensorboard import TensorBoard
from hearts_train.selfplay.collector import SelfPlay
from hearts_train.selfplay.rollout import Rollout
from hearts_train.update import EVALUATION, Update


@dataclass(frozen=True)
class Outcome:
    """What `train` and `train_recipe` return."""

    path: Path
    """The run folder."""
    finished: bool
    """False if it was stopped before the end of its budget."""
    hands: int
    """Played so far."""
    seconds: float
    """Spent in training so far."""
    stopped: bool = False
    """Whether it was asked to stop, if only in its last update."""


class Run:
    def __init__(
        self, path: Path, selfplay: SelfPlay, algorithm: Algorithm, progress: Progress, stop: threading.Event
    ) -> None:
        self.path, self.selfplay, self.algorithm, self.progress, self._stop = path, selfplay, algorithm, progress, stop
        self.config, self._modules = selfplay.config, module_digests(selfplay.config.plugins)
        self.stopped = self._at_milestone = False
        self._saved_at, self._droppable = progress.seconds, list[Path]()
        self._clocks = time.perf_counter(), time.process_time()

    @property
    def spent(self) -> float:
        """The share of the budget."""
        return min(1.0, self.progress.share_of(self.config))

    @ranks.on_first
    def begin(self, contents: Contents, stack: contextlib.ExitStack) -> None:
        """Say which run this is, and drop what a kill left after its last checkpoint."""
        for folder in (self.path, self.path / CHECKPOINTS):
            for leftover in folder.glob(f".*{PARTIAL_SUFFIX}"):
                remove(leftover)
        write_atomically(self.path / CONFIG, self.config.to_toml())
        for name, facts in ((CONTENTS, contents), ("provenance.json", provenance())):
            write_atomically(self.path / name, json.dumps(facts, indent=2) + "\n")
        rewind_metrics(self.path, self.progress.updates)
        board = TensorBoard(self.path / "tensorboard", self.config, self.progress.hands)
        self._board = stack.enter_context(contextlib.closing(board))
        for name in BOTS.keys() & self.config.eval_opponents:  # so that compiling them is not paid from the budget
            self._margin(name, deals=1)
        self._clocks = time.perf_counter(), time.process_time()

    def next_update(self) -> Update:
        return Update(self.config.seed, self.progress.updates, self.progress.hands, self.spent)

    def log(self, rollout: Rollout, learnt: Row, on_update: Callable[[float, Row], bool | None] | None) -> None:
        """Count an update, and write its metrics. The first rank's clock decides for all, and any may ask to stop."""
        progress, finished, (clock, cpu_clock) = self.progress, rollout.finished, self._clocks
        self._clocks = now, cpu_now = time.perf_counter(), time.process_time()
        points, moons = finished.hand_points[rollout.learner_seats], finished.moon_shooter >= 0
        means = learnt | {"points": points.mean(), "moon_rate": moons.mean()}
        timed = (now - clock) * (ranks.rank() == 0), cpu_now - cpu_clock
        counts = len(finished), len(rollout), *timed, self._stop.is_set()
        hands, decisions, seconds, cpu_seconds, stops, *totals = ranks.total([*counts, *means.values()]).tolist()
        progress.updates += 1
        progress.hands += int(hands)
        progress.decisions += int(decisions)
        progress.seconds += seconds
        progress.cpu_seconds += cpu_seconds
        progress.league_margins = list(self.selfplay.league.margins)
        reached = int(self.spent * self.config.milestones)
        self._at_milestone, progress.milestones = reached != progress.milestones or self.spent == 1, reached
        row: Row = {"update": progress.updates, "hands": progress.hands, "decisions": progress.decisions}
        row |= {"seconds": round(progress.seconds, 3)}
        row |= {name: total / ranks.size() for name, total in zip(means, totals, strict=True)}
        self.stopped = self._write(row | self.selfplay.league.metrics(), on_update) or bool(stops)

    @ranks.on_first
    def _write(self, row: Row, on_update: Callable[[float, Row], bool | None] | None) -> bool:
        for name in self.config.eval_opponents if self._at_milestone else ():
            row |= self._margin(name, self.config.eval_deals)
        append_metrics(self.path, row)
        self._board.log(row)
        return bool(on_update and on_update(self.spent, row))

    def _margin(self, opponent: str, deals: int) -> Row:
        rules, seed = self.config.rules, derive_seed(self.config.seed, EVALUATION)
        agent = NetworkAgent(self.selfplay.policy, rules)
        (result,) = evaluate(agent, opponent, deals=deals, rules=rules, seed=seed, workers=1).results
        return {MARGIN + opponent: result.margin, HALF_WIDTH + opponent: result.margin_ci[1] - result.margin}

    def save_if_due(self) -> None:
        if (
            self._at_milestone
            or self.stopped
            or self.progress.seconds - self._saved_at >= self.config.checkpoint_seconds
        ):
            self._save(self.algorithm.saved_state() | self.selfplay.saved_state())
            self._saved_at = self.progress.seconds

    @ranks.on_first
    def _save(self, tensors: dict[str, Tensor]) -> None:
        """Add a checkpoint, then drop the one before it."""
        self._droppable += run_checkpoints(self.path)[-1:]
        policy = self.selfplay.policy
        save_checkpoint(self.path, self.config, policy, self.progress, tensors, self._modules, self._at_milestone)
        self._droppable = [old for old in self._droppable if not dropped(old)]
        if self._at_milestone:
            save_figure(learning_curves(read_metrics(self.path)), self.path / "curves.png")
        if self.spent == 1 and published_as(self.path).exists():  # a recipe's stage that was trained on
            publish(self.path)

    def outcome(self) -> Outcome:
        stopped = self.stopped or bool(ranks.total([self._stop.is_set()]).item())
        return Outcome(self.path, self.spent == 1, self.progress.hands, self.progress.seconds, stopped)
