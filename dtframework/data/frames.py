"""Data frames as tables.

Pandas is read directly, since its object columns and repeated or non-text names are outside narwhals'
model. Every other kind of frame goes through narwhals.
"""

import functools
import re
import sys
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from dtframework.arrays import Array
from dtframework.data.columns import (
    Column,
    from_array,
    from_categories,
    from_codes,
    from_objects,
    nested_cells,
)
from dtframework.data.schema import Feature, Kind
from dtframework.data.table import LazyTable, Table, as_slice, check_distinct
from dtframework.errors import DataError


def is_pandas(value: Any, *class_names: str) -> bool:
    """Whether this is one of these pandas classes, without importing pandas."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, tuple(getattr(pandas, name) for name in class_names))


class PandasTable(Table):
    """A pandas data frame."""

    def __init__(self, frame: Any) -> None:
        super().__init__([str(name) for name in frame.columns.tolist()], len(frame))
        self._frame = frame

    def _values(self, position: int) -> Any:
        # Making a Series of each column takes a tenth of a mid-sized fit, but the quick way is private to pandas.
        as_stored = getattr(type(self._frame), "_get_column_array", None)
        return as_stored(self._frame, position) if as_stored else self._frame.iloc[:, position]

    def column(self, position: int, like: Feature | None = None) -> Column:
        return from_pandas(self.names[position], self._values(position))

    def block(self, positions: Sequence[int]) -> Array | None:
        dtypes = (self._values(position).dtype for position in positions)
        first = next(dtypes, None)
        if not (isinstance(first, np.dtype) and first.kind in "fiu" and all(dtype == first for dtype in dtypes)):
            return None
        columns = as_slice(positions)
        frame = self._frame if columns == slice(0, len(self.names)) else self._frame.iloc[:, columns]
        return np.asarray(frame.to_numpy())


def from_pandas(name: str, series: Any) -> Column:
    """A column from a pandas Series, Index or array."""
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return from_array(name, np.asarray(series))
    array = getattr(series, "array", series)
    if dtype.name == "category":
        return from_categories(name, array.codes, dtype.categories.tolist(), dtype.ordered)
    if dtype.kind == "f":
        return from_array(name, array.to_numpy(np.float64, na_value=np.nan))
    if dtype.kind in "iu" and hasattr(dtype, "numpy_dtype"):
        return Column(name, Kind.NUMBER, array.to_numpy(dtype.numpy_dtype, na_value=0), gaps=array.isna())
    if is_pandas(dtype, "DatetimeTZDtype"):
        return from_array(name, array.tz_convert(None).to_numpy())
    if is_pandas(dtype, "PeriodDtype"):
        as_period = functools.partial(sys.modules["pandas"].Period, freq=dtype.freq)
        return Column(name, Kind.TIMESTAMP, array.to_timestamp().to_numpy(), as_period=as_period)
    if is_pandas(dtype, "ArrowDtype"):
        return _from_arrow(name, array.__arrow_array__())
    try:
        is_objects = isinstance(dtype, np.dtype)  # Their NumPy array factorizes a third faster.
        codes, distinct = sys.modules["pandas"].factorize(np.asarray(series) if is_objects else array)
    except TypeError as error:
        raise nested_cells(name) from error
    return from_codes(name, codes, np.asarray(distinct, object).tolist())


def arrow_table(data: Any) -> Table:
    """An Arrow table. If pandas made it, a named index comes first, as in CSV, and an unnamed one is left out."""
    notes, names = data.schema.pandas_metadata or {}, data.column_names
    dtypes = {column.get("field_name"): column.get("numpy_type") for column in notes.get("columns", ())}
    kept = [i for i, name in enumerate(names) if not re.fullmatch(r"__index_level_\d+__", name)]
    kept.sort(key=lambda i: names[i] not in notes.get("index_columns", ()))
    return LazyTable(
        [names[i] for i in kept], len(data), lambda name, i: _from_arrow(name, data[kept[i]], dtypes.get(name))
    )


def _from_arrow(name: str, array: Any, dtype: Any = None) -> Column:
    """A column from a chunked array. Only pandas can read its periods and intervals, which `dtype` may name."""
    from dtframework.data.arrow import codes_and_values, from_arrow

    if hasattr(array.type, "index_type") and _is_pandas_type(array.type.value_type):  # Categories, as from `pd.cut`.
        codes, values = codes_and_values(array)
        return from_categories(name, codes, _from_arrow(name, values).objects().tolist(), array.type.ordered)
    if _is_pandas_type(array.type):
        dtype = array.type.to_pandas_dtype()
    if not str(dtype).startswith(("period[", "interval[")):
        try:
            return from_arrow(name, array)
        except UnicodeDecodeError as error:  # Arrow does not check the text that it reads from Parquet.
            raise DataError(f"Column {name!r} has text that is damaged, or is not UTF-8.") from error
    try:
        import pandas
    except ImportError as error:
        raise DataError(f"Column {name!r} has the pandas type {dtype}. Install pandas, or ignore it.") from error
    return from_pandas(name, pandas.api.types.pandas_dtype(dtype).__from_arrow__(array))


def _is_pandas_type(arrow_type: Any) -> bool:
    return getattr(arrow_type, "extension_name", "").startswith("pandas.")


def to_narwhals(data: Any) -> Any:
    """A narwhals frame or series, or `None` if narwhals does not know this type."""
    import narwhals as nw

    if arrow := sys.modules.get("pyarrow"):
        if isinstance(data, arrow.Array):
            data = arrow.chunked_array([data])
        elif isinstance(data, arrow.RecordBatch | arrow.RecordBatchReader):
            data = arrow.table(data)
        if isinstance(data, arrow.Table):
            check_distinct(data.column_names)
    wrapped = nw.from_native(data, pass_through=True, allow_series=True)
    if isinstance(wrapped, nw.LazyFrame):
        return wrapped.collect()
    return wrapped if isinstance(wrapped, nw.DataFrame | nw.Series) else None


def narwhals_table(frame: Any) -> Table:
    """A table from a narwhals frame."""
    if frame.implementation.is_pyarrow():
        return arrow_table(frame.to_native())
    return LazyTable(frame.columns, len(frame), lambda name, _: from_narwhals(name, frame.get_column(name)))


def from_narwhals(name: str, series: Any) -> Column:
    """A column from a narwhals series."""
    import narwhals as nw

    if series.implementation.is_pandas_like():  # Modin and cuDF: their gaps are pandas'.
        return from_pandas(name, series.to_pandas())
    if series.implementation.is_pyarrow():
        return _from_arrow(name, series.to_native())
    series, dtype = series.alias("values"), series.dtype  # Polars takes a name like ^x.*$ for a pattern.
    if dtype.is_integer() and dtype not in (nw.Int128, nw.UInt128):
        if not series.null_count():
            return from_array(name, series.to_numpy())
        return Column(name, Kind.NUMBER, series.fill_null(0).to_numpy(), gaps=series.is_null().to_numpy())
    if dtype == nw.Datetime and dtype.time_zone:
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    if dtype.is_float() or dtype in (nw.Datetime, nw.Date, nw.Duration, nw.Boolean):
        return from_array(name, series.to_numpy())
    if dtype in (nw.String, nw.Categorical, nw.Enum) and series.implementation.is_polars():
        column = _from_polars_text(name, series.to_native(), nw.get_native_namespace(series))
        return attrs.evolve(column, is_text=dtype == nw.String)
    return from_objects(name, series.to_list())


def _from_polars_text(name: str, series: Any, polars: Any) -> Column:
    """Narwhals has no call that gives codes, so this uses the library's own."""
    ordered = series.dtype == polars.Enum
    if not ordered:
        series = series.cast(polars.Enum(series.unique().drop_nulls().cast(polars.String)))
    codes = series.to_physical().cast(polars.Int32).fill_null(-1).to_numpy()
    return from_categories(name, codes, series.dtype.categories.to_list(), ordered)
