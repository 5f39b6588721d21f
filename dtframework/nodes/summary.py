"""From the rows in some nodes to what those nodes store: counts, sums, prediction and loss."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import attrs
import numpy as np

from dtframework import significance
from dtframework.arrays import Array, Bools, Floats, Ints, kernel, lean, lengths
from dtframework.data import Dataset
from dtframework.errors import DataError, StrategyError, blame
from dtframework.nodes.flow import Flow

U = np.uint64
_LEFT_OUT: Floats = np.empty(0)


class Rows(NamedTuple):
    """What a criterion sees of some rows.

    Attributes:
        target: Class positions; or numbers, `(rows,)` or `(rows, targets)`.
        n_classes: How many classes the dataset has; 0 in regression.
        side: The criterion's side columns, by name.
    """

    target: Array
    n_classes: int
    side: Mapping[str, Array]


class Slotted(NamedTuple):
    """Statistics that are zero outside one slot per row, such as a class, a treatment arm or a time bin.

    With `m` values per row, row `i` adds `values[i]` to statistics `slot[i] * m : (slot[i] + 1) * m`.

    Attributes:
        slot: Each row's slot, from 0.
        n_slots: How many slots there are.
        values: `(rows, m)`. If left out, each row adds 1.
    """

    slot: Ints
    n_slots: int
    values: Floats | None = None


class Measure(Protocol):
    """The part of `SplitCriterion` that describes nodes."""

    @property
    def centred(self) -> bool: ...
    def statistics(self, rows: Rows) -> Floats | Slotted: ...
    def value(self, sums: Floats) -> Floats: ...
    def loss(self, sums: Floats, value: Floats) -> Floats: ...
    def is_pure(self, sums: Floats, same_target: Bools) -> Bools: ...


class Statistics(NamedTuple):
    """Each entry's slot (int32) and weighted values `(entries, m)`, as in `Slotted`."""

    slot: Ints
    values: Floats


class Summary(NamedTuple):
    """What each of some nodes knows of its rows.

    Attributes:
        rows: How many rows it holds, counting frequencies.
        weight: Their weight, with sample and class weights.
        counts: `(nodes, classes)` rows of each class.
        sums: `(nodes, statistics)` the criterion's sums, of targets less `centre`.
        centre: `(nodes, targets)` the mean target if the criterion is centred; else `(nodes, 0)`.
        deviation: `(nodes, targets)` the standard deviation of each numeric target.
        value: `(nodes, outputs)` the prediction: class probabilities or numbers.
        loss: The total loss of that prediction on these rows.
        evidence: How many independent rows of equal weight would tell as much. Without weights or copies, `rows`.
        weighted_counts: `(nodes, classes)` the weight of each class.
    """

    rows: Floats
    weight: Floats
    counts: Floats
    sums: Floats
    centre: Floats
    deviation: Floats
    value: Floats
    loss: Floats
    evidence: Floats = _LEFT_OUT
    weighted_counts: Floats = _LEFT_OUT

    def completed(self, class_weight: Floats | None) -> "Summary":
        """With the last two fields, if they were left out, as they are for rows without sample weights."""
        if self.evidence is not _LEFT_OUT:
            return self
        weighted_counts = self.counts if class_weight is None else self.counts * class_weight
        return self._replace(evidence=self.rows, weighted_counts=weighted_counts)

    def evidence_per_weight(self) -> Floats:
        """The factor that turns each node's sums into those of `evidence` rows, whatever the weights' scale."""
        mantissa, exponent = np.frexp(self.evidence / np.where(self.weight > 0, self.weight, 1))
        # Nine spare bits keep small whole sums in their exact ratios.
        return np.ldexp(np.rint(mantissa * 2.0**44), exponent - 44)  # type: ignore[no-any-return]

    @classmethod
    def join(cls, parts: Sequence["Summary"]) -> "Summary":
        """The nodes of several summaries, one after another."""
        return cls.drain(list(parts))

    @classmethod
    def drain(cls, parts: list["Summary"]) -> "Summary":
        """As `join`, but empties the list as it goes, so that a large tree is never held twice."""
        fields = [list(field) for field in zip(*parts, strict=True)]
        first = _first_sharing(parts)
        parts.clear()
        joined: list[Floats] = []
        for at, field in enumerate(fields):
            joined.append(np.concatenate(field) if first[at] == at else joined[first[at]])
            field.clear()
        return cls(*joined)

    def take(self, nodes: Ints) -> "Summary":
        """Some of the nodes."""
        taken: list[Floats] = []
        for at, first in enumerate(_first_sharing([self])):
            taken.append(self[at].take(nodes, axis=0) if first == at else taken[first])
        return Summary(*taken)


