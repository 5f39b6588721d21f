"""The source for a `Dataset` in memory: histograms for features with few values, sorted columns for the others."""

import copy
import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from dtframework.arrays import Bools, Floats, Ints
from dtframework.data import Dataset
from dtframework.data.ordering import canonical_order
from dtframework.nodes.flow import Flow, portions
from dtframework.nodes.partition import Partition
from dtframework.nodes.routing import Router
from dtframework.nodes.summary import Objective
from dtframework.nodes.totals import Totals, add_up
from dtframework.sources import answers
from dtframework.sources.base import Cuts, Items, Need, Scorer, Shortcuts, Source, Splits, T
from dtframework.sources.batches import WORTH_HALVING, batches, even_spans
from dtframework.sources.bins import NO_FAMILY, NO_HISTOGRAMS, Family, Histograms, large_histograms
from dtframework.sources.cells import Cells
from dtframework.sources.cutting import cuts_in
from dtframework.sources.entries import Entries, NodeRows, spans_and_tallies
from dtframework.sources.layout import Layout
from dtframework.sources.sorted import Moved, SortedColumns
from dtframework.splitters.base import ValueSums
from dtframework.support.workers import Workers

_PORTION_CELLS = 1 << 23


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
    def of(cls, data: Dataset, objective: Objective, workers: Workers, policy_spreads: bool) -> "MemorySource":
        """One node that holds all the rows."""
        layout = Layout(data, objective, workers, policy_spreads)
        # Other sums round in a way that depends on their order, so that must not be the order of the input.
        # Whole rows that differ only in their features add the same to any sum, and are quicker to fetch in order.
        order = None if layout.any_order else canonical_order(data, by_features=not layout.is_whole)
        return cls(layout, Flow.root(data.frequency, order))

    def summarise(self, centre: Floats | None = None) -> Totals:
        """As in `Source`."""
        if parents := self._parents:
            self.flow, self._place = parents.partition.divide(parents.low, parents.high)
        objective, data = self.layout.objective, self.layout.data
        found = add_up(objective.criterion, data, self.flow, objective.class_weight, centre)
        self.totals, self._statistics, self.weight = found
        return self.totals

    def keep(self, nodes: Ints) -> None:
        """As in `Source`."""
        flow, sums, self.nodes = self.flow, self.totals.sums, nodes
        if self._parents is None:
            self.sorted = self.layout.arrange(sums.shape[1] // self._statistics.values.shape[1], flow.row)
        else:
            above, siblings = self._parents.large, self._parents.partition.child_start
            if above is NO_HISTOGRAMS:  # No parent was large, so no child is.
                self._large = above
            elif above is not None and self.layout.subtracts:
                self._family = Family(siblings, Histograms(above.place[self._parents.nodes], *above[1:]))
            self.sorted, self._parents = self._deal(self._parents), None
            del self._place
        _, cells, cell_start = self.sorted
        slot, values = self._statistics  # A criterion's own values need not be 1 where the weights are.
        unit = self.layout.is_unit and (values.shape[1] > 1 or self.layout.objective.criterion.default_statistics)
        entries = Entries(cells.ravel(), slot, values, flow.size, unit)
        first, end, tally = spans_and_tallies(flow, self.totals, nodes)
        self.rows = NodeRows(first, end, flow.row, entries, cell_start, cells.shape[1], tally, *NO_HISTOGRAMS[:2])

    def _deal(self, parents: _Parents) -> SortedColumns:
        if not len(parents.sorted.feature):
            return parents.sorted
        is_kept = np.zeros(parents.high - parents.low + 1, bool)
        is_kept[self.nodes] = is_kept[-1] = True
        moved = Moved(parents.low, self.flow.start, self._place, is_kept)
        return parents.sorted.deal(parents.nodes, parents.partition, moved, self.layout.workers)

    def map(self, task: Callable[[Items], T], requests: Sequence[Items]) -> list[T]:
        """On threads, with the largest batches first."""
        layout, flow, groups = self.layout, self.flow, self.layout.groups(requests)
        if self._large is None and layout.keeps_histograms and requests[0].wanted is None:
            self._large = large_histograms(
                layout.columns.codes, flow, self.totals, self.rows.entries, self.nodes, self._family, layout.workers
            )
            self._family, self.rows = NO_FAMILY, NodeRows(*self.rows[:-2], *self._large[:2])
        if (len(flow.row) + self.rows.tally.size * answers.CELLS_PER_SUM) * len(layout.categorical) < WORTH_HALVING:
            return [task(items) for items in groups]
        found = [pair for items in groups for pair in batches(items, answers.work(layout, self.rows, items))]
        found.sort(key=lambda pair: -pair[0])
        return layout.workers.map(task, [items for _, items in found], sum(work for work, _ in found))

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
        if items.need == Need.BEST_CUTS:
            return answers.best_cuts(self.layout, self.rows, items, shortcuts, scorer)
        return cuts_in(self.cells(items, only_varied=True), shortcuts, scorer)

    def cells(self, items: Items, only_varied: bool) -> Cells:
        """As `answers.cells`."""
        return answers.cells(self.layout, self.rows, items, only_varied)

    def varies(self, requests: Sequence[Items], shape: tuple[int, int]) -> Bools:
        """As in `Source`, but it stops at the first row that differs."""
        result = np.zeros(shape, bool)
        for items in requests:
            answers.mark_varied(self.layout.columns.values, self.rows, items.nodes, items.features, result)
        return result

    def branch_weights(self, splits: Splits) -> Floats:
        """Routes the entries that have a value, and marks the others `SPREAD` until `partition`."""
        first, end = self.rows.first[splits.node], self.rows.end[splits.node]
        self._partition = Partition.blank(self.flow, first, end, splits.start)
        self._route(self._partition.route_known, splits.table, np.arange(len(splits.node)))
        return self._partition.weight.copy()

    def _route(self, route: Callable[..., None], *rule: object) -> None:
        layout, weight = self.layout, self.weight[:0] if self.layout.is_unit else self.weight
        route_some = functools.partial(route, *rule, layout.columns.values, weight)
        layout.workers.map(route_some, even_spans(self._partition.first, self._partition.end))

    def by_branch(self, splits: Splits, slot: Ints) -> Source:
        """As in `Source`."""
        own, weight, other = np.zeros(len(self.weight), np.int32), np.zeros((len(self.weight), 1)), copy.copy(self)
        self._partition.slots(slot, self.weight, own, weight.ravel())
        entries = self.rows.entries._replace(slot=own, values=weight, unit=False)  # Some values are 0.
        tally = np.zeros((len(self.nodes), slot.max() + 2))  # Only its width matters to `by_value`.
        other.rows = self.rows._replace(entries=entries, tally=tally, place=NO_HISTOGRAMS.place)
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
            return [(self, slice(None))]
        limit = max(len(self.layout.data), _PORTION_CELLS // len(self.layout.categorical))
        return [
            (type(self)(self.layout, self._parents._replace(low=low, high=high)), slice(low, high))
            for low, high in portions(self._parents.partition.child_entries(), limit)
        ]
