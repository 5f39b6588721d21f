"""A folder of Parquet files as a Dask frame, with the rows and columns that `dtframework.read` finds in it.

Dask's own reader skips files by their names, and takes the columns from the first file.
"""

import functools
import os
from collections.abc import Iterator
from typing import Any

import dask.dataframe as dd
import pandas as pd
import pyarrow as pa

import dtframework as dt
from dtframework.data import as_table
from dtframework.io.parquet import open_folder

_PARTITION_BYTES = 1 << 27
# Without these, pandas turns such a column into floats or objects, and Dask turns objects into text.
_KEPT_IN_ARROW = (pa.types.is_integer, pa.types.is_boolean, pa.types.is_decimal, pa.types.is_date, pa.types.is_time)


def read_folder(path: str) -> Any:
    """The frame for a path or a URL. Only the files' footers are read here."""
    try:
        folder = open_folder(path if "://" in path else os.path.abspath(path))
        pieces = [piece for file in folder.get_fragments() for piece in _pieces(file)]
    except (pa.ArrowException, OSError, ValueError) as error:
        raise dt.DataError(f"Cannot read {path} as Parquet files ({error})") from error
    no_rows = folder.schema.empty_table()
    if not (names := list(as_table(no_rows).names)):
        raise dt.DataError(f"Cannot read {path}: it has no Parquet files, or no columns.")
    read = functools.partial(_read, schema=folder.schema)
    return dd.from_map(read, pieces, meta=_as_pandas(no_rows), enforce_metadata=False)[names]


def _pieces(file: Any) -> Iterator[Any]:
    """A file in runs of row groups, each small enough to be a partition."""
    run: list[int] = []
    size = 0
    for group in file.row_groups:
        if run and size + group.total_byte_size > _PARTITION_BYTES:
            yield file.subset(row_group_ids=run)
            run, size = [], 0
        run.append(group.id)
        size += group.total_byte_size
    yield file.subset(row_group_ids=run)


def _read(piece: Any, schema: Any, columns: list[str] | None = None) -> pd.DataFrame:
    """Dask passes the `columns` that it needs."""
    return _as_pandas(piece.to_table(schema=schema, columns=columns, use_threads=False))


def _as_pandas(table: Any) -> pd.DataFrame:
    def dtype(kind: Any) -> Any:
        return pd.ArrowDtype(kind) if any(is_one(kind) for is_one in _KEPT_IN_ARROW) else None

    for at, column in enumerate(table.columns):  # A folder for gaps gives a null category, which pandas refuses.
        if pa.types.is_dictionary(column.type) and any(chunk.dictionary.null_count for chunk in column.chunks):
            table = table.set_column(at, table.field(at), column.cast(column.type.value_type).dictionary_encode())
    return table.to_pandas(ignore_metadata=True, types_mapper=dtype)
