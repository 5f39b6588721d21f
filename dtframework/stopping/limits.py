"""Limits on depth, size, gain, branches and leaves."""

import heapq

import attrs
import numpy as np

from dtframework.arrays import Bools, Floats
from dtframework.data import Dataset
from dtframework.data.partitioned import class_sizes
from dtframework.stopping.base import Best, Candidates, Frontier, Growth, StoppingRule
from dtframework.support.parameters import number
from dtframework.support.tolerance import SLACK, TIE


@attrs.frozen
class MaxDepth(StoppingRule):
    """Stops nodes at `depth >= limit`. The root has depth 0.

    Examples:
        >>> import dtframework as dt
        >>> dt.Builder.id3(stopping=MaxDepth(1)).build(dt.datasets.weather()).depth
        1
    """

    limit: int = attrs.field(validator=number(0, whole=True))

    def before(self, frontier: Frontier) -> Bools:
        """The nodes that are deep enough."""
        return frontier.depth >= self.limit


@attrs.frozen
class MinSamplesSplit(StoppingRule):
    """Stops nodes with `rows < limit`.

    Examples:
        >>> import dtframework as dt
        >>> dt.Builder.id3(stopping=MinSamplesSplit(15)).build(dt.datasets.weather()).root.stop_reason
        'MinSamplesSplit'
    """

    limit: float = attrs.field(validator=number(0))

    def before(self, frontier: Frontier) -> Bools:
        """The nodes that are too small."""
        return frontier.rows < self.limit * SLACK


@attrs.frozen
class MinSamplesLeaf(StoppingRule):
    """Rejects candidates that would leave a branch with `rows < limit`.

    Examples:
        >>> import dtframework as dt
        >>> dt.Builder.id3(stopping=MinSamplesLeaf(5)).build(dt.datasets.weather()).root.feature
        'humidity'
    """

    limit: float = attrs.field(validator=number(0))

    def least_rows(self, known: Floats, n_classes: int, categorical: bool) -> float:
        """The limit."""
        return self.limit


@attrs.frozen
class MinExpected(StoppingRule):
    """Gives every leaf enough rows to expect `count` of them outside the table's commonest class.

    So a leaf needs 400 rows to expect 20 of a class of 5%. In regression it needs `count` rows.

    Attributes:
        count: The rows to expect.
        share: A leaf never needs more than this share of the table, so that a small table can still be split.

    Examples:
        >>> import dtframework as dt
        >>> rare = dt.Builder().dataset({"x": range(1000), "y": [1] * 250 + [0] * 750})
        >>> MinExpected(20).prepare(rare)
        MinSamplesLeaf(limit=80.0)
    """

    count: float = attrs.field(default=20, validator=number(0, above=True))
    share: float = attrs.field(default=0.1, validator=number(0, 1, above=True))

    def prepare(self, data: Dataset) -> StoppingRule:
        """The least leaf size for these rows."""
        rows = data.frequency.sum()
        others = rows - class_sizes(data).max() if data.schema.classes else rows
        return MinSamplesLeaf(float(rows * min(self.count / max(others, 1), self.share)))


@attrs.frozen
class MinGain(StoppingRule):
    """Stops nodes whose best split has `score < limit`, in the criterion's own units.

    Examples:
        >>> import dtframework as dt
        >>> dt.Builder.id3(stopping=MinGain(0.25)).build(dt.datasets.weather()).n_leaves
        1
    """

    limit: float = attrs.field(validator=number(-np.inf))

    def after(self, frontier: Frontier, best: Best) -> Bools:
        """The nodes whose best score falls short by more than rounding."""
        rounding = TIE * np.maximum(frontier.criterion.scale(frontier.sums), np.abs(best.score))
        return best.score < self.limit - np.minimum(rounding, self.limit / 2 if self.limit > 0 else np.inf)


@attrs.frozen
class MaxBranches(StoppingRule):
    """Rejects candidates with more than `limit` branches.

    Examples:
        >>> import dtframework as dt
        >>> dt.Builder.id3(stopping=MaxBranches(2)).build(dt.datasets.weather()).root.feature
        'humidity'
    """

    limit: int = attrs.field(validator=number(2, whole=True))

    @property
    def most_branches(self) -> float:
        """The limit."""
        return self.limit

    def allows(self, candidates: Candidates) -> Bools:
        """All of a block or none, as its candidates have the same number of branches."""
        count, branches = candidates.rows.shape
        return np.full(count, branches <= self.limit)


@attrs.frozen
class MaxLeaves(StoppingRule):
    """Keeps at most `limit` leaves, spent best first on the splits with the greatest total gain.

    Friedman, Hastie and Tibshirani, *Additive Logistic Regression* (2000). A split with more branches
    than the budget has left is passed over.

    Examples:
        >>> import dtframework as dt
        >>> dt.Builder.id3(stopping=MaxLeaves(4)).build(dt.datasets.weather()).n_leaves
        4
    """

    limit: int = attrs.field(validator=number(1, whole=True))

    def keeps(self, growth: Growth) -> Bools:
        """The splits that best-first growth makes."""
        extra = growth.n_branches - 1
        # A wide split that later proves too big frees its budget, so only binary ones can be dropped early.
        if extra.sum() < self.limit or (not growth.final and extra.max() > 1):
            return np.ones(len(extra), bool)
        below: dict[int, list[tuple[float, int]]] = {}
        for split, (parent, gain) in enumerate(zip(growth.parent.tolist(), growth.gain.tolist(), strict=True)):
            below.setdefault(parent, []).append((-gain, split))
        kept, budget, ready = np.zeros(len(extra), bool), self.limit - 1, below[-1]
        while ready and budget:
            _, split = heapq.heappop(ready)
            if extra[split] <= budget:
                kept[split], budget = True, budget - extra[split]
                for child in below.get(split, ()):
                    heapq.heappush(ready, child)
        return kept