def _first_sharing(parts: Sequence[Summary]) -> list[int]:
    """For each field, the first that is the very same array in all parts, as `weight` and `rows` often are."""
    first: dict[tuple[int, ...], int] = {}
    return [first.setdefault(tuple(map(id, field)), at) for at, field in enumerate(zip(*parts, strict=True))]


def decide(probabilities: Floats, costs: Floats | None) -> Ints:
    """The class to predict: the likeliest, or the cheapest under `costs`. Ties go to the first."""
    merit = probabilities if costs is None else -(probabilities @ costs)
    best = merit.max(axis=-1, keepdims=True)
    chosen: Ints = (merit >= best - 1e-12 * np.abs(best)).argmax(axis=-1)
    return chosen


@attrs.frozen(eq=False)
class Objective:
    """A prepared criterion, with the class weights `(classes,)` and costs `(actual, predicted)` it serves.

    If `lenient`, a node whose rows are too few for the criterion to estimate gets NaN, where growth would fail.
    """

    criterion: Measure
    class_weight: Floats | None = None
    costs: Floats | None = None
    lenient: bool = False

    def summarise(
        self, data: Dataset, flow: Flow, centre: Floats | None = None, value: Floats | None = None
    ) -> tuple[Summary, Statistics, Bools]:
        """Describe the nodes of a flow; also give their entries' statistics, and which nodes are pure.

        Pass a tree's own `centre` and `value` to score its predictions on other rows.
        An empty node's value is NaN and its loss 0.
        """
        n_classes = len(data.schema.classes)
        none: Floats = np.empty((len(flow.start) - 1, 0))
        target, weight = data.target.take(flow.row, axis=0), self.weights(data, flow)
        is_weighted = weight is not flow.size
        if n_classes:
            weighted_counts = counts = _add_up(flow.start, Statistics(target, flow.size[:, None]), n_classes)
            total = rows = counts.sum(axis=1)
            same = np.count_nonzero(counts, axis=1) <= 1
            centre = deviation = none
            if is_weighted:
                weighted_counts = _add_up(flow.start, Statistics(target, weight[:, None]), n_classes)
                total = weighted_counts.sum(axis=1)
        else:
            weighted_counts = counts = none
            columns = target.reshape(len(target), data.target[0].size)
            total, mean, deviation, same = _moments(flow._replace(size=weight), columns)
            rows = _totals(flow.start, flow.size) if is_weighted else total
            if not np.isfinite(deviation).all():
                raise DataError("The target is too large to square (beyond about 1e150). Rescale it.")
            if not self.criterion.centred:
                centre = none
            else:
                centre = mean if centre is None else centre
                target -= centre.repeat(lengths(flow.start), axis=0).reshape(target.shape)

        evidence = rows
        if is_weighted or data.copies is not None:
            squares = weight * weight / np.where(flow.size > 0, flow.size, 1)
            if data.copies is not None:
                squares *= data.copies.take(flow.row)
            if n_classes:
                evidence = significance.class_evidence(
                    weighted_counts, _add_up(flow.start, Statistics(target, squares[:, None]), n_classes)
                )
            else:
                evidence = significance.evidence(total, _totals(flow.start, squares))

        side = {name: column.take(flow.row) for name, column in data.side.items()}
        with blame(self.criterion), np.errstate(all="ignore"):
            found = self.criterion.statistics(Rows(target, n_classes, side))
            statistics, n_slots = _weigh(found, weight)
            if n_classes == n_slots and statistics.slot is target and statistics.values.base is weight:
                sums = weighted_counts
            else:
                sums = _add_up(flow.start, statistics, n_slots)
            summary = Summary(rows, total, counts, sums, centre, deviation, none, rows, evidence, weighted_counts)
            if evidence is not total:
                sums = sums * summary.evidence_per_weight()[:, None]
            if value is None:
                value = self._value(sums, rows, n_classes)
                value = value + centre if centre.size else value
            pure = self.criterion.is_pure(sums, same)
            return summary._replace(value=value, loss=self.loss(summary, value)), statistics, pure

    def weights(self, data: Dataset, flow: Flow) -> Floats:
        """Each entry's weight: its size, times its sample and class weights."""
        weight = flow.size
        if data.sample_weight is not None:
            weight = weight * data.sample_weight.take(flow.row)
        if self.class_weight is not None:
            weight = weight * self.class_weight.take(data.target.take(flow.row))
        return weight

    def _value(self, sums: Floats, rows: Floats, n_classes: int) -> Floats:
        value = np.asarray(self.criterion.value(sums), float).reshape(len(sums), -1)
        if not (self.lenient or np.isfinite(value).all()) and not np.isfinite(value[rows > 0]).all():
            raise StrategyError("its leaf value is not finite")
        if n_classes and value.shape[1] != n_classes:
            raise StrategyError(f"its leaf value must give {n_classes} class probabilities")
        return value

    def loss(self, summary: Summary, value: Floats) -> Floats:
        """Each node's total loss, were it to predict `value` for the rows that `summary` describes."""
        if self.costs is not None:
            loss = (summary.weighted_counts * self.costs.T[decide(value, self.costs)]).sum(axis=1)
        else:
            loss = self.criterion.loss(summary.sums, value - summary.centre if summary.centre.size else value)
        return np.where(summary.rows > 0, loss, 0.0)


