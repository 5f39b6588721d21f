"""The source for a `Dataset` in memory: histograms for features with few values, sorted columns for the others."""

import copy
import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from dtframework.arrays import Array, Bools, Floats, Ints, lean, lengths, ranges
from dtframework.data import Dataset
from dtframework.data.matrix import Matrix, value_of
from dtframework.data.ordering import canonical_order
from dtframework.data.sorting import ENTRY, SHIFT
from dtframework.nodes.flow import Flow, portions
from dtframework.nodes.partition import Partition
from dtframework.nodes.routing import Router
from dtframework.nodes.summary import Objective
from dtframework.nodes.totals import Totals, add_up
from dtframework.sources.base import Cuts, Items, Need, Scorer, Shortcuts, Source, Splits, T
from dtframework.sources.batches import WORTH_HALVING, batches, even_spans
from dtframework.sources.bins import NO_FAMILY, NO_HISTOGRAMS, Family, Histograms, large_histograms
from dtframework.sources.cells import Cells, Spans
from dtframework.sources.cutting import cuts_in
from dtframework.sources.layout import Layout
from dtframework.sources.level import Entries, Level
from dtframework.sources.listing import Selection, list_items
from dtframework.sources.shortlist import Scratch, shortlist
from dtframework.sources.sorted import Moved, SortedColumns
from dtframework.splitters.base import ValueSums
from dtframework.support.workers import Workers

_PORTION_CELLS = 1 << 23
_CELLS_PER_SUM = 2  # What each number in an item's tally costs, in time and memory.
_ALL = np.empty((0, 0), bool)


class _Parents(NamedTuple):
    """What some `nodes` that were split leave to their children `low:high`."""

    sorted: SortedColumns
    large: Histograms | None
    nodes: Ints
    partition: Partition
    low: int
    high: int


