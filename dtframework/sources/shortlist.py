"""Listing the few cuts that can win, with their tallies, for the criterion to score."""

from typing import NamedTuple

import numpy as np

from dtframework.arrays import Floats, Ints, inner
from dtframework.arrays.repeating import repeated
from dtframework.data.matrix import value_of
from dtframework.data.sorting import ENTRY, SHIFT
from dtframework.sources.base import Block, Cuts, ValueBranches, difference
from dtframework.sources.categories import list_categories
from dtframework.sources.cells import add_cells, count_cuts, is_cut
from dtframework.sources.class_subsets import UNSURE
from dtframework.sources.entries import Entries, FeatureColumns, NodeRows
from dtframework.sources.listing import END, FEATURE, FIRST, NODE, TAIL, Selection
from dtframework.sources.node_search import HIGH, ITEM, LOW, Scratch, search_node
from dtframework.sources.sweeps import Declared
from dtframework.sources.terms import Terms
from dtframework.support.intrinsics import int64

U = np.uint64
SPARE_CUTS = 256
"""Room in a shortlist, beyond two cuts for each winner that it should have."""

_NODE, _FEATURE, _N_VALUES, _N_CUTS, _KNOWN_OR_NOT, _OWNER, _START = range(7)  # The rows of `_Found.lists`.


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
    terms: Terms | None,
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
    found = _Found(lists, known, missing, tallies, branches, np.empty((2, n_items), np.int32))
    kernel = _for_numbers if terms is None else _for_classes
    n_items, n_cuts, n_unanswered = kernel(columns, rows, items, least, declared, terms, scratch, found)
    start = branches.start[: n_cuts + 1].copy()
    branches = ValueBranches(start, branches.values[: start[-1]].copy(), branches.branch[: start[-1]].copy())
    block = Block(lists[_OWNER, :n_cuts], tallies[:, :, :n_cuts], branches.take)
    node, feature = lists[_NODE, :n_items], lists[_FEATURE, :n_items]
    counts, with_gaps = lists[_N_VALUES : _N_CUTS + 1, :n_items], lists[_KNOWN_OR_NOT, :n_items].nonzero()[0]
    cuts = Cuts(node, feature, known[:n_items], missing[:n_items], lambda: counts, (block,), with_gaps)
    return cuts, found.unanswered[:, :n_unanswered].astype(np.int64)


def _shortlist(
    columns: FeatureColumns,
    rows: NodeRows,
    items: Selection,
    least: Floats,
    declared: Declared,
    terms: Terms | None,
    scratch: Scratch,
    out: _Found,
) -> tuple[int, int, int]:
    """Returns the number of items, of cuts, and of items that are unanswered."""
    # Knowing these facts, LLVM makes code that is up to a fifth faster.
    assert rows.entries.values.shape[1] == scratch.bins.values.shape[1] == (3 if terms is None else 1)
    if terms is None:
        assert rows.tally.shape[1] == scratch.sums.shape[1] == 4
        assert scratch.room.slots.shape[1] == 1
    assert items.only_varied
    assert not scratch.bins.unit
    n_listed = n_cuts = n_unanswered = int64(0)
    ranges, out.branches.start[0] = scratch.ranges, 0
    for at in range(len(items.nodes)):
        n_ranges, bar = search_node(columns, rows, items, items.nodes[at], least[at], declared, terms, scratch)
        after = 0
        while after < n_ranges:
            first, item, is_wanted = after, ranges[after, ITEM], False
            while after < n_ranges and ranges[after, ITEM] == item:
                if scratch.gains[after] < bar:
                    ranges[after, HIGH] = 0
                else:
                    is_wanted = True
                after += 1
            if not is_wanted:
                continue
            span, count = scratch.spans[item], -1
            entries = scratch.bins if columns.bins[span[FEATURE]] else rows.entries
            has_estimate = ranges[first, LOW] != UNSURE and (declared.fixed or span[END] == span[TAIL])
            if has_estimate and n_listed < len(out.known):
                count = _write(columns, rows, entries, span, ranges[first:after], scratch.sums, out, n_listed, n_cuts)
            if count < 0:
                out.unanswered[0, n_unanswered], out.unanswered[1, n_unanswered] = span[NODE], span[FEATURE]
                n_unanswered += 1
                continue
            if declared.every_feature:
                counts = count_cuts(entries, span[FIRST], span[END], least[at, min(span[FEATURE], least.shape[1] - 1)])
                out.lists[_N_VALUES, n_listed], out.lists[_N_CUTS, n_listed] = counts
            n_listed, n_cuts = n_listed + 1, count
    _look_up(columns, out, n_cuts)
    return n_listed, n_cuts, n_unanswered


# A `repeated` kernel starts more slowly once it has been compiled for two sets of types.
_for_numbers, _for_classes = repeated(_shortlist), repeated(_shortlist)


@inner
def _look_up(columns: FeatureColumns, out: _Found, n_cuts: int) -> None:
    """Replace the rows around the cuts of sorted features by their values. In one loop, many loads overlap."""
    values = out.branches.values
    for cut in range(n_cuts):
        feature, base = out.lists[_FEATURE, out.lists[_OWNER, cut]], out.branches.start[cut]
        for at in range(base, base if columns.bins[feature] else base + 2):
            values[at] = value_of(columns.values, int64(values[at]), feature)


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
        out.lists[_KNOWN_OR_NOT, item] |= ranges[at, HIGH] == end
        for cut in range(max(ranges[at, LOW], done + 1), min(ranges[at, HIGH] + 1, end)):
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
