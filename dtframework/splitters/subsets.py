"""Two subsets of categories."""

from collections.abc import Iterable

import attrs
import numpy as np

from dtframework.arrays import Floats, Ints, first_max, inner, lean, lengths, owners
from dtframework.nodes.flow import portions
from dtframework.splitters.base import Batch, EveryCut, Groupings, Splitter, ValueSums
from dtframework.support.tolerance import SLACK, TIE

_BLOCK = 1 << 21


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

    exhaustive: int = attrs.field(default=8, validator=[attrs.validators.ge(2), attrs.validators.le(20)])
    numeric = False
    categorical = True
    cuts_in_order = True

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
        if not listed.all():
            if key is None:
                key = principal_component(table, batch.criterion.weight(table.sums))
            key = np.array(key, float).reshape(len(table.values))
            # A centred key can be all rounding, so its own size is not enough to tell ties by.
            noise = np.zeros(len(count))
            if batch.criterion.centred:
                noise += np.sqrt(np.abs(batch.criterion.scale(np.add.reduceat(table.sums, table.start[:-1]))))
            yield EveryCut(_order_within(key, table.start, noise), (~listed).nonzero()[0])
        if len(items := (listed & (count > 1)).nonzero()[0]):
            size = count.take(items)
            n_subsets = (1 << (size - 1)) - 1
            for low, high in portions(n_subsets * size, _BLOCK):
                some, each = size[low:high], n_subsets[low:high]
                branch = np.empty(each @ some, np.int64)
                _list_subsets(some, branch)
                yield Groupings(items[low:high].repeat(each), branch)


def _order_within(key: Floats, start: Ints, size: Floats) -> Ints:
    order = np.arange(len(key))
    _sort_each(key, order, start, size)
    return order


@lean
def _sort_each(key: Floats, order: Ints, start: Ints, size: Floats) -> None:
    for item in range(len(start) - 1):
        sort_by_key(key, order, start[item], start[item + 1], size[item])


@inner
def sort_by_key(key: Floats, order: Ints, first: int, end: int, size: float) -> None:
    """Sort a stretch of both arrays. Keys that differ by rounding, at their own or this `size`, keep their `order`."""
    _sort(key, order, first, end)
    rounding, snapped = TIE * max(abs(key[first]), abs(key[end - 1]), size), False
    for at in range(first + 1, end):
        if 0 < key[at] - key[at - 1] <= rounding:
            key[at], snapped = key[at - 1], True
    if snapped:
        _sort(key, order, first, end)


@inner
def _sort(key: Floats, order: Ints, first: int, end: int) -> None:
    """Sort a stretch of both arrays by key, then by `order`. Shell's method suits many short stretches."""
    gap = 1
    while 9 * gap < end - first:
        gap = 3 * gap + 1
    while gap:
        for at in range(first + gap, end):
            value, position = key[at], order[at]
            while at - gap >= first and (key[at - gap], order[at - gap]) > (value, position):
                key[at], order[at], at = key[at - gap], order[at - gap], at - gap
            key[at], order[at] = value, position
        gap //= 3


@lean
def _list_subsets(sizes: Ints, branch: Ints) -> None:
    """For each size, every way to put that many values in two branches, with the first value in branch 0."""
    at = 0
    for size in sizes:
        for subset in range(2, 1 << size, 2):
            for value in range(size):
                branch[at + value] = (subset >> value) & 1
            at += size


def principal_component(table: ValueSums, weight: Floats) -> Floats:
    """Each category's mean statistics, projected on the direction in which its item's categories vary most."""
    first, item = table.start[:-1], owners(table.start)
    overall = np.add.reduceat(table.sums, first) / np.add.reduceat(weight, first)[:, None]
    away = table.sums / weight[:, None] - overall[item]
    direction = away[first + first_max(weight * np.einsum("vk,vk->v", away, away), table.start)]
    for _ in range(8):  # Power iteration, for all items at once.
        key = np.einsum("vk,vk->v", away, direction[item])
        direction = np.add.reduceat(away * (weight * key)[:, None], first)
        direction /= np.maximum(np.abs(direction).max(axis=1, keepdims=True), 1e-300)
    return np.einsum("vk,vk->v", away, direction[item])  # type: ignore[no-any-return]
