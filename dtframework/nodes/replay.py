"""Sending labelled rows through a finished tree, to see what reaches each node."""

import functools
from collections.abc import Iterator

import attrs
import numpy as np

from dtframework.arrays import Floats, Ints, lengths, offsets
from dtframework.data import Dataset
from dtframework.data.matrix import Matrix
from dtframework.data.ordering import canonical_order
from dtframework.data.partitioned import Partitioned
from dtframework.errors import DataError
from dtframework.nodes.adding import about_one_centre, add_totals
from dtframework.nodes.bounds import bounded
from dtframework.nodes.flow import Flow, portions
from dtframework.nodes.partition import Partition
from dtframework.nodes.predict import refusal
from dtframework.nodes.rowwise import RowGroups, RowMeasure, refuse_partitions
from dtframework.nodes.splits import REFUSE
from dtframework.nodes.store import NodeStore
from dtframework.nodes.summary import Objective, Summary, SummaryWithRows, drain
from dtframework.nodes.totals import Totals, add_up
from dtframework.support.tolerance import LOOSE_TIE, TIE


def walk(store: NodeStore, data: Dataset, flow: Flow | None = None, at: int = 0) -> Iterator[tuple[Ints, Flow]]:
    """Yield every node from `at` down, in batches with their entries, parents before children.

    `flow` holds the entries that reach `at`; all rows by default.
    """
    values, limit = Matrix.of(data.values), max(2 * len(data), 1 << 20)
    nodes, flow = np.array([at]), flow or Flow.root(data.frequency, canonical_order(data))
    pending: list[tuple[Partition, Ints, int, int]] = []
    while True:
        yield nodes, flow
        inner = (~store.is_leaf[nodes]).nonzero()[0]
        if len(inner):
            router, children = store.router_of(nodes[inner])
            partition = Partition.of(flow, inner, router, values)
            for entry in (partition.branch == REFUSE).nonzero()[0][:1]:
                raise refusal(store, nodes[flow.start.searchsorted(entry, "right") - 1], flow.row[entry])
            pending += [(partition, children, *span) for span in portions(partition.child_entries(), limit)]
        if not pending:
            return
        partition, children, low, high = pending.pop()
        nodes, flow = children[low:high], partition.divide(low, high)[0]


def summarise_all(store: NodeStore, objective: Objective, data: Dataset, *, held_out: bool = False) -> Summary:
    """Every node's summary of `data`.

    If `held_out`, sums are about the store's own centres, and `value` and `loss` are those of its predictions.
    """
    objective, order, parts = attrs.evolve(objective, lenient=True), [], []
    if isinstance(data, Partitioned):
        refuse_partitions(objective.criterion)
        totals = about_one_centre(
            lambda centre: data.parts.reduce(functools.partial(_totals, store, objective, centre), add_totals),
            store.summary.centre if held_out else None,
        )
        return objective.summary(totals, store.summary.value if held_out else None)
    for nodes, flow in walk(store, data):
        order.append(nodes)
        own = (store.summary.centre[nodes], store.summary.value[nodes]) if held_out else ()
        parts.append(objective.summarise(data, flow, *own))
    return _with_rows(Summary.join(parts).take(np.concatenate(order).argsort()), store, objective, data)


def with_rows(store: NodeStore, objective: Objective, data: Dataset) -> NodeStore:
    """A tree that can fetch its rows again from `data`, if its criterion needs them. They must be its own."""
    summary = _with_rows(store.summary, store, objective, data)
    return store if summary is store.summary else attrs.evolve(store, summary=summary)


def without_rows(store: NodeStore) -> NodeStore:
    """The tree as a user gets it, which keeps no training data alive."""
    return attrs.evolve(store, summary=Summary(*store.summary)) if isinstance(store.summary, SummaryWithRows) else store


def with_rows_if_own(store: NodeStore, objective: Objective, data: Dataset) -> NodeStore:
    """As `with_rows`, unless the nodes' weights or losses show that the tree was made from other rows."""
    if not isinstance(objective.criterion, RowMeasure):
        return store
    own, seen = store.summary, summarise_all(store, objective, data, held_out=True)
    is_own = np.allclose([own.weight, own.loss], [seen.weight, seen.loss], rtol=LOOSE_TIE, atol=TIE * abs(own.loss[0]))
    return with_rows(store, objective, data) if is_own else store


def _with_rows(summary: Summary, store: NodeStore, objective: Objective, data: Dataset) -> Summary:
    if not isinstance(objective.criterion, RowMeasure):
        return summary

    @functools.cache
    def fetch() -> RowGroups:
        nodes, flows = zip(*walk(store, data), strict=True)
        count, row, size = map(np.concatenate, zip(*((lengths(f.start), f.row, f.size) for f in flows), strict=True))
        flow = Flow(offsets(count), row, size)
        return RowGroups.of(data, flow, objective.weights(data, flow)).take(np.concatenate(nodes).argsort())

    return SummaryWithRows.of(summary, fetch)


def _totals(store: NodeStore, objective: Objective, centre: Floats | None, part: Dataset) -> Totals:
    order, totals = [], []
    for nodes, flow in walk(store, part):
        order.append(nodes)
        about = None if centre is None else centre[nodes]
        totals.append(add_up(objective.criterion, part, flow, objective.class_weight, about)[0])
    by_node = np.concatenate(order).argsort()
    return Totals(*(field.take(by_node, axis=0) if len(field) else field for field in drain(totals)))


def refitted(store: NodeStore, objective: Objective, data: Dataset) -> NodeStore:
    """The same splits with every node estimated from `data`. One that cannot be predicts as its parent does."""
    store = attrs.evolve(store, headroom=np.zeros(len(store)))  # These rows may lie nearer to the cuts.
    summary = summarise_all(store, objective, data)
    unknown = ((summary.rows == 0) | ~np.isfinite(summary.value).all(axis=1)).nonzero()[0]
    if not len(unknown):
        return bounded(attrs.evolve(store, summary=summary), objective)
    if unknown[0] == 0:
        raise DataError(f"These rows are not enough for {objective.criterion!r} to estimate even the root.")
    for level in np.split(unknown, lengths(store.depth[unknown]).nonzero()[0] + 1):
        summary.value[level] = summary.value[store.parent[level]]
    with np.errstate(all="ignore"):
        summary = summary._replace(loss=objective.loss(summary, summary.value))
    return bounded(attrs.evolve(store, summary=summary), objective)
