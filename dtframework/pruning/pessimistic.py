"""C4.5's error-based pruning."""

import statistics

import attrs
import numpy as np

from dtframework.arrays import Floats
from dtframework.data import Dataset
from dtframework.data.matrix import Matrix
from dtframework.data.ordering import canonical_order
from dtframework.errors import StrategyError
from dtframework.nodes.flow import Flow
from dtframework.nodes.replay import refitted
from dtframework.nodes.store import NodeStore
from dtframework.pruning.base import Pruner, Training
from dtframework.pruning.grafting import moved, with_leaves
from dtframework.pruning.raising import Bound, Work, leaf_errors, raise_subtrees
from dtframework.pruning.subtrees import of_children, pinned, unprofitable
from dtframework.support.parameters import number
from dtframework.support.tolerance import LOOSE_TIE, SLACK
from dtframework.tree import Tree

_SLACK = 0.1 + 1e-6


@attrs.frozen
class Pessimistic(Pruner):
    """Replaces a subtree by a leaf, or by its largest branch, if that has no more estimated errors.

    A leaf with `e` errors in `n` rows is estimated to make `n U(e, n)`, where `U` is the upper confidence limit
    of a binomial rate. The simpler tree wins within 0.1 errors. Under costs or weights, each of the added
    errors is priced at the mean cost of the leaf's own errors and one typical mistake.

    A raised branch takes all rows of its new place, gets leaves for categories that are new to it, and is pruned
    again. That needs the training rows: a finished tree given no rows, or others, is pruned from its own counts,
    without raising. So is a tree under a constraint on the features that a path may test, as raising changes paths.

    Quinlan, *C4.5: Programs for Machine Learning* (1993), chapter 4.

    Attributes:
        confidence: The chance of a rate above the limit, up to 0.5. Lower prunes more.
        raising: Whether a node's largest branch may take its place.

    Examples:
        >>> import dtframework as dt
        >>> votes = {"x": list("p" * 6 + "q" * 9 + "r"), "y": list("a" * 15 + "b")}
        >>> tree = dt.Builder.id3().build(votes)
        >>> tree.n_leaves, Pessimistic().prune(tree).n_leaves
        (3, 1)
    """

    confidence: float = attrs.field(default=0.25, validator=number(0, 0.5, above=True))
    raising: bool = True

    def build(self, training: Training) -> Tree:
        """Grow and prune. Partitions with too many distinct rows to raise with are refused before the growing."""
        if self._raises(training):
            _rows(training)
        return super().build(training)

    def simplify(self, tree: Tree, training: Training) -> Tree:
        """Prune from the leaves up."""
        if not tree.classes:
            raise StrategyError("it counts wrong classes, so it cannot prune a regression tree. Use CostComplexity.")
        store, bound = tree.store, self.bound(tree.store)
        if store.is_leaf[0] or not (self._raises(training) and _grown_from(store, _rows(training))):
            errors = leaf_errors(bound, np.hstack([store.summary.counts, store.summary.weighted_counts]))
            gains = np.where(store.is_leaf, 0.0, errors - of_children(store, errors))
            return self.cut(tree, unprofitable(store, gains, np.full(len(store), bound.slack)))

        is_leaf, spared = store.is_leaf.copy(), pinned(store).copy()
        data, holder = _rows(training), np.arange(len(store))
        scratch = np.full(max(len(feature.categories) for feature in store.schema.features), -1)
        pruned = np.full((len(store), 3), -1.0)
        weight = np.array(training.objective.weights(data, Flow.root(np.ones(len(data)))))
        work = Work(store.router, Matrix.of(data.values), data.target.copy(), weight, holder, is_leaf, scratch, pruned)
        root = Flow.root(data.frequency, canonical_order(data))
        share, leaves = raise_subtrees(work, bound, spared, root.row, root.size)
        if (holder == np.arange(len(store))).all():
            return self.cut(tree, is_leaf)
        name = type(self).__name__
        return tree.with_store(_refitted(_grafted(store, work, share, leaves, name), training, name))

    def _raises(self, training: Training) -> bool:
        if not (self.raising and training.has_data):
            return False
        return not any(constraint.overrides("features") for constraint in training.objective.constraints)

    def bound(self, store: NodeStore) -> Bound:
        """How this pruner estimates the errors of a tree's leaves."""
        classes = len(store.schema.classes)
        mistakes = 1 - np.eye(classes)
        costs = mistakes if store.costs is None else store.costs - store.costs.min(axis=1, keepdims=True)
        root = store.summary.take(np.array([0]))
        rows, weights = np.append(root.counts, root.rows), np.append(root.weighted_counts, root.weight)
        known = np.where(rows > 0, np.arange(classes + 1), classes)[:-1]  # An absent class weighs as the average row.
        plain = bool((costs == mistakes).all())
        typical = (weights[known] / rows[known]) @ (costs * mistakes) / max(classes - 1, 1)
        z = -statistics.NormalDist().inv_cdf(self.confidence)
        return Bound(float(self.confidence), z, costs, typical, _SLACK * float(typical.mean()), plain)


def _rows(training: Training) -> Dataset:
    try:
        return training.data.gathered()
    except StrategyError as error:
        raise StrategyError(f"to raise subtrees, {error} Pessimistic(raising=False) needs no rows.") from error


def _grown_from(store: NodeStore, data: Dataset) -> bool:
    counts = np.bincount(data.target, data.frequency, len(store.schema.classes))
    return np.allclose(counts, store.summary.counts[0], rtol=LOOSE_TIE, atol=0)


def _grafted(store: NodeStore, work: Work, share: Floats, leaves: Floats, reason: str) -> NodeStore:
    """The tree that `raise_subtrees` arrived at."""
    # A raised node was visited in its old place too. What counts is its highest.
    place = leaves[:, 0].astype(np.int64)
    nodes, highest = np.unique(work.holder, return_index=True)
    leaves = leaves[(highest[nodes.searchsorted(work.holder[place])] == place) & ~work.is_leaf[work.holder[place]]]
    node = work.holder[leaves[:, 0].astype(np.int64)]
    order = np.lexsort((leaves[:, 1], node))
    store, ids, new = with_leaves(store, node[order], leaves[order, 1], reason)
    holder, is_leaf, shares = np.arange(len(store)), store.is_leaf.copy(), np.zeros(len(store))
    holder[ids], is_leaf[ids], shares[ids], shares[new] = ids[work.holder], work.is_leaf, share, leaves[order, 2]
    return moved(store, holder, is_leaf, shares, reason)


def _refitted(store: NodeStore, training: Training, reason: str) -> NodeStore:
    """The nodes as their new rows make them. A split keeps its score, now as a gain on more rows."""
    before, headroom, store = store.summary, store.headroom, refitted(store, training.objective, training.data)
    mixed = (store.stop_reason == "pure") & (np.count_nonzero(store.summary.counts, axis=1) > 1)
    growth = store.summary.weight / np.where(before.weight > 0, before.weight, 1)
    headroom = headroom * (store.summary.rows * SLACK <= before.rows)  # It holds where no rows were added.
    stop_reason = np.where(mixed, reason, store.stop_reason)
    return attrs.evolve(store, gain=store.gain * growth, stop_reason=stop_reason, headroom=headroom)
