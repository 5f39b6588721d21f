"""What the rows of a frontier in memory say about some items."""

import numpy as np

from dtframework.arrays import Array, Bools, Floats, Ints, lean, lengths
from dtframework.data.matrix import Matrix, value_of
from dtframework.data.sorting import ENTRY, SHIFT
from dtframework.sources.base import Cuts, Items, Need, Scorer, Shortcuts
from dtframework.sources.cells import Cells, Spans
from dtframework.sources.entries import Entries, NodeRows
from dtframework.sources.layout import Layout
from dtframework.sources.listing import Selection, list_items
from dtframework.sources.shortlist import shortlist

CELLS_PER_SUM = 2
"""What each number in an item's tally costs, in time and memory."""

_ALL = np.empty((0, 0), bool)


def work(layout: Layout, rows: NodeRows, items: Items) -> Ints:
    """Roughly how many cells each node of some items will take to search."""
    bins, size, width = layout.columns.bins[items.features], (rows.end - rows.first)[items.nodes], rows.tally.shape[1]
    count: Ints = size * len(bins)
    if len(rows.place):  # A large node has its bins already.
        count = np.where(rows.place[items.nodes] < 0, count, size * np.count_nonzero(bins == 0) + bins.sum())
    if items.need >= Need.SUMS and width >= 8:  # The sums by value outweigh the cells.
        count = np.maximum(count, np.minimum(size, bins.max() or len(rows.row)) * len(bins) * (width // 4))
    count += len(bins) * width * CELLS_PER_SUM
    return count


def cells(layout: Layout, rows: NodeRows, items: Items, only_varied: bool) -> Cells:
    """The cells of items that are all coded or all sorted; with `only_varied`, of just those that have two values."""
    columns, room = layout.columns, layout.scratch(rows).room
    is_coded, size = columns.bins[items.features[0]] > 0, 0
    if is_coded:
        n_bins = lengths(columns.codes.start)[columns.column[items.features]].sum() * room.slots.shape[1]
        size = int(np.minimum((rows.end - rows.first)[items.nodes] * len(items.features), n_bins).sum())
    bins = Entries.empty(size, rows.entries.values.shape[1])
    spans = np.empty((len(items.nodes) * len(items.features), len(Spans._fields)), np.int64)
    count = list_items(columns, rows, _selection(items, only_varied), room, bins, spans)

    def value_at(cell: Ints, feature: Ints) -> Floats:
        if is_coded:
            return columns.codes.values.take((bins.cells[cell] >> SHIFT).view(np.int64))
        values = np.empty(len(cell))
        _look_up(columns.values, rows.entries.cells, rows.row, cell, feature, values)
        return values

    return Cells(bins if is_coded else rows.entries, Spans(*spans[:count].T.copy()), rows.tally, value_at)


def best_cuts(layout: Layout, rows: NodeRows, items: Items, shortcuts: Shortcuts, scorer: Scorer) -> Cuts:
    """As `Source.cuts`, for items that need only their `BEST_CUTS`."""
    (declared, terms), least = layout.shortlisting(shortcuts), _least(layout, rows, items, scorer)
    n_nodes, most = len(items.nodes), layout.most_categories
    if declared.all_compete and (terms is None or not terms.bits):  # One item in each node will be listed.
        expected = n_nodes, min(n_nodes * most, len(rows.row)) + most
    else:
        n_cells = len(rows.row) * len(items.features)
        expected = n_nodes * len(items.features), min(n_nodes * layout.all_categories, n_cells) + most
    selection, scratch = _selection(items, only_varied=True), layout.scratch(rows)
    cuts, unanswered = shortlist(layout.columns, rows, selection, least, declared, terms, scratch, expected)
    if unanswered.size:
        scorer.reopen(*unanswered)
    return cuts


def _least(layout: Layout, rows: NodeRows, items: Items, scorer: Scorer) -> Floats:
    """For each node, the fewest rows on a side of a cut. Where gaps can change that, for each feature too."""
    size = rows.tally[:, -1][items.nodes]
    if (least := scorer.least_on_each_side(size)) is None:
        return np.zeros((len(size), 1))
    # A limit never falls as rows grow, so one that is the same at both ends holds for any number of gaps.
    fixed = (least == scorer.least_on_each_side(0 * size)).all()
    if fixed or not len(features := items.features[layout.data.encoded.features_with_gaps[items.features]]):
        return np.array(least[:, None])
    known = size[:, None].repeat(len(layout.categorical), axis=1)
    for some in layout.groups([items._replace(features=features, need=Need.CUTS)]):
        found = cells(layout, rows, some, only_varied=True)
        known[items.nodes.searchsorted(found.spans.node), found.spans.feature] = found.totals()[0, :, -1]
    return np.array(scorer.least_on_each_side(known.ravel())).reshape(known.shape)


def _selection(items: Items, only_varied: bool) -> Selection:
    return Selection(items.nodes, items.features, _ALL if items.wanted is None else items.wanted, only_varied)


@lean
def _look_up(values: Matrix, flat: Array, row: Ints, at: Ints, feature: Ints, out: Floats) -> None:
    for place in range(len(at)):
        out[place] = value_of(values, row[flat[np.uint64(at[place])] & ENTRY], feature[place])


@lean
def mark_varied(values: Matrix, rows: NodeRows, nodes: Ints, features: Ints, result: Bools) -> None:
    """In `(nodes, features)` booleans, mark the items that have two values, counting missing as one."""
    for node in nodes:
        for feature in features:
            first = value_of(values, rows.row[rows.first[node]], feature)
            for entry in range(rows.first[node] + 1, rows.end[node]):
                value = value_of(values, rows.row[entry], feature)
                if value != first and (value == value or first == first):
                    result[node, feature] = True
                    break
