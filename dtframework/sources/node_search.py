"""Searching one node for the cuts that can win: listing each item's cells, and sweeping them while they are at hand.

Here `terms` is None for a numeric target, so that numba compiles a kernel without any code for classes. For classes it
is a `Terms`, which is empty if the criterion is `Declared.quadratic`.
"""

from typing import NamedTuple

import numpy as np

from dtframework.arrays import Floats, Ints, inner
from dtframework.sources.categories import Ordering, order_categories
from dtframework.sources.cells import legal_cuts, rows_in
from dtframework.sources.class_subsets import CANNOT_WIN, UNSURE
from dtframework.sources.entries import Entries, FeatureColumns, NodeRows
from dtframework.sources.listing import END, FEATURE, FIRST, TAIL, Room, Selection, add_items, hold_slots
from dtframework.sources.sweeps import (
    APART,
    LEFT,
    RIGHT,
    Classes,
    Declared,
    Leader,
    Margins,
    Sweep,
    by_class_squares,
    by_squares,
    margins_of,
)
from dtframework.sources.term_sweeps import WORTH_STRETCHES, by_terms, by_two_terms
from dtframework.sources.terms import Terms
from dtframework.support.intrinsics import int64, prefetch

ITEM, LOW, HIGH = range(3)
"""The columns of `Scratch.ranges`. An item for which no estimate holds has one range, whose `LOW` is `UNSURE`."""


