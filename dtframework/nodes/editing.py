"""Finding the rows at one node of a finished tree, and replacing what is below it."""

from typing import Any

import attrs
import numpy as np

from dtframework.data import Dataset, conform
from dtframework.errors import DataError
from dtframework.nodes.replay import walk
from dtframework.nodes.store import DROPPED, NodeStore


def known_rows(store: NodeStore, data: Any, target: Any, **options: Any) -> Dataset:
    """Labelled data under a tree's schema, holding nothing that its nodes have no name for."""
    dataset, schema = conform(data, target, store.schema, **options), store.schema
    columns = [(f.name, dataset.values[:, at]) for at, f in enumerate(schema.features) if f.is_categorical]
    for name, codes in columns + [(schema.targets[0], dataset.target)] * bool(schema.classes):
        if (codes < 0).any():
            raise DataError(
                f"Column {name!r} has a value in row {(codes < 0).argmax()} that the tree has never seen. "
                "Use the rows that the tree was built from, or build a new tree."
            )
    return dataset


def rows_at(store: NodeStore, data: Dataset, node: int) -> Dataset:
    """The rows that reach a node, weighted by how much of each does."""
    nodes, flow = next(batch for batch in walk(store, data) if node in batch[0])
    at = int((nodes == node).argmax())
    span = slice(flow.start[at], flow.start[at + 1])
    if span.start == span.stop:
        raise DataError(f"No row of the data reaches node {node}.")
    return data.take(flow.row[span], flow.size[span])


def grafted(store: NodeStore, node: int, subtree: NodeStore) -> NodeStore:
    """A tree with `subtree` in place of one node and all below it."""
    if node == 0:
        return subtree
    # Siblings keep their order in the pool, so those after the node come from a second copy of the tree.
    pool, above = NodeStore.pool([store, subtree, store]), store.parent[node]
    parent, share, second = pool.parent.copy(), pool.share.copy(), len(store) + len(subtree)
    later = np.arange(node + 1, store.child_start[above + 1])
    parent[[node, *later, second]] = DROPPED
    parent[[len(store), *(second + later)]] = above
    share[len(store)] = store.share[node]
    return attrs.evolve(pool, share=share, outputs=subtree.outputs).rearranged(parent)
