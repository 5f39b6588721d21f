"""The source for a `Dataset` in memory: histograms for features with few values, sorted columns for the others."""

import copy
import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from dtframework.arrays import Array, Bools, Floats, Ints, lean, ranges
from dtframework.data import Dataset
from dtframework.data.matrix import Matrix, value_of
from dtframework.data.ordering import canonical_order
from dtframework.nodes.flow import Flow, portions
from dtframework.nodes.partition import Partition
from dtframework.nodes.routing import Router
from dtframework.nodes.splits import SPREAD
from dtframework.nodes.summary import Objective
from dtframework.nodes.totals import Totals, add_up
from dtframework.sources import categories
from dtframework.sources.base import Cuts, Items, Scorer, Shortcuts, Source, Splits, T
from dtframework.sources.batches import WORTH_HALVING, batches, even_spans
from dtframework.sources.bins import Family, Histograms, NodeRows, large_histograms
from dtframework.sources.cells import Cells, Entries, Selection
from dtframework.sources.cutting import cuts_in
from dtframework.sources.histograms import histogram_cells
from dtframework.sources.layout import Layout
from dtframework.sources.sorted import Moved, SortedColumns, look_up_values
from dtframework.sources.terms import Terms
from dtframework.splitters.base import ValueSums
from dtframework.support.workers import Workers

_PORTION_CELLS = 1 << 23
_ALL = np.empty((0, 0), bool)
_NO_CELLS = np.empty(0, np.uint64)
_NO_TERMS = Terms.none()
_NO_HISTOGRAMS = Histograms.none()


class _Parents(NamedTuple):
    """What some `nodes` that were split leave to their children `low:high`."""

    sorted: SortedColumns
    large: Histograms
    nodes: Ints
    partition: Partition
    low: int
    high: int


