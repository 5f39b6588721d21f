"""Adding up the cells of items, whether those are rows in sorted order or the bins of a histogram.

Here a cut is the position of the first cell to its right. See `data.sorting` for what a cell holds.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from dtframework.arrays import Array, Floats, Ints, inner, kernel, lean, lengths
from dtframework.data.sorting import ENTRY
from dtframework.sources.base import AROUND_CUT, Block, ValueBranches, difference
from dtframework.sources.entries import Entries
from dtframework.splitters.base import ValueSums
from dtframework.support.intrinsics import as_scalar, int64, only_if

U = np.uint64
BLOCK = 1 << 16
"""Numbers in one side of a block: enough to hide Python's overhead, few enough to stay in the cache."""
POWERS, COUNTS, WEIGHTS = np.arange(3)
"""What an entry's values are: the weighted powers of its target, just 1, or its weight."""


class Spans(NamedTuple):
    """Item `i` has known values in cells `first[i]:end[i]`, and missing ones up to `tail[i]`."""

    node: Ints
    feature: Ints
    first: Ints
    end: Ints
    tail: Ints


class _Deferred:
    """Values that are looked up when they are indexed."""

    def __init__(self, look_up: Callable[[Ints], Floats]) -> None:
        self._look_up = look_up

    def __getitem__(self, at: Ints) -> Floats:
        return self._look_up(at)


