"""Array types, and arithmetic that several criteria share."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import dtframework as dt

Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]


def ratio(amount: Floats, total: Floats) -> Floats:
    """`amount / total`, and 0 where the total is not positive."""
    return amount / np.where(total > 0, total, np.inf)


def shares(counts: Floats, axis: int = -1) -> Floats:
    """Counts as shares of their sum. What rounding left of an empty count is 0, since a root would magnify it."""
    share = ratio(counts, counts.sum(axis=axis, keepdims=True))
    return np.where(share > 1e-13, share, 0.0)


def mean_of(data: dt.Dataset, column: Callable[[dt.Dataset], NDArray[Any]]) -> Any:
    """The weighted mean of what `column` gives for each row, wherever the rows are."""
    return sum(data.parts.collect(lambda part: part.weights @ column(part))) / data.weights.sum()
