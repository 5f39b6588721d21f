"""Smoothing a tree's predictions, in place of or after cutting it."""

import attrs
import numpy as np

from dtframework.arrays import Floats
from dtframework.nodes.replay import summarise_all
from dtframework.nodes.store import NodeStore
from dtframework.nodes.summary import Summary
from dtframework.parameters import number
from dtframework.pruning.base import Pruner, Training
from dtframework.pruning.losses import first_lowest, losses
from dtframework.pruning.subtrees import along_paths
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
        store, strength = tree.store, self._cross_validate(training) if self.strength is None else self.strength
        value = shrunk(store, strength)
        with np.errstate(all="ignore"):
            summary = store.summary._replace(value=value, loss=training.objective.loss(store.summary, value))
        return tree.with_store(attrs.evolve(store, summary=summary))

    def _cross_validate(self, training: Training) -> float:
        objective, total = training.objective, np.zeros(len(_STRENGTHS))

        def brier(summary: Summary, value: Floats) -> Floats:
            counts = summary.weighted_counts
            return (counts * (1 - 2 * value + (value**2).sum(axis=1, keepdims=True))).sum(axis=1)  # type: ignore[no-any-return]

        for tree, held in training.folds(self.folds):
            store, loss = tree.store, brier if tree.classes else objective.loss
            summary = summarise_all(store, objective, held, held_out=True)
            total += [losses(store, summary, loss, shrunk(store, strength)).total(store) for strength in _STRENGTHS]
        return _STRENGTHS[first_lowest(total)]


def shrunk(store: NodeStore, strength: float) -> Floats:
    """Every node's prediction after shrinkage, `(nodes, outputs)`."""
    value, above = store.summary.value, np.maximum(store.parent, 0)
    if not strength:
        return value
    rows = store.summary.evidence[above, None]
    steps = (value - value[above]) * (rows / (rows + strength))
    steps[0] = value[0]
    result = along_paths(store, steps)
    return result.clip(0, 1) if store.schema.classes else result  # Only rounding could leave that range.
