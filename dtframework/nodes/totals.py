"""Adding up the rows in some nodes."""

from typing import NamedTuple

import numpy as np

from dtframework.arrays import Array, Bools, Floats, Ints, lean, lengths, sum_last, summing
from dtframework.arrays.repeating import repeated
from dtframework.data import Dataset
from dtframework.errors import DataError, StrategyError, blame
from dtframework.nodes.evidence import class_evidence, kish_size
from dtframework.nodes.flow import Flow
from dtframework.nodes.measure import NodeMeasure, Rows, Slotted
from dtframework.support.intrinsics import only_if

U = np.uint64
_FROM_SUMS: Floats = np.empty(0)


class Totals(NamedTuple):
    """What the rows of each of some nodes add up to. Fields that `Summary` has too mean the same there.

    Attributes:
        rows: As in `Summary`.
        weight: As in `Summary`.
        counts: As in `Summary`.
        weighted_counts: As in `Summary`.
        squares: `(nodes, classes or 1)` the sums of squared weights, with a row's copies as one row;
            `(nodes, 0)` if the data has no weights and no copies.
        mean: `(nodes, targets)` the mean of each numeric target.
        deviation: As in `Summary`.
        same_target: Whether all of a node's rows have the same target.
        centre: As in `Summary`.
        sums: As in `Summary`.
        value: As in `Summary`, for a criterion that needs the rows. Otherwise empty: it follows from the sums.
        loss: The same.
    """

    rows: Floats
    weight: Floats
    counts: Floats
    weighted_counts: Floats
    squares: Floats
    mean: Floats
    deviation: Floats
    same_target: Bools
    centre: Floats
    sums: Floats
    value: Floats = _FROM_SUMS
    loss: Floats = _FROM_SUMS

    def evidence(self) -> Floats:
        """How many independent rows of equal weight would tell as much as each node's."""
        if not self.squares.shape[1]:
            return self.rows
        if self.counts.shape[1]:
            return class_evidence(self.weighted_counts, self.squares)
        return kish_size(self.weight, self.squares[:, 0])


class Statistics(NamedTuple):
    """Each entry's `slot` (int32) and weighted `values`, `(entries, m)`, as in `Slotted`."""

    slot: Ints
    values: Floats


def weights(data: Dataset, class_weight: Floats | None, flow: Flow) -> Floats:
    """Each entry's weight: its size, times its sample and class weights. Without those, `flow.size` itself."""
    weight = flow.size
    if data.sample_weight is not None:
        weight = _gathered(data.sample_weight, flow.row)
        if not flow.unit:
            weight *= flow.size
    if class_weight is not None:
        of_class = _gathered(class_weight, _gathered(data.target, flow.row))
        weight = of_class if flow.unit and weight is flow.size else np.multiply(of_class, weight, of_class)
    return weight


def add_up(
    measure: NodeMeasure, data: Dataset, flow: Flow, weight: Floats, centre: Floats | None = None
) -> tuple[Totals, Statistics]:
    """The totals of a flow's nodes, and the statistics of its entries, which have these weights.

    A centred measure sees the targets less `centre`, which is by default each node's own mean.
    """
    n_classes, target = len(data.schema.classes), _gathered(data.target, flow.row)
    if n_classes:
        totals, statistics = _of_classes(data, flow, target, weight)
    else:
        totals, statistics = _of_numbers(data, flow, target.reshape(len(target), data.target[0].size), weight, centre)
    if not (n_classes or measure.centred):
        totals = totals._replace(centre=totals.centre[:, :0])
    elif measure.default_statistics:
        return totals, statistics
    elif not n_classes:
        target -= totals.centre.repeat(lengths(flow.start), axis=0).reshape(target.shape)
    side = {name: column.take(flow.row) for name, column in data.side.items()}
    with blame(measure), np.errstate(all="ignore"):
        statistics, n_slots = _weighted(measure.statistics(Rows(target, n_classes, side)), weight)
    return totals._replace(sums=_sums(flow.start, statistics, n_slots)), statistics


