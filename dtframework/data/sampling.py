"""How the rows were sampled: their weights, frequencies, groups and times, read and checked."""

from typing import Any, NamedTuple

import numpy as np

from dtframework.arrays import Array, Bools, Floats, Ints
from dtframework.data.columns import Column, sorted_levels
from dtframework.data.dataset import Dataset
from dtframework.data.inputs import as_column
from dtframework.data.schema import Feature, Kind
from dtframework.data.table import Table
from dtframework.data.targets import as_numbers, check_length
from dtframework.data.untyped import iso_times
from dtframework.errors import DataError

_PURPOSE = {
    "sample_weight": "for the weights",
    "frequency": "for the frequencies",
    "groups": "for the groups",
    "time": "for the time",
}
_MOST_OBSERVATIONS = 2.0**53  # Floats count exactly up to here.


class Sampling(NamedTuple):
    """The keywords of `Builder.build` that have these names: each is values, a column name or None."""

    sample_weight: Any = None
    frequency: Any = None
    groups: Any = None
    time: Any = None

    def over(self, data: Dataset) -> "Sampling":
        """These, with a dataset's own in place of any that were left out."""
        own = (getattr(data, name) for name in self._fields)
        return Sampling._make(old if new is None else new for new, old in zip(self, own, strict=True))

    def positions(self, table: Table) -> list[int]:
        """The columns of a table that these name."""
        return [table.position(given, _PURPOSE[name]) for name, given in self._given() if isinstance(given, str)]

    def read(self, table: Table) -> tuple[dict[str, Any], Bools]:
        """The fields of a `Dataset` for the rows that count; and which those are, as weight 0 means no row."""
        columns = {name: _column(table, name, given) for name, given in self._given()}
        fields: dict[str, Array] = {"frequency": np.ones(len(table))}
        counted = np.ones(len(table), bool)
        for name, read in (("sample_weight", _sample_weights), ("frequency", _frequencies)):
            if name in columns:
                fields[name] = read(columns[name], table)
                counted &= fields[name] > 0
        if not counted.any():
            raise DataError("Every row has a weight or a frequency of zero. At least one must have both positive.")
        for name in ("groups", "time"):
            if name in columns:
                fields[name] = _ranks(name, columns[name], table, counted)
        return fields if counted.all() else {name: values[counted] for name, values in fields.items()}, counted

    def _given(self) -> list[tuple[str, Any]]:
        return [(name, given) for name, given in self._asdict().items() if given is not None]


def _column(table: Table, name: str, given: Any) -> Column:
    is_amount = name in ("sample_weight", "frequency")
    if isinstance(given, str):
        position = table.position(given, _PURPOSE[name])
        like = Feature(given) if is_amount else None
        column = table.labels(position) if name == "groups" else table.column(position, like)
    else:
        is_constant = is_amount and isinstance(given, int | float | np.number)
        column = as_column(name, np.full(len(table), given) if is_constant else given)
        check_length(name, column, len(table))
    times = iso_times(column.coded()) if name == "time" and column.kind is Kind.CATEGORY else None
    return column if times is None else times


def _amounts(column: Column, table: Table, singular: str, plural: str) -> Floats:
    amounts = as_numbers(column, f"{plural} must be numbers, but {column.name!r}")
    _require(np.isfinite(amounts) & (amounts >= 0), f"{plural} must be finite and not negative", amounts, column, table)
    if not amounts.any():
        raise DataError(f"Every {singular} in {column.name!r} is zero. At least one must be positive.")
    return amounts


def _require(valid: Bools, rule: str, amounts: Floats, column: Column, table: Table, advice: str = "") -> None:
    if not valid.all():
        row = int(valid.argmin())
        raise DataError(f"{rule}, but {column.name!r} is {amounts[row]} in {table.row_name(row)}.{advice}")


def _sample_weights(column: Column, table: Table) -> Floats:
    return within_range(_amounts(column, table, "weight", "Weights"))


def within_range(weights: Floats) -> Floats:
    """Weights that mean the same, and whose squares neither overflow nor vanish."""
    largest = weights.max()
    if weights.min() < 1e-100 * largest:  # So light a row changes no sum that it shares, and its square would vanish.
        weights = np.where(weights > 0, np.maximum(weights, 1e-100 * largest), 0)
    return weights if 1e-50 < largest < 1e50 else weights / largest


def _frequencies(column: Column, table: Table) -> Floats:
    counts = _amounts(column, table, "frequency", "Frequencies")
    advice = " Use sample_weight (--weight) to say how much a row matters."
    _require(counts == np.floor(counts), "Frequencies must be whole numbers", counts, column, table, advice)
    if counts.max() > _MOST_OBSERVATIONS or counts.sum() > _MOST_OBSERVATIONS:
        raise DataError(f"The frequencies in {column.name!r} add up to more than can be counted exactly, 2**53.")
    return counts


def _ranks(name: str, column: Column, table: Table, counted: Bools) -> Ints:
    """Each row's rank among a column's distinct values, which does not depend on the order of the rows."""
    missing = column.missing() & counted
    if missing.any():
        raise DataError(
            f"Column {column.name!r} is used {_PURPOSE[name]}, but is missing in {np.count_nonzero(missing):,} of "
            f"{len(table):,} rows, first in {table.row_name(int(missing.argmax()))}. Drop those rows or fill them in."
        )
    if column.kind is not Kind.CATEGORY:
        return np.unique(column.values, return_inverse=True)[1]
    levels, rank = sorted_levels(column)
    if name == "time" and any(isinstance(level, str | bytes) for level in levels):
        raise DataError(
            f"time needs numbers, dates or ordered categories, but {column.name!r} holds text, such as {levels[-1]!r}."
        )
    return rank.take(column.values)
