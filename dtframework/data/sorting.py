"""Sorting features into cells.

A **cell** is a uint64 that holds the rank of a value in its upper half and an entry's number in the lower.
So sorting cells sorts by value, and two cells have the same value if they differ by no more than `ENTRY`.
"""

import numpy as np

from dtframework.arrays import Array, Ints, inner, lean
from dtframework.data.matrix import Matrix, value_of
from dtframework.support.workers import Workers

U = np.uint64
SHIFT = U(32)
ENTRY = U(0xFFFFFFFF)
MISSING = U(0xFFFFFFFF)
"""The rank of a missing value, which sorts last."""

_CELLS_IN_CACHE = 1 << 16


def sorted_cells(values: Matrix, features: Ints, row: Ints, workers: Workers) -> Array:
    """`(features, entries + 1)` cells for the entries that hold these rows. The last column is room to spare."""
    cells, bits = np.empty((len(features), len(row) + 1), U), len(row).bit_length()

    def sort(some: slice) -> None:
        # NumPy sorts plain integers fastest, so a key is a value's bits with the lowest replaced by the entry.
        _pack(values, features[some], row, bits, cells[some])
        cells[some, :-1].sort()
        _rank(values, features[some], row, bits, cells[some])

    step = max(_CELLS_IN_CACHE // len(row), 1)
    workers.map(sort, [slice(first, first + step) for first in range(0, len(features), step)], cells.size)
    return cells


@inner
def _ordered_bits(values: Matrix, row: int, feature: int) -> np.uint64:
    """Bits that sort as the value does, with NaN last."""
    value = value_of(values, row, feature) + 0.0
    bits = np.float64(value).view(np.uint64)
    ordered = U(0) - bits if value < 0 else bits | (U(1) << U(63))
    return ordered if value == value else MISSING << SHIFT


@lean
def _pack(values: Matrix, features: Ints, row: Ints, bits: int, cells: Array) -> None:
    """Write the sort keys. A feature's spare cell says whether they lost any bits."""
    low = (U(1) << U(bits)) - U(1)
    for column in range(len(features)):
        keys, lost = cells[column], U(0)
        for entry in range(len(row)):
            key = _ordered_bits(values, row[entry], features[column])
            lost |= key
            keys[entry] = (key & ~low) | U(entry)
        keys[len(row)] = lost & low


@lean
def _rank(values: Matrix, features: Ints, row: Ints, bits: int, cells: Array) -> None:
    """Turn sorted keys into cells."""
    low = (U(1) << U(bits)) - U(1)
    for column in range(len(features)):
        keys, known = cells[column], len(row)
        while known and keys[known - 1] >> SHIFT == MISSING:
            known -= 1
            keys[known] = (MISSING << SHIFT) | (keys[known] & low)
        rank, at = U(0), 0
        while at < known:
            stop = known
            if keys[len(row)]:  # Keys that tie may hide different values, so order each such run by the lost bits.
                stop = at + 1
                while stop < known and keys[U(stop)] ^ keys[U(at)] <= low:
                    stop += 1
                if stop > at + 1:
                    for tied in range(at, stop):
                        entry = keys[U(tied)] & low
                        keys[U(tied)] = ((_ordered_bits(values, row[entry], features[column]) & low) << U(bits)) | entry
                    _sort_nearly_sorted(keys, at, stop)
            previous = ~keys[U(at)]
            for cell in range(at, stop):
                key = keys[U(cell)]
                rank += U(key ^ previous > low)
                keys[U(cell)], previous = (rank << SHIFT) | (key & low), key
            at = stop


@inner
def _sort_nearly_sorted(keys: Array, first: int, end: int) -> None:
    """Shell's sort, which compiles in a fraction of the time of numba's own."""
    is_sorted, gap = True, 1
    for at in range(first + 1, end):
        is_sorted &= keys[U(at - 1)] < keys[U(at)]
    while 9 * gap < end - first:
        gap = 3 * gap + 1
    while gap and not is_sorted:
        for at in range(first + gap, end):
            key = keys[U(at)]
            while at - gap >= first and keys[U(at - gap)] > key:
                keys[U(at)], at = keys[U(at - gap)], at - gap
            keys[U(at)] = key
        gap //= 3


def renumbered(cells: Array, entry_of: Ints, count: int, workers: Workers) -> Array:
    """The cells of `count` of the entries, under the new numbers in `entry_of`, where the others have -1."""
    result = np.empty((len(cells), count + 1), U)
    # Equal values must be in the order of their entries, or sums round otherwise.
    reorders = bool((np.diff(entry_of[entry_of >= 0]) < 0).any())

    def renumber(column: int) -> None:
        if not _renumber(cells[column], entry_of, reorders, result[column]):
            result[column, :-1].sort()

    workers.map(renumber, range(len(cells)), result.size)
    return result


@lean
def _renumber(cells: Array, entry_of: Ints, reorders: bool, out: Array) -> bool:
    """Says whether the result is in order. It gives that up where many cells have the same value."""
    count = U(0)
    for at in range(len(cells) - 1):
        entry = entry_of[cells[at] & ENTRY]
        out[count] = (cells[at] & ~ENTRY) | U(entry)
        count += U(entry >= 0)
    steps = count // U(8)  # Beyond so many, a full sort is quicker.
    for at in range(U(1), count if reorders else U(0)):
        cell, place = out[at], U(at)
        while place and out[place - U(1)] > cell and steps:
            out[place], out[place - U(1)], place, steps = out[place - U(1)], cell, place - U(1), steps - U(1)
        if not steps:
            return False
    return True
