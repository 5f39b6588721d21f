"""New rows under a tree's schema, and what of them reaches each node."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from dtframework.arrays import Bools, Floats, Ints, owners
from dtframework.data import Dataset, Table, conform, encode
from dtframework.data.backends import backend_for
from dtframework.data.partitioned import Partitioned
from dtframework.data.parts import add_arrays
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
    store: NodeStore, data: Any, target: Any, sampling: Sampling, objective: Objective | None = None, side: Any = None
) -> Dataset:
    """New rows with their targets, and the side columns of the objective's criterion, which may be given apart."""
    return conform(data, target, store.schema, **_options(store, sampling, objective, side))


def anywhere(
    store: NodeStore, data: Any, target: Any, sampling: Sampling, objective: Objective | None = None, side: Any = None
) -> contextlib.AbstractContextManager[Dataset]:
    """As `labelled`, for code that also takes the rows in partitions, which are freed at the end."""
    if backend := backend_for(data):
        return backend.conform(data, target, store.schema, **_options(store, sampling, objective, side))
    return contextlib.nullcontext(labelled(store, data, target, sampling, objective, side))


def _options(store: NodeStore, sampling: Sampling, objective: Objective | None, side: Any) -> dict[str, Any]:
    needed = objective.criterion.side_columns if objective else ()
    for name in set(needed) - set(side or needed):
        raise DataError(f"The tree's criterion needs the column {name!r}. Add it to `side`.")
    return {"side": side if side and needed else needed, "used": store.used, **sampling._asdict()}


def unlabelled(store: NodeStore, table: Table, sampling: Sampling) -> tuple[Dataset, Bools]:
    """New rows with a target of 0, and which rows of the table they are, as weight 0 means no row."""
    if not len(table):
        raise DataError("The data has no rows.")
    fields, counted = sampling.read(table)
    values = encode(table, store.schema, store.used)[counted]
    return Dataset(store.schema, values, np.zeros(len(values), np.int32), **fields), counted


def predicted(store: NodeStore, data: Dataset) -> Floats:
    """`(rows, outputs)` the probabilities or numbers that a tree gives."""
    return stops(store, data.values).values(store)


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
    return data.parts.reduce(
        lambda part: _counts(store, part), lambda parts: Counts(*map(add_arrays, zip(*parts, strict=True)))
    )


def _counts(store: NodeStore, data: Dataset) -> Counts:
    count = len(store)
    found = Counts(np.zeros(count), *np.zeros((2, count, len(store.schema.classes) + 1)))
    for nodes, flow, owner in _levels(store, data):
        for whole, part in zip(found, Counts.of(data, flow.row, flow.size, owner, len(nodes)), strict=True):
            whole[nodes] = part
    return found


class Moments(NamedTuple):
    """The total `weight` of each of some sets of numbers, their `mean` (0 if none), and their `squares` about it."""

    weight: Floats
    mean: Floats
    squares: Floats

    @classmethod
    def of(cls, values: Floats, weight: Floats, owner: Ints, count: int) -> "Moments":
        """Of values that each belong to one of `count` sets."""
        whole = sums_by(owner, weight, count)
        mean = np.nan_to_num(quotient(sums_by(owner, weight * values, count), whole))
        return cls(whole, mean, sums_by(owner, weight * (values - mean[owner]) ** 2, count))

    @classmethod
    def pooled(cls, parts: Sequence["Moments"]) -> "Moments":
        """Of the same sets over several parts."""
        weight, mean, squares = map(np.array, zip(*parts, strict=True))
        origin = np.take_along_axis(mean, weight.argmax(axis=0)[None], axis=0)[0]  # Equal means then stay exact.
        middle = origin + np.nan_to_num(quotient((weight * (mean - origin)).sum(axis=0), weight.sum(axis=0)))
        return cls(weight.sum(axis=0), middle, (squares + weight * (mean - middle) ** 2).sum(axis=0))


class Distribution(NamedTuple):
    """A number in each node: its mean, standard deviation, effective rows and quantiles by name."""

    mean: Floats
    deviation: Floats
    evidence: Floats
    quantiles: dict[str, Floats]


def distribution(store: NodeStore, data: Dataset, target: int) -> Distribution:
    """How a target is distributed in each node. NaN where no row arrives. Rows in partitions give no quantiles."""
    parts = data.parts.collect(lambda part: _describe(store, part, target))
    plain, heavy = (Moments.pooled([Moments(*part[0][at]) for part in parts]) for at in (0, 1))
    # As in `class_evidence`: Kish's size is too high if the heavy rows are those far from the mean.
    far = heavy.squares + heavy.weight * (heavy.mean - plain.mean) ** 2
    evidence = np.fmin(kish_size(plain.weight, heavy.weight), plain.weight * quotient(plain.squares, far))
    quantiles = {} if isinstance(data, Partitioned) else dict(zip(QUANTILES, parts[0][1].T, strict=True))
    mean = np.where(plain.weight > 0, plain.mean, np.nan)
    return Distribution(mean, np.sqrt(quotient(plain.squares, plain.weight)), evidence, quantiles)


def _describe(store: NodeStore, data: Dataset, target: int) -> tuple[Floats, Floats]:
    """In each node: the moments by weight, those with each sample weight squared, and the quantiles."""
    moments, quantiles = np.empty((2, 3, len(store))), np.empty((len(store), len(QUANTILES)))
    values = data.target.reshape(len(data), -1)[:, target]
    order = values.argsort()
    rank = order.argsort()
    for nodes, flow, owner in _levels(store, data, order):
        # Routing keeps the order of all rows but those that it spreads, so this sort has little to do.
        entries = (owner * len(data) + rank[flow.row]).argsort(kind="stable")
        ordered, each = values[flow.row[entries]], _sample_weights(data, flow.row[entries])
        weight = flow.size[entries] * each
        moments[..., nodes] = found = [Moments.of(ordered, one, owner, len(nodes)) for one in (weight, weight * each)]
        quantiles[nodes] = _quantiles(flow.start, ordered, quotient(weight, found[0].weight[owner]))
    return moments, quantiles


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
