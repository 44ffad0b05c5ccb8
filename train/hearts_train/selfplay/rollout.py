"""The seam between collecting and learning: what `selfplay` hands to an algorithm."""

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
    """One hand of each game, with the learner's decisions in order of time. Trivial moves are left out."""

    # One row for each decision.
    views: ViewBatch
    features: Features  # of `views`; `policy.logits(features[rows])` saves writing them again
    cards: Integers
    log_probabilities: Floats  # of `cards`, under the policy that chose them, in the precision that it had
    game: Rows  # the game that it was made in
    paid: Floats  # [decisions, seats]: the part of `rewards` that came before it
    true_positions: GameBatch  # with all hands, so for a critic only

    # One row for each game.
    finished: GameBatch
    rewards: Floats  # [games, seats]: all that the hand paid
    learner_seats: Flags  # [games, seats]

    duels: Duels | None = None

    def __len__(self) -> int:
        return len(self.cards)

    @property
    def returns(self) -> Floats:
        """What the seat that made each decision was paid from then on."""
        return (self.rewards[self.game] - self.paid)[np.arange(len(self)), self.views.seat]

    def minibatches(self, count: int, rng: np.random.Generator) -> list[Rows]:
        return shuffled_parts(len(self), count, rng)


def shuffled_parts(rows: int, count: int, rng: np.random.Generator) -> list[Rows]:
    """Always `count` parts, and none empty: every rank must take the same number of steps."""
    return np.array_split(np.resize(rng.permutation(rows), max(rows, count)), count)
