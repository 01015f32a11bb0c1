"""Short vectors for compiled loops.

numba leaves reductions and `exp` scalar, so the hot loops say what they mean with this type. It
lowers to LLVM's portable vectors: 64 bytes, which is one, two or four registers by processor.
A tile is a vector of eight lanes in either precision. Arithmetic works between vectors and with
scalars. Indices are flat, into C-contiguous arrays, and are not checked.
"""

import math
import operator
from collections.abc import Callable, Sequence

import numpy as np
from llvmlite import ir
from llvmlite.ir import IRBuilder, Value
from numba import types
from numba.core.base import BaseContext as Context
from numba.core.cgutils import get_or_insert_function
from numba.core.datamodel import DataModelManager
from numba.core.types import Type
from numba.core.typing import Context as Typing
from numba.core.typing import Signature
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike

BYTES = 64
LANES = BYTES // 8
_INT = ir.IntType(32)
# By the width of a float: the bits of its mantissa, and the bias of its exponent.
_FORMATS = {32: (23, 127), 64: (52, 1023)}

Args = Sequence[Value]
# What defines an intrinsic: its signature, and the function that generates its code.
Lowering = tuple[Signature, Callable[..., Value | None]]


def lanes_of(dtype: DTypeLike) -> int:
    return BYTES // np.dtype(dtype).itemsize


class Vector(Type):
    def __init__(self, dtype: Type, lanes: int | None = None) -> None:
        self.dtype = dtype
        self.lanes = lanes or 8 * BYTES // dtype.bitwidth
        super().__init__(f"Vector({dtype}, {self.lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _stop_unrolling(context: Context, builder: IRBuilder, *_: object) -> None:
    builder.function.attributes.add("optsize")


@intrinsic
def no_unrolling(typing: Typing) -> Lowering:
    """For a function whose loops are short: unrolling would slow both them and the compiler.

    Every function that reads or writes vectors is such, since its loops are unrolled by hand.
    """
    return types.none(), _stop_unrolling


def _address(context: Context, builder: IRBuilder, array: Type, args: Args, to: ir.Type) -> Value:
    """Where `args`, an array and an index, point."""
    if array.layout != "C":
        raise TypeError("Flat indices need a C-contiguous array.")
    _stop_unrolling(context, builder)
    data = context.data_model_manager[array].get(builder, args[0], "data")
    return builder.bitcast(builder.gep(data, [args[1]]), to.as_pointer())


def _shuffle(builder: IRBuilder, first: Value, second: Value, order: Sequence[int]) -> Value:
    return builder.shuffle_vector(first, second, ir.VectorType(_INT, len(order))(list(order)))


def _broadcast(context: Context, builder: IRBuilder, value: Value, kind: Type, to: Vector) -> Value:
    if isinstance(kind, Vector):
        return value
    scalar = context.cast(builder, value, kind, to.dtype)
    first = builder.insert_element(context.get_value_type(to)(ir.Undefined), scalar, _INT(0))
    return _shuffle(builder, first, first, [0] * to.lanes)


def _call(builder: IRBuilder, name: str, *operands: Value) -> Value:
    kind = operands[0].type
    suffix = f"v{kind.count}{kind.element.intrinsic_name}"
    signature = ir.FunctionType(kind, [kind] * len(operands))
    function = get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, operands)


def _lanewise(emit: Callable[..., Value], *operands: Type, result: Type | None = None) -> Lowering:
    """Signature and code for an operation whose scalar operands are broadcast."""
    vector = next(operand for operand in operands if isinstance(operand, Vector))

    def generate(context: Context, builder: IRBuilder, signature: Signature, args: Args) -> Value:
        pairs = zip(args, signature.args, strict=True)
        return emit(builder, *(_broadcast(context, builder, *pair, vector) for pair in pairs))

    return (result or vector)(*operands), generate


