"""The features of a training table: the kind, categories and codes of each."""

import datetime
import re
from collections.abc import Collection

import numpy as np

from dtframework.arrays import Floats
from dtframework.data.columns import Column, fits_float64, from_categories, sorted_levels
from dtframework.data.encoding import float_matrix, stack
from dtframework.data.files.cells import is_blank_number
from dtframework.data.meaning import DAY, as_category
from dtframework.data.schema import Feature, Kind
from dtframework.data.table import Table, check_distinct
from dtframework.errors import DataError

MAX_CATEGORIES = 2**24
"""The most categories that a column may have: float32 holds every code up to here."""

_QUANTITIES = {int, float, datetime.date, datetime.datetime, datetime.timedelta}
_SPELLED_NUMBER = re.compile(r" *-?\d+(\.\d+)?")


def encode_features(table: Table, chosen: list[int], forced: Collection[int]) -> tuple[list[Feature], Floats]:
    """The `chosen` columns as features and their matrix. The `forced` ones become categories."""
    names = [table.names[position] for position in chosen]
    check_distinct(names)
    forced = set(forced).intersection(chosen)
    block = None if forced else table.block(chosen)
    if block is not None and fits_float64(block):
        return [Feature(name) for name in names], float_matrix(block)
    features, columns = [], {}
    for i, (name, position) in enumerate(zip(names, chosen, strict=True)):
        column = table.column(position, Feature(name, Kind.CATEGORY) if position in forced else None)
        if column.is_coded or position in forced:
            feature, columns[i] = _encode_categories(column.coded(), position in forced)
        else:
            feature, columns[i] = _encode_quantities(column)
        features.append(feature)
    return features, stack(columns, len(table), len(chosen))


def _encode_quantities(column: Column) -> tuple[Feature, Floats]:
    values = column.distinct_floats()
    is_date = column.kind is Kind.TIMESTAMP and not (values % DAY > 0).any()
    return Feature(column.name, Kind.DATE if is_date else column.kind), values


def _encode_categories(column: Column, forced: bool) -> tuple[Feature, Floats]:
    name, kind = column.name, column.kind
    if len(column.levels) > MAX_CATEGORIES:
        raise DataError(
            f"Column {name!r} has {len(column.levels):,} categories, and the limit is {MAX_CATEGORIES:,}. "
            "If it identifies rows, ignore it."
        )
    if not column.levels:
        return Feature(name), np.full(len(column), np.nan, np.float32)
    types = set(map(type, column.levels))
    if kind is Kind.CATEGORY and not forced and str in types:
        _check_no_numbers(column, types)
    if types != {str} and kind is not Kind.BOOLEAN:
        levels = [as_category(level) for level in column.levels]
        if types == {float} and all(level.is_integer() for level in levels):
            levels = [int(level) for level in levels]  # Whole numbers become floats beside a gap.
        column = from_categories(name, column.values, levels, kind is Kind.ORDERED)
    if kind is Kind.CATEGORY:
        categories, rank = sorted_levels(column)
        return Feature(name, kind, categories), column.spread(rank, np.nan, np.float32)
    return Feature(name, kind, column.levels), column.spread(range(len(column.levels)), np.nan, np.float32)


def _check_no_numbers(column: Column, types: set[type]) -> None:
    """Refuse numbers that have become text by accident: they would give a tree, but a wrong one."""
    name, levels = column.name, column.levels
    if types & _QUANTITIES:
        number = next(level for level in levels if type(level) in _QUANTITIES)
        text = next(level for level in levels if type(level) is str)
        raise DataError(
            f"Column {name!r} mixes numbers or times, such as {number}, with text, such as {text!r}. Replace the "
            f"text with None if it means missing, or pass categorical=[{name!r}]."
        )
    if types == {str} and len(levels) > 20:
        # Whole numbers alone may well be codes. A fraction, or a mark such as "?" among them, says otherwise.
        odd = next((level for level in levels[:1000] if "." in level or level.strip() == "?"), None)
        if odd and all(_SPELLED_NUMBER.fullmatch(level) or is_blank_number(level.strip()) for level in levels):
            raise DataError(
                f"Column {name!r} holds numbers as text, and has {odd!r} among them. Convert it to numbers, "
                f"or pass categorical=[{name!r}]."
            )
