"""The collected hands, as `selfplay` gives them to an algorithm."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hearts_agents.neural.features import Features
from hearts_env.game_batch import GameBatch
from hearts_env.rows import Rows
from hearts_env.view_batch import Flags, Integers, ViewBatch

Floats = NDArray[np.float32]
DUEL_TEMPERATURE = 4.0  # of the logits in a duel, so that an unlikely card is still drawn and still has a gradient


@dataclass(frozen=True)
class Duels:
    """Decisions for which two cards were played out in the true deal."""

    decision: Rows  # in the rollout
    cards: Integers  # [duels, 2]: the policy's favourite and a rival
    margins: Floats  # how much more the favourite paid the seat

    def __getitem__(self, rows: slice) -> "Duels":
        return Duels(self.decision[rows], self.cards[rows], self.margins[rows])


@dataclass(frozen=True)
class Rollout:
    """What an Algorithm learns from: one hand of each game, with the learner's `n` decisions in order of time.

    Moves that cannot change the points are left out. `len(rollout)` is `n`.
    """

    views: ViewBatch
    """What the seat knew at each decision."""
    features: Features
    """The network's inputs for `views`. `policy.logits(features[rows])` saves writing them again."""
    cards: Integers
    """int64 [n]: the cards chosen."""
    log_probabilities: Floats
    """float32 [n]: of `cards`, under the policy that chose them."""
    game: Rows
    """int64 [n]: the game that each decision was made in."""
    paid: Floats
    """float32 [n, seats]: the part of `rewards` that came before each decision."""
    true_positions: GameBatch
    """Each decision with all hands, so for a critic only."""
    finished: GameBatch
    """Each game at the end of its hand."""
    rewards: Floats
    """float32 [games, seats]: all that the hand paid."""
    learner_seats: Flags
    """bool [games, seats]: the seats that the learner played. The others went to the league."""

    duels: Duels | None = None
    """With the setting `duels`, for PPO."""

    def __len__(self) -> int:
        return len(self.cards)

    @property
    def returns(self) -> Floats:
        """float32 [n]: what the seat that made each decision was paid from then on."""
        return (self.rewards[self.game] - self.paid)[np.arange(len(self)), self.views.seat]

    def minibatches(self, count: int, rng: np.random.Generator) -> list[Rows]:
        """The rows 0 to n - 1, shuffled and split into `count` arrays, each int64 [about n / count]."""
        return shuffled_parts(len(self), count, rng)


def shuffled_parts(rows: int, count: int, rng: np.random.Generator) -> list[Rows]:
    """Always `count` parts, and none empty: every rank must take the same number of steps."""
    return np.array_split(np.resize(rng.permutation(rows), max(rows, count)), count)
