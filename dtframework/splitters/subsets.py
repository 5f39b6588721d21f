"""Two subsets of categories."""

from collections.abc import Iterable

import attrs
import numpy as np

from dtframework.arrays import Floats, Ints, inner, lean, lengths, summing
from dtframework.nodes.flow import portions
from dtframework.splitters.base import MOST_EXHAUSTIVE, Batch, EveryCut, Groupings, Splitter, ValueSums
from dtframework.support.tolerance import SLACK, TIE

U = np.uint64
_BLOCK = 1 << 21
_ITERATIONS = 8
_FEW = 8  # Keys, which are sorted as one interval.


@attrs.frozen
class Subsets(Splitter):
    """Two branches, each a set of categories.

    Where the criterion has an `order` key (two classes, or regression), the best subsets are a cut in that order
    (Breiman, Friedman, Olshen and Stone, 1984), and only those cuts are tried, also under a minimum leaf size.
    Otherwise all subsets are tried for up to `exhaustive` categories. With more, categories are ordered along
    the first principal component of their mean statistics (Coppersmith, Hong and Hosking, 1999): a heuristic.

    Attributes:
        exhaustive: The most categories in a node for which every subset is tried.

    Examples:
        >>> import dtframework as dt
        >>> dt.Builder.id3(categorical_splitter=Subsets()).build(dt.datasets.weather()).root.split.categories
        {'overcast': 1, 'rainy': 0, 'sunny': 0}
    """

    exhaustive: int = attrs.field(default=8, validator=[attrs.validators.ge(2), attrs.validators.le(MOST_EXHAUSTIVE)])
    numeric = False
    categorical = True

    @property
    def subsets_up_to(self) -> int:
        """As in `Splitter`."""
        return self.exhaustive

    def propose(self, batch: Batch) -> Iterable[EveryCut | Groupings]:
        """Cuts in the order of a key, or all subsets."""
        table = batch.by_value()
        key, count = batch.order(), lengths(table.start)
        listed = count <= self.exhaustive
        if key is not None and not batch.criterion.rejects:
            # Gaps that are not placed alike at every cut can upset the order. So can a mere fraction of a row,
            # which may not stand alone.
            upset = (table.missing_rows > 0) & (not batch.missing.fixed)
            if batch.missing.spreads:
                upset |= np.minimum.reduceat(table.rows, table.start[:-1]) < SLACK
            listed &= upset
        if len(ordered := (~listed).nonzero()[0]):
            if key is None:
                key = principal_component(table, batch.criterion.weight(table.sums), ordered)
            # A centred key can be all rounding, so its own size is not enough to tell ties by.
            noise = np.zeros(len(count))
            if batch.criterion.centred:
                noise += np.sqrt(np.abs(batch.criterion.scale(np.add.reduceat(table.sums, table.start[:-1]))))
            yield EveryCut(order_within(key, table.start, ordered, noise), ordered)
        if len(items := (listed & (count > 1)).nonzero()[0]):
            size = count.take(items)
            n_subsets = (1 << (size - 1)) - 1
            for low, high in portions(n_subsets * size, _BLOCK):
                some, each = size[low:high], n_subsets[low:high]
                branch = np.empty(each @ some, np.int64)
                _list_subsets(some, branch)
                yield Groupings(items[low:high].repeat(each), branch)


def order_within(key: Floats, start: Ints, items: Ints, size: Floats) -> Ints:
    """The places of all values, with those of some items sorted as by `order_by_key`, given each item's `size`."""
    key, order = np.array(key, float).reshape(start[-1]), np.arange(start[-1])
    _sort_each(key, start, items, size, order, np.empty(len(key) + 1, np.int64))
    return order


@lean
def _sort_each(key: Floats, start: Ints, items: Ints, size: Floats, order: Ints, room: Ints) -> None:
    for item in items:
        first, end = start[item], start[item + 1]
        order_by_key(key[first:end], size[item], order[first:end], room)
        for at in range(first, end):
            order[at] += first


@inner
def order_by_key(key: Floats, size: float, order: Ints, room: Ints) -> None:
    """Write the places that sort some keys to `order`. `room` is one longer than the keys.

    Keys that differ by rounding, at their own or this `size`, are made equal, and so keep their order.
    """
    is_settled = False
    while not is_settled:
        _sort(key, order, room)
        is_settled, rounding = True, TIE * max(abs(key[order[0]]), abs(key[order[len(key) - 1]]), size)
        for at in range(1, len(key)):
            step = key[U(order[at])] - key[U(order[at - 1])]
            if (step > 0) & (step <= rounding):
                key[order[at]], is_settled = key[order[at - 1]], False


