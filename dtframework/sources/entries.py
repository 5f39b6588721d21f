"""The rows of a frontier's nodes and the features' columns, in the form that kernels read."""

from typing import NamedTuple

import numpy as np

from dtframework.arrays import Array, Bools, Floats, Ints, lean
from dtframework.data.codes import Codes
from dtframework.data.matrix import Matrix
from dtframework.nodes.flow import Flow
from dtframework.nodes.totals import Totals


class Entries(NamedTuple):
    """`cells` of many items in one flat array, and what the entry in each adds, as in `Statistics`.

    `size` is how many rows an entry stands for. To save reading them, `unit` says that all sizes are 1, and that so are
    the `values` if each entry has only one.
    """

    cells: Array
    slot: Ints
    values: Floats
    size: Floats
    unit: bool

    @classmethod
    def empty(cls, count: int, width: int) -> "Entries":
        """Room for some bins."""
        return cls(
            np.empty(count, np.uint64), np.empty(count, np.int32), np.empty((count, width)), np.empty(count), False
        )


class FeatureColumns(NamedTuple):
    """How each feature is kept, for a whole tree.

    Attributes:
        column: Its column among the `codes`, or among the sorted columns.
        bins: Its number of bins; 0 if it is sorted.
        categorical: Whether its values have no order.
        codes: The codes of the features that have few values.
        values: All values.
    """

    column: Ints
    bins: Ints
    categorical: Bools
    codes: Codes
    values: Matrix


class NodeRows(NamedTuple):
    """The nodes of a frontier. Node `i` has entries `first[i]:end[i]`.

    Attributes:
        first: Where each node's entries begin.
        end: Where they end.
        row: Each entry's row.
        entries: What the entries add, with the cells of all sorted columns.
        cell_start: In each sorted column, where each node's cells begin.
        column_step: How far apart those columns are.
        tally: Each node's tally.
        place: For each node with a histogram, its row of `histograms`, or else -1. Empty if there are none.
        histograms: The bins of all coded features.
    """

    first: Ints
    end: Ints
    row: Ints
    entries: Entries
    cell_start: Ints
    column_step: int
    tally: Floats
    place: Ints
    histograms: Floats


def spans_and_tallies(flow: Flow, totals: Totals, nodes: Ints) -> tuple[Ints, Ints, Floats]:
    """Those fields of `NodeRows`, for some nodes of a flow."""
    first, end = np.empty(len(nodes), np.int64), np.empty(len(nodes), np.int64)
    tally = np.empty((len(nodes), totals.sums.shape[1] + 1))
    _describe(flow.start, totals.sums, totals.rows, nodes, first, end, tally)
    return first, end, tally


@lean
def _describe(start: Ints, sums: Floats, rows: Floats, nodes: Ints, first: Ints, end: Ints, tally: Floats) -> None:
    for at in range(len(nodes)):
        first[at], end[at], tally[at, sums.shape[1]] = start[nodes[at]], start[nodes[at] + 1], rows[nodes[at]]
        for column in range(sums.shape[1]):
            tally[at, column] = sums[nodes[at], column]
