"""Pruning on rows that the tree was not grown from."""

import numbers

import attrs
import numpy as np

from dtframework.data import with_copies
from dtframework.data.divisions import without_single
from dtframework.data.folds import folds, hold_out
from dtframework.errors import StrategyError
from dtframework.nodes.replay import refitted, summarise_all
from dtframework.pruning.base import Pruner, Training
from dtframework.pruning.chance import most_splits
from dtframework.pruning.losses import held_out_losses, losses, smooth_loss
from dtframework.pruning.nested import Prunings, typical
from dtframework.pruning.subtrees import unprofitable
from dtframework.support.tolerance import TIE
from dtframework.tree import Tree

_PARTS = 5


@attrs.frozen
class ReducedError(Pruner):
    """Keeps the smallest subtree with the lowest loss on validation rows.

    Quinlan, *Simplifying Decision Trees* (1987). On a finished tree, the rows given to `prune` are the validation rows.
    In a Builder, the tree keeps no more splits than the evidence of an effect allows.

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
        found = held_out_losses(store, training.objective, data)
        return self.cut(tree, unprofitable(store, found.gains(store), TIE * np.abs(found.as_leaf)))

    def build(self, training: Training) -> Tree:
        """Grow from some rows and prune on the others. With too few rows to set any aside, only grow."""
        rest, held = hold_out(with_copies(training.data), self.holdout, training.seed)
        if not len(rest) or not len(held):
            return training.grow(training.data)
        grown, validation = training.grow(rest), attrs.evolve(training, data=held)
        tree = self.checked(grown, validation)
        prunings = Prunings.of(tree.store, held_out_losses(tree.store, training.objective, held).gains(tree.store))
        steps = prunings.steps()
        tree = self.cut(tree, prunings.cut(steps[prunings.splits(steps) <= _most_splits(grown, validation)][-1]))
        return tree.with_store(refitted(tree.store, training.objective, training.data)) if self.refit else tree


def _most_splits(grown: Tree, validation: Training) -> float:
    """As `most_splits`. Some subtrees do well by chance, so each part of the rows scores the others' choice."""
    store, objective = grown.store, validation.objective
    parts = [held for _, held in folds(without_single(validation.data), _PARTS)]
    if len(seen := [summarise_all(store, objective, part, held_out=True) for part in parts]) < 2:
        return np.inf
    found = [losses(store, one, smooth_loss(store, objective)) for one in seen]
    gains = np.array([one.gains(store) for one in found])
    alphas = typical(Prunings.of(store, gains.sum(axis=0)).steps())
    loss = [
        Prunings.of(store, gains.sum(axis=0) - own).loss(one, alphas) for own, one in zip(gains, found, strict=True)
    ]
    return most_splits(store, validation, np.array(loss), sum(one.evidence[0] for one in seen))
