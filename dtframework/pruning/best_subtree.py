"""The best subtree within a budget of leaves."""

import attrs
import numpy as np

from dtframework.arrays import Bools, Floats, Ints, kernel, lengths
from dtframework.errors import DataError
from dtframework.pruning.base import Pruner, Training
from dtframework.pruning.losses import first_lowest, losses, smooth_loss
from dtframework.pruning.subtrees import added_leaves, pinned
from dtframework.stopping import MaxBranches
from dtframework.support.parameters import number
from dtframework.tree import Tree


@attrs.frozen
class BestSubtree(Pruner):
    """Keeps the subtree with the lowest training loss among those of at most `max_leaves` leaves.

    Bohanec and Bratko, *Trading Accuracy for Simplicity in Decision Trees* (1994). The search is exact, also where
    splits have many branches. The loss is the criterion's, with the Brier score in place of a count of errors.
    A tree that is within the budget is left as it is.

    Attributes:
        max_leaves: The budget.

    Examples:
        >>> import dtframework as dt
        >>> full = dt.Builder.cart(pruner=None).build(dt.datasets.penguins(), target="species")
        >>> BestSubtree(4).prune(full).n_leaves
        4
    """

    max_leaves: int = attrs.field(validator=number(1, whole=True))

    def simplify(self, tree: Tree, training: Training) -> Tree:
        """Cut all but the best subtree."""
        if tree.n_leaves <= self.max_leaves:
            return tree
        store = tree.store
        added, fixed = added_leaves(store).astype(np.int64), pinned(store).copy()
        if (needed := 1 + added[fixed].sum()) > self.max_leaves:
            raise DataError(f"The forced splits alone make {needed} leaves. Raise max_leaves.")
        gains = losses(store, store.summary, smooth_loss(store, training.objective)).gains(store)
        # Whole numbers add up exactly, so rounding cannot decide between subtrees that tie.
        gains = np.rint(gains / (np.abs(gains).max() or 1) * 2.0**32)
        return self.cut(tree, ~_best_splits(store.child_start.copy(), gains, added, fixed, int(self.max_leaves)))

    def build(self, training: Training) -> Tree:
        """Grow a tree and cut it.

        A split with many branches can use up the budget, or not fit in it. So while a tree is too large and has
        such splits, another is grown with narrower ones, and the best of their subtrees is kept.
        """
        tree, limit = training.grow(training.data), self.max_leaves + 1
        loss, found = smooth_loss(tree.store, training.objective), [self.checked(tree, training)]
        while tree.n_leaves > self.max_leaves:
            branches = lengths(tree.store.child_start)
            limit = min(limit, int(branches.max())) - 1
            if limit < branches[tree.store.forced].max(initial=2):
                break
            tree = training.under(MaxBranches(limit)).grow(training.data)
            found.append(self.checked(tree, training))
        totals = [losses(one.store, one.store.summary, loss).total(one.store) for one in found]
        return found[first_lowest(np.array(totals))]


@kernel
def _best_splits(child_start: Ints, gain: Floats, added: Ints, fixed: Bools, limit: int) -> Bools:
    """The splits with the most gain that add fewer than `limit` leaves to the root: a knapsack problem on a tree.

    `best[node][n]` is the most that a subtree gains by adding exactly `n` leaves. Where a child and its earlier
    siblings add `n` leaves between them, it is best that the child adds `share[child][n]`.
    """
    count = len(gain)
    best, share = [np.zeros(1)] * count, [np.zeros(1, np.int64)] * count
    for node in range(count - 1, -1, -1):
        below = np.zeros(1)
        for child in range(child_start[node], child_start[node + 1]):
            own = best[child]
            merged = np.full(min(len(below) + len(own) - 1, limit), -np.inf)
            share[child] = np.zeros(len(merged), np.int64)
            for mine in range(len(own)):
                for theirs in range(min(len(below), len(merged) - mine)):
                    if own[mine] + below[theirs] > merged[mine + theirs]:
                        merged[mine + theirs], share[child][mine + theirs] = own[mine] + below[theirs], mine
            below = merged
        best[node] = np.full(min(added[node] + len(below), limit), -np.inf)
        for leaves in range(added[node], len(best[node])):
            best[node][leaves] = gain[node] + below[leaves - added[node]]
        if not fixed[node]:
            best[node][0] = 0.0

    budget = np.zeros(count, np.int64)
    budget[0] = best[0].argmax()
    for node in range(count):
        if budget[node]:
            left = budget[node] - added[node]
            for child in range(child_start[node + 1] - 1, child_start[node] - 1, -1):
                budget[child] = share[child][left]
                left -= budget[child]
    return budget > 0
