"""Small operations on card sets."""

import numpy as np

from hearts_env.cards import ALL_CLUBS, RANKS
from hearts_env.engine.intrinsics import count, lowest, shift_right, wrapping_multiply
from hearts_env.engine.jit import inlined

_ONE_PER_BYTE = 0x0101010101010101
# At 8 * byte + n: the place of the byte's nth set bit.
_NTH_IN_BYTE = np.array(
    [([place for place in range(8) if byte >> place & 1] + [0] * 8)[:8] for byte in range(256)], np.int8
).ravel()


@inlined
def suit_of(card: int) -> int:
    return card * 79 >> 10  # card // 13 for any card, without the signed division


@inlined
def suit_cards(suit: int) -> int:
    return ALL_CLUBS << RANKS * suit


@inlined
def same_suit(card: int) -> int:
    return suit_cards(suit_of(card))


@inlined
def below(card: int) -> int:
    """The lower cards of the same suit."""
    return same_suit(card) & ((1 << card) - 1)


@inlined
def above(card: int) -> int:
    """The higher cards of the same suit."""
    return same_suit(card) & ~((2 << card) - 1)


@inlined
def has(cards: int, card: int) -> bool:
    return cards >> card & 1 != 0


@inlined
def nth_card(cards: int, n: int) -> int:
    """The card with `n` others of the set below it. Branch-free, as random play spends most of its time here."""
    pairs = cards - (cards >> 1 & 0x5555555555555555)
    nibbles = (pairs & 0x3333333333333333) + (pairs >> 2 & 0x3333333333333333)
    running = wrapping_multiply((nibbles + (nibbles >> 4)) & 0x0F0F0F0F0F0F0F0F, _ONE_PER_BYTE)
    # Bit 6 of each byte ends up set where the running count exceeds n.
    start = lowest((running + (63 - n) * _ONE_PER_BYTE) & _ONE_PER_BYTE << 6) - 6
    skipped = count(cards & ((1 << start) - 1))
    return start + _NTH_IN_BYTE[(8 * (shift_right(cards, start) & 255) + n - skipped) & 2047]
