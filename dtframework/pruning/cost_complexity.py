"""CART's pruning."""

from typing import TYPE_CHECKING, Any, Literal

import attrs
import numpy as np

from dtframework.arrays import Floats
from dtframework.errors import StrategyError, blame
from dtframework.parameters import number
from dtframework.pruning.base import Grower, Pruner, Training
from dtframework.pruning.losses import first_lowest, held_out_losses, squared_losses
from dtframework.pruning.sequence import Sequence, typical
from dtframework.pruning.subtrees import of_children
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
        folds: How many folds.

    Examples:
        >>> import dtframework as dt
        >>> full = dt.Builder.cart(pruner=None).build(dt.datasets.penguins(), target="species")
        >>> CostComplexity(cp=0.1).prune(full).n_leaves
        3
    """

    cp: float | None = attrs.field(default=None, validator=attrs.validators.optional(number(0)))
    rule: Literal["min", "1se"] = attrs.field(default="min", kw_only=True)
    folds: int = attrs.field(default=10, kw_only=True, validator=number(2, whole=True))

    def __attrs_post_init__(self) -> None:
        if self.rule not in ("min", "1se"):
            raise StrategyError(f"CostComplexity's rule must be 'min' or '1se', not {self.rule!r}.")
        if self.cp is not None and self.rule != "min":
            raise StrategyError("CostComplexity takes a cp, or a rule to choose one by, but not both.")

    def simplify(self, tree: Tree, training: Training) -> Tree:
        """Prune at `cp`, or at the step that cross-validation chooses."""
        sequence = Sequence.of(tree.store, lambda: training.objective)
        if self.cp is not None:
            return self.cut(tree, sequence.cut(self.cp * _unit(tree)))
        steps = sequence.steps()
        loss, error = self._cross_validate(tree, steps, training, errors=self.rule == "1se")
        return self.cut(tree, sequence.cut(steps[self._choose(loss, error)]))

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
        sequence = Sequence.of(store, lambda: training.objective)
        steps, filled = sequence.steps((self.cp or 0) * unit), (store.summary.rows > 0) * 1.0
        columns = {
            "cp": steps / unit,
            "splits": sequence.added_up(np.ones(len(store)), steps).astype(int),
            "leaves": (1 + sequence.added_up(of_children(store, filled) - filled, steps)).astype(int),
            "loss": sequence.loss(sequence.losses, steps) / unit,
        }
        chosen = None if self.cp is None else len(steps) - 1
        if training.has_data:
            with blame(self):
                loss, error = self._cross_validate(tree, steps, training, errors=True)
            columns |= {"cv_loss": loss / unit, "cv_error": error / unit}
            chosen = self._choose(loss, error) if chosen is None else chosen
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        path = PruningPath(dict(zip(columns, row, strict=True)) for row in rows)
        path.chosen = chosen
        return path

    def _choose(self, loss: Floats, error: Floats) -> int:
        return first_lowest(loss, error[first_lowest(loss)] if self.rule == "1se" else 0.0)

    def _cross_validate(self, tree: Tree, steps: Floats, training: Training, errors: bool) -> tuple[Floats, Floats]:
        """Each step's total loss over the folds and, if `errors`, its standard error from the rows' losses."""
        total, squares = np.zeros((2, len(steps)))
        for grown, held in training.folds(self.folds):
            fold = Sequence.of(grown.store, lambda: training.objective)
            alphas = typical(steps) * (grown.root.weight / tree.root.weight)  # The same price per row.
            total += fold.loss(held_out_losses(grown.store, training.objective, held), alphas)
            if errors:
                squares += fold.loss(squared_losses(grown.store, training.objective, held), alphas)
        if not errors:
            return total, squares
        return total, np.sqrt(np.maximum(squares - total * (total / tree.store.summary.evidence[0]), 0))


def _unit(tree: Tree) -> float:
    """The loss that `cp` is a share of."""
    return abs(float(tree.store.summary.loss[0])) or 1.0