class Cells(NamedTuple):
    """The cells of some items. `tally` is each node's, and `value_at` maps cells and their features to values."""

    entries: Entries
    spans: Spans
    tally: Floats
    value_at: Callable[[Ints, Ints], Floats]

    def totals(self) -> Floats:
        """`(2, items, statistics + 1)` the tallies of the rows that have a value, and of those that have none."""
        totals = np.zeros((2, len(self.spans.node), self.tally.shape[1]))
        _add_missing(self.entries, self.spans, self.tally, totals[0], totals[1])
        return totals

    def by_value(self, few_values: bool = False) -> ValueSums:
        """The sums for each distinct value. With `few_values`, as for `Need.SUMS`."""
        spans, start = self.spans, np.zeros(len(self.spans.node) + 1, np.int64)
        count = _count_runs(self.entries.cells, spans.first, spans.end, start)
        last, tally = np.empty(count, np.int64), np.zeros((count + len(spans.node), self.tally.shape[1]))
        _add_runs(self.entries, spans, start, last, tally)
        tally, missing = tally[:count], tally[count:]
        values: Any = _Deferred(lambda at: self.value_at(last[at], spans.feature[start.searchsorted(at, "right") - 1]))
        if not few_values:
            values = self.value_at(last, spans.feature.repeat(lengths(start)))
        return ValueSums(
            spans.node, spans.feature, start, values, tally[:, :-1], tally[:, -1], missing[:, :-1], missing[:, -1]
        )

    def counts(self, least: Floats) -> Ints:
        """As `Cuts.counts`."""
        counts = np.empty((2, len(least)), np.int64)
        _count(self.entries, self.spans, least, counts)
        return counts

    def blocks(self, known: Floats, owner: Ints, cuts: Ints) -> Iterator[Block]:
        """The tallies of some cuts, which ascend within each item, given the items' `known` tallies."""
        width = known.shape[1]
        step = max(BLOCK // width, BLOCK // 256) // 16 * 16 + 8  # Rows an odd number of cache lines apart do not clash.
        running = np.zeros((1, max(width, 4)))
        for low in range(0, len(cuts), step):
            some = owner[low : low + step]
            tallies = np.empty((3, width, len(some)))
            _add_cuts(self.entries, self.spans.first, known, owner, cuts, low, running, tallies)

            def branches(at: Ints, low: int = low) -> ValueBranches:
                feature = self.spans.feature[owner[at + low]].repeat(2)
                return ValueBranches.of_cuts(self.value_at((cuts[at + low, None] + AROUND_CUT).ravel(), feature))

            yield Block(some, tallies, branches)


@inner
def is_cut(cells: Array, at: int) -> bool:
    """Whether the value changes just before a cell."""
    return bool(cells[U(at)] ^ cells[U(at - 1)] > ENTRY)


@inner
def rows_in(entries: Entries, first: int, end: int) -> float:
    """How many rows cells `first:end` stand for."""
    if entries.unit:
        return float(end - first)
    rows = 0.0
    for cell in range(first, end):
        rows += entries.size[entries.cells[U(cell)] & ENTRY]
    return rows


@inner
def form_of(entries: Entries) -> np.int64:
    """Where the default statistics of two classes, or of a number, have their weight and sum."""
    return POWERS if entries.values.shape[1] > 1 else COUNTS if entries.unit else WEIGHTS


@inner
def weight_and_sum(entries: Entries, form: np.int64, cell: np.uint64) -> tuple[float, float]:
    """A cell's weight, and that times its target or its class."""
    entry = cell & ENTRY
    if form == POWERS:
        return entries.values[entry, 0], entries.values[entry, 1]
    weight = 1.0 if form == COUNTS else entries.values[entry, 0]
    return weight, weight * entries.slot[entry]


@inner
def legal_cuts(entries: Entries, first: int, end: int, left: float, right: float) -> tuple[int, int]:
    """The first and last position in cells `first:end` with at least `left` rows before it and `right` rows after."""
    low, high = first, end
    while low < end and (left > 0 or low == first):
        left, low = left - rows_in(entries, low, low + 1), low + 1
    while high > first and (right > 0 or high == end):
        right, high = right - rows_in(entries, high - 1, high), high - 1
    return low, high


@inner
def count_slot(entries: Entries, first: int, end: int, slot: int) -> int:
    """How many of cells `first:end` have entries in one slot."""
    count = 0
    for cell in range(U(first), U(end)):
        count += as_scalar(int64(entries.slot[entries.cells[cell] & ENTRY] == slot))
    return count


@inner
def _three(entries: Entries, first: int, end: int, statistics: int) -> tuple[float, float, float]:
    """The sums of cells `first:end`, for up to three statistics. Registers are quicker to add to than memory."""
    slot, values, a, b, c = entries.slot, entries.values, 0.0, 0.0, 0.0
    if values.shape[1] == 1:
        for cell in range(first, end):
            entry = entries.cells[U(cell)] & ENTRY
            value, label = values[entry, 0], slot[entry]
            a, b, c = a + only_if(label == 0, value), b + only_if(label == 1, value), c + only_if(label == 2, value)
    else:
        for cell in range(first, end):
            entry = entries.cells[U(cell)] & ENTRY
            a, b, c = a + values[entry, 0], b + values[entry, 1], c + values[entry, U(statistics - 1)]
    return a, b, c


@inner
def _add(entries: Entries, first: int, end: int, tally: Floats) -> None:
    width = entries.values.shape[1]
    for cell in range(first, end):
        entry = entries.cells[U(cell)] & ENTRY
        if width == 1:
            tally[U(entries.slot[entry])] += entries.values[entry, 0]
            continue
        for column in range(width):
            tally[U(entries.slot[entry] * width + column)] += entries.values[entry, column]
    tally[U(len(tally) - 1)] += rows_in(entries, first, end)


@inner
def add_cells(entries: Entries, first: int, end: int, tally: Floats) -> None:
    """Add cells `first:end` to a tally."""
    if len(tally) == 3 and form_of(entries) == COUNTS:
        ones = count_slot(entries, first, end, int64(1))
        tally[0], tally[1], tally[2] = tally[0] + (end - first - ones), tally[1] + ones, tally[2] + (end - first)
    elif len(tally) > 4:
        _add(entries, first, end, tally)
    elif first < end:
        sums = _three(entries, first, end, len(tally) - 1)
        for column in range(len(tally) - 1):
            tally[column] += sums[column]
        tally[len(tally) - 1] += rows_in(entries, first, end)


@lean
def _add_missing(entries: Entries, spans: Spans, tally: Floats, known: Floats, missing: Floats) -> None:
    for item in range(len(known)):
        add_cells(entries, spans.end[item], spans.tail[item], missing[item])
        for column in range(tally.shape[1]):
            known[item, column] = difference(tally[spans.node[item], column], missing[item, column])


@inner
def _values_in(cells: Array, first: int, end: int) -> int:
    count = min(end - first, 1)
    for at in range(first + 1, end):
        count += is_cut(cells, at)
    return count


@lean
def _count_runs(cells: Array, first: Ints, end: Ints, start: Ints) -> int:
    """Fill the offsets of a ragged array of the items' runs of equal values, and return its length."""
    for item in range(len(first)):
        start[item + 1] = start[item] + _values_in(cells, first[item], end[item])
    return int64(start[len(first)])


@lean
def _add_runs(entries: Entries, spans: Spans, start: Ints, last: Ints, tally: Floats) -> None:
    """Find each run's `last` cell, and add up its `tally`. Those of the items' missing values follow all the runs'."""
    n_values, width = entries.values.shape[1], tally.shape[1]
    for item in range(len(spans.first)):
        run, first, end = U(start[item]), spans.first[item], spans.end[item]
        for at in range(first, spans.tail[item]):
            if at < end:
                run += U(at > first and is_cut(entries.cells, at))
                last[run] = at
            else:
                run = U(len(last) + item)
            entry = entries.cells[U(at)] & ENTRY
            tally[run, U(width - 1)] += 1.0 if entries.unit else entries.size[entry]
            if n_values == 1:
                tally[run, U(entries.slot[entry])] += entries.values[entry, 0]
            else:
                for column in range(n_values):
                    tally[run, U(entries.slot[entry] * n_values + column)] += entries.values[entry, column]


@inner
def count_cuts(entries: Entries, first: int, end: int, least: float) -> tuple[int, int]:
    """An item's number of distinct values, and of cuts with at least so many rows on each side."""
    low, high = legal_cuts(entries, first, end, least, least)
    values = _values_in(entries.cells, first, end)
    too_near = _values_in(entries.cells, first, low) + _values_in(entries.cells, high, end) - 2
    return values, values - 1 - too_near if low <= high else 0


@lean
def _count(entries: Entries, spans: Spans, least: Floats, counts: Ints) -> None:
    for item in range(len(least)):
        counts[0, item], counts[1, item] = count_cuts(entries, spans.first[item], spans.end[item], least[item])


@kernel
def cuts_within(cells: Array, item: Ints, low: Ints, high: Ints) -> tuple[Ints, Ints]:
    """Every cut from `low[i]` to `high[i]` inclusive, once, and its item. The ranges of an item ascend by `low`."""
    room = 1
    for at in range(len(item)):
        room += max(high[at] - low[at] + 1, 0)
    owner, cuts, count = np.empty(room, np.int64), np.empty(room, np.int64), 0
    for at in range(len(item)):
        first = max(low[at], cuts[count - 1] + 1) if count and owner[count - 1] == item[at] else low[at]
        for cut in range(first, high[at] + 1):
            owner[U(count)], cuts[U(count)] = item[at], cut
            count += is_cut(cells, cut)
    return owner[:count], cuts[:count]


@lean
def _add_cuts(
    entries: Entries, first: Ints, known: Floats, owner: Ints, cuts: Ints, low: int, running: Floats, block: Floats
) -> None:
    """Fill `block`, as `Block.tallies`, for the cuts from `low` on. `running` carries the left tally between blocks."""
    width = block.shape[1]
    item, at = (owner[low - 1], cuts[low - 1]) if low else (-1, 0)
    if width <= 4:
        a, b, c, rows = running[0, 0], running[0, 1], running[0, 2], running[0, 3]
        for candidate in range(block.shape[2]):
            if owner[U(low + candidate)] != item:
                item = owner[U(low + candidate)]
                at, a, b, c, rows = first[item], 0.0, 0.0, 0.0, 0.0
            cut = cuts[U(low + candidate)]
            more = _three(entries, at, cut, width - 1)
            at, a, b, c, rows = cut, a + more[0], b + more[1], c + more[2], rows + rows_in(entries, at, cut)
            block[0, 0, candidate], block[0, 1, candidate], block[0, U(min(2, width - 1)), candidate] = a, b, c
            block[0, U(width - 1), candidate] = rows
        running[0, 0], running[0, 1], running[0, 2], running[0, 3] = a, b, c, rows
    else:
        for candidate in range(block.shape[2]):
            if owner[U(low + candidate)] != item:
                item = owner[U(low + candidate)]
                at = first[item]
                for column in range(width):
                    running[0, column] = 0.0
            _add(entries, at, cuts[U(low + candidate)], running[0])
            at = cuts[U(low + candidate)]
            for column in range(width):
                block[0, column, candidate] = running[0, column]
    for column in range(width):
        for candidate in range(block.shape[2]):
            block[2, column, candidate] = known[U(owner[U(low + candidate)]), column]
        for candidate in range(block.shape[2]):
            block[1, column, candidate] = difference(block[2, column, candidate], block[0, column, candidate])