def _define_operator(instruction: str, *operators: Callable[..., object]) -> None:
    def result(a: Type, b: Type) -> Type | None:
        return next((operand for operand in (a, b) if isinstance(operand, Vector)), None)

    def generate(context: Context, builder: IRBuilder, signature: Signature, args: Args) -> Value:
        emit = _lanewise(getattr(IRBuilder, instruction), *signature.args)[1]
        return emit(context, builder, signature, args)

    for function in operators:
        type_callable(function)(lambda typing: result)
        for operands in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
            lower_builtin(function, *operands)(generate)


_define_operator("fadd", operator.add, operator.iadd)
_define_operator("fsub", operator.sub, operator.isub)
_define_operator("fmul", operator.mul, operator.imul)
_define_operator("fdiv", operator.truediv, operator.itruediv)


@intrinsic
def width(typing: Typing, array: Type) -> Lowering:
    """The number of lanes in a vector of this array's elements."""
    return types.intp(array), lambda c, *_: c.get_constant(types.intp, Vector(array.dtype).lanes)


@intrinsic
def splat(typing: Typing, value: Type, like: Type) -> Lowering:
    """A scalar in every lane of a vector like this one, or like those of this array."""
    vector = like if isinstance(like, Vector) else Vector(like.dtype)
    return vector(value, like), lambda c, b, s, args: _broadcast(c, b, args[0], s.args[0], vector)


def _load(array: Type, result: Type, align: int | None = 4) -> Lowering:
    def generate(context: Context, builder: IRBuilder, signature: Signature, args: Args) -> Value:
        address = _address(context, builder, array, args, context.get_value_type(result))
        return builder.load(address, align=align)

    return result(array, types.intp), generate


@intrinsic
def fetch(typing: Typing, array: Type, index: Type) -> Lowering:
    return _load(array, Vector(array.dtype))


@intrinsic
def tile(typing: Typing, array: Type, index: Type) -> Lowering:
    return _load(array, Vector(array.dtype, LANES))


@intrinsic
def fetch_four(typing: Typing, array: Type, index: Type) -> Lowering:
    """Four consecutive vectors."""
    return _load(array, types.UniTuple(Vector(array.dtype), 4))


@intrinsic
def element(typing: Typing, array: Type, index: Type) -> Lowering:
    """One scalar, without the test for a negative index."""
    return _load(array, array.dtype, align=None)


@intrinsic
def put(typing: Typing, array: Type, index: Type, value: Type) -> Lowering:
    """Write one scalar, as `element` reads it."""

    def generate(context: Context, builder: IRBuilder, signature: Signature, args: Args) -> None:
        builder.store(args[2], _address(context, builder, array, args, args[2].type))

    return types.none(array, types.intp, array.dtype), generate


@intrinsic
def store(typing: Typing, array: Type, index: Type, value: Type) -> Lowering:
    """Write a vector, or a tuple of consecutive vectors."""
    vectors = value if isinstance(value, types.UniTuple) else [value]
    if vectors[0].dtype != array.dtype:
        raise TypeError("A vector can only be stored in an array of its precision.")

    def generate(context: Context, builder: IRBuilder, signature: Signature, args: Args) -> None:
        builder.store(args[2], _address(context, builder, array, args, args[2].type), align=4)

    return types.none(array, types.intp, value), generate


@intrinsic
def add_to(typing: Typing, array: Type, index: Type, value: Type) -> Lowering:
    """Add a vector of either precision to consecutive entries of a float64 array."""

    def generate(context: Context, builder: IRBuilder, signature: Signature, args: Args) -> None:
        kind = ir.VectorType(ir.DoubleType(), value.lanes)
        term = args[2] if args[2].type == kind else builder.fpext(args[2], kind)
        address = _address(context, builder, array, args, kind)
        builder.store(builder.fadd(builder.load(address, align=8), term), address, align=8)

    return types.none(array, types.intp, value), generate


def _rows(context: Context, builder: IRBuilder, signature: Signature, args: Args) -> list[Value]:
    """Addresses of four float64 values at `starts[lane] + column`, for each lane."""
    starts = context.make_array(signature.args[1])(context, builder, args[1]).data
    four = ir.VectorType(ir.DoubleType(), 4)
    indices = [builder.load(builder.gep(starts, [_INT(lane)])) for lane in range(LANES)]
    return [
        _address(context, builder, signature.args[0], (args[0], builder.add(index, args[2])), four)
        for index in indices
    ]


