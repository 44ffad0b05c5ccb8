"""The fields of a state: one row of int64 that holds a game's rules and all that has happened in it."""

import functools
import math

import numpy as np
from numpy.typing import NDArray

from hearts_env.rules import Rules

State = NDArray[np.int64]  # one row
States = NDArray[np.int64]  # [games, WIDTH]
Rows = NDArray[np.int64]  # indexes into a batch
Cards = NDArray[np.int64]
Seats = NDArray[np.int64]

MAX_SEATS = 5
SEAT_BITS = 7  # masking a seat with this spares Numba its check for a negative index

(
    PLAYERS,
    OPTIONS,  # the switches below
    DECK,
    TARGET,
    HAND_LIMIT,
    CYCLE,  # direction codes, two bits each
    CYCLE_LENGTH,
    DEALER_STREAM,  # random state for the deals
    CYCLE_POSITION,
    HANDS_PLAYED,  # in this game, before this hand
    DIRECTION,
    PHASE,
    TURN,
    LEGAL,  # the cards that TURN may choose
    PLAY_COUNT,
    GONE,  # all cards played, the current trick's too
    TRICK,  # the current trick's cards
    LED,  # all cards of the suit led, or 0 before the lead
    TOP,  # the card that is winning the trick
    WINNER,  # who played it
    VOIDS,  # bit 4 * seat + suit: the seat failed to follow that suit
    HAND,  # from here on, one word per seat
) = range(22)
PASSED = HAND + MAX_SEATS
PLAYED = PASSED + MAX_SEATS
TAKEN = PLAYED + MAX_SEATS
SCORE = TAKEN + MAX_SEATS  # before this hand
PLAYS = SCORE + MAX_SEATS  # this hand's cards in order of play, one byte each
WIDTH = PLAYS + 7

PASSING, PLAYING, HAND_OVER = range(3)
HOLD, LEFT, ACROSS, RIGHT = range(4)

(
    POINTS_ON_FIRST_TRICK,
    MUST_BREAK_HEARTS,
    QUEEN_BREAKS_HEARTS,
    QUEEN_LEADS_UNBROKEN,
    HEARTS_INSTEAD_OF_QUEEN,
    OPEN_WITH_ANY_CLUB,
    JACK_BONUS,
    NO_TRICK_BONUS,
    MOON_ADDS,
    MOON_SUBTRACTS,
    PLAY_ON_TIES,
) = (1 << bit for bit in range(11))


@functools.lru_cache(maxsize=64)
def _empty_state(rules: Rules) -> State:
    switches = {
        POINTS_ON_FIRST_TRICK: rules.points_on_first_trick,
        MUST_BREAK_HEARTS: rules.must_break_hearts,
        QUEEN_BREAKS_HEARTS: rules.queen_breaks_hearts,
        QUEEN_LEADS_UNBROKEN: rules.queen_leads_unbroken,
        HEARTS_INSTEAD_OF_QUEEN: rules.hearts_instead_of_queen,
        OPEN_WITH_ANY_CLUB: rules.open_with_any_club,
        JACK_BONUS: rules.jack_bonus,
        NO_TRICK_BONUS: rules.no_trick_bonus,
        MOON_ADDS: rules.moon == "add",
        MOON_SUBTRACTS: rules.moon == "subtract",
        PLAY_ON_TIES: rules.tie == "play_on",
    }
    state = np.zeros(WIDTH, np.int64)
    state[PLAYERS] = rules.players
    state[OPTIONS] = sum(switch for switch, on in switches.items() if on)
    state[DECK] = rules.deck
    state[TARGET] = math.ceil(rules.target_score)
    state[HAND_LIMIT] = rules.hand_limit
    state[CYCLE] = sum(rules.direction_code(word) << 2 * place for place, word in enumerate(rules.pass_cycle))
    state[CYCLE_LENGTH] = len(rules.pass_cycle)
    return state


def new_state(rules: Rules) -> State:
    """A state with its rules set and no cards dealt."""
    return _empty_state(rules).copy()


def new_states(rules: Rules, dealer_streams: NDArray[np.int64]) -> States:
    states = np.tile(_empty_state(rules), (len(dealer_streams), 1))
    states[:, DEALER_STREAM] = dealer_streams
    return states
