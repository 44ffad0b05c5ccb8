"""The expert's thresholds and weights. `benchmarks/tune_expert.py` finds them by self-play."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

Weights = Any  # one record of `Tuning.record()`, which kernels read by field name


@dataclass(frozen=True)
class Tuning:
    # Passing: the card with the highest score goes. One rank is worth 1.
    queen_guards: float = 3.5  # low spades it takes to keep Q♠
    top_spade_guards: float = 3.5  # the same for K♠ and A♠
    pass_heart: float = 1.0
    pass_ace_of_hearts: float = -2.0  # it stops moon shots
    pass_club: float = 0.0
    pass_to_void: float = 3.0
    pass_per_suit_card: float = -0.5
    pass_per_low_guard: float = -1.0
    pass_suit_floor: float = 0.2  # per rank of the suit's lowest card
    # Leading: the suit with the highest score is led.
    lead_win_risk: float = -10.0
    lead_queen_risk: float = -10.0
    lead_flush_queen: float = 4.0
    lead_own_guard: float = -5.0  # a spade that guards our Q♠
    lead_top_spade_guard: float = -3.0
    lead_heart: float = 0.0
    lead_per_suit_card: float = -0.5
    lead_short_with_queen: float = 2.0
    lead_last_exit: float = -1.0  # it leaves only high cards in the suit
    lead_per_void: float = -1.0
    lead_per_unseen: float = 0.1
    lead_high_unseen: float = 8.5  # unseen cards of a suit that make it safe to lead high, with Q♠ out
    lead_high_unseen_safe: float = 6.5  # the same when Q♠ cannot fall on us
    lead_high: float = 0.0
    # Following.
    shed_unseen: float = 3.0  # unseen cards of the suit, per player still to come, that make it safe to play high
    shed_unseen_safe: float = 2.0
    shed_exits: float = 0.5  # exit cards it takes to win a clean trick by choice
    shed_danger: float = 0.2  # how dangerous a card has to be to win a trick with it
    overtake_hope: float = 0.3  # least chance of being overtaken that makes us play low when we cannot duck
    # Discarding: the card with the highest score goes.
    discard_danger: float = 10.0
    discard_top_spade: float = 12.0
    discard_top_spade_guard: float = -2.0
    discard_heart: float = 2.0
    discard_spade_guard: float = -6.0
    discard_per_low_guard: float = -2.0
    discard_per_suit_card: float = -0.3
    discard_dead_suit: float = -3.0
    discard_suit_floor: float = 4.0
    # Moon shots. A loser is a trick that the hand would lose when played from the top.
    shoot_losers_passing: float = 2.0
    shoot_losers: float = 1.0
    shoot_losers_per_point: float = 0.05
    shoot_losers_per_card: float = 0.0
    shoot_heart_loser: float = 2.0
    shoot_longest_share: float = 0.45  # of a suit's unseen cards, in the longest opposing hand
    threat_level: float = 6.0
    threat_queen: float = 3.0  # a heart counts 1
    threat_per_trick: float = 0.3
    watch_level: float = 2.0  # from here on, keep the best heart as a stopper

    def record(self) -> np.ndarray[Any, np.dtype[np.void]]:
        fields = dataclasses.asdict(self)
        return np.array([tuple(fields.values())], np.dtype([(name, np.float64) for name in fields], align=True))
