"""Finding the cards in a model's words. Each becomes one private character, which keeps later patterns simple."""

import html
import re
import unicodedata

from hearts_env.cards import (
    CARDS,
    QUEEN_OF_SPADES,
    RANK_NAMES,
    RANKS,
    SUIT_LETTERS,
    SUIT_NAMES,
    SUIT_SYMBOLS,
    plain_signs,
)

_FIRST = 0xE000
CARD = f"[{chr(_FIRST)}-{chr(_FIRST + CARDS - 1)}]"

_RANK_WORDS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "jack", "queen", "king", "ace")
_RANK_OF = {name.lower(): rank for names in (RANK_NAMES, _RANK_WORDS) for rank, name in enumerate(names)}
_RANK_OF |= {"t": 8, "deuce": 0, "knave": 9}
_SUIT_OF = {
    name.lower(): suit
    for suit, word in enumerate(SUIT_NAMES)
    for name in (word, word[:-1], SUIT_LETTERS[suit], SUIT_SYMBOLS[suit])
}

_SHORT, _LETTER, _SYMBOL = "(?:10|[2-9tjqka])", "[cdhs]", f"[{SUIT_SYMBOLS}]"
_RANK, _SUIT = f"(?:{'|'.join(sorted(_RANK_OF, key=len, reverse=True))})", "(?:club|diamond|heart|spade)s?"
_START, _END = r"(?<![a-z0-9])(?<![a-z]['’])", "(?![a-z0-9])"
_NOT_A_COUNT = r"(?<!seat )(?<!trick )(?<!player )(?<!card )"
# "The ace, king or queen of spades" names three cards.
_RANK_LIST = rf"{_NOT_A_COUNT}(?:{_RANK}(?:,? (?:and|or) |, |/)(?:the )?){{1,12}}"
_RANKS_OF_SUIT = re.compile(rf"{_START}((?:{_RANK_LIST})?{_RANK})[ -]of[ -]({_SUIT}{_END}|{_SYMBOL})", re.I)
_SURE = re.compile(
    rf"{_START}(?!a {_SYMBOL} [a-z]|a {_SYMBOL}(?-i:(?<=a .))){_NOT_A_COUNT}({_RANK}) ?({_SYMBOL})"
    rf"|{_START}(?!(?-i:[Aa][cdhs]|[Tt]h))({_SHORT})({_LETTER}){_END}"
    rf"|({_SYMBOL})({_SHORT}){_END}"
    rf"|{_START}(club|diamond|heart|spade) (jack|queen|king|ace){_END}",
    re.I,
)
# "As", "ah", "HQ" and "2 hearts" have other meanings too. They are cards only with no other word in their phrase.
_DOUBTFUL = re.compile(
    rf"{_START}(?:({_RANK})[ -]?({_SUIT})|({_SHORT})[ -]?({_LETTER})"
    rf"|({_LETTER})({_SHORT})|({_SUIT}|{_SYMBOL}) ({_RANK})){_END}",
    re.I,
)
_PHRASE = re.compile(
    r"(^|[.:=(\[{>]|\b(?:play|pass|lead|choose|discard|is)\b)([^\n.:=()\[\]{}<>]{1,100})(?=$|[.()\]}<])", re.I | re.M
)
_ONLY_CARDS = re.compile(rf"(?:\W|{CARD}|\b(?:and|or|the)\b)*", re.I)
_AS_FIELDS = re.compile(
    rf"""\b(?:rank|suit)["']?: ?["']?(\w+|{_SYMBOL})["']?,\s*["']?(?:rank|suit)["']?: ?["']?(\w+|{_SYMBOL})"""
)


def cards_marked(text: str) -> str:
    """`text` with each card that it names, in any spelling, as one of the characters `CARD`."""
    text = _RANKS_OF_SUIT.sub(_mark_ranks, _spelled_plainly(text))
    text = re.sub(r"\bblack (?:lady|maria)\b", chr(_FIRST + QUEEN_OF_SPADES), text, flags=re.I)
    text = _AS_FIELDS.sub(lambda found: f"card: {_mark(found)}", text)
    return _PHRASE.sub(_mark_doubtful, _SURE.sub(_mark, text))


def cards_of(marked: str) -> tuple[int, ...]:
    """In order, and each once."""
    return tuple(dict.fromkeys(ord(mark) - _FIRST for mark in re.findall(CARD, marked)))


def _spelled_plainly(text: str) -> str:
    """Without the escapes of JSON, HTML and LaTeX, and with words for Unicode's pictures of cards."""
    text = re.sub(r"\\u([0-9a-fA-F]{4})", lambda found: chr(int(found[1], 16)), text).replace("\\n", "\n")
    text = re.sub(r"&#?\w{1,8};", lambda found: html.unescape(found[0]), text)
    text = re.sub(r"\\(club|diamond|heart|spade)suit ?", lambda found: SUIT_SYMBOLS[_SUIT_OF[found[1]]], text)
    text = re.sub(r"\\(?:text|math)\w{0,8} ?\{([^{}]{0,80})\}", r"\1", text)
    text = re.sub(r"\\[ ,;!()\[\]]|\\q?quad|[$~]|_", " ", text)
    text = re.sub("[\U0001f0a0-\U0001f0df]", lambda found: f" {unicodedata.name(found[0], '')[13:]} ", text)
    return re.sub(r"[^\S\n]+", " ", re.sub(CARD, " ", plain_signs(text)))


def _card(*names: str) -> str:
    """From a rank and a suit in either order."""
    for rank, suit in (names, names[::-1]):
        if rank.lower() in _RANK_OF and suit.lower() in _SUIT_OF:
            return chr(_FIRST + RANKS * _SUIT_OF[suit.lower()] + _RANK_OF[rank.lower()])
    return " ".join(names)


def _mark(found: re.Match[str]) -> str:
    return _card(*filter(None, found.groups()))


def _mark_ranks(found: re.Match[str]) -> str:
    return re.sub(rf"\b{_RANK}\b", lambda rank: _card(rank[0], found[2]), found[1], flags=re.I)


def _mark_doubtful(phrase: re.Match[str]) -> str:
    marked = _DOUBTFUL.sub(_mark, phrase[2])
    return phrase[1] + marked if _ONLY_CARDS.fullmatch(marked) else phrase[0]
