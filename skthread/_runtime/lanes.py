"""Eight floats as one value inside a kernel.

LLVM does not vectorise a loop over 20 topics well, nor a running sum at all. These few operations
name the vectors directly. They are plain LLVM IR, which compiles to AVX, SSE or NEON alike.
`load`, `store` and arithmetic take float32 or float64; the rest are for float32.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

intrinsic: Any = extending.intrinsic  # its annotations count the typing context as an argument
WIDTH = 8
_INT = ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_FLAGS = ("contract", "nsz")


def padded_zeros(*shape: int) -> np.ndarray:
    """float32 zeros, with the last axis rounded up to whole vectors that split no cache line."""
    shape = (*shape[:-1], -(-shape[-1] // WIDTH) * WIDTH)
    size = math.prod(shape)
    memory = np.zeros(size + 16, np.float32)
    start = -memory.ctypes.data % 64 // 4
    return memory[start : start + size].reshape(shape)


def padded(table: np.ndarray) -> np.ndarray:
    """A copy of `table` in the layout of `padded_zeros`."""
    copy = padded_zeros(*table.shape)
    copy[..., : table.shape[-1]] = table
    return copy


def vectors_in(table: np.ndarray) -> tuple[int, ...]:
    """A tuple with one entry for each vector in a row of `table`.

    A tuple's length is part of its type, so a kernel that takes its row width from one is compiled
    for that width, with its loops over a row unrolled.
    """
    return (0,) * (table.shape[-1] // WIDTH)


class _LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Lanes({dtype})")


_LANES = _LanesType(types.float32)


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        number = manager.lookup(numba_type.dtype).get_value_type()
        super().__init__(manager, numba_type, ir.VectorType(number, WIDTH))


def _is_table(array: Any) -> bool:
    is_array = isinstance(array, types.Array)
    return is_array and isinstance(array.dtype, types.Float) and array.layout == "C"


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Where `table.flat[offset]` is, given the first two arguments of an intrinsic."""
    table = context.make_array(signature.args[0])(context, builder, args[0])
    offset = context.cast(builder, args[1], signature.args[1], types.intp)
    if context.enable_boundscheck:
        last = builder.add(offset, offset.type(WIDTH - 1))
        for position in (offset, last):
            cgutils.do_boundscheck(context, builder, position, table.nitems)
    vector = context.get_value_type(_LanesType(signature.args[0].dtype))
    return builder.bitcast(builder.gep(table.data, [offset]), vector.as_pointer())


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    """The given lanes of `vector`; lane `WIDTH` is zero."""
    mask = ir.Constant(ir.VectorType(_INT, WIDTH), lanes)
    return builder.shuffle_vector(vector, ir.Constant(_VECTOR, None), mask)


@intrinsic
def load(_: Any, table: Any, offset: Any) -> Any:
    """`table.flat[offset : offset + WIDTH]`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return (_LanesType(table.dtype)(table, offset), build) if _is_table(table) else None


@intrinsic
def store(_: Any, table: Any, offset: Any, vector: Any) -> Any:
    """`table.flat[offset : offset + WIDTH] = vector`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args), align=4)
        return context.get_dummy_value()

    fits = _is_table(table) and vector == _LanesType(table.dtype)
    return (types.void(table, offset, vector), build) if fits else None


@intrinsic
def prefetch(_: Any, table: Any, offset: Any) -> Any:
    """Start bringing `table.flat[offset]` into the cache."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = builder.bitcast(_address(context, builder, signature, args), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT(0), _INT(3), _INT(1)])  # to read, keep, as data
        return context.get_dummy_value()

    return (types.void(table, offset), build) if _is_table(table) else None


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """`number` in every lane."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        single = context.cast(builder, args[0], number, types.float32)
        first = builder.insert_element(ir.Constant(_VECTOR, None), single, _INT(0))
        return _shuffle(builder, first, [0] * WIDTH)

    return _LANES(number), build


def _add_shuffles(builder: Any, vector: Any, steps: list[list[int]]) -> Any:
    for lanes in steps:
        vector = builder.fadd(vector, _shuffle(builder, vector, lanes))
    return vector


@intrinsic
def running_sum(_: Any, vector: Any) -> Any:
    """Each lane plus all the lanes before it."""
    zero = WIDTH
    steps = [  # the first two stay inside each half, where shuffles are cheap
        [zero, 0, 1, 2, zero, 4, 5, 6],
        [zero, zero, 0, 1, zero, zero, 4, 5],
        [zero, zero, zero, zero, 3, 3, 3, 3],
    ]

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _add_shuffles(builder, args[0], steps)

    return _LANES(_LANES), build


@intrinsic
def last(_: Any, vector: Any) -> Any:
    """The last lane, as a number."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.extract_element(args[0], _INT(WIDTH - 1))

    return types.float32(_LANES), build


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes, as a number."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        steps = [[lane ^ distance for lane in range(WIDTH)] for distance in (4, 2, 1)]
        return builder.extract_element(_add_shuffles(builder, args[0], steps), _INT(0))

    return types.float32(_LANES), build


@intrinsic
def count_below(_: Any, left: Any, right: Any) -> Any:
    """In how many lanes `left` is less than `right`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", *args), ir.IntType(WIDTH))
        return builder.ctpop(builder.zext(bits, ir.IntType(64)))

    return types.int64(_LANES, _LANES), build


@intrinsic
def maximum(_: Any, left: Any, right: Any) -> Any:
    """The larger value in each lane."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *args), *args)

    return _LANES(_LANES, _LANES), build


def _define(python_operator: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return getattr(builder, instruction)(*args, flags=_FLAGS)

        return left(left, right), build

    @overload(python_operator)
    def choose(left: Any, right: Any) -> Any:
        def on_lanes(left: Any, right: Any) -> Any:
            return apply(left, right)

        return on_lanes if isinstance(left, _LanesType) and left == right else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
