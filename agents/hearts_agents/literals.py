"""A user's options in JSON and TOML, which between them have no None, no tuple, and no key that is not text."""

import ast
from typing import Any

import numpy as np

from hearts_env.errors import HeartsError, brief

_TAG = "python_literal"


def plain_literal(value: Any) -> Any:
    """A copy made of Python's own types, with NumPy's numbers as Python's. Anything else could not be stored."""
    if isinstance(value, np.generic):
        return value.item()
    if type(value) is dict:
        return {plain_literal(key): plain_literal(item) for key, item in value.items()}
    if type(value) in (list, tuple, set):
        return type(value)(map(plain_literal, value))
    if value is None or type(value) in (bool, int, float, str):
        return value
    raise HeartsError(
        f"The option {brief(value)} cannot be saved with a run. Give a number, text, True, False, None, "
        "or a list, tuple or dict of those."
    )


def storable(value: Any) -> Any:
    """What those formats lack is written as {"python_literal": "(64, 64)"}."""
    if isinstance(value, list):
        return list(map(storable, value))
    if isinstance(value, dict) and all(isinstance(key, str) and key != _TAG for key in value):
        return {key: storable(item) for key, item in value.items()}
    return value if isinstance(value, bool | int | float | str) else {_TAG: repr(value)}


def restored(value: Any) -> Any:
    """The inverse of `storable`."""
    if isinstance(value, list):
        return list(map(restored, value))
    if not isinstance(value, dict):
        return value
    if _TAG not in value:
        return {key: restored(item) for key, item in value.items()}
    try:
        return ast.literal_eval(value[_TAG])
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        raise HeartsError(f"{brief(value[_TAG])} is not a Python literal.") from None
