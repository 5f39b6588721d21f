"""Where encoded rows stop in a tree, and what they are given there."""

from typing import NamedTuple

import numpy as np

from dtframework.arrays import Array, Floats, Ints, cores
from dtframework.data import labels_array
from dtframework.data.matrix import Matrix
from dtframework.errors import DataError
from dtframework.nodes.measure import decide
from dtframework.nodes.routing import Router, RoutingTable, blend, descend, spread
from dtframework.nodes.splits import REFUSE
from dtframework.nodes.store import NodeStore
from dtframework.support.workers import Workers

_NO_ROWS = np.zeros(0, np.int64)
_LOCKSTEP = 128
_WORTH_A_THREAD = 20_000  # Rows.


class Stops(NamedTuple):
    """Each row's `node` (its heaviest, if it spreads); the rows that `spread`, and their `mixed` values."""

    node: Ints
    spread: Ints
    mixed: Floats

    def values(self, store: NodeStore) -> Floats:
        """`(rows, outputs)` the probabilities or numbers that the rows are given."""
        result = store.summary.value.take(self.node, axis=0)
        result[self.spread] = self.mixed
        return result

    def predictions(self, store: NodeStore, by_node: Array) -> Array:
        """Each row's class or numbers, given the store's `node_predictions`."""
        result = by_node.take(self.node, axis=0)
        if len(self.spread) and store.schema.classes:
            result[self.spread] = labels_array(store.schema)[decide(self.mixed, store.costs)]
        elif len(self.spread):
            result[self.spread] = self.mixed.reshape(-1, *result.shape[1:])
        return result


def node_predictions(store: NodeStore) -> Array:
    """Each node's class, number, or row of numbers."""
    if store.schema.classes:
        return labels_array(store.schema)[store.label]
    value = store.summary.value
    return value[:, 0].copy() if value.shape[1] == 1 else value


def stops(store: NodeStore, values: Floats) -> Stops:
    """Route `(rows, features)` encoded values."""
    matrix, node, value = Matrix.of(values), np.empty(len(values), np.int64), store.summary.value
    if not _descend(store.router, store.routing_table, matrix, node):
        return Stops(node, _NO_ROWS, value[:0])
    rows = (node < 0).nonzero()[0]
    for row in rows[store.missing[~node[rows]] == REFUSE][:1]:
        raise refusal(store, ~node[row], row)
    mixed, heaviest = np.zeros((len(rows), value.shape[1])), np.zeros(len(rows), np.int64)
    blend(store.router, matrix, rows, value, mixed, heaviest)
    node[rows] = heaviest
    return Stops(node, rows, mixed)


def _descend(router: Router, table: RoutingTable, values: Matrix, node: Ints) -> int:
    def part(rows: range) -> int:
        lanes = np.empty((2, _LOCKSTEP), np.int64)
        return descend(router, table, values, rows.start, node[rows.start : rows.stop], lanes)

    if len(node) < 2 * _WORTH_A_THREAD:
        return part(range(len(node)))
    with Workers(min(cores(), len(node) // _WORTH_A_THREAD)) as workers:
        return sum(workers.map(part, workers.shares(len(node))))


def paths(store: NodeStore, values: Floats) -> tuple[Ints, Floats]:
    """Every node where the first row of `values` stops, and the fraction of it that stops there."""
    stops(store, values[:1])  # Raises if the row is refused.
    node, weight = np.empty(len(store), np.int64), np.empty(len(store))
    count = spread(store.router, Matrix.of(values), 0, node, weight)
    ends = (node[:count] < 0).nonzero()[0]
    return ~node[ends], weight[ends]


def refusal(store: NodeStore, node: int, row: int) -> DataError:
    """The error for a row whose missing value a node refuses."""
    name = store.schema.features[store.splits.feature[store.split_start[node]]].name
    return DataError(
        f"Column {name!r} is missing in row {row}, and this tree was grown with missing='error'. "
        "Fill the gap, or grow the tree with another policy such as 'learned'."
    )
