"""Points, moon shots and the end of a game."""

import numpy as np
from numpy.typing import NDArray

from hearts_env.cards import ALL_HEARTS, JACK, POINT_CARDS, QUEEN
from hearts_env.engine.intrinsics import count
from hearts_env.engine.jit import inlined, kernel
from hearts_env.engine.moves import rule
from hearts_env.engine.state import (
    HAND_LIMIT,
    HAND_OVER,
    HANDS_PLAYED,
    JACK_BONUS,
    MOON_ADDS,
    MOON_SUBTRACTS,
    NO_TRICK_BONUS,
    PHASE,
    PLAY_ON_TIES,
    PLAYERS,
    SCORE,
    TAKEN,
    TARGET,
    State,
    States,
)

QUEEN_POINTS = 13
ALL_POINTS = 26
JACK_POINTS = -10
NO_TRICK_POINTS = -5
NOBODY = -1

GOES_ON, FINISHED, TRUNCATED = range(3)


@inlined
def penalty_points(cards: int) -> int:
    return count(cards & ALL_HEARTS) + QUEEN_POINTS * count(cards & QUEEN)


@inlined
def trick_points(state: State, cards: int) -> int:
    """What taking `cards` costs, moon shots aside."""
    return penalty_points(cards) + (JACK_POINTS if cards & JACK and rule(state, JACK_BONUS) else 0)


@kernel
def moon_shooter(state: State) -> int:
    if rule(state, MOON_ADDS | MOON_SUBTRACTS):
        for seat in range(state[PLAYERS]):
            if state[TAKEN + seat] & POINT_CARDS == POINT_CARDS:
                return seat
    return NOBODY


@kernel
def hand_score(state: State, seat: int) -> int:
    """What a finished hand adds to the seat's score."""
    taken = state[TAKEN + seat]
    points = trick_points(state, taken)
    shooter = moon_shooter(state)
    if shooter == NOBODY:
        return points + (NO_TRICK_POINTS if taken == 0 and rule(state, NO_TRICK_BONUS) else 0)
    if shooter == seat:
        return points - (ALL_POINTS if rule(state, MOON_ADDS) else 2 * ALL_POINTS)
    return points + (ALL_POINTS if rule(state, MOON_ADDS) else 0)


@kernel
def total_score(state: State, seat: int) -> int:
    return state[SCORE + seat] + hand_score(state, seat)


@kernel
def leaders(state: State) -> int:
    """The seats with the lowest total after a finished hand, one bit each."""
    best, seats = total_score(state, 0), 0
    for seat in range(state[PLAYERS]):
        total = total_score(state, seat)
        if total < best:
            best, seats = total, 0
        if total == best:
            seats |= 1 << seat
    return seats


@kernel
def game_status(state: State) -> int:
    """Whether a game stops after this finished hand."""
    reached = False
    for seat in range(state[PLAYERS]):
        reached |= total_score(state, seat) >= state[TARGET]
    if reached and not (rule(state, PLAY_ON_TIES) and count(leaders(state)) > 1):
        return FINISHED
    return TRUNCATED if state[HANDS_PLAYED] + 1 >= state[HAND_LIMIT] else GOES_ON


@inlined
def bonus_jack(state: State) -> int:
    """J♦ as a set, if it counts."""
    return JACK if rule(state, JACK_BONUS) else 0


@kernel
def write_trick_points(states: States, points: NDArray[np.int64]) -> None:
    for row in range(len(states)):
        for seat in range(points.shape[1]):
            points[row, seat] = trick_points(states[row], states[row, TAKEN + seat])


@kernel
def write_hand_points(states: States, points: NDArray[np.int64]) -> None:
    for row in range(len(states)):
        for seat in range(points.shape[1]):
            points[row, seat] = hand_score(states[row], seat) if states[row, PHASE] == HAND_OVER else 0


@kernel
def write_endings(states: States, over: NDArray[np.bool_], winners: NDArray[np.bool_]) -> None:
    """Whether each game is over, and the seats that won it; a truncated game has none."""
    for row in range(len(states)):
        status = game_status(states[row]) if states[row, PHASE] == HAND_OVER else GOES_ON
        over[row] = status != GOES_ON
        seats = leaders(states[row]) if status == FINISHED else 0
        for seat in range(winners.shape[1]):
            winners[row, seat] = seats >> seat & 1


@kernel
def write_moon_shooters(states: States, shooters: NDArray[np.int64]) -> None:
    for row in range(len(states)):
        shooters[row] = moon_shooter(states[row])
