"""What each seat did in a finished hand."""

import numpy as np
from numpy.typing import NDArray

from hearts_env.cards import QUEEN, QUEEN_OF_SPADES
from hearts_env.game_batch import GameBatch
from hearts_env.kernels import (
    GONE,
    NOBODY,
    PLAY_COUNT,
    PLAYED,
    PLAYERS,
    PLAYS,
    TAKEN,
    TOP,
    TRICK,
    TURN,
    State,
    States,
    begin_hand,
    below,
    copy_state,
    kernel,
    legal_plays,
    load_byte,
    moon_shooter,
    new_state,
    play_card,
    player_of,
)

BEHAVIOURS = ("moons_shot", "moons_conceded", "queens_taken", "avoidable_queens")


@kernel
def _queen_was_avoidable(state: State, taker: int, replay: State) -> bool:
    """The taker saw Q♠ in the trick and could have ducked, or won it with her while it had another card."""
    copy_state(state, replay)
    begin_hand(replay)
    for index in range(state[PLAY_COUNT]):
        card = load_byte(state, PLAYS, index)
        replay[TURN] = player_of(state, card)
        if replay[TURN] == taker:
            legal = legal_plays(replay, state[PLAYED + taker] & ~replay[GONE])
            if card == QUEEN_OF_SPADES:
                return legal != QUEEN
            if replay[TRICK] & QUEEN:
                return legal & below(replay[TOP]) != 0
        play_card(replay, card)
    return False


@kernel
def _observe(states: States, replay: State, counts: NDArray[np.int64]) -> None:
    for row in range(len(states)):
        state = states[row]
        shooter = moon_shooter(state)
        for seat in range(state[PLAYERS]):
            took_queen = state[TAKEN + seat] & QUEEN != 0
            counts[row, seat, 0] = seat == shooter
            counts[row, seat, 1] = shooter != NOBODY and seat != shooter
            counts[row, seat, 2] = took_queen
            counts[row, seat, 3] = took_queen and seat != shooter and _queen_was_avoidable(state, seat, replay)


def behaviour_of(finished: GameBatch) -> NDArray[np.int64]:
    """[games, seats, BEHAVIOURS], each 0 or 1."""
    counts = np.empty((len(finished), finished.rules.players, len(BEHAVIOURS)), np.int64)
    _observe(finished._states, new_state(finished.rules), counts)
    return counts
