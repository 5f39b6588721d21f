"""Pruning on rows that the tree was not grown from."""

import numbers

import attrs
import numpy as np

from dtframework.data.folds import hold_out
from dtframework.errors import StrategyError
from dtframework.nodes.replay import refitted
from dtframework.pruning.base import Pruner, Training
from dtframework.pruning.losses import held_out_losses
from dtframework.pruning.subtrees import unprofitable
from dtframework.support.tolerance import TIE
from dtframework.tree import Tree


@attrs.frozen
class ReducedError(Pruner):
    """Keeps the smallest subtree with the lowest loss on validation rows.

    Quinlan, *Simplifying Decision Trees* (1987). On a finished tree, the rows given to `prune` are the validation rows.

    Attributes:
        holdout: In a Builder, the share of the rows that is set aside to validate.
        refit: In a Builder, whether the pruned tree's counts and predictions then come from all rows.

    Examples:
        >>> import dtframework as dt
        >>> tree = dt.Builder.id3().build({"x": [1, 2, 3, 4], "y": list("aaba")})
        >>> tree.n_leaves, ReducedError().prune(tree, {"x": [1, 3], "y": list("aa")}).n_leaves
        (3, 1)
    """

    holdout: float = 1 / 3
    refit: bool = attrs.field(default=True, kw_only=True)

    def __attrs_post_init__(self) -> None:
        if not (isinstance(self.holdout, numbers.Real) and 0 < self.holdout < 1):
            raise StrategyError(f"ReducedError's holdout must be between 0 and 1, not {self.holdout!r}.")

    def simplify(self, tree: Tree, training: Training) -> Tree:
        """Cut, from the leaves up, every split that does not lower the loss on `training.data`."""
        store, data = tree.store, training.data
        losses = held_out_losses(store, training.objective, data)
        return self.cut(tree, unprofitable(store, losses.gains(store), TIE * np.abs(losses.as_leaf)))

    def build(self, training: Training) -> Tree:
        """Grow from some rows and prune on the others. With too few rows to set any aside, only grow."""
        rest, held = hold_out(training.data, self.holdout, training.seed)
        if not len(rest) or not len(held):
            return training.grow(training.data)
        tree = self.checked(training.grow(rest), attrs.evolve(training, data=held))
        return tree.with_store(refitted(tree.store, training.objective, training.data)) if self.refit else tree
