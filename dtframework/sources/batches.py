"""Cutting work into batches: the unit of work for a thread, and the bound on its memory.

Batches depend on the data and never on the number of threads, so neither can the tree.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from dtframework.arrays import Ints
from dtframework.sources.base import Items, Need

WORTH_HALVING = 1 << 19
"""Halving fewer cells than this doubles more Python, which threads cannot share, than it saves."""

_LARGEST = 1 << 22
_WORTH_SPANS = 1 << 16  # Entries.


def batches(items: Items, work: Ints) -> Iterator[tuple[int, Items]]:
    """An even number of batches of about equal work, each with its work, given that of each node."""
    if (total := int(work.sum())) < WORTH_HALVING:
        yield total, items
        return
    largest = _LARGEST // 16 if items.need >= Need.SUMS else _LARGEST  # Sums by value take far more memory than cuts.
    limit = total / (2 * -(-total // (2 * largest)))
    for low, high in _spans(work, limit):
        parts = min(int(np.ceil(work[low] / limit)), len(items.features))
        for some in np.array_split(items.features, max(parts, 1)):
            yield int(work[low:high].sum()) // max(parts, 1), items._replace(nodes=items.nodes[low:high], features=some)


def even_spans(first: Ints, end: Ints) -> list[tuple[int, int]]:
    """Ranges of nodes with about equal numbers of entries `first:end`, for the steps that go over entries once."""
    if end[-1] < _WORTH_SPANS or len(end) == 1 or (total := (entries := end - first).sum()) < _WORTH_SPANS:
        return [(0, len(end))]
    return _spans(entries, total / (2 if total < 16 * _WORTH_SPANS else 8))


def _spans(work: Ints, limit: float) -> list[tuple[int, int]]:
    """Ranges of nodes with about `limit` work each. A node with more is alone."""
    done, large = work.cumsum(), (work > limit).nonzero()[0].tolist()
    even = (done - work / 2).searchsorted(np.arange(limit, done[-1] - limit / 2, limit)).tolist()
    return list(itertools.pairwise(sorted({0, *even, *large, *(node + 1 for node in large), len(work)})))
