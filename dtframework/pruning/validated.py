"""The default's pruner: how much to shrink and to cut is learnt from the data."""

import functools

import attrs
import numpy as np

from dtframework import registry
from dtframework.arrays import Floats, lengths
from dtframework.data import Dataset, with_copies
from dtframework.data.ordering import Identical
from dtframework.data.partitioned import by_block
from dtframework.data.parts import add_arrays
from dtframework.nodes.replay import summarise_all
from dtframework.nodes.shrinkage import shrunk_values, step_sizes
from dtframework.nodes.store import NodeStore
from dtframework.nodes.summary import Objective
from dtframework.pruning.base import Pruner, Training
from dtframework.pruning.chance import chance_gain
from dtframework.pruning.damped import Damped, damped_prunings, step_worths
from dtframework.pruning.losses import Loss, first_lowest, losses, smooth_loss
from dtframework.pruning.outliers import Outliers
from dtframework.stopping import MinSamplesLeaf, MinSamplesSplit
from dtframework.support.parameters import number
from dtframework.support.tolerance import SLACK
from dtframework.tree import Tree

_STRENGTHS = np.append(0, 2.0 ** np.arange(-1, 10))
_PRICES = np.append(2.0 ** np.arange(40, -24, -0.5), 0)  # The first is beyond the worth of any split.
_ENOUGH_HELD_OUT = 20_000
_SMALL_NODE = 20


@attrs.frozen
class Validated(Pruner):
    """`Damped`, with the strength and price that cross-validation supports. `Tree.recipe["chosen"]` names them.

    The pair with the lowest `loss * (1 + 0.005 * sqrt(skill) * size**2 + by_chance / rows)` wins. Here `loss`
    is that of the held-out `rows`, `skill` is the share of a single leaf's loss that it saves, and `size` is the
    logarithm of the number of leaves. The first penalty keeps a tree readable, but never hides a weak effect.
    The second is `2.5 * sqrt(size)`, about what the best tree gains on noise. So that a lucky gain buys few leaves,
    `2 * size * max(size - 1, 0) * exp(-skill * rows / 10)` is added to it.

    For classes the strength is at least 2, so that no probability is 0. Tables without noise, and those of fewer than
    ten rows, keep every split that changes a prediction. Other tables of classes get `Damped(4, 0.5)` below 30 rows.

    Copies of a row count as one row. In a Builder, a regression tree is grown again if it has leaves so small that
    shrinking would move them far from their own rows; or if, under a criterion that needs the rows, leaves too large
    for outliers to win do better on held-out rows.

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
        chosen = self.choose(tree, training, may_regrow=True)
        pruned = chosen.build(training) if chosen.min_rows else chosen.checked(tree, training)
        if (min_rows := _min_rows(pruned.store, chosen.strength, training.data)) > chosen.min_rows:
            chosen = attrs.evolve(chosen, min_rows=min_rows)
            pruned = chosen.build(training)
        return Tree(pruned.store, tree.recipe | {"chosen": registry.describe(chosen), "shrinkage": chosen.strength})

    def choose(self, tree: Tree, training: Training, may_regrow: bool = False) -> Damped:
        """The pruner for a grown tree. If it `may_regrow` the tree, leaves too large for outliers are tried too."""
        least, rows = 2.0 if tree.classes else 0.0, tree.root.rows / SLACK
        loss = smooth_loss(tree.store, training.objective)
        # Pure leaves prove nothing if rows are related, as each leaf may hold one patient or one week.
        related = training.has_data and (training.data.groups is not None or training.data.time is not None)
        if not tree.depth or rows < 10 or (not related and _is_exact(tree.store, loss, training)):
            return Damped(least)
        if tree.classes and rows < 30:
            return Damped(4.0, 0.5)
        strengths = _STRENGTHS[least <= _STRENGTHS]
        score = functools.partial(_score, training.objective, loss, strengths)
        outliers, found = Outliers.of(tree.store, training.objective), []
        chance = max(outliers.ordinary, chance_gain(tree.store, training.objective))
        safe = outliers.safe_rows if may_regrow and _allows_least_size(tree.store) else 0.0
        for min_rows in sorted({0.0, safe, 2 * safe}):
            limited = training.under(MinSamplesLeaf(min_rows)) if min_rows else training
            if scores := limited.cross_validate(self.folds, score, enough=_ENOUGH_HELD_OUT):
                lowest, best = _best(strengths, scores, outliers.ordinary, chance)
                found.append((lowest, attrs.evolve(best, min_rows=min_rows)))
        return min(found, key=lambda pair: pair[0])[1] if found else Damped(least)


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


def _best(strengths: Floats, scores: list[Floats], ordinary: float, chance: float) -> tuple[float, Damped]:
    """The lowest penalised loss over all folds, and its pair.

    The penalty for size scales with the `ordinary` share of the loss, that for noise with a leaf's gain by `chance`.
    """
    loss, leaves, rows = np.sum(scores, axis=0)
    if not strengths[0] and loss[0, -1] <= loss.min() < loss[0, 0]:  # Whole trees do best, so there is no noise.
        return float(loss.min()), Damped()
    skill, size = np.maximum(loss[0, 0] - loss, 0) / (ordinary * abs(loss[0, 0]) or 1), np.log(leaves / len(scores))
    if (skill * rows).max() > 20 * chance:  # With so clear an effect, the root's rows say little about the noise.
        chance = ordinary
    by_chance = 2.5 * np.sqrt(size) + 2 * size * np.maximum(size - 1, 0) * np.exp(-skill * rows / 10)
    penalised = loss + np.abs(loss) * (ordinary * 0.005 * np.sqrt(skill) * size**2 + chance * by_chance / rows)
    # The final tree loses its splits at other prices than a fold's tree does, so neighbouring prices are averaged.
    padded = np.pad(penalised, ((0, 0), (1, 1)), "edge")
    strength, price = divmod(first_lowest((padded[:, :-2] + penalised + padded[:, 2:]).ravel()), len(_PRICES))
    return float(penalised[strength, price]), Damped(float(strengths[strength]), float(_PRICES[price]))


def _min_rows(store: NodeStore, strength: float, data: Dataset) -> float:
    """A leaf size at which a leaf's own rows outweigh its ancestors, if a regression tree has smaller ones; else 0."""
    if store.schema.classes or not _allows_least_size(store):
        return 0.0
    rows = min(strength / 2 - 1, 10) * (1 if data.copies is None else float(data.copies.mean()))
    return rows if rows > 1 and store.summary.rows.min() < rows * SLACK else 0.0


