"""Array types, the kernel decorator, and helpers for ragged arrays.

A ragged array is a flat array with `start` offsets: item `i` is `flat[start[i]:start[i + 1]]`.
"""

import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "Array",
    "Bools",
    "Floats",
    "Ints",
    "cores",
    "filled",
    "first_max",
    "inner",
    "kernel",
    "lean",
    "lengths",
    "offsets",
    "owners",
    "ranges",
    "select",
    "sum_last",
    "summing",
]

Array = NDArray[Any]
"""A NumPy array of any type."""
Floats = NDArray[np.floating[Any]]
"""An array of floats."""
Ints = NDArray[np.integer[Any]]
"""An array of integers."""
Bools = NDArray[np.bool_]
"""An array of booleans."""

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function, **options: Any) -> _Function:
    """Compile a function with numba, cached on disk and free of the GIL.

    It may use kernels, constants and named tuples of any file, and is compiled again when any of those changes.
    """
    import numba

    from dtframework.arrays.cache import KernelCache

    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    compiled._cache = KernelCache(compiled)
    return cast(_Function, compiled)


def lean(function: _Function) -> _Function:
    """A kernel that makes and returns no array, and so can do without numba's reference counting.

    That counting is atomic, and touches every array of a tuple at every call: it made routing 30 times slower.
    """
    return kernel(function, _nrt=False, forceinline=True)


def inner(function: _Function, **options: Any) -> _Function:
    """A `lean` kernel that only other kernels may call. It needs no machine code of its own, so it compiles quickly."""
    from dtframework.arrays.inlining import InlinedCompiler

    inlined = {"forceinline": True, "no_cpython_wrapper": True, "pipeline_class": InlinedCompiler}
    return kernel(function, _nrt=False, **inlined, **options)


def summing(function: _Function) -> _Function:
    """An `inner` kernel whose sums may be added up in several lanes at once, which is several times as fast."""
    return inner(function, fastmath={"reassoc"})


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def filled(count: int, value: float) -> Array:
    """As `np.full`, in half its time for the small arrays of a level."""
    array: Array = np.empty(count, np.int64 if isinstance(value, int) else np.float64)
    array.fill(value)
    return array


def sum_last(values: Floats) -> Any:
    """The sums along the last axis, which is short. `sum` takes several times as long where that is contiguous."""
    if values.shape[-1] == 2:
        return values[..., 0] + values[..., 1]
    return np.einsum("...k->...", values) if values.strides[-1] == values.itemsize else np.add.reduce(values, -1)


def offsets(lengths: Array) -> Ints:
    """The `start` array of items with these lengths."""
    start = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, 0, np.int64, start[1:])
    return start


def lengths(start: Ints) -> Ints:
    """The length of each item."""
    return start[1:] - start[:-1]


def owners(start: Ints) -> Ints:
    """For each flat position, the item that holds it."""
    return np.arange(len(start) - 1).repeat(lengths(start))


def ranges(first: Ints, count: Ints) -> Ints:
    """The ranges `first[i] .. first[i] + count[i]`, one after another."""
    start = offsets(count)
    return np.arange(start[-1]) + (first - start[:-1]).repeat(count)  # type: ignore[no-any-return]


def select(start: Ints, items: Ints) -> tuple[Ints, Ints]:
    """The `start` array of some items, and the flat positions to take for them."""
    count = start[items + 1] - start[items]
    return offsets(count), ranges(start[items], count)


def first_max(values: Array, start: Ints) -> Ints:
    """The position within each (non-empty) item of its first largest value."""
    largest = np.maximum.reduceat(values, start[:-1]).repeat(lengths(start))
    hits = (values == largest).nonzero()[0]
    return hits[hits.searchsorted(start[:-1])] - start[:-1]  # type: ignore[no-any-return]
