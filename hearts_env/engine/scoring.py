"""Points, moon shots and the end of a game."""

import numpy as np
from numpy.typing import NDArray

from hearts_env.cards import ALL_HEARTS, JACK, POINT_CARDS, QUEEN
from hearts_env.engine.intrinsics import count
from hearts_env.engine.jit import inlined, kernel
from hearts_env.engine.moves import rule
from hearts_env.engine.table import (
    HAND_LIMIT,
    HANDS_PLAYED,
    JACK_BONUS,
    MOON_ADDS,
    MOON_SUBTRACTS,
    NO_TRICK_BONUS,
    PLAY_ON_TIES,
    PLAYERS,
    SCORE,
    TAKEN,
    TARGET,
    Table,
    Tables,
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
def trick_points(table: Table, cards: int) -> int:
    """What taking `cards` costs, moon shots aside."""
    return penalty_points(cards) + (JACK_POINTS if cards & JACK and rule(table, JACK_BONUS) else 0)


@kernel
def moon_shooter(table: Table) -> int:
    if rule(table, MOON_ADDS | MOON_SUBTRACTS):
        for seat in range(table[PLAYERS]):
            if table[TAKEN + seat] & POINT_CARDS == POINT_CARDS:
                return seat
    return NOBODY


@kernel
def hand_score(table: Table, seat: int) -> int:
    """What a finished hand adds to the seat's score."""
    taken = table[TAKEN + seat]
    points = trick_points(table, taken)
    shooter = moon_shooter(table)
    if shooter == NOBODY:
        return points + (NO_TRICK_POINTS if taken == 0 and rule(table, NO_TRICK_BONUS) else 0)
    if shooter == seat:
        return points - (ALL_POINTS if rule(table, MOON_ADDS) else 2 * ALL_POINTS)
    return points + (ALL_POINTS if rule(table, MOON_ADDS) else 0)


@kernel
def total_score(table: Table, seat: int) -> int:
    return table[SCORE + seat] + hand_score(table, seat)


@kernel
def leaders(table: Table) -> int:
    """The seats with the lowest total after a finished hand, one bit each."""
    best, seats = total_score(table, 0), 0
    for seat in range(table[PLAYERS]):
        total = total_score(table, seat)
        if total < best:
            best, seats = total, 0
        if total == best:
            seats |= 1 << seat
    return seats


@kernel
def game_status(table: Table) -> int:
    """Whether a game stops after this finished hand."""
    reached = False
    for seat in range(table[PLAYERS]):
        reached |= total_score(table, seat) >= table[TARGET]
    if reached and not (rule(table, PLAY_ON_TIES) and count(leaders(table)) > 1):
        return FINISHED
    return TRUNCATED if table[HANDS_PLAYED] + 1 >= table[HAND_LIMIT] else GOES_ON


@kernel
def _settle(tables: Tables, points: NDArray[np.int64], status: NDArray[np.int64]) -> None:
    for row in range(len(tables)):
        status[row] = game_status(tables[row])
        for seat in range(points.shape[1]):
            points[row, seat] = hand_score(tables[row], seat)


def settle(tables: Tables) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For finished hands: each seat's points [tables, seats], and each game's status."""
    points = np.empty((len(tables), tables[0, PLAYERS]), np.int64)
    status = np.empty(len(tables), np.int64)
    _settle(tables, points, status)
    return points, status
