"""Lambda-returns along each table's sequence of decisions."""

import numpy as np
from numpy.typing import NDArray

from hearts_env.engine.jit import kernel

Floats = NDArray[np.float32]
NOT_PASSING = -1


@kernel
def _walk_back(
    table: NDArray[np.int64],
    passer: NDArray[np.int64],
    values: Floats,
    trace_decay: float,
    ahead: Floats,
    returns: Floats,
) -> None:
    """ahead[table, 0] is the return to come in the play, and ahead[table, 1 + seat] that within the seat's pass."""
    for decision in range(len(table) - 1, -1, -1):
        chains, own = ahead[table[decision]], 1 + passer[decision]
        for seat in range(values.shape[1]):
            returns[decision, seat] = later = chains[own, seat]
            blended = (1 - trace_decay) * values[decision, seat] + trace_decay * later
            for chain in range(own, own + 1 if own else len(chains)):
                chains[chain, seat] = blended


def lambda_returns(
    table: NDArray[np.int64],
    values: Floats,
    rewards: Floats,
    trace_decay: float,
    passer: NDArray[np.int64] | None = None,
) -> Floats:
    """Every seat's return [decisions, seats] after each decision, with gamma 1.

    Decisions are in order of time, `table` says where each was made, and `rewards` [tables, seats] end the hands.
    All seats are tracked at every decision, so it makes no difference who acts next, or how often in a row.
    `passer` names the seat of each pass: the seats pass side by side, so each one's leads straight to the play.
    """
    returns = np.empty_like(values)
    ahead = np.repeat(rewards.astype(np.float32)[:, None], 1 + rewards.shape[1], 1)
    _walk_back(
        table, np.full(len(table), NOT_PASSING) if passer is None else passer, values, trace_decay, ahead, returns
    )
    return returns


def advantages_of(seat: NDArray[np.int64], values: Floats, returns: Floats) -> Floats:
    """How much better each decision turned out than expected, for the seat that made it."""
    return (returns - values)[np.arange(len(seat)), seat]
