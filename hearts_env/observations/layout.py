"""Named slices of an observation, and the bit patterns that fill them."""

import math
from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from hearts_env.engine.jit import inlined

Shapes = dict[str, tuple[int, ...]]
Out = NDArray[Any]  # int8 or float32, which hold the same features since each is 0 or 1; or int64 tokens


def size_of(shapes: Mapping[str, tuple[int, ...]]) -> int:
    return sum(map(math.prod, shapes.values()))


def slices_of(shapes: Mapping[str, tuple[int, ...]]) -> dict[str, slice]:
    slices, start = {}, 0
    for name, shape in shapes.items():
        slices[name] = slice(start, start + math.prod(shape))
        start += math.prod(shape)
    return slices


@inlined
def thermometer(amount: int) -> int:
    """`amount` ones, for 0 to 62; writing fewer bits caps the count."""
    return (1 << amount) - 1
