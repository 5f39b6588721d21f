"""Adding entries to the bins of histograms.

A bin is one value and slot of a feature. It holds the sums of its entries' values, and then their size.
"""

from typing import NamedTuple

import numpy as np

from dtframework.arrays import Array, Floats, Ints, inner
from dtframework.arrays.repeating import repeated
from dtframework.data.codes import Codes
from dtframework.nodes.flow import Flow
from dtframework.nodes.totals import Totals
from dtframework.sources.entries import Entries
from dtframework.support.intrinsics import add_vector, only_if, prefetch
from dtframework.support.workers import Workers

U = np.uint64
_ROWS_AHEAD = U(24)
_CELLS_PER_BIN = 8  # With fewer, most bins of a node would be empty.
_MOST_CANCELLED = 64  # By what factor sums may shrink through subtraction. Their rounding stays far below a tie.


class Histograms(NamedTuple):
    """The bins of all coded features, for the large nodes: node `i` has `table[place[i]]`, unless that place is -1.

    By place, `about` has the node's number of entries, the centre of its targets, and the weight and sum of squares
    that its bins' rounding is relative to.
    """

    place: Ints
    table: Floats
    about: Floats


NO_HISTOGRAMS = Histograms(np.empty(0, np.int64), np.empty((0, 0)), np.empty((0, 4)))
_ENTRIES, _CENTRE, _WEIGHT, _SQUARES = range(4)


class Destination(NamedTuple):
    """Where to add entries: the items `low:high`, whose bins begin at `first_bin`.

    Each value has `n_slots` bins, and an entry's slot has its `position` among them. All numbers are unsigned.
    """

    low: np.uint64
    high: np.uint64
    first_bin: Array
    position: Ints
    n_slots: np.uint64


class Family(NamedTuple):
    """Where some nodes come from: parent `p` has children `siblings[p]:siblings[p + 1]`, and is node `p` `above`."""

    siblings: Ints
    above: Histograms


NO_FAMILY = Family(np.zeros(1, np.int64), NO_HISTOGRAMS)


