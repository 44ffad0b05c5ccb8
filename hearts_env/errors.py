"""Errors for bad input. The command line prints these as one line, without a traceback."""

import difflib
import numbers
import operator
from collections.abc import Iterable
from typing import Any, cast

import numpy as np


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


def real_number(name: str, value: Any, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not low <= cast(float, value) <= high:
        raise HeartsError(f"{name} must be a number from {low:g} to {high:g}, not {brief(value)}.")
    return float(value)


def switch(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise HeartsError(f"{name} must be true or false, not {brief(value)}.")
    return bool(value)
