"""The expert's thresholds and weights. `benchmarks/tune_expert.py` finds them by self-play."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

Weights = Any  # one record of `Tuning.record()`, which kernels read by field name


@dataclass(frozen=True)
class Tuning:
    # Passing: the card with the highest score goes. One rank is worth 1.
    queen_guards: float = 4.42  # low spades it takes to keep Q♠
    top_spade_guards: float = 8.04  # the same for K♠ and A♠
    pass_heart: float = 0.96
    pass_ace_of_hearts: float = 1.48  # it stops moon shots
    pass_club: float = -0.14
    pass_to_void: float = 2.09
    pass_per_suit_card: float = -3.12
    pass_per_low_guard: float = -2.08
    pass_suit_floor: float = 0.82  # per rank of the suit's lowest card
    # Leading: the suit with the highest score is led.
    lead_win_risk: float = -4.52
    lead_queen_risk: float = -22.45
    lead_flush_queen: float = 8.49
    lead_own_guard: float = -5.31  # a spade that guards our Q♠
    lead_top_spade_guard: float = -4.73
    lead_heart: float = 0.06
    lead_per_suit_card: float = -1.29
    lead_short_with_queen: float = 4.22
    lead_last_exit: float = -2.37  # it leaves only high cards in the suit
    lead_per_void: float = 0.33
    lead_per_unseen: float = 0.66
    lead_high_unseen: float = 6.08  # unseen cards of a suit that make it safe to lead high, once Q♠ cannot fall
    lead_high: float = -0.1
    # Following.
    shed_unseen: float = 5.85  # unseen cards of the suit, per player still to come, that make it safe to play high
    shed_unseen_safe: float = 0.74
    shed_danger: float = 0.2  # how dangerous a card has to be to win a trick with it
    overtake_hope: float = 0.68  # least chance of being overtaken that makes us play low when we cannot duck
    # Discarding: the card with the highest score goes.
    discard_danger: float = -2.29
    discard_top_spade: float = 24.45
    discard_top_spade_guard: float = -1.36
    discard_heart: float = 5.53
    discard_spade_guard: float = -14.43
    discard_per_low_guard: float = -2.61
    discard_per_suit_card: float = -1.61
    discard_dead_suit: float = -8.85
    discard_suit_floor: float = 7.88
    # Moon shots. A loser is a trick that the hand would lose when played from the top.
    shoot_losers_passing: float = 3.28
    shoot_losers: float = 1.26
    shoot_losers_per_point: float = 0.19
    shoot_losers_per_card: float = 0.16
    shoot_heart_loser: float = 6.36
    shoot_longest_share: float = 0.45  # of a suit's unseen cards, in the longest opposing hand
    threat_level: float = 9.41
    threat_queen: float = 3.92  # a heart counts 1
    threat_per_trick: float = 0.35
    watch_level: float = 7.81  # from here on, keep the best heart as a stopper

    def record(self) -> np.ndarray[Any, np.dtype[np.void]]:
        fields = dataclasses.asdict(self)
        return np.array([tuple(fields.values())], np.dtype([(name, np.float64) for name in fields], align=True))