def _gathered(values: Array, row: Ints) -> Array:
    """`values[row]`. NumPy would first convert the rows to int64, which takes longer than the gathering."""
    if values.ndim > 1:
        return values.take(row, axis=0)
    found, values = np.empty(len(row), values.dtype), values.view()
    values.setflags(write=False)  # Writable or not would be two types to compile for.
    _gather(values, row, found)
    return found


@lean
def _gather(values: Array, row: Ints, out: Array) -> None:
    for entry in range(len(row)):
        out[entry] = values[U(row[entry])]


def _of_classes(data: Dataset, flow: Flow, target: Ints, weight: Floats) -> tuple[Totals, Statistics]:
    """With the default statistics."""
    nodes, statistics = len(flow.start) - 1, Statistics(target, weight[:, None])
    none = np.empty((nodes, 0))
    if weight is flow.size and data.copies is None:
        counts, rows, same = np.zeros((nodes, len(data.schema.classes))), np.empty(nodes), np.empty(nodes, bool)
        _add(flow.start, *statistics, flow.unit, counts, rows, same)
        return Totals(rows, rows, counts, counts, none, none, none, same, none, counts), statistics
    counts, sums, squares = _by_slot(data, flow, target, weight)
    same = sum_last(np.sign(sums)) <= 1
    return Totals(sum_last(counts), sum_last(sums), counts, sums, squares, none, none, same, none, sums), statistics


def _of_numbers(
    data: Dataset, flow: Flow, target: Floats, weight: Floats, centre: Floats | None
) -> tuple[Totals, Statistics]:
    """With the default statistics of the last target, centred."""
    nodes = len(flow.start) - 1
    mean, deviation = np.zeros((nodes, target.shape[1])), np.zeros((nodes, target.shape[1]))
    centre = mean if centre is None or not centre.size else np.array(centre)
    same, sums, none = np.empty(nodes, bool), np.zeros((nodes, 3)), np.empty((nodes, 0))
    statistics = Statistics(np.zeros(len(target), np.int32), np.empty((len(target), 3)))
    if not _moments(flow.start, target, weight, centre, mean, deviation, same, sums, statistics.values):
        raise DataError("The target is too large to square (beyond about 1e140). Rescale it.")
    rows = total = sums[:, 0].copy()
    squares = none
    if weight is not flow.size or data.copies is not None:
        counts, _, squares = _by_slot(data, flow, statistics.slot, weight)
        rows = counts[:, 0]
    return Totals(rows, total, none, none, squares, mean, deviation, same, centre, sums), statistics


def _by_slot(data: Dataset, flow: Flow, slot: Ints, weight: Floats) -> Floats:
    """`(3, nodes, classes or 1)` the sums of the entries' sizes, their weights and their observations' squares."""
    sums = np.zeros((3, len(flow.start) - 1, len(data.schema.classes) or 1))
    _add_weights(flow, slot, weight, weight if data.copies is None else weight * data.copies.take(flow.row), sums)
    return sums


def _weighted(found: Floats | Slotted, weight: Floats) -> tuple[Statistics, int]:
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
    for column in range(values.shape[1]):  # NumPy is slow along a short last axis.
        np.multiply(values[:, column], weight, out=weighted[:, column])
    return Statistics(slot, weighted), n_slots


def _sums(start: Ints, statistics: Statistics, n_slots: int) -> Floats:
    nodes = len(start) - 1
    sums = np.zeros((nodes, n_slots * statistics.values.shape[1]))
    _add(start, *statistics, False, sums, np.empty(nodes), np.empty(nodes, bool))
    return sums


