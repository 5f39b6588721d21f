"""An order of rows that depends only on what they hold, so that rounding and folds cannot depend on the input's."""

import zlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from dtframework.arrays import Array, Ints, lean
from dtframework.data.dataset import Dataset
from dtframework.data.matrix import Matrix, value_of

U = np.uint64


def canonical_order(data: Dataset) -> Ints:
    """The rows in the order of a hash of all that they hold."""
    return _hashes(data, [data.target, *data.side.values(), data.frequency, data.sample_weight, data.copies]).argsort()


class Identical(NamedTuple):
    """Sets of rows that differ in nothing but frequency. Set `i` has rows `order[start[i]:start[i + 1]]`.

    Sets with the same number in `cell` differ only in target or sample weight.
    """

    order: Ints
    start: Ints
    cell: Ints

    @classmethod
    def of(cls, data: Dataset) -> "Identical":
        """Targets and weights are sorted by and not hashed, so that a change of their unit keeps the order."""
        hashes = _hashes(data, [*data.side.values(), data.groups, data.time])
        order = hashes.argsort()
        hashes = hashes[order]
        new_cell = np.append(True, hashes[1:] != hashes[:-1])
        tied = (~(new_cell & np.append(new_cell[1:], True))).nonzero()[0]
        columns = [*data.target.reshape(len(data), -1).T, *([] if data.sample_weight is None else [data.sample_weight])]
        order[tied] = order[tied][np.lexsort([*(column[order[tied]] for column in columns[::-1]), hashes[tied]])]
        new_set = new_cell.copy()
        for column in columns:
            values = column[order[tied]]
            new_set[tied[1:]] |= values[1:] != values[:-1]
        return cls(order, np.append(new_set.nonzero()[0], len(order)), new_cell[new_set].cumsum() - 1)


def _hashes(data: Dataset, columns: Iterable[Array | None]) -> Array:
    """A well-mixed uint64 for each row, from its features and these further columns."""
    state = np.full(len(data), 0x9E3779B97F4A7C15, np.uint64)
    _absorb(state, Matrix.of(data.values), data.values.shape[1])
    for column in columns:
        if column is None:
            continue
        if column.dtype.kind not in "biuf":
            column = np.array([zlib.crc32(repr(value).encode()) for value in column.tolist()])
        numbers = np.asarray(column, np.float64).reshape(len(data), -1)
        _absorb(state, Matrix.of(numbers), numbers.shape[1])
    return state


@lean
def _absorb(state: Array, values: Matrix, width: int) -> None:
    for block in range(0, len(state), 1024):  # Blocks keep both memory orders in the cache.
        for feature in range(width):
            for row in range(block, min(block + 1024, len(state))):
                value = value_of(values, row, feature) + 0.0
                mixed = state[U(row)] ^ (np.float64(value).view(np.uint64) if value == value else U(1))
                mixed = (mixed ^ (mixed >> U(32))) * U(0xD6E8FEB86659FD93)
                mixed = (mixed ^ (mixed >> U(32))) * U(0xD6E8FEB86659FD93)
                state[U(row)] = mixed ^ (mixed >> U(32))
