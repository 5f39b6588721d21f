"""Some rows of a caller's table, in the caller's own form."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dtframework.arrays import Ints
from dtframework.data.frames import is_pandas, to_narwhals
from dtframework.data.table import Table


def rows_of(given: Any, rows: Ints, table: Table) -> Any:
    """Rows of a frame, array, dict of columns or list of rows, as the same. Of anything else, as a `Table`.

    Args:
        given: What the caller passed.
        rows: The positions of the rows.
        table: `given`, as `as_table` wrapped it.
    """
    if isinstance(given, Mapping):
        return {name: _taken(column, rows) for name, column in given.items()}
    if isinstance(given, np.ndarray | list | tuple) or hasattr(given, "columns"):
        return _taken(given, rows)
    return table.take(rows)


def _taken(items: Any, rows: Ints) -> Any:
    if is_pandas(items, "DataFrame", "Series"):
        return items.iloc[rows]
    if isinstance(items, list | tuple | range):
        return [items[row] for row in rows.tolist()]
    wrapped = to_narwhals(items)
    return items[rows] if wrapped is None else wrapped[rows].to_native()
