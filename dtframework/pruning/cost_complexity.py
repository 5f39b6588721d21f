"""CART's pruning."""

from typing import TYPE_CHECKING, Any, Literal

import attrs
import numpy as np

from dtframework.arrays import Floats
from dtframework.data import Dataset, with_copies
from dtframework.errors import StrategyError, blame
from dtframework.nodes.replay import summarise_all
from dtframework.nodes.store import NodeStore
from dtframework.nodes.summary import Summary
from dtframework.pruning.base import Grower, Pruner, Training
from dtframework.pruning.chance import most_splits
from dtframework.pruning.losses import (
    Losses,
    counts_errors,
    first_lowest,
    losses,
    smooth_loss,
    squared_losses,
    training_losses,
)
from dtframework.pruning.nested import Prunings, typical
from dtframework.support.parameters import number
from dtframework.tree import Tree
from dtframework.views.path_plot import plot_path
from dtframework.views.table import Records

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class PruningPath(Records):
    """A table with one row for each pruning, smallest first. Losses are shares of the root's training loss.

    The columns are `cp` (the lowest that gives this pruning), `splits`, `leaves` and `loss`; and after
    cross-validation `cv_loss` and its standard error, `cv_error`.

    Attributes:
        chosen: The position of the row that the pruner would choose, if it can tell.
    """

    chosen: int | None = None

    def plot(self, ax: "Axes | None" = None) -> "Figure":
        """Plot loss against size, on a new figure or on the axes given."""
        validated = [self[name] for name in ("cv_loss", "cv_error") if name in self.columns]
        return plot_path(self["leaves"], self["loss"], *validated, chosen=self.chosen, ylabel="relative loss", ax=ax)


