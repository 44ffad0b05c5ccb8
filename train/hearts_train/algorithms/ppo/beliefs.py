"""The targets of the policy's belief head: who really holds each hidden card."""

import numpy as np
from numpy.typing import NDArray

from hearts_agents.neural.features import belief_slot
from hearts_env.cards import CARDS
from hearts_env.game_batch import GameBatch
from hearts_env.kernels import HAND, PASSED, PASSING, PHASE, PLAYERS, TURN, States, kernel, lowest, seat_after, unseen

NOT_HIDDEN = -100  # the target that torch's cross-entropy ignores


@kernel
def _write_holders(states: States, holders: NDArray[np.int64]) -> None:
    for row in range(len(states)):
        state = states[row]
        hidden = unseen(state, state[TURN])
        for place in range(1, state[PLAYERS]):
            seat = seat_after(state, state[TURN], place)
            cards = state[HAND + seat] | (state[PASSED + seat] if state[PHASE] == PASSING else 0)
            while cards:
                holders[row, belief_slot(hidden, lowest(cards))] = place - 1
                cards &= cards - 1


def hidden_holders(games: GameBatch) -> NDArray[np.int64]:
    """[games, belief slot]: which opponent holds each card that the seat on turn cannot see."""
    holders = np.full((len(games), CARDS), NOT_HIDDEN, np.int64)
    _write_holders(games._states, holders)
    return holders
