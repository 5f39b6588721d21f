"""Targets: finding them, telling the task, and checking them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dtframework.arrays import Array, Bools, Floats, Ints
from dtframework.data.columns import Column, from_categories, sorted_levels
from dtframework.data.encoding import encode_value, warn_if_mostly_unseen
from dtframework.data.inputs import as_column, as_table
from dtframework.data.scalars import is_scalar
from dtframework.data.schema import Feature, Kind, Task
from dtframework.data.table import Table, listed
from dtframework.errors import DataError

MAX_CLASSES = 10_000
"""The most classes that a target may have."""

_MOST_WHOLE_NUMBER_CLASSES = 20


def target_positions(table: Table, target: Any) -> list[int] | None:
    """The columns that `target` names, or `None` if it holds the values themselves."""
    if (is_scalar(target) and not hasattr(target, "__iter__")) or isinstance(target, str):
        return [table.position(target, "for the target")]
    if not isinstance(target, list | tuple) or not target:
        return None
    if len(target) == len(table):
        # As many names as rows: they are labels, unless they can only be read as distinct columns.
        are_names = len(target) < len(table.names) and all(
            isinstance(name, str) and table.find(name) is not None for name in target
        )
        if not are_names or len(set(target)) < len(target):
            return None
    elif not isinstance(target[0], str) or (len(target) > len(table.names) or len(set(target)) < len(target)):
        return None
    return [table.position(name, "for the target") for name in target]


def target_values(target: Any, n_rows: int) -> list[Column]:
    """Target columns from their values: one column, or a table of several."""
    if isinstance(target, list | tuple):
        is_table = len(target) > 0 and not is_scalar(target[0])
    else:
        is_table = isinstance(target, Mapping) or len(getattr(target, "shape", ())) == 2
    if is_table:
        table = as_table(target)
        if not table.named:
            table.names = [f"target{i}" for i in range(len(table.names))] if table.names[1:] else ["target"]
        columns = [table.column(position) for position in range(len(table.names))]
    else:
        name = getattr(target, "name", None)
        columns = [as_column(name if name and isinstance(name, str) else "target", target)]
    if not columns:
        raise DataError("The target has no columns.")
    check_length("The target", columns[0], n_rows)
    return columns


def copies_in(table: Table, columns: Sequence[Column]) -> list[int]:
    """The columns with a target's name and values, as in `build(frame, frame["y"])`. They would leak it."""
    return [
        position
        for column in columns
        if (position := table.find(column.name)) is not None
        and np.array_equal(table.column(position).objects(), column.objects())
    ]


def check_length(what: str, column: Column, n_rows: int) -> None:
    """Refuse values that were given apart from the table and do not match it."""
    if len(column) != n_rows:
        raise DataError(f"{what} has {len(column):,} values, but the data has {n_rows:,} rows.")


class MissingTargetError(DataError):
    """Some rows have no target. `rows` marks them, for callers that would rather drop them."""

    rows: Bools


def check_complete(columns: Sequence[Column], table: Table, counted: Bools) -> None:
    """Refuse a target with gaps in rows that count."""
    for column in columns:
        missing = column.missing() & counted
        if count := np.count_nonzero(missing):
            error = MissingTargetError(
                f"The target {column.name!r} is missing in {count:,} row{'s' * int(count > 1)}, first in "
                f"{table.row_name(int(missing.argmax()))}. Drop those rows or fill them in."
            )
            error.rows = missing
            raise error


def infer_task(columns: Sequence[Column]) -> Task:
    """The task that complete target columns call for."""
    column = columns[0]
    if len(columns) > 1:
        return "regression"
    if column.is_coded:
        return "classification"
    if column.kind is not Kind.NUMBER:
        raise DataError(
            f"The target {column.name!r} holds dates or durations. Turn it into numbers, choose another "
            "target, or set task to 'classification'."
        )
    values = column.values
    if values.dtype.kind == "f" and not (_are_whole(values[:64]) and _are_whole(values)):
        return "regression"
    distinct = column.coded().levels
    if len(distinct) <= _MOST_WHOLE_NUMBER_CLASSES:
        return "classification"
    if distinct[0] in (0, 1) and distinct[-1] - distinct[0] == len(distinct) - 1:
        raise DataError(
            f"The target {column.name!r} holds every whole number from {distinct[0]:.0f} to "
            f"{distinct[-1]:.0f}, which could be classes or amounts. Set task (--task) to 'classification' "
            "or 'regression'."
        )
    return "regression"


def _are_whole(values: Array) -> bool:
    return bool((np.isfinite(values) & (values == np.floor(values))).all())


def encode_classes(columns: Sequence[Column]) -> tuple[Ints, list[Any]]:
    """Each row's position among the sorted classes, and those classes."""
    if len(columns) > 1:
        raise DataError("Several targets can only be used for regression. Build a tree for each one.")
    column = columns[0]
    if column.is_coded:  # Even booleans and ordered categories count only if some row has them.
        column = Column(column.name, Kind.CATEGORY, column.values, column.levels)
    column = column.coded()
    if len(column.levels) > MAX_CLASSES:
        raise DataError(
            f"The target {column.name!r} has {len(column.levels):,} distinct labels, and the limit is "
            f"{MAX_CLASSES:,} classes. Did you mean regression, or another column?"
        )
    classes, rank = sorted_levels(column)
    return rank.take(column.values), classes


def without_blank_labels(column: Column, classes: Feature) -> Column:
    """New labels, in which text such as `"?"` is missing unless it is one of a tree's classes."""
    column = column.coded()
    levels = [None if math.isnan(encode_value(classes, level)) else level for level in column.levels]
    return from_categories(column.name, column.values, levels)


def encode_known_classes(column: Column, classes: Feature) -> Ints:
    """Each of these complete labels as a position among a tree's classes, or -1 for a new one."""
    column = column.coded()
    codes = [encode_value(classes, level) for level in column.levels]
    if max(codes) < 0:
        raise DataError(
            f"No label in {column.name!r} is a class of the tree: it has {column.levels[0]!r}, and the classes "
            f"are {listed(classes.categories)}."
        )
    warn_if_mostly_unseen(column, classes, codes)
    return column.spread(codes, -1, np.int32)


def encode_amounts(columns: Sequence[Column], table: Table) -> Floats:
    """Regression targets as `(rows,)`, or `(rows, targets)` for several."""
    amounts = []
    for column in columns:
        values = as_numbers(column, f"Regression needs numbers, but the target {column.name!r}")
        finite = np.isfinite(values)
        if not finite.all():
            row = int(finite.argmin())
            raise DataError(
                f"The target {column.name!r} is {values[row]} in {table.row_name(row)}. "
                "Regression needs finite numbers."
            )
        amounts.append(values)
    return amounts[0] if len(amounts) == 1 else np.column_stack(amounts)


def as_numbers(column: Column, complaint: str) -> Floats:
    """A column of numbers or booleans as contiguous float64."""
    if column.kind is Kind.NUMBER:
        return np.ascontiguousarray(column.distinct_floats(), np.float64)
    column = column.coded()
    for level in column.levels:
        if not isinstance(level, int | float):
            raise DataError(f"{complaint} holds {level!r}.")
    return column.spread(column.levels, np.nan, np.float64)
