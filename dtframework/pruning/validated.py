"""The default's pruner: how much to shrink and to cut is learnt from the data."""

import functools

import attrs
import numpy as np

from dtframework import registry
from dtframework.arrays import Floats, lengths
from dtframework.data import Dataset, with_copies
from dtframework.nodes.replay import summarise_all
from dtframework.nodes.shrinkage import shrunk_values, step_sizes
from dtframework.nodes.store import NodeStore
from dtframework.nodes.summary import Objective
from dtframework.pruning.base import Pruner, Training
from dtframework.pruning.damped import Damped, damped_prunings, step_worths
from dtframework.pruning.losses import Loss, first_lowest, losses, smooth_loss
from dtframework.support.parameters import number
from dtframework.support.tolerance import SLACK
from dtframework.tree import Tree

_STRENGTHS = np.append(0, 2.0 ** np.arange(-1, 10))
_LEAST_CLASS_STRENGTH = 2.0
_PRICES = np.append(2.0 ** np.arange(40, -24, -0.5), 0)
_SIZE_PENALTY = 0.005
_NOISE_PENALTY = 2.5
_ENOUGH_HELD_OUT = 20_000
_TOO_FEW_TO_PRUNE = 10
_TOO_FEW_TO_VALIDATE_CLASSES = 30


@attrs.frozen
class Validated(Pruner):
    """`Damped`, with the strength and price that cross-validation supports. `Tree.recipe["chosen"]` names them.

    The pair with the lowest `loss * (1 + (0.06 * skill + 0.5 / rows) * ln(leaves))` wins. Here `loss` is that of the
    held-out `rows`, and `skill` is the share of a single leaf's loss that it saves. So a larger tree must add a
    share of what the tree explains, however little that is, and more than noise does.

    For classes the strength is at least 2, so that no probability is 0. Every split that changes a prediction is
    kept in a tree of fewer than ten rows, and in one whose leaves are all pure and hold two rows or more (for
    classes, five). Other trees of classes get `Damped(4, 0.5)` below 30 rows. In a Builder, copies of a row count
    as one row.

    Attributes:
        folds: How many folds. On large data only the first are used, until 20,000 rows have been held out.

    Examples:
        >>> import dtframework as dt
        >>> tree = dt.Builder.cart(pruner=Validated()).build(dt.datasets.penguins(), target="species")
        >>> sorted(tree.recipe["chosen"]["parameters"])
        ['min_rows', 'price', 'strength']
    """

    folds: int = attrs.field(default=5, validator=number(2, whole=True))

    def simplify(self, tree: Tree, training: Training) -> Tree:
        """Prune with what `choose` gives."""
        return self.choose(tree, training).checked(tree, training)

    def build(self, training: Training) -> Tree:
        """Grow and prune. The recipe gets the choice, and the `shrinkage` that `Tree.refit` applies again."""
        training = attrs.evolve(training, data=with_copies(training.data))
        tree = training.grow(training.data)
        chosen = self.choose(tree, training)
        pruned = chosen.checked(tree, training)
        if min_rows := _min_rows(pruned.store, chosen.strength):
            chosen = attrs.evolve(chosen, min_rows=min_rows)
            pruned = chosen.build(training)
        return Tree(pruned.store, tree.recipe | {"chosen": registry.describe(chosen), "shrinkage": chosen.strength})

    def choose(self, tree: Tree, training: Training) -> Damped:
        """The pruner for a grown tree."""
        least, rows = _LEAST_CLASS_STRENGTH if tree.classes else 0.0, tree.root.rows / SLACK
        objective, loss_of = training.objective, smooth_loss(tree.store, training.objective)
        if not tree.depth or rows < _TOO_FEW_TO_PRUNE or _is_exact(tree.store, loss_of):
            return Damped(least)
        if tree.classes and rows < _TOO_FEW_TO_VALIDATE_CLASSES:
            return Damped(4.0, 0.5)
        strengths = _STRENGTHS[least <= _STRENGTHS]
        score = functools.partial(_score, objective, loss_of, strengths)
        if not (scores := training.cross_validate(self.folds, score, enough=_ENOUGH_HELD_OUT)):
            return Damped(least)
        loss, leaves, held_out = np.sum(scores, axis=0)
        if not least and loss[0, -1] <= loss.min():  # Neither shrinking nor cutting helps, so there is no noise.
            return Damped()
        skill = np.maximum(loss[0, 0] - loss, 0) / (abs(loss[0, 0]) or 1)  # The highest price leaves only the root.
        size = np.log(leaves / len(scores))
        penalty = np.abs(loss) * (_SIZE_PENALTY * np.sqrt(skill) * size**2 + _NOISE_PENALTY * np.sqrt(size) / held_out)
        # The whole tree's splits cross a price at other points than a fold's, so neighbouring prices are averaged.
        padded = np.pad(loss + penalty, ((0, 0), (1, 1)), "edge")
        strength, price = divmod(first_lowest((padded[:, :-2] + padded[:, 1:-1] + padded[:, 2:]).ravel()), len(_PRICES))
        return Damped(float(strengths[strength]), float(_PRICES[price]))


def _score(objective: Objective, loss: Loss, strengths: Floats, grown: Tree, held: Dataset) -> Floats:
    """One fold's held-out loss, leaves and held-out rows, each `(strengths, prices)`."""
    store, found = grown.store, np.empty((3, len(strengths), len(_PRICES)))
    seen = summarise_all(store, objective, held, held_out=True)
    worths, sizes = step_worths(store, loss), step_sizes(store)
    for at, strength in enumerate(strengths):
        prunings, value = damped_prunings(store, worths, strength), shrunk_values(store, strength, sizes)
        found[0, at] = prunings.loss(losses(store, seen, loss, value), _PRICES)
        found[1, at] = prunings.leaves(_PRICES)
    found[2] = seen.evidence[0]
    return found


_D = 3


def _min_rows(store: NodeStore, strength: float) -> float:
    """The leaf size to grow a regression tree again with, if some leaves owe too much to their ancestors; else 0.

    A least size would rule out every split that has a branch for a rare category, and perhaps a forced one.
    """
    summary, least = store.summary, min(strength / _D, 10)
    if store.schema.classes or store.forced.any() or lengths(store.child_start).max() > 2:
        return 0.0
    min_rows = float(np.ceil(least * summary.rows[0] / summary.evidence[0] * SLACK))
    return min_rows if summary.rows.min() < min_rows * SLACK else 0.0


def _is_exact(store: NodeStore, loss: Loss) -> bool:
    """Whether every leaf is pure, and not just because the rows that disagree were each given a leaf."""
    leaves = store.summary.take(store.is_leaf.nonzero()[0])
    if store.schema.classes:
        return bool((np.count_nonzero(leaves.counts, axis=1) <= 1).all() and leaves.evidence.min() >= 5 * SLACK)
    at_root = loss(leaves, np.broadcast_to(store.summary.value[0], leaves.value.shape))
    return bool(not leaves.deviation.any() and at_root[leaves.evidence < 2 * SLACK].sum() <= 0.01 * at_root.sum())
