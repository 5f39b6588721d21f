"""Searching for a few cuts whose grid decides the target."""

import math

import numpy as np

from dtframework.arrays import Array, Floats, Ints, kernel

_LEAST_ROWS = 3
_MOST_CUTS = 16


def deciding_cuts(values: Floats, target: Array) -> dict[int, Floats]:
    """Ascending cuts by column, such that each cell of their grid has one target and several rows; else nothing.

    A grid does not count if there are more grids like it than ways to shuffle the target, as one may fit by chance.
    Each step adds the cut that parts the most pairs of rows with different targets, and then moves or drops the
    earlier cuts. Unlike a gain in purity, that count prefers the middle of a column, and so finds an exclusive or.

    Examples:
        >>> values = np.array([[x, y] for x in range(4) for y in range(4)], float)
        >>> deciding_cuts(values, (values[:, 0] > 1) ^ (values[:, 1] > 1))
        {0: array([1.5]), 1: array([1.5])}
    """
    _, label, sizes = np.unique(target, axis=0, return_inverse=True, return_counts=True)
    if sizes.min() < _LEAST_ROWS or not np.isfinite(values).all():
        return {}
    columns = np.ascontiguousarray(values.T, float)
    order, cuts = columns.argsort(axis=1), list[tuple[int, float]]()

    def cells(cuts: list[tuple[int, float]]) -> Ints:
        sides = sum(((columns[at] > cut) << bit for bit, (at, cut) in enumerate(cuts)), np.zeros(len(label), np.int64))
        return np.unique(sides, return_inverse=True)[1]

    def best(cell: Ints, among: range) -> list[tuple[int, float]]:
        group = np.unique(cell * len(sizes) + label.ravel(), return_inverse=True)[1]
        found = [_best_cut(columns[at], order[at], cell, group) for at in among]
        at = int(np.argmax([pairs for pairs, _ in found]))
        return [(among[at], found[at][1])] if found[at][0] else []

    for _ in range(_MOST_CUTS):
        cell = cells(cuts)
        if (new := best(cell, range(len(columns)))) and cell.max() * _LEAST_ROWS > len(label):
            return {}
        cuts += new
        for at, _ in cuts.copy():
            cuts = cuts[1:] + best(cells(cuts[1:]), range(at, at + 1))
        if not new:  # Only now, as moving one cut can make an earlier one needless.
            break
    cell = cells(cuts)
    if np.bincount(cell).min() < _LEAST_ROWS or len(np.unique(cell * len(sizes) + label.ravel())) > cell.max() + 1:
        return {}
    places = np.count_nonzero(np.diff(np.sort(columns)))
    log_grids = math.log(math.comb(int(places), len(cuts))) + (cell.max() + 1) * math.log(len(sizes))
    if log_grids > math.lgamma(len(label) + 1) - sum(map(math.lgamma, sizes + 1)):
        return {}
    return {at: np.sort([cut for column, cut in cuts if column == at]) for at in sorted({at for at, _ in cuts})}


@kernel
def _best_cut(values: Floats, order: Ints, cell: Ints, group: Ints) -> tuple[int, float]:
    """The most pairs that one cut parts, of rows in one `cell` but not in one `group`; and that cut."""
    in_cell, in_group = np.zeros(len(cell), np.int64), np.zeros(len(cell), np.int64)  # Rows after less rows before.
    for row in order:
        in_cell[cell[row]] += 1
        in_group[group[row]] += 1
    pairs, most, cut = 0, 0, 0.0
    for at in range(len(order) - 1):
        row = order[at]
        pairs += in_cell[cell[row]] - in_group[group[row]]
        in_cell[cell[row]] -= 2
        in_group[group[row]] -= 2
        if pairs > most and values[row] < values[order[at + 1]]:
            most, cut = pairs, values[row] / 2 + values[order[at + 1]] / 2
    return most, cut