def _transpose_fours(builder: IRBuilder, vectors: list[Value]) -> list[Value]:
    """Transpose the 4 × 4 matrix in the low halves of four vectors, and that in the high."""
    a, b, c, d = vectors
    even, odd = [0, 8, 2, 10, 4, 12, 6, 14], [1, 9, 3, 11, 5, 13, 7, 15]
    low, high = [0, 1, 8, 9, 4, 5, 12, 13], [2, 3, 10, 11, 6, 7, 14, 15]
    pairs = [(_shuffle(builder, a, b, o), _shuffle(builder, c, d, o)) for o in (even, odd)]
    return [_shuffle(builder, *pair, order) for order in (low, high) for pair in pairs]


@intrinsic
def load_columns(typing: Typing, array: Type, starts: Type, column: Type) -> Lowering:
    """Four vectors; lane l of the j-th is `array.flat[starts[l] + column + j]`."""

    def generate(context: Context, builder: IRBuilder, signature: Signature, args: Args) -> Value:
        rows = [builder.load(row, align=8) for row in _rows(context, builder, signature, args)]
        joined = [_shuffle(builder, rows[i], rows[i + 4], range(LANES)) for i in range(4)]
        return context.make_tuple(builder, signature.return_type, _transpose_fours(builder, joined))

    return types.UniTuple(Vector(types.float64), 4)(array, starts, types.intp), generate


@intrinsic
def add_columns(typing: Typing, array: Type, starts: Type, column: Type, vectors: Type) -> Lowering:
    """Add four vectors to the entries that `load_columns` would read."""

    def generate(context: Context, builder: IRBuilder, signature: Signature, args: Args) -> None:
        columns = [builder.extract_value(args[3], j) for j in range(4)]
        joined = _transpose_fours(builder, columns)
        for lane, row in enumerate(_rows(context, builder, signature, args)):
            half, source = range(lane // 4 * 4, lane // 4 * 4 + 4), joined[lane % 4]
            values = _shuffle(builder, source, source, half)
            builder.store(builder.fadd(values, builder.load(row, align=8)), row, align=8)

    return types.none(array, starts, types.intp, vectors), generate


@intrinsic
def fma(typing: Typing, a: Type, b: Type, c: Type) -> Lowering:
    """a · b + c"""
    return _lanewise(lambda builder, *operands: _call(builder, "fmuladd", *operands), a, b, c)


@intrinsic
def negated(typing: Typing, a: Type) -> Lowering:
    """Unlike 0 − a, this becomes part of a multiply-add."""
    return _lanewise(lambda builder, operand: builder.fneg(operand), a)


@intrinsic
def square_root(typing: Typing, a: Type) -> Lowering:
    return _lanewise(lambda builder, operand: _call(builder, "sqrt", operand), a)


def _larger(builder: IRBuilder, a: Value, b: Value) -> Value:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@intrinsic
def maximum(typing: Typing, a: Type, b: Type) -> Lowering:
    return _lanewise(_larger, a, b)


@intrinsic
def where_greater(typing: Typing, a: Type, b: Type, then: Type, otherwise: Type) -> Lowering:
    """`then` in the lanes where a > b, and `otherwise` in the rest."""

    def emit(builder: IRBuilder, a: Value, b: Value, then: Value, otherwise: Value) -> Value:
        return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)

    return _lanewise(emit, a, b, then, otherwise)


@intrinsic
def greater_bits(typing: Typing, a: Type, b: Type) -> Lowering:
    """An integer whose bit l says whether a > b in lane l."""

    def emit(builder: IRBuilder, a: Value, b: Value) -> Value:
        bits = builder.bitcast(builder.fcmp_ordered(">", a, b), ir.IntType(a.type.count))
        return builder.zext(bits, ir.IntType(64))

    return _lanewise(emit, a, b, result=types.int64)


