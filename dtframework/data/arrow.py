"""Arrow arrays as columns.

Arrow's own `to_numpy`, `array` and `scalar` import pandas if it is installed, which takes longer than reading
most files. So this module and the file reader do without them.
"""

import contextlib
from typing import Any

import numpy as np
import pyarrow as pa

from dtframework.arrays import Array
from dtframework.data.columns import Column, from_array, from_categories, from_objects, nested_cells
from dtframework.data.schema import Kind


def from_arrow(name: str, array: Any) -> Column:
    """A column from a chunked array."""
    kind, types = array.type, pa.types
    if isinstance(kind, pa.BaseExtensionType):
        return from_objects(name, array.to_pylist())
    if types.is_nested(kind):
        raise nested_cells(name)
    if types.is_dictionary(kind):
        if not kind.ordered and any(chunk.dictionary.null_count for chunk in array.chunks):
            array = array.cast(kind.value_type).dictionary_encode()  # Arrow cannot join dictionaries that hold a null.
        codes, values = codes_and_values(array)
        return from_categories(name, codes, values.to_pylist(), kind.ordered)
    if kind in (pa.string(), pa.large_string(), pa.string_view()):
        codes, values = codes_and_values(array.cast(pa.large_string()).dictionary_encode())
        return Column(name, Kind.CATEGORY, codes, values.to_pylist(), all_used=True, is_text=True)
    if types.is_decimal(kind):
        with contextlib.suppress(pa.ArrowInvalid):  # Whole numbers beyond 64 bits go through Python.
            # By way of text, since a direct cast does not always give the nearest float.
            array = array.cast(pa.string()).cast(pa.float64()) if kind.scale > 0 else array.cast(pa.int64())
            return from_arrow(name, array)
    if types.is_boolean(kind):
        return Column(name, Kind.BOOLEAN, to_numpy(array.cast(pa.int8()), -1), (False, True))
    if types.is_integer(kind):
        gaps = to_numpy(array.is_null()) if array.null_count else None
        return Column(name, Kind.NUMBER, to_numpy(array), gaps=gaps)
    if types.is_floating(kind):
        return from_array(name, to_numpy(array, np.nan))
    if types.is_date(kind):
        return from_arrow(name, array.cast(pa.timestamp("ms")))
    if types.is_timestamp(kind) or types.is_duration(kind) or types.is_time(kind):
        ticks = to_numpy(array.cast(f"int{kind.bit_width}").cast(pa.int64()), np.iinfo(np.int64).min)  # NaT.
        return from_array(name, ticks.view(f"{'M' if types.is_timestamp(kind) else 'm'}8[{kind.unit}]"))
    return from_objects(name, array.to_pylist())


def codes_and_values(coded: Any) -> tuple[Array, Any]:
    """The positions in a chunked dictionary array, with -1 for null, and a chunked array of its values."""
    coded = coded.cast(pa.dictionary(pa.int32(), coded.type.value_type, coded.type.ordered))
    if not coded.num_chunks:
        return np.zeros(0, np.int32), pa.chunked_array([], coded.type.value_type)
    coded = coded.combine_chunks()
    return to_numpy(pa.chunked_array([coded.indices]), -1), pa.chunked_array([coded.dictionary])


def to_numpy(array: Any, gap: Any = 0) -> Array:
    """A chunked array of numbers or booleans, with `gap` for null."""
    if pa.types.is_boolean(array.type):
        return to_numpy(array.cast(pa.int8()), gap).view(bool)
    family = "f" if pa.types.is_floating(array.type) else "i" if pa.types.is_signed_integer(array.type) else "u"
    dtype = np.dtype(f"{family}{array.type.byte_width}")
    parts = [
        np.frombuffer(chunk.buffers()[1], dtype, len(chunk), chunk.offset * dtype.itemsize)
        for chunk in array.chunks
        if len(chunk)
    ]
    if len(parts) == 1 and not array.null_count:
        return parts[0]
    values = np.concatenate([np.zeros(0, dtype), *parts])
    if array.null_count:
        values[to_numpy(array.is_null())] = gap
    return values


def own_buffer(data: bytes) -> Any:
    """A copy in memory that Arrow owns. Its threads can abort an exiting process while they hold Python's."""
    sink = pa.BufferOutputStream()
    sink.write(data)
    return sink.getvalue()
