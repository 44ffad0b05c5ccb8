"""Lambda-returns along each game's sequence of decisions."""

import numpy as np
from numpy.typing import NDArray

from hearts_env.kernels import kernel
from hearts_train.selfplay.rollout import Floats

NOT_PASSING = -1


@kernel
def _walk_back(
    game: NDArray[np.int64],
    passer: NDArray[np.int64],
    values: Floats,
    gae_lambda: float,
    ahead: Floats,
    returns: Floats,
) -> None:
    """ahead[game, 0] is the return to come in the play, and ahead[game, 1 + seat] that within the seat's pass."""
    for decision in range(len(game) - 1, -1, -1):
        chains, own = ahead[game[decision]], 1 + passer[decision]
        for seat in range(values.shape[1]):
            returns[decision, seat] = later = chains[own, seat]
            blended = (1 - gae_lambda) * values[decision, seat] + gae_lambda * later
            for chain in range(own, own + 1 if own else len(chains)):
                chains[chain, seat] = blended


def lambda_returns(
    game: NDArray[np.int64],
    values: Floats,
    rewards: Floats,
    gae_lambda: float,
    passer: NDArray[np.int64] | None = None,
) -> Floats:
    """Every seat's return [decisions, seats] after each decision, with gamma 1.

    Decisions are in order of time, `game` says where each was made, and `rewards` [games, seats] end the hands.
    All seats are tracked at every decision, so it makes no difference who acts next, or how often in a row.
    `passer` names the seat of each pass. Seats do not see each other's passes, so each is followed by the first play.
    """
    returns = np.empty_like(values)
    ahead = np.repeat(rewards.astype(np.float32)[:, None], 1 + rewards.shape[1], 1)
    _walk_back(game, np.full(len(game), NOT_PASSING) if passer is None else passer, values, gae_lambda, ahead, returns)
    return returns


def advantages_of(seat: NDArray[np.int64], values: Floats, returns: Floats) -> Floats:
    """How much better each decision turned out than expected, for the seat that made it."""
    return (returns - values)[np.arange(len(seat)), seat]
