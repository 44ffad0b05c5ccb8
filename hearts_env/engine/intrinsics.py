"""Machine instructions that Numba does not expose. They work only inside kernels, on int64 values.

Everything stays signed, because Numba turns uint64 mixed with int64 into float64.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_WORD = ir.IntType(64)
_INDEX = ir.IntType(32)
_BYTE = ir.IntType(8)
CACHE_LINE = 64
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
# -1 for an empty set
highest = _word_operation(1, lambda builder, word: builder.sub(_WORD(63), builder.ctlz(word, _DEFINED_AT_ZERO)))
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


def _spread(builder: Any, bits: Any, places: range, element: Any, element_bits: int) -> Any:
    """A vector of the bits at `places`, as 0s and 1s: copy to each lane the piece with its bit, then test that bit."""
    lane, lanes = ir.IntType(element_bits), len(places)
    # Shuffles are only fast within 128 bits, so each part of the register gets a copy of the whole word first.
    words = ir.VectorType(_WORD, _REGISTER_BITS // 64)
    copies = builder.insert_element(words(ir.Undefined), bits, _INDEX(0))
    copies = builder.shuffle_vector(copies, copies, ir.VectorType(_INDEX, words.count)(None))
    pieces = builder.bitcast(copies, ir.VectorType(lane, _REGISTER_BITS // element_bits))
    per_word = 64 // element_bits
    sources = [n // per_word * per_word + place // element_bits for n, place in enumerate(places)]
    tests = ir.VectorType(lane, lanes)([1 << place % element_bits for place in places])
    tested = builder.and_(builder.shuffle_vector(pieces, pieces, ir.VectorType(_INDEX, lanes)(sources)), tests)
    vector = ir.VectorType(element, lanes)
    ones = vector([element(1)] * lanes)
    if element == lane:
        return builder.select(builder.icmp_unsigned("<", tested, ones), tested, ones)  # a single minimum
    return builder.select(builder.icmp_unsigned("==", tested, tests), ones, vector(None))


def _put(typing_context: Any, out: Any, at: Any, bits: Any, width: Any) -> Any:
    if not isinstance(width, types.IntegerLiteral) or out.layout != "C":
        return None
    length, element_bits = width.literal_value, out.dtype.bitwidth
    # LLVM makes slow code of odd vector lengths, so write whole registers and let the last overlap.
    lanes = min(_REGISTER_BITS // element_bits, 1 << length.bit_length() - 1)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = _element(context, builder, signature, arguments)
        for offset in [*range(0, length - lanes, lanes), length - lanes]:
            places = range(offset, offset + lanes)
            values = _spread(builder, arguments[2], places, context.get_value_type(out.dtype), element_bits)
            target = builder.bitcast(builder.gep(start, [_WORD(offset)]), values.type.as_pointer())
            builder.store(values, target, align=1)
        return builder.add(arguments[1], _WORD(length))

    return types.int64(out, types.int64, types.int64, width), generate


# load_byte(row, field, index) and store_byte(row, field, index, value) treat the words from row[field] on as bytes.
load_byte: Callable[..., int] = intrinsic(_load_byte)
store_byte: Callable[..., None] = intrinsic(_store_byte)
# put(out, at, bits, width) writes the low `width` bits (a constant) as 0s and 1s from out[at], and returns at + width.
put: Callable[..., int] = intrinsic(prefer_literal=True)(_put)


def _prefetch(typing_context: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(row)(context, builder, arguments[0])
        start, size = builder.bitcast(array.data, _BYTE.as_pointer()), builder.mul(array.nitems, array.itemsize)
        kind = ir.FunctionType(ir.VoidType(), [start.type, _INDEX, _INDEX, _INDEX])
        hint = builder.module.declare_intrinsic("llvm.prefetch", fnty=kind)
        with cgutils.for_range_slice(builder, _WORD(0), size, _WORD(CACHE_LINE)) as (offset, _):
            builder.call(hint, [builder.gep(start, [offset]), _INDEX(0), _INDEX(2), _INDEX(1)])
        return context.get_dummy_value()

    return types.void(row), generate


# prefetch(row) starts to load a contiguous row into the cache, and does not wait for it.
prefetch: Callable[..., None] = intrinsic(_prefetch)
