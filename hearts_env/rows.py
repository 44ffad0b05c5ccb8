"""Picking rows of a batch."""

import operator
import sys
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hearts_env.errors import RowError, brief

Rows = NDArray[np.int64]
Index: TypeAlias = ArrayLike | slice  # row numbers, a mask or a slice


def picked_rows(index: Any, size: int, most: int = sys.maxsize) -> Rows:
    """The numbers of the rows that NumPy would pick; None picks all."""
    rows = np.arange(size, dtype=np.int64)
    try:
        if (wanted := operator.length_hint(index)) > most:
            raise ValueError(f"a batch holds at most {most:,} rows, not {wanted:,}")
        picked = rows if index is None else np.atleast_1d(rows[index])
    except (IndexError, TypeError, ValueError, OverflowError) as error:
        raise RowError(f"Cannot pick {brief(index)} from a batch of {size:,} rows: {error}.") from None
    if picked.ndim != 1:
        raise RowError(f"Rows are picked by a flat list of numbers, a mask or a slice, not by {brief(index)}.")
    return np.ascontiguousarray(picked)
