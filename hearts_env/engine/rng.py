"""SplitMix64 streams. A stream is one int64 in an array, so it is copied and pickled with what it belongs to."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hearts_env.engine.intrinsics import count, shift_right, wrapping_add, wrapping_multiply
from hearts_env.engine.jit import inlined
from hearts_env.engine.sets import nth_card
from hearts_env.errors import whole_number

Streams = NDArray[np.int64]

_INCREMENT = 0x9E3779B97F4A7C15 - (1 << 64)
_FIRST_MIX = 0xBF58476D1CE4E5B9 - (1 << 64)
_SECOND_MIX = 0x94D049BB133111EB - (1 << 64)


def new_streams(seed: Any, size: int, *purpose: int) -> Streams:
    """Independent streams; each `purpose` gives others. A seed of None draws from the operating system."""
    entropy = None if seed is None else whole_number("seed", seed, 0)
    return np.random.SeedSequence(entropy, spawn_key=purpose).generate_state(size, np.uint64).view(np.int64)


def derive_seed(seed: int, *purpose: int) -> int:
    """A 32-bit seed, which any library accepts."""
    return int(new_streams(seed, 1, *purpose)[0]) & 0xFFFFFFFF


@inlined
def random_bits(streams: Streams, at: int) -> int:
    streams[at] = bits = wrapping_add(streams[at], _INCREMENT)
    bits = wrapping_multiply(bits ^ shift_right(bits, 30), _FIRST_MIX)
    bits = wrapping_multiply(bits ^ shift_right(bits, 27), _SECOND_MIX)
    return bits ^ shift_right(bits, 31)


@inlined
def random_below(streams: Streams, at: int, limit: int) -> int:
    """Uniform on 0..limit-1, for a limit up to 64; the bias is below 2**-50."""
    return shift_right(random_bits(streams, at), 8) * limit >> 56


@inlined
def random_fraction(streams: Streams, at: int) -> float:
    return shift_right(random_bits(streams, at), 11) * 2.0**-53


@inlined
def random_card(streams: Streams, at: int, cards: int) -> int:
    return nth_card(cards, random_below(streams, at, count(cards)))
