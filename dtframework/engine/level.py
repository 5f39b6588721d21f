"""The open nodes that are searched together, and their items: the step from rows to sums."""

from typing import NamedTuple

import numpy as np

from dtframework.arrays import Floats, Ints, lengths
from dtframework.engine import scan
from dtframework.engine.columns import ENTRY, Columns
from dtframework.engine.plan import Plan
from dtframework.engine.scan import Entries, Items
from dtframework.nodes.flow import Flow
from dtframework.splitters.base import ValueSums
from dtframework.stopping.base import Frontier


class Level(NamedTuple):
    """Open node `i` is node `nodes[i]` of `flow` and `ids[i]` of the tree; `tally` is `(nodes, statistics + 1)`.

    `above` is each feature's merit at the nodes' parents, if the criterion compares features.
    """

    plan: Plan
    flow: Flow
    nodes: Ints
    ids: Ints
    columns: Columns
    entries: Entries
    tally: Floats
    frontier: Frontier
    entry_weight: Floats
    weight: Floats
    above: Floats | None = None

    def items(self, node: Ints, feature: Ints) -> Items:
        """Those of these items that have two values, counting missing as one."""
        return scan.survey(self.entries, self.columns, self.tally, node, feature)

    def value_at(self, cell: Ints, feature: Ints) -> Floats:
        """The values behind some cells."""
        row = self.flow.row.take((self.entries.cells.take(cell) & ENTRY).view(np.int64))
        return self.plan.data.values[row, feature].astype(float)

    def runs(self, items: Items) -> tuple[Ints, Ints]:
        """Where each of the items' runs of equal values ends, as a ragged array."""
        room = int(np.minimum(items.end - items.first, self.columns.distinct[items.feature]).sum())
        return scan.list_runs(self.entries.cells, items, room)

    def by_value(self, items: Items) -> ValueSums:
        """The items' sums for each distinct value."""
        start, ends = self.runs(items)
        tally = np.zeros((len(ends), self.tally.shape[1]))
        scan.add_runs(self.entries, items, start, ends, tally)
        values, missing = self.value_at(ends - 1, items.feature.repeat(lengths(start))), items.missing
        return ValueSums(
            items.node, items.feature, start, values, tally[:, :-1], tally[:, -1], missing[:, :-1], missing[:, -1]
        )
