"""Keeping a worker within its memory limit.

A dataset's columns and codes never change, and only one part is read at a time. So a worker that is filling up
keeps them in files that are mapped into memory. The system then caches as much of them as there is room for.
"""

import functools
import mmap
import tempfile
import threading
import weakref
from typing import Any

import attrs
import distributed
import numpy as np
from dask.sizeof import sizeof

import dtframework as dt

_FULL = 0.1  # Of the limit. Growing a tree needs the rest.
_WORTH_A_FILE = 1 << 22  # Bytes.
_maps, _lock = weakref.WeakSet[mmap.mmap](), threading.Lock()


def stored(result: Any) -> Any:
    """A task's result; if that is a dataset and the worker is filling up, with its arrays in files."""
    if not isinstance(result, dt.Dataset) or _in_memory(result.values) < _WORTH_A_FILE:
        return result
    worker = distributed.get_worker()
    limit = worker.memory_manager.memory_limit
    if not (limit and hasattr(mmap, "MADV_DONTNEED")) or worker.monitor.get_process_memory() < _FULL * limit:
        return result
    mapped = functools.partial(_mapped, worker.local_directory)
    data = attrs.evolve(result, **{name: mapped(getattr(result, name)) for name in ("values", "target", "frequency")})
    data.encoded.put_away = mapped
    return data


def _mapped(folder: str, array: Any) -> Any:
    if _in_memory(array) < _WORTH_A_FILE:
        return array
    by_row = array.flags.c_contiguous
    with tempfile.TemporaryFile(dir=folder) as file:  # It has no name, and goes with the last map.
        (array if by_row else array.T).tofile(file)
        mapped = mmap.mmap(file.fileno(), 0)  # Writable, as kernels would compile again for a read-only array.
    with _lock:
        _maps.add(mapped)
    return np.ndarray(array.shape, array.dtype, mapped, order="C" if by_row else "F")


def let_go() -> None:
    """Hand the files' pages back to the system's cache. Until then they count as the worker's own memory."""
    with _lock:
        for mapped in _maps:
            mapped.madvise(mmap.MADV_DONTNEED)


def _in_memory(values: Any) -> int:
    return 0 if isinstance(values.base, mmap.mmap) else int(values.nbytes)


@sizeof.register(dt.Dataset)  # type: ignore[untyped-decorator]
def _size(data: dt.Dataset) -> int:
    """Dask takes the tasks to the rows only if it knows how large those are."""
    return int(_in_memory(data.values) + data.target.nbytes + data.frequency.nbytes)
