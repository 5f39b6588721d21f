"""Adding up the rows in some nodes."""

from typing import NamedTuple

import numpy as np

from dtframework.arrays import Array, Bools, Floats, Ints, inner, lean, lengths, sum_last, summing
from dtframework.arrays.repeating import repeated
from dtframework.data import Dataset
from dtframework.errors import DataError, StrategyError, blame
from dtframework.nodes.evidence import class_evidence, kish_size
from dtframework.nodes.flow import Flow
from dtframework.nodes.measure import NodeMeasure, Rows, Slotted
from dtframework.support.intrinsics import only_if
from dtframework.support.tolerance import LEAST_FLOAT

U = np.uint64
_FROM_SUMS: Floats = np.empty(0)
_FEW_SLOTS = 3  # Up to so many, a pass in vectors for each is quicker than one pass that adds to memory.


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
    weight = flow.size if data.sample_weight is None else _times(flow.size, data.sample_weight, flow.row, flow)
    return weight if class_weight is None else _times(weight, class_weight, _gathered(data.target, flow.row), flow)


def _times(weight: Floats, factors: Floats, at: Ints, flow: Flow) -> Floats:
    found = _gathered(np.asarray(factors, float), at)
    return found if flow.unit and weight is flow.size else np.multiply(found, weight, found)


def add_up(
    measure: NodeMeasure, data: Dataset, flow: Flow, class_weight: Floats | None, centre: Floats | None = None
) -> tuple[Totals, Statistics, Floats]:
    """The totals of a flow's nodes, and the statistics and `weights` of its entries.

    A centred measure sees the targets less `centre`, which is by default each node's own mean.
    """
    n_classes, target, weight = len(data.schema.classes), _gathered(data.target, flow.row), weights(data, None, flow)
    if n_classes:
        totals = _of_classes(data, flow, target, weight, class_weight)
        weight = weight if class_weight is None else _times(weight, class_weight, target, flow)
        statistics = Statistics(target, weight[:, None])
    else:
        totals, statistics = _of_numbers(data, flow, target.reshape(len(target), data.target[0].size), weight, centre)
    if not (n_classes or measure.centred):
        totals = totals._replace(centre=totals.centre[:, :0])
    elif measure.default_statistics:
        return totals, statistics, weight
    elif not n_classes:
        target -= totals.centre.repeat(lengths(flow.start), axis=0).reshape(target.shape)
    side = {name: column.take(flow.row) for name, column in data.side.items()}
    with blame(measure), np.errstate(all="ignore"):
        statistics, n_slots = _weighted(measure.statistics(Rows(target, n_classes, side)), weight)
    return totals._replace(sums=_sums(flow.start, statistics, n_slots)), statistics, weight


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


def _of_classes(data: Dataset, flow: Flow, target: Ints, weight: Floats, class_weight: Floats | None) -> Totals:
    """With the default statistics. Class weights multiply the finished sums, so they add no rounding by row."""
    nodes = len(flow.start) - 1
    none = np.empty((nodes, 0))
    if weight is flow.size and data.copies is None:
        counts, rows, same = np.zeros((nodes, len(data.schema.classes))), np.empty(nodes), np.empty(nodes, bool)
        _add(flow.start, target, weight[:, None], flow.unit, counts, rows, same)
        if class_weight is None:
            return Totals(rows, rows, counts, counts, none, none, none, same, none, counts)
        sums = squares = counts
    else:
        counts, sums, squares = _by_slot(data, flow, target, weight)
        rows = sum_last(counts)
    if class_weight is not None:
        sums, squares = sums * class_weight, squares * (class_weight * class_weight)
    same = sum_last(np.sign(sums)) <= 1
    return Totals(rows, sum_last(sums), counts, sums, squares, none, none, same, none, sums)


