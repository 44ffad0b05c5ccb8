"""Dataclasses that pydantic checks, with errors that name the setting, what it takes and what it got."""

import functools
import typing
from collections.abc import Callable
from typing import Any, TypeVar, dataclass_transform

import numpy as np
import pydantic

from hearts_env.errors import HeartsError, brief, unknown

Class = TypeVar("Class", bound=type)


def whole(low: int, high: int | None = None) -> Any:
    bounds = f"of at least {low}" if high is None else f"from {low:,} to {high:,}"
    return pydantic.Field(strict=True, ge=low, le=high, description=f"a whole number {bounds}")


def real(low: float, high: float) -> Any:
    return pydantic.Field(strict=True, ge=low, le=high, description=f"a number from {low:g} to {high:g}")


def exactly(description: str) -> Any:
    """No conversion: the value must have the field's own type."""
    return pydantic.Field(strict=True, description=description)


def described(description: str) -> Any:
    return pydantic.Field(description=description)


@dataclass_transform(frozen_default=True)
def checked_dataclass(key: str, frozen: bool = True) -> Callable[[Class], Class]:
    """`key` is what the errors call a field's name, such as "config key"."""

    def decorate(plain: Class) -> Class:
        cls: Any = pydantic.dataclasses.dataclass(plain, frozen=frozen, config={"extra": "forbid"})
        validating = cls.__init__

        @functools.wraps(validating)
        def initialise(self: Any, /, *values: Any, **named: Any) -> None:
            try:
                validating(self, *map(_plain, values), **{name: _plain(value) for name, value in named.items()})
            except pydantic.ValidationError as error:
                raise _explained(error, cls.__pydantic_fields__, key) from None

        cls.__init__ = initialise
        return cls

    return decorate


def _plain(value: Any) -> Any:
    """NumPy's scalars as Python's, and 1e6 as a whole number."""
    value = value.item() if isinstance(value, np.generic) else value
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**63 else value


def _explained(error: pydantic.ValidationError, fields: dict[str, Any], key: str) -> HeartsError:
    # A misspelt name also makes the right one missing, and is the better thing to report.
    first = min(error.errors(), key=lambda found: not found["type"].startswith("unexpected"))
    if isinstance(cause := first.get("ctx", {}).get("error"), HeartsError):
        return cause
    name = first["loc"][0] if first["loc"] else ""
    if isinstance(name, int) and name < len(fields):
        name = list(fields)[name]
    if name not in fields:
        return unknown(key, name, fields)
    field = fields[str(name)]
    if first["type"] == "missing" and len(first["loc"]) == 1:
        return HeartsError(f"The {key} {name!r} is missing.")
    if first["type"] == "literal_error":
        return unknown(str(name), first["input"], map(str, typing.get_args(field.annotation)))
    found = "" if first["type"] == "missing" else f", not {brief(first['input'])}"
    return HeartsError(f"{name} must be {field.description}{found}.")