def large_histograms(
    codes: Codes, flow: Flow, totals: Totals, entries: Entries, kept: Ints, family: Family, workers: Workers
) -> Histograms:
    """The histograms of those `kept` nodes of a flow that have enough entries to fill them, in one pass.

    Given their `family`, the larger of two children is its parent less its sibling. That needs the default statistics.
    """
    start, width, slots = flow.start, len(codes.feature), np.arange(totals.sums.shape[1] // entries.values.shape[1])
    first_bin, n_bins = (codes.start * len(slots)).view(U), int(codes.start[-1]) * len(slots)
    place, parent = np.empty(len(start) - 1, np.int64), np.empty(len(start) - 1, np.int64)
    about, least = np.empty((len(place), 4)), _CELLS_PER_BIN * n_bins / width
    count, to_add = _choose(start, kept, least, totals.weight, totals.sums, totals.centre, family, place, parent, about)
    if not count:
        return NO_HISTOGRAMS
    found = Histograms(place, np.zeros((count, n_bins * (entries.values.shape[1] + 1))), about)

    def add_some(some: range) -> None:
        counts = np.zeros(n_bins * entries.unit, np.uint32)
        _add_nodes(codes.codes, some.start, some.stop, first_bin, flow, entries, slots, parent, family, found, counts)

    workers.map(add_some, workers.shares(width, to_add * width // 2))
    return Histograms(place[kept], found.table, about[:count].copy())


@repeated
def _choose(
    start: Ints,
    kept: Ints,
    least: float,
    weight: Floats,
    sums: Floats,
    centre: Floats,
    family: Family,
    place: Ints,
    parent: Ints,
    about: Floats,
) -> tuple[int, int]:
    """Give a `place` to each node that needs a histogram, and a `parent` to those that get it by subtraction.

    Returns how many have a place, and how many entries have to be added.
    """
    for node in range(len(place)):
        place[node] = parent[node] = -1
    for node in kept:
        place[node] = 0 if start[node + 1] - start[node] >= least else -1
    for above in range(len(family.above.place)):
        first, end = family.siblings[above], family.siblings[above + 1]
        larger = first + (start[first + 2] - start[first + 1] > start[first + 1] - start[first])
        if family.above.place[above] < 0 or place[larger] < 0 or end != first + 2:
            continue
        whole, squares = family.above.about[family.above.place[above]], sums[larger, 2] if centre.size else 0.0
        is_accurate = (
            whole[_WEIGHT] <= _MOST_CANCELLED * weight[larger] and whole[_SQUARES] <= _MOST_CANCELLED * squares
        )
        if is_accurate and start[end] - start[first] == whole[_ENTRIES]:  # Rows may also stop at the parent.
            place[first] = place[first + 1] = 0
            parent[larger] = above
    count, to_add = 0, 0
    for node in range(len(place)):
        if place[node] < 0:
            continue
        own, size = about[count], start[node + 1] - start[node]
        own[_ENTRIES], own[_CENTRE] = size, centre[node, 0] if centre.size else 0.0
        if parent[node] < 0:
            own[_WEIGHT], own[_SQUARES], to_add = weight[node], sums[node, 2] if centre.size else 0.0, to_add + size
        else:
            whole = family.above.about[family.above.place[parent[node]]]
            own[_WEIGHT], own[_SQUARES] = whole[_WEIGHT], whole[_SQUARES]
        place[node], count = count, count + 1
    return count, to_add


@repeated
def _add_nodes(
    codes: Array,
    first_column: int,
    end_column: int,
    first_bin: Array,
    flow: Flow,
    entries: Entries,
    slots: Ints,
    parent: Ints,
    family: Family,
    out: Histograms,
    counts: Array,
) -> None:
    """Fill some consecutive columns of all the histograms: by adding entries, and then the rest by subtraction.

    If entries are `unit`, `counts` has a 0 for each bin.
    """
    low, high, width = first_bin[first_column], first_bin[end_column], U(entries.values.shape[1] + 1)
    to = Destination(U(first_column), U(end_column), first_bin, slots, U(len(slots)))
    for node in range(len(parent)):
        if out.place[node] < 0 or parent[node] >= 0:
            continue
        table, first, end = out.table[out.place[node]], flow.start[node], flow.start[node + 1]
        if entries.unit and width == 2:
            _count(codes, to, flow.row, first, end, entries.slot, counts)
            for at in range(low, high):
                table[at * U(2)], table[at * U(2) + U(1)], counts[at] = counts[at], counts[at], 0
        else:
            add_to_bins(codes, None, to, flow.row, first, end, entries, table)
    for node in range(len(parent)):
        if parent[node] < 0:
            continue
        own, above = out.place[node], family.above.place[parent[node]]
        sibling = out.place[2 * family.siblings[parent[node]] + 1 - node]  # The other of two neighbours.
        table, other, whole = out.table[own], out.table[sibling], family.above.table[above]
        from_whole = out.about[own, _CENTRE] - family.above.about[above, _CENTRE]
        from_other = out.about[own, _CENTRE] - out.about[sibling, _CENTRE]
        for at in range(low * width, high * width, width):
            size = whole[at + width - U(1)] - other[at + width - U(1)]
            table[at], table[at + width - U(1)] = only_if(size > 0, whole[at] - other[at]), size
            if width == 4:  # In regression, the three nodes' sums are about different centres.
                (total, squares), (less, fewer) = _shifted(whole, at, from_whole), _shifted(other, at, from_other)
                table[at + U(1)], table[at + U(2)] = only_if(size > 0, total - less), only_if(size > 0, squares - fewer)


@inner
def _shifted(table: Floats, at: int, shift: float) -> tuple[float, float]:
    """A bin's sum and sum of squares, about a centre that is `shift` higher."""
    total = table[at + U(1)] - shift * table[at]
    return total, table[at + U(2)] - shift * (total + table[at + U(1)])


@inner
def fetch_codes(codes: Array, row: Ints, entry: int) -> None:
    """Start to load the codes of a later entry, which may lie across two cache lines."""
    first = U(row[min(U(entry) + _ROWS_AHEAD, U(len(row) - 1))]) * U(codes.shape[1])
    prefetch(codes, first)
    prefetch(codes, first + U(codes.shape[1] - 1))


@inner
def _count(codes: Array, to: Destination, row: Ints, first: int, end: int, slot: Ints, counts: Array) -> None:
    """Count entries in consecutive columns. Integers are several times quicker to add to than floats."""
    for entry in range(U(first), U(end)):
        fetch_codes(codes, row, entry)
        own, label = codes[U(row[entry])], U(slot[entry])
        for at in range(to.low, to.high):
            counts[to.first_bin[at] + own[at] * to.n_slots + label] += np.uint32(1)


@inner
def add_to_bins(
    codes: Array,
    columns: Array | None,
    to: Destination,
    row: Ints,
    first: int,
    end: int,
    entries: Entries,
    table: Floats,
) -> None:
    """Add a node's entries to their bins, given the items' `columns`, or None if item `i` is column `i`.

    The usual widths have loops of their own, with one addition for each bin. A test within them would cost a quarter.
    """
    values, size, width = entries.values, entries.size, entries.values.shape[1]
    low, high, first_bin, position, n_slots = to
    if width == 1:
        for entry in range(U(first), U(end)):
            own, slot = codes[_row_of(codes, columns, row, entry)], U(position[U(entries.slot[entry])])
            pair = values[entry, 0], size[entry]
            for at in range(low, high):
                add_vector(table, (first_bin[at] + _code(own, columns, at) * n_slots + slot) * U(2), pair)
    elif width == 3 and len(position) == 1:
        for entry in range(U(first), U(end)):
            own = codes[_row_of(codes, columns, row, entry)]
            four = values[entry, 0], values[entry, 1], values[entry, 2], size[entry]
            for at in range(low, high):
                add_vector(table, (first_bin[at] + _code(own, columns, at)) * U(4), four)
    else:
        for entry in range(U(first), U(end)):
            own, slot = codes[_row_of(codes, columns, row, entry)], U(position[U(entries.slot[entry])])
            for at in range(low, high):
                place = (first_bin[at] + _code(own, columns, at) * n_slots + slot) * U(width + 1)
                for column in range(width):
                    table[place + U(column)] += values[entry, column]
                table[place + U(width)] += size[entry]


@inner
def _row_of(codes: Array, columns: Array | None, row: Ints, entry: int) -> np.uint64:
    if columns is None:  # Choosing columns has brought the codes into the cache already.
        fetch_codes(codes, row, entry)
    return U(row[entry])


@inner
def _code(own: Array, columns: Array | None, at: int) -> np.uint16:
    return own[at] if columns is None else own[columns[at]]  # type: ignore[no-any-return]
