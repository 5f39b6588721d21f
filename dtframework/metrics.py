"""The classic measures of class counts, in bits. Counts lie along the last axis.

Examples:
    >>> float(entropy([2, 1, 1]))
    1.5
    >>> round(float(information_gain([9, 5], [[4, 0], [3, 2], [2, 3]])), 4)
    0.2467
"""

from collections.abc import Mapping, ValuesView
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dtframework.arrays import Floats, sum_last
from dtframework.errors import DataError
from dtframework.support.tolerance import LEAST_FLOAT

__all__ = ["entropy", "gain_ratio", "gini", "information_gain", "split_information"]


def entropy(counts: ArrayLike) -> Any:
    """Shannon entropy, `-sum(p * log2(p))`; 0 for no rows."""
    return entropy_of(_checked(counts))


def gini(counts: ArrayLike) -> Any:
    """Gini impurity, `1 - sum(p ** 2)`; 0 for no rows."""
    counts = _checked(counts)
    largest = counts.max(axis=-1, keepdims=True, initial=LEAST_FLOAT)  # Keeps the squares in range.
    with np.errstate(invalid="ignore"):
        return np.nan_to_num(gini_of(counts / largest))[()]


def information_gain(parent: ArrayLike, children: ArrayLike) -> Any:
    """The parent's entropy less the weighted mean entropy of its `(branches, classes)` children; at least 0."""
    parent, children = _checked(parent), _checked(children, depth=2)
    sizes = children.sum(axis=-1)
    before, remainder = entropy_of(parent), (_shares(sizes) * entropy_of(children)).sum(axis=-1)
    try:
        return np.maximum(before - remainder, 0.0) * sizes.any(axis=-1)
    except ValueError as error:
        raise DataError(f"Parents of shape {parent.shape} do not match children of shape {children.shape}.") from error


def split_information(children: ArrayLike) -> Any:
    """The entropy of the children's sizes."""
    return entropy_of(_checked(children, depth=2).sum(axis=-1))


def gain_ratio(parent: ArrayLike, children: ArrayLike) -> Any:
    """Information gain divided by split information; 0 where that is 0."""
    return ratio_of(information_gain(parent, children), split_information(children))


# The formulas themselves, without checks, for criteria to call on blocks of candidates.


def entropy_of(counts: Floats) -> Any:
    """`entropy` of a float array known to be valid."""
    shares = _shares(counts)
    logs = np.maximum(shares, LEAST_FLOAT)
    return 0.0 - sum_last(np.multiply(shares, np.log2(logs, out=logs), out=logs))


def gini_of(counts: Floats) -> Any:
    """`gini` of a float array known to be valid and not empty."""
    return 1 - sum_last(counts * counts) / sum_last(counts) ** 2


def ratio_of(gain: Floats, information: Floats) -> Any:
    """Gain over split information; 0 where that is 0."""
    return np.where(information > 0, gain / np.where(information > 0, information, 1), 0.0)[()]


def _shares(counts: Floats) -> Any:
    return counts / np.maximum(sum_last(counts)[..., None], LEAST_FLOAT)


def _checked(counts: Any, depth: int = 1) -> Floats:
    try:
        array = _padded(counts)
    except (TypeError, ValueError) as error:
        raise DataError(f"Counts must be numbers, one for each class: {error}") from error
    if array.ndim < depth:
        raise DataError(f"Expected {'a list of counts for each branch' if depth > 1 else 'a list of counts'}.")
    if not (np.isfinite(array) & (array >= 0)).all():
        raise DataError("Counts must be finite and not negative.")
    return array


def _padded(counts: Any) -> Floats:
    """Nested counts as one array, with zeros after those that are short."""
    if isinstance(counts, Mapping):
        raise TypeError("got a mapping. Pass its values().")
    if isinstance(counts, ValuesView):
        counts = list(counts)
    if not (isinstance(counts, list | tuple) and counts) or np.isscalar(counts[0]):
        return np.asarray(counts, float)
    parts = [_padded(part) for part in counts]
    if len({part.ndim for part in parts}) > 1:
        raise ValueError("the lists are nested to different depths.")
    array = np.zeros((len(parts), *map(max, zip(*(part.shape for part in parts), strict=True))))
    for at, part in enumerate(parts):
        array[at, ...][tuple(map(slice, part.shape))] = part
    return array
