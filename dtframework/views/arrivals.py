"""New rows under a tree's schema, and what of them reaches each node."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from dtframework.arrays import Bools, Floats, Ints, owners
from dtframework.data import Dataset, Table, conform, encode
from dtframework.data.sampling import Sampling
from dtframework.errors import DataError
from dtframework.nodes.evidence import kish_size
from dtframework.nodes.flow import Flow
from dtframework.nodes.predict import stops
from dtframework.nodes.replay import walk
from dtframework.nodes.store import NodeStore
from dtframework.nodes.summary import Objective
from dtframework.support.tolerance import LOOSE_TIE
from dtframework.views.rates import quotient

QUANTILES = {"q10": 0.1, "q25": 0.25, "median": 0.5, "q75": 0.75, "q90": 0.9}


def labelled(
    store: NodeStore, data: Any, target: Any, sampling: Sampling, objective: Objective | None = None
) -> Dataset:
    """New rows with their targets, and the side columns of the objective's criterion."""
    side = getattr(objective.criterion, "side_columns", ()) if objective else ()
    return conform(data, target, store.schema, side=side, used=store.used, **sampling._asdict())


def unlabelled(store: NodeStore, table: Table, sampling: Sampling) -> tuple[Dataset, Bools]:
    """New rows with a target of 0, and which rows of the table they are, as weight 0 means no row."""
    if not len(table):
        raise DataError("The data has no rows.")
    fields, counted = sampling.read(table)
    values = encode(table, store.schema, store.used)[counted]
    return Dataset(store.schema, values, np.zeros(len(values), np.int32), **fields), counted


def predicted(store: NodeStore, data: Dataset) -> Floats:
    """`(rows, outputs)` the probabilities or numbers that a tree gives."""
    found = stops(store, data.values)
    value = store.summary.value[found.node]
    value[found.spread] = found.mixed
    return value


def sums_by(group: Ints, amounts: Floats, count: int = 0) -> Floats:
    """The sum of the amounts in each group, of which there are at least `count`."""
    return np.bincount(group, amounts, count).astype(float, copy=False)


class Counts(NamedTuple):
    """The `rows` in each of some groups, and `(groups, classes + 1)` sums of their `weights` and of their `squares`.

    The last column is for classes that the tree does not know. In regression it is the only one.
    """

    rows: Floats
    weights: Floats
    squares: Floats

    @classmethod
    def of(cls, data: Dataset, row: Ints, size: Floats, group: Ints, count: int) -> "Counts":
        """Add up entries, each of which is `size` observations of a `row` and belongs to one of `count` groups."""
        width = len(data.schema.classes) + 1
        cell = group * width + data.target[row] % width if data.schema.classes else group
        each = _sample_weights(data, row)
        sums = (sums_by(cell, size * each**power, count * width).reshape(count, width) for power in (1, 2))
        return cls(sums_by(group, size, count), *sums)

    @property
    def weight(self) -> Floats:
        """Each group's weight."""
        return np.asarray(self.weights.sum(axis=1))


def counts(store: NodeStore, data: Dataset) -> Counts:
    """The rows that reach each node. A row that is spread counts in each node by its fraction."""
    count = len(store)
    found = Counts(np.zeros(count), *np.zeros((2, count, len(store.schema.classes) + 1)))
    for nodes, flow, owner in _levels(store, data):
        for whole, part in zip(found, Counts.of(data, flow.row, flow.size, owner, len(nodes)), strict=True):
            whole[nodes] = part
    return found


class Distribution(NamedTuple):
    """A number in each node: its mean, standard deviation, effective rows and `(nodes, QUANTILES)` quantiles."""

    mean: Floats
    deviation: Floats
    evidence: Floats
    quantiles: Floats


def distribution(store: NodeStore, data: Dataset, values: Floats) -> Distribution:
    """How some values, one for each row, are distributed in each node. NaN where no row arrives."""
    count = len(store)
    found = Distribution(np.empty(count), np.empty(count), np.empty(count), np.empty((count, len(QUANTILES))))
    order = values.argsort()
    rank = order.argsort()
    for nodes, flow, owner in _levels(store, data, order):
        # Routing keeps the order of all rows but those that it spreads, so this sort has little to do.
        entries = (owner * len(data) + rank[flow.row]).argsort(kind="stable")
        flow = flow._replace(row=flow.row[entries], size=flow.size[entries])
        parts = _describe(flow, owner, values[flow.row], _sample_weights(data, flow.row))
        for whole, part in zip(found, parts, strict=True):
            whole[nodes] = part
    return found


def _describe(flow: Flow, owner: Ints, values: Floats, each: Floats) -> Distribution:
    def total(amounts: Floats) -> Floats:
        return sums_by(owner, amounts, len(flow.start) - 1)

    weight = flow.size * each
    whole = total(weight)
    mean = quotient(total(weight * values), whole)
    squares = weight * (values - mean[owner]) ** 2
    # As in `class_evidence`: Kish's size is too high if the heavy rows are those far from the mean.
    evidence = np.fmin(kish_size(whole, total(weight * each)), whole * quotient(total(squares), total(squares * each)))
    quantiles = _quantiles(flow.start, values, quotient(weight, whole[owner]))
    return Distribution(mean, np.sqrt(quotient(total(squares), whole)), evidence, quantiles)


def _quantiles(start: Ints, values: Floats, shares: Floats) -> Floats:
    """The value at which each node's shares, in sorted order, pass a level; midway where they reach it exactly."""
    found = np.full((len(start) - 1, len(QUANTILES)), np.nan)
    filled = start[1:] > start[:-1]
    first, last = start[:-1][filled, None], start[1:][filled, None] - 1
    reached = np.append(0, np.nan_to_num(shares).cumsum())
    levels = reached[first] + list(QUANTILES.values())
    below, above = (np.clip(reached.searchsorted(levels + nudge) - 1, first, last) for nudge in (-LOOSE_TIE, LOOSE_TIE))
    found[filled] = values[below] / 2 + values[above] / 2
    return found


def _levels(store: NodeStore, data: Dataset, order: Ints | None = None) -> Iterator[tuple[Ints, Flow, Ints]]:
    """Batches of nodes, with their entries and the position in the batch of each entry's node."""
    for nodes, flow in walk(store, data, Flow.root(data.frequency, order)):
        yield nodes, flow, owners(flow.start)


def _sample_weights(data: Dataset, row: Ints) -> Any:
    return 1.0 if data.sample_weight is None else data.sample_weight[row]
