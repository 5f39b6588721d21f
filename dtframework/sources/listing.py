"""Finding the cells of a node's items.

A sorted feature has its cells already. For a coded one, a pass over the node's rows adds each to its bin. Each bin
that holds rows then becomes one heavy entry, in the order of the values, so the same kernels walk both kinds.
"""

from typing import NamedTuple

import numpy as np

from dtframework.arrays import Array, Bools, Floats, Ints, inner
from dtframework.arrays.repeating import repeated
from dtframework.data.codes import PER_WORD
from dtframework.data.sorting import ENTRY, MISSING, SHIFT
from dtframework.sources.bins import Destination, add_to_bins, fetch_codes
from dtframework.sources.entries import Entries, FeatureColumns, NodeRows
from dtframework.support.intrinsics import int64, lowest_bit

U = np.uint64
NODE, FEATURE, FIRST, END, TAIL = range(5)
"""The columns of a table of spans, as in `Spans`."""


class Selection(NamedTuple):
    """Items as kernels take them: some `features` in some `nodes`.

    `wanted` is as in `Items`, or else empty. With `only_varied`, items with one value are left out.
    """

    nodes: Ints
    features: Ints
    wanted: Bools
    only_varied: bool


class Room(NamedTuple):
    """Space to list one node's items.

    Attributes:
        table: A small node's bins. They are cleared as they are listed, so each node finds them all 0.
        marks: A bit for each bin of a feature, all 0 too.
        used: A list of a feature's bins.
        coded: For the coded items: their columns, their first bins, and the least and greatest codes they may have.
        slots: The slots that the node's entries use, and each slot's position among those.
    """

    table: Floats
    marks: Array
    used: Array
    coded: Array
    slots: Ints

    @classmethod
    def of(cls, bins: Ints, together: int, n_slots: int, width: int) -> "Room":
        """For features with these numbers of `bins`, of which a batch has at most so many `together`.

        An entry has `width` values in one of `n_slots`.
        """
        most, slots = int(bins.max()), np.arange(2 * n_slots).reshape(2, -1) % n_slots
        table, marks = np.zeros(min(int(bins.sum()), together) * (width + 1)), np.zeros(most // 64 + 1, U)
        return cls(table, marks, np.empty(most + 1, U), np.empty((4, len(bins)), U), slots)


@repeated
def list_items(
    columns: FeatureColumns, rows: NodeRows, items: Selection, room: Room, bins: Entries, spans: Ints
) -> int:
    """Write where the items' cells are to `spans`, and those of coded features to `bins`. Returns how many items."""
    n_items = n_bins = int64(0)
    for node in items.nodes:
        n_slots = hold_slots(rows, node, room, columns.bins[items.features[0]] > 0)
        n_items, n_bins = add_items(
            columns, rows, items, node, items.features, n_slots, room, bins, spans, n_items, n_bins
        )
    return n_items


@inner
def hold_slots(rows: NodeRows, node: int, room: Room, is_needed: bool) -> int:
    """Fill `room.slots` and return their number. Of many classes a small node holds few, and needs bins for no more."""
    held, position, count = room.slots[0], room.slots[1], room.slots.shape[1]
    if count <= 2 or not is_needed:
        return int(count)
    is_small = not len(rows.place) or rows.place[node] < 0
    for slot in range(count):
        position[slot] = not is_small
    for entry in range(rows.first[node], rows.end[node] if is_small else 0):
        position[U(rows.entries.slot[U(entry)])] = 1
    found = 0
    for slot in range(count):
        held[found], position[slot], found = slot, found, found + position[slot]
    return found


@inner
def add_items(
    columns: FeatureColumns,
    rows: NodeRows,
    items: Selection,
    node: int,
    features: Ints,
    n_slots: int,
    room: Room,
    bins: Entries,
    spans: Ints,
    n_items: int,
    n_bins: int,
) -> tuple[int, int]:
    """Append some features of a node to `spans` and `bins`, which hold so many already. Returns the new numbers."""
    codes, entries, first, end = columns.codes, rows.entries, rows.first[node], rows.end[node]
    is_large = len(rows.place) > 0 and rows.place[node] >= 0
    table = rows.histograms[rows.place[node]] if is_large else room.table
    n_coded = _survey(columns, rows, items, node, features, n_slots, is_large, room.coded)
    if n_coded and not is_large:
        to = Destination(U(0), U(n_coded), room.coded[1], room.slots[1], U(n_slots))
        add_to_bins(codes.codes, room.coded[0], to, rows.row, first, end, entries, table)
    at = int64(0)
    for feature in features:
        column = columns.column[feature]
        if not columns.bins[feature]:
            if len(items.wanted) and not items.wanted[node, feature]:
                continue
            cells, base = entries.cells, column * rows.column_step
            head, tail = base + rows.cell_start[node], base + rows.cell_start[node + 1]
        elif at < n_coded and int64(room.coded[0, at]) == column:
            cells, head = bins.cells, n_bins
            tail = head + _list_bins(columns, rows, node, at, U(n_slots), table, not is_large, room, bins, U(head))
            at += 1
        else:
            continue
        if head < tail and not (items.only_varied and cells[U(head)] ^ cells[U(tail - 1)] <= ENTRY):
            known_end = _known_end(cells, head, tail) if cells[U(tail - 1)] >> SHIFT == MISSING else tail
            span = spans[U(n_items)]
            span[NODE], span[FEATURE], span[FIRST], span[END], span[TAIL] = node, feature, head, known_end, tail
            n_items, n_bins = n_items + 1, tail if columns.bins[feature] else n_bins
    return n_items, n_bins


@inner
def _known_end(cells: Array, first: int, tail: int) -> int:
    """By bisection, the first of cells `first:tail` that has no value. The last has none."""
    count = tail - first
    while count > 1:
        half = count >> 1
        first, count = first + half * (cells[U(first + half - 1)] >> SHIFT != MISSING), count - half
    return first


@inner
def _survey(
    columns: FeatureColumns,
    rows: NodeRows,
    items: Selection,
    node: int,
    features: Ints,
    n_slots: int,
    is_large: bool,
    out: Array,
) -> int:
    """Fill `Room.coded`, and return the number of its items.

    The bits in which a small node's codes differ show which features have one value, and bound the others' codes.
    """
    codes, row, first, end = columns.codes, rows.row, U(rows.first[node]), U(rows.end[node])
    count, n_bins, word, differing = 0, U(0), -1, U(0)
    for feature in features:
        if not columns.bins[feature] or first == end or (len(items.wanted) and not items.wanted[node, feature]):
            continue
        column = columns.column[feature]
        first_bin, low = U(codes.start[column] * n_slots), U(0)
        high = U(codes.start[column + 1] - codes.start[column] - 1)
        if not is_large:
            if column // PER_WORD != word:
                word, differing = column // PER_WORD, U(0)
                reference = codes.words[U(row[first]), U(word)]
                for entry in range(first + U(1), end):
                    fetch_codes(codes.codes, row, entry)
                    differing |= codes.words[U(row[entry]), U(word)] ^ reference
            bits = (differing >> U(16 * (column % PER_WORD))) & U(0xFFFF)
            if items.only_varied and not bits:
                continue
            code = U(codes.codes[U(row[first]), U(column)])
            low, high = code & ~bits, min(code | bits, high)
            first_bin, n_bins = n_bins - low * U(n_slots), n_bins + (high - low + U(1)) * U(n_slots)
        out[0, count], out[1, count], out[2, count], out[3, count] = column, first_bin, low, high
        count += 1
    return count


@inner
def _list_bins(
    columns: FeatureColumns,
    rows: NodeRows,
    node: int,
    at: int,
    n_slots: np.uint64,
    table: Floats,
    clear: bool,
    room: Room,
    out: Entries,
    head: np.uint64,
) -> int:
    """Turn the bins that hold rows, of coded item `at`, into entries of `out` from `head` on. Returns how many."""
    codes, used, marks, first, end = columns.codes, room.used, room.marks, rows.first[node], rows.end[node]
    column, base, width = room.coded[0, at], room.coded[1, at], U(out.values.shape[1] + 1)
    low, high, count = room.coded[2, at] * n_slots, (room.coded[3, at] + U(1)) * n_slots, U(0)
    if high - low <= U(2 * (end - first) + 8):
        for own in range(low, high):
            used[count] = own
            count += U(table[(base + own + U(1)) * width - U(1)] > 0)
    else:  # Most bins are empty, so each row sets a bit for its own.
        for entry in range(U(first), U(end)):
            slot = room.slots[1, U(rows.entries.slot[entry])]
            own = codes.codes[U(rows.row[entry]), column] * n_slots + U(slot)
            marks[own >> U(6)] |= U(1) << (own & U(63))
        for word in range(low >> U(6), ((high - U(1)) >> U(6)) + U(1)):
            bits, marks[word] = marks[word], 0
            while bits:
                used[count], count = word * U(64) + lowest_bit(bits), count + U(1)
                bits &= bits - U(1)
    first_code, gap = U(codes.start[column]), U(codes.start[column + U(1)] - 1)
    reciprocal = (U(1) << U(40)) // n_slots + U(1)
    for listed in range(count):
        new, index = head + U(listed), used[listed]
        code, origin = index * reciprocal >> U(40), (base + index) * width  # A division by `n_slots`, but quicker.
        rank = first_code + code  # Its place in `codes.values`.
        out.cells[new] = (MISSING if rank == gap else rank) << SHIFT | new
        out.slot[new], out.size[new] = room.slots[0, index - code * n_slots], table[origin + width - U(1)]
        _move_bin(table, origin, width, clear, out.values, new)
    return int64(count)


@inner
def _move_bin(table: Floats, place: np.uint64, width: np.uint64, clear: bool, out: Floats, entry: np.uint64) -> None:
    """The usual widths get no loop."""
    out[entry, 0] = table[place]
    if width == U(2):
        if clear:
            table[place] = table[place + U(1)] = 0.0
    elif width == U(4):
        out[entry, 1], out[entry, 2] = table[place + U(1)], table[place + U(2)]
        if clear:
            table[place] = table[place + U(1)] = table[place + U(2)] = table[place + U(3)] = 0.0
    else:
        for column in range(width):
            if column < width - U(1):
                out[entry, column] = table[place + column]
            table[place + column] = 0.0 if clear else table[place + column]
