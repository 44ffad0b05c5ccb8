"""The inner loops of the compiled forward pass, as LLVM vectors that stay in the processor's registers.

Each output is summed in one fixed order, so a row's result does not depend on the rows beside it. A BLAS does not
promise that, and has no product over a list of rows or in int8.
"""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen
from numba.extending import intrinsic

_given = numba.config.CPU_FEATURES
_FEATURES = set((codegen.get_host_cpu_features() if _given is None else _given).split(","))
_WIDE = "+avx512f" in _FEATURES
HAS_VNNI = ("+avx512vnni" if _WIDE else "+avxvnni") in _FEATURES
HAS_BFLOAT16 = "+avx512bf16" in _FEATURES
_LANES = 16 if _WIDE else 8
# A tile of TILE_ROWS x PANEL outputs fills most of the vector registers.
TILE_ROWS, PANEL = 8 if _WIDE else 6, 2 * _LANES
SUM_PANELS = 96, 64, 32  # a sum of rows waits for each addition, so the wider the better

_INT32, _WORD = ir.IntType(32), ir.IntType(64)


def _float_step(builder: Any, total: Any, inputs: Any, weights: Any) -> Any:
    kind = ir.FunctionType(total.type, [total.type] * 3)
    return builder.call(
        cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{_LANES}f32"), [inputs, weights, total]
    )


def _int8_step(builder: Any, total: Any, inputs: Any, weights: Any) -> Any:
    """Each 32-bit lane holds four unsigned inputs and four signed weights, and gains their dot product."""
    if HAS_VNNI:
        name, kind = f"llvm.x86.avx512.vpdpbusd.{32 * _LANES}", ir.FunctionType(total.type, [total.type] * 3)
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [total, inputs, weights])
    for shift in (24, 16, 8, 0):  # the same sum on any processor, though slower than float32
        up, down = (total.type([places] * _LANES) for places in (shift, 24))
        unsigned, signed = builder.lshr(builder.shl(inputs, up), down), builder.ashr(builder.shl(weights, up), down)
        total = builder.add(total, builder.mul(unsigned, signed))
    return total


class _Array:
    """A C-contiguous array inside an intrinsic."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        array = context.make_array(kind)(context, builder, value)
        self.builder, self.data, self.shape = builder, array.data, cgutils.unpack_tuple(builder, array.shape)
        self.vector = ir.VectorType(context.get_value_type(kind.dtype), _LANES)

    def at(self, *index: Any, plus: int = 0) -> Any:
        offset = _WORD(0)
        for place, length in zip(index, self.shape, strict=True):
            offset = self.builder.add(self.builder.mul(offset, length), place)
        return self.builder.gep(self.data, [self.builder.add(offset, _WORD(plus))])

    def vectors(self, count: int, *index: Any) -> list[Any]:
        """Pointers to `count` vectors in a row."""
        return [self.builder.bitcast(self.at(*index, plus=n * _LANES), self.vector.as_pointer()) for n in range(count)]

    def load(self, count: int, *index: Any) -> list[Any]:
        return [self.builder.load(pointer, align=4) for pointer in self.vectors(count, *index)]

    def store(self, totals: list[Any], *index: Any) -> None:
        for total, pointer in zip(totals, self.vectors(len(totals), *index), strict=True):
            self.builder.store(self.builder.load(total), pointer, align=4)


def _splat(builder: Any, value: Any) -> Any:
    vector = builder.insert_element(ir.VectorType(value.type, _LANES)(ir.Undefined), value, _INT32(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, _LANES)(None))


def _over_panel(emit: Callable[..., None]) -> Callable[..., None]:
    """An intrinsic (inputs, panels, start, out, row, panel, length), on contiguous arrays."""

    def typed(
        typing_context: Any, inputs: Any, panels: Any, start: Any, out: Any, row: Any, panel: Any, length: Any
    ) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            arrays = (_Array(context, builder, *pair) for pair in zip(signature.args[:4], arguments, strict=False))
            emit(builder, *arrays, *arguments[4:])
            return context.get_dummy_value()

        if all(array.layout == "C" for array in (inputs, panels, start, out)):
            return types.void(inputs, panels, start, out, types.int64, types.int64, types.int64), generate
        return None

    return intrinsic(typed)


def _tile(height: int) -> Callable[..., None]:
    def emit(
        builder: Any, inputs: _Array, panels: _Array, start: _Array, out: _Array, row: Any, panel: Any, length: Any
    ) -> None:
        step = _float_step if out.vector.element == ir.FloatType() else _int8_step
        column, rows = builder.mul(panel, _WORD(PANEL)), [builder.add(row, _WORD(n)) for n in range(height)]
        totals = [[cgutils.alloca_once_value(builder, first) for first in start.load(2, column)] for _ in rows]
        with cgutils.for_range(builder, length) as loop:
            weights = panels.load(2, panel, loop.index, _WORD(0))
            for own_row, own_totals in zip(rows, totals, strict=True):
                value = _splat(builder, builder.load(inputs.at(own_row, loop.index)))
                for total, weight in zip(own_totals, weights, strict=True):
                    builder.store(step(builder, builder.load(total), value, weight), total)
        for own_row, own_totals in zip(rows, totals, strict=True):
            out.store(own_totals, own_row, column)

    return _over_panel(emit)


def _sum(width: int) -> Callable[..., None]:
    def emit(
        builder: Any, listed: _Array, panels: _Array, start: _Array, out: _Array, row: Any, panel: Any, length: Any
    ) -> None:
        column, count = builder.mul(panel, _WORD(width)), width // _LANES
        totals = [cgutils.alloca_once_value(builder, first) for first in start.load(count, column)]
        with cgutils.for_range(builder, length) as loop:
            weights = panels.load(count, panel, builder.zext(builder.load(listed.at(loop.index)), _WORD), _WORD(0))
            for total, weight in zip(totals, weights, strict=True):
                builder.store(builder.fadd(builder.load(total), weight), total)
        out.store(totals, row, column)

    return _over_panel(emit)


# Each writes one panel of `out` from `row` on: `start`, plus the first `length` inputs times the panel's weights.
multiply_tile, multiply_row = _tile(TILE_ROWS), _tile(1)
# The same for one row whose inputs are 0 or 1, from a list of those that are 1.
add_listed_96, add_listed_64, add_listed_32 = map(_sum, SUM_PANELS)
