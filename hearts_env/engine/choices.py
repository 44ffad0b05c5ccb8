"""Which legal cards make a difference. Two neighbouring cards in one hand are equivalent."""

import numpy as np
from numpy.typing import NDArray

from hearts_env.cards import POINT_CARDS, QUEEN
from hearts_env.engine.intrinsics import count, highest, lowest
from hearts_env.engine.jit import inlined, kernel
from hearts_env.engine.moves import rule, unseen
from hearts_env.engine.scoring import bonus_jack
from hearts_env.engine.sets import below, has
from hearts_env.engine.state import (
    GONE,
    HAND,
    HAND_OVER,
    LEGAL,
    NO_TRICK_BONUS,
    PHASE,
    PLAYING,
    TRICK,
    TURN,
    State,
    States,
)


@kernel
def distinct_cards(view: State) -> int:
    """The legal cards, less those that are equivalent to the next lower one."""
    live = view[HAND + view[TURN]] | unseen(view, view[TURN]) | view[TRICK]
    special = QUEEN | bonus_jack(view)
    distinct = left = view[LEGAL]
    while left:
        card = lowest(left)
        left &= left - 1
        if live & below(card):
            neighbour = highest(live & below(card))
            if has(view[LEGAL], neighbour) and not (has(special, card) or has(special, neighbour)):
                distinct ^= 1 << card
    return distinct


@inlined
def real_choices(view: State) -> int:
    """The distinct cards in play, and all cards in a pass: those neighbours would end up in rival hands."""
    return distinct_cards(view) if view[PHASE] == PLAYING else view[LEGAL]


@inlined
def is_trivial(view: State) -> bool:
    """Whether a seat is on turn whose card cannot change the points: all are equivalent, or none are left to take."""
    at_stake = (POINT_CARDS | bonus_jack(view)) & (~view[GONE] | view[TRICK])
    decided = at_stake == 0 and not rule(view, NO_TRICK_BONUS)
    return view[PHASE] != HAND_OVER and (decided or count(real_choices(view)) == 1)


@kernel
def write_distinct(views: States, in_passes: bool, sets: NDArray[np.int64]) -> None:
    for row in range(len(views)):
        sets[row] = distinct_cards(views[row]) if in_passes else real_choices(views[row])


@kernel
def write_trivial(views: States, trivial: NDArray[np.bool_]) -> None:
    for row in range(len(views)):
        trivial[row] = views[row, LEGAL] != 0 and is_trivial(views[row])
