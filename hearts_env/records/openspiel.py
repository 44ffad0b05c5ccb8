"""OpenSpiel's Hearts: its parameters, and its action histories. OpenSpiel itself is not needed for these."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from hearts_env.cards import CARDS, RANKS
from hearts_env.errors import HeartsError, whole_number
from hearts_env.records.record import HandRecord, Record
from hearts_env.rules import DIRECTIONS, PASS_SIZE, Rules, RulesLike, as_rules

ACTION_OF_CARD = tuple(4 * (card % RANKS) + card // RANKS for card in range(CARDS))
CARD_OF_ACTION = tuple(ACTION_OF_CARD.index(action) for action in range(CARDS))
_SEATS = 4
_SAME_SWITCHES = {
    "can_lead_any_club": "open_with_any_club",
    "jd_bonus": "jack_bonus",
    "avoid_all_tricks_bonus": "no_trick_bonus",
    "qs_breaks_hearts": "queen_breaks_hearts",
    "must_break_hearts": "must_break_hearts",
    "can_lead_hearts_instead_of_qs": "hearts_instead_of_queen",
}


def openspiel_parameters(rules: Rules) -> dict[str, bool]:
    """For `pyspiel.load_game("hearts", ...)`."""
    for name in ("players", "moon", "queen_leads_unbroken"):
        if getattr(rules, name) != getattr(Rules, name):
            raise HeartsError(f"OpenSpiel's Hearts cannot play {name}={getattr(rules, name)!r}.")
    return {theirs: getattr(rules, ours) for theirs, ours in _SAME_SWITCHES.items()} | {
        "no_pts_on_first_trick": not rules.points_on_first_trick,
        "pass_cards": set(rules.pass_cycle) != {"hold"},
    }


def rules_of_openspiel(parameters: Mapping[str, Any]) -> Rules:
    """From `game.get_parameters()`."""
    switches = {ours: parameters[theirs] for theirs, ours in _SAME_SWITCHES.items()}
    rules = Rules(points_on_first_trick=not parameters["no_pts_on_first_trick"], **switches)
    return rules if parameters["pass_cards"] else dataclasses.replace(rules, pass_cycle=("hold",))


def history_of(hand: HandRecord) -> list[int]:
    dealt = [card for round_of_cards in zip(*hand.deal, strict=True) for card in round_of_cards]
    return [DIRECTIONS.index(hand.pass_direction), *(ACTION_OF_CARD[card] for card in (*dealt, *hand.moves))]


def to_openspiel(record: Record) -> list[list[int]]:
    """One action history per hand: the pass direction, 52 cards dealt round the table, the passes, the plays."""
    openspiel_parameters(record.rules)
    return [history_of(hand) for hand in record.hands]


def from_openspiel(history: Sequence[int], rules: RulesLike = "standard", unfinished: bool = False) -> Record:
    """The hand that an action history plays, checked by a replay."""
    rules = as_rules(rules)
    openspiel_parameters(rules)
    if len(history) <= CARDS:
        raise HeartsError(
            f"The history is cut off: it has {len(history)} actions, and the deal alone takes {CARDS + 1}."
        )
    direction = DIRECTIONS[whole_number("Action 1, the pass direction,", history[0], 0, len(DIRECTIONS) - 1)]
    cards = tuple(
        CARD_OF_ACTION[whole_number(f"Action {place}", action, 0, CARDS - 1)]
        for place, action in enumerate(history[1:], 2)
    )
    dealt, moves, size = cards[:CARDS], cards[CARDS:], 0 if direction == "hold" else PASS_SIZE
    hand = HandRecord(
        direction,
        tuple(dealt[seat::_SEATS] for seat in range(_SEATS)),
        tuple(moves[seat * size : (seat + 1) * size] for seat in range(_SEATS)),
        moves[_SEATS * size :],
    )
    record = Record(rules, "hand", tuple(f"seat {seat}" for seat in range(_SEATS)), (hand,), unfinished=unfinished)
    record.replay()
    return record