def _allows_least_size(store: NodeStore) -> bool:
    """A least size would rule out every split with a branch for a rare category, and perhaps a forced split."""
    return not store.forced.any() and bool(lengths(store.child_start).max() <= 2)


def _is_exact(store: NodeStore, loss: Loss, training: Training) -> bool:
    """Whether every leaf is pure, and not just because the rows that disagree were each given a leaf."""
    leaves = store.summary.take(store.is_leaf.nonzero()[0])
    if np.count_nonzero(leaves.counts, axis=1).max() > 1 or leaves.deviation.any():
        return False
    if store.schema.classes:
        are_large = leaves.evidence.min() >= 5 * SLACK
    else:
        at_root = loss(leaves, np.broadcast_to(store.summary.value[0], leaves.value.shape))
        are_large = at_root[leaves.evidence < 2 * SLACK].sum() <= 0.01 * at_root.sum()
    return bool(are_large or (training.has_data and _is_mostly_repeated(training.data)))


def _is_mostly_repeated(data: Dataset) -> bool:
    """Whether nine rows in ten have been observed more than once. Copies are one observation."""

    def seen_once(part: Dataset) -> Floats:
        order, start, _ = Identical.of(part).whatever_the_weight(part)
        observed = part.frequency if part.copies is None else part.frequency / part.copies
        times = np.add.reduceat(observed[order], start[:-1])
        return np.array([np.count_nonzero(times < 1.5), times.sum()])

    once, observations = by_block(data).parts.reduce(seen_once, add_arrays)
    return bool(once <= observations / 10)
