"""The opponents that share the learner's games: named agents, and snapshots of the learner's past."""

import copy
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from hearts_agents.agent import BatchedAgent
from hearts_agents.neural.agent import NetworkAgent
from hearts_agents.neural.network import Policy
from hearts_agents.play_out import Player
from hearts_env.rules import Rules
from hearts_train.distributed import World
from hearts_train.selfplay.rollout import LEARNER, Lineup

_OPPONENTS_PER_UPDATE = 2  # more would split the networks' batches into slivers
_MEMORY = 0.9  # of an opponent's margin, from one update that it plays to the next
_POINTS_PER_E_FOLD = 1.0  # an opponent that does this much better is drawn e times as often
_EVEN_SHARE = 0.2  # of the draws, so that no opponent's margin goes stale


class League:
    def __init__(
        self,
        named: Sequence[Player],
        *,
        rules: Rules,
        num_envs: int,
        league_share: float,
        league_snapshots: int,
        int8: bool,
    ) -> None:
        self.rules, self.num_envs, self.share = rules, num_envs, league_share
        self.wanted_snapshots = league_snapshots if league_share else 0
        self.players, self.int8 = list(named), int8
        for player in named:
            if isinstance(player.agent, NetworkAgent):
                player.agent.int8 |= int8
        self.margins = [0.0] * len(self.players)  # each one's recent margin over the learner
        self.snapshots: list[Policy] = []

    def add_snapshot(self, policy: Policy) -> None:
        snapshot = copy.deepcopy(policy).requires_grad_(False)
        snapshot.zero_grad()
        self.snapshots.append(snapshot)
        self.players.append(
            Player(
                f"snapshot_{len(self.snapshots)}",
                NetworkAgent(snapshot, self.rules, precision="int8" if self.int8 else "float32"),
            )
        )
        self.margins.append(0.0)

    def snapshot_if_due(self, policy: Policy, progress: float) -> None:
        wanted = self.wanted_snapshots
        if len(self.snapshots) < min(wanted, int(progress * (wanted + 1))):
            self.add_snapshot(policy)

    def weights(self) -> NDArray[np.float64]:
        odds = np.exp((np.array(self.margins) - max(self.margins)) / _POINTS_PER_E_FOLD)
        return (1 - _EVEN_SHARE) * odds / odds.sum() + _EVEN_SHARE / len(odds)

    def draw(self, rng: np.random.Generator) -> Lineup:
        """Who sits where for one hand. The learner has a seat in every game."""
        games, seats = self.num_envs, self.rules.players
        if not self.players:
            return Lineup((), np.full((games, seats), LEARNER, np.int64))
        drawn = rng.choice(len(self.players), _OPPONENTS_PER_UPDATE, p=self.weights())
        for index in drawn:
            if isinstance(agent := self.players[index].agent, BatchedAgent):
                agent.reseed(int(rng.integers(2**32)))
        given_away = rng.random((games, seats)) < self.share * seats / (seats - 1)
        given_away[np.arange(games), rng.integers(seats, size=games)] = False
        return Lineup(tuple(self.players), np.where(given_away, rng.choice(drawn, games)[:, None], LEARNER))

    def record(self, lineup: Lineup, points: NDArray[np.int64], world: World) -> None:
        """Update each opponent's margin from the finished hands of all ranks."""
        if not self.players:
            return
        is_learner = lineup.seats == LEARNER
        margins = ((points * is_learner).sum(1) / is_learner.sum(1))[:, None] - points
        opponents, size = lineup.seats[~is_learner], len(self.players)
        sums, counts = world.total(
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
