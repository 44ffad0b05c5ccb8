"""What one seat knows, and its conversion to and from an engine table."""

from dataclasses import dataclass

import numpy as np

from hearts_env.cards import card_name, card_number, card_set, cards_in
from hearts_env.engine.hidden import conceal
from hearts_env.engine.moves import giver, play_card, received
from hearts_env.engine.scoring import trick_points
from hearts_env.engine.table import (
    DIRECTION,
    HAND,
    HOLD,
    LEGAL,
    PASS_SIZE,
    PASSED,
    PASSING,
    PHASE,
    PLAY_COUNT,
    PLAYED,
    PLAYING,
    PLAYS,
    SCORE,
    TAKEN,
    TURN,
    Table,
    new_table,
)
from hearts_env.errors import HeartsError, whole_number
from hearts_env.rules import DIRECTIONS, Rules, as_rules

MAX_SCORE = 10**12


@dataclass(frozen=True, slots=True)
class SeatView:
    """All that an agent ever gets. Cards are sorted, and seats are absolute."""

    rules: Rules
    seat: int
    passing: bool
    pass_direction: str
    hand: tuple[int, ...]  # without the cards already chosen to pass
    legal: tuple[int, ...]  # empty off turn
    passed: tuple[int, ...]
    received: tuple[int, ...]  # empty until all have passed
    plays: tuple[tuple[int, int], ...]  # (seat, card), in order
    points: tuple[int, ...]  # per seat, from this hand's finished tricks
    scores: tuple[int, ...]  # per seat, before this hand

    @property
    def trick(self) -> tuple[tuple[int, int], ...]:
        """The plays of the unfinished trick."""
        return self.plays[len(self.plays) - len(self.plays) % self.rules.players :]


def plays_of(table: Table, players: int) -> tuple[tuple[int, int], ...]:
    played = table[PLAYED : PLAYED + players].tolist()
    player = {card: seat for seat, cards in enumerate(played) for card in cards_in(cards)}
    return tuple((player[card], card) for card in table[PLAYS:].tobytes()[: table[PLAY_COUNT]])


def view_of(table: Table, rules: Rules, seat: int) -> SeatView:
    fields = table.tolist()
    return SeatView(
        rules=rules,
        seat=seat,
        passing=fields[PHASE] == PASSING,
        pass_direction=DIRECTIONS[fields[DIRECTION]],
        hand=cards_in(fields[HAND + seat]),
        legal=cards_in(fields[LEGAL]) if fields[TURN] == seat else (),
        passed=cards_in(fields[PASSED + seat]),
        received=cards_in(received(table, seat)),
        plays=plays_of(table, rules.players),
        points=tuple(trick_points(table, taken) for taken in fields[TAKEN : TAKEN + rules.players]),
        scores=tuple(fields[SCORE : SCORE + rules.players]),
    )


def checked_scores(scores: object, players: int) -> list[int]:
    if not isinstance(scores, tuple | list | np.ndarray) or len(scores) != players:
        raise HeartsError(f"scores must hold one number for each of the {players} seats.")
    return [whole_number("A score", score, -MAX_SCORE, MAX_SCORE) for score in scores]


def table_of(view: SeatView) -> Table:
    """The concealed table that `view` describes. Anyone can build a SeatView, so it is checked on the way."""
    rules = as_rules(view.rules)
    seat = whole_number("seat", view.seat, 0, rules.players - 1)
    table = new_table(rules)
    table[DIRECTION] = rules.direction_code(view.pass_direction)
    table[SCORE : SCORE + rules.players] = checked_scores(view.scores, rules.players)
    hand, passed, incoming, legal = map(card_set, (view.hand, view.passed, view.received, view.legal))
    table[PHASE] = PASSING if view.passing else PLAYING
    played = _replay(table, view, rules)
    if hand & played or legal & ~hand or passed & hand or (hand | passed | incoming) & ~rules.deck:
        raise HeartsError("This view is impossible: a card is in two places, or is not in the deck.")
    own_plays = int(table[PLAYED + seat])
    dealt = hand | own_plays | (passed if view.passing else 0)
    if dealt.bit_count() != rules.hand_size or incoming & ~dealt:
        raise HeartsError(f"This view is impossible: its cards do not add up to a hand of {rules.hand_size}.")
    exchanged = 0 if table[DIRECTION] == HOLD else PASS_SIZE
    if view.passing:
        fits = exchanged and not played and not incoming and passed.bit_count() + bool(legal) <= PASS_SIZE
        fits = fits and (seat + 1 < rules.players or passed.bit_count() < PASS_SIZE)
    else:
        fits = passed.bit_count() == incoming.bit_count() == exchanged and not passed & own_plays
    if not fits:
        raise HeartsError("This view is impossible: its passed and received cards do not fit the pass direction.")
    table[PASSED + giver(table, seat)] = incoming
    table[HAND + seat], table[PASSED + seat], table[LEGAL] = hand, passed, legal
    if view.passing and not legal:
        # A view does not say how far the others have got, so take the earliest moment that fits.
        table[TURN] = seat + 1 if passed.bit_count() == PASS_SIZE else seat * bool(passed)
    elif legal and played and table[TURN] != seat:
        raise HeartsError("This view is impossible: it has legal cards, but it is another seat's turn.")
    elif legal:
        table[TURN] = seat
    conceal(table, seat)
    return table


def _replay(table: Table, view: SeatView, rules: Rules) -> int:
    played = 0
    for player, card in view.plays:
        card = card_number(card)
        if not played:
            table[TURN] = whole_number("A seat", player, 0, rules.players - 1)
        if player != table[TURN] or not (rules.deck & ~played) >> card & 1:
            raise HeartsError(f"This view is impossible: seat {player} cannot have played {card_name(card)} then.")
        played |= 1 << card
        play_card(table, card)
    return played
