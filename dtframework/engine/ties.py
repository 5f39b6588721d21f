"""Picking the best of some candidates, in a way that rounding cannot change."""

import numpy as np

from dtframework.arrays import Floats, Ints, lean
from dtframework.support.tolerance import LEAST_FLOAT, TIE


def first_best(item: Ints, score: Floats, scale: Floats, width: int, by_item: bool) -> Ints:
    """The position of the best candidate of each node that has one, or of each item, in their order.

    Scores are tied if they differ by rounding, at their own size or their node's `scale`. Ties go to the first
    feature, and then to the first candidate.
    """
    best = np.empty(len(scale) * width if by_item else len(scale), np.int64)
    return best[: _first_best(item, score, scale, width, by_item, best)].copy()


@lean
def _first_best(item: Ints, score: Floats, scale: Floats, width: int, by_item: bool, best: Ints) -> int:
    """Only the stretch of `best` that the candidates span is used, so a small block takes little time."""
    low, high, per_group = len(scale) * width, 0, 1 if by_item else width
    for candidate in range(len(item)):
        low, high = min(low, item[candidate]), max(high, item[candidate])
    low, high = low // per_group, high // per_group + 1
    for place in range(high - low):
        best[place] = -1
    current, group, size, bar = -1, 0, 0.0, 0.0
    for candidate in range(len(item)):
        if item[candidate] != current:
            current = item[candidate]
            node = current // width
            group, size, bar = (current if by_item else node) - low, scale[node], -np.inf
            holder = best[group]
            if holder >= 0:
                rounding = TIE * max(size, abs(score[holder]))
                # `LEAST_FLOAT` makes scores of 0 a tie, where no rounding is allowed for.
                bar = score[holder] + (rounding if item[holder] <= current else -rounding - LEAST_FLOAT)
        if score[candidate] > bar:
            best[group], bar = candidate, score[candidate] + TIE * max(size, abs(score[candidate]))
    count = 0
    for place in range(high - low):
        best[count] = best[place]
        count += best[place] >= 0
    return count
