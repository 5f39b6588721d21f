"""What one part says about ranges of an ordered feature's values, and how the answers of several parts add up.

An item's **place** is its position in the grid of the nodes and features of some `Items`.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dtframework.arrays import Array, Floats, Ints, lean, lengths, offsets, owners, select
from dtframework.data.parts import add_arrays
from dtframework.data.sorting import ENTRY
from dtframework.sources.base import Items
from dtframework.sources.cells import Cells
from dtframework.sources.entries import Entries
from dtframework.sources.memory import MemorySource
from dtframework.splitters.base import positions
from dtframework.support.intrinsics import AHEAD, prefetch

U = np.uint64


class Ranges(NamedTuple):
    """The known values from `low` to `high`, inclusive, of the items at some places."""

    place: Ints
    low: Floats
    high: Floats


class Edges(NamedTuple):
    """Range `i` has `values[start[i]:start[i + 1]]`, which ascend. Each is the upper end of an interval."""

    start: Ints
    values: Floats

    @classmethod
    def of(cls, count: int, owner: Ints, values: Floats) -> "Edges":
        """The distinct ones among some values, each of which has an `owner` among `count` ranges."""
        order, first = ascending(owner, values)
        return cls(offsets(np.bincount(owner[order[first]], minlength=count)), values[order[first]])

    @classmethod
    def union(cls, most: int, parts: Sequence["Edges"]) -> "Edges":
        """The edges of all parts, thinned evenly to `most` in each range. The first and the last stay."""
        owner, values = np.concatenate([owners(one.start) for one in parts]), [one.values for one in parts]
        start, merged = cls.of(len(parts[0].start) - 1, owner, np.concatenate(values))
        start, at = _spaced(start[:-1], start[1:], most)
        return cls(start, merged.take(at))


class Intervals(NamedTuple):
    """The rows in each of some intervals.

    Attributes:
        tally: `(intervals, statistics + 1)`.
        low: Their lowest value; `inf` if there are none.
        high: Their highest; `-inf` if there are none.
        swings: `(2, intervals, directions)` bounds on how low and how high the running sums go in some directions.
    """

    tally: Floats
    low: Floats
    high: Floats
    swings: Floats

    @classmethod
    def add(cls, parts: Sequence["Intervals"]) -> "Intervals":
        """The same intervals over several parts. However their rows interleave, the swings add up to bounds."""
        tally, low, high, swings = zip(*parts, strict=True)
        return cls(add_arrays(tally), np.min(low, axis=0), np.max(high, axis=0), add_arrays(swings))


class OrderedItems:
    """The cells of some ordered items in one part."""

    def __init__(self, source: MemorySource, items: Items) -> None:
        self._batches = source.map(lambda some: source.cells(some, only_varied=False), [items])
        self._count, self._width = len(items.nodes) * len(items.features), self._batches[0].tally.shape[1]
        self._batch, self._span = np.full((2, self._count), -1)
        self._places = []
        for at, cells in enumerate(self._batches):
            node, feature = items.nodes.searchsorted(cells.spans.node), items.features.searchsorted(cells.spans.feature)
            self._places.append(place := node * len(items.features) + feature)
            self._batch[place], self._span[place] = at, np.arange(len(place))

    def totals(self) -> Floats:
        """As `Cells.totals`, by place."""
        totals = np.zeros((2, self._count, self._width))
        for cells, place in zip(self._batches, self._places, strict=True):
            totals[:, place] = cells.totals()
        return totals

    def count_values(self) -> Ints:
        """The number of distinct values, by place."""
        counts = np.zeros(self._count, np.int64)
        for cells, place in zip(self._batches, self._places, strict=True):
            counts[place] = cells.counts(np.zeros(len(place)))[0]
        return counts

    def sample(self, ranges: Ranges, most: int) -> Edges:
        """Up to `most` evenly spaced values of each range, with its lowest and its highest."""
        owner: list[Ints] = [np.empty(0, np.int64)]
        values: list[Floats] = [np.empty(0)]
        for cells, some, feature, first, end in self._located(ranges):
            start, at = _spaced(first, end, most)
            owner.append(some.repeat(lengths(start)))
            values.append(cells.value_at(at, feature.repeat(lengths(start))))
        return Edges.of(len(ranges.place), np.concatenate(owner), np.concatenate(values))

    def intervals(self, ranges: Ranges, edges: Edges, directions: Floats) -> Intervals:
        """The rows up to each edge and above the one before. `directions` is `(ranges, directions, statistics)`."""
        count, far = len(edges.values), np.full(len(edges.values), np.inf)
        found = Intervals(np.zeros((count, self._width)), far, -far, np.zeros((2, count, directions.shape[1])))
        for cells, some, feature, first, end in self._located(ranges):
            start, interval = select(edges.start, some)
            owner = owners(start)
            upper = _above(cells, feature[owner], first[owner], end[owner], edges.values[interval])
            lower = np.where(positions(start) > 0, np.roll(upper, 1), first[owner])
            owner, interval, lower, upper = (one[lower < upper] for one in (owner, interval, lower, upper))
            _add_intervals(cells.entries, lower, upper, interval, some[owner], directions, found.tally, found.swings)
            found.low[interval] = cells.value_at(lower, feature[owner])
            found.high[interval] = cells.value_at(upper - 1, feature[owner])
        return found

    def _located(self, ranges: Ranges) -> Iterator[tuple[Cells, Ints, Ints, Ints, Ints]]:
        """For each batch: which of the ranges are its own, their features, and where their cells begin and end."""
        batch, below = self._batch[ranges.place], np.nextafter(ranges.low, -np.inf)
        below[ranges.low == -np.inf] = np.nan  # No value is at or below that.
        for at in np.unique(batch[batch >= 0]).tolist():
            cells, some = self._batches[at], (batch == at).nonzero()[0]
            _, feature, first, end, _ = (field.take(self._span[ranges.place[some]]) for field in cells.spans)
            first = _above(cells, feature, first, end, below[some])
            yield cells, some, feature, first, _above(cells, feature, first, end, ranges.high[some])


def ascending(owner: Ints, values: Array) -> tuple[Ints, Ints]:
    """The order of some pairs by owner and then by value, and where in it each distinct pair begins."""
    pairs = owner.astype(complex)
    pairs.imag = values
    order = pairs.argsort(kind="stable")  # Unlike lexsort, this merges runs that are already in order.
    pairs, is_new = pairs.take(order), np.ones(len(order), bool)
    is_new[1:] = pairs[1:] != pairs[:-1]
    return order, is_new.nonzero()[0]


def _spaced(first: Ints, end: Ints, most: int) -> tuple[Ints, Ints]:
    """A ragged array of up to `most` evenly spaced positions from each `first` to `end - 1`, with both of those."""
    count = np.minimum(end - first, most)
    start = offsets(count)
    owner = owners(start)
    return start, first[owner] + positions(start) * (end - first - 1)[owner] // np.maximum(count - 1, 1)[owner]


def _above(cells: Cells, feature: Ints, first: Ints, end: Ints, value: Floats) -> Ints:
    """By bisection, the first cell of each `first:end` that is above its `value`; or `end`."""
    low, high = first.copy(), end.copy()
    while len(some := (low < high).nonzero()[0]):
        middle = (low[some] + high[some]) >> 1
        is_below = cells.value_at(middle, feature[some]) <= value[some]
        low[some], high[some] = np.where(is_below, middle + 1, low[some]), np.where(is_below, high[some], middle)
    return low


@lean
def _add_intervals(
    entries: Entries, lower: Ints, upper: Ints, interval: Ints, owner: Ints, ways: Floats, tally: Floats, swings: Floats
) -> None:
    """Add cells `lower[i]:upper[i]` to `tally[interval[i]]`, and follow their running sums in `ways[owner[i]]`."""
    cells, width, last = entries.cells, entries.values.shape[1], len(entries.cells) - 1
    is_count = entries.unit and width == 1 and tally.shape[1] > 2
    for at in range(len(lower)):
        sums = tally[interval[at]]
        for way in range(max(ways.shape[1], 1)):
            running, lowest, highest, rows = 0.0, 0.0, 0.0, 0.0
            for cell in range(lower[at], upper[at]):
                ahead, entry = cells[U(min(cell + AHEAD, last))] & ENTRY, cells[U(cell)] & ENTRY
                prefetch(entries.slot, ahead)
                if not is_count:
                    prefetch(entries.values, ahead * U(width))
                rows += 1.0 if entries.unit else entries.size[entry]
                for column in range(width):
                    statistic = U(entries.slot[entry] * width + column)
                    value = 1.0 if is_count else entries.values[entry, column]
                    if not way:
                        sums[statistic] += value
                    if ways.shape[1]:
                        running += value * ways[U(owner[at]), way, statistic]
                lowest, highest = min(lowest, running), max(highest, running)
            sums[len(sums) - 1] = rows
            if ways.shape[1]:
                swings[0, interval[at], way], swings[1, interval[at], way] = lowest, highest
