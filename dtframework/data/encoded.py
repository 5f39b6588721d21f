"""Encoded features, apart from any target or weights, and what growing a tree works out from them."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from dtframework.arrays import Array, Bools, Floats, Ints
from dtframework.data.codes import Codes
from dtframework.data.hashing import absorb
from dtframework.data.matrix import Matrix
from dtframework.data.sorting import renumbered, sorted_cells
from dtframework.support.workers import Workers

_FEW_ROWS = 2048  # With no more, the number of batches matters more than the work in them.


def most_coded(rows: int) -> int:
    """The most distinct values for which a histogram is quicker than a sorted column."""
    return min(max(rows // 32, 256), 4096)


class EncodedFeatures:
    """A matrix of values that remembers its codes, sort order and hashes, for later trees and for folds.

    Attributes:
        values: `(rows, features)`, as in `Dataset`.
        put_away: Gives the array to keep in place of new codes. A worker that is short of memory maps them to a file.
    """

    def __init__(self, values: Floats, part_of: "tuple[EncodedFeatures, Ints] | None" = None) -> None:
        self.values, self._part_of = values, part_of
        self.put_away: Callable[[Array], Array] = np.asarray
        self._codes: Codes | None = None
        self._sorted: dict[bytes, Array | None] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return EncodedFeatures, (self.values,)

    def take(self, rows: Ints) -> "EncodedFeatures":
        """Some of the rows. A large part without repeats, such as a fold, shares the work done on the whole."""
        values = np.take(self.values.T, rows, axis=1).T if self.values.flags.f_contiguous else self.values[rows]
        rows = np.arange(len(self.values))[rows]
        shares = 2 * len(rows) >= len(self.values) and (rows[1:] > rows[:-1]).all()
        return EncodedFeatures(values, (self, rows) if shares else None)

    @functools.cached_property
    def matrix(self) -> Matrix:
        """The values, for kernels."""
        return Matrix.of(self.values)

    @functools.cached_property
    def has_gaps(self) -> bool:
        """Whether any value is missing."""
        return bool(np.isnan(self.values.min(initial=0)))

    @functools.cached_property
    def features_with_gaps(self) -> Bools:
        """Which features have a missing value."""
        return np.isnan(self.values.min(axis=0, initial=0))  # type: ignore[no-any-return]

    @functools.cached_property
    def hashes(self) -> Array:
        """A well-mixed uint64 for each row."""
        if self._part_of:
            return self._part_of[0].hashes.take(self._part_of[1])
        return absorb(np.full(len(self.values), 0x9E3779B97F4A7C15, np.uint64), self.values)

    def codes(self, workers: Workers) -> Codes:
        """The codes of the features that have few values."""
        if self._codes is None and self._part_of:
            whole = self._part_of[0].codes(workers)
            self._codes = whole.with_codes(whole.codes.take(self._part_of[1], axis=0))
        elif self._codes is None:
            (rows, width), most = self.values.shape, most_coded(len(self.values))
            found = Codes.of(self.values, most, workers)
            if rows <= _FEW_ROWS and 0 < width - len(found.feature) <= width / 4:
                found = Codes.of(self.values, rows, workers)  # A few sorted columns would need batches of their own.
            self._codes = found.with_codes(self.put_away(found.codes))
        return self._codes

    def cells(self, features: Ints, row: Ints, workers: Workers) -> Array:
        """New sorted cells of some features, for the entries that hold these distinct rows."""
        if self._part_of:
            return self._part_of[0].cells(features, self._part_of[1].take(row).astype(np.int32), workers)
        key, count = features.tobytes(), len(self.values)
        if key not in self._sorted:  # Keeping the order doubles a fit's memory, so it waits for a second tree.
            self._sorted[key] = None
            return sorted_cells(self.matrix, features, row, workers)
        if (kept := self._sorted[key]) is None:
            kept = self._sorted[key] = sorted_cells(self.matrix, features, np.arange(count, dtype=np.int32), workers)
        entry_of = np.full(count, -1, np.int32)
        entry_of[row] = np.arange(len(row))
        return renumbered(kept, entry_of, len(row), workers)
