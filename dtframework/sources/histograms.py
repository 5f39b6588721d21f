"""Cells from histograms, for the features that have few values.

One pass over a node's rows adds each to its bin of every feature. Each bin that holds rows then becomes one heavy
entry, in the order of the values, so the kernels that walk sorted rows walk these too. Nothing is kept between levels.
"""

from typing import NamedTuple

import numpy as np

from dtframework.arrays import Array, Floats, Ints, inner, kernel
from dtframework.data.codes import Codes
from dtframework.data.sorting import MISSING, SHIFT
from dtframework.sources.cells import Cells, Entries, Selection, Spans, add_span
from dtframework.support.intrinsics import AHEAD, add_vector, lowest_bit, prefetch

U = np.uint64


class NodeRows(NamedTuple):
    """Node `i` has entries `first[i]:end[i]`, which hold these rows."""

    first: Ints
    end: Ints
    row: Ints


def histogram_cells(codes: Codes, rows: NodeRows, entries: Entries, tally: Floats, items: Selection) -> Cells:
    """The cells of some items, where the nodes' rows have these `entries` and each node this `tally`."""
    n_slots = (tally.shape[1] - 1) // entries.values.shape[1]
    bins, spans = _tabulate(codes, rows, entries, n_slots, items)
    return Cells(bins, spans, tally, lambda at, _: codes.values.take((bins.cells.take(at) >> SHIFT).view(np.int64)))


@kernel
def _tabulate(codes: Codes, rows: NodeRows, entries: Entries, n_slots: int, items: Selection) -> tuple[Entries, Spans]:
    """A bin is one value and slot. It holds the sums of the entries' values, and then their size."""
    nodes, columns, wanted, only_varied = items
    width, first_bin, room = entries.values.shape[1] + 1, np.zeros(len(columns) + 1, np.int64), 1
    for at, column in enumerate(columns):
        n_bins = (codes.start[column + 1] - codes.start[column]) * n_slots
        first_bin[at + 1] = first_bin[at] + n_bins
        for node in nodes:
            room += min(rows.end[node] - rows.first[node], n_bins)
    table, used = np.zeros(first_bin[-1] * width), np.empty(first_bin[-1] + 1, np.int64)
    marks, chosen = np.zeros(first_bin[-1] // 64 + 1, np.uint64), np.empty((3, len(columns)), np.uint64)
    out = Entries(
        np.empty(room, np.uint64), np.empty(room, np.int32), np.empty((room, width - 1)), np.empty(room), False
    )
    spans, n_items, count = np.empty((5, len(nodes) * len(columns)), np.int64), 0, 0
    for node in nodes:
        first, end, n_chosen = rows.first[node], rows.end[node], 0
        for at, column in enumerate(columns):
            chosen[0, n_chosen], chosen[1, n_chosen] = column, first_bin[at]
            n_chosen += not len(wanted) or wanted[node, codes.feature[column]]
        _fill(codes.codes, chosen[0, :n_chosen], chosen[1], rows.row, first, end, entries, U(n_slots), table)
        for at in range(n_chosen):
            column, base = int(np.int64(chosen[0, at])), int(np.int64(chosen[1, at]))
            n_codes = codes.start[column + 1] - codes.start[column]
            if n_codes * n_slots <= 2 * (end - first) + 8:
                n_used = _scan_bins(table, base, n_codes * n_slots, width, used)
            else:
                n_used = _mark_bins(codes.codes, column, rows.row, first, end, entries.slot, n_slots, marks, used)
            _empty_bins(table, base, used[:n_used], n_slots, codes.start[column], n_codes - 1, out, count)
            before = n_items
            n_items = add_span(
                out.cells, node, codes.feature[column], count, count + n_used, only_varied, spans, n_items
            )
            count += n_used * (n_items > before)
    return out, Spans(
        spans[0, :n_items], spans[1, :n_items], spans[2, :n_items], spans[3, :n_items], spans[4, :n_items]
    )


@inner
def _fill(
    codes: Array,
    columns: Array,
    first_bin: Array,
    row: Ints,
    first: int,
    end: int,
    entries: Entries,
    n_slots: np.uint64,
    table: Floats,
) -> None:
    """Add a node's entries to their bins. The usual widths have loops of their own, with one addition for each bin."""
    values, size, width = entries.values, entries.size, entries.values.shape[1]
    for entry in range(U(first), U(end)):
        prefetch(codes, U(row[min(entry + U(AHEAD // 4), U(len(row) - 1))]) * U(codes.shape[1]))
        own, slot = codes[U(row[entry])], U(entries.slot[entry])
        if width == 1:
            pair = values[entry, 0], size[entry]
            for at in range(len(columns)):
                add_vector(table, (first_bin[at] + own[columns[at]] * n_slots + slot) * U(2), pair)
        elif width == 3 and n_slots == 1:
            four = values[entry, 0], values[entry, 1], values[entry, 2], size[entry]
            for at in range(len(columns)):
                add_vector(table, (first_bin[at] + own[columns[at]]) * U(4), four)
        else:
            for at in range(len(columns)):
                place = (first_bin[at] + own[columns[at]] * n_slots + slot) * U(width + 1)
                for column in range(width):
                    table[place + U(column)] += values[entry, column]
                table[place + U(width)] += size[entry]


@inner
def _scan_bins(table: Floats, base: int, n_bins: int, width: int, used: Ints) -> int:
    """List a feature's bins that hold rows, by looking at them all. Returns how many."""
    count = 0
    for at in range(n_bins):
        used[U(count)] = at
        count += table[U((base + at + 1) * width - 1)] > 0
    return count


@inner
def _mark_bins(
    codes: Array, column: int, row: Ints, first: int, end: int, slot: Ints, n_slots: int, marks: Array, used: Ints
) -> int:
    """The same for a node with fewer rows than bins, by setting one bit for each row."""
    lowest, highest, count = len(marks), 0, 0
    for entry in range(first, end):
        at = codes[U(row[U(entry)]), column] * n_slots + slot[U(entry)]
        marks[U(at >> 6)] |= U(1) << U(at & 63)
        lowest, highest = min(lowest, at >> 6), max(highest, at >> 6)
    for word in range(lowest, highest + 1):
        bits, marks[U(word)] = marks[U(word)], 0
        while bits:
            used[U(count)], count = word * 64 + np.int64(lowest_bit(bits)), count + 1
            bits &= bits - U(1)
    return count


@inner
def _empty_bins(
    table: Floats, base: int, used: Ints, n_slots: int, first_value: int, missing: int, out: Entries, first: int
) -> None:
    """Move a feature's `used` bins to the entries from `first` on. A rank is a place in `Codes.values`."""
    width, reciprocal = out.values.shape[1], (U(1) << U(40)) // U(n_slots) + U(1)
    for at in range(len(used)):
        code = np.int64(U(used[at]) * reciprocal >> U(40))  # A division by `n_slots`, but quicker.
        entry, place = U(first + at), U((base + used[at]) * (width + 1))
        out.cells[entry] = (MISSING if code == missing else U(first_value + code)) << SHIFT | entry
        out.slot[entry], out.size[entry], table[place + U(width)] = (
            used[at] - code * n_slots,
            table[place + U(width)],
            0.0,
        )
        for column in range(width):
            out.values[entry, column], table[place + U(column)] = table[place + U(column)], 0.0
