"""Errors for bad input. The command line prints these as one line, without a traceback."""

import difflib
import numbers
import operator
from collections.abc import Iterable
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray


class HeartsError(ValueError):
    """Input that cannot be used. The message names the cause."""


class IllegalMoveError(HeartsError):
    """A card that the rules do not allow now."""


class RowError(HeartsError, IndexError):
    """An index that picks no rows of a batch."""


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


def shape_of(value: Any) -> tuple[int, ...]:
    """`np.shape`, which also answers for a ragged list."""
    try:
        return np.shape(value)
    except (TypeError, ValueError):
        return (len(value),)


def real_array(name: str, value: Any, shape: tuple[int, ...], kinds: str = "biuf") -> NDArray[Any]:
    """`value` as an array of exactly `shape`, whose dtype is of one of NumPy's `kinds`."""
    try:
        array = np.asarray(value)
    except (TypeError, ValueError):  # ragged, or on another device
        array = np.empty(0, object)
    if array.shape != shape or (array.dtype.kind not in kinds and array.size):
        found = f"{array.dtype} of shape {array.shape}" if array.dtype != object else brief(value)
        wanted = f"{' x '.join(map(str, shape))} {'integers' if kinds == 'iu' else 'numbers'}"
        raise HeartsError(f"{name} must be {wanted}, not {found}.")
    return array


def whole_numbers(name: str, value: Any, shape: tuple[int, ...], low: int, high: int) -> NDArray[np.int64]:
    """A fresh array of `shape` within bounds. One row's value stands for all rows."""
    one_for_all = shape_of(value) == shape[1:]
    array = np.broadcast_to(real_array(name, value, shape[1:] if one_for_all else shape, "iu"), shape)
    if array.size and not low <= array.min() <= array.max() <= high:
        place = np.argwhere((array < low) | (array > high))[0]
        raise HeartsError(f"{name} must be from {low:,} to {high:,}, but row {place[0]} has {array[tuple(place)]}.")
    return np.array(array, np.int64, order="C")
