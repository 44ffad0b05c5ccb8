"""What asking a language model has cost. The agent calls `spend`, and whoever asks it holds a `Meter`."""

import dataclasses
import operator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Usage:
    """What a language model was asked, and how it replied."""

    calls: int = 0
    """The requests that were answered. One that had to be repeated counts once."""
    prompt_tokens: int = 0
    """As the server reports them."""
    completion_tokens: int = 0
    """As the server reports them."""
    illegal_replies: int = 0
    """Replies that named no legal card."""
    cut_off_replies: int = 0
    """Those among them that were cut off at the limit of their tokens."""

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
