"""The state of a self-play run, and one update of it: deal, play, learn."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from hearts_agents.neural.network import NetworkSpec
from hearts_env.cards import POINT_CARDS
from hearts_env.engine.dealing import dealt_tables
from hearts_env.engine.rng import derive_seed, new_streams
from hearts_env.engine.scoring import GOES_ON, settle
from hearts_env.engine.table import HANDS_PLAYED, SCORE, TAKEN, Tables
from hearts_env.errors import real_number, whole_number
from hearts_train.config import Config
from hearts_train.duels import draw_decisions, play_duels
from hearts_train.league import League
from hearts_train.ppo import Learner
from hearts_train.ranks import Ranks
from hearts_train.rollout import LEARNER, play_hands

# All randomness is derived from (seed, purpose, update, rank), so resuming needs no saved generator.
_WEIGHTS, _DEALS, _ACTIONS, _SHUFFLES = range(200, 204)
_WARM_UP_UPDATES = 5


@dataclass
class Progress:
    updates: int = 0
    hands: int = 0
    decisions: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    milestones: int = 0
    league_margins: list[float] = field(default_factory=list)

    def __post_init__(self) -> None:
        for name in ("updates", "hands", "decisions", "milestones"):
            whole_number(name, getattr(self, name), 0)
        for number in (self.seconds, self.cpu_seconds, *self.league_margins):
            real_number("A time or margin", number, -1e15, 1e15)

    def fraction(self, config: Config) -> float:
        """How much of the budget is spent."""
        spent = self.hands / config.hands if config.hands else self.seconds / (60 * (config.minutes or 0))
        return min(1.0, spent)


class SelfPlay:
    def __init__(self, config: Config, spec: NetworkSpec, ranks: Ranks) -> None:
        self.config, self.ranks = config, ranks
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(derive_seed(config.seed, _WEIGHTS))
            self.learner = Learner(config, spec, ranks)
        self.league = League(config)
        self.progress = Progress()
        # Each table's game so far: the seats' scores, then the hands played. All zero for single hands.
        self.games = np.zeros((config.tables, config.rules.players + 1), np.int64)

    def update(self) -> dict[str, float]:
        """Play one hand at every table and learn from it. Returns the metrics."""
        config, progress = self.config, self.progress
        key = progress.updates, self.ranks.rank
        rng = np.random.default_rng(derive_seed(config.seed, _SHUFFLES, *key))
        spent = progress.fraction(config)
        learning_rate = config.learning_rate * (1 - spent) * min(1, (progress.updates + 1) / _WARM_UP_UPDATES)
        entropy_weight = config.entropy + (config.final_entropy - config.entropy) * spent

        self.league.snapshot_if_due(self.learner.policy, spent)
        tables, seating = (
            self._deal(new_streams(config.seed, config.tables, _DEALS, *key)),
            self.league.seat(config.tables, rng),
        )
        stream = new_streams(config.seed, 1, _ACTIONS, *key)
        policy, opponents = self.learner.policy, self.league.players
        decisions = play_hands(policy, tables, seating, opponents, config.rules, stream)
        duels = None
        if config.duels:
            rows = draw_decisions(decisions.states, config.duels, rng)
            duels = play_duels(policy, decisions, rows, seating, opponents, config.rules, stream, self.learner.rewards)
        losses = self.learner.learn(decisions, tables, seating == LEARNER, learning_rate, entropy_weight, rng, duels)

        points, status = settle(tables)
        self.league.record(seating, points, self.ranks)
        if config.episode == "game":
            self.games += np.column_stack([points, np.ones(len(points), np.int64)])
            self.games[status != GOES_ON] = 0
        moons = (tables[:, TAKEN : TAKEN + config.rules.players] & POINT_CARDS == POINT_CARDS).any(1)
        means = losses | {"points": points[seating == LEARNER].mean(), "moon_rate": moons.mean()}
        *totals, decided = self.ranks.total([*means.values(), len(decisions.cards)]).tolist()
        progress.updates += 1
        progress.hands += config.tables * self.ranks.size
        progress.decisions += int(decided)
        metrics = {name: total / self.ranks.size for name, total in zip(means, totals, strict=True)}
        return metrics | {"learning_rate": learning_rate, "entropy_weight": entropy_weight} | self.league.metrics()

    def warm_up(self) -> None:
        """Compile the kernels, on a throwaway run."""
        config = self.config.updated({"tables": 4, "minibatches": 1, "league_share": 0.0})
        SelfPlay(config, self.learner.policy.spec, Ranks(self.ranks.device)).update()

    def _deal(self, streams: np.ndarray) -> Tables:
        in_rotation = np.arange(len(streams)) + self.progress.hands
        positions = self.games[:, -1] if self.config.episode == "game" else in_rotation
        tables = dealt_tables(self.config.rules, streams, positions)
        tables[:, SCORE : SCORE + self.config.rules.players] = self.games[:, :-1]
        tables[:, HANDS_PLAYED] = self.games[:, -1]
        return tables

    def state(self) -> tuple[Progress, dict[str, Tensor]]:
        """All that `restore` needs."""
        tensors = {f"learner.{name}": tensor for name, tensor in self.learner.state_dict().items()}
        for name, parameter in self.learner.named_parameters():
            tensors |= {
                f"optimiser.{name}.{key}": value for key, value in self.learner.optimiser.state[parameter].items()
            }
        for index, snapshot in enumerate(self.league.snapshots):
            tensors |= {f"league.{index}.{name}": tensor for name, tensor in snapshot.state_dict().items()}
        tensors["games"] = torch.from_numpy(self.games)
        return dataclasses.replace(self.progress, league_margins=list(self.league.margins)), tensors

    def restore(self, progress: Progress, tensors: Mapping[str, Tensor]) -> None:
        """Go on from a saved state. Every rank takes up the first rank's games, with deals of its own."""
        self.progress = progress
        self.learner.load_state_dict(under("learner.", tensors))
        for name, parameter in self.learner.named_parameters():
            saved = under(f"optimiser.{name}.", tensors)
            self.learner.optimiser.state[parameter] = {
                key: value.clone() if key == "step" else value.to(parameter.device, copy=True)
                for key, value in saved.items()
            }
        snapshots = [under(f"league.{index}.", tensors) for index in range(self.config.league_snapshots)]
        self.league.restore(self.learner.policy, list(filter(None, snapshots)), progress.league_margins)
        self.games = tensors["games"].numpy().copy()


def under(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}
