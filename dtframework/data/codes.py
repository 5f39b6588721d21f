"""Numbering the values of the features that have few of them."""

from typing import NamedTuple

import numpy as np

from dtframework.arrays import Array, Floats, Ints, filled, inner, lean, lengths, offsets, owners, ranges
from dtframework.data.matrix import Matrix, value_of
from dtframework.support.intrinsics import int64
from dtframework.support.workers import Workers

U = np.uint64
PER_WORD = 4
"""How many codes make up a uint64."""

_SMALL = 64
_FEW_ROWS = 1024  # With no more, a second kernel takes longer to compile than it can save.
_GAP, _EMPTY = U(0x7FF8 << 48), U(2**64 - 1)  # Both are NaN, so no known value has these bits.


class Codes(NamedTuple):
    """Column `j` of `codes`, `(rows, columns)` uint16, ranks the values of feature `feature[j]`.

    Its code `c` stands for `values[start[j] + c]`. Those ascend, and the last is NaN, for a missing value.
    `words` is the same memory as uint64, for which rows are padded.
    """

    feature: Ints
    codes: Array
    words: Array
    start: Ints
    values: Floats

    def with_codes(self, codes: Array) -> "Codes":
        """The same numbering for other rows."""
        return self._replace(codes=codes, words=codes.view(U))

    @classmethod
    def of(cls, values: Floats, most: int, workers: Workers) -> "Codes":
        """The codes of the features with at most `most` distinct values, which must be below 65,535."""
        rows, width = values.shape
        matrix, seen = Matrix.of(values), np.empty((width, rows), np.uint16)
        distinct, count = np.empty((width, most + 1)), filled(width, -1)

        def number(features: range) -> None:
            size = 1 << (4 * most + 2).bit_length()
            table = np.full(size, _EMPTY), np.empty(size, np.uint16), np.empty(most + 1, np.int64)
            if rows > _FEW_ROWS:
                _number_as_they_are(matrix, features.start, features.stop, seen, distinct, count)
            _number_as_seen(matrix, features.start, features.stop, *table, seen, distinct, count)

        workers.map(number, workers.shares(width, values.size), values.size)
        feature = (count <= most).nonzero()[0]
        start = offsets(count[feature] + 1)
        found = distinct.ravel()[ranges(feature * (most + 1), lengths(start))]
        order, rank = np.lexsort((found, owners(start))), np.empty(len(found), np.uint16)
        rank[order] = np.arange(len(found)) - start[:-1].repeat(lengths(start))
        words = np.empty((rows, -(-len(feature) // PER_WORD)), U)
        codes = cls(feature, words.view(np.uint16), words, start, found[order])
        workers.map(
            lambda some: _rank(seen, rank, codes, some.start, some.stop), workers.shares(rows, codes.codes.size)
        )
        return codes


@lean
def _number_as_seen(
    values: Matrix,
    first: int,
    end: int,
    keys: Array,
    table: Array,
    slots: Ints,
    seen: Array,
    distinct: Floats,
    count: Ints,
) -> None:
    """Number each feature's values in the order that they appear, after 0 for missing, through a hash `table`.

    Its `keys` are the values' bits, and are empty between features. `count` gets the number of known values; or a
    higher one than `distinct` has room for, where that stops the work. A feature that has a count already is skipped.
    """
    last_slot = U(len(table) - 1)
    for feature in range(first, end):
        found, numbers, listed = 0, seen[feature], distinct[feature]
        if count[feature] >= 0:
            continue
        slots[0], listed[0] = _slot(_GAP) & last_slot, np.nan
        keys[slots[0]], table[slots[0]] = _GAP, 0
        for row in range(len(numbers)):
            value = value_of(values, row, feature) + 0.0
            is_gap = U(value != value)
            key = (np.float64(value).view(np.uint64) & (is_gap - U(1))) | (_GAP * is_gap)
            slot = _slot(key) & last_slot
            if keys[slot] != key:
                while keys[slot] != key and keys[slot] != _EMPTY:
                    slot = (slot + U(1)) & last_slot
                if keys[slot] == _EMPTY:
                    found += 1
                    if found == len(listed):
                        break
                    keys[slot], table[slot], listed[found], slots[found] = key, found, value, slot
            numbers[row] = table[slot]
        count[feature] = found
        for at in range(min(found + 1, len(listed))):
            keys[slots[at]] = _EMPTY


@lean
def _number_as_they_are(values: Matrix, first: int, end: int, seen: Array, distinct: Floats, count: Ints) -> None:
    """As `_number_as_seen`, for just the features of small whole numbers, such as categories. They need no table."""
    limit = min(_SMALL, distinct.shape[1] - 1)
    for feature in range(first, end):
        numbers, highest, block = seen[feature], np.int32(0), 0
        while block < len(numbers) and highest <= limit:
            for row in range(U(block), U(min(block + 512, len(numbers)))):
                value = value_of(values, int64(row), feature)
                is_small = (value >= 0) & (value < limit) & (value == np.floor(value))
                number = np.int32(value + 1 if is_small else limit + 1.0 if value == value else 0.0)
                numbers[row], highest = number, np.int32(max(highest, number))
            block += 512
        if highest <= limit:
            count[feature] = highest
            for at in range(highest + 1):
                distinct[feature, at] = at - 1 if at else np.nan


@inner
def _slot(key: np.uint64) -> np.uint64:
    return (key ^ (key >> U(32))) * U(0x9E3779B97F4A7C15) >> U(44)


@lean
def _rank(seen: Array, rank: Array, out: Codes, first: int, end: int) -> None:
    """Fill the codes of some rows, a word at a time. The last feature also fills the padding."""
    feature, start, last = out.feature, out.start, len(out.feature) - 1
    for block in range(first, end, 512):  # Blocks keep the rows that are being written in the cache.
        for word in range(out.words.shape[1]):
            a, b, c, d = 4 * word, min(4 * word + 1, last), min(4 * word + 2, last), min(4 * word + 3, last)
            seen_a, seen_b, seen_c, seen_d = seen[feature[a]], seen[feature[b]], seen[feature[c]], seen[feature[d]]
            rank_a, rank_b, rank_c, rank_d = rank[start[a] :], rank[start[b] :], rank[start[c] :], rank[start[d] :]
            for row in range(U(block), U(min(block + 512, end))):
                low = U(rank_a[seen_a[row]]) | U(rank_b[seen_b[row]]) << U(16)
                out.words[row, word] = low | U(rank_c[seen_c[row]]) << U(32) | U(rank_d[seen_d[row]]) << U(48)
