"""Cells kept sorted by node and then by value, for the features that have many values.

A feature is sorted once. Dealing a node's cells out to its children keeps their order, so no later step sorts:

    cells     1a 1d 3b 4c -e        entries a, c go left and become a, b
    after     1a 4b|1d 3c -e        entries b, d, e go right and become c, d, e
"""

from typing import NamedTuple

import numpy as np

from dtframework.arrays import Array, Bools, Floats, Ints, kernel, lean, lengths, offsets
from dtframework.data.matrix import Matrix, value_of
from dtframework.data.sorting import ENTRY
from dtframework.nodes.flow import Flow, Fork
from dtframework.sources.cells import Selection, Spans, add_span
from dtframework.support.intrinsics import AHEAD, BEYOND_CACHE, prefetch
from dtframework.support.workers import Workers

U = np.uint64


class SortedColumns(NamedTuple):
    """Column `j` holds feature `feature[j]`. In node `i` it has `cells[j, start[i]:start[i + 1]]`."""

    feature: Ints
    cells: Array
    start: Ints

    def spans(self, items: Selection) -> Spans:
        """Where some items are in `cells.ravel()`."""
        spans = np.empty((5, len(items.nodes) * len(items.columns)), np.int64)
        return Spans(*spans[:, : _locate(self, self.cells.ravel(), items, spans)])

    def deal(self, move: "Move", workers: Workers, in_place: bool) -> "SortedColumns":
        """The columns of the children that are kept. `in_place` needs that no entry spreads, and destroys these."""
        start = offsets(lengths(move.flow.start) * move.is_open)
        cells = self.cells if in_place else np.empty((len(self.cells), start[-1] + 1), U)
        longest, size = int((move.fork.routed.end - move.fork.routed.first).max()), int(start[-1]) * len(cells)

        def deal_some(columns: range) -> None:
            _deal(self, move, columns.start, columns.stop, np.empty(longest + 1, U), start, cells)

        workers.map(deal_some, workers.shares(len(cells), size), size)
        return SortedColumns(self.feature, cells, np.append(start[:-1][move.is_open], start[-1]))


class Move(NamedTuple):
    """How `fork` sent the entries of some `nodes` to `flow`, which holds their children from `low` on.

    `place` is as in `Fork.divide`, and `is_open` says which of those children are kept.
    """

    nodes: Ints
    fork: Fork
    low: int
    flow: Flow
    place: Ints
    is_open: Bools


@lean
def look_up_values(values: Matrix, cells: Array, row: Ints, at: Ints, feature: Ints, out: Floats) -> None:
    """The values behind `(any, n)` positions of cells, where column `i` of those is of `feature[i]`."""
    for line in range(len(at)):
        for place in range(len(feature)):
            out[line, place] = value_of(values, row[cells[U(at[line, place])] & ENTRY], feature[place])


@lean
def _locate(columns: SortedColumns, flat: Array, items: Selection, spans: Ints) -> int:
    count = 0
    for node in items.nodes:
        for column in items.columns:
            feature, base = columns.feature[column], column * columns.cells.shape[1]
            if not len(items.wanted) or items.wanted[node, feature]:
                first, tail = base + columns.start[node], base + columns.start[node + 1]
                count = add_span(flat, node, feature, first, tail, items.only_varied, spans, count)
    return count


@kernel
def _deal(old: SortedColumns, move: Move, first: int, end: int, spare: Array, start: Ints, cells: Array) -> None:
    """Deal columns `first:end`. A column has room for one cell past its end, which the quick loop may write to."""
    fork, place, is_open, entry_start = move.fork, move.place, move.is_open, move.flow.start
    cursor = np.empty(len(is_open), np.int64)
    for feature in range(first, end):
        source, target = old.cells[feature], cells[feature]
        for node in range(len(move.nodes)):
            base, after = fork.child_start[node] - move.low, fork.child_start[node + 1] - move.low
            lowest, highest = max(base, 0), min(after, len(is_open))
            if lowest >= highest or start[lowest] == start[highest]:
                continue
            head, tail = old.start[move.nodes[node]], old.start[move.nodes[node] + 1]
            if highest - lowest == 2 == after - base and not fork.routed.spread[node]:
                # Write each cell to both sides and advance one: no branch to mispredict.
                middle, flip = entry_start[base + 1], not is_open[base]
                near, far = U(start[base]), U(0)
                for at in range(head, tail):
                    if tail - head > BEYOND_CACHE:
                        prefetch(place, source[U(min(at + AHEAD, tail - 1))] & ENTRY)
                    cell = source[U(at)]
                    entry = place[cell & ENTRY]
                    target[near] = spare[far] = (cell & ~ENTRY) | U(entry)
                    goes_far = U((entry >= middle) != flip)
                    near, far = near + U(1) - goes_far, far + goes_far
                for at in range(np.int64(far) if is_open[base] and is_open[base + 1] else 0):
                    target[near + U(at)] = spare[at]
                continue
            for at in range(tail - head):
                spare[at] = source[U(head + at)]
            for child in range(lowest, highest):
                cursor[child] = start[child]
            for at in range(tail - head):
                cell = spare[at]
                entry = place[cell & ENTRY]
                if entry >= 0:
                    child = base + fork.routed.branch[cell & ENTRY]
                    if is_open[U(child)]:
                        target[U(cursor[U(child)])] = (cell & ~ENTRY) | U(entry)
                        cursor[U(child)] += 1
                elif entry < -1:
                    for child in range(lowest, highest):
                        if is_open[child]:
                            copy = entry_start[child + 1] - fork.routed.spread[node] - 2 - entry
                            target[U(cursor[child])] = (cell & ~ENTRY) | U(copy)
                            cursor[child] += 1
