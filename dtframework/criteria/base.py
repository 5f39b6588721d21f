"""The interface of split criteria."""

import abc
import functools
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import attrs
import numpy as np

from dtframework.arrays import Floats, Ints, filled, sum_last
from dtframework.criteria.fitness import check_targets
from dtframework.data import Dataset, Feature
from dtframework.nodes.context import NodeContext
from dtframework.nodes.measure import NodeMeasure
from dtframework.registry import Strategy
from dtframework.support.inheritance import owner, withdraw

if TYPE_CHECKING:
    from dtframework.splitters.base import ValueSums
    from dtframework.stopping.base import Candidates


@attrs.frozen(eq=False, slots=False)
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
        list_groups: Gives `groups`.
        context: What the nodes inherit from their paths.
        tables: Fetches sums by value; read them through `by_value`.
    """

    features: tuple[Feature, ...]
    score: Floats
    n_values: Ints
    n_branches: Ints
    log_tried: Floats
    rows: Floats
    weight: Floats
    sums: Floats
    list_groups: Callable[[], Iterable[tuple[Ints, Floats, Floats]]]
    context: NodeContext
    tables: Callable[[Ints, Callable[["ValueSums", bool], None]], None]
    _nodes: Ints | None = None

    @functools.cached_property
    def groups(self) -> tuple[tuple[Ints, Floats, Floats], ...]:
        """The splits' sums, in groups with the same number of branches; read them through `map`."""
        return tuple(self.list_groups())

    @property
    def above(self) -> Floats:
        """The merit that `compare` gave each feature at the node's parent; 0 where there was no such search."""
        return self.context.above

    def map(self, formula: Callable[[Floats, Floats], Floats], fill: float = np.nan) -> Floats:
        """Apply `formula(children, left_out)` to every split, with `fill` where there is none.

        `children` is `(n, branches, statistics)`, as `score` saw it. `left_out` is `(n, statistics)`: the sums
        of the rows with a missing value that the policy did not place.
        """
        result = np.full(self.score.size, fill, float)
        for where, children, left_out in self.groups:
            result[where] = formula(children, left_out)
        return result.reshape(self.score.shape)

    def by_value(self, formula: Callable[["ValueSums", bool], Floats], shape: tuple[int, ...] = ()) -> Floats:
        """Apply `formula(table, categorical)` to the sums by value of every feature, which takes a pass over the rows.

        Each `table` holds some items, whose features are all `categorical` or all ordered. `table.node` indexes these
        finalists. The formula gives `(items, *shape)` numbers, and may be called on several threads.

        Returns:
            `(nodes, features, *shape)`, with NaN where a feature has only one value or was not searched.
        """
        result = np.full((*self.score.shape, *shape), np.nan)
        nodes = np.arange(len(self.rows)) if self._nodes is None else self._nodes

        def visit(table: "ValueSums", categorical: bool) -> None:
            table = table._replace(node=nodes.searchsorted(table.node))
            result[table.node, table.feature] = formula(table, categorical)

        self.tables(nodes, visit)
        return result

    def of(self, nodes: Ints) -> "Finalists":
        """The finalists of some of the nodes, which ascend."""
        width, groups = len(self.features), []
        place = np.full(len(self.rows), -1)
        place[nodes] = np.arange(len(nodes))
        for where, children, left_out in self.groups:
            if (kept := place[where // width] >= 0).any():
                groups.append(
                    (place[where[kept] // width] * width + where[kept] % width, children[kept], left_out[kept])
                )
        by_node = ("score", "n_values", "n_branches", "log_tried", "rows", "weight", "sums")
        taken = {name: getattr(self, name)[nodes] for name in by_node}
        taken["nodes"] = nodes if self._nodes is None else self._nodes[nodes]
        return attrs.evolve(self, list_groups=lambda: groups, context=self.context.take(nodes), **taken)


class SplitScorer(abc.ABC):
    """How a criterion scores splits. Only `score` is required.

    Attributes:
        per_row: Whether the score is an average over the node's rows (a gain), not a total (a test statistic).
        compares_p_values: Whether `compare` gives `-ln p`, after any adjustment. Nodes then keep their `p_value`.
    """

    per_row: ClassVar[bool] = True
    compares_p_values: ClassVar[bool] = False

    @abc.abstractmethod
    def score(self, parent: Floats, children: Floats) -> Floats:
        """Score a block of candidates; higher is better, and `-inf` rejects one.

        Args:
            parent: `(n, statistics)`, the sum of the children.
            children: `(n, branches, statistics)`. No branch is empty.

        Returns:
            `(n,)` scores.
        """

    def rescore(self, score: Floats, candidates: "Candidates") -> Floats:
        """The scores again, now that each candidate's node, feature and context are known.

        Every candidate is then scored. A change that keeps the order within each feature is faster in `compare`.
        """
        return score

    def compare(self, finalists: Finalists) -> Floats:
        """The merit of each feature's best split, `(nodes, features)`. The highest wins; `-inf` never does."""
        return finalists.score

    def figures(self, finalists: Finalists) -> Mapping[str, Floats]:
        """Further columns for `Builder.rank_splits`, by name, each `(nodes, features)`. NaN leaves a cell empty."""
        return {}

    def scale(self, sums: Floats) -> Floats:
        """The size of the terms in each node's scores. Scores within 1e-12 of it, or of their own, are ties."""
        return np.zeros(len(sums))


class SpeedPromises:
    """What a criterion may promise about its score, so that fewer candidates need scoring. None is required.

    A subclass that changes `score`, `rescore`, `impurity` or `statistics` has to declare `concave`, `quadratic` and
    `term` again.

    Attributes:
        concave: The score is a weighted decrease in a concave, non-negative impurity, or is otherwise convex in a
            branch's sums and rejects nothing.
        quadratic: It is `concave`, has the default statistics, and in a node ranks splits as the fall in squared
            error does: of the `centred` target, or with two classes of being the second. More classes are not affected.
        rejects: `score` rejects some candidates, so the best subsets left need not be a cut in `order`.
            All subsets of a few categories are then tried.
    """

    concave: ClassVar[bool] = False
    quadratic: ClassVar[bool] = False
    rejects: ClassVar[bool] = False

    def order(self, sums: Floats) -> Floats | None:
        """A key, the mean of some quantity over the rows, such that the best two subsets are a cut in its order.

        None means that there is no such key.
        """
        return None

    def term(self, count: Floats) -> Floats | None:
        """For an `ImpurityCriterion` whose impurity of `n` rows is `term(n) - sum(term(counts))` times some
        function of `n`: that term, 0 at 0. A cut then costs one step, however many classes there are."""
        return None

    @property
    def bounds(self) -> bool:
        """Whether `score`, given children that leave some of the parent's rows out, is at least the score
        with those rows placed in any way. That holds for a concave `ImpurityCriterion`."""
        return False


class SplitCriterion(SplitScorer, NodeMeasure, SpeedPromises, Strategy):
    """Scores candidate splits from sums of per-row statistics. Only `score` is required.

    It has three parts, to be met in this order: `SplitScorer` scores splits; `NodeMeasure` says what is added up and
    what nodes predict; and `SpeedPromises` lets the search skip work.
    """

    group = "criteria"

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        withdraw(cls, SpeedPromises, ("concave", "quadratic", "term"), ("score", "rescore", "impurity", "statistics"))

    def prepare(self, data: Dataset) -> "SplitCriterion":
        """Called once per build, to check the data or learn from it. Returns the criterion to use."""
        if self.default_statistics:
            check_targets(self, data)
        return self

    def scale(self, sums: Floats) -> Floats:
        """As in `SplitScorer`: 1 in classification, where the terms are class shares."""
        return filled(len(sums), float(self.task == "classification"))

    def order(self, sums: Floats) -> Floats | None:
        """As in `SpeedPromises`. A `concave` criterion of two statistics, such as two classes, has a key."""
        if self.concave and sums.shape[-1] == 2:
            return (sums[..., 1] - sums[..., 0]) / self.weight(sums)
        return None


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
        remainder = sum_last(weight * impurity) / self.weight(parent)
        return self.impurity(parent) - remainder  # type: ignore[no-any-return]

    @property
    def bounds(self) -> bool:
        """Rows added to a branch never lower its total of a concave, non-negative impurity."""
        return self.concave and owner(type(self), "score") is ImpurityCriterion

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
