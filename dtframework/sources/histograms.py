"""Cells from histograms, for the features that have few values.

One pass over a node's rows adds each to its bin of every feature. Each bin that holds rows then becomes one heavy
entry, in the order of the values, so the kernels that walk sorted rows walk these too.
"""

from typing import NamedTuple

import numpy as np

from dtframework.arrays import Array, Floats, Ints, inner, lean
from dtframework.data.codes import Codes
from dtframework.data.sorting import MISSING, SHIFT
from dtframework.sources.bins import Histograms, NodeRows, add_to_bins
from dtframework.sources.cells import Cells, Entries, Selection, Spans, add_span
from dtframework.support.intrinsics import int64, lowest_bit

U = np.uint64


class _Room(NamedTuple):
    """Space for one small node: its bins, all 0 between nodes; a bit for each bin; and lists of bins and columns."""

    table: Floats
    marks: Array
    lists: Array


def histogram_cells(
    codes: Codes, rows: NodeRows, entries: Entries, large: Histograms, tally: Floats, items: Selection
) -> Cells:
    """The cells of some items, where the nodes' rows have these `entries` and each node this `tally`."""
    width = entries.values.shape[1]
    n_slots = (tally.shape[1] - 1) // width
    n_bins, size = _sizes(codes.start, rows, n_slots, items)
    room = _Room(np.zeros(n_bins * (width + 1)), np.zeros(n_bins // 64 + 1, U), np.empty((3, n_bins + 1), U))
    bins = Entries(np.empty(size, U), np.empty(size, np.int32), np.empty((size, width)), np.empty(size), False)
    spans = np.empty((5, len(items.nodes) * len(items.columns)), np.int64)
    count = _tabulate(codes, rows, entries, large, U(n_slots), items, room, bins, spans)

    def value_at(cell: Ints, feature: Ints) -> Floats:
        return codes.values.take((bins.cells.take(cell) >> SHIFT).view(np.int64))

    return Cells(bins, Spans(*spans[:, :count]), tally, value_at)


@lean
def _sizes(start: Ints, rows: NodeRows, n_slots: int, items: Selection) -> tuple[int, int]:
    """The number of bins in all the columns, and the most that can hold rows in all the nodes."""
    total, most = 0, 0
    for column in items.columns:
        n_bins = (start[column + 1] - start[column]) * n_slots
        total += n_bins
        for node in items.nodes:
            most += min(rows.end[node] - rows.first[node], n_bins)
    return total, most


@lean
def _tabulate(
    codes: Codes,
    rows: NodeRows,
    entries: Entries,
    large: Histograms,
    n_slots: np.uint64,
    items: Selection,
    room: _Room,
    out: Entries,
    spans: Ints,
) -> int:
    """Write the items' cells to `out`, and where they are to `spans`. Returns the number of items."""
    columns, first_bin, used = room.lists[0], room.lists[1], room.lists[2]
    n_items, count, width = int64(0), int64(0), U(entries.values.shape[1] + 1)
    reciprocal = (U(1) << U(40)) // n_slots + U(1)
    for node in items.nodes:
        first, end, n_columns, n_bins = rows.first[node], rows.end[node], 0, U(0)
        is_large = len(large.place) > 0 and large.place[node] >= 0
        for column in items.columns:
            if not len(items.wanted) or items.wanted[node, codes.feature[column]]:
                columns[n_columns] = column
                first_bin[n_columns] = U(codes.start[column]) * n_slots if is_large else n_bins
                n_columns, n_bins = n_columns + 1, n_bins + U(codes.start[column + 1] - codes.start[column]) * n_slots
        table = large.table[large.place[node]] if is_large else room.table
        if not is_large:
            add_to_bins(codes.codes, columns[:n_columns], first_bin, rows.row, first, end, entries, n_slots, table)
        for at in range(n_columns):
            column, base = columns[at], first_bin[at] * width
            n_codes = U(codes.start[column + U(1)] - codes.start[column])
            if n_codes * n_slots <= U(2 * (end - first) + 8):
                n_used = _scan_bins(table, base, n_codes * n_slots, width, used)
            else:
                n_used = _mark_bins(codes.codes, column, rows.row, first, end, entries.slot, n_slots, room.marks, used)
            for listed in range(n_used):
                entry, place = U(count + listed), base + used[listed] * width
                code = used[listed] * reciprocal >> U(40)  # A division by `n_slots`, but quicker.
                rank = MISSING if code == n_codes - U(1) else U(codes.start[column]) + code  # Its place in `values`.
                out.cells[entry], out.slot[entry] = rank << SHIFT | entry, used[listed] - code * n_slots
                _move_bin(table, place, width, not is_large, out, entry)
            before = n_items
            n_items = add_span(
                out.cells, node, codes.feature[column], count, count + n_used, items.only_varied, spans, n_items
            )
            count += n_used * (n_items > before)
    return n_items


@inner
def _scan_bins(table: Floats, base: np.uint64, n_bins: np.uint64, width: np.uint64, used: Array) -> int:
    """List a feature's bins that hold rows, by looking at them all. Returns how many."""
    count = 0
    for at in range(n_bins):
        used[U(count)] = at
        count += table[base + (at + U(1)) * width - U(1)] > 0
    return count


@inner
def _mark_bins(
    codes: Array,
    column: np.uint64,
    row: Ints,
    first: int,
    end: int,
    slot: Ints,
    n_slots: np.uint64,
    marks: Array,
    used: Array,
) -> int:
    """The same for a node with fewer rows than bins, by setting one bit for each row."""
    lowest, highest, count = U(len(marks)), U(0), 0
    for entry in range(U(first), U(end)):
        at = codes[U(row[entry]), column] * n_slots + U(slot[entry])
        marks[at >> U(6)] |= U(1) << (at & U(63))
        lowest, highest = min(lowest, at >> U(6)), max(highest, at >> U(6))
    for word in range(lowest, highest + U(1)):
        bits, marks[word] = marks[word], 0
        while bits:
            used[U(count)], count = word * U(64) + lowest_bit(bits), count + 1
            bits &= bits - U(1)
    return count


@inner
def _move_bin(table: Floats, place: np.uint64, width: np.uint64, clear: bool, out: Entries, entry: np.uint64) -> None:
    out.size[entry] = table[place + width - U(1)]
    if width == U(2):  # The usual case gets no loop.
        out.values[entry, 0] = table[place]
        if clear:
            table[place] = table[place + U(1)] = 0.0
        return
    for column in range(width - U(1)):
        out.values[entry, column] = table[place + column]
        table[place + column] = 0.0 if clear else table[place + column]
    table[place + width - U(1)] = 0.0 if clear else out.size[entry]
