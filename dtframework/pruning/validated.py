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
from dtframework.pruning.chance import chance_gain, most_splits
from dtframework.pruning.damped import Damped, damped_prunings, step_worths
from dtframework.pruning.exact import exact_on_a_grid, is_exact
from dtframework.pruning.losses import Loss, first_lowest, losses, smooth_loss
from dtframework.pruning.subtrees import of_children
from dtframework.stopping import MinSamplesLeaf, MinSamplesSplit
from dtframework.support.parameters import number
from dtframework.support.tolerance import SLACK
from dtframework.tree import Tree

_STRENGTHS = np.append(0, 2.0 ** np.arange(-1, 10))
_PRICES = np.append(2.0 ** np.arange(40, -24, -0.5), 0)  # The first is beyond the worth of any split.
_LEAF_SIZES = 0.0, 6.0, 12.0, 24.0
_ENOUGH_HELD_OUT = 20_000
_SMALL_NODE = 20
_LUCK = 2  # A gain of so many rows' loss says little.


@attrs.frozen
class Validated(Pruner):
    """`Damped`, with the strength and price that cross-validation supports. `Tree.recipe["chosen"]` names them.

    The pair with the lowest `loss * (1 + 0.005 * sqrt(skill) * size**2)` wins. Here `loss` is that of the held-out
    rows, `skill` is the share of a single leaf's loss that it saves, and `size` is the logarithm of the number of
    leaves. That keeps a tree readable, but never hides a weak effect. A tree must save the loss of two rows to have
    any split, and that of `sqrt(k)` rows to have `k` leaves of classes with under three rows. It never has more splits
    than the evidence of an effect allows, so noise gets few or none.

    For classes the strength is at least 2, so that no probability is 0. Tables without noise, and those of fewer than
    ten rows, keep every split that changes a prediction. Other tables of classes, below 30 rows, get a strength of 4
    and the lowest price from 0.5 that leaves at most two splits for each class.

    Copies of a row count as one row. In a Builder, a regression tree is grown again if it has leaves so small that
    shrinking would move them far from their own rows, or that outliers win them.

    Attributes:
        folds: How many folds. On large data only the first are used, until 20,000 rows have been held out.
            Where one fold is enough, nodes of under 20 rows are not split unless they hold most of the loss.

    Examples:
        >>> import dtframework as dt
        >>> tree = dt.Builder.cart(pruner=Validated()).build(dt.datasets.penguins(), target="species")
        >>> sorted(tree.recipe["chosen"]["parameters"])
        ['min_rows', 'price', 'strength']
    """

    folds: int = attrs.field(default=5, validator=number(2, whole=True))

    def simplify(self, tree: Tree, training: Training) -> Tree:
        """Prune with what `choose` gives."""
        if training.has_data and (data := with_copies(training.data)).copies is not None:
            # The tree may have been grown with every copy counted as evidence.
            evidence = summarise_all(tree.store, training.objective, data).evidence
            tree = tree.with_store(attrs.evolve(tree.store, summary=tree.store.summary._replace(evidence=evidence)))
            training = attrs.evolve(training, data=data)
        return self.choose(tree, training).checked(tree, training)

    def build(self, training: Training) -> Tree:
        """Grow and prune. The recipe gets the choice, and the `shrinkage` that `Tree.refit` applies again."""
        training = attrs.evolve(training, data=with_copies(training.data))
        if training.data.frequency.sum() >= _ENOUGH_HELD_OUT * self.folds:
            # Small nodes take most of the time and are nearly always pruned. They are split if they hold the loss.
            tree = self._build(training.under(MinSamplesSplit(_SMALL_NODE)))
            leaves = tree.store.summary.take(tree.store.is_leaf.nonzero()[0])
            if leaves.loss[leaves.rows < _SMALL_NODE].sum() <= leaves.loss.sum() / 2:
                return tree
        return self._build(training)

    def _build(self, training: Training) -> Tree:
        tree = training.grow(training.data)
        exact = exact_on_a_grid(tree, training)
        tree, chosen = (exact, _whole(tree)) if exact else (tree, self.choose(tree, training, may_regrow=True))
        pruned = chosen.build(training) if chosen.min_rows else chosen.checked(tree, training)
        if (min_rows := _min_rows(pruned.store, chosen.strength, training.data)) > chosen.min_rows:
            chosen = attrs.evolve(chosen, min_rows=min_rows)
            pruned = chosen.build(training)
        return Tree(pruned.store, tree.recipe | {"chosen": registry.describe(chosen), "shrinkage": chosen.strength})

    def choose(self, tree: Tree, training: Training, may_regrow: bool = False) -> Damped:
        """The pruner for a grown tree. If it `may_regrow` the tree, leaves too large for outliers are tried too."""
        store, whole, rows = tree.store, _whole(tree), tree.root.rows / SLACK
        if not tree.depth or rows < 10 or is_exact(store, training):
            return whole
        loss = smooth_loss(store, training.objective)
        if tree.classes and rows < 30:  # Too few to validate.
            splits = damped_prunings(store, step_worths(store, loss), 4.0).splits(_PRICES)
            return Damped(4.0, float(_PRICES[splits <= 2 * len(tree.classes)].min().clip(0.5)))
        strengths, found = _STRENGTHS[whole.strength <= _STRENGTHS], []
        score = functools.partial(_score, training.objective, loss, strengths)
        # If a prediction's chance gain is a small part of the loss, outliers hold the rest and can win small leaves.
        has_outliers = may_regrow and _allows_least_size(store) and chance_gain(store, training.objective) < 0.5
        for min_rows in _LEAF_SIZES if has_outliers else [0.0]:
            limited = training.under(MinSamplesLeaf(min_rows)) if min_rows else training
            if scores := limited.cross_validate(self.folds, score, enough=_ENOUGH_HELD_OUT):
                final = limited.grow(training.data).store if min_rows else store
                lowest, best = _best(final, training, strengths, scores)
                found.append((lowest, attrs.evolve(best, min_rows=min_rows)))
        return min(found, key=lambda pair: pair[0])[1] if found else whole


