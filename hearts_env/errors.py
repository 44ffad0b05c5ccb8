"""Errors for bad input. The command line prints these as one line, without a traceback."""

import difflib
import operator
from collections.abc import Iterable
from typing import Any


class HeartsError(ValueError):
    """Input that cannot be used; the message names the cause."""


class IllegalMoveError(HeartsError):
    """A card that the rules do not allow now."""


def brief(value: object, limit: int = 80) -> str:
    """A repr that stays readable whatever the input's size."""
    text = repr(value) if not (isinstance(value, int) and value.bit_length() > 256) else "a huge number"
    return text if len(text) <= limit else text[: limit - 3] + "..."


def nearest(name: object, known: Iterable[str]) -> str | None:
    matches = difflib.get_close_matches(name[:100].lower(), list(known), n=1) if isinstance(name, str) else []
    return matches[0] if matches else None


def unknown(kind: str, name: object, known: Iterable[str]) -> HeartsError:
    choices = list(known)
    guess = nearest(name, choices)
    hint = f" Did you mean {guess!r}?" if guess else ""
    return HeartsError(f"Unknown {kind} {brief(name)}.{hint} Choose from: {', '.join(choices) or 'none'}.")


def one_of(kind: str, name: object, known: Iterable[str]) -> str:
    choices = list(known)
    if not isinstance(name, str) or name not in choices:
        raise unknown(kind, name, choices)
    return str(name)


def whole_number(name: str, value: Any, low: int, high: int | None = None) -> int:
    """`value` as a plain int within bounds. NumPy integers pass; bools and floats do not."""
    try:
        number = None if isinstance(value, bool) else operator.index(value)
    except TypeError:
        number = None
    if number is None or number < low or (high is not None and number > high):
        bounds = f"of at least {low}" if high is None else f"from {low:,} to {high:,}"
        raise HeartsError(f"{name} must be a whole number {bounds}, not {brief(value)}.")
    return number