def _of_numbers(
    data: Dataset, flow: Flow, target: Floats, weight: Floats, centre: Floats | None
) -> tuple[Totals, Statistics]:
    """With the default statistics of the last target, centred."""
    nodes = len(flow.start) - 1
    mean, deviation = np.zeros((nodes, target.shape[1])), np.zeros((nodes, target.shape[1]))
    centre = mean if centre is None or not centre.size else np.array(centre)
    same, sums, none = np.empty(nodes, bool), np.zeros((nodes, 3)), np.empty((nodes, 0))
    slot, powers = statistics = Statistics(np.zeros(len(target), np.int32), np.empty((len(target), 3)))
    columns = np.ascontiguousarray(target.T)
    if not _moments(flow.start, columns, weight, centre, mean, deviation, same, sums, powers.ravel()):
        raise DataError("The target is too large to square (beyond about 1e140). Rescale it.")
    rows = total = sums[:, 0].copy()
    squares = none
    if weight is not flow.size or data.copies is not None:
        counts, _, squares = _by_slot(data, flow, slot, weight)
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
        first, end = U(flow.start[node]), U(flow.start[node + 1])
        for own in range(sums.shape[2] if sums.shape[2] <= _FEW_SLOTS else 0):
            found = _weights_in_slot(flow, slot, weight, with_copies, first, end, own)
            sums[0, node, own], sums[1, node, own], sums[2, node, own] = found
        for entry in range(first, first if sums.shape[2] <= _FEW_SLOTS else end):
            for kind, value in enumerate(_three_weights(flow, weight, with_copies, entry)):
                sums[kind, node, U(slot[entry])] += value


@summing
def _weights_in_slot(
    flow: Flow, slot: Ints, weight: Floats, with_copies: Floats, first: np.uint64, end: np.uint64, own: int
) -> tuple[float, float, float]:
    sizes, amounts, squares = 0.0, 0.0, 0.0
    for entry in range(first, end):
        (size, amount, square), counts = _three_weights(flow, weight, with_copies, entry), 1.0 * (slot[entry] == own)
        sizes, amounts, squares = sizes + counts * size, amounts + counts * amount, squares + counts * square
    return sizes, amounts, squares


@inner
def _three_weights(flow: Flow, weight: Floats, with_copies: Floats, entry: int) -> tuple[float, float, float]:
    """What an entry adds to the sums of `_by_slot`."""
    square = weight[entry] * with_copies[entry]
    if flow.unit:
        return 1.0, weight[entry], square
    return flow.size[entry], weight[entry], square / max(flow.size[entry], LEAST_FLOAT)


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
    """Fill the last five arrays from `(targets, entries)`, and say whether all is finite. `centre` may be `mean`."""
    finite = True
    for node in range(len(same)):
        first, end, same[node] = U(start[node]), U(start[node + 1]), True
        for column in range(len(target) if end > first else 0):
            origin = target[column, first]  # Measured from a member, equal targets have an exact mean.
            size, total, varies = _first_moment(target[column], origin, weight, first, end)
            mean[node, column] = origin + total / size
            total, squares = _powers_about(target[column], centre[node, column], weight, first, end, powers)
            sums[node, 0], sums[node, 1], sums[node, 2] = size, total, squares
            deviation[node, column] = np.sqrt(max(squares / size - (total / size) ** 2, 0.0))
            same[node] &= not varies
            finite &= squares * size * size < np.inf  # A sweep multiplies the square of a sum by the weight.
    return finite


@summing
def _first_moment(
    target: Floats, origin: float, weight: Floats, first: np.uint64, end: np.uint64
) -> tuple[float, float, bool]:
    """Some entries' weight, their weighted sum about `origin`, and whether any differs from that."""
    size, total, varies = 0.0, 0.0, False
    for entry in range(first, end):
        away = target[entry] - origin
        size, total, varies = size + weight[entry], total + weight[entry] * away, varies | (away != 0)
    return size, total, varies


@summing
def _powers_about(
    target: Floats, centre: float, weight: Floats, first: np.uint64, end: np.uint64, powers: Floats
) -> tuple[float, float]:
    """Write three weighted powers for each of some entries, and return the sums of the last two."""
    total, squares = 0.0, 0.0
    for entry in range(first, end):
        away, own, at = target[entry] - centre, weight[entry], U(3) * U(entry)
        powers[at], powers[at + U(1)], powers[at + U(2)] = own, own * away, own * (away * away)
        total, squares = total + own * away, squares + own * (away * away)
    return total, squares
