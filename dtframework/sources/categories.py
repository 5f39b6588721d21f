"""Cutting categories as if they were ordered, by putting them in the order of their mean target in each node."""

from typing import NamedTuple

import numpy as np

from dtframework.arrays import Array, Floats, Ints, inner
from dtframework.data.sorting import ENTRY, SHIFT
from dtframework.sources.base import ValueBranches
from dtframework.sources.cells import form_of, is_cut, weight_and_sum
from dtframework.sources.entries import Entries
from dtframework.splitters.subsets import order_by_key
from dtframework.support.intrinsics import int64, only_if

U = np.uint64


class Ordering(NamedTuple):
    """Space to order one item: for each category its `key` and where its cells `begin`; a `copy`; room to sort."""

    key: Floats
    begin: Ints
    copy: Array
    sorting: Ints

    @classmethod
    def of(cls, most: int) -> "Ordering":
        """For items of at most so many cells."""
        return cls(np.empty(most), np.empty(most + 1, np.int64), np.empty(most, U), np.empty((2, most + 1), np.int64))


@inner
def order_by_mean(entries: Entries, first: int, end: int, tally: Floats, room: Ordering) -> None:
    """Rearrange an item's known cells, which are bins, given its node's `tally`."""
    cells, (key, begin, copy, sorting), are_classes = entries.cells, room, entries.values.shape[1] == 1
    count, weight, total = int64(0), 0.0, 0.0
    begin[0] = 0
    for at in range(end - first):
        copy[at] = cells[U(first + at)]
        own, own_sum = weight_and_sum(entries, form_of(entries), copy[at])
        weight, total = weight + own, total + own_sum
        key[U(count)] = (2 * total - weight if are_classes else total) / weight
        begin[U(count + 1)] = at + 1
        is_last = (at == end - first - 1) | is_cut(cells, first + at + 1)  # Without a branch to mispredict.
        count, weight, total = count + is_last, only_if(not is_last, weight), only_if(not is_last, total)
    order_by_key(key[:count], 0.0 if are_classes else np.sqrt(tally[2] / tally[0]), sorting[0], sorting[1])
    for place in range(count):
        category = U(sorting[0, place])
        for at in range(begin[category], begin[category + U(1)]):
            cells[U(first)], first = copy[U(at)], first + 1


@inner
def list_categories(cells: Array, first: int, end: int, cut: int, values: Floats, out: ValueBranches, base: int) -> int:
    """Write the categories of a cut of rearranged cells to `out`, from `base` on. Returns where they end.

    Bins are numbered in the order of their values, so those numbers undo the rearranging.
    """
    for cell in range(first, end):
        place = U(base + int64(cells[U(cell)] & ENTRY) - first)
        out.values[place], out.branch[place] = values[cells[U(cell)] >> SHIFT], cell >= cut
    count, previous = base + 1, out.values[base]
    for at in range(U(base + 1), U(base + end - first)):
        value = out.values[at]
        out.values[U(count)], out.branch[U(count)] = value, out.branch[at]
        count, previous = count + (value != previous), value
    return count
