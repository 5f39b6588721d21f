"""Calling kernels again and again without numba working out the types of their arguments each time.

That takes 0.1 µs for every field of a named tuple, and so a sixth of all the time that a small level of a tree takes.
"""

import contextlib
import contextvars
import functools
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

from dtframework.arrays import lean

_Function = TypeVar("_Function", bound=Callable[..., Any])
_compiled: contextvars.ContextVar[dict[Any, Any] | None] = contextvars.ContextVar("compiled", default=None)


@contextlib.contextmanager
def same_types() -> Iterator[None]:
    """Promise that in this block and thread, each `repeated` kernel always gets the types of its first call."""
    token = _compiled.set({})
    try:
        yield
    finally:
        _compiled.reset(token)


def repeated(function: _Function) -> _Function:
    """A `lean` kernel for Python to call at every level. Its arrays must have fixed types, and be C-contiguous."""
    kernel = lean(function)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        if (known := _compiled.get()) is None:
            return kernel(*arguments)
        if kernel in known:
            return known[kernel](*arguments)
        result, known[kernel] = kernel(*arguments), _code_for(kernel, arguments)
        return result

    return cast(_Function, call)


def _code_for(kernel: Any, arguments: tuple[Any, ...]) -> Any:
    """The machine code that a kernel has just run for these arguments."""
    only, *others = kernel.overloads.values()  # Looking one up by its types takes as long as a small level's kernels.
    return kernel.get_overload(tuple(map(kernel.typeof_pyval, arguments))) if others else only.entry_point
