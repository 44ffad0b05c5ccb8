"""Starting a hand from the cards, scores and pass direction that a user gives."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from hearts_env.cards import card_name, card_names, cards_in, parse_cards
from hearts_env.engine import fields
from hearts_env.engine.dealing import begin_hand
from hearts_env.engine.state import State
from hearts_env.errors import HeartsError, brief, whole_number
from hearts_env.rules import Rules

Deal = Sequence[Iterable[int | str] | str]  # each seat's cards, as numbers or names
MAX_SCORE = 10**12


def arrange(state: State, rules: Rules, deal: Deal | None, pass_direction: str | None, scores: object) -> None:
    """Replace what is given in a freshly dealt state. The cycle goes on from a direction that is part of it."""
    if deal is not None:
        fields.hands(state, rules.players)[:] = checked_deal(deal, rules)
    if scores is not None:
        fields.scores(state, rules.players)[:] = checked_scores(scores, rules.players)
    if pass_direction is not None and rules.direction_code(pass_direction) != fields.direction(state):
        fields.direction(state)[()] = rules.direction_code(pass_direction)
        if pass_direction in rules.pass_cycle:
            fields.cycle_position(state)[()] = rules.pass_cycle.index(pass_direction)
    begin_hand(state)


def checked_scores(scores: object, players: int) -> list[int]:
    if not isinstance(scores, tuple | list | np.ndarray) or getattr(scores, "ndim", 1) != 1 or len(scores) != players:
        raise HeartsError(f"scores must hold one number for each of the {players} seats.")
    return [whole_number("A score", score, -MAX_SCORE, MAX_SCORE) for score in scores]


def checked_deal(hands: Deal, rules: Rules) -> list[int]:
    """Each seat's cards as a set."""
    if isinstance(hands, str | Mapping) or not isinstance(hands, Iterable):
        raise HeartsError(f"A deal must be a list of hands, not {brief(hands)}.")
    seats = list(hands)
    if len(seats) != rules.players:
        raise HeartsError(f"A deal needs {rules.players} hands, one per seat, but this one has {len(seats)}.")
    dealt, sets = 0, []
    for seat, hand in enumerate(seats):
        cards = parse_cards(hand, f"seat {seat}'s hand")
        if len(cards) != rules.hand_size:
            raise HeartsError(f"In this deal seat {seat} has {len(cards)} cards, but needs {rules.hand_size}.")
        before = dealt
        for card in cards:
            if dealt >> card & 1:
                raise HeartsError(f"This deal has {card_name(card)} twice.")
            dealt |= 1 << card
        sets.append(dealt ^ before)
    if dealt != rules.deck:
        extra = card_names(cards_in(dealt & ~rules.deck))
        raise HeartsError(f"This deal has {extra}, which is out of the deck with {rules.players} players.")
    return sets
