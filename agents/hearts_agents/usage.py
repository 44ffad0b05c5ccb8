"""What asking a language model has cost. The agent calls `spend`, and whoever asks it holds a `Meter`."""

import dataclasses
import operator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Usage:
    calls: int = 0  # that were answered; a request that the client had to repeat counts once
    prompt_tokens: int = 0
    completion_tokens: int = 0
    illegal_replies: int = 0
    cut_off_replies: int = 0  # among the illegal ones

    def __add__(self, other: "Usage") -> "Usage":
        if not other:
            return self
        return Usage(*map(operator.add, dataclasses.astuple(self), dataclasses.astuple(other)))

    def __bool__(self) -> bool:
        return self.calls > 0


NO_USAGE = Usage()


class Meter:
    """Its `usage` is what this thread spends inside the `with` block, outside any inner meter."""

    usage = NO_USAGE

    def __enter__(self) -> Self:
        self._outer = _METER.set(self)
        return self

    def __exit__(self, *raised: object) -> None:
        _METER.reset(self._outer)


_METER: ContextVar[Meter | None] = ContextVar("meter", default=None)


def spend(usage: Usage) -> None:
    if meter := _METER.get():
        meter.usage += usage
