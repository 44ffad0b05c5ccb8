"""Which legal cards make a difference. Of two neighbouring cards in one hand, either plays like the other."""

from hearts_agents.bots.expert.counting import bonus_jack
from hearts_env.cards import QUEEN
from hearts_env.engine.intrinsics import highest, lowest
from hearts_env.engine.jit import inlined, kernel
from hearts_env.engine.moves import unseen
from hearts_env.engine.sets import below, has
from hearts_env.engine.table import HAND, LEGAL, PHASE, PLAYING, TRICK, TURN, Table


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
