"""Listing the few cuts that can win, a node at a time, while its cells are in the cache."""

from typing import NamedTuple

import numpy as np

from dtframework.arrays import Floats, Ints, inner
from dtframework.arrays.repeating import repeated
from dtframework.data.matrix import value_of
from dtframework.data.sorting import ENTRY, SHIFT
from dtframework.sources.base import Block, Cuts, ValueBranches, difference
from dtframework.sources.categories import CANNOT_WIN, Ordering, list_categories, order_categories
from dtframework.sources.cells import add_cells, count_cuts, is_cut, legal_cuts, rows_in
from dtframework.sources.class_subsets import UNSURE
from dtframework.sources.entries import Entries, FeatureColumns, NodeRows
from dtframework.sources.listing import END, FEATURE, FIRST, NODE, TAIL, Room, Selection, add_items, hold_slots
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

U = np.uint64
SPARE_CUTS = 256
"""Room in a shortlist, beyond two cuts for each winner that it should have."""

_ITEM, _LOW, _HIGH = range(3)  # The columns of `Scratch.ranges`.
_NODE, _FEATURE, _N_VALUES, _N_CUTS, _KNOWN_OR_NOT, _OWNER, _START = range(7)  # The rows of `_Found.lists`.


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


class _Found(NamedTuple):
    """The fields of `Cuts` and its one `Block`.

    `lists` has each item's node, feature and two counts, and whether known against missing values could win for it.
    Then it has each cut's owner, and the start of its `branches`.
    """

    lists: Ints
    known: Floats
    missing: Floats
    tallies: Floats
    branches: ValueBranches
    unanswered: Ints


def shortlist(
    columns: FeatureColumns,
    rows: NodeRows,
    items: Selection,
    least: Floats,
    declared: Declared,
    terms: Terms,
    scratch: Scratch,
    expected: tuple[int, int],
) -> tuple[Cuts, Ints]:
    """As `Source.cuts`; and the nodes and features of the items that it leaves unanswered.

    Those are items for which no estimate holds, or of which too many cuts come close to fit in the room made for the
    `expected` numbers of winners and of their categories. `least` is the fewest rows on a side: for each of the nodes,
    in one column or in one for each feature.
    """
    n_items, width, (winners, categories) = len(items.nodes) * len(items.features), rows.tally.shape[1], expected
    room = (2 * winners + SPARE_CUTS) // 16 * 16 + 8  # Rows an odd number of cache lines apart do not clash.
    lists, values = np.empty((7, room + 1), np.int64), 2 * (room + categories)
    branches = ValueBranches(lists[_START], np.empty(values), np.empty(values, np.int64))
    known, missing, tallies = np.empty((room, width)), np.empty((room, width)), np.empty((3, width, room))
    found = _Found(lists, known, missing, tallies, branches, np.empty((2, n_items), np.int64))
    n_items, n_cuts, n_unanswered = _shortlist(columns, rows, items, least, declared, terms, scratch, found)
    start = branches.start[: n_cuts + 1].copy()
    branches = ValueBranches(start, branches.values[: start[-1]].copy(), branches.branch[: start[-1]].copy())
    block = Block(lists[_OWNER, :n_cuts], tallies[:, :, :n_cuts], branches.take)
    node, feature = lists[_NODE, :n_items], lists[_FEATURE, :n_items]
    counts, with_gaps = lists[_N_VALUES : _N_CUTS + 1, :n_items], lists[_KNOWN_OR_NOT, :n_items].nonzero()[0]
    cuts = Cuts(node, feature, known[:n_items], missing[:n_items], lambda: counts, (block,), with_gaps)
    return cuts, found.unanswered[:, :n_unanswered]


@repeated
def _shortlist(
    columns: FeatureColumns,
    rows: NodeRows,
    items: Selection,
    least: Floats,
    declared: Declared,
    terms: Terms,
    scratch: Scratch,
    out: _Found,
) -> tuple[int, int, int]:
    """Returns the number of items, of cuts, and of items that are unanswered."""
    n_listed = n_cuts = n_unanswered = int64(0)
    spans, ranges, gains, features = scratch.spans, scratch.ranges, scratch.gains, items.features
    out.branches.start[0] = 0
    for at in range(len(items.nodes)):
        node, n_items, n_bins, n_ranges, best = items.nodes[at], int64(0), int64(0), int64(0), -np.inf
        tally, n_slots = rows.tally[node], hold_slots(rows, node, scratch.room, len(scratch.room.table) > 0)
        margins = margins_of(rows.entries, tally, declared.quadratic, terms, scratch.classes)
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
            feature = spans[item, FEATURE]
            entries = scratch.bins if columns.bins[feature] else rows.entries
            if item + 1 < n_items and not columns.bins[spans[item + 1, FEATURE]]:  # The next column is far away.
                for cell in range(spans[item + 1, FIRST], min(spans[item + 1, TAIL], spans[item + 1, FIRST] + 256), 8):
                    prefetch(rows.entries.cells, cell)
            fewest, lowest = least[at, min(feature, least.shape[1] - 1)], spans[item, FIRST]
            if columns.categorical[feature] and lowest < spans[item, END]:
                own, to_beat = (
                    (lowest, spans[item, END], spans[item, TAIL]),
                    best + margins.rounding / 2 if prunes else -np.inf,
                )
                lowest = order_categories(
                    entries, own, tally, fewest, to_beat, declared, margins, terms, scratch.classes, scratch.ordering
                )
            if lowest == UNSURE:
                n_unanswered = _leave_unanswered(out, n_unanswered, node, feature)
            elif lowest != CANNOT_WIN:
                n_ranges, best = _search(
                    entries, tally, item, fewest, lowest, declared, margins, terms, scratch, n_ranges, best
                )
            item += 1
        # Write out each item that has a range left, once later features have had their say.
        after = 0
        while after < n_ranges:
            first, item, is_wanted = after, ranges[after, _ITEM], False
            while after < n_ranges and ranges[after, _ITEM] == item:
                if gains[after] < best - margins.rounding - margins.error:
                    ranges[after, _HIGH] = 0
                else:
                    is_wanted = True
                after += 1
            if is_wanted:
                span, count = spans[item], -1
                entries = scratch.bins if columns.bins[span[FEATURE]] else rows.entries
                if n_listed < len(out.known) and (declared.fixed or span[END] == span[TAIL]):
                    count = _write(
                        columns, rows, entries, span, ranges[first:after], scratch.sums, out, n_listed, n_cuts
                    )
                if count < 0:
                    n_unanswered = _leave_unanswered(out, n_unanswered, node, span[FEATURE])
                    continue
                if declared.every_feature:
                    fewest = least[at, min(span[FEATURE], least.shape[1] - 1)]
                    counts = count_cuts(entries, span[FIRST], span[END], fewest)
                    out.lists[_N_VALUES, n_listed], out.lists[_N_CUTS, n_listed] = counts
                n_listed, n_cuts = n_listed + 1, count
    _look_up(columns, out, n_cuts)
    return n_listed, n_cuts, n_unanswered