class MemorySource(Source):
    """The entries of some nodes of a tree that grows from a `Dataset`. They move from the parents only when needed."""

    def __init__(self, layout: Layout, origin: Flow | _Parents) -> None:
        self.layout, self._parents = layout, None
        self._large: Histograms | None = None
        self._family: Family | None = None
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
        self.totals, statistics = add_up(layout.objective.criterion, layout.data, flow, self.weight, centre)
        self.entries = Entries(_NO_CELLS, *statistics, flow.size, layout.is_unit)
        return self.totals

    def keep(self, nodes: Ints) -> None:
        """As in `Source`."""
        start, sums = self.flow.start, self.totals.sums
        self.nodes, self.rows = nodes, NodeRows(start.take(nodes), start[1:].take(nodes), self.flow.row)
        self.tally = np.concatenate([sums, self.totals.rows[:, None]], axis=1).take(nodes, axis=0)
        self._n_slots = sums.shape[1] // self.entries.values.shape[1]
        if self._parents is None:
            self.sorted = self.layout.arrange(self._n_slots, self.flow.row)
        else:
            above, siblings = self._parents.large, self._parents.partition.child_start
            if self.layout.counts_rows and len(above.place):
                self._family = Family(siblings, above._replace(place=above.place.take(self._parents.nodes)))
            self.sorted, self._parents = self._deal(self._parents), None
            del self._place
        self.entries = self.entries._replace(cells=self.sorted.cells.ravel())

    def _deal(self, parents: _Parents) -> SortedColumns:
        if not len(parents.sorted.feature):
            return parents.sorted
        is_kept = np.zeros(parents.high - parents.low, bool)
        is_kept[self.nodes] = True
        moved = Moved(parents.low, self.flow.start, self._place, is_kept)
        return parents.sorted.deal(parents.nodes, parents.partition, moved, self.layout.workers)

    def map(self, task: Callable[[Items], T], requests: Sequence[Items]) -> list[T]:
        """On threads, with the largest batches first."""
        layout, flow, groups = self.layout, self.flow, self.layout.groups(requests)
        if self._large is None and layout.bins_all_codes and requests[0].wanted is None:
            self._large = large_histograms(
                layout.codes, flow, self.entries, self._n_slots, self.nodes, self._family, layout.workers
            )
            self._family = None
        if len(flow.row) * len(layout.column) * max(self.tally.shape[1] // 4, 1) < WORTH_HALVING:
            return [task(items) for items in groups]
        found = [pair for items in groups for pair in batches(items, self._work(items))]
        found.sort(key=lambda pair: -pair[0])
        return layout.workers.map(task, [items for _, items in found], sum(work for work, _ in found))

    def _work(self, items: Items) -> Ints:
        """Roughly how many cells each node of some items will take to search."""
        layout, width, cells = self.layout, self.tally.shape[1], self.rows.end - self.rows.first
        if layout.bins[items.features[0]] and self._large and len(self._large.place):
            cells = np.where(self._large.place < 0, cells, layout.mean_bins)  # A large node has its bins already.
        cells = cells.take(items.nodes)
        if items.in_full and width >= 8:  # The sums by value outweigh the cells.
            values = np.minimum(cells, layout.bins[items.features].max() or len(layout.data))
            cells = np.maximum(cells, values * (width // 4))
        return cells * len(items.features)

    def by_value(self, items: Items) -> ValueSums:
        """As in `Source`."""
        return self.cells(items, only_varied=False).by_value()

    def splittable(self, items: Items) -> ValueSums:
        """As in `Source`."""
        return self.cells(items, only_varied=True).by_value()

    def cuts(self, items: Items, shortcuts: Shortcuts, scorer: Scorer) -> Cuts:
        """Only those that the shortcuts cannot rule out."""
        terms = _NO_TERMS if shortcuts.terms is None else self.layout.terms(shortcuts.terms)
        cells, layout = self.cells(items, only_varied=True), self.layout
        if items.by_mean:
            categories.order_by_mean(cells, layout.categorical, layout.most_bins)
            cells = cells._replace(groups=functools.partial(categories.groups, layout.codes.values))
        return cuts_in(cells, shortcuts, terms, scorer)

    def cells(self, items: Items, only_varied: bool) -> Cells:
        """The cells of a batch; with `only_varied`, of just the items that have two values."""
        layout, wanted = self.layout, _ALL if items.wanted is None else items.wanted
        selection = Selection(items.nodes, layout.column.take(items.features), wanted, only_varied)
        if layout.bins[items.features[0]]:
            return histogram_cells(
                layout.codes, self.rows, self.entries, self._large or _NO_HISTOGRAMS, self.tally, selection
            )
        return Cells(self.entries, self.sorted.spans(selection), self.tally, self._value_at)

    def _value_at(self, cell: Ints, feature: Ints) -> Floats:
        values = np.empty(cell.shape)
        matrix, count = self.layout.data.encoded.matrix, len(feature)
        if count:
            look_up_values(
                matrix, self.entries.cells, self.flow.row, cell.reshape(-1, count), feature, values.reshape(-1, count)
            )
        return values

    def varies(self, requests: Sequence[Items], shape: tuple[int, int]) -> Bools:
        """As in `Source`, but it stops at the first row that differs."""
        result = np.zeros(shape, bool)
        for items in requests:
            _varies(self.layout.data.encoded.matrix, self.rows, items.nodes, items.features, result)
        return result

    def branch_weights(self, splits: Splits) -> Floats:
        """Routes the entries that have a value, and marks the others `SPREAD` until `partition`."""
        count, start = len(splits.node), splits.start
        router = Router(np.arange(count + 1), splits.table, np.full(count, SPREAD), start, np.zeros(start[-1]))
        self._partition = Partition.blank(self.flow, self.nodes.take(splits.node), router)
        self._route(self._partition.route_known, router)
        return self._partition.weight.copy()

    def _route(self, route: Callable[..., None], router: Router) -> None:
        layout, weight = self.layout, self.weight[:0] if self.layout.is_unit else self.weight
        route_some = functools.partial(route, router, layout.data.encoded.matrix, weight)
        layout.workers.map(route_some, even_spans(self._partition.end - self._partition.first))

    def by_branch(self, splits: Splits, slot: Ints) -> Source:
        """As in `Source`."""
        routed, other = self._partition, copy.copy(self)
        entry = ranges(routed.first, routed.end - routed.first)
        branch, own = routed.branch.take(entry), np.full(len(self.flow.row), -1, np.int32)
        first_branch = splits.start[:-1].repeat(routed.end - routed.first)
        own[entry] = np.where(branch >= 0, slot.take(first_branch + np.maximum(branch, 0)), -1)
        other.entries = self.entries._replace(slot=np.maximum(own, 0), values=(self.weight * (own >= 0))[:, None])
        other._large = _NO_HISTOGRAMS
        other.tally = np.zeros((len(self.nodes), slot.max() + 2))  # Only its width matters to `by_value`.
        return other

    def partition(self, splits: Splits, router: Router) -> Source:
        """As in `Source`."""
        partition, large = self._partition._replace(share=router.share), self._large or _NO_HISTOGRAMS
        if partition.spread.any():
            self._route(partition.route_missing, router)
        return type(self)(self.layout, _Parents(self.sorted, large, splits.node, partition, 0, len(partition.share)))

    def portions(self) -> Sequence[tuple[Source, slice]]:
        """Spread rows multiply, so children that together outgrow the data come in several portions."""
        if not (self._parents and self.layout.spreads):
            return super().portions()
        limit = max(len(self.layout.data), _PORTION_CELLS // len(self.layout.column))
        return [
            (type(self)(self.layout, self._parents._replace(low=low, high=high)), slice(low, high))
            for low, high in portions(self._parents.partition.child_entries(), limit)
        ]


@lean
def _varies(values: Matrix, rows: NodeRows, nodes: Ints, features: Ints, result: Array) -> None:
    for node in nodes:
        for feature in features:
            first = value_of(values, rows.row[rows.first[node]], feature)
            for entry in range(rows.first[node] + 1, rows.end[node]):
                value = value_of(values, rows.row[entry], feature)
                if value != first and (value == value or first == first):
                    result[node, feature] = True
                    break
