"""Cutting categories as if they were ordered, by putting them in the order of their mean target in each node."""

import numpy as np

from dtframework.arrays import Array, Bools, Floats, Ints, lean
from dtframework.data.sorting import ENTRY, SHIFT
from dtframework.sources.cells import Cells, Entries, Spans, is_cut, weight_and_sum
from dtframework.splitters.subsets import sort_by_key
from dtframework.support.intrinsics import int64

U = np.uint64


def order_by_mean(cells: Cells, categorical: Bools, most: int) -> None:
    """Rearrange the cells of the items of `categorical` features, which have at most `most` cells each."""
    places = np.empty((2, most + 1), np.int64)
    _order(cells.entries, cells.spans, cells.tally, categorical, np.empty(most), places, np.empty(most, U))


@lean
def _order(
    entries: Entries, spans: Spans, tally: Floats, categorical: Bools, key: Floats, places: Ints, copy: Array
) -> None:
    cells, order, run_start, are_classes = entries.cells, places[0], places[1], entries.values.shape[1] == 1
    for item in range(len(spans.first)):
        if not categorical[spans.feature[item]]:
            continue
        first, count, runs, weight, total = spans.first[item], spans.end[item] - spans.first[item], 0, 0.0, 0.0
        run_start[0] = 0
        for at in range(count):
            copy[at] = cells[U(first + at)]
            own, own_sum = weight_and_sum(entries, copy[at])
            weight, total = weight + own, total + own_sum
            if at == count - 1 or is_cut(cells, first + at + 1):
                key[runs], order[runs] = (2 * total - weight if are_classes else total) / weight, runs
                runs, weight, total = runs + 1, 0.0, 0.0
                run_start[runs] = at + 1
        node = spans.node[item]
        sort_by_key(key, order, int64(0), runs, 0.0 if are_classes else np.sqrt(tally[node, 2] / tally[node, 0]))
        for run in order[:runs]:
            for at in range(run_start[run], run_start[run + 1]):
                cells[U(first)], first = copy[at], first + 1


def groups(values: Floats, cells: Cells, owner: Ints, cut: Ints) -> tuple[Ints, Floats, Ints]:
    """As `Block.groups`, for cuts of a histogram's cells, whose ranks are places in `values`."""
    spans = cells.spans
    room = int((spans.end - spans.first).take(owner).sum())
    start, found, branch = np.empty(len(owner) + 1, np.int64), np.empty(room), np.empty(room, np.int64)
    count = _groups(cells.entries.cells, spans.first, spans.end, values, owner, cut, start, found, branch)
    return start, found[:count], branch[:count]


@lean
def _groups(
    cells: Array,
    first: Ints,
    end: Ints,
    values: Floats,
    owner: Ints,
    cut: Ints,
    start: Ints,
    found: Floats,
    branch: Ints,
) -> int:
    """A histogram's entries are numbered in the order of their values, so those numbers undo the rearranging."""
    count = 0
    for at in range(len(owner)):
        low, high = first[owner[at]], end[owner[at]]
        start[at] = base = count
        for cell in range(low, high):
            place = base + int64(cells[cell] & ENTRY) - low
            found[place], branch[place] = values[cells[cell] >> SHIFT], cell >= cut[at]
        for place in range(base, base + high - low):
            found[count], branch[count] = found[place], branch[place]
            count += count == base or found[count] != found[count - 1]
    start[len(owner)] = count
    return count