@intrinsic
def lowest_bit(typing: Typing, bits: Type) -> Lowering:
    """The position of the lowest bit that is set."""
    return bits(bits), lambda context, builder, _, args: builder.cttz(args[0], ir.IntType(1)(1))


def _fold(builder: IRBuilder, value: Value, combine: Callable[..., Value]) -> Value:
    while (count := value.type.count) > 1:
        halves = range(count // 2), range(count // 2, count)
        value = combine(builder, *(_shuffle(builder, value, value, half) for half in halves))
    return builder.extract_element(value, _INT(0))


@intrinsic
def lane_sum(typing: Typing, a: Type) -> Lowering:
    return _lanewise(lambda b, x: _fold(b, x, ir.IRBuilder.fadd), a, result=a.dtype)


@intrinsic
def lane_max(typing: Typing, a: Type) -> Lowering:
    return _lanewise(lambda b, x: _fold(b, x, _larger), a, result=a.dtype)


@intrinsic
def rescaling(typing: Typing, a: Type) -> Lowering:
    """2⁻ⁿ in every lane, and n, for the n that brings the lanes' sum to between ½ and 1.

    Unlike a division, this takes hardly any time, and rounds nothing.
    """
    bits, lanes = a.dtype.bitwidth, a.lanes
    mantissa, bias = _FORMATS[bits]
    integers = ir.VectorType(ir.IntType(bits), lanes)

    def generate(context: Context, builder: IRBuilder, signature: Signature, args: Args) -> Value:
        total = args[0]
        for level in range(1, lanes.bit_length()):
            partners = [lane ^ (lanes >> level) for lane in range(lanes)]
            total = builder.fadd(total, _shuffle(builder, total, total, partners))
        biased = builder.lshr(builder.bitcast(total, integers), integers(mantissa))
        factor = builder.shl(builder.sub(integers(2 * bias - 1), biased), integers(mantissa))
        n = builder.sub(builder.extract_element(biased, _INT(0)), integers.element(bias - 1))
        parts = builder.bitcast(factor, total.type), n
        return context.make_tuple(builder, signature.return_type, parts)

    return types.Tuple([a, types.Integer.from_bitwidth(bits)])(a), generate


@intrinsic
def exp_above(typing: Typing, x: Type, cutoff: Type) -> Lowering:
    """exp(x) to rounding where x > cutoff, and 0 elsewhere. The result must be a normal number."""
    bits = x.dtype.bitwidth
    (mantissa, bias), degree = _FORMATS[bits], 12 if bits == 64 else 6

    def emit(builder: IRBuilder, x: Value, cutoff: Value) -> Value:
        def constant(value: float) -> Value:
            return x.type([value] * x.type.count)

        # x = n log 2 + r. Adding `magic` rounds to n and leaves n + bias in the low bits.
        magic = constant(1.5 * 2**mantissa + bias)
        bounded = _larger(builder, x, cutoff)
        shifted = _call(builder, "fmuladd", bounded, constant(1 / math.log(2)), magic)
        n = builder.fsub(shifted, magic)
        # log 2 in two parts, of which the first times n is exact.
        r = _call(builder, "fmuladd", n, constant(-0.693359375), bounded)
        r = _call(builder, "fmuladd", n, constant(2.1219444005469058e-4), r)
        # The Taylor series, its even and odd terms apart to halve the chain of dependencies.
        square = builder.fmul(r, r)
        halves = []
        for top in (degree - 1, degree):
            half = constant(1 / math.factorial(top))
            for power in range(top - 2, -1, -2):
                half = _call(builder, "fmuladd", half, square, constant(1 / math.factorial(power)))
            halves.append(half)
        series = _call(builder, "fmuladd", halves[0], r, halves[1])
        integers = ir.VectorType(ir.IntType(bits), x.type.count)
        two_to_n = builder.shl(builder.bitcast(shifted, integers), integers(mantissa))
        result = builder.fmul(series, builder.bitcast(two_to_n, x.type))
        return builder.select(builder.fcmp_ordered(">", x, cutoff), result, constant(0.0))

    return _lanewise(emit, x, cutoff)
