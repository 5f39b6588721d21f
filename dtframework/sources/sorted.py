"""Cells kept sorted by node and then by value, for the features that have many values.

A feature is sorted once. Dealing a node's cells out to its children keeps their order, so no later step sorts:

    cells     1a 1d 3b 4c -e        entries a, c go left and become a, b
    after     1a 4b|1d 3c -e        entries b, d, e go right and become c, d, e
"""

from typing import NamedTuple

import numpy as np

from dtframework.arrays import Array, Bools, Ints, lengths, offsets
from dtframework.arrays.repeating import repeated
from dtframework.data.sorting import ENTRY
from dtframework.nodes.partition import Partition, is_plain_fork
from dtframework.support.intrinsics import AHEAD, BEYOND_CACHE, prefetch
from dtframework.support.workers import Workers

U = np.uint64


class SortedColumns(NamedTuple):
    """Column `j` holds feature `feature[j]`. In node `i` it has `cells[j, start[i]:start[i + 1]]`."""

    feature: Ints
    cells: Array
    start: Ints

    def deal(self, parents: Ints, partition: Partition, moved: "Moved", workers: Workers) -> "SortedColumns":
        """The columns of the kept children of some `parents`. Dealing to all of them uses these up."""
        start = offsets(lengths(moved.start) * moved.is_kept[:-1])
        in_place = len(start) - 1 == len(partition.share) and not partition.has_spread
        in_place &= 8 * start[-1] > self.cells.shape[1]  # The tree will need the memory that the rows no longer do.
        cells = self.cells if in_place else np.empty((len(self.cells), start[-1] + 1), U)
        dealt = SortedColumns(self.feature, cells, start)
        longest, size = len(partition.branch), int(start[-1]) * len(cells)

        def deal_some(columns: range) -> None:
            room = np.empty(longest + 1, U), np.empty(len(start), np.int64)
            _deal(self, parents, partition, moved, (columns.start, columns.stop), *room, dealt)

        workers.map(deal_some, workers.shares(len(cells), size), size)
        return SortedColumns(self.feature, cells, start[moved.is_kept])


class Moved(NamedTuple):
    """From `Partition.divide`, for the children from `low` on: their flow's `start`, and each old entry's `place`.

    `is_kept` has one more item than there are children, which is True.
    """

    low: int
    start: Ints
    place: Ints
    is_kept: Bools


@repeated
def _deal(
    old: SortedColumns,
    parents: Ints,
    partition: Partition,
    moved: Moved,
    columns: tuple[int, int],
    spare: Array,
    cursor: Ints,
    new: SortedColumns,
) -> None:
    """Deal a range of columns. A column has room for one cell past its end, which the quick loop may write to."""
    place, is_kept, start = moved.place, moved.is_kept, new.start
    for column in range(columns[0], columns[1]):
        source, target = old.cells[column], new.cells[column]
        for node in range(len(parents)):
            base, after = partition.child_start[node] - moved.low, partition.child_start[node + 1] - moved.low
            lowest, highest = max(base, 0), min(after, len(is_kept) - 1)
            if lowest >= highest or start[lowest] == start[highest]:
                continue
            head, tail = old.start[parents[node]], old.start[parents[node] + 1]
            if highest - lowest == 2 == after - base and is_plain_fork(partition, node):
                # Write each cell to both sides and advance one, so that there is no branch to mispredict.
                middle, flip = moved.start[base + 1], U(is_kept[base])
                near, far = U(start[base]), U(0)
                for at in range(head, tail):
                    if tail - head > BEYOND_CACHE:
                        prefetch(place, source[U(min(at + AHEAD, tail - 1))] & ENTRY)
                    cell = source[U(at)]
                    entry = place[cell & ENTRY]
                    target[near] = spare[far] = (cell & ~ENTRY) | U(entry)
                    goes_far = U(entry - middle) >> U(63) ^ flip
                    near, far = near + U(1) - goes_far, far + goes_far
                if is_kept[base] and is_kept[base + 1]:
                    for at in range(far):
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
                    child = base + partition.branch[cell & ENTRY]
                    if is_kept[U(child)]:
                        target[U(cursor[U(child)])] = (cell & ~ENTRY) | U(entry)
                        cursor[U(child)] += 1
                elif entry < -1:
                    for child in range(lowest, highest):
                        if is_kept[child]:
                            copy = moved.start[child + 1] - partition.spread[node] - 2 - entry
                            target[U(cursor[child])] = (cell & ~ENTRY) | U(copy)
                            cursor[child] += 1