@inner
def _leave_unanswered(out: _Found, count: int, node: int, feature: int) -> int:
    out.unanswered[0, count], out.unanswered[1, count] = node, feature
    return count + 1


@inner
def _look_up(columns: FeatureColumns, out: _Found, n_cuts: int) -> None:
    """Replace the rows around the cuts of sorted features by their values. In one loop, many loads overlap."""
    values = out.branches.values
    for cut in range(n_cuts):
        feature, base = out.lists[_FEATURE, out.lists[_OWNER, cut]], out.branches.start[cut]
        for at in range(base, base if columns.bins[feature] else base + 2):
            values[at] = value_of(columns.values, int64(values[at]), feature)


@inner
def _search(
    entries: Entries,
    tally: Floats,
    item: int,
    least: float,
    lowest: int,
    declared: Declared,
    margins: Margins,
    terms: Terms,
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
        if declared.quadratic and len(tally) > 3 and entries.values.shape[1] == 1:
            best = by_class_squares(entries, tally, margins, scratch.classes, sweep, best)
        elif declared.quadratic:
            best = by_squares(entries, tally, margins, sweep, best)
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
    ranges[at, _ITEM] = item
    while at > first and ranges[at - 1, _LOW] > low:
        ranges[at, _LOW], ranges[at, _HIGH], gains[at] = ranges[at - 1, _LOW], ranges[at - 1, _HIGH], gains[at - 1]
        at -= 1
    ranges[at, _LOW], ranges[at, _HIGH], gains[at] = low, high, gain
    return count + 1


@inner
def _write(
    columns: FeatureColumns,
    rows: NodeRows,
    entries: Entries,
    span: Ints,
    ranges: Ints,
    sums: Floats,
    out: _Found,
    item: int,
    count: int,
) -> int:
    """Add an item and the cuts in its `ranges` to `out`. Returns the new `count` of cuts, or -1 if they do not fit.

    A range that reaches the end of the known values stands for known against missing. One that ends at 0 has lost.
    """
    feature, first, end, cells, branches = span[FEATURE], span[FIRST], span[END], entries.cells, out.branches
    known, missing, left, right, width = out.known[item], out.missing[item], sums[0], sums[1], sums.shape[1]
    out.lists[_NODE, item], out.lists[_FEATURE, item] = span[NODE], feature
    for column in range(width):
        missing[column] = left[column] = right[column] = 0.0
    add_cells(entries, end, span[TAIL], missing)
    for column in range(width):
        known[column] = difference(rows.tally[span[NODE], column], missing[column])
    done, out.lists[_KNOWN_OR_NOT, item] = first, False
    for at in range(len(ranges)):
        out.lists[_KNOWN_OR_NOT, item] |= ranges[at, _HIGH] == end
        for cut in range(max(ranges[at, _LOW], done + 1), min(ranges[at, _HIGH] + 1, end)):
            if not is_cut(cells, cut):
                continue
            base, most_values = branches.start[count], 2 + (end - first) * columns.categorical[feature]
            if count == len(out.known) or base + most_values > len(branches.values):
                return -1
            from_right = done == first and end - cut < cut - first  # The nearer end has fewer cells to add.
            add_cells(entries, cut if from_right else done, end if from_right else cut, right if from_right else left)
            for column in range(width):
                left[column] = difference(known[column], right[column]) if from_right else left[column]
                out.tallies[0, column, count], out.tallies[2, column, count] = left[column], known[column]
                out.tallies[1, column, count] = right[column] if from_right else difference(known[column], left[column])
            if columns.categorical[feature]:
                base = list_categories(cells, first, end, cut, columns.codes.values, branches, base)
            else:
                for side in range(2):
                    cell = cells[U(cut - 1 + side)]
                    is_coded = columns.bins[feature] > 0
                    branches.values[base] = columns.codes.values[cell >> SHIFT] if is_coded else rows.row[cell & ENTRY]
                    branches.branch[base], base = side, base + 1
            out.lists[_OWNER, count], branches.start[count + 1] = item, base
            done, count = cut, count + 1
    return count
