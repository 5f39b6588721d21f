"""Keeping compiled kernels on disk.

numba's own cache is not used. It notices changes to a kernel's own file only, although the machine code also holds
the kernels that it calls and the constants that it reads. And it raises if a file is damaged or cannot be written.
"""

import contextlib
import enum
import hashlib
import pickle
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, serialize
from numba.core.registry import cpu_target

_LIBRARIES = {"llvmlite", "numba", "numpy", *sys.stdlib_module_names}
"""Packages whose code is known by their version."""


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """The cache of one kernel: a file for each signature, in the folder that numba would use.

    A file is a checksum and then the compiled code. The checksum covers that code and all that it was compiled
    from, so a stale, damaged or half-written file is a miss, and is written again.
    """

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The compiled code for these argument types, or None."""
        context.refresh()
        with contextlib.suppress(Exception):  # Whatever went wrong, compiling mends it.
            storage = caching.CompileResultCacheImpl(self._kernel.py_func)
            content = self._path(storage, signature, context).read_bytes()
            checksum, _, code = content.partition(b"\n")
            if checksum == self._checksum(code):
                return storage.rebuild(context, pickle.loads(code))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Keep compiled code, if there is anywhere to keep it."""
        with contextlib.suppress(Exception):  # The kernel works without being kept.
            storage = caching.CompileResultCacheImpl(self._kernel.py_func)
            if storage.check_cachable(compiled):
                code = serialize.dumps(storage.reduce(compiled))
                self._path(storage, signature, compiled.target_context).write_bytes(self._checksum(code) + b"\n" + code)

    def _path(self, storage: Any, signature: Any, context: Any) -> Path:
        variant = _digest(self._kernel.__qualname__, signature, context.codegen().magic_tuple(), sys.version)
        name = f"{self._kernel.__module__}.{self._kernel.__name__}.{variant[:20]}.kernel"
        return Path(storage.locator.get_cache_path(), name)

    def _checksum(self, code: bytes) -> bytes:
        compiler = numba.__version__, llvmlite.__version__, np.__version__, numba.config.BOUNDSCHECK
        return _digest(self._kernel, compiler, hashlib.sha256(code).hexdigest()).encode()


def _digest(*roots: Any) -> str:
    """A hash of some objects and of all that they refer to, which is the same in every process.

    It reads the code in memory and not its files, which an upgrade may have replaced since they were imported.
    """
    digest, pending = hashlib.sha256(), list(roots)
    first_met: dict[int, int] = {}
    for at, item in enumerate(pending):
        if isinstance(item, FunctionType | list | dict) and first_met.setdefault(id(item), at) < at:
            item = first_met[id(item)]  # These can refer to themselves.
        parts = _parts(item)
        digest.update(f"{type(item).__name__} {item!r}\n".encode() if parts is None else b"%d parts\n" % len(parts))
        pending += parts or ()
    return digest.hexdigest()


def _parts(item: Any) -> list[Any] | None:
    """What the code compiled from an object depends on; None if its `repr` says it all."""
    if isinstance(item, numba.core.dispatcher.Dispatcher):
        return [item.py_func, item.targetoptions]
    if isinstance(item, numba.core.extending._Intrinsic):
        return [item._defn]
    if isinstance(item, numba.types.Type):
        return [item.name, item.key]  # The key of a named tuple's type has its class.
    if isinstance(item, FunctionType):
        return _function_parts(item)
    if isinstance(item, CodeType):
        return [item.co_code, item.co_consts, item.co_names, item.co_varnames]
    if isinstance(item, enum.EnumType):
        return [repr(item.__members__)]
    if isinstance(item, type):
        return [item.__module__, item.__qualname__, getattr(item, "_fields", ()), getattr(item, "_field_defaults", ())]
    if isinstance(item, np.ndarray):
        return [item.dtype, item.shape, item.tobytes()]
    if isinstance(item, tuple | list):
        return [type(item), *item] if hasattr(item, "_fields") else list(item)
    if isinstance(item, dict):
        return list(item.items())
    if isinstance(item, set | frozenset):
        return sorted(item, key=repr)
    return [item.__name__] if isinstance(item, ModuleType) else None


def _function_parts(function: FunctionType) -> list[Any]:
    if _in_library(function.__module__):
        return [function.__module__, function.__qualname__]
    closure = [cell.cell_contents for cell in function.__closure__ or ()]
    read = list(_globals(function.__globals__, sorted(_names(function.__code__))))
    overloads = getattr(cpu_target.typing_context._get_global_type(function), "templates", ())
    return [function.__code__, function.__defaults__, closure, read, [each._overload_func for each in overloads]]


def _in_library(module: str) -> bool:
    return module.partition(".")[0] in _LIBRARIES


def _names(code: CodeType) -> set[str]:
    """The globals and attributes that some code names, with those of its inner functions."""
    return set(code.co_names).union(*(_names(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


def _globals(namespace: dict[str, Any], names: list[str]) -> Iterator[tuple[str, Any]]:
    """The values of these names in a module, and in the modules that they name."""
    namespaces = [namespace]
    for found in namespaces:
        for name in filter(found.__contains__, names):
            yield name, (value := found[name])
            is_ours = isinstance(value, ModuleType) and not _in_library(value.__name__)
            if is_ours and not any(vars(value) is known for known in namespaces):
                namespaces.append(vars(value))
