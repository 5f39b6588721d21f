"""CART's surrogate splits."""

import functools
from collections.abc import Iterable
from typing import NamedTuple

import attrs
import numpy as np

from dtframework.arrays import Floats, Ints, kernel, lengths, offsets, owners, select
from dtframework.missing.base import LEFT_OUT, Chosen, Gaps, MissingValuePolicy, Routing
from dtframework.nodes.splits import STOP, SplitTable
from dtframework.splitters.base import ValueSums, midpoint
from dtframework.support.parameters import number
from dtframework.support.tolerance import SLACK, TIE

U = np.uint64
_LEAST_ROWS = 2 * SLACK
_TIE = 10 * TIE  # Agreements are running sums over many values.


class _Found(NamedTuple):
    """Some surrogates, each with its node and the number of rows that it sends the right way."""

    node: Ints
    agreement: Floats
    splits: SplitTable


@attrs.frozen
class Surrogate(MissingValuePolicy):
    """A row without a value follows the split on another feature that best mimics the node's own.

    Breiman, Friedman, Olshen and Stone, *Classification and Regression Trees* (1984), section 5.3, with the rules
    of Therneau and Atkinson, *An Introduction to Recursive Partitioning Using the RPART Routines* (1997).
    A split scores `known share * score on known rows`. Its surrogates are ranked by how many of those rows they send
    the same way, and must beat sending all down the heaviest branch, where a row goes if none of them can place it.
    A surrogate has at least two rows on each side, and at most as many intervals as the split has branches.
    Of a split with more than 16 branches, the 16 heaviest are mimicked.

    Attributes:
        count: The most surrogates that a node keeps.

    Examples:
        >>> import dtframework as dt
        >>> data = {"height": [1, 2, 3, 8, 9], "weight": [10, 20, 30, 80, 90], "y": list("aaabb")}
        >>> dt.Builder.id3(missing=Surrogate()).build(data).predict({"height": None, "weight": 85})
        'b'
    """

    count: int = attrs.field(default=5, validator=number(0, whole=True))
    fixed = True
    apart = True

    def placements(self, gaps: Gaps) -> Iterable[int]:
        """Left out of the score."""
        yield LEFT_OUT

    def route(self, chosen: Chosen) -> Routing:
        """The best surrogates, then the heaviest branch."""
        heaviest = chosen.heaviest()
        search = functools.partial(self._search, chosen, heaviest)
        found = chosen.cross_tabs(search, few_values=True) if self.count else []
        if not found:
            return Routing(heaviest)
        node, agreement = np.concatenate([f.node for f in found]), np.concatenate([f.agreement for f in found])
        splits = SplitTable.join([f.splits for f in found])
        best = self._best(node, agreement, splits.feature)
        return Routing(heaviest, splits.take(best), node[best])

    def _best(self, node: Ints, agreement: Floats, feature: Ints) -> Ints:
        """The positions of each node's best surrogates, in order. Ties, within rounding, go to the first column."""
        order = np.lexsort((-agreement, node))
        ranked, rank = agreement[order], np.zeros(len(order), np.int64)
        rank[1:] = ((lengths(node[order]) > 0) | (ranked[1:] < ranked[:-1] * (1 - _TIE))).cumsum()
        order = order[np.lexsort((feature[order], rank))]
        return order[np.arange(len(order)) - node[order].searchsorted(node[order]) < self.count]

    def _search(self, chosen: Chosen, heaviest: Ints, table: ValueSums, branches: Ints) -> _Found:
        """The best surrogates among some features of some nodes."""
        sums, start = table.sums, table.start
        categorical = chosen.features[table.feature[0]].is_categorical
        if categorical:
            taken = np.empty(len(sums), np.int64)
            agreement = _by_category(start, sums, (branches == heaviest[:, None]).argmax(axis=1)[table.node], taken)
        else:
            shape = (len(table.node), branches.shape[1])
            taken, low, high = np.full(shape, -1), np.zeros(shape, np.int64), np.zeros(shape, np.int64)
            if branches.shape[1] == 2:
                agreement = _by_one_cut(start, sums, taken, low, high)
            else:
                agreement = _by_intervals(start, sums, (branches >= 0).sum(axis=1)[table.node], taken, low, high)

        blind = chosen.rows[chosen.start[:-1] + heaviest]
        items = (agreement > blind[table.node] * (1 + _TIE)).nonzero()[0]
        items = items[self._best(table.node[items], agreement[items], table.feature[items])]
        node = table.node[items]
        if categorical:
            start, at = select(start, items)
            seen = taken[at] >= 0
            item, slot, points = owners(start)[seen], taken[at[seen]], table.values[at[seen]]
            otherwise = np.full(len(items), STOP)
        else:
            taken, low, high = taken[items], low[items], high[items]
            item, cut = (taken[:, 1:] >= 0).nonzero()
            slot, points = taken[item, cut], midpoint(table.values[low[item, cut]], table.values[high[item, cut]])
            otherwise = branches[node, taken[np.arange(len(items)), (taken >= 0).sum(axis=1) - 1]]
        start, kind = offsets(np.bincount(item, minlength=len(items))), np.full(len(items), categorical)
        splits = SplitTable(table.feature[items], kind, otherwise, start, points, branches[node[item], slot])
        return _Found(node, agreement[items], splits)