@inner
def _sort(key: Floats, order: Ints, ends: Ints) -> None:
    """Deal the places to as many equal intervals as there are keys, which leaves little for Shell's sort of each."""
    count, low, high = len(key), np.inf, -np.inf
    for at in range(count):
        low, high, ends[at + 1] = min(low, key[at]), max(high, key[at]), 0
    scale, ends[0] = (count - 1) / (high - low) if count > _FEW else 0.0, 0
    for at in range(count):
        ends[_interval((key[at] - low) * scale, count) + U(1)] += 1
    for at in range(count):
        ends[at + 1] += ends[at]
    for at in range(count):
        own = _interval((key[at] - low) * scale, count)
        order[U(ends[own])] = at
        ends[own] += 1
    first = 0
    while first < count:
        end, gap = ends[_interval((key[U(order[first])] - low) * scale, count)], 1
        while 9 * gap < end - first:
            gap = 3 * gap + 1
        if gap > 1 and _are_equal(key, order, first, end):  # As the keys of all pure categories of one class are.
            gap = 0
        while gap:
            for last in range(first + gap, end):
                at, place = last, order[last]
                while at - gap >= first and (key[U(order[at - gap])], order[at - gap]) > (key[U(place)], place):
                    order[at], at = order[at - gap], at - gap
                order[at] = place
            gap //= 3
        first = end


@inner
def _are_equal(key: Floats, order: Ints, first: int, end: int) -> bool:
    at = first + 1
    while at < end and key[U(order[at])] == key[U(order[first])]:
        at += 1
    return at == end


@inner
def _interval(position: float, count: int) -> np.uint64:
    return U(np.int64(min(position, count - 1.0) if position > 0 else 0.0))  # NaN goes first.


@lean
def _list_subsets(sizes: Ints, branch: Ints) -> None:
    """For each size, every way to put that many values in two branches, with the first value in branch 0."""
    at = 0
    for size in sizes:
        for subset in range(2, 1 << size, 2):
            for value in range(size):
                branch[at + value] = (subset >> value) & 1
            at += size


def principal_component(table: ValueSums, weight: Floats, items: Ints) -> Floats:
    """In some items, each category's mean statistics, projected on the direction in which they vary most; else 0."""
    key, sums = np.zeros(len(weight)), np.array(table.sums.T, float, order="C")
    _project_each(table.start, items, sums, np.arange(len(sums)), np.array(weight, float), np.empty(len(sums)), key)
    return key


@lean
def _project_each(
    start: Ints, items: Ints, sums: Floats, statistics: Ints, weight: Floats, direction: Floats, key: Floats
) -> None:
    for item in items:
        project(sums, statistics, start[item], start[item + 1], weight, direction, key)


@inner
def project(
    sums: Floats, statistics: Ints, first: int, end: int, weight: Floats, direction: Floats, key: Floats
) -> None:
    """As `principal_component`, for the categories `first:end`, of which only some `statistics` are not 0.

    It iterates from the category that lies furthest out. `sums`, `(statistics, values)`, is used up.
    """
    own, along, total = weight[first:end], key[first:end], 0.0
    for value in range(len(own)):
        total, along[value] = total + own[value], 0.0
    for at in statistics:  # Each row of sums becomes the categories' means, less the item's.
        away, overall = sums[at, first:end], 0.0
        for value in range(len(own)):
            overall += away[value]
        for value in range(len(own)):
            away[value] = away[value] / own[value] - overall / total
            along[value] += own[value] * away[value] ** 2
    furthest = 0
    for value in range(len(own)):
        if along[value] > along[furthest] * (1 + TIE):  # Rounding must not choose between equals.
            furthest = value
    for at in statistics:
        direction[at] = sums[at, first + furthest]
    for _ in range(_ITERATIONS + 1):
        for value in range(len(own)):
            along[value] = 0.0
        for at in statistics:
            away, part = sums[at, first:end], direction[at]
            for value in range(len(own)):
                along[value] += away[value] * part
        largest = 1e-300
        for at in statistics:
            direction[at] = _weighted_product(own, sums[at, first:end], along)
            largest = max(largest, abs(direction[at]))
        for at in statistics:
            direction[at] /= largest


@summing
def _weighted_product(weight: Floats, first: Floats, second: Floats) -> float:
    total = 0.0
    for at in range(len(weight)):
        total += weight[at] * first[at] * second[at]
    return total
