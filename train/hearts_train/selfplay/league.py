"""The opponents that share the learner's games: named agents, and snapshots of the learner's past."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from hearts_agents.agent import LoadedAgent
from hearts_agents.neural.agent import NetworkAgent
from hearts_agents.neural.network import Policy, weights_of
from hearts_env.rules import Rules
from hearts_train.config.groups import LeagueSettings
from hearts_train.parallel import ranks
from hearts_train.selfplay.playing import LEARNER, Lineup

_OPPONENTS_PER_UPDATE = 2  # more would split the networks' batches into slivers
_MEMORY = 0.9  # of an opponent's margin, from one update that it plays to the next
_POINTS_PER_E_FOLD = 1.0  # an opponent that does this much better is drawn e times as often
_EVEN_SHARE = 0.2  # of the draws, so that no opponent's margin goes stale


class League:
    def __init__(self, settings: LeagueSettings, named: Sequence[LoadedAgent], rules: Rules, int8: bool) -> None:
        self.share, self.wanted_snapshots = (
            settings.league_share,
            settings.league_snapshots * bool(settings.league_share),
        )
        self.players, self.rules, self.int8 = list(named), rules, int8
        for agent in named:
            if isinstance(agent, NetworkAgent):
                agent.int8 |= int8
        self.margins = [0.0] * len(self.players)  # each one's recent margin over the learner
        self.snapshots: list[Policy] = []

    def add_snapshot(self, like: Policy, weights: Mapping[str, Tensor]) -> None:
        self.snapshots.append(Policy.with_weights(like.spec, self.rules, weights).to(like.device))
        self.players.append(NetworkAgent(self.snapshots[-1], self.rules, precision="int8" if self.int8 else "float32"))
        self.players[-1].name = f"snapshot_{len(self.snapshots)}"
        self.margins.append(0.0)

    def snapshot_if_due(self, policy: Policy, progress: float) -> None:
        if len(self.snapshots) < min(self.wanted_snapshots, int(progress * (self.wanted_snapshots + 1))):
            self.add_snapshot(policy, weights_of(policy))

    def weights(self) -> NDArray[np.float64]:
        odds = np.exp((np.array(self.margins) - max(self.margins)) / _POINTS_PER_E_FOLD)
        return (1 - _EVEN_SHARE) * odds / odds.sum() + _EVEN_SHARE / len(odds)

    def draw(self, games: int, rng: np.random.Generator) -> Lineup:
        """Who sits where for one hand. The learner has a seat in every game."""
        seats = self.rules.players
        if not self.players:
            return Lineup((), np.full((games, seats), LEARNER, np.int64))
        drawn = rng.choice(len(self.players), _OPPONENTS_PER_UPDATE, p=self.weights())
        for index in drawn:
            self.players[index].reseed(int(rng.integers(2**32)))
        given_away = rng.random((games, seats)) < self.share * seats / (seats - 1)
        given_away[np.arange(games), rng.integers(seats, size=games)] = False
        return Lineup(tuple(self.players), np.where(given_away, rng.choice(drawn, games)[:, None], LEARNER))

    def record(self, lineup: Lineup, points: NDArray[np.int64]) -> None:
        """Update each opponent's margin from the finished hands of all ranks."""
        if not self.players:
            return
        is_learner = lineup.seats == LEARNER
        margins = ((points * is_learner).sum(1) / is_learner.sum(1))[:, None] - points
        opponents, size = lineup.seats[~is_learner], len(self.players)
        sums, counts = ranks.total(
            [np.bincount(opponents, margins[~is_learner], size), np.bincount(opponents, None, size)]
        )
        for index in np.flatnonzero(counts):
            self.margins[index] = float(_MEMORY * self.margins[index] + (1 - _MEMORY) * sums[index] / counts[index])

    def metrics(self) -> dict[str, float]:
        return {f"league/{player.name}": margin for player, margin in zip(self.players, self.margins, strict=True)}
