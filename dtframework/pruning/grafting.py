"""Changing a store's branches and moving its nodes. Summaries are left as they were, for the caller to update."""

import attrs
import numpy as np

from dtframework.arrays import Bools, Floats, Ints, owners, select
from dtframework.nodes.splits import SPREAD
from dtframework.nodes.store import DROPPED, PER_NODE, NodeStore


def renumbered(store: NodeStore, branch: Ints) -> NodeStore:
    """The store in which every split, surrogate and route for gaps that led to node `i` names `branch[i]`."""

    def new(node: Ints, old: Ints) -> Ints:
        return np.where(old >= 0, branch.take(store.child_start[node] + old, mode="clip"), old)

    table, node = store.splits, owners(store.split_start)
    table = table._replace(
        otherwise=new(node, table.otherwise), branches=new(node[owners(table.start)], table.branches)
    )
    return attrs.evolve(store, splits=table, missing=new(np.arange(len(store)), store.missing))


def with_leaves(store: NodeStore, node: Ints, category: Floats, reason: str) -> tuple[NodeStore, Ints, Ints]:
    """Give each `node` a leaf for `category`, after the branches of all earlier categories. Both ascend.

    Returns the store, the ids that the old nodes have in it, and those of the leaves.
    """
    table, split, owner = store.splits, store.split_start[node], owners(store.splits.start)
    step = len(store) + max(len(feature.categories) for feature in store.schema.features)
    codes = np.where(table.by_category[owner], table.points, 0)
    point = (owner * step + codes).searchsorted(split * step + category)
    last_branch = np.maximum.accumulate(owner * step + table.branches) - owner * step
    at = store.child_start[node] + np.where(point > table.start[split], last_branch[point - 1] + 1, 0)

    old = np.arange(len(store))
    ids, leaves = old + at.searchsorted(old, "right"), at + np.arange(len(at))
    first_child = store.child_start[:-1] + node.searchsorted(old)

    store = renumbered(store, ids - first_child[np.maximum(store.parent, 0)])
    table = store.splits._replace(
        start=table.start + split.searchsorted(np.arange(len(table.start))),
        points=np.insert(table.points, point, category),
        branches=np.insert(store.splits.branches, point, leaves - first_child[node]),
    )
    store = attrs.evolve(store, splits=table)
    grown = _copies(store, np.insert(old, at, old[-1]))  # The last node is always a leaf.
    parent, stop_reason = np.insert(np.r_[-1, ids[store.parent[1:]]], at, ids[node]), grown.stop_reason.astype(object)
    stop_reason[leaves] = reason
    return attrs.evolve(grown, parent=parent, stop_reason=stop_reason), ids, leaves


def moved(store: NodeStore, holder: Ints, is_leaf: Bools, share: Floats, reason: str) -> NodeStore:
    """Put node `holder[i]` in the place of node `i`, with `share[i]`; and cut off what is below `is_leaf`."""
    # A node that rose through several places stands in the highest; the others hang from nodes that are gone.
    nodes, highest = np.unique(holder, return_index=True)
    place = np.full(len(store), DROPPED)
    place[nodes] = np.where(is_leaf[nodes], DROPPED, highest)
    parent = np.r_[-1, place[store.parent[1:]]]
    share = np.where(store.missing[store.parent] == SPREAD, share, 0.0)
    store = attrs.evolve(store, stop_reason=np.where(is_leaf & ~store.is_leaf, reason, store.stop_reason))
    return attrs.evolve(_copies(store, holder), share=share).rearranged(parent)


def _copies(store: NodeStore, source: Ints) -> NodeStore:
    """A copy of each node in `source`. Their parents are still to be set."""
    split_start, splits = select(store.split_start, source)
    fields = {name: getattr(store, name)[source] for name in ("parent", *PER_NODE)}
    return attrs.evolve(
        store, split_start=split_start, splits=store.splits.take(splits), summary=store.summary.take(source), **fields
    )
