"""Removing distinctions that make no difference."""

import attrs
import numpy as np

from dtframework.arrays import Floats, Ints, lengths, offsets, owners
from dtframework.nodes.evidence import kish_size
from dtframework.nodes.splits import SplitTable
from dtframework.nodes.store import DROPPED, NodeStore
from dtframework.nodes.summary import Objective
from dtframework.pruning.base import Pruner, Training
from dtframework.pruning.grafting import renumbered
from dtframework.pruning.subtrees import of_children, pinned, spans
from dtframework.support.parameters import number
from dtframework.support.tolerance import LAST_DIGIT
from dtframework.tree import Tree


@attrs.frozen
class MergeAlike(Pruner):
    """Merges sibling leaves that predict alike, from the leaves up.

    A subtree whose nodes all predict alike becomes a leaf. Under a split with more branches, leaves of one class
    then become one branch: any of them for categories, neighbours for numbers.

    Attributes:
        tolerance: How far apart predicted numbers, or the probabilities of one predicted class, may lie.
            By default numbers must be equal, and probabilities do not matter. If given, only whole subtrees merge.

    Examples:
        >>> import dtframework as dt
        >>> data = {"colour": ["blue", "green", "red"], "ripe": ["no", "no", "yes"]}
        >>> dt.Builder.id3(pruner=MergeAlike()).build(data).root.split.categories
        {'blue': 0, 'green': 0, 'red': 1}
    """

    tolerance: float | None = attrs.field(default=None, validator=attrs.validators.optional(number(0)))

    def simplify(self, tree: Tree, training: Training) -> Tree:
        """Merge subtrees, then branches."""
        store, value = tree.store, tree.store.summary.value
        alike = spans(store, store.label[:, None]) == 0 if tree.classes else np.ones(len(store), bool)
        if self.tolerance is not None or not tree.classes:
            alike &= spans(store, value) <= (self.tolerance or 0) + LAST_DIGIT * np.abs(value).max(axis=1)
        tree = self.cut(tree, alike)
        if not tree.classes or self.tolerance is not None:
            return tree
        into = _first_alike(tree.store)
        if (into == np.arange(len(into))).all():
            return tree
        return tree.with_store(_merged(tree.store, into, training.objective, type(self).__name__))


def _first_alike(store: NodeStore) -> Ints:
    """For each node, the first of the sibling leaves that it merges with; itself if there are none."""
    into = np.arange(len(store))
    leaves = 1 + (store.is_leaf[1:] & ~pinned(store)[store.parent[1:]]).nonzero()[0]
    parent, label = store.parent[leaves], store.label[leaves]
    order = np.lexsort((label, parent))
    leaves, parent, label = leaves[order], parent[order], label[order]
    reachable = store.splits.by_category[store.split_start[parent[1:]]] | (lengths(leaves) == 1)
    opens = np.ones(len(leaves), bool)
    opens[1:] = (lengths(parent) != 0) | (lengths(label) != 0) | ~reachable
    into[leaves] = leaves[opens][opens.cumsum() - 1]
    # A split stays whole if it would be left with one branch, whose class is not its own.
    branches = of_children(store, into == np.arange(len(store)))
    return np.where(branches[store.parent] == 1, np.arange(len(store)), into)


def _merged(store: NodeStore, into: Ints, objective: Objective, reason: str) -> NodeStore:
    """The classification tree in which each leaf has joined its sibling `into`."""
    kept = into == np.arange(len(store))
    grown = np.bincount(into, minlength=len(store)) > 1
    rank = kept.cumsum()

    def added(amounts: Floats) -> Floats:
        total = np.zeros(amounts.shape)
        np.add.at(total, into, amounts)
        return total

    old = store.summary
    additive = ("rows", "weight", "counts", "weighted_counts", "sums")
    new = old._replace(**{name: added(getattr(old, name)) for name in additive})
    squares = old.weight * (old.weight / np.where(old.evidence > 0, old.evidence, 1))
    new = new._replace(evidence=kish_size(new.weight, added(squares)))
    value, mixed = old.value.copy(), grown & (new.weight > 0)
    value[mixed] = added(old.value * old.weight[:, None])[mixed] / new.weight[mixed, None]
    with np.errstate(all="ignore"):
        new = new._replace(value=value, loss=objective.loss(new, value))
    store = renumbered(store, rank[into] - rank[store.child_start[np.maximum(store.parent, 0)]])
    return attrs.evolve(
        store,
        splits=_without_idle_cuts(store.splits),
        share=added(store.share),
        summary=new,
        stop_reason=np.where(grown, reason, store.stop_reason),
    ).rearranged(np.where(kept, store.parent, DROPPED))


def _without_idle_cuts(table: SplitTable) -> SplitTable:
    """Drop the cuts that have the same branch on both sides."""
    split = owners(table.start)
    last = np.arange(len(split)) + 1 == table.start[split + 1]
    kept = table.by_category[split] | (
        table.branches != np.where(last, table.otherwise[split], np.roll(table.branches, -1))
    )
    start = offsets(np.bincount(split[kept], minlength=len(table.feature)))
    return table._replace(start=start, points=table.points[kept], branches=table.branches[kept])
