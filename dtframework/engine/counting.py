"""A shortlist of the best cuts, when the impurity is a sum of one term per class.

Moving a row across a cut changes one class's term on each side, so with the criterion's `Terms` a cut costs the
same however many classes there are. The criterion still scores the cuts that are picked.
"""

from typing import NamedTuple

import numpy as np

from dtframework.arrays import Array, Bools, Floats, Ints, inner, kernel
from dtframework.engine.columns import ENTRY, MISSING, SHIFT, Columns
from dtframework.engine.judge import TIE
from dtframework.engine.prefetch import AHEAD, BEYOND_CACHE, prefetch
from dtframework.engine.terms import Terms

U = np.uint64


class Classes(NamedTuple):
    """Each entry's class; each open node's tally, and the `fewest` entries that a side may hold; and what the
    policy declares about missing values."""

    slot: Ints
    counts: Floats
    fewest: Ints
    fixed: bool
    either_side: bool


class _Counts(NamedTuple):
    """By class: the entries of a node, those without a value, and those on each side. `held` lists its classes."""

    held: Ints
    total: Ints
    absent: Ints
    left: Ints
    right: Ints


@kernel
def shortlist(
    columns: Columns, terms: Terms, classes: Classes, nodes: Ints, features: Ints, wanted: Bools, counted: Ints
) -> Array:
    """Shortlist the `wanted` items among `nodes` and `features`, as `hull.shortlist` does.

    If `counted`, `(2, items)`, has room, every item's best is listed, and it gets their numbers of values and of
    legal cuts. If not, a node's items without missing values are listed only if they are its best.
    """
    space, detailed = np.zeros((5, classes.counts.shape[1] + 1), np.int64), counted.size > 0
    found, count = np.empty(4 * wanted.size, np.uint64), 0
    for at, node in enumerate(nodes):
        head, tail, n_held = columns.start[node], columns.start[node + 1], 0
        for label in range(classes.counts.shape[1]):
            space[0, n_held], space[1, label] = label, int(classes.counts[node, label] / terms.size + 0.5)
            n_held += space[1, label] > 0
        counts = _Counts(space[0, :n_held], space[1], space[2], space[3], space[4])
        lowest, best, fewest = np.inf, U(0), classes.fewest[node]
        for column in range(len(features)):
            cells, flat, end = columns.cells[features[column]], at * len(features) + column, tail
            if not wanted[at, column]:
                continue
            varies = cells[head] ^ cells[tail - 1] > ENTRY
            gaps = cells[tail - 1] >> SHIFT == MISSING
            wanted[at, column] = varies and gaps and not classes.fixed
            if wanted[at, column] or not varies:
                continue
            while cells[U(end - 1)] >> SHIFT == MISSING:
                end -= 1
                counts.absent[classes.slot[cells[U(end)] & ENTRY]] += 1
            item = U(flat) << SHIFT
            if not (gaps or detailed):
                lowest, left, _, _ = _sweep(cells, head, end, terms, classes.slot, counts, np.int64(0), fewest, lowest)
                best = item | U(left) if left else best
                continue
            found[count] = item
            count += 1
            # A fixed policy leaves missing values out of both sides (0), or puts them left (1) or right (2).
            for side in range(gaps and classes.either_side and not detailed, 3 if gaps else 1):
                _, left, values, legal = _sweep(
                    cells, head, end, terms, classes.slot, counts, np.int64(side), fewest, np.inf
                )
                found[count] = item | U(left)
                count += left > 0
                if detailed and not side:
                    counted[0, flat], counted[1, flat] = values, legal
            for label in counts.held:
                counts.absent[label] = 0
        if best:
            found[count] = best
            count += 1
    return found[:count]


@inner
def _sweep(
    cells: Array,
    head: int,
    end: int,
    terms: Terms,
    slot: Ints,
    counts: _Counts,
    side: np.int64,
    fewest: int,
    lowest: float,
) -> tuple[float, int, int, int]:
    """Look for a cut of `cells[head:end]` with a total impurity below `lowest`.

    Returns the new lowest, that cut's cells to the left (0 if none), the distinct values, and the legal cuts.
    """
    term, factor, left, right = terms.term, terms.factor, counts.left, counts.right
    n_left, n_right, sum_left, sum_right = 0, 0, 0, 0
    for label in counts.held:
        left[label] = counts.absent[label] * (side == 1)
        right[label] = counts.total[label] - counts.absent[label] * (side != 2)
        n_left, sum_left = n_left + left[label], sum_left + term[left[label]]
        n_right, sum_right = n_right + right[label], sum_right + term[right[label]]
    rounding = TIE * (n_left + n_right) + len(counts.held) * abs(factor[n_left + n_right])
    best, values, legal, cell = 0, 1, 0, cells[head]
    for moved in range(1, end - head):
        if end - head > BEYOND_CACHE:
            prefetch(slot, cells[U(min(head + moved + AHEAD, end - 1))] & ENTRY)
        label = U(slot[cell & ENTRY])
        before, after = left[label], right[label]
        left[label], right[label] = before + 1, after - 1
        sum_left += term[U(before + 1)] - term[U(before)]
        sum_right += term[U(after - 1)] - term[U(after)]
        previous, cell = cell, cells[U(head + moved)]
        if cell ^ previous > ENTRY:
            values += 1
            low, high = n_left + moved, n_right - moved
            if min(low, high) >= fewest:
                legal += 1
                total = factor[U(low)] * (term[U(low)] - sum_left) + factor[U(high)] * (term[U(high)] - sum_right)
                if total < lowest - rounding:
                    lowest, best = total, moved
    return lowest, best, values, legal
