"""Every number that shapes a search."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class SearchSettings:
    """The defaults are those of the agent `search`. docs/search.md explains the method."""

    # How many deals are drawn.
    samples: int = 800  # at most, for one move
    ms: float | None = None  # the longest that a move takes
    first_round: int = 200
    doubling: bool = False  # each round is as large as all before it; otherwise, as the first
    largest_round: int = 4096  # which bounds the memory
    round_share: float = 0.8  # of the time that is left, which a round is sized for; rounds vary in speed

    # When a card is dropped.
    doubt: float = 1.5  # standard errors behind the best
    typical_gap: float = 0.0  # in points, of one imagined deal that keeps a few equal results from passing for proof

    # What a play-out is worth.
    game_worth: float = 40.0  # in points: winning a game that ends with this hand, against losing it

    # With a prior. A card's score is `value + weight * caution * log(probability)`, where
    # `weight = lasting_weight + noise_weight * (the standard error of its lead over the prior's favourite)`.
    first_trick: int = 1  # the prior alone chooses before it, in a pass, and where no card changes the points
    candidates: int = 4  # the most cards that are tried
    least_probability: float = 1e-6  # of a candidate; a confident policy is wrong often enough to be worth checking
    caution: float = 0.05
    lasting_weight: float = 1.0
    noise_weight: float = 0.0

    # With a network's beliefs.
    least_belief: float = 0.01  # no deal that the rules allow is ever ruled out
    watched_deals: int = 256  # to learn which cards the policy passes

    # With inference. A seat may play as the network does, or only loosely so; its own plays show which.
    inference: bool = False  # a deal counts as much as it explains the other seats' plays
    style_temperatures: tuple[float, ...] = (1.0, 4.0)
    style_noises: tuple[float, ...] = (0.02, 0.2)
    new_evidence: float = 0.45  # the power of a likelihood: the beliefs hold part of it, and it adds noise
    worth_playing: float = 2.0  # times the mean weight; a lighter deal is played out with a chance in proportion

    @property
    def seconds(self) -> float:
        """After which a move's play-outs stop. The rest of `ms` is for the step that is then under way."""
        return 0.95 * (self.ms or math.inf) / 1000
