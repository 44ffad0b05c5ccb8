"""Choosing which decisions to learn from. A backward pass costs more than playing, and most decisions teach little."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hearts_env.rows import Rows
from hearts_train.selfplay.rollout import Floats, shuffled_parts

_EVEN_PART = 0.25  # of the policy's sample: drawn evenly, which bounds the weights and feeds the belief head


@dataclass(frozen=True)
class Minibatch:
    policy_rows: Rows
    weights: Floats  # a weighted sum over `policy_rows` estimates the mean over all decisions, without bias
    even_rows: int  # this many of the first `policy_rows` are an even sample
    critic_rows: Rows  # an even sample


def keeping_chances(gradient_sizes: Floats, share: float) -> NDArray[np.float64]:
    """Each decision's chance to be learnt from: `share` on average, and within bounds in proportion to its gradient."""
    if share >= 1:
        return np.ones(len(gradient_sizes))
    sizes, low, high = gradient_sizes.astype(np.float64) + 1e-9, -30.0, 30.0
    for _ in range(16):  # bisect the scale's logarithm
        middle = (low + high) / 2
        chances = np.clip(np.exp(middle) * sizes, _EVEN_PART * share, 1)
        low, high = (middle, high) if chances.mean() < share else (low, middle)
    return chances


def minibatches(gradient_sizes: Floats, share: float, count: int, rng: np.random.Generator) -> Iterator[Minibatch]:
    """Split the decisions `count` ways, and keep `share` of each part."""
    chances = keeping_chances(gradient_sizes, share)
    for rows in shuffled_parts(len(gradient_sizes), count, rng):
        # The order is random, so a row's place in it serves as its draw.
        draws = np.arange(len(rows)) / len(rows)
        kept = rows[draws < chances[rows]]
        weights = 1 / np.ceil(chances[kept] * len(rows))
        even = int((draws < _EVEN_PART * share).sum())
        yield Minibatch(kept, weights.astype(np.float32), even, rows[draws < share])
