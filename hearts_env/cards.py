"""Cards and card sets. A card is `13 * suit + rank`; a set of cards is an int with one bit per card."""

import operator
import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

from hearts_env.errors import HeartsError, brief

CARDS = 52
RANKS = 13
CLUBS, DIAMONDS, HEARTS, SPADES = range(4)
SUIT_NAMES = ("clubs", "diamonds", "hearts", "spades")
SUIT_SYMBOLS = "♣♦♥♠"
SUIT_LETTERS = "CDHS"
RANK_NAMES = ("2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K", "A")

TWO_OF_CLUBS = 0
TWO_OF_DIAMONDS = 13
JACK_OF_DIAMONDS = 22
QUEEN_OF_SPADES = 49

FULL_DECK = (1 << CARDS) - 1
ALL_CLUBS = (1 << RANKS) - 1
ALL_DIAMONDS = ALL_CLUBS << RANKS * DIAMONDS
ALL_HEARTS = ALL_CLUBS << RANKS * HEARTS
ALL_SPADES = ALL_CLUBS << RANKS * SPADES
JACK = 1 << JACK_OF_DIAMONDS
QUEEN = 1 << QUEEN_OF_SPADES
POINT_CARDS = ALL_HEARTS | QUEEN
LOW_SPADES = ALL_SPADES & (QUEEN - 1)
HIGH_SPADES = ALL_SPADES & ~LOW_SPADES & ~QUEEN


def _spellings() -> dict[str, int]:
    spellings = {}
    for card in range(CARDS):
        suit, rank = divmod(card, RANKS)
        for rank_text in {RANK_NAMES[rank], RANK_NAMES[rank].replace("10", "T")}:
            for suit_text in (SUIT_LETTERS[suit], SUIT_SYMBOLS[suit]):
                spellings[rank_text + suit_text] = spellings[suit_text + rank_text] = card
    return spellings


_SPELLINGS = _spellings()
_WORD = re.compile(r"(?:[^\W_]|[♣♦♥♠])+")
_NAME = re.compile("|".join(_SPELLINGS), re.IGNORECASE)
# What keyboards offer in place of a suit or a ten, and the invisible marks that phones add: variation selectors,
# the keycap of an emoji digit, joiners and direction marks.
_AS_TYPED = {"♣": "♧", "♦": "♢◆◇🔶🔷", "♥": "♡❤❣🖤🤍🧡💛💚💙💜🤎🩷💖💗", "♠": "♤", "10": "🔟"}
_AS_TYPED[""] = "\ufe0e\ufe0f\u20e3\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"
_PLAIN = {ord(sign): plain for plain, signs in _AS_TYPED.items() for sign in signs}


def plain_signs(text: str) -> str:
    return unicodedata.normalize("NFKC", text).translate(_PLAIN)


def card_name(card: int) -> str:
    """The name of a card from 0 to 51, such as "Q♠" for 49."""
    return RANK_NAMES[card % RANKS] + SUIT_SYMBOLS[card // RANKS]


def card_text(card: int) -> str:
    """In plain letters, such as QS."""
    return RANK_NAMES[card % RANKS] + SUIT_LETTERS[card // RANKS]


def card_names(cards: Iterable[int]) -> str:
    return " ".join(card_name(card) for card in cards)


def card_number(card: Any) -> int:
    """A Python or NumPy integer checked to be a card."""
    try:
        number = -1 if isinstance(card, bool) else operator.index(card)
    except TypeError:
        number = -1
    if not 0 <= number < CARDS:
        raise HeartsError(f"{brief(card)} is not a card: a card is a whole number from 0 to 51.")
    return number


def parse_card(card: object) -> int:
    """A card from its number, or from its name as people type it: QS, qs, Q♠, SQ, 10H, TH."""
    if not isinstance(card, str):
        return card_number(card)
    number = _SPELLINGS.get("".join(plain_signs(card).split()).upper())
    if number is None:
        raise HeartsError(f"{brief(card)} is not a card: write a rank and a suit, such as QS, 10H or 2♣.")
    return number


def _words(text: str) -> list[str]:
    """One for each card, whether they are set apart by any sign, run together as in 2C9D, or spaced as in Q ♠."""
    words: list[str] = []
    for word in _WORD.findall(plain_signs(text)):
        if words and words[-1].upper() not in _SPELLINGS and (words[-1] + word).upper() in _SPELLINGS:
            words[-1] += word
        else:
            names = _NAME.findall(word)
            words += names if "".join(names) == word else [word]
    return words


def parse_cards(cards: Any, what: str) -> tuple[int, ...]:
    """Cards from a list of numbers or names, or from names in one string."""
    if isinstance(cards, str):
        cards = _words(cards)
    elif isinstance(cards, bytes | Mapping) or not isinstance(cards, Iterable):
        raise HeartsError(f"{what.capitalize()} must be a list of cards, not {brief(cards)}.")
    parsed: list[int] = []
    try:
        for card in cards:
            parsed.append(parse_card(card))
    except HeartsError as error:
        raise HeartsError(f"Card {len(parsed) + 1} of {what}: {error}") from None
    return tuple(parsed)


def card_set(cards: Iterable[int]) -> int:
    bits = 0
    for card in cards:
        bits |= 1 << (card if type(card) is int and 0 <= card < CARDS else card_number(card))
    return bits


def cards_in(bits: int) -> tuple[int, ...]:
    cards = []
    while bits:
        lowest = bits & -bits
        cards.append(lowest.bit_length() - 1)
        bits ^= lowest
    return tuple(cards)
