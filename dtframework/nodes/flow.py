"""Rows on their way down a tree, a level at a time.

An **entry** is one row's presence in one node. A row that is spread has an entry in several nodes.
"""

import itertools
from typing import NamedTuple

import numpy as np

from dtframework.arrays import Floats, Ints, offsets


class Flow(NamedTuple):
    """The entries of some nodes: node `i` has `start[i]:start[i + 1]`.

    `row` (int32) is the entry's row in the dataset, and `size` the number of rows that it stands for:
    its frequency times the fraction of it that came this way. `unit` says that all sizes are known to be 1.
    """

    start: Ints
    row: Ints
    size: Floats
    unit: bool = False

    @classmethod
    def root(cls, frequency: Floats, order: Ints | None = None) -> "Flow":
        """One node that holds the rows in `order`; all of them by default."""
        row = np.arange(len(frequency), dtype=np.int32) if order is None else order.astype(np.int32)
        unit = not np.count_nonzero(frequency != 1)
        return cls(np.array([0, len(row)]), row, np.ones(len(row)) if unit else frequency.take(row), unit)

    def part(self, low: int, high: int) -> "Flow":
        """The flow of nodes `low:high`."""
        entries = slice(self.start[low], self.start[high])
        return Flow(self.start[low : high + 1] - self.start[low], self.row[entries], self.size[entries], self.unit)


def portions(entries: Ints, limit: int) -> list[tuple[int, int]]:
    """Consecutive ranges of nodes with about `limit` entries each at most, which bound memory."""
    start = offsets(entries)
    edges = (np.diff(start[:-1] // limit).nonzero()[0] + 1).tolist() if start[-1] > limit else []
    return list(itertools.pairwise([0, *edges, len(entries)]))
