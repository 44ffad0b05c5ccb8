"""Shuffling, and moving on to the next hand or game."""

from numpy.typing import ArrayLike

from hearts_env.cards import CARDS
from hearts_env.engine.intrinsics import load_byte, store_byte
from hearts_env.engine.jit import kernel
from hearts_env.engine.moves import begin_play
from hearts_env.engine.rng import random_below
from hearts_env.engine.scoring import hand_score
from hearts_env.engine.state import (
    CYCLE,
    CYCLE_LENGTH,
    CYCLE_POSITION,
    DEALER_STREAM,
    DECK,
    DIRECTION,
    HAND,
    HANDS_PLAYED,
    HOLD,
    LEGAL,
    PASSED,
    PASSING,
    PHASE,
    PLAYED,
    PLAYERS,
    PLAYING,
    PLAYS,
    SCORE,
    TURN,
    WIDTH,
    Rows,
    State,
    States,
    new_states,
)
from hearts_env.rules import Rules
from hearts_env.seeds import Streams


@kernel
def begin_hand(state: State) -> None:
    """Start a hand from the HAND, DIRECTION and SCORE fields, whatever else the state held."""
    for first, end in ((PHASE, HAND), (PASSED, SCORE), (PLAYS, WIDTH)):
        for field in range(first, end):
            state[field] = 0
    if state[DIRECTION] == HOLD:
        begin_play(state)
    else:
        state[PHASE] = PASSING
        state[LEGAL] = state[HAND]


@kernel
def deal(state: State) -> None:
    """Deal and start a hand, passing as the cycle says."""
    # A Fisher-Yates shuffle, in the bytes that will hold the plays.
    left = 0
    for card in range(CARDS):
        store_byte(state, PLAYS, left, card)
        left += state[DECK] >> card & 1
    hand_size, last, undealt = left // state[PLAYERS], state[PLAYERS] - 1, state[DECK]
    for seat in range(last):
        hand = 0
        for _ in range(hand_size):
            drawn = random_below(state, DEALER_STREAM, left)
            left -= 1
            hand |= 1 << load_byte(state, PLAYS, drawn)
            store_byte(state, PLAYS, drawn, load_byte(state, PLAYS, left))
        state[HAND + seat] = hand
        undealt ^= hand
    state[HAND + last] = undealt
    state[DIRECTION] = state[CYCLE] >> 2 * (state[CYCLE_POSITION] % state[CYCLE_LENGTH]) & 3
    begin_hand(state)


@kernel
def next_hand(state: State) -> None:
    """Add a finished hand to the scores and deal the game's next."""
    for seat in range(state[PLAYERS]):
        state[SCORE + seat] += hand_score(state, seat)
    state[HANDS_PLAYED] += 1
    state[CYCLE_POSITION] += 1
    deal(state)


@kernel
def next_episode(state: State, whole_games: bool) -> None:
    """Deal from zero scores. Single hands go on through the pass cycle; a game starts it again."""
    for seat in range(state[PLAYERS]):
        state[SCORE + seat] = 0
    state[HANDS_PLAYED] = 0
    state[CYCLE_POSITION] = 0 if whole_games else state[CYCLE_POSITION] + 1
    deal(state)


@kernel
def deal_all(states: States) -> None:
    for row in range(len(states)):
        deal(states[row])


def dealt_states(rules: Rules, dealer_streams: Streams, cycle_positions: ArrayLike) -> States:
    """One freshly dealt state per stream, each at its place in the pass cycle."""
    states = new_states(rules, dealer_streams)
    states[:, CYCLE_POSITION] = cycle_positions
    deal_all(states)
    return states


@kernel
def deal_on(states: States, rows: Rows, new_episode: bool, whole_games: bool) -> None:
    """Deal each of `rows` the next hand of its game, or the first of a new episode."""
    for index in range(len(rows)):
        if new_episode:
            next_episode(states[rows[index]], whole_games)
        else:
            next_hand(states[rows[index]])


@kernel
def take_back_passes(states: States) -> None:
    """Give the seats before the one on turn their passed cards back, and the turn to seat 0."""
    for row in range(len(states)):
        state = states[row]
        if state[PHASE] == PASSING:
            for seat in range(state[TURN]):
                state[HAND + seat] |= state[PASSED + seat]
                state[PASSED + seat] = 0
            state[TURN], state[LEGAL] = 0, state[HAND]


@kernel
def take_back_plays(states: States) -> None:
    for row in range(len(states)):
        state = states[row]
        if state[PHASE] == PLAYING:
            for seat in range(state[PLAYERS]):
                state[HAND + seat] |= state[PLAYED + seat]
            for first, end in ((PHASE, HAND), (PLAYED, SCORE), (PLAYS, WIDTH)):
                for field in range(first, end):
                    state[field] = 0
            begin_play(state)
