"""Shrinking a tree's predictions, and cutting the splits that then hardly move them."""

import attrs
import numpy as np

from dtframework.arrays import Floats
from dtframework.nodes.shrinkage import shrunk, step_sizes
from dtframework.nodes.store import NodeStore
from dtframework.pruning.base import Pruner, Training
from dtframework.pruning.losses import Loss, smooth_loss, step_gains
from dtframework.pruning.nested import Prunings
from dtframework.pruning.subtrees import of_children
from dtframework.stopping import MinSamplesLeaf
from dtframework.support.parameters import number
from dtframework.tree import Tree


@attrs.frozen
class Damped(Pruner):
    """Scales the step in the prediction from a node to its child by `size / (size + strength)`, then cuts.

    This is hierarchical shrinkage (Agarwal, Tan, Ronen, Singh and Yu, 2022), but the step to a small branch has a
    small size: the node's rows, or four times the branch's if that is less. A step is worth the loss that it saves
    on the training rows, times the square of its scale. The loss is the criterion's, with the Brier score in place
    of a count of errors. Under squared error, the worth is thus how far the shrunk step moves the predictions.

    Attributes:
        strength: The size at which a step is halved.
        price: What a subtree must be worth, for each leaf that it adds, to be kept. The unit is the root's loss
            per row, such as the target's variance.
        min_rows: In a Builder, the fewest rows that a leaf is grown with.

    Examples:
        >>> import dtframework as dt
        >>> dt.Builder(pruner=Damped(strength=2)).build({"x": [1, 2], "y": [0.5, 8.5]}).predict({"x": [1, 2]})
        array([2.5, 6.5])
    """

    strength: float = attrs.field(default=0.0, validator=number(0))
    price: float = attrs.field(default=0.0, validator=number(0))
    min_rows: float = attrs.field(default=0.0, kw_only=True, validator=number(0))

    def simplify(self, tree: Tree, training: Training) -> Tree:
        """Replace every node's prediction and loss, and cut."""
        store, objective = tree.store, training.objective
        prunings = damped_prunings(store, step_worths(store, smooth_loss(store, objective)), self.strength)
        return self.cut(tree.with_store(shrunk(store, objective, self.strength)), prunings.cut(self.price))

    def build(self, training: Training) -> Tree:
        """Grow a tree with leaves of `min_rows`, and prune it."""
        return super().build(training.under(MinSamplesLeaf(self.min_rows)) if self.min_rows else training)


def step_worths(store: NodeStore, loss: Loss) -> Floats:
    """The loss that the unshrunk step to each node saves, in units of the root's loss per row."""
    root = store.summary.take(np.array([0]))
    return step_gains(store, loss) / (abs(loss(root, root.value)[0]) or 1) * root.evidence[0]  # type: ignore[no-any-return]


def damped_prunings(store: NodeStore, worths: Floats, strength: float) -> Prunings:
    """The prunings at all prices, given the `step_worths`."""
    sizes = step_sizes(store)
    scale = sizes / (sizes + strength) if strength else 1.0
    return Prunings.of(store, of_children(store, worths * scale**2))
