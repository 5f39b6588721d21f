"""How many independent rows of equal weight would tell as much as some weighted ones."""

import numpy as np

from dtframework.arrays import Floats, lean


def kish_size(weight: Floats, squares: Floats) -> Floats:
    """Kish's effective number of rows, from the sums of the rows' weights and of their squares."""
    return weight * (weight / np.where(squares > 0, squares, 1))


def class_evidence(weights: Floats, squares: Floats) -> Floats:
    """As `kish_size`, from `(nodes, classes)` sums.

    Kish's size is too high if the heavy rows are those of a rare class, as they make nearly all the variance.
    So the weights are also averaged with each class counted by its part of the variance, and the lower size is taken.
    """
    evidence = np.empty(len(weights))
    _class_evidence(np.array(weights, float, order="C"), np.array(squares, float, order="C"), evidence)
    return evidence


@lean
def _class_evidence(weights: Floats, squares: Floats, out: Floats) -> None:
    for node in range(len(out)):
        total = all_squares = alike = 0.0
        for label in range(weights.shape[1]):
            total, all_squares = total + weights[node, label], all_squares + squares[node, label]
        whole, top, bottom = total if total > 0 else 1.0, 0.0, 0.0
        for label in range(weights.shape[1]):
            alike += (weights[node, label] / whole) ** 2
        for label in range(weights.shape[1]):
            variance = max(1 - 2 * (weights[node, label] / whole) + alike, 0.0)
            top, bottom = top + weights[node, label] * variance, bottom + squares[node, label] * variance
        kish = total / all_squares if all_squares > 0 else total
        out[node] = total * (min(kish, top / bottom) if top > 0 and bottom > 0 else kish)
