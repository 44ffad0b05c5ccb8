"""The expert's thresholds and weights. `benchmarks/tune_expert.py` finds them by self-play."""

from dataclasses import dataclass
from typing import Any

import numpy as np

Weights = Any  # one record of `Tuning.record()`, which kernels read by field name


@dataclass(frozen=True)
class Tuning:
    # Passing: the card with the highest score goes. One rank is worth 1.
    queen_guards: float = 3.99  # low spades it takes to keep Q♠
    top_spade_guards: float = 5.0  # the same for K♠ and A♠
    pass_heart: float = 1.19
    pass_ace_of_hearts: float = 2.26  # on top of pass_heart
    pass_club: float = -0.3
    pass_to_void: float = 2.27
    pass_per_suit_card: float = -2.99
    pass_per_low_guard: float = -2.78
    pass_suit_floor: float = 1.7  # per rank of the suit's lowest card
    # Leading: the suit with the highest score is led.
    lead_win_risk: float = -9.01
    lead_queen_risk: float = -20.82
    lead_flush_queen: float = 17.16
    lead_own_guard: float = -8.79  # a spade that guards our Q♠
    lead_top_spade_guard: float = -9.86
    lead_heart: float = 0.07
    lead_per_suit_card: float = -1.79
    lead_short_with_queen: float = 6.6
    lead_last_exit: float = -4.01  # it leaves only high cards in the suit
    lead_per_void: float = 0.33
    lead_per_unseen: float = 1.35
    lead_high_unseen: float = 3.08  # unseen cards of a suit that make it safe to lead high, once Q♠ cannot fall
    lead_high: float = -0.13
    # Following.
    shed_unseen: float = 6.7  # unseen cards of the suit, per player still to come, that make it safe to play high
    shed_unseen_safe: float = 0.84
    shed_danger: float = 0.18  # how dangerous a card has to be to win a trick with it
    overtake_hope: float = 0.75  # least chance of being overtaken that makes us play low when we cannot duck
    # Discarding: the card with the highest score goes.
    discard_danger: float = 2.05
    discard_top_spade: float = 19.12
    discard_top_spade_guard: float = -3.24
    discard_heart: float = 8.66
    discard_spade_guard: float = -15.61
    discard_per_low_guard: float = -2.07
    discard_per_suit_card: float = -2.47
    discard_dead_suit: float = -11.43
    discard_suit_floor: float = 2.22
    # Moon shots. A loser is a trick that the hand would lose when played from the top.
    shoot_losers_passing: float = 3.05
    shoot_losers: float = 2.43
    shoot_losers_per_point: float = 0.19
    shoot_losers_per_card: float = -0.03
    shoot_heart_loser: float = 12.02
    shoot_longest_share: float = 0.52  # of a suit's unseen cards, in the longest opposing hand
    threat_level: float = 7.0
    threat_queen: float = 3.02  # a heart counts 1
    threat_per_trick: float = 0.3
    watch_level: float = 6.0  # from here on, keep the best heart as a stopper

    def record(self) -> np.ndarray[Any, np.dtype[np.void]]:
        fields = vars(self)
        return np.array([tuple(fields.values())], np.dtype([(name, np.float64) for name in fields], align=True))
