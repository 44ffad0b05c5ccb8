"""Each seat's own trajectory, out of the interleaved moves of a game."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hearts_env.errors import HeartsError, real_array, real_number, shape_of, whole_numbers

Floats = NDArray[np.float32]


class SeatTrajectories:
    """Follows every seat through `T` steps of `n` games, such as those of a BatchEnv.

    A step's rewards are mostly for other seats, and a seat's next decision is seldom the next step. This gives each
    move what its own seat was paid. Every attribute and result is about the seat that moved at that step.

    Args:
        seats: int [T, n]: who moved at each step.
        rewards: float [T, n, seats]: what that step paid.
        done: bool [T, n]: whether that step ended the episode.

    Attributes:
        reward: float32 [T, n]: all that the seat is paid from this move up to its next one, or to the episode's end.
        next_step: int64 [T, n]: the step of its next move in this episode, or -1.
        last: bool [T, n]: this is its last move of an episode that has ended.
        complete: bool [T, n]: the move has a next step or is `last`. The others need steps after `T`.
        finished: bool [T, n]: the episode has ended, so the return is known.
    """

    def __init__(self, seats: ArrayLike, rewards: ArrayLike, done: ArrayLike) -> None:
        if len(shape := shape_of(rewards)) != 3:
            raise HeartsError(f"rewards must have the shape [steps, games, players], not {shape}.")
        steps, games, players = shape
        paid, ends = real_array("rewards", rewards, shape), real_array("done", done, shape[:2]).astype(bool)
        movers = whole_numbers("seats", real_array("seats", seats, shape[:2], "iu"), shape[:2], 0, players - 1)
        self.reward, self.next_step = np.empty(shape[:2], np.float32), np.empty(shape[:2], np.int64)
        self.finished = np.logical_or.accumulate(ends[::-1])[::-1].copy()
        owed, upcoming, self._games = np.zeros(shape[1:]), np.full(shape[1:], -1), np.arange(games)
        for step in reversed(range(steps)):
            owed[ends[step]], upcoming[ends[step]] = 0, -1
            owed += paid[step]
            mover = self._games, movers[step]
            self.reward[step], self.next_step[step] = owed[mover], upcoming[mover]
            owed[mover], upcoming[mover] = 0, step
        self.last = self.finished & (self.next_step < 0)
        self.complete = self.last | (self.next_step >= 0)

    def returns(self, gamma: float = 1.0) -> Floats:
        """float32 [T, n], discounted once for each of the seat's own moves. NaN where not `finished`."""
        return np.where(self.finished, self._sums(self.reward, real_number("gamma", gamma, 0, 1)), np.float32("nan"))

    def advantages(self, values: ArrayLike, gae_lambda: float = 0.95, gamma: float = 1.0) -> Floats:
        """float32 [T, n]: generalised advantage estimates, and 0 where the move is not `complete`.

        `values`, float [T, n], is the mover's value before each step. Add it to the result to get the critic's targets.
        """
        gamma, gae_lambda = real_number("gamma", gamma, 0, 1), real_number("gae_lambda", gae_lambda, 0, 1)
        now = real_array("values", values, self.reward.shape)
        later = np.where(self.next_step >= 0, now[self.next_step, self._games], 0)
        return self._sums(np.where(self.complete, self.reward + gamma * later - now, 0), gamma * gae_lambda)

    def _sums(self, terms: NDArray[np.floating], decay: float) -> Floats:
        sums = np.zeros((len(terms) + 1, len(self._games)), np.float32)  # the extra row is what step -1 reads
        for step in reversed(range(len(terms))):
            sums[step] = terms[step] + decay * sums[self.next_step[step], self._games]
        return sums[:-1]
