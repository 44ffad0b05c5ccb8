"""Which legal cards make a difference. Of two neighbouring cards in one hand, either plays like the other."""

from hearts_agents.bots.expert.counting import bonus_jack
from hearts_env.cards import POINT_CARDS, QUEEN
from hearts_env.engine.intrinsics import count, highest, lowest
from hearts_env.engine.jit import inlined, kernel
from hearts_env.engine.moves import rule, unseen
from hearts_env.engine.sets import below, has
from hearts_env.engine.table import GONE, HAND, HAND_OVER, LEGAL, NO_TRICK_BONUS, PHASE, PLAYING, TRICK, TURN, Table


@kernel
def distinct_cards(view: Table) -> int:
    """The legal cards, less those that play exactly like the next lower one."""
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
def real_choices(view: Table) -> int:
    """The distinct cards in play, and all cards in a pass: those neighbours would end up in rival hands."""
    return distinct_cards(view) if view[PHASE] == PLAYING else view[LEGAL]


@inlined
def is_formality(view: Table) -> bool:
    """Whether a seat is on turn whose card cannot change the points: all play alike, or none are left to take."""
    at_stake = (POINT_CARDS | bonus_jack(view)) & (~view[GONE] | view[TRICK])
    decided = at_stake == 0 and not rule(view, NO_TRICK_BONUS)
    return view[PHASE] != HAND_OVER and (decided or count(real_choices(view)) == 1)
