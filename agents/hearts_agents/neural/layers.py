"""The layers of the compiled forward pass: their weights as its kernels read them, and those kernels.

Outputs are padded on the right to whole panels, and any array may have longer rows than its layer needs.
"""

from collections.abc import Sequence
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
from hearts_env.kernels import CACHE_LINE, kernel, lowest, put, vectorised

Floats = NDArray[np.float32]
Words = NDArray[np.int64]  # [rows, words]: features that are 0 or 1, one bit each
Int8 = tuple[NDArray[np.int32], NDArray[np.int32], Floats]  # panels, what each sum starts from, and the outputs' scales
# Linear layers of one shape, stacked: biases, and weights in float32 or in int8. Numba drops the code for the None.
Layers = tuple[Floats, Floats | None, Int8 | None]
STRIP = 4 * TILE_ROWS  # rows that go through all layers together, while they are in the processor's cache
_BYTES, _SUMS, _ROW_SCALES, SCRATCH = range(4)  # the arrays that a layer works in, and their number
_ZERO_POINT = 128  # int8 products take unsigned inputs


def _panels(weights: NDArray[Any], width: int) -> NDArray[Any]:
    """[layers, outputs, inputs] as [layers, panels, inputs, width], on a cache line: as the inner loops read it."""
    padded = _padded(weights.swapaxes(1, 2), width)
    layers, inputs, outputs = padded.shape
    raw = np.empty(padded.nbytes + CACHE_LINE, np.uint8)
    aligned = raw[-raw.ctypes.data % CACHE_LINE :][: padded.nbytes].view(weights.dtype)
    panels = aligned.reshape(layers, outputs // width, inputs, width)
    panels[:] = padded.reshape(layers, inputs, outputs // width, width).swapaxes(1, 2)
    return panels


def _padded(values: NDArray[Any], multiple: int) -> NDArray[Any]:
    """With zeros along the last axis."""
    padded = np.zeros((*values.shape[:-1], -(-values.shape[-1] // multiple) * multiple), values.dtype)
    padded[..., : values.shape[-1]] = values
    return padded


def _int8_layers(weights: Floats, biases: Floats, on_bits: bool) -> Layers:
    """Each output's weights have a scale of their own."""
    scales = np.abs(weights).max(2).clip(1e-30) / np.float32(127)
    scaled = weights / scales[:, :, None]
    # Neighbouring bits are often set together. Rounding the weights' running sum makes their errors cancel.
    whole = np.diff(np.rint(scaled.cumsum(2)), prepend=0).clip(-127, 127) if on_bits else np.rint(scaled)
    rounded = _padded(whole.astype(np.int8), 4)
    start = (0 if on_bits else -_ZERO_POINT) * rounded.sum(2, np.int32)
    int8 = _panels(rounded.view(np.int32), PANEL), _padded(start, PANEL), _padded(scales, PANEL)
    return _padded(biases, PANEL), None, int8


def dense_layers(weights: Sequence[Floats] | Floats, biases: Sequence[Floats] | Floats, int8: bool = False) -> Layers:
    """For `run_dense`."""
    if int8:
        return _int8_layers(np.array(weights), np.array(biases), on_bits=False)
    return _padded(np.array(biases), PANEL), _panels(np.array(weights), PANEL), None


def bit_layer(weight: Floats, bias: Floats, int8: bool = False) -> Layers:
    """For `run_on_bits`. In float32 it sums the weights of the features that are set."""
    if int8:
        return _int8_layers(weight[None], bias[None], on_bits=True)
    width = next((width for width in SUM_PANELS if len(weight) % width == 0), SUM_PANELS[-1])
    return _padded(bias[None], width), _panels(weight[None], width), None


def outputs_of(layers: Layers) -> int:
    """With the padding."""
    return layers[0].shape[1]


def row_length(*stacks: Layers) -> int:
    """Of a scratch array that serves all these layers. The odd length keeps its rows apart in the cache."""
    panels = [int8[0] if int8 else floats for _, floats, int8 in stacks]
    longest = max(*map(outputs_of, stacks), *(each.shape[2] for each in panels if each is not None))
    return -(-longest // 64) * 64 + 16


def dense(layers: Layers, inputs: Floats) -> Floats:
    """The first of `layers` on a whole batch."""
    out = np.empty((len(inputs), outputs_of(layers)), np.float32)
    _dense_in_strips(inputs, layers, np.empty((SCRATCH, STRIP, row_length(layers)), np.float32), out)
    return out


@kernel
def _dense_in_strips(inputs: Floats, layers: Layers, scratch: Floats, out: Floats) -> None:
    for first in range(0, len(inputs), STRIP):
        run_dense(inputs[first : first + STRIP], inputs.shape[1], *layers, 0, scratch, out[first : first + STRIP])


@kernel
def run_dense(
    inputs: Floats,
    width: int,
    biases: Floats,
    floats: Floats | None,
    int8: Int8 | None,
    layer: int,
    scratch: Floats,
    out: Floats,
) -> None:
    """Rows of `width` inputs. In int8 they are at most a strip, and each has a scale of its own."""
    if floats is not None:
        _multiply(inputs, floats[layer], biases[layer], out)
    if int8 is not None:
        _quantise(inputs, width, inputs.view(np.int32), scratch[_BYTES].view(np.uint8), scratch[_ROW_SCALES, 0])
        _multiply_bytes(len(inputs), biases, int8, layer, scratch, out)


@kernel
def run_on_bits(
    words: Words, biases: Floats, floats: Floats | None, int8: Int8 | None, scratch: Floats, out: Floats
) -> None:
    """In int8, at most a strip of rows. A network may have no weights for the last bits, which are the scores."""
    if floats is not None:
        _add_rows(words, floats[0], biases[0], scratch[0, 0].view(np.int32), out)
    if int8 is not None:
        for row in range(len(words)):
            scratch[_ROW_SCALES, 0, row], spread = 1, scratch[_BYTES, row].view(np.int8)
            for word in range(-(-int8[0].shape[2] // 16)):
                put(spread, 64 * word, words[row, word], 64)
        _multiply_bytes(len(words), biases, int8, 0, scratch, out)


@kernel
def _multiply_bytes(rows: int, biases: Floats, int8: Int8, layer: int, scratch: Floats, out: Floats) -> None:
    (panels, start, scales), sums = int8, scratch[_SUMS, :rows].view(np.int32)
    _multiply(scratch[_BYTES, :rows].view(np.int32), panels[layer], start[layer], sums)
    _rescale(sums, scratch[_ROW_SCALES, 0], scales[layer], biases[layer], out)


@kernel
def _add_rows(words: Words, panels: Floats, bias: Floats, listed: NDArray[np.int32], out: Floats) -> None:
    _, inputs, width = panels.shape
    for row in range(len(words)):
        found = 0
        for word in range(-(-inputs // 64)):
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
    tiled = len(inputs) - len(inputs) % TILE_ROWS
    for panel in range(len(panels)):
        for row in range(0, tiled, TILE_ROWS):
            multiply_tile(inputs, panels, start, out, row, panel, panels.shape[1])
        for row in range(tiled, len(inputs)):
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
        for column in range(len(scales)):
            out[row, column] = np.float32(sums[row, column]) * row_scale * scales[column] + bias[column]
