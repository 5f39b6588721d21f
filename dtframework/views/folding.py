"""Which nodes of a large tree are worth unfolding first."""

import heapq
from collections.abc import Callable, Iterator

import numpy as np

from dtframework.arrays import Floats
from dtframework.nodes.store import NodeStore

TINY = 0.01
"""A node with less than this share of the rows is too small to shape a picture."""


def importance(store: NodeStore) -> Floats:
    """What unfolding each node shows, as a share of all the variation in the tree's predictions.

    A split shows the squared change in the prediction, times the weight that meets it. A weak split that leads to a
    strong one counts as the mean of the two. One that only sets a few rows apart counts for less.
    """
    value = store.summary.value / (np.abs(store.summary.value).max() or 1)  # So that the squares cannot overflow.
    step = store.summary.weight * ((value - value[store.parent]) ** 2).sum(axis=1)
    own = np.bincount(store.parent[1:], step[1:], len(store)).astype(float)
    total, rows, largest = own.sum(), store.summary.rows, np.zeros(len(store))
    np.maximum.at(largest, store.parent[1:], rows[1:])
    own *= np.minimum((rows - largest) / (TINY * rows[0]), 1)
    result: Floats = own.copy()
    for start, end in zip(store.level_start[-2:0:-1], store.level_start[:1:-1], strict=True):
        parent = store.parent[start:end]
        np.maximum.at(result, parent, (own[parent] + result[start:end]) / 2)
    result /= total or 1
    return result


def in_order(store: NodeStore, importances: Floats, unfolds: Callable[[int], bool]) -> Iterator[int]:
    """The inner nodes that `unfolds` accepts. It is asked in turn about the most important that is in sight."""
    pending = [] if store.is_leaf[0] else [(0.0, 0)]
    while pending:
        if unfolds(node := heapq.heappop(pending)[1]):
            yield node
            for child in range(store.child_start[node], store.child_start[node + 1]):
                if not store.is_leaf[child]:
                    heapq.heappush(pending, (-importances[child], child))


def most_important(store: NodeStore, most_ends: int, max_depth: int | None = None) -> list[int]:
    """The root and the next nodes to unfold, in order, while there are at most `most_ends` ends with rows."""
    found, ends = [], 1
    for node in in_order(store, importance(store), lambda node: max_depth is None or store.depth[node] < max_depth):
        ends += max(int(np.count_nonzero(store.summary.rows[slice(*store.child_start[node : node + 2])])) - 1, 0)
        if node and ends > most_ends:
            break
        found.append(node)
    return found