@attrs.frozen
class CostComplexity(Pruner):
    """Keeps the smallest subtree that minimises loss / root's loss + cp * leaves.

    Breiman, Friedman, Olshen and Stone, *Classification and Regression Trees* (1984), chapters 3 and 10.
    The loss is the criterion's: errors, costs or squared error.

    Attributes:
        cp: The price of a leaf, as a share of the root's loss, as in rpart. If None, cross-validation chooses it.
        rule: `"min"` takes the lowest cross-validated loss; `"1se"` the smallest tree within one standard error of it.
            `"significant"` is `"min"`, but gives one leaf if the errors that a tree of classes saves could be chance,
            and few leaves if the evidence of an effect is weak.
        folds: How many folds.

    Examples:
        >>> import dtframework as dt
        >>> full = dt.Builder.cart(pruner=None).build(dt.datasets.penguins(), target="species")
        >>> CostComplexity(cp=0.1).prune(full).n_leaves
        3
    """

    cp: float | None = attrs.field(default=None, validator=attrs.validators.optional(number(0)))
    rule: Literal["min", "1se", "significant"] = attrs.field(default="significant", kw_only=True)
    folds: int = attrs.field(default=10, kw_only=True, validator=number(2, whole=True))

    def __attrs_post_init__(self) -> None:
        if self.rule not in ("min", "1se", "significant"):
            raise StrategyError(f"CostComplexity's rule must be 'min', '1se' or 'significant', not {self.rule!r}.")
        if self.cp is not None and self.rule == "1se":
            raise StrategyError("CostComplexity takes a cp, or a rule to choose one by, but not both.")

    def simplify(self, tree: Tree, training: Training) -> Tree:
        """Prune at `cp`, or at the step that cross-validation chooses."""
        prunings = _prunings(tree, training)
        if self.cp is not None:
            return self.cut(tree, prunings.cut(self.cp * _unit(tree)))
        steps = prunings.steps()
        chosen = self._cross_validate(tree, prunings, steps, training, errors=self.rule == "1se")[0]
        return self.cut(tree, prunings.cut(steps[chosen]))

    def path(self, source: Tree | Grower, data: Any = None, target: Any = None, **options: Any) -> PruningPath:
        """Every optimal pruning, from the smallest down to `cp` or to the whole tree, as a table like rpart's.

        Args:
            source: A tree; or a Builder, to grow an unpruned tree from `data` and cross-validate its prunings.
            data: With a Builder, the training rows.
            target: With a Builder, the target.
            **options: Further keywords of `Builder.build`.

        Examples:
            >>> import dtframework as dt
            >>> print(CostComplexity().path(dt.Builder.id3().build(dt.datasets.weather())))
              cp  splits  leaves  loss
            0.25       0       1     1
               0       3       5     0
        """
        if isinstance(source, Tree) != (data is None):
            raise StrategyError("Call path(tree), or to cross-validate, path(builder, data, target).")
        if isinstance(source, Tree):
            tree, training = source, Training.of(source)
        else:
            training = source.training(source.dataset(data, target, **options))
            tree = training.grow(training.data)
        store, unit = tree.store, _unit(tree)
        prunings = _prunings(tree, training)
        steps = prunings.steps((self.cp or 0) * unit)
        columns = {
            "cp": steps / unit,
            "splits": prunings.added_up(np.ones(len(store)), steps).astype(int),
            "leaves": prunings.leaves(steps).astype(int),
            "loss": prunings.loss(training_losses(store, lambda: training.objective), steps) / unit,
        }
        chosen = None if self.cp is None else len(steps) - 1
        if training.has_data:
            with blame(self):
                best, loss, error = self._cross_validate(tree, prunings, steps, training, errors=True)
            columns |= {"cv_loss": loss, "cv_error": error}
            chosen = best if chosen is None else chosen
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        path = PruningPath(dict(zip(columns, row, strict=True)) for row in rows)
        path.chosen = chosen
        return path

    def _cross_validate(
        self, tree: Tree, own: Prunings, steps: Floats, training: Training, errors: bool
    ) -> tuple[int, Floats, Floats]:
        """The chosen step; each step's held-out loss, as a share of the root's; and if `errors`, its standard error."""
        objective, weight, unit = training.objective, tree.root.weight, _unit(tree)
        smooth, data = smooth_loss(tree.store, objective), with_copies(training.data)

        def score(grown: Tree, held: Dataset) -> Floats:
            store, found = grown.store, np.zeros((6, len(steps)))
            prunings, seen = _prunings(grown, training), summarise_all(store, objective, held, held_out=True)
            alphas = typical(steps) * (grown.root.weight / weight)  # The same price per row.
            found[0], found[1] = seen.weight[0] / weight, seen.evidence[0]
            found[2] = prunings.loss(losses(store, seen, objective.loss), alphas) / unit
            if errors:
                found[3] = prunings.loss(squared_losses(store, objective, held, unit), alphas)
            if self.rule == "significant" and counts_errors(store):
                found[4] = prunings.loss(_squared_harm(store, seen, unit), alphas)
            found[5] = found[2] if smooth == objective.loss else prunings.loss(losses(store, seen, smooth), alphas)
            return found

        if not (scores := attrs.evolve(training, data=data).cross_validate(self.folds, score)):
            return 0, np.zeros(len(steps)), np.zeros(len(steps))
        share, rows, loss, squares, harm, _ = np.sum(scores, axis=0)  # With a time, only a share is held out.
        error, best = np.sqrt(np.maximum(squares - loss * loss / rows, 0)), first_lowest(loss)
        if self.rule == "1se":
            best = first_lowest(loss, error[best])
        elif self.rule == "significant":
            most = most_splits(tree.store, training, np.array(scores)[:, 5], rows[0])
            best = first_lowest(loss[own.splits(steps) <= most])
            # On noise a tree mends as many of one leaf's errors as it adds, so its lead has twice their variance.
            best = 0 if loss[0] - loss[best] <= 2 * np.sqrt(2 * max(harm[best], 0)) else best
        return best, loss / share, error / share


def _squared_harm(store: NodeStore, seen: Summary, unit: float) -> Losses:
    """The sum of squares of what each node's class costs more than the root's, over the rows where it does."""
    costs = (1 - np.eye(len(store.schema.classes)) if store.costs is None else store.costs).T
    harm = np.maximum(costs[store.label] - costs[store.label[0]], 0)
    row_weight = seen.weight[0] / seen.evidence[0]
    return Losses((seen.weighted_counts / unit * harm**2).sum(axis=1) * (row_weight / unit), np.zeros(len(store)))


def _prunings(tree: Tree, training: Training) -> Prunings:
    return Prunings.of(tree.store, training_losses(tree.store, lambda: training.objective).gains(tree.store))


def _unit(tree: Tree) -> float:
    """The loss that `cp` is a share of."""
    return abs(float(tree.store.summary.loss[0])) or 1.0
