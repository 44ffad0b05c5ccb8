"""The "compact" observation, bit for bit as `observations/plain.py` writes it. docs/env.md gives the layout."""

import math

import jax.numpy as jnp
import numpy as np
from jax import Array

from hearts_env.cards import RANKS
from hearts_env.jax.table import HEARTS, JACK, QUEEN, Table, as_mask, count, hearts_broken, incoming
from hearts_env.rules import DIRECTIONS, Rules

_POINT_BITS, _SCORE_BITS, _SCORE_STEPS = 16, 20, 8


def _bits(words: Array, width: int) -> Array:
    return words[..., None] >> np.arange(width, dtype=np.int32) & 1 != 0


def compact(rules: Rules, table: Table, seat: Array) -> Array:
    """Bool [586] for four players."""
    clockwise = (seat + np.arange(rules.players)) % rules.players
    received = incoming(rules, table)[seat] * ~table.passing  # nobody sees incoming cards until all have passed
    sets = jnp.vstack([table.hands[seat], table.passed[seat], received, table.played[clockwise], table.trick])

    taken, scores = table.taken[clockwise], table.scores[clockwise]
    points = (1 << count(taken & HEARTS)) - 1
    for place, flag in enumerate((count(taken & QUEEN), count(taken & JACK), taken.any(1)), RANKS):
        points |= flag.astype(np.int32) << place
    # Thresholds, since eight times a score may not fit 32 bits.
    eighths = -(-np.arange(1, _SCORE_STEPS + 1, dtype=np.int64) * math.ceil(rules.target_score) // _SCORE_STEPS)
    reached = (scores[:, None] >= eighths.astype(np.int32)).sum(1, dtype=np.int32)
    parts = (
        as_mask(sets),
        table.voids[clockwise],
        _bits(points, _POINT_BITS),
        _bits((1 << reached) - 1 | scores << _SCORE_STEPS, _SCORE_BITS),
        table.led,
        table.direction == np.arange(len(DIRECTIONS)),
        table.passing,
        hearts_broken(rules, table),
    )
    return jnp.concatenate([part.ravel() for part in parts])
