"""Adding entries to the bins of histograms.

A bin is one value and slot of a feature. It holds the sums of its entries' values, and then their size.
"""

from typing import NamedTuple

import numpy as np

from dtframework.arrays import Array, Floats, Ints, inner, lean
from dtframework.data.codes import Codes
from dtframework.nodes.flow import Flow
from dtframework.sources.level import Entries
from dtframework.support.intrinsics import add_vector, prefetch
from dtframework.support.workers import Workers

U = np.uint64
_ROWS_AHEAD = U(12)
_CELLS_PER_BIN = 8  # With fewer, most bins of a node would be empty.


class Histograms(NamedTuple):
    """The bins of all coded features, for the large nodes: node `i` has `table[place[i]]`, unless that place is -1."""

    place: Ints
    table: Floats

    @classmethod
    def none(cls) -> "Histograms":
        """For no node. An empty `place` says so."""
        return cls(np.empty(0, np.int64), np.empty((0, 0)))


class Family(NamedTuple):
    """Where some nodes come from: parent `p` has children `siblings[p]:siblings[p + 1]`, and is node `p` `above`."""

    siblings: Ints
    above: Histograms


def large_histograms(
    codes: Codes, flow: Flow, entries: Entries, n_slots: int, kept: Ints, family: Family | None, workers: Workers
) -> Histograms:
    """The histograms of those `kept` nodes of a flow that have enough entries to fill them, in one pass.

    Given their `family`, the largest child is its parent less its siblings. That is exact for whole numbers only.
    """
    start, row, n_bins, width = flow.start, flow.row, int(codes.start[-1]) * n_slots, len(codes.feature)
    family = family or Family(np.array([0, len(start) - 1]), Histograms.none())
    place, parent = np.empty((2, len(start) - 1), np.int64)
    count, to_add = _choose(start, kept, _CELLS_PER_BIN * n_bins / width, family, place, parent)
    if not count:
        return Histograms.none()
    found = Histograms(place, np.zeros((count, n_bins * (entries.values.shape[1] + 1))))
    first_bin = (codes.start * n_slots).view(U)

    def add_some(some: range) -> None:
        columns, counts = np.arange(some.start, some.stop, dtype=U), np.zeros(n_bins * entries.unit, np.uint32)
        first = first_bin[some.start :]
        _add_nodes(codes.codes, columns, first, start, row, entries, np.arange(n_slots), parent, family, found, counts)

    workers.map(add_some, workers.shares(width, to_add * width // 2))
    return found._replace(place=place.take(kept))


@lean
def _choose(start: Ints, kept: Ints, least: float, family: Family, place: Ints, parent: Ints) -> tuple[int, int]:
    """Give a `place` to each node that needs a histogram, and a `parent` to those that get it by subtraction.

    Returns how many have a place, and how many entries have to be added.
    """
    for node in range(len(place)):
        place[node] = parent[node] = -1
    for node in kept:
        place[node] = 0 if start[node + 1] - start[node] >= least else -1
    for above in range(len(family.above.place)):
        first, end = family.siblings[above], family.siblings[above + 1]
        largest = first
        for node in range(first, end):
            largest = node if start[node + 1] - start[node] > start[largest + 1] - start[largest] else largest
        if family.above.place[above] >= 0 and place[largest] >= 0 and end == first + 2:
            place[first] = place[first + 1] = 0
            parent[largest] = above
    count, to_add = 0, 0
    for node in range(len(place)):
        if place[node] >= 0:
            place[node], count = count, count + 1
            to_add += (start[node + 1] - start[node]) * (parent[node] < 0)
    return count, to_add


@lean
def _add_nodes(
    codes: Array,
    columns: Array,
    first_bin: Array,
    start: Ints,
    row: Ints,
    entries: Entries,
    slots: Ints,
    parent: Ints,
    family: Family,
    out: Histograms,
    counts: Array,
) -> None:
    """Fill some consecutive columns of all the histograms. `counts` is all 0, if entries are `unit`."""
    low, high, width = first_bin[0], first_bin[len(columns)], U(entries.values.shape[1] + 1)
    for node in range(len(parent)):
        if out.place[node] < 0 or parent[node] >= 0:
            continue
        table = out.table[out.place[node]]
        if entries.unit and width == 2:
            _count(
                codes,
                columns[0],
                columns[-1] + U(1),
                first_bin,
                row,
                start[node],
                start[node + 1],
                entries.slot,
                U(len(slots)),
                counts,
            )
            for at in range(low, high):
                table[at * U(2)], table[at * U(2) + U(1)], counts[at] = counts[at], counts[at], 0
        else:
            add_to_bins(codes, columns, first_bin, row, start[node], start[node + 1], entries, slots, len(slots), table)
    for node in range(len(parent)):
        if parent[node] >= 0:
            sibling = 2 * family.siblings[parent[node]] + 1 - node
            table, other = out.table[out.place[node]], out.table[out.place[sibling]]
            whole = family.above.table[family.above.place[parent[node]]]
            for at in range(low * width, high * width):
                table[at] = whole[at] - other[at]


@inner
def _count(
    codes: Array,
    low: np.uint64,
    high: np.uint64,
    first_bin: Array,
    row: Ints,
    first: int,
    end: int,
    slot: Ints,
    n_slots: np.uint64,
    counts: Array,
) -> None:
    """Count entries in columns `low:high`. Integers are several times quicker to add to than floats."""
    for entry in range(U(first), U(end)):
        prefetch(codes, U(row[min(entry + _ROWS_AHEAD, U(len(row) - 1))]) * U(codes.shape[1]))
        own, label = codes[U(row[entry])], U(slot[entry])
        for at in range(high - low):
            counts[first_bin[at] + own[low + at] * n_slots + label] += np.uint32(1)


@inner
def add_to_bins(
    codes: Array,
    columns: Array,
    first_bin: Array,
    row: Ints,
    first: int,
    end: int,
    entries: Entries,
    position: Ints,
    n_slots: int,
    table: Floats,
) -> None:
    """Add a node's entries to their bins, which have each slot at its `position` among `n_slots`.

    The usual widths have loops of their own, with one addition for each bin.
    """
    values, size, width = entries.values, entries.size, entries.values.shape[1]
    for entry in range(U(first), U(end)):
        prefetch(codes, U(row[min(entry + _ROWS_AHEAD, U(len(row) - 1))]) * U(codes.shape[1]))
        own, slot = codes[U(row[entry])], U(position[U(entries.slot[entry])])
        if width == 1:
            pair = values[entry, 0], size[entry]
            for at in range(len(columns)):
                add_vector(table, (first_bin[at] + own[columns[at]] * U(n_slots) + slot) * U(2), pair)
        elif width == 3 and n_slots == 1:
            four = values[entry, 0], values[entry, 1], values[entry, 2], size[entry]
            for at in range(len(columns)):
                add_vector(table, (first_bin[at] + own[columns[at]]) * U(4), four)
        else:
            for at in range(len(columns)):
                place = (first_bin[at] + own[columns[at]] * U(n_slots) + slot) * U(width + 1)
                for column in range(width):
                    table[place + U(column)] += values[entry, column]
                table[place + U(width)] += size[entry]
