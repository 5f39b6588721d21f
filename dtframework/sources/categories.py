"""Cutting categories as if they were ordered, by putting them in an order of their own in each node."""

from typing import NamedTuple

import numpy as np

from dtframework.arrays import Array, Floats, Ints, inner
from dtframework.data.sorting import ENTRY, SHIFT
from dtframework.sources.base import ValueBranches
from dtframework.sources.cells import form_of, is_cut, weight_and_sum
from dtframework.sources.class_subsets import CANNOT_WIN, WEIGHT, Tabulated, best_subset, gain_by_category, tabulate
from dtframework.sources.entries import Entries
from dtframework.sources.sweeps import Classes, Declared, Margins, gain_by_value
from dtframework.sources.terms import WHOLE_NODE, Terms
from dtframework.splitters.subsets import order_by_key, project
from dtframework.support.intrinsics import int64, only_if

U = np.uint64


class Ordering(NamedTuple):
    """Space to order one item: for each category its `key` and where its cells `begin`; a `copy`; room to sort.

    `table` is as in `Tabulated`.
    """

    key: Floats
    begin: Ints
    copy: Array
    sorting: Ints
    table: Floats

    @classmethod
    def of(cls, most: int, n_slots: int) -> "Ordering":
        """For items of at most so many cells."""
        begin, sorting = np.empty(most + 1, np.int64), np.empty((2, most + 1), np.int64)
        return cls(np.empty(most), begin, np.empty(most, U), sorting, np.empty((n_slots + 2, most // n_slots + 1)))


@inner
def order_categories(
    entries: Entries,
    span: tuple[int, int, int],
    tally: Floats,
    least: float,
    to_beat: float,
    declared: Declared,
    margins: Margins,
    terms: Terms | None,
    classes: Classes,
    room: Ordering,
) -> int:
    """Rearrange an item's known cells, which are bins, so that its best two groups are a cut.

    Returns the first cut to try; or `UNSURE`; or `CANNOT_WIN` if no split of the item gains as much as `to_beat`.
    """
    (first, end, tail), lowest = span, span[0]
    if terms is None or len(tally) == 3:
        has_bound = declared.quadratic and to_beat > 0
        if has_bound and gain_by_value(entries, first, tail, tally[1] / margins.weight) < to_beat:
            return CANNOT_WIN
        count = _means(entries, first, end, room)
    else:
        held, unit = classes.held[: margins.n_held], WHOLE_NODE / margins.weight
        count = tabulate(entries, span, held, room.table, room.begin)
        item = Tabulated(room.table, count, held, unit if declared.quadratic or terms.bits else 1.0)
        if count <= 2:
            return first
        if to_beat > -np.inf and gain_by_category(item, margins, terms, classes) < to_beat:
            return CANNOT_WIN
        if count > declared.subsets_up_to:
            project(room.table, held, int64(0), count, room.table[WEIGHT], classes.terms[0], room.key)
        else:
            subset = best_subset(item, least, declared.either_side, margins, terms, classes)
            if subset < 0:
                return subset
            for category in range(count):  # An earlier cut could tie, but `Subsets` would list it later.
                room.key[category] = branch = subset >> category & 1
                lowest += (room.begin[category + 1] - room.begin[category]) * (1 - branch)
    _rearrange(entries.cells, first, count, np.sqrt(tally[2] / tally[0]) if terms is None else 0.0, room)
    return lowest


@inner
def _means(entries: Entries, first: int, end: int, room: Ordering) -> int:
    """Give each category its mean target as a key, and fill `room.begin`. Returns the number of categories."""
    count, weight, total, are_classes = int64(0), 0.0, 0.0, entries.values.shape[1] == 1
    room.begin[0] = 0
    for at in range(first, end):
        own, own_sum = weight_and_sum(entries, form_of(entries), entries.cells[U(at)])
        weight, total = weight + own, total + own_sum
        room.key[U(count)] = (2 * total - weight if are_classes else total) / weight
        room.begin[U(count + 1)] = at + 1 - first
        is_last = (at == end - 1) | is_cut(entries.cells, at + 1)  # Without a branch to mispredict.
        count, weight, total = count + is_last, only_if(not is_last, weight), only_if(not is_last, total)
    return count


@inner
def _rearrange(cells: Array, first: int, count: int, size: float, room: Ordering) -> None:
    """Put the cells of some categories in the order of their keys, given the `size` for `order_by_key`."""
    for at in range(room.begin[count]):
        room.copy[at] = cells[U(first + at)]
    order_by_key(room.key[:count], size, room.sorting[0], room.sorting[1])
    for place in range(count):
        category = U(room.sorting[0, place])
        for at in range(room.begin[category], room.begin[category + U(1)]):
            cells[U(first)], first = room.copy[U(at)], first + 1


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
