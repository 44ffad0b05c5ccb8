"""Marking a user's function as one that takes whole batches."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from hearts_env.errors import HeartsError, brief

Function = TypeVar("Function", bound=Callable[..., Any])


def batched(function: Function) -> Function:
    """Mark an encoder or a reward function as working on `n` games at once, which is far faster.

    An encoder then gets a ViewBatch, and returns numbers [n, size]. A reward function gets `points` and `scores` as
    int64 [n, seats] and `done` as bool [n, 1], and returns numbers [n, seats].
    """
    if not callable(function):
        raise HeartsError(f"@batched goes on a function, not on {brief(function)}.")
    # A plain function is marked in place, so that it still pickles by name. A method cannot be.
    marked = function if type(function) is type(batched) else functools.partial(function)
    vars(marked)["takes_batches"] = True
    return cast(Function, marked)


def is_batched(function: object) -> bool:
    if isinstance(function, functools.partial) and is_batched(function.func):
        return True
    return getattr(function, "takes_batches", False) is True