@kernel
def _by_category(start: Ints, counts: Floats, heaviest: Ints, taken: Ints) -> Floats:
    """Each item's agreement when every category takes its commonest branch, which is written to `taken`.

    `counts` is `(values, branches)`. Ties go to the item's `heaviest` branch; a category with no rows takes -1.
    """
    agreement = np.zeros(len(heaviest))
    for item in range(len(heaviest)):
        usual, others = 0.0, 0.0
        for value in range(start[item], start[item + 1]):
            best, rows = heaviest[item], 0.0
            for branch in range(counts.shape[1]):
                rows += counts[value, branch]
                if counts[value, branch] > counts[value, best] * (1 + _TIE):
                    best = branch
            taken[value] = best if rows > 0 else -1
            agreement[item] += counts[value, best]
            usual, others = (usual + rows, others) if best == heaviest[item] else (usual, others + rows)
        if others < _LEAST_ROWS:
            agreement[item] = 0
    return agreement


@kernel
def _by_one_cut(start: Ints, counts: Floats, taken: Ints, low: Ints, high: Ints) -> Floats:
    """`_by_intervals` for two branches. Agreement then rises with the lead that one of them has below the cut."""
    agreement = np.zeros(len(taken))
    for item in range(len(taken)):
        first, end, lead, total = start[item], start[item + 1], 0.0, 0.0
        lowest, highest, before, after = first, end, 0.0, 0.0  # The cuts that leave enough rows on each side.
        while lowest < end and before < _LEAST_ROWS:
            lowest, before = lowest + 1, before + counts[lowest, 0] + counts[lowest, 1]
        while highest > first and after < _LEAST_ROWS:
            highest, after = highest - 1, after + counts[highest - 1, 0] + counts[highest - 1, 1]
        most, least = -np.inf, np.inf
        for value in range(first, end):
            if lowest <= value <= highest and after >= _LEAST_ROWS:
                most, least = max(most, lead), min(least, lead)
            zero, one = counts[U(value), 0], counts[U(value), 1]
            lead, total = lead + (zero - one), total + (zero + one)
        zeros, ones, tie = (total + lead) / 2, (total - lead) / 2, _TIE * total
        below = int(not ones + most > zeros - least + tie)
        agreement[item], best, lead, cut = zeros - least if below else ones + most, least if below else most, 0.0, first
        while cut < highest and (cut < lowest or abs(lead - best) > tie):
            lead, cut = lead + (counts[U(cut), 0] - counts[U(cut), 1]), cut + 1
        taken[item, 0], taken[item, 1], low[item, 0], high[item, 0] = below, 1 - below, cut - 1, cut
    return agreement


@kernel
def _by_intervals(start: Ints, counts: Floats, width: Ints, taken: Ints, low: Ints, high: Ints) -> Floats:
    """Each item's agreement when up to `width` intervals of its values each take one of its `width` branches.

    Interval `i` takes `taken[item, i]` and ends between the values `low[item, i]` and `high[item, i]`.
    `agreed[c, b]` is the best agreement so far with `c` cuts and a last interval, begun at `begun[c, b]`, that takes
    branch `b`. `trail[v, c]` records the best of those just before value `v`, for retracing.
    """
    agreement, most = np.zeros(len(width)), counts.shape[1]
    agreed, begun = np.empty((most, most)), np.zeros((most, most), np.int64)
    trail = np.empty((np.max(start[1:] - start[:-1]), most - 1, 2), np.int32)
    for item in range(len(width)):
        first, size, total, before = start[item], width[item], 0.0, 0.0
        for value in range(first, start[item + 1]):
            for branch in range(size):
                total += counts[value, branch]
        tie = _TIE * total
        agreed[0], agreed[1:], begun[:] = 0.0, -np.inf, 0
        for at in range(start[item + 1] - first):
            if before >= _LEAST_ROWS and total - before >= _LEAST_ROWS:
                for cuts in range(size - 2, -1, -1):
                    best = 0
                    for branch in range(1, size):
                        if agreed[cuts, branch] > agreed[cuts, best] + tie:
                            best = branch
                    trail[at, cuts, 0], trail[at, cuts, 1] = best, begun[cuts, best]
                    for branch in range(size):
                        if agreed[cuts, best] > agreed[cuts + 1, branch] + tie:
                            agreed[cuts + 1, branch], begun[cuts + 1, branch] = agreed[cuts, best], at
            for branch in range(size):
                rows = counts[first + at, branch]
                before += rows
                for cuts in range(size):
                    agreed[cuts, branch] += rows
        last, best = 0, 0
        for cuts in range(size):
            for branch in range(size):
                if agreed[cuts, branch] > agreed[last, best] + tie:
                    last, best = cuts, branch
        agreement[item], taken[item, last], at = agreed[last, best], best, begun[last, best]
        for cuts in range(last - 1, -1, -1):
            low[item, cuts], high[item, cuts] = first + at - 1, first + at
            taken[item, cuts], at = trail[at, cuts, 0], trail[at, cuts, 1]
    return agreement
