"""Passes up and down a tree's arrays, for pruners. Parents come before their children in a store."""

import numpy as np

from dtframework.arrays import Bools, Floats, Ints, kernel, lean, lengths
from dtframework.nodes.lineage import with_descendants
from dtframework.nodes.store import NodeStore


def of_children(store: NodeStore, amounts: Floats | Bools) -> Floats:
    """For each node, the sum of `amounts` over its children."""
    sums = np.zeros(len(store))
    _add_to_parents(store.parent.copy(), np.array(amounts, float), sums)
    return sums


@lean
def _add_to_parents(parent: Ints, amounts: Floats, sums: Floats) -> None:
    for node in range(1, len(parent)):
        sums[np.uint64(parent[node])] += amounts[node]


def pinned(store: NodeStore) -> Bools:
    """The nodes that no pruner may cut: forced splits and their ancestors."""
    return with_descendants(store.parent, store.forced) > 0 if store.forced.any() else store.forced


def added_leaves(store: NodeStore) -> Floats:
    """How many leaves each node's split adds to the tree, and at least 1; 0 at a leaf."""
    return np.maximum(lengths(store.child_start) - 1.0, 1) * ~store.is_leaf  # type: ignore[no-any-return]


def unprofitable(store: NodeStore, gains: Floats, margins: Floats) -> Bools:
    """The nodes whose split, with the splits that are kept below it, gains no more than the node's margin."""
    return _unprofitable(store.parent.copy(), gains.copy(), margins.copy())


@kernel
def _unprofitable(parent: Ints, gains: Floats, margins: Floats) -> Bools:
    for node in range(len(parent) - 1, 0, -1):
        if gains[node] > margins[node]:
            gains[parent[node]] += gains[node]
    return gains <= margins


def spans(store: NodeStore, amounts: Floats | Ints) -> Floats:
    """For each node, how far `(nodes, columns)` amounts range over itself and all below it, in the widest column."""
    low, high = np.array(amounts, float, order="C"), np.array(amounts, float, order="C")
    _widen_upward(store.parent.copy(), low, high)
    return (high - low).max(axis=1)  # type: ignore[no-any-return]


@kernel
def _widen_upward(parent: Ints, low: Floats, high: Floats) -> None:
    for node in range(len(parent) - 1, 0, -1):
        for column in range(low.shape[1]):
            low[parent[node], column] = min(low[parent[node], column], low[node, column])
            high[parent[node], column] = max(high[parent[node], column], high[node, column])