def _whole(tree: Tree) -> Damped:
    """The pruner that changes least."""
    return Damped(2.0 if tree.classes else 0.0)


def _score(objective: Objective, loss: Loss, strengths: Floats, grown: Tree, held: Dataset) -> Floats:
    """One fold's held-out loss, leaves and held-out rows, each `(strengths, prices)`."""
    store, found = grown.store, np.empty((3, len(strengths), len(_PRICES)))
    seen = summarise_all(store, objective, held, held_out=True)
    worths, sizes = step_worths(store, loss), step_sizes(store)
    for at, strength in enumerate(strengths):
        prunings = damped_prunings(store, worths, strength)
        found[0, at] = prunings.loss(losses(store, seen, loss, shrunk_values(store, strength, sizes)), _PRICES)
        found[1, at] = prunings.leaves(_PRICES)
    found[2] = seen.evidence[0]
    return found


def _best(store: NodeStore, training: Training, strengths: Floats, scores: list[Floats]) -> tuple[float, Damped]:
    """The lowest penalised loss over all folds, and the pruner that gives it, for the final tree in `store`."""
    loss, leaves, rows = np.sum(scores, axis=0)
    single, whole, luck = loss[0, 0], loss[0, -1], _LUCK * abs(loss[0, 0]) / rows[0, 0]
    # If whole trees do best, there is no noise. Classes then leave only the errors along their borders.
    if whole < single and whole <= (min(loss.min() + luck, single / 20) if store.schema.classes else loss.min()):
        return float(whole), Damped(float(strengths[0]))
    chance = chance_gain(store, training.objective)
    skill, size = np.maximum(single - loss, 0) / (abs(single) or 1), np.log(leaves / len(scores))
    penalised = loss + np.abs(loss) * 0.005 * np.sqrt(skill * min(chance, 1)) * size**2
    # The final tree loses its splits at other prices than a fold's tree does, so neighbouring prices are averaged.
    padded = np.pad(penalised, ((0, 0), (1, 1)), "edge")
    penalised, total = (padded[:, :-2] + penalised + padded[:, 2:]) / 3, np.full(loss.shape, np.inf)
    most = most_splits(store, training, np.array([fold[0].ravel() for fold in scores]), rows[0, 0])
    worths = step_worths(store, smooth_loss(store, training.objective))
    has_tiny_leaf = of_children(store, np.isin(np.rint(store.summary.evidence), (1, 2)) & bool(store.schema.classes))
    for at in penalised.min(axis=1).argsort():
        if penalised[at].min() < total.min() + luck:  # Or else this strength cannot win, whatever the final tree.
            prunings = damped_prunings(store, worths, strengths[at])
            splits, tiny = prunings.splits(_PRICES), prunings.added_up(has_tiny_leaf, _PRICES)
            margin = luck * (chance * (splits > 0) + np.sqrt(tiny) / 2)
            total[at] = np.where(splits > most, np.inf, penalised[at] + margin)
    strength, price = divmod(first_lowest(total.ravel()), len(_PRICES))
    return float(total[strength, price]), Damped(float(strengths[strength]), float(_PRICES[price]))


def _min_rows(store: NodeStore, strength: float, data: Dataset) -> float:
    """A leaf size at which a leaf's own rows outweigh its ancestors, if a regression tree has smaller ones; else 0."""
    if store.schema.classes or not _allows_least_size(store):
        return 0.0
    rows = min(strength / 2 - 1, 10) * (1 if data.copies is None else float(data.copies.mean()))
    return rows if rows > 1 and store.summary.rows.min() < rows * SLACK else 0.0


def _allows_least_size(store: NodeStore) -> bool:
    """A least size would rule out every split with a branch for a rare category, and perhaps a forced split."""
    return not store.forced.any() and bool(lengths(store.child_start).max() <= 2)