@lean
def _add(start: Ints, slot: Ints, values: Floats, unit: bool, sums: Floats, total: Floats, is_alone: Bools) -> None:
    """Also gives the `total` of each node's sums, and whether at most one of them is not 0.

    `unit` says that all values are 1.
    """
    width = values.shape[1]
    for node in range(len(sums)):
        for column in range(width):
            if sums.shape[1] > 2 * width:
                for entry in range(U(start[node]), U(start[node + 1])):
                    sums[node, U(slot[entry] * width + column)] += values[entry, column]
                continue
            first, second = 0.0, 0.0  # Up to two slots fit in registers, which are quicker to add to.
            if unit:
                ones = 0
                for entry in range(U(start[node]), U(start[node + 1])):
                    ones += slot[entry]
                first, second = float(start[node + 1] - start[node] - ones), float(ones)
            else:
                for entry in range(U(start[node]), U(start[node + 1])):
                    value, is_second = values[entry, column], slot[entry] != 0
                    first, second = first + only_if(not is_second, value), second + only_if(is_second, value)
            sums[node, sums.shape[1] - width + column] = second
            sums[node, column] = first
        whole, used = 0.0, 0
        for column in range(sums.shape[1]):
            whole, used = whole + sums[node, column], used + (sums[node, column] != 0)
        total[node], is_alone[node] = whole, used <= 1


@repeated
def _add_weights(flow: Flow, slot: Ints, weight: Floats, with_copies: Floats, sums: Floats) -> None:
    for node in range(sums.shape[1]):
        first = second = 0.0, 0.0, 0.0  # Of the first two slots, as in `_add`.
        for entry in range(U(flow.start[node]), U(flow.start[node + 1])):
            own, size, amount, square = slot[entry], 1.0, weight[entry], weight[entry] * with_copies[entry]
            if not flow.unit:
                size = flow.size[entry]
                square = square / size if size else 0.0
            if sums.shape[2] > 2:
                for kind, value in enumerate((size, amount, square)):
                    sums[kind, node, U(own)] += value
            else:
                a, b = 1.0 - own, 1.0 * own
                first = first[0] + a * size, first[1] + a * amount, first[2] + a * square
                second = second[0] + b * size, second[1] + b * amount, second[2] + b * square
        for kind in range(3 if sums.shape[2] <= 2 else 0):
            sums[kind, node, sums.shape[2] - 1] = second[kind]
            sums[kind, node, 0] = first[kind]


@lean
def _moments(
    start: Ints,
    target: Floats,
    weight: Floats,
    centre: Floats,
    mean: Floats,
    deviation: Floats,
    same: Bools,
    sums: Floats,
    powers: Floats,
) -> bool:
    """Fill the last five arrays, and say whether all is finite. `centre` may be the very array `mean`."""
    finite = True
    for node in range(len(same)):
        first, end, same[node] = start[node], start[node + 1], True
        for column in range(target.shape[1] if end > first else 0):
            origin = target[first, column]  # Measured from a member, equal targets have an exact mean.
            size, total, varies = _first_moment(target, column, origin, weight, U(first), U(end))
            mean[node, column] = origin + total / size
            middle, total, squares = centre[node, column], 0.0, 0.0
            for entry in range(first, end):
                away, own = target[U(entry), column] - middle, weight[U(entry)]
                powers[U(entry), 0], powers[U(entry), 1], powers[U(entry), 2] = own, own * away, own * (away * away)
                total, squares = total + own * away, squares + own * (away * away)
            sums[node, 0], sums[node, 1], sums[node, 2] = size, total, squares
            deviation[node, column] = np.sqrt(max(squares / size - (total / size) ** 2, 0.0))
            same[node] &= not varies
            finite &= squares * size * size < np.inf  # A sweep multiplies the square of a sum by the weight.
    return finite


@summing
def _first_moment(
    target: Floats, column: int, origin: float, weight: Floats, first: np.uint64, end: np.uint64
) -> tuple[float, float, bool]:
    """Some entries' weight, their weighted sum about `origin`, and whether any differs from that."""
    size, total, varies = 0.0, 0.0, False
    for entry in range(first, end):
        away = target[entry, column] - origin
        size, total, varies = size + weight[entry], total + weight[entry] * away, varies | (away != 0)
    return size, total, varies
