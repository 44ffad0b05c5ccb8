"""Drawing from SplitMix64 streams."""

from hearts_env.engine.intrinsics import count, shift_right, wrapping_add, wrapping_multiply
from hearts_env.engine.jit import inlined
from hearts_env.engine.sets import nth_card
from hearts_env.seeds import Streams

_INCREMENT = 0x9E3779B97F4A7C15 - (1 << 64)
_FIRST_MIX = 0xBF58476D1CE4E5B9 - (1 << 64)
_SECOND_MIX = 0x94D049BB133111EB - (1 << 64)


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
