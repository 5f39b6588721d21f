"""The source in memory for criteria that need the rows themselves."""

from collections.abc import Callable, Sequence

import numpy as np

from dtframework.arrays import Array, Floats, Ints, lean, offsets
from dtframework.data import Dataset
from dtframework.data.ordering import canonical_order
from dtframework.data.sorting import ENTRY
from dtframework.nodes.flow import Flow
from dtframework.nodes.rowwise import RowGroups
from dtframework.nodes.summary import Objective
from dtframework.nodes.totals import Totals
from dtframework.sources.base import Cuts, Items, OrderedRows, T
from dtframework.sources.batches import batches
from dtframework.sources.cells import Spans, is_cut
from dtframework.sources.layout import Layout
from dtframework.sources.memory import MemorySource
from dtframework.support.workers import Workers

U = np.uint64
_WORK_PER_CELL = 32  # Against a cell that is only added up. It keeps a batch's copies of the rows in the cache.


class RowSource(MemorySource):
    """Keeps every feature as a sorted column, since a histogram forgets its rows."""

    @classmethod
    def of(cls, data: Dataset, objective: Objective, workers: Workers, policy_spreads: bool) -> "RowSource":
        """Rows start in the order of their targets. Children keep it, unless rows are spread, and so need no sort."""
        order, layout = canonical_order(data), Layout(data, objective, workers, policy_spreads)
        layout.bins_limit = 0
        return cls(layout, Flow.root(data.frequency, order[data.target[order].argsort(kind="stable")]))

    def summarise(self, centre: Floats | None = None) -> Totals:
        """As in `Source`, with each node's prediction and loss."""
        totals = super().summarise(centre)
        self._groups = groups = RowGroups.of(self.layout.data, self.flow, self.weight)
        order = groups.by_target()
        self._rank = np.empty(len(order), np.int64)
        self._rank[order] = np.arange(len(order)) - groups.repeat(groups.start[:-1])
        return self.layout.objective.estimated(totals, groups.regrouped(groups.start, order))

    def map(self, task: Callable[[Items], T], requests: Sequence[Items]) -> list[T]:
        """On threads, in small batches."""
        work = (self.rows.end - self.rows.first) * _WORK_PER_CELL
        found = [pair for items in requests for pair in batches(items, work.take(items.nodes) * len(items.features))]
        return self.layout.workers.map(task, [items for _, items in found], sum(work for work, _ in found))

    def ordered_rows(self, items: Items) -> OrderedRows:
        """As in `Source`."""
        cells = self.cells(items, only_varied=True)
        _, _, first, end, tail = spans = cells.spans
        start = offsets(tail - first)
        entry, (item, cut) = np.empty(start[-1], np.int64), np.empty((2, start[-1]), np.int64)
        count = _list(cells.entries.cells, spans, entry, item, cut)

        def tallied(item: Ints, cut: Ints, least: Floats) -> Cuts:
            known, missing = cells.totals()
            blocks = cells.blocks(known, item, cut + (first - start[:-1]).take(item))
            return Cuts(spans.node, spans.feature, known, missing, lambda: cells.counts(least), blocks)

        def sizes() -> Floats:
            return self.flow.size.take(entry)

        rows, rank, known_end = self._groups.regrouped(start, entry), self._rank.take(entry), start[:-1] + end - first
        return OrderedRows(spans.node, spans.feature, rows, rank, known_end, item[:count], cut[:count], sizes, tallied)


@lean
def _list(cells: Array, spans: Spans, entry: Ints, item: Ints, cut: Ints) -> int:
    """Fill the last three arrays with the items' entries, one after another, and their cuts. Counts the cuts."""
    row, count = 0, 0
    for own in range(len(spans.first)):
        for cell in range(spans.first[own], spans.tail[own]):
            entry[U(row)], item[U(count)], cut[U(count)] = cells[U(cell)] & ENTRY, own, row
            count += spans.first[own] < cell < spans.end[own] and is_cut(cells, cell)
            row += 1
    return count
