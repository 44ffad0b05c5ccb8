"""The "tokens" observation: a seat's history of the hand as integers. docs/reference/observations.md has them."""

from hearts_env.cards import CARDS, card_name
from hearts_env.engine.hidden import player_of
from hearts_env.engine.intrinsics import count, load_byte, lowest
from hearts_env.engine.jit import inlined, kernel
from hearts_env.engine.moves import received, seat_after
from hearts_env.engine.state import (
    DECK,
    DIRECTION,
    HAND,
    HOLD,
    MAX_SEATS,
    PASSED,
    PLAY_COUNT,
    PLAYED,
    PLAYERS,
    PLAYS,
    SCORE,
    State,
)
from hearts_env.observations.layout import Out, Shapes
from hearts_env.rules import DIRECTIONS, PASS_SIZE, Rules

PADDING, FIRST_CARD = 0, 1
# A card's token is FIRST_CARD + 52 * event + card. The first events are plays, by the seat that many places clockwise.
EVENTS = (*(f"seat+{place} played" for place in range(MAX_SEATS)), "dealt", "passed", "received")
WAS_DEALT, WAS_PASSED, WAS_RECEIVED = range(MAX_SEATS, len(EVENTS))
_LOWEST_SCORE, _HIGHEST_SCORE = -300, 999

VOCABULARY = (
    "padding",
    *(f"{event} {card_name(card)}" for event in EVENTS for card in range(CARDS)),
    "no card",
    *(f"pass {direction}" for direction in DIRECTIONS),
    *(f"score {tens}" for tens in range(_LOWEST_SCORE, _HIGHEST_SCORE, 10)),
    *(f"plus {units}" for units in range(10)),
)
NO_CARD, _DIRECTION, _TENS, _UNITS = map(VOCABULARY.index, ("no card", "pass hold", "score 0", "plus 0"))


def tokens_shapes(rules: Rules) -> Shapes:
    return {
        "pass_direction": (1,),
        "scores": (rules.players, 2),
        "dealt": (rules.hand_size,),
        "passed": (PASS_SIZE,),
        "received": (PASS_SIZE,),
        "plays": (rules.deck.bit_count(),),
    }


@inlined
def _write_cards(event: int, cards: int, places: int, filler: int, out: Out, at: int) -> int:
    for place in range(places):
        out[at + place] = FIRST_CARD + CARDS * event + lowest(cards) if cards else filler
        cards &= cards - 1
    return at + places


@kernel
def write_tokens(state: State, seat: int, out: Out, at: int) -> int:
    players, deck = state[PLAYERS], count(state[DECK])
    out[at] = _DIRECTION + state[DIRECTION]
    at += 1
    for place in range(players):
        score = max(_LOWEST_SCORE, min(_HIGHEST_SCORE, state[SCORE + seat_after(state, seat, place)]))
        out[at], out[at + 1] = _TENS + score // 10, _UNITS + score % 10
        at += 2
    incoming = received(state, seat)
    dealt = (state[HAND + seat] | state[PASSED + seat] | state[PLAYED + seat]) & ~incoming
    # A hand without a pass fills those places, so that each part keeps its place and padding comes only at the end.
    filler = NO_CARD if state[DIRECTION] == HOLD else PADDING
    at = _write_cards(WAS_DEALT, dealt, deck // players, filler, out, at)
    at = _write_cards(WAS_PASSED, state[PASSED + seat], PASS_SIZE, filler, out, at)
    at = _write_cards(WAS_RECEIVED, incoming, PASS_SIZE, filler, out, at)
    for index in range(deck):
        out[at + index] = PADDING
    for index in range(state[PLAY_COUNT]):
        card = load_byte(state, PLAYS, index)
        out[at + index] = FIRST_CARD + CARDS * seat_after(state, player_of(state, card), players - seat) + card
    return at + deck
