"""Machine instructions that Numba does not expose. They work only inside kernels, on int64 values.

Everything stays signed, because Numba turns uint64 mixed with int64 into float64.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

_WORD = ir.IntType(64)
_BYTE = ir.IntType(8)
_REGISTER_BITS = 256
_DEFINED_AT_ZERO = ir.Constant(ir.IntType(1), 0)


def _word_operation(arity: int, emit: Callable[..., Any]) -> Callable[..., int]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit(builder, *arguments)

    typed = types.int64(*[types.int64] * arity), generate
    if arity == 1:
        return intrinsic(lambda context, word: typed)
    return intrinsic(lambda context, word, other: typed)


count = _word_operation(1, lambda builder, word: builder.ctpop(word))
lowest = _word_operation(1, lambda builder, word: builder.cttz(word, _DEFINED_AT_ZERO))  # 64 for an empty set
highest = _word_operation(
    1, lambda builder, word: builder.sub(_WORD(63), builder.ctlz(word, _DEFINED_AT_ZERO))
)  # or -1
shift_right = _word_operation(2, lambda builder, word, places: builder.lshr(word, places))  # fills with zeros
wrapping_add = _word_operation(2, lambda builder, word, other: builder.add(word, other))
wrapping_multiply = _word_operation(2, lambda builder, word, other: builder.mul(word, other))


def _element(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """A pointer to `arguments[0][arguments[1]]`."""
    return builder.gep(context.make_array(signature.args[0])(context, builder, arguments[0]).data, [arguments[1]])


def _byte(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    start = builder.bitcast(_element(context, builder, signature, arguments), _BYTE.as_pointer())
    return builder.gep(start, [arguments[2]])


def _load_byte(typing_context: Any, row: Any, field: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.zext(builder.load(_byte(context, builder, signature, arguments)), _WORD)

    return types.int64(row, types.int64, types.int64), generate


def _store_byte(typing_context: Any, row: Any, field: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(builder.trunc(arguments[3], _BYTE), _byte(context, builder, signature, arguments))
        return context.get_dummy_value()

    return types.void(row, types.int64, types.int64, types.int64), generate


def _spread(builder: Any, bits: Any, element: Any, element_bits: int, lanes: int) -> Any:
    """A vector with 1 in lane n where bit n is set: copy the bits to every lane, then test one in each."""
    lane = ir.IntType(element_bits)
    pieces = builder.bitcast(bits, ir.VectorType(lane, 64 // element_bits))
    sources = ir.VectorType(ir.IntType(32), lanes)([n // element_bits for n in range(lanes)])
    tests = ir.VectorType(lane, lanes)([1 << n % element_bits for n in range(lanes)])
    flags = builder.icmp_unsigned("==", builder.and_(builder.shuffle_vector(pieces, pieces, sources), tests), tests)
    vector = ir.VectorType(element, lanes)
    return builder.select(flags, vector([element(1)] * lanes), vector([element(0)] * lanes))


def _put(typing_context: Any, out: Any, at: Any, bits: Any, width: Any) -> Any:
    if not isinstance(width, types.IntegerLiteral) or out.layout != "C":
        return None
    length, element_bits = width.literal_value, out.dtype.bitwidth
    # LLVM makes slow code of odd vector lengths, so write whole registers and let the last overlap.
    lanes = min(_REGISTER_BITS // element_bits, 1 << length.bit_length() - 1)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = _element(context, builder, signature, arguments)
        for offset in map(_WORD, [*range(0, length - lanes, lanes), length - lanes]):
            shifted = builder.lshr(arguments[2], offset)
            values = _spread(builder, shifted, context.get_value_type(out.dtype), element_bits, lanes)
            builder.store(values, builder.bitcast(builder.gep(start, [offset]), values.type.as_pointer()), align=1)
        return builder.add(arguments[1], _WORD(length))

    return types.int64(out, types.int64, types.int64, width), generate


# load_byte(row, field, index) and store_byte(row, field, index, value) treat the words from row[field] on as bytes.
load_byte: Callable[..., int] = intrinsic(_load_byte)
store_byte: Callable[..., None] = intrinsic(_store_byte)
# put(out, at, bits, width) writes the low `width` bits (a constant) as 0s and 1s from out[at], and returns at + width.
put: Callable[..., int] = intrinsic(prefer_literal=True)(_put)