def _totals(start: Ints, amounts: Floats) -> Floats:
    return _add_up(start, Statistics(np.zeros(len(amounts), np.int32), amounts[:, None]), 1)[:, 0]


def _weigh(found: Floats | Slotted, weight: Floats) -> tuple[Statistics, int]:
    """Check a criterion's statistics, since kernels trust them, and multiply them by the rows' weights."""
    if isinstance(found, Slotted):
        slot, n_slots, values = np.require(found.slot, np.int32, ["C", "W"]), found.n_slots, found.values
        if slot.shape != weight.shape or (len(slot) and slot.view(np.uint32).max() >= n_slots):
            raise StrategyError(f"its statistics must give each row a slot from 0 to {n_slots - 1}")
    else:
        slot, n_slots, values = np.zeros(len(weight), np.int32), 1, found
    if values is None:
        return Statistics(slot, weight[:, None]), n_slots
    values = np.asarray(values, float)
    if values.ndim != 2 or len(values) != len(weight):
        raise StrategyError(f"its statistics must have shape ({len(weight)}, statistics), not {values.shape}")
    weighted = np.empty(values.shape)
    for column in range(values.shape[1]):  # Long vectors; NumPy is slow along a short last axis.
        np.multiply(values[:, column], weight, out=weighted[:, column])
    return Statistics(slot, weighted), n_slots


def _add_up(start: Ints, statistics: Statistics, n_slots: int) -> Floats:
    sums = np.zeros((len(start) - 1, n_slots * statistics.values.shape[1]))
    _add(start, statistics, sums)
    return sums


@lean
def _add(start: Ints, statistics: Statistics, sums: Floats) -> None:
    width = statistics.values.shape[1]
    for node in range(len(sums)):
        for column in range(width):
            if sums.shape[1] > 2 * width:
                for entry in range(start[node], start[node + 1]):
                    at = statistics.slot[U(entry)] * width + column
                    sums[node, U(at)] += statistics.values[U(entry), column]
                continue
            first, second = 0.0, 0.0  # Up to two slots fit in registers.
            for entry in range(start[node], start[node + 1]):
                value, slot = statistics.values[U(entry), column], statistics.slot[U(entry)]
                first, second = first + value * (1 - slot), second + value * slot
            sums[node, sums.shape[1] - width + column] = second
            sums[node, column] = first


@kernel
def _moments(flow: Flow, target: Floats) -> tuple[Floats, Floats, Floats, Bools]:
    """Per node: rows, mean, standard deviation, and whether all targets are equal."""
    nodes, width = len(flow.start) - 1, target.shape[1]
    rows, same = np.zeros(nodes), np.ones(nodes, np.bool_)
    mean, deviation = np.zeros((nodes, width)), np.zeros((nodes, width))
    for node in range(nodes):
        first, end = flow.start[node], flow.start[node + 1]
        for column in range(width if end > first else 0):
            origin = target[first, column]  # Measured from a member, equal targets have an exact mean.
            size, total, squares, varies = 0.0, 0.0, 0.0, False
            for entry in range(first, end):
                size += flow.size[U(entry)]
                total += flow.size[U(entry)] * (target[U(entry), column] - origin)
                varies |= target[U(entry), column] != origin
            middle = origin + total / size
            for entry in range(first, end):
                squares += flow.size[U(entry)] * (target[U(entry), column] - middle) ** 2
            rows[node], mean[node, column], deviation[node, column] = size, middle, np.sqrt(squares / size)
            same[node] &= not varies
    return rows, mean, deviation, same
