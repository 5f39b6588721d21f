"""Recognising what a caller passed: a table of some kind, a column, or one row."""

import io
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from dtframework.data.backends import refuse_distributed
from dtframework.data.columns import Column, from_array, from_objects
from dtframework.data.dataset import Dataset
from dtframework.data.frames import (
    PandasTable,
    from_narwhals,
    from_pandas,
    is_pandas,
    narwhals_table,
    to_narwhals,
)
from dtframework.data.scalars import is_scalar
from dtframework.data.schema import Feature, Kind
from dtframework.data.table import ArrayTable, LazyTable, Table, default_names
from dtframework.errors import DataError
from dtframework.io import read


def is_row(data: Any) -> bool:
    """Whether this is one row: a dict of scalars, a flat list or tuple, a 1-D array or a pandas Series."""
    if isinstance(data, list | tuple):
        return len(data) > 0 and is_scalar(data[0])
    if isinstance(data, np.ndarray):
        return data.ndim == 1 and data.dtype.names is None
    if isinstance(data, Mapping):
        return not data or any(map(is_scalar, data.values()))
    return is_pandas(data, "Series")


def as_table(data: Any) -> Table:
    """Wrap any supported table, or read it if it is a path."""
    if isinstance(data, np.ndarray):
        return _from_numpy(data)
    if isinstance(data, Table):
        return data
    if is_pandas(data, "DataFrame"):
        return PandasTable(data)
    if isinstance(data, Dataset):
        return _from_dataset(data)
    if isinstance(data, str | os.PathLike):
        return read(data)
    if isinstance(data, Mapping):
        return _from_columns(data)
    if isinstance(data, Sequence):
        return _from_rows(data)
    if isinstance(data, io.IOBase):
        raise DataError("Cannot use an open file as a table. Pass its path, or read it into a data frame.")
    if hasattr(data, "toarray"):
        raise DataError("Sparse matrices are not supported. Pass data.toarray().")
    refuse_distributed(data)
    if hasattr(frame := to_narwhals(data), "columns"):
        return narwhals_table(frame)
    if hasattr(data, "__array__"):
        return _from_numpy(np.asarray(data))
    if isinstance(data, Iterable):
        return _from_rows(list(data))
    raise DataError(
        f"Cannot use a {type(data).__name__} as a table. Pass a data frame, a 2-D array, a dict of columns, "
        "a list of rows or a path."
    )


def as_column(name: str, values: Any) -> Column:
    """Wrap any one-dimensional collection of values."""
    if isinstance(values, np.ndarray):
        if values.ndim != 1:
            raise DataError(f"Column {name!r} must have one value per row, but has shape {values.shape}.")
        return from_array(name, values)
    if isinstance(values, list | tuple | range):
        return from_objects(name, values)
    if is_pandas(values, "Series", "Index", "Categorical"):
        return from_pandas(name, values)
    refuse_distributed(values)
    if hasattr(series := to_narwhals(values), "dtype"):
        return from_narwhals(name, series)
    if hasattr(values, "__array__"):
        return as_column(name, np.asarray(values))
    if isinstance(values, str | bytes | Mapping | set) or not isinstance(values, Iterable):
        raise DataError(f"Column {name!r} must be a list of values, not a {type(values).__name__}.")
    return from_objects(name, list(values))


def _from_numpy(array: Any) -> Table:
    if array.dtype.names:
        return _from_columns({name: array[name] for name in array.dtype.names})
    if array.ndim != 2:
        raise DataError(
            f"The data must have rows and columns, but has shape {array.shape}. "
            "Reshape your data: for a single feature, use reshape(-1, 1)."
        )
    return ArrayTable(array if isinstance(array, np.ma.MaskedArray) else np.asarray(array))


def _from_columns(columns: Mapping[Any, Any]) -> Table:
    names, values = [str(name) for name in columns], list(columns.values())
    for name, column in zip(names, values, strict=True):
        if is_scalar(column):  # Or an iterator, which has no length.
            raise DataError(f"Column {name!r} must be a list of values, not a {type(column).__name__}.")
        if len(column) != len(values[0]):
            raise DataError(f"Column {name!r} has {len(column):,} values, but {names[0]!r} has {len(values[0]):,}.")
    return LazyTable(names, len(values[0]) if values else 0, lambda name, i: as_column(name, values[i]))


def _from_rows(rows: Sequence[Any]) -> Table:
    if len(rows) and all(isinstance(row, Mapping) for row in rows):
        keys = dict.fromkeys(key for row in rows for key in row)
        return _from_columns({key: [row.get(key) for row in rows] for key in keys})
    for number, row in enumerate(rows):
        if type(row) is not list and (is_scalar(row) or isinstance(row, Mapping)):
            raise DataError(
                f"The rows must be all lists or all dicts, but row {number} is a {type(row).__name__}. "
                "For a single feature, put each value in a list of its own."
            )
        if len(row) != len(rows[0]):
            raise DataError(f"Row {number} has {len(row)} values, but row 0 has {len(rows[0])}.")
    columns = list(zip(*rows, strict=True))
    fields = getattr(rows[0], "_fields", None) if len(rows) else None
    names = fields or default_names(len(columns))
    table = LazyTable(names, len(rows), lambda name, i: from_objects(name, columns[i]))
    table.named = fields is not None
    return table


def _from_dataset(dataset: Dataset) -> Table:
    schema = dataset.schema
    side = {name: values for name, values in dataset.side.items() if name not in schema.names}
    names = [*schema.names, *side, *schema.targets]

    def convert(name: str, position: int) -> Column:
        if position < len(schema.features):
            return _decode(schema.features[position], dataset.values[:, position])
        if name in side:
            return from_array(name, side[name])
        if schema.task == "classification":
            return Column(name, Kind.CATEGORY, dataset.target, schema.classes)
        return from_array(name, dataset.target.reshape(len(dataset), -1)[:, position - len(names)])

    return LazyTable(names, len(dataset), convert)


def _decode(feature: Feature, codes: Any) -> Column:
    if feature.kind is Kind.NUMBER:
        return from_array(feature.name, codes)
    if feature.is_time:
        return from_array(feature.name, codes.astype("m8[us]" if feature.kind is Kind.DURATION else "M8[us]"))
    return Column(feature.name, feature.kind, np.nan_to_num(codes, nan=-1).astype(np.int32), feature.categories)
