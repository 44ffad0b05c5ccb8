"""Lambda-returns along each table's sequence of decisions."""

import numpy as np
from numpy.typing import NDArray

from hearts_env.engine.jit import kernel

Floats = NDArray[np.float32]


@kernel
def _walk_back(table: NDArray[np.int64], values: Floats, trace_decay: float, ahead: Floats, returns: Floats) -> None:
    for decision in range(len(table) - 1, -1, -1):
        for seat in range(values.shape[1]):
            returns[decision, seat] = later = ahead[table[decision], seat]
            ahead[table[decision], seat] = (1 - trace_decay) * values[decision, seat] + trace_decay * later


def lambda_returns(table: NDArray[np.int64], values: Floats, rewards: Floats, trace_decay: float) -> Floats:
    """Every seat's return [decisions, seats] after each decision, with gamma 1.

    Decisions are in order of time, `table` says where each was made, and `rewards` [tables, seats] end the hands.
    All seats are tracked at every decision, so it makes no difference who acts next, or how often in a row.
    """
    returns = np.empty_like(values)
    _walk_back(table, values, trace_decay, rewards.astype(np.float32), returns)
    return returns


def advantages_of(seat: NDArray[np.int64], values: Floats, returns: Floats) -> Floats:
    """How much better each decision turned out than expected, for the seat that made it."""
    return (returns - values)[np.arange(len(seat)), seat]