class MemorySource(Source):
    """The entries of some nodes of a tree that grows from a `Dataset`. They move from the parents only when needed."""

    def __init__(self, layout: Layout, origin: Flow | _Parents) -> None:
        self.layout, self._parents = layout, None
        self._large: Histograms | None = None
        self._family = NO_FAMILY
        if isinstance(origin, Flow):
            self.flow = origin
        else:
            self._parents = origin

    @classmethod
    def of(cls, data: Dataset, objective: Objective, workers: Workers, spreads: bool) -> "MemorySource":
        """One node that holds all the rows. `spreads` says whether some can be split into fractions."""
        layout = Layout(data, objective, workers, spreads)
        # Other sums round in a way that depends on their order, so that must not be the order of the input.
        return cls(layout, Flow.root(data.frequency, None if layout.counts_rows else canonical_order(data)))

    def summarise(self, centre: Floats | None = None) -> Totals:
        """As in `Source`."""
        if parents := self._parents:
            self.flow, self._place = parents.partition.divide(parents.low, parents.high)
        layout, flow = self.layout, self.flow
        self.weight = layout.objective.weights(layout.data, flow)
        self.totals, self._statistics = add_up(layout.objective.criterion, layout.data, flow, self.weight, centre)
        return self.totals

    def keep(self, nodes: Ints) -> None:
        """As in `Source`."""
        flow, sums, self.nodes = self.flow, self.totals.sums, nodes
        tally = np.concatenate([sums, self.totals.rows[:, None]], 1).take(nodes, 0)
        if self._parents is None:
            self.sorted = self.layout.arrange(sums.shape[1] // self._statistics.values.shape[1], flow.row)
        else:
            above, siblings = self._parents.large, self._parents.partition.child_start
            if above is NO_HISTOGRAMS:  # No parent was large, so no child is.
                self._large = above
            elif above is not None and self.layout.subtracts:
                self._family = Family(siblings, above._replace(place=above.place[self._parents.nodes]))
            self.sorted, self._parents = self._deal(self._parents), None
            del self._place
        _, cells, cell_start = self.sorted
        entries = Entries(cells.ravel(), *self._statistics, flow.size, self.layout.is_unit)
        first, end = flow.start[nodes], flow.start[1:][nodes]
        self.level = Level(first, end, flow.row, entries, cell_start, cells.shape[1], tally, *NO_HISTOGRAMS[:2])

    def _deal(self, parents: _Parents) -> SortedColumns:
        if not len(parents.sorted.feature):
            return parents.sorted
        is_kept = np.zeros(parents.high - parents.low + 1, bool)
        is_kept[self.nodes] = is_kept[-1] = True
        moved = Moved(parents.low, self.flow.start, self._place, is_kept)
        return parents.sorted.deal(parents.nodes, parents.partition, moved, self.layout.workers)

    def map(self, task: Callable[[Items], T], requests: Sequence[Items]) -> list[T]:
        """On threads, with the largest batches first."""
        layout, flow, level, groups = self.layout, self.flow, self.level, self.layout.groups(requests)
        if self._large is None and layout.keeps_histograms and requests[0].wanted is None:
            self._large = large_histograms(
                layout.columns.codes, flow, self.totals, level.entries, self.nodes, self._family, layout.workers
            )
            self._family, self.level = NO_FAMILY, Level(*level[:-2], *self._large[:2])
        per_item = level.tally.shape[1] * len(level.tally) * _CELLS_PER_SUM
        if (len(flow.row) + per_item) * len(layout.categorical) < WORTH_HALVING:
            return [task(items) for items in groups]
        found = [pair for items in groups for pair in batches(items, self._work(items))]
        found.sort(key=lambda pair: -pair[0])
        return layout.workers.map(task, [items for _, items in found], sum(work for work, _ in found))

    def _work(self, items: Items) -> Ints:
        """Roughly how many cells each node of some items will take to search."""
        level, bins = self.level, self.layout.columns.bins[items.features]
        rows, width = (level.end - level.first)[items.nodes], level.tally.shape[1]
        cells = rows * len(bins)
        if len(level.place):  # A large node has its bins already.
            cells = np.where(level.place[items.nodes] < 0, cells, rows * np.count_nonzero(bins == 0) + bins.sum())
        if items.need >= Need.SUMS and width >= 8:  # The sums by value outweigh the cells.
            cells = np.maximum(cells, np.minimum(rows, bins.max() or len(level.row)) * len(bins) * (width // 4))
        return cells + len(bins) * width * _CELLS_PER_SUM  # type: ignore[no-any-return]

    def by_value(self, items: Items) -> ValueSums:
        """As in `Source`."""
        return self.cells(items, only_varied=False).by_value()

    def splittable(self, items: Items) -> ValueSums:
        """As in `Source`."""
        return self.cells(items, only_varied=True).by_value(items.need == Need.SUMS)

    def cuts(self, items: Items, shortcuts: Shortcuts, scorer: Scorer) -> Cuts:
        """Only those that the shortcuts cannot rule out."""
        if self.layout.is_tiny:
            return super().cuts(items, shortcuts, scorer)
        if items.need != Need.BEST_CUTS:
            return cuts_in(self.cells(items, only_varied=True), shortcuts, scorer)
        layout, level, (declared, terms) = self.layout, self.level, self.layout.shortlisting(shortcuts)
        categories = min(len(items.nodes) * layout.most_categories, len(level.row)) + layout.most_categories
        if not declared.all_compete or terms.bits:
            categories *= layout.n_categorical
        selection, least = _selection(items, True), self._least(items, scorer)
        return shortlist(layout.columns, level, selection, least, declared, terms, self._scratch(), categories, scorer)

    def _least(self, items: Items, scorer: Scorer) -> Floats:
        """For each node, the fewest rows on a side of a cut. Where gaps can change that, for each feature too."""
        rows = self.level.tally[:, -1][items.nodes]
        if (least := scorer.least_on_each_side(rows)) is None:
            return np.zeros((len(rows), 1))
        if np.array_equal(least, scorer.least_on_each_side(0 * rows)) or not self.layout.data.encoded.has_gaps:
            return np.array(least[:, None])
        known = rows[:, None].repeat(len(self.layout.categorical), axis=1)
        for some in self.layout.groups([items._replace(need=Need.CUTS)]):
            cells = self.cells(some, only_varied=True)
            known[items.nodes.searchsorted(cells.spans.node), cells.spans.feature] = cells.totals()[0, :, -1]
        return np.array(scorer.least_on_each_side(known.ravel())).reshape(known.shape)

    def _scratch(self) -> Scratch:
        width = self.level.entries.values.shape[1]
        return self.layout.scratch((self.level.tally.shape[1] - 1) // width, width)

    def cells(self, items: Items, only_varied: bool) -> Cells:
        """The cells of a batch of one kind of column; with `only_varied`, of just the items that have two values."""
        columns, level, room = self.layout.columns, self.level, self._scratch().room
        is_coded, size = columns.bins[items.features[0]] > 0, 0
        if is_coded:
            n_bins = lengths(columns.codes.start)[columns.column[items.features]].sum() * room.slots.shape[1]
            size = int(np.minimum((level.end - level.first)[items.nodes] * len(items.features), n_bins).sum())
        bins = Entries.empty(size, level.entries.values.shape[1])
        spans = np.empty((len(items.nodes) * len(items.features), 5), np.int64)
        count = list_items(columns, level, _selection(items, only_varied), room, bins, spans)

        def value_at(cell: Ints, feature: Ints) -> Floats:
            if is_coded:
                return columns.codes.values.take((bins.cells[cell] >> SHIFT).view(np.int64))
            values = np.empty(len(cell))
            _look_up(columns.values, level.entries.cells, level.row, cell, feature, values)
            return values

        return Cells(bins if is_coded else level.entries, Spans(*spans[:count].T.copy()), level.tally, value_at)

    def varies(self, requests: Sequence[Items], shape: tuple[int, int]) -> Bools:
        """As in `Source`, but it stops at the first row that differs."""
        result = np.zeros(shape, bool)
        for items in requests:
            _varies(
                self.layout.data.encoded.matrix,
                self.level.first,
                self.level.end,
                self.flow.row,
                items.nodes,
                items.features,
                result,
            )
        return result

    def branch_weights(self, splits: Splits) -> Floats:
        """Routes the entries that have a value, and marks the others `SPREAD` until `partition`."""
        self._partition = Partition.blank(self.flow, self.nodes[splits.node], splits.start)
        self._route(self._partition.route_known, splits.table, np.arange(len(splits.node)))
        return self._partition.weight.copy()

    def _route(self, route: Callable[..., None], *rule: object) -> None:
        layout, weight = self.layout, self.weight[:0] if self.layout.is_unit else self.weight
        route_some = functools.partial(route, *rule, layout.columns.values, weight)
        layout.workers.map(route_some, even_spans(self._partition.first, self._partition.end))

    def by_branch(self, splits: Splits, slot: Ints) -> Source:
        """As in `Source`."""
        routed, other = self._partition, copy.copy(self)
        entry = ranges(routed.first, routed.end - routed.first)
        branch, own = routed.branch.take(entry), np.full(len(self.flow.row), -1, np.int32)
        first_branch = splits.start[:-1].repeat(routed.end - routed.first)
        own[entry] = np.where(branch >= 0, slot.take(first_branch + np.maximum(branch, 0)), -1)
        entries = self.level.entries._replace(slot=np.maximum(own, 0), values=(self.weight * (own >= 0))[:, None])
        tally = np.zeros((len(self.nodes), slot.max() + 2))  # Only its width matters to `by_value`.
        other.level = self.level._replace(entries=entries, tally=tally, place=NO_HISTOGRAMS.place)
        other._large = NO_HISTOGRAMS
        return other

    def partition(self, splits: Splits, router: Router) -> Source:
        """As in `Source`."""
        partition, large = self._partition, self._large
        if partition.has_spread:
            partition.share[:] = router.share
            self._route(partition.route_missing, router)
        parents = _Parents(self.sorted, large, splits.node, partition, 0, len(partition.share))
        children = type(self)(self.layout, parents)
        vars(self).clear()  # A caller that still holds this source must not hold its memory.
        return children

    def portions(self) -> Sequence[tuple[Source, slice]]:
        """Spread rows multiply, so children that together outgrow the data come in several portions."""
        if not (self._parents and self.layout.spreads):
            return super().portions()
        limit = max(len(self.layout.data), _PORTION_CELLS // len(self.layout.categorical))
        return [
            (type(self)(self.layout, self._parents._replace(low=low, high=high)), slice(low, high))
            for low, high in portions(self._parents.partition.child_entries(), limit)
        ]


def _selection(items: Items, only_varied: bool) -> Selection:
    return Selection(items.nodes, items.features, _ALL if items.wanted is None else items.wanted, only_varied)


@lean
def _look_up(values: Matrix, cells: Array, row: Ints, at: Ints, feature: Ints, out: Floats) -> None:
    for place in range(len(at)):
        out[place] = value_of(values, row[cells[np.uint64(at[place])] & ENTRY], feature[place])


@lean
def _varies(values: Matrix, first: Ints, end: Ints, row: Ints, nodes: Ints, features: Ints, result: Array) -> None:
    for node in nodes:
        for feature in features:
            one = value_of(values, row[first[node]], feature)
            for entry in range(first[node] + 1, end[node]):
                value = value_of(values, row[entry], feature)
                if value != one and (value == value or one == one):
                    result[node, feature] = True
                    break
