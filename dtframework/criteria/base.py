"""The interface of split criteria."""

import abc
from collections.abc import Callable
from typing import Any, ClassVar

import attrs
import numpy as np

from dtframework.arrays import Bools, Floats, Ints
from dtframework.data import Dataset, Feature, Schema, Task
from dtframework.errors import DataError
from dtframework.nodes.summary import Rows, Slotted, decide
from dtframework.registry import Strategy


@attrs.frozen(eq=False)
class Finalists:
    """The best split of each feature at each of some nodes. Arrays are `(nodes, features)` unless said.

    Attributes:
        features: The features.
        score: The criterion's score; `-inf` where a feature offers no split.
        n_values: How many distinct known values the feature has in the node.
        n_branches: How many branches the split has.
        log_tried: The natural logarithm of the number of splits that it was the best of.
        rows: `(nodes,)` how many rows each node holds.
        weight: `(nodes,)` their weight, as in `Frontier`: the evidence that a charge or a test may claim.
        sums: `(nodes, statistics)` each node's sums.
        groups: The splits' sums, in groups with the same number of branches; read them through `map`.
        above: The merit that `compare` gave each feature at the node's parent; 0 where there was no such search.
    """

    features: tuple[Feature, ...]
    score: Floats
    n_values: Ints
    n_branches: Ints
    log_tried: Floats
    rows: Floats
    weight: Floats
    sums: Floats
    groups: tuple[tuple[Ints, Floats, Floats], ...]
    above: Floats

    def map(self, formula: Callable[[Floats, Floats], Floats], fill: float = np.nan) -> Floats:
        """Apply `formula(children, left_out)` to every split, with `fill` where there is none.

        `children` is `(n, branches, statistics)`, as `score` saw it. `left_out` is `(n, statistics)`: the sums
        of the rows with a missing value that the policy did not place.
        """
        result = np.full(self.score.size, fill, float)
        for where, children, left_out in self.groups:
            result[where] = formula(children, left_out)
        return result.reshape(self.score.shape)

    def of(self, nodes: Ints) -> "Finalists":
        """The finalists of some of the nodes."""
        width, groups = len(self.features), []
        place = np.full(len(self.rows), -1)
        place[nodes] = np.arange(len(nodes))
        for where, children, left_out in self.groups:
            if (kept := place[where // width] >= 0).any():
                groups.append(
                    (place[where[kept] // width] * width + where[kept] % width, children[kept], left_out[kept])
                )
        by_node = ("score", "n_values", "n_branches", "log_tried", "rows", "weight", "sums", "above")
        return attrs.evolve(self, groups=tuple(groups), **{name: getattr(self, name)[nodes] for name in by_node})


class SplitCriterion(Strategy, abc.ABC):
    """Scores candidate splits from sums of per-row statistics. Only `score` is required.

    By default the statistics are class weights or, in regression, weight, sum and sum of squares.

    Attributes:
        task: The task that it serves. None means either, and `prepare` then returns a criterion for one.
        concave: Declares that the score is a weighted decrease in a concave, non-negative impurity (or is
            otherwise convex in a branch's sums), which lets the engine skip candidates that cannot win.
            A subclass that changes the formula has to declare it again.
        centred: Declares that shifting a numeric target only shifts the prediction. `statistics` then sees
            targets less their node's mean, which keeps sums of squares from cancelling.
        per_row: Whether the score is an average over the node's rows (a gain), not a total (a test statistic).
        rejects: Declares that `score` rejects some candidates, so that the best subsets left need not be a cut in
            `order`. All subsets of a few categories are then tried.
    """

    group = "criteria"
    task: ClassVar[Task | None] = "classification"
    concave: ClassVar[bool] = False
    centred: ClassVar[bool] = False
    per_row: ClassVar[bool] = True
    rejects: ClassVar[bool] = False

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if {"score", "impurity", "statistics"} & vars(cls).keys():
            for declaration in {"concave", "term"} - vars(cls).keys():
                setattr(cls, declaration, getattr(SplitCriterion, declaration))

    @abc.abstractmethod
    def score(self, parent: Floats, children: Floats) -> Floats:
        """Score a block of candidates; higher is better, and `-inf` rejects one.

        Args:
            parent: `(n, statistics)`, the sum of the children.
            children: `(n, branches, statistics)`. No branch is empty.

        Returns:
            `(n,)` scores.
        """

    @property
    def side_columns(self) -> tuple[str, ...]:
        """The columns, besides the target, that `statistics` reads. They are not features."""
        return ()

    def prepare(self, data: Dataset) -> "SplitCriterion":
        """Called once per build, to check the data or learn from it. Returns the criterion to use."""
        if data.target.ndim > 1 and not self.overrides("statistics"):
            raise DataError(
                f"{len(data.schema.targets)} targets were given ({', '.join(data.schema.targets)}), but this recipe "
                "predicts one. Grow a tree for each, or choose a criterion for several, such as 'multi_variance' "
                "from the dtframework-criteria package."
            )
        return self

    def statistics(self, rows: Rows) -> Floats | Slotted:
        """What each row adds to the sums, per unit of weight: `(rows, statistics)`, or a `Slotted`."""
        if rows.n_classes:
            return Slotted(rows.target, rows.n_classes)
        return np.array([np.ones(len(rows.target)), rows.target, rows.target**2]).T

    def weight(self, sums: Floats) -> Floats:
        """The weight of the rows behind `(..., statistics)` sums."""
        return sums[..., 0] if self.task == "regression" else sums.sum(axis=-1)

    def value(self, sums: Floats) -> Floats:
        """What nodes predict, `(nodes, outputs)`: class probabilities, or the mean.

        NaN says that the rows are too few to tell. A refit then uses the parent's value; in growth it is an error.
        """
        return (sums[:, 1:2] if self.task == "regression" else sums) / self.weight(sums)[:, None]

    def outputs(self, schema: Schema) -> tuple[str, ...]:
        """The names of a regression tree's outputs."""
        return schema.targets

    def loss(self, sums: Floats, value: Floats) -> Floats:
        """The total loss of predicting `value` for the rows behind `sums`: errors, or squared error."""
        if self.task == "regression":
            return np.maximum(sums[:, 2] - value[:, 0] * (2 * sums[:, 1] - value[:, 0] * sums[:, 0]), 0)
        return self.weight(sums) - sums[np.arange(len(sums)), decide(value, None)]

    def is_pure(self, sums: Floats, same_target: Bools) -> Bools:
        """Which nodes no split could improve. By default, those whose rows all have the same target."""
        return same_target

    def compare(self, finalists: Finalists) -> Floats:
        """The merit of each feature's best split, `(nodes, features)`. The highest wins; `-inf` never does."""
        return finalists.score

    def order(self, sums: Floats) -> Floats | None:
        """A key, the mean of some quantity over the rows, such that the best two subsets are a cut in its order.

        A concave criterion gives one only if a branch's weight and key are all that its score depends on.
        None means that there is no such key.
        """
        if self.concave and sums.shape[-1] == 2 and not self.overrides("statistics"):
            return sums[..., 1] / self.weight(sums)
        return None

    def term(self, count: Floats) -> Floats | None:
        """For an `ImpurityCriterion` whose impurity of `n` rows is `term(n) - sum(term(counts))` times some
        function of `n`: that term, 0 at 0. The engine then needs one step per row, however many classes there are."""
        return None

    @property
    def bounds(self) -> bool:
        """Whether `score`, given children that leave some of the parent's rows out, is at least the score
        with those rows placed in any way. That holds for a concave `ImpurityCriterion`."""
        return False

    def scale(self, sums: Floats) -> Floats:
        """The size of the terms in each node's scores. Scores within 1e-12 of it, or of their own, are ties."""
        return np.full(len(sums), float(self.task == "classification"))


class ImpurityCriterion(SplitCriterion):
    """A criterion that scores a split by the decrease in weighted impurity. Only `impurity` is required.

    Examples:
        >>> import attrs, dtframework as dt
        >>> @attrs.frozen
        ... class Error(dt.ImpurityCriterion):
        ...     def impurity(self, counts):
        ...         return 1 - counts.max(axis=-1) / counts.sum(axis=-1)
        >>> dt.Builder.id3(criterion=Error()).build(dt.datasets.weather()).root.feature
        'outlook'
    """

    @abc.abstractmethod
    def impurity(self, counts: Floats) -> Floats:
        """The impurity per row of `(..., statistics)` sums, with shape `(...)`."""

    def score(self, parent: Floats, children: Floats) -> Floats:
        """The parent's impurity less the weighted mean of the children's."""
        weight, impurity = self.weight(children), self.impurity(children)
        if np.shape(impurity) != weight.shape:
            raise ValueError(f"impurity gave shape {np.shape(impurity)} for counts of shape {children.shape}")
        remainder = np.einsum("nb,nb->n", weight, impurity) / self.weight(parent)
        return self.impurity(parent) - remainder  # type: ignore[no-any-return]

    @property
    def bounds(self) -> bool:
        """Rows added to a branch never lower its total of a concave, non-negative impurity."""
        return self.concave and type(self).score is ImpurityCriterion.score

    def scale(self, sums: Floats) -> Floats:
        """The nodes' impurity; in classification at least 1, as the terms are class shares."""
        return np.maximum(np.abs(self.impurity(sums)), super().scale(sums))


@attrs.frozen
class ByTask(SplitCriterion):
    """One criterion for classification and another for regression, chosen once the target is known."""

    classification: SplitCriterion
    regression: SplitCriterion
    task = None

    def prepare(self, data: Dataset) -> SplitCriterion:
        """The criterion for the data's task, prepared."""
        return (self.classification if data.schema.classes else self.regression).prepare(data)

    def score(self, parent: Floats, children: Floats) -> Floats:
        """The score of class counts. A tree is grown with the criterion that `prepare` returns."""
        return self.classification.score(parent, children)
