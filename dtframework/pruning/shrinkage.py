"""Smoothing a tree's predictions, in place of or after cutting it."""

import attrs
import numpy as np

from dtframework.arrays import Floats
from dtframework.data import Dataset
from dtframework.nodes.replay import summarise_all
from dtframework.nodes.shrinkage import shrunk, shrunk_values
from dtframework.nodes.store import NodeStore
from dtframework.pruning.base import Pruner, Training
from dtframework.pruning.losses import brier, first_lowest, losses
from dtframework.support.parameters import number
from dtframework.tree import Tree

_STRENGTHS = (0.0, *(2.0**power for power in range(-1, 13)))


@attrs.frozen
class Shrinkage(Pruner):
    """Pulls predictions toward those of ancestors: each step down a path counts rows / (rows + strength) of itself.

    Agarwal, Tan, Ronen, Singh and Yu, *Hierarchical Shrinkage* (2022). The rows are those of the step's upper node.
    The splits and the raw counts stay as they are.

    Attributes:
        strength: The number of rows at which a step is halved. If None, cross-validation chooses 0 or a power of two
            from 0.5 to 4096, by the criterion's loss or, for probabilities, by the Brier score.
        folds: How many folds.

    Examples:
        >>> import dtframework as dt
        >>> tree = dt.Builder.cart(pruner=Shrinkage(2)).build({"x": [1, 2], "y": [0.5, 8.5]})
        >>> tree.predict({"x": [1, 2]})
        array([2.5, 6.5])
    """

    strength: float | None = attrs.field(default=10.0, validator=attrs.validators.optional(number(0)))  # type: ignore[arg-type]
    folds: int = attrs.field(default=5, kw_only=True, validator=number(2, whole=True))

    def simplify(self, tree: Tree, training: Training) -> Tree:
        """Replace every node's prediction, and its loss."""
        strength = self._choose(tree, training) if self.strength is None else self.strength
        return tree.with_store(shrunk(tree.store, training.objective, strength, _sizes(tree.store)))

    def _choose(self, tree: Tree, training: Training) -> float:
        loss = brier if tree.classes else training.objective.loss

        def score(grown: Tree, held: Dataset) -> Floats:
            store, seen = grown.store, summarise_all(grown.store, training.objective, held, held_out=True)
            values = (shrunk_values(store, strength, _sizes(store)) for strength in _STRENGTHS)
            return np.array([losses(store, seen, loss, value).total(store) for value in values])

        return _STRENGTHS[first_lowest(sum(training.cross_validate(self.folds, score), np.zeros(len(_STRENGTHS))))]


def _sizes(store: NodeStore) -> Floats:
    return store.summary.evidence[np.maximum(store.parent, 0)]
