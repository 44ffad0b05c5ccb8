"""The opponents that share the learner's tables: named agents, and snapshots of the learner's past."""

import copy

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from hearts_agents.agent import BatchedAgent
from hearts_agents.arena.play import Player, Seating
from hearts_agents.loading import load
from hearts_agents.neural.agent import NetworkAgent
from hearts_agents.neural.network import Policy
from hearts_train.config import Config
from hearts_train.ranks import Ranks
from hearts_train.rollout import LEARNER

_OPPONENTS_PER_UPDATE = 2  # more would split the networks' batches into slivers
_MEMORY = 0.9  # of an opponent's margin, from one update that it plays to the next
_POINTS_PER_E_FOLD = 1.0  # an opponent that does this much better is drawn e times as often
_EVEN_SHARE = 0.2  # of the draws, so that no opponent's margin goes stale


class League:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.players = [Player(name, load(name, 0)) for name in config.league_agents] if config.league_share else []
        self.margins = [0.0] * len(self.players)  # each one's recent margin over the learner
        self.snapshots: list[Policy] = []

    def add_snapshot(self, policy: Policy) -> None:
        snapshot = copy.deepcopy(policy).requires_grad_(False)
        snapshot.zero_grad()
        self.snapshots.append(snapshot)
        self.players.append(Player(f"snapshot_{len(self.snapshots)}", NetworkAgent(snapshot, self.config.rules)))
        self.margins.append(0.0)

    def snapshot_if_due(self, policy: Policy, progress: float) -> None:
        wanted = self.config.league_snapshots if self.config.league_share else 0
        if len(self.snapshots) < min(wanted, int(progress * (wanted + 1))):
            self.add_snapshot(policy)

    def weights(self) -> NDArray[np.float64]:
        odds = np.exp((np.array(self.margins) - max(self.margins)) / _POINTS_PER_E_FOLD)
        return (1 - _EVEN_SHARE) * odds / odds.sum() + _EVEN_SHARE / len(odds)

    def seat(self, tables: int, rng: np.random.Generator) -> Seating:
        """Who sits where: LEARNER, or an index into `players`. The learner has a seat at every table."""
        seats = self.config.rules.players
        if not self.players:
            return np.full((tables, seats), LEARNER, np.int64)
        drawn = rng.choice(len(self.players), _OPPONENTS_PER_UPDATE, p=self.weights())
        for index in drawn:
            if isinstance(agent := self.players[index].agent, BatchedAgent):
                agent.reseed(int(rng.integers(2**32)))
        given_away = rng.random((tables, seats)) < self.config.league_share * seats / (seats - 1)
        given_away[np.arange(tables), rng.integers(seats, size=tables)] = False
        return np.where(given_away, rng.choice(drawn, tables)[:, None], LEARNER)

    def record(self, seating: Seating, points: NDArray[np.int64], ranks: Ranks) -> None:
        """Update each opponent's margin from the finished hands of all ranks."""
        if not self.players:
            return
        is_learner = seating == LEARNER
        margins = ((points * is_learner).sum(1) / is_learner.sum(1))[:, None] - points
        opponents, size = seating[~is_learner], len(self.players)
        sums, counts = ranks.total(
            [np.bincount(opponents, margins[~is_learner], size), np.bincount(opponents, None, size)]
        )
        for index in np.flatnonzero(counts):
            self.margins[index] = float(_MEMORY * self.margins[index] + (1 - _MEMORY) * sums[index] / counts[index])

    def metrics(self) -> dict[str, float]:
        return {f"league/{player.name}": margin for player, margin in zip(self.players, self.margins, strict=True)}

    def restore(self, template: Policy, snapshots: list[dict[str, Tensor]], margins: list[float]) -> None:
        for weights in snapshots:
            self.add_snapshot(template)
            self.snapshots[-1].load_state_dict(weights)
        self.margins = list(margins)
