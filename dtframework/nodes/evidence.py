"""How many independent rows of equal weight would tell as much as some weighted ones."""

import numpy as np

from dtframework.arrays import Floats


def kish_size(weight: Floats, squares: Floats) -> Floats:
    """Kish's effective number of rows, from the sums of the rows' weights and of their squares."""
    return weight * _ratio(weight, squares)


def class_evidence(weights: Floats, squares: Floats) -> Floats:
    """As `kish_size`, from `(nodes, classes)` sums.

    Kish's size is too high if the heavy rows are those of a rare class, as they make nearly all the variance.
    So the weights are also averaged with each class counted by its part of the variance, and the lower size is taken.
    """
    weights, squares = np.ascontiguousarray(weights.T), np.ascontiguousarray(squares.T)  # Short last axes are slow.
    total = weights.sum(axis=0)
    shares = _ratio(weights, total)
    variance = np.maximum(1 - 2 * shares + (shares * shares).sum(axis=0), 0)
    kish = kish_size(total, squares.sum(axis=0))
    by_variance = total * _ratio((weights * variance).sum(axis=0), (squares * variance).sum(axis=0))
    return np.where(by_variance > 0, np.minimum(kish, by_variance), kish)


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return top / np.where(bottom > 0, bottom, 1)
