"""The fields of one state or of many, by name. With these, plain Python needs no offset.

An array that is returned is a window on the states, so writing to it changes them. Cards are sets, one bit each.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hearts_env.cards import CARDS
from hearts_env.engine.hidden import player_of
from hearts_env.engine.intrinsics import load_byte, put
from hearts_env.engine.jit import kernel
from hearts_env.engine.moves import giver, received
from hearts_env.engine.state import (
    CYCLE_POSITION,
    DEALER_STREAM,
    DIRECTION,
    HAND,
    HAND_OVER,
    HANDS_PLAYED,
    LEGAL,
    PASSED,
    PASSING,
    PHASE,
    PLAY_COUNT,
    PLAYED,
    PLAYERS,
    PLAYING,
    PLAYS,
    SCORE,
    TAKEN,
    TRICK,
    TURN,
    Rows,
    Seats,
    State,
    States,
)

Field = NDArray[np.int64]


def players(states: States) -> Field:
    return states[..., PLAYERS]


def turn(states: States) -> Field:
    return states[..., TURN]


def legal(states: States) -> Field:
    return states[..., LEGAL]


def trick(states: States) -> Field:
    return states[..., TRICK]


def play_count(states: States) -> Field:
    return states[..., PLAY_COUNT]


def direction(states: States) -> Field:
    """An index into DIRECTIONS."""
    return states[..., DIRECTION]


def cycle_position(states: States) -> Field:
    return states[..., CYCLE_POSITION]


def hand_number(states: States) -> Field:
    return states[..., HANDS_PLAYED]


def dealer_stream(states: States) -> Field:
    return states[..., DEALER_STREAM]


def hands(states: States, players: int) -> Field:
    return states[..., HAND : HAND + players]


def passed(states: States, players: int) -> Field:
    return states[..., PASSED : PASSED + players]


def played(states: States, players: int) -> Field:
    return states[..., PLAYED : PLAYED + players]


def taken(states: States, players: int) -> Field:
    return states[..., TAKEN : TAKEN + players]


def scores(states: States, players: int) -> Field:
    """Before this hand."""
    return states[..., SCORE : SCORE + players]


def passing(states: States) -> NDArray[np.bool_]:
    return states[..., PHASE] == PASSING


def hand_over(states: States) -> NDArray[np.bool_]:
    return states[..., PHASE] == HAND_OVER


def seat_on_turn(state: State) -> int:
    return state.item(TURN)


def legal_set(state: State) -> int:
    return state.item(LEGAL)


def cards_played(state: State) -> bytes:
    """In order."""
    return state[PLAYS:].tobytes()[: state.item(PLAY_COUNT)]


@kernel
def set_stage(state: State, direction: int, passing: bool, turn: int) -> None:
    state[DIRECTION], state[PHASE], state[TURN] = direction, PASSING if passing else PLAYING, turn


@kernel
def set_own_cards(state: State, seat: int, hand: int, passed: int, received: int, legal: int) -> None:
    state[PASSED + giver(state, seat)] = received
    state[HAND + seat], state[PASSED + seat], state[LEGAL] = hand, passed, legal


def played_by(state: State, seat: int) -> int:
    return state.item(PLAYED + seat)


def abandon(states: States, rows: Rows) -> None:
    """End the hands of `rows` where they stand."""
    states[rows, PHASE], states[rows, LEGAL] = HAND_OVER, 0


@kernel
def write_received(states: States, seats: Seats, sets: Field) -> None:
    for row in range(len(states)):
        sets[row] = received(states[row], seats[row])


@kernel
def write_plays(states: States, plays: NDArray[np.int64]) -> None:
    for row in range(len(states)):
        for index in range(states[row, PLAY_COUNT]):
            card = load_byte(states[row], PLAYS, index)
            plays[row, index, 0], plays[row, index, 1] = player_of(states[row], card), card


@kernel
def _write_masks(sets: Field, masks: NDArray[np.int8]) -> None:
    for row in range(len(sets)):
        put(masks[row], 0, sets[row], CARDS)


def as_masks(sets: Field) -> NDArray[np.bool_]:
    """Card sets of any shape as fresh arrays of bool, with a last axis of 52."""
    masks: NDArray[Any] = np.empty((sets.size, CARDS), np.int8)
    _write_masks(sets.flatten(), masks)
    return masks.view(np.bool_).reshape(*sets.shape, CARDS)
