"""The features of a training table: the kind, categories and codes of each."""

import datetime
from collections.abc import Collection

import numpy as np

from dtframework.arrays import Floats
from dtframework.data.columns import Column, fits_float64, from_categories, sorted_levels
from dtframework.data.encoding import float_matrix, stack
from dtframework.data.meaning import DAY, as_category
from dtframework.data.schema import Feature, Kind
from dtframework.data.table import Table, check_distinct
from dtframework.data.untyped import read_text
from dtframework.errors import DataError

MAX_CATEGORIES = 2**24
"""The most categories that a column may have: float32 holds every code up to here."""

_QUANTITIES = {int, float, datetime.date, datetime.datetime, datetime.timedelta}


def encode_features(table: Table, chosen: list[int], forced: Collection[int]) -> tuple[list[Feature], Floats]:
    """The `chosen` columns as features and their matrix. The `forced` ones become categories."""
    names = [table.names[position] for position in chosen]
    check_distinct(names)
    forced = set(forced).intersection(chosen)
    block = None if forced else table.block(chosen)
    if block is not None and fits_float64(block):
        return [Feature(name) for name in names], float_matrix(block)
    features: list[Feature] = []

    def encoded(name: str, position: int) -> Floats:
        column = table.column(position, Feature(name, Kind.CATEGORY) if position in forced else None)
        if column.is_text and position not in forced:
            _check_unmixed(column := column.coded())
            column = read_text(column)
        is_coded = column.is_coded or position in forced
        feature, values = _encode_categories(column.coded()) if is_coded else _encode_quantities(column)
        features.append(feature)
        return values

    return features, stack(enumerate(map(encoded, names, chosen)), len(table), len(chosen))


def _encode_quantities(column: Column) -> tuple[Feature, Floats]:
    values = column.distinct_floats()
    is_date = column.kind is Kind.TIMESTAMP and not (values % DAY > 0).any()
    return Feature(column.name, Kind.DATE if is_date else column.kind), values


def _encode_categories(column: Column) -> tuple[Feature, Floats]:
    name, kind = column.name, column.kind
    if len(column.levels) > MAX_CATEGORIES:
        raise DataError(
            f"Column {name!r} has {len(column.levels):,} categories, and the limit is {MAX_CATEGORIES:,}. "
            "If it identifies rows, ignore it."
        )
    if not column.levels:
        return Feature(name), np.full(len(column), np.nan, np.float32)
    types = set(map(type, column.levels))
    if types != {str} and kind is not Kind.BOOLEAN:
        levels = [as_category(level) for level in column.levels]
        if types == {float} and all(level.is_integer() for level in levels):
            levels = [int(level) for level in levels]  # Whole numbers become floats beside a gap.
        column = from_categories(name, column.values, levels, kind is Kind.ORDERED)
    if kind is Kind.CATEGORY:
        categories, rank = sorted_levels(column)
        return Feature(name, kind, categories), column.positions(rank)
    return Feature(name, kind, column.levels), column.positions(np.arange(len(column.levels)))


def _check_unmixed(column: Column) -> None:
    """Refuse text among numbers or times: it would give a tree, but a wrong one."""
    name, levels = column.name, column.levels
    if (types := set(map(type, levels))) & _QUANTITIES and str in types:
        number = next(level for level in levels if type(level) in _QUANTITIES)
        text = next(level for level in levels if type(level) is str)
        raise DataError(
            f"Column {name!r} mixes numbers or times, such as {number}, with text, such as {text!r}. Replace the "
            f"text with None if it means missing, or pass categorical=[{name!r}]."
        )
