"""The "compact" observation, bit for bit as `observations/plain.py` writes it."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from hearts_env.cards import RANKS
from hearts_env.jax.table import HEARTS, JACK, QUEEN, Table, count, hearts_broken, incoming
from hearts_env.rules import DIRECTIONS, Rules

_POINT_BITS, _SCORE_BITS, _SCORE_STEPS = 16, 20, 8


def _word(flags: Array) -> Array:
    """Bool [..., n] as the lowest n bits of [...]."""
    return (flags << np.arange(flags.shape[-1], dtype=np.int32)).sum(-1, dtype=np.int32)


def _bits(*parts: tuple[Array, int]) -> Array:
    """The lowest `width` bits of each word of each `(words, width)`, in a row.

    XLA joins and unpacks bools one by one on a CPU. Joining words, and spreading four bits to four bytes with one
    product, is several times as fast.
    """
    joined, size = [jnp.uint32(0)], 0
    for words, width in parts:
        for word in (words.ravel() & (1 << width) - 1).astype(np.uint32):
            used, size = size % 32, size + width
            joined[-1] |= word << used
            if used + width >= 32:
                joined.append(word >> 32 - used)
    fours = jnp.stack(joined)[:, None] >> np.arange(0, 32, 4, dtype=np.uint32) & 15
    return jax.lax.bitcast_convert_type(fours * 0x204081 & 0x1010101, np.uint8).ravel()[:size] != 0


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
    return _bits(
        (sets, RANKS),
        (_word(table.voids)[clockwise], 4),
        (points, _POINT_BITS),
        ((1 << reached) - 1 | scores << _SCORE_STEPS, _SCORE_BITS),
        (_word(table.led), 4),
        (1 << table.direction, len(DIRECTIONS)),
        (jnp.stack([table.passing, hearts_broken(rules, table)]), 1),
    )
