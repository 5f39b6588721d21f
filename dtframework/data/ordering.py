"""An order of rows that depends only on what they hold, so that rounding and folds cannot depend on the input's."""

import zlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from dtframework.arrays import Array, Ints
from dtframework.data.dataset import Dataset
from dtframework.data.hashing import absorb, in_order


def canonical_order(data: Dataset, by_features: bool = True) -> Ints:
    """The rows in the order of a hash of all that they hold, or of all but their features."""
    columns = [data.target, *data.side.values(), data.frequency, data.sample_weight, data.copies]
    return in_order(_hashes(data, columns, by_features))[0]


class Identical(NamedTuple):
    """Sets of rows that differ in nothing but frequency. Set `i` has rows `order[start[i]:start[i + 1]]`.

    Sets with the same number in `cell` differ only in target or sample weight.
    """

    order: Ints
    start: Ints
    cell: Ints

    @classmethod
    def of(cls, data: Dataset) -> "Identical":
        """So that units cannot change the order, targets and weights are only sorted by, and side columns ranked."""
        side = [np.unique(one, return_inverse=True)[1] if one.dtype.kind == "f" else one for one in data.side.values()]
        order, hashes = in_order(_hashes(data, [*side, data.groups, data.time]))
        new_cell = np.append(True, hashes[1:] != hashes[:-1])
        tied = (~(new_cell & np.append(new_cell[1:], True))).nonzero()[0]
        columns = [*data.target.reshape(len(data), -1).T, *([] if data.sample_weight is None else [data.sample_weight])]
        order[tied] = order[tied][np.lexsort([*(column[order[tied]] for column in columns[::-1]), hashes[tied]])]
        new_set = new_cell.copy()
        for column in columns:
            values = column[order[tied]]
            new_set[tied[1:]] |= values[1:] != values[:-1]
        return cls(order, np.append(new_set.nonzero()[0], len(order)), new_cell[new_set].cumsum() - 1)

    def whatever_the_weight(self, data: Dataset) -> "Identical":
        """With the sets that differ only in sample weight joined."""
        if data.sample_weight is None:
            return self
        target = data.target.reshape(len(data), -1)[self.order[self.start[:-1]]]
        is_new = np.append(True, (self.cell[1:] != self.cell[:-1]) | (target[1:] != target[:-1]).any(axis=1))
        return Identical(self.order, self.start[np.append(is_new, True)], self.cell[is_new])


def _hashes(data: Dataset, columns: Iterable[Array | None], by_features: bool = True) -> Array:
    """A well-mixed uint64 for each row, from these columns and perhaps its features."""
    state = data.encoded.hashes.copy() if by_features else np.ones(len(data), np.uint64)
    for column in columns:
        if column is None:
            continue
        if column.dtype.kind not in "biuf":
            column = np.array([zlib.crc32(repr(value).encode()) for value in column.tolist()])
        numbers = np.asarray(column, np.float64).reshape(len(data), -1)
        absorb(state, numbers)
    return state
