"""The cost-complexity sequence: the nested prunings that minimise `loss + alpha * leaves` as alpha falls to 0."""

from typing import Any

import attrs
import numpy as np

from dtframework.arrays import Bools, Floats, Ints, inner, lean
from dtframework.nodes.store import NodeStore
from dtframework.pruning.losses import Losses
from dtframework.pruning.subtrees import added_leaves, of_children, pinned
from dtframework.support.tolerance import LOOSE_TIE


@attrs.frozen(eq=False)
class Prunings:
    """Every optimal pruning of one tree.

    Attributes:
        store: The tree.
        alpha: Each node keeps its split below this price of a leaf. It never rises down a path, is 0 at a leaf,
            and is infinite where a split is forced.
        order: The nodes that have splits, by rising alpha.
    """

    store: NodeStore
    alpha: Floats
    order: Ints

    @classmethod
    def of(cls, store: NodeStore, gains: Floats) -> "Prunings":
        """Find them from each split's own gain, in O(nodes log nodes)."""
        alpha, links = np.zeros(len(store)), np.full((3, len(store)), -1)
        _break_even(store.parent.copy(), gains.copy(), added_leaves(store), pinned(store).copy(), links, alpha)
        inner = (~store.is_leaf).nonzero()[0]
        order = inner[alpha[inner].argsort()]
        # Ties within rounding become exact, so that they make one step.
        rising = alpha[order]
        is_new = rising > np.append(0.0, rising[:-1]) * (1 + LOOSE_TIE)
        alpha[order] = np.maximum.accumulate(np.where(is_new, rising, 0.0))
        return cls(store, alpha, order)

    def steps(self, least: float = 0.0) -> Floats:
        """The lowest alpha that gives each pruning, falling from the smallest tree's to `least`."""
        return np.append(np.unique(self.alpha[~self.cut(least) & np.isfinite(self.alpha)])[::-1], least)

    def cut(self, alpha: float) -> Bools:
        """The nodes that have no split at this alpha."""
        return self.alpha <= _limit(alpha)  # type: ignore[no-any-return]

    def added_up(self, amounts: Floats, alphas: Floats) -> Floats:
        """For each alpha, the sum of `amounts` over the nodes that keep their splits."""
        return amounts[self.order].sum() - self._over_cut(amounts, alphas)  # type: ignore[no-any-return]

    def splits(self, alphas: Floats) -> Floats:
        """For each alpha, how many splits are kept that need not be."""
        return self.added_up(np.isfinite(self.alpha) * 1.0, alphas)

    def leaves(self, alphas: Floats) -> Floats:
        """For each alpha, how many leaves hold training rows."""
        filled = (self.store.summary.rows > 0) * 1.0
        return 1 + self.added_up(of_children(self.store, filled) - filled, alphas)

    def loss(self, losses: Losses, alphas: Floats) -> Floats:
        """The total of some `losses` of this tree, pruned at each alpha."""
        # Start from the whole tree's loss. Subtracting gains from the root's would round a small loss away.
        return losses.total(self.store) + self._over_cut(losses.gains(self.store), alphas)

    def _over_cut(self, amounts: Floats, alphas: Floats) -> Floats:
        count: Ints = self.alpha[self.order].searchsorted(_limit(alphas), "right")
        return np.append(0.0, amounts[self.order].cumsum())[count]


def typical(steps: Floats) -> Floats:
    """An alpha to stand for each step in other samples: the geometric middle of its range."""
    root = np.sqrt(steps)
    return np.append(np.inf, root[1:] * root[:-1])


def _limit(alpha: Floats | float) -> Any:
    """The largest alpha that ties with this one. It is finite, so forced splits stay."""
    return np.minimum(alpha * (1 + LOOSE_TIE), np.finfo(float).max)


@lean
def _break_even(parent: Ints, gain: Floats, added: Floats, fixed: Bools, links: Ints, alpha: Floats) -> None:
    """Find the `alpha` at which each split stops paying for the leaves it adds. Overwrites `gain` and `added`.

    A split is worth its gain per added leaf, pooled with every group of splits below it that is worth more, since
    those go when it goes. `heap[node]` holds the groups below a node that are not pooled yet, the best on top.
    """
    count, heap, left, right = len(parent), links[0], links[1], links[2]
    for node in range(count - 1, -1, -1):
        if fixed[node]:
            alpha[node] = np.inf
        elif added[node] > 0:
            top = heap[node]
            while top >= 0 and alpha[top] > gain[node] / added[node]:
                gain[node] += gain[top]
                added[node] += added[top]
                top = _meld(left[top], right[top], alpha, left, right)
            alpha[node], left[node] = gain[node] / added[node], top
            if node:
                heap[parent[node]] = _meld(heap[parent[node]], node, alpha, left, right)
    for node in range(count):
        alpha[node] = max(min(alpha[node], alpha[max(parent[node], 0)]), 0.0)


@inner
def _meld(first: int, second: int, key: Floats, left: Ints, right: Ints) -> int:
    """Join two skew heaps, either of which may be empty (-1), and return the top."""
    top = last = -1
    while first >= 0 or second >= 0:
        if first < 0 or (second >= 0 and key[second] > key[first]):
            first, second = second, first
        if last < 0:
            top = first
        else:
            left[last] = first
        if second < 0:
            break
        last, first = first, right[first]
        right[last] = left[last]
    return top
