"""The "compact" and "history" observations, and the all-seeing state. Seats count clockwise from the observer."""

from hearts_env.cards import ALL_HEARTS, CARDS, JACK_OF_DIAMONDS, QUEEN_OF_SPADES, RANKS
from hearts_env.engine.hidden import player_of
from hearts_env.engine.intrinsics import count, load_byte, put
from hearts_env.engine.jit import inlined, kernel
from hearts_env.engine.moves import hearts_broken, received, seat_after
from hearts_env.engine.sets import has, suit_of
from hearts_env.engine.state import (
    DECK,
    DIRECTION,
    HAND,
    LED,
    MAX_SEATS,
    PASSED,
    PASSING,
    PHASE,
    PLAY_COUNT,
    PLAYED,
    PLAYERS,
    PLAYS,
    SCORE,
    SEAT_BITS,
    TAKEN,
    TARGET,
    TOP,
    TRICK,
    TURN,
    VOIDS,
    State,
)
from hearts_env.observations.layout import Out, Shapes, thermometer
from hearts_env.rules import Rules

_VOID_BITS = 4 * MAX_SEATS
_POINT_BITS = 16
_SCORE_BITS = 20
_SCORE_STEPS = 8


def compact_shapes(rules: Rules) -> Shapes:
    seats = rules.players
    return {
        "hand": (CARDS,),
        "passed": (CARDS,),
        "received": (CARDS,),
        "played": (seats, CARDS),
        "trick": (CARDS,),
        "voids": (seats, 4),
        "points": (seats, _POINT_BITS),
        "scores": (seats, _SCORE_BITS),
        "led_suit": (4,),
        "pass_direction": (4,),
        "passing": (1,),
        "hearts_broken": (1,),
    }


def history_shapes(rules: Rules) -> Shapes:
    return compact_shapes(rules) | {"plays": (rules.deck.bit_count(), rules.players + 4 + RANKS)}


def state_shapes(rules: Rules) -> Shapes:
    seats = rules.players
    return {"hands": (seats, CARDS), "passes": (seats, CARDS), "turn": (seats,)} | compact_shapes(rules)


@inlined
def _point_bits(taken: int) -> int:
    """A thermometer of hearts, then: took Q♠, took J♦, took a trick."""
    hearts = thermometer(count(taken & ALL_HEARTS))
    return hearts | has(taken, QUEEN_OF_SPADES) << 13 | has(taken, JACK_OF_DIAMONDS) << 14 | (taken != 0) << 15


@inlined
def _score_bits(score: int, target: int) -> int:
    """A thermometer in eighths of the target, then the score in two's complement, lowest bit first."""
    return thermometer(max(0, min(_SCORE_STEPS, score * _SCORE_STEPS // target))) | score << _SCORE_STEPS


@inlined
def _write_seats(state: State, seat: int, players: int, out: Out, at: int) -> int:
    """From "played" to "scores"."""
    trick = at + players * CARDS
    voids = put(out, trick, state[TRICK], CARDS)
    points = voids + players * 4
    scores = points + players * _POINT_BITS
    # One write for all the voids; with fewer than five seats, the points overwrite its excess.
    put(out, voids, state[VOIDS] >> 4 * seat | state[VOIDS] << 4 * (players - seat), _VOID_BITS)
    for place in range(players):
        other = seat + place - players * (seat + place >= players) & SEAT_BITS
        at = put(out, at, state[PLAYED + other], CARDS)
        points = put(out, points, _point_bits(state[TAKEN + other]), _POINT_BITS)
        if state[SCORE + other] == 0:
            scores = put(out, scores, 0, _SCORE_BITS)
        else:
            scores = put(out, scores, _score_bits(state[SCORE + other], state[TARGET]), _SCORE_BITS)
    return scores


@inlined
def write_compact(state: State, seat: int, out: Out, at: int) -> int:
    seat &= SEAT_BITS
    at = put(out, at, state[HAND + seat], CARDS)
    at = put(out, at, state[PASSED + seat], CARDS)
    at = put(out, at, received(state, seat), CARDS)
    # With a constant count, the loop over four seats is unrolled.
    at = (
        _write_seats(state, seat, 4, out, at)
        if state[PLAYERS] == 4
        else _write_seats(state, seat, state[PLAYERS], out, at)
    )
    led_suit = (state[LED] != 0) << suit_of(state[TOP])
    phase = led_suit | 16 << state[DIRECTION] | (state[PHASE] == PASSING) << 8 | hearts_broken(state) << 9
    return put(out, at, phase, 10)


@kernel
def write_history(state: State, seat: int, out: Out, at: int) -> int:
    at = write_compact(state, seat, out, at)
    players = state[PLAYERS]
    for index in range(count(state[DECK])):
        place, face = -1, 0
        if index < state[PLAY_COUNT]:
            card = load_byte(state, PLAYS, index)
            place = seat_after(state, player_of(state, card), players - seat)
            face = 1 << suit_of(card) | 16 << card % RANKS
        for other in range(players):
            out[at + other] = other == place
        at = put(out, at + players, face, 17)
    return at


@kernel
def write_state(state: State, out: Out) -> int:
    at = 0
    for field in (HAND, PASSED):
        for seat in range(state[PLAYERS]):
            at = put(out, at, state[field + seat], CARDS)
    for seat in range(state[PLAYERS]):
        out[at + seat] = seat == state[TURN]
    return write_compact(state, 0, out, at + state[PLAYERS])
