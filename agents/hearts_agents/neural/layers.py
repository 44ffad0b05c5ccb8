"""The layers of the lean forward pass, on NumPy arrays. Outputs are padded on the right to whole panels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hearts_agents.neural.simd import (
    PANEL,
    SUM_PANELS,
    TILE_ROWS,
    add_listed_32,
    add_listed_64,
    add_listed_96,
    multiply_row,
    multiply_tile,
)
from hearts_env.engine.intrinsics import CACHE_LINE, lowest
from hearts_env.engine.jit import kernel, vectorised

Floats = NDArray[np.float32]
Words = NDArray[np.int64]  # [rows, words]: features that are 0 or 1, one bit each
_ROWS_IN_CACHE = 4 * TILE_ROWS
_ZERO_POINT = 128  # int8 products take unsigned inputs


def _panels(weight: NDArray[Any], width: int) -> NDArray[Any]:
    """[outputs, inputs] as [panels, inputs, width], on a cache line: the order in which the inner loops read it."""
    count, inputs = -(-len(weight) // width), weight.shape[1]
    padded = np.zeros((count * width, inputs), weight.dtype)
    padded[: len(weight)] = weight
    raw = np.empty(padded.nbytes + CACHE_LINE, np.uint8)
    panels = raw[-raw.ctypes.data % CACHE_LINE :][: padded.nbytes].view(weight.dtype).reshape(count, inputs, width)
    panels[:] = padded.reshape(count, width, inputs).transpose(0, 2, 1)
    return panels


class BitLayer:
    """A linear layer on features that are 0 or 1, as the sum of the weights of those that are set."""

    def __init__(self, weight: Floats, bias: Floats | None = None) -> None:
        width = next((width for width in SUM_PANELS if len(weight) % width == 0), SUM_PANELS[-1])
        self._panels = _panels(weight, width)
        self._bias = _padded(bias, len(self._panels) * width, np.float32)

    def __call__(self, words: Words) -> Floats:
        out = np.empty((len(words), len(self._bias)), np.float32)
        _add_rows(words, self._panels, self._bias, np.empty(64 * words.shape[1], np.int64), out)
        return out


class Linear:
    def __init__(self, weight: Floats, bias: Floats | None = None) -> None:
        self._panels = _panels(weight, PANEL)
        self._bias = _padded(bias, len(self._panels) * PANEL, np.float32)

    def __call__(self, inputs: Floats) -> Floats:
        out = np.empty((len(inputs), len(self._bias)), np.float32)
        _multiply(inputs, self._panels, self._bias, out)
        return out


class Int8Linear:
    """Each output's weights have a scale of their own, and so has each row of inputs."""

    def __init__(self, weight: Floats, bias: Floats | None = None) -> None:
        scales, self._inputs = np.abs(weight).max(1).clip(1e-30) / 127, weight.shape[1]
        rounded = np.zeros((len(weight), -(-self._inputs // 4) * 4), np.int8)
        rounded[:, : self._inputs] = np.rint(weight / scales[:, None])
        self._panels = _panels(rounded.view(np.int32), PANEL)
        width = len(self._panels) * PANEL
        self._start = _padded(-_ZERO_POINT * rounded.sum(1, np.int32), width, np.int32)
        self._scales, self._bias = _padded(scales, width, np.float32), _padded(bias, width, np.float32)

    def __call__(self, inputs: Floats) -> Floats:
        rounded, row_scales = (
            np.zeros((len(inputs), 4 * self._panels.shape[1]), np.uint8),
            np.empty(len(inputs), np.float32),
        )
        _quantise(inputs, self._inputs, inputs.view(np.int32), rounded, row_scales)
        sums, out = (
            np.empty((len(inputs), len(self._bias)), np.int32),
            np.empty((len(inputs), len(self._bias)), np.float32),
        )
        _multiply(rounded.view(np.int32), self._panels, self._start, sums)
        _rescale(sums, row_scales, self._scales, self._bias, out)
        return out


def _padded(values: NDArray[Any] | None, length: int, dtype: type) -> NDArray[Any]:
    padded: NDArray[Any] = np.zeros(length, dtype)
    if values is not None:
        padded[: len(values)] = values
    return padded


@kernel
def _add_rows(words: Words, panels: Floats, bias: Floats, listed: NDArray[np.int64], out: Floats) -> None:
    _, inputs, width = panels.shape
    for row in range(len(words)):
        found = 0
        for word in range(-(-inputs // 64)):  # a network may have no weights for the scores, which come last
            bits = words[row, word] & (-1 if inputs >= 64 * word + 64 else (1 << inputs % 64) - 1)
            while bits:
                listed[found] = 64 * word + lowest(bits)
                bits, found = bits & bits - 1, found + 1
        for panel in range(len(panels)):
            if width == 96:
                add_listed_96(listed, panels, bias, out, row, panel, found)
            elif width == 64:
                add_listed_64(listed, panels, bias, out, row, panel, found)
            else:
                add_listed_32(listed, panels, bias, out, row, panel, found)


@kernel
def _multiply(inputs: NDArray[Any], panels: NDArray[Any], start: NDArray[Any], out: NDArray[Any]) -> None:
    for first in range(0, len(inputs), _ROWS_IN_CACHE):
        end = min(first + _ROWS_IN_CACHE, len(inputs))
        tiled = end - (end - first) % TILE_ROWS
        for panel in range(len(panels)):
            for row in range(first, tiled, TILE_ROWS):
                multiply_tile(inputs, panels, start, out, row, panel, panels.shape[1])
            for row in range(tiled, end):
                multiply_row(inputs, panels, start, out, row, panel, panels.shape[1])


@vectorised
def _quantise(inputs: Floats, width: int, bits: NDArray[np.int32], rounded: NDArray[np.uint8], scales: Floats) -> None:
    for row in range(len(inputs)):
        # Sizes are ordered like their bits without the sign, and a maximum of integers is one that LLVM vectorises.
        largest = np.int32(1 << 23)
        for column in range(width):
            largest = max(largest, np.int32(bits[row, column] & 0x7FFFFFFF))
        scales[row] = max(np.int32(largest).view(np.float32), np.float32(1e-20)) / np.float32(127)
        factor = np.float32(1) / scales[row]
        for column in range(width):
            rounded[row, column] = np.int32(inputs[row, column] * factor + np.float32(_ZERO_POINT + 0.5))


@vectorised
def _rescale(sums: NDArray[np.int32], row_scales: Floats, scales: Floats, bias: Floats, out: Floats) -> None:
    for row in range(len(sums)):
        row_scale = row_scales[row]
        for column in range(sums.shape[1]):
            out[row, column] = np.float32(sums[row, column]) * row_scale * scales[column] + bias[column]
