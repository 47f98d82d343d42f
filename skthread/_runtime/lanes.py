"""Several floats as one value inside a kernel.

LLVM does not vectorise a loop over 20 topics well. These few operations name the vectors directly.
They are plain LLVM IR, which compiles to AVX-512, AVX, SSE or NEON alike. Loads and stores take
any type, arithmetic float32 or float64, and the rest float32.
"""

import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from skthread._runtime.compile import kernel
from skthread._runtime.padding import WHOLE_ROW, WIDTH

intrinsic: Any = extending.intrinsic  # its annotations count the typing context as an argument
N_TAGS = 2**13
_INT = ir.IntType(32)
_FLAGS = ("contract", "nsz")

Span = tuple[int, ...]


def span_of(table: np.ndarray) -> Span:
    """How much of a row of the padded `table` a kernel takes at once: an entry for eight lanes.

    A tuple's length is part of its type, so a kernel is compiled for each of the four spans.
    """
    return (0,) * (table.shape[-1] // WIDTH if table.shape[-1] <= WHOLE_ROW else 2)


@kernel
def layout(span: Span, table: np.ndarray) -> tuple[int, int]:
    """The width of `table` and the lanes of its `span`, as constants wherever they can be."""
    return table.shape[-1] if len(span) == 2 else len(span) * WIDTH, len(span) * WIDTH


class _Lanes(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(name=f"Lanes({dtype}, {count})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        number = manager.lookup(numba_type.dtype).get_value_type()
        # LLVM carries a vector of 24 from one block to the next as 24 scalars, so it is held as 32.
        count = 1 << (numba_type.count - 1).bit_length()
        super().__init__(manager, numba_type, ir.VectorType(number, count))


def _is_table(array: Any) -> bool:
    return isinstance(array, types.Array) and array.layout == "C"


def _address(context: Any, builder: Any, kinds: Any, args: Any, vector: Any) -> Any:
    """Where `table.flat[offset]` is, as a pointer to `vector`. Those two come first in `args`."""
    table = context.make_array(kinds[0])(context, builder, args[0])
    offset = context.cast(builder, args[1], kinds[1], types.intp)
    if context.enable_boundscheck:
        for position in (offset, builder.add(offset, offset.type(vector.count - 1))):
            cgutils.do_boundscheck(context, builder, position, table.nitems)
    return builder.bitcast(builder.gep(table.data, [offset]), vector.as_pointer())


def _pick(builder: Any, vector: Any, lanes: Sequence[int]) -> Any:
    """The given lanes of `vector`. Those past its end are zero."""
    mask = ir.Constant(ir.VectorType(_INT, len(lanes)), list(lanes))
    return builder.shuffle_vector(vector, ir.Constant(vector.type, None), mask)


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: Any) -> Any:
    """`value` if it is a vector, or else that number in every one of `lanes`."""
    if isinstance(kind, _Lanes):
        return value
    empty = ir.Constant(context.get_value_type(lanes), None)
    first = builder.insert_element(empty, context.cast(builder, value, kind, lanes.dtype), _INT(0))
    return _pick(builder, first, [0] * empty.type.count)


def _eights(builder: Any, vector: Any, kind: Any) -> list[Any]:
    starts = range(0, kind.count, WIDTH)
    return [_pick(builder, vector, range(start, start + WIDTH)) for start in starts]


def _build_load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    held = context.get_value_type(signature.return_type)
    stored = ir.VectorType(held.element, signature.return_type.count)
    loaded = builder.load(_address(context, builder, signature.args, args, stored), align=4)
    return _pick(builder, loaded, range(held.count))


@intrinsic
def load(_: Any, table: Any, offset: Any) -> Any:
    """`table.flat[offset : offset + WIDTH]`."""
    return (_Lanes(table.dtype, WIDTH)(table, offset), _build_load) if _is_table(table) else None


@intrinsic
def load_span(_: Any, table: Any, offset: Any, span: Any) -> Any:
    """One `span` of `table.flat`, from `offset` on."""
    lanes = _Lanes(table.dtype, len(span) * WIDTH)
    return (lanes(table, offset, span), _build_load) if _is_table(table) else None


@intrinsic
def store(_: Any, table: Any, offset: Any, vector: Any) -> Any:
    """Write `vector` to `table.flat`, from `offset` on."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        stored = _pick(builder, args[2], range(vector.count))
        builder.store(
            stored, _address(context, builder, signature.args, args, stored.type), align=4
        )
        return context.get_dummy_value()

    fits = _is_table(table) and vector.dtype == table.dtype
    return (types.void(table, offset, vector), build) if fits else None


@intrinsic
def prefetch(_: Any, table: Any, offset: Any) -> Any:
    """Start bringing `table.flat[offset]` into the cache."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature.args, args, ir.VectorType(_INT, 1))
        address = builder.bitcast(address, cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT(0), _INT(3), _INT(1)])  # to read, keep, as data
        return context.get_dummy_value()

    return (types.void(table, offset), build) if _is_table(table) else None


@intrinsic
def zeros(_: Any, span: Any) -> Any:
    """One `span` of zeros."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return ir.Constant(context.get_value_type(signature.return_type), None)

    return _Lanes(types.float32, len(span) * WIDTH)(span), build


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes, as a number."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums = reduce(builder.fadd, _eights(builder, args[0], vector))
        for distance in (4, 2, 1):
            sums = builder.fadd(sums, _pick(builder, sums, [i ^ distance for i in range(WIDTH)]))
        return builder.extract_element(sums, _INT(0))

    return types.float32(vector), build


def _elementwise(emit: Callable[..., Any]) -> Any:
    """An intrinsic of two vectors, or of a vector and a number."""

    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        lanes = left if isinstance(left, _Lanes) else right

        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            pairs = zip(args, signature.args, strict=True)
            return emit(builder, *(_spread(context, builder, *pair, lanes) for pair in pairs))

        return lanes(left, right), build

    return apply


def _define(python_operator: Callable[..., Any], instruction: str) -> None:
    apply = _elementwise(lambda builder, *pair: getattr(builder, instruction)(*pair, flags=_FLAGS))

    @overload(python_operator)
    def choose(left: Any, right: Any) -> Any:
        def on_lanes(left: Any, right: Any) -> Any:
            return apply(left, right)

        return on_lanes if isinstance(left, _Lanes) or isinstance(right, _Lanes) else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
maximum = _elementwise(lambda builder, *two: builder.select(builder.fcmp_ordered(">", *two), *two))


# A race. Positive floats sort as their bits do, so a score can carry a tag in its last 13 bits,
# and the largest of them as integers names the winner.


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.icmp_signed(">", left, right), left, right)


def _bits(builder: Any, vector: Any) -> Any:
    return builder.bitcast(vector, ir.VectorType(_INT, vector.type.count))


@intrinsic
def enter(_: Any, leaders: Any, scores: Any, tags: Any) -> Any:
    """In each lane, the better of the leader and of the score with its int32 tag."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        mask = ir.Constant(args[2].type, [-N_TAGS] * args[2].type.count)
        tagged = builder.or_(builder.and_(_bits(builder, args[1]), mask), args[2])
        return builder.bitcast(_larger(builder, _bits(builder, args[0]), tagged), args[0].type)

    return leaders(leaders, scores, tags), build


@intrinsic
def finalists(_: Any, leaders: Any) -> Any:
    """Eight of the `leaders`, among which is the best."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        best = reduce(partial(_larger, builder), _eights(builder, _bits(builder, args[0]), leaders))
        return builder.bitcast(best, context.get_value_type(signature.return_type))

    return _Lanes(types.float32, WIDTH)(leaders), build


@intrinsic
def winners(_: Any, table: Any, offset: Any) -> Any:
    """The int32 tags that win sixteen races, whose `finalists` lie in `table` from `offset` on."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        everyone = ir.VectorType(_INT, 16 * WIDTH)
        left = builder.load(_address(context, builder, signature.args, args, everyone), align=4)
        while (count := left.type.count) > 16:
            left = _larger(builder, *(_pick(builder, left, range(i, count, 2)) for i in (0, 1)))
        return builder.and_(left, ir.Constant(left.type, [N_TAGS - 1] * 16))

    return _Lanes(types.int32, 16)(table, offset), build
