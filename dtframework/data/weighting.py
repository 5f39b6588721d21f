"""Class weights and costs, from the user's labels to arrays."""

import functools
import math
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from dtframework.arrays import Array, Floats
from dtframework.data import Dataset, Schema
from dtframework.data.sampling import within_range
from dtframework.errors import DataError

_VANISHING = 1e-162  # The square of a lighter weight vanishes.


def class_weights(given: Mapping[Any, float] | str | None, data: Dataset) -> Floats | None:
    """`(classes,)` weights: 1 unless given, or for `"balanced"` those that make all classes weigh the same."""
    if given is None:
        return None
    classes = _classes("class_weight", data.schema)
    rows = data.parts.reduce(_by_class, lambda parts: np.array([math.fsum(some) for some in zip(*parts, strict=True)]))
    if isinstance(given, str) and given == "balanced":
        return rows.sum() / np.count_nonzero(rows) / np.where(rows > 0, rows, rows.sum())  # type: ignore[no-any-return]
    if not isinstance(given, Mapping):
        raise DataError(f"class_weight must be a dict from class to weight, or 'balanced', not {given!r}.")
    weights: Floats = np.ones(len(classes))
    for label, weight in given.items():
        weights[_position("class_weight", classes, label)] = _amount("class_weight", label, weight)
    if not weights[rows > 0].any():
        raise DataError("class_weight is 0 for every row. Give some class a positive weight.")
    weights = within_range(weights)
    if data.sample_weight is not None:
        data.parts.collect(functools.partial(_check_products, weights))
    return weights


def _check_products(class_weight: Floats, data: Dataset) -> None:
    own = class_weight.take(data.target)
    if ((own > 0) & (own * data.weights < _VANISHING)).any():
        raise DataError(f"class_weight times sample_weight is below {_VANISHING} in some rows. Make them less extreme.")


def _by_class(data: Dataset) -> Array:
    count = len(data.schema.classes)
    if np.array_equal(data.weights, np.floor(data.weights)):
        return np.bincount(data.target, data.weights, count)
    ends = np.bincount(data.target, minlength=count).cumsum()  # Add exactly, so that the rows' order cannot matter.
    return np.array([math.fsum(some) for some in np.split(data.weights[data.target.argsort()], ends[:-1])])


def cost_matrix(given: Mapping[tuple[Any, Any], float] | None, schema: Schema) -> Floats | None:
    """`(actual, predicted)` costs: unless given, 1 for a mistake and 0 otherwise."""
    if given is None:
        return None
    classes = _classes("costs", schema)
    if not isinstance(given, Mapping) or not all(isinstance(key, tuple) and len(key) == 2 for key in given):
        raise DataError("costs must be a dict keyed by (actual, predicted), like {('sick', 'well'): 5}.")
    costs = 1 - np.eye(len(classes))
    for key, cost in given.items():
        costs[tuple(_position("costs", classes, label) for label in key)] = _amount("costs", key, cost)
    return costs


def _classes(option: str, schema: Schema) -> dict[Any, int]:
    if not schema.classes:
        raise DataError(f"{option} applies to classification, but this is regression. Use sample_weight.")
    return {label: position for position, label in enumerate(schema.classes)}


def _position(option: str, classes: dict[Any, int], label: Any) -> int:
    if label not in classes:
        raise DataError(f"{option} names {label!r}, which is not among the classes: {list(classes)[:20]}.")
    return classes[label]


def _amount(option: str, key: Any, value: Any) -> float:
    if not isinstance(value, numbers.Real) or not 0 <= float(value) < math.inf:
        raise DataError(f"{option} for {key!r} must be a finite number, not negative; it is {value!r}.")
    return float(value)
