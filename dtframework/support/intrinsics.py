"""Processor instructions that kernels need and numba does not offer. None checks its bounds."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

int64 = cast(Callable[[Any], int], np.int64)
"""A signed integer. Also for constants: numba compiles a function anew for each plain one that it is passed."""

AHEAD = 48
"""How many steps ahead of a loop to prefetch."""
BEYOND_CACHE = 1 << 17
"""The number of rows from which prefetching pays, as look-ups among them would stall."""


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """In a kernel, `prefetch(array, index)` starts to load that item. It changes nothing, and cannot fail."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        for_reading, keep_in_cache, is_data = number(0), number(3), number(1)
        builder.call(function, [builder.bitcast(address, pointer), for_reading, keep_in_cache, is_data])
        return context.get_dummy_value()

    return types.void(array, index), generate


@intrinsic  # type: ignore[untyped-decorator]
def add_vector(typing: Any, array: Any, index: Any, numbers: Any) -> Any:
    """In a kernel, `add_vector(array, index, numbers)` adds a tuple of floats to `array[index:]` in one step."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.VectorType(ir.DoubleType(), numbers.count)
        vector = kind(ir.Undefined)
        for at in range(numbers.count):
            vector = builder.insert_element(vector, builder.extract_value(arguments[2], at), ir.IntType(32)(at))
        address = builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])
        address = builder.bitcast(address, kind.as_pointer())
        builder.store(builder.fadd(builder.load(address, align=8), vector), address, align=8)
        return context.get_dummy_value()

    return types.void(array, index, numbers), generate


@intrinsic  # type: ignore[untyped-decorator]
def lowest_bit(typing: Any, word: Any) -> Any:
    """In a kernel, `lowest_bit(word)` is the position of the lowest set bit of an integer that is not 0."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(1))

    return word(word), generate


@intrinsic  # type: ignore[untyped-decorator]
def only_if(typing: Any, condition: Any, number: Any) -> Any:
    """In a kernel, `only_if(condition, number)` is that float or else 0, with no branch to mispredict."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        mask = _hidden(builder, builder.sext(arguments[0], ir.IntType(64)))  # Or LLVM would branch.
        return builder.bitcast(builder.and_(mask, builder.bitcast(arguments[1], mask.type)), ir.DoubleType())

    return types.float64(types.boolean, types.float64), generate


@intrinsic  # type: ignore[untyped-decorator]
def as_scalar(typing: Any, number: Any) -> Any:
    """In a kernel, `as_scalar(number)` is that int64. It keeps LLVM from gathering vectors in a loop, which is slow."""
    return types.int64(types.int64), lambda context, builder, signature, arguments: _hidden(builder, arguments[0])


def _hidden(builder: Any, number: Any) -> Any:
    """An integer, after an empty instruction that the optimiser cannot see through."""
    return builder.asm(ir.FunctionType(number.type, [number.type]), "", "=r,0", [number], False)