class Scratch(NamedTuple):
    """What one thread needs to search one node. `ranges` of cuts, with their `gains`, hold all that can still win."""

    room: Room
    bins: Entries
    spans: Ints
    ordering: Ordering
    classes: Classes
    ranges: Ints
    gains: Floats
    sums: Floats

    @classmethod
    def of(cls, bins: Ints, together: int, n_slots: int, width: int) -> "Scratch":
        """As `Room.of`."""
        room, count = Room.of(bins, together, n_slots, width), len(bins)
        cells, ordering = Entries.empty(len(room.table) // (width + 1) + 1, width), Ordering.of(len(room.used), n_slots)
        spans, ranges = np.empty((count, 5), np.int64), np.empty((4 * count, 3), np.int64)
        sums = np.empty((2, n_slots * width + 1))
        return cls(room, cells, spans, ordering, Classes.of(n_slots), ranges, np.empty(4 * count), sums)


@inner
def search_node(
    columns: FeatureColumns,
    rows: NodeRows,
    items: Selection,
    node: int,
    least: Floats,
    declared: Declared,
    terms: Terms | None,
    scratch: Scratch,
) -> tuple[int, float]:
    """Fill `scratch.ranges`, by item. Returns their number, and the gain that one needs to be still in the running."""
    spans, features, best = scratch.spans, items.features, -np.inf
    n_items = n_bins = n_ranges = int64(0)
    tally, n_slots = rows.tally[node], hold_slots(rows, node, scratch.room, len(scratch.room.table) > 0)
    margins = margins_of(tally, declared.quadratic, terms, scratch.classes)
    prunes = declared.all_compete and not margins.error
    enough = margins.perfect - margins.rounding if prunes else np.inf  # No later feature can beat so much gain.
    # A small node often has a perfect split among its first features, so it lists them a few at a time.
    step, done, item = max(rows.end[node] - rows.first[node], 1), 0, int64(0)
    while best < enough and (item < n_items or done < len(features)):
        if item == n_items:
            some, done = features[done : done + step], done + step
            n_items, n_bins = add_items(
                columns, rows, items, node, some, n_slots, scratch.room, scratch.bins, spans, n_items, n_bins
            )
            continue
        feature, span = spans[item, FEATURE], (spans[item, FIRST], spans[item, END], spans[item, TAIL])
        entries = scratch.bins if columns.bins[feature] else rows.entries
        if item + 1 < n_items and not columns.bins[spans[item + 1, FEATURE]]:  # The next column is far away.
            for cell in range(spans[item + 1, FIRST], min(spans[item + 1, TAIL], spans[item + 1, FIRST] + 256), 8):
                prefetch(rows.entries.cells, cell)
        fewest, lowest = least[min(feature, len(least) - 1)], span[0]
        if columns.categorical[feature] and span[0] < span[1]:
            to_beat = best + margins.rounding / 2 if prunes else -np.inf
            lowest = order_categories(
                entries, span, tally, fewest, to_beat, declared, margins, terms, scratch.classes, scratch.ordering
            )
        if lowest == UNSURE:
            n_ranges = _insert(scratch, n_ranges, n_ranges, item, lowest, span[1], np.inf)
        elif lowest != CANNOT_WIN:
            n_ranges, best = _sweep(
                entries, tally, item, fewest, lowest, declared, margins, terms, scratch, n_ranges, best
            )
        item += 1
    return n_ranges, best - margins.rounding - margins.error


@inner
def _sweep(
    entries: Entries,
    tally: Floats,
    item: int,
    least: float,
    lowest: int,
    declared: Declared,
    margins: Margins,
    terms: Terms | None,
    scratch: Scratch,
    count: int,
    node_best: float,
) -> tuple[int, float]:
    """Add an item's ranges to the `count` that its node has. Returns the new count, and the node's best gain.

    No cut before the `lowest` is tried. A range's gain is infinite if no other feature can rule it out.
    """
    first, end, tail = scratch.spans[item, FIRST], scratch.spans[item, END], scratch.spans[item, TAIL]
    has_gaps, missing_rows, item_first = end < tail, rows_in(entries, end, tail), count
    # Only cuts that place all of the node's rows can be compared with those of other features.
    places_all = declared.either_side or not has_gaps
    competes = places_all and not declared.every_feature
    to_beat = node_best if competes else -np.inf
    for side in range(APART, RIGHT + 1 if has_gaps else LEFT):
        if has_gaps and (not declared.fixed or (declared.apart if side else declared.either_side)):
            continue  # The policy never puts missing values there, or no estimate holds.
        left, right = least - missing_rows * (side == LEFT), least - missing_rows * (side == RIGHT)
        low, high = legal_cuts(entries, first, end, left, right)
        if side == RIGHT and declared.known_or_not and places_all and right <= 0 and first < end:
            high = end if tally[len(tally) - 1] - missing_rows >= least else high  # That cut parts known from missing.
        sweep, best = Sweep(first, end, tail, max(low, lowest), high, side), Leader(to_beat, 0, 0, 0, 0.0)
        if terms is None or (declared.quadratic and len(tally) == 3):
            best = by_squares(entries, tally, margins, sweep, best)
        elif declared.quadratic:
            best = by_class_squares(entries, tally, margins, scratch.classes, sweep, best)
        elif margins.n_held == 2 and terms.concave and high - first >= WORTH_STRETCHES:
            best = by_two_terms(entries, tally, margins, terms, scratch.classes, sweep, best)
        else:
            best = by_terms(entries, tally, margins, terms, scratch.classes, sweep, best)
        if best.high:
            count = _insert(scratch, item_first, count, item, best.low, best.high, best.gain if competes else np.inf)
            node_best = max(node_best, best.gain) if competes else node_best
            if places_all:  # The other side still has to be shown if it ties.
                to_beat = max(to_beat, best.gain - 3 * margins.rounding)
    if not places_all:  # Known against missing has no estimate then.
        count = _insert(scratch, item_first, count, item, end, end, np.inf)
    return count, node_best


@inner
def _insert(scratch: Scratch, first: int, count: int, item: int, low: int, high: int, gain: float) -> int:
    """Add a range to those in `first:count`, in order. Returns the new count."""
    ranges, gains, at = scratch.ranges, scratch.gains, count
    ranges[at, ITEM] = item
    while at > first and ranges[at - 1, LOW] > low:
        ranges[at, LOW], ranges[at, HIGH], gains[at] = ranges[at - 1, LOW], ranges[at - 1, HIGH], gains[at - 1]
        at -= 1
    ranges[at, LOW], ranges[at, HIGH], gains[at] = low, high, gain
    return count + 1
