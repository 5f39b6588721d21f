"""Agreeing on the columns' types and categories.

Each partition gives a few values of each column that settle its type: all the distinct ones for categories, and one or
two for numbers and times. dtframework reads those as it would a whole table, so no rule is written here again.
"""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import dtframework as dt
from dtframework.data import MAX_CLASSES, as_column
from dtframework.data.partitioned import MOST_GATHERED

Values = dict[str, Any]
_DAY = 86_400e6  # Microseconds.


class Survey(NamedTuple):
    """Which columns need `every` distinct value, and which are targets that may hold `classes`."""

    every: Collection[str]
    classes: Collection[str]

    def of(self, frame: pd.DataFrame) -> Values:
        """The telling values of each column of one partition."""
        return {name: self._telling(name, frame[name].dropna()) for name in frame.columns}

    def add(self, surveys: Sequence[Values]) -> Values:
        """The same for several partitions together."""
        return {name: self._telling(name, _joined([values[name] for values in surveys])) for name in surveys[0]}

    def _telling(self, name: str, values: Any) -> Any:
        column = as_column(name, values)
        if column.is_coded or name in self.every or not len(values):
            return _distinct(name, values)
        numbers, rows = column.distinct_floats(), [0]
        if column.kind is dt.Kind.TIMESTAMP or name in self.classes:  # One that is not a date, or not whole.
            with np.errstate(invalid="ignore"):
                rows.append((numbers % (_DAY if column.kind is dt.Kind.TIMESTAMP else 1) != 0).argmax())
        if name in self.classes:
            first = np.unique(numbers, return_index=True)[1]
            rows += [*first[: MAX_CLASSES + 1], first[-1]]
        return values.iloc[rows].reset_index(drop=True)


def _distinct(name: str, values: Any) -> Any:
    """These go to the client, so there is a limit to them."""
    if len(distinct := values.drop_duplicates()) > MOST_GATHERED:
        raise dt.DataError(
            f"Column {name!r} has over {MOST_GATHERED:,} distinct values, too many for categories, groups or times "
            "in a Dask frame. Ignore it if it is an ID, convert it if it is numbers or dates as text, or round it."
        )
    return distinct.reset_index(drop=True)


def _joined(columns: list[Any]) -> Any:
    """A partition without values has no say in the type."""
    columns = [column for column in columns if len(column)] or columns[:1]
    if not all(isinstance(column.dtype, pd.CategoricalDtype) for column in columns):
        return pd.concat(columns, ignore_index=True)
    try:
        return pd.Series(pd.api.types.union_categoricals(columns))
    except TypeError as error:
        raise dt.DataError(f"The partitions disagree on the categories of {columns[0].name!r}: {error}.") from error


def as_frame(values: Values) -> pd.DataFrame:
    """A table with just those values, repeated to one length."""
    rows = np.arange(max(map(len, values.values())) or 1)
    return pd.DataFrame(
        {name: some.reindex(rows % max(len(some), 1)).reset_index(drop=True) for name, some in values.items()}
    )
