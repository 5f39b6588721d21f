"""Numbering the values of the features that have few of them."""

from typing import NamedTuple

import numpy as np

from dtframework.arrays import Array, Floats, Ints, lean, offsets
from dtframework.data.matrix import Matrix, value_of
from dtframework.support.workers import Workers

U = np.uint64
PER_WORD = 4
"""How many codes make up a uint64."""

_EMPTY = 0xFFFF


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
        distinct, count = np.empty((width, most + 1)), np.empty(width, np.int64)

        def number(features: range) -> None:
            table = np.empty(1 << (2 * most).bit_length(), np.uint16)
            _number_as_seen(matrix, features.start, features.stop, table, seen, distinct, count)

        workers.map(number, workers.shares(width, values.size), values.size)
        feature = (count <= most).nonzero()[0]
        start = offsets(count[feature] + 1)
        ordered, rank = np.empty(start[-1]), np.empty(start[-1], np.uint16)
        for at, first, end in zip(feature.tolist(), start[:-1].tolist(), start[1:].tolist(), strict=True):
            order = distinct[at, : end - first].argsort()
            ordered[first:end], rank[first:end] = distinct[at].take(order), order.argsort()
        words = np.zeros((rows, -(-len(feature) // PER_WORD)), U)
        codes = cls(feature, words.view(np.uint16), words, start, ordered)
        workers.map(
            lambda some: _rank(seen, rank, codes, some.start, some.stop), workers.shares(rows, codes.codes.size)
        )
        return codes


@lean
def _number_as_seen(
    values: Matrix, first: int, end: int, table: Array, seen: Array, distinct: Floats, count: Ints
) -> None:
    """Number each feature's values in the order that they appear, after 0 for missing, through a hash `table`.

    `count` gets the number of known values; or a higher one than `distinct` has room for, where that stops the work.
    """
    last_slot = U(len(table) - 1)
    for feature in range(first, end):
        for place in range(len(table)):
            table[place] = _EMPTY
        found, numbers, listed = 0, seen[feature], distinct[feature]
        listed[0] = np.nan
        for row in range(len(numbers)):
            value = value_of(values, row, feature) + 0.0
            if value != value:
                numbers[row] = 0
                continue
            bits = np.float64(value).view(np.uint64)
            slot = ((bits ^ (bits >> U(32))) * U(0x9E3779B97F4A7C15) >> U(44)) & last_slot
            while table[slot] != _EMPTY and listed[table[slot]] != value:
                slot = (slot + U(1)) & last_slot
            if table[slot] == _EMPTY:
                found += 1
                if found == len(listed):
                    break
                table[slot], listed[found] = found, value
            numbers[row] = table[slot]
        count[feature] = found


@lean
def _rank(seen: Array, rank: Array, out: Codes, first: int, end: int) -> None:
    for block in range(first, end, 512):  # Blocks keep the rows that are being written in the cache.
        for column in range(len(out.feature)):
            numbers, base = seen[out.feature[column]], U(out.start[column])
            for row in range(block, min(block + 512, end)):
                out.codes[U(row), column] = rank[base + numbers[U(row)]]
