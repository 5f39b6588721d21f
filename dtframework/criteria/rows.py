"""The interface of criteria that need the rows, because no sums determine their score."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from dtframework.arrays import Floats, Ints, lengths, offsets, ranges
from dtframework.criteria.base import SplitCriterion
from dtframework.errors import StrategyError
from dtframework.nodes.flow import portions
from dtframework.nodes.rowwise import RowGroups, RowMeasure, estimates, group_losses
from dtframework.support.inheritance import withdraw

_MOST_COPIED = 1 << 19


def blocks_of(sizes: Ints) -> list[slice]:
    """Blocks of candidates that split these numbers of rows. Each gets a copy of its rows, so this bounds memory."""
    return [slice(*span) for span in portions(sizes, _MOST_COPIED)]


def order_of(rows: RowGroups, rank: Ints) -> Ints:
    """The positions that sort each group by target, given each row's `rank` in its group."""
    order = np.empty(len(rank), np.int64)
    order[rank + rows.repeat(rows.start[:-1])] = np.arange(len(rank))
    return order


def sides_of_cuts(rows: RowGroups, rank: Ints, group: Ints, cut: Ints) -> Iterator[tuple[slice, RowGroups]]:
    """Blocks of the cuts of `RowCriterion.score_cuts`, each with the two branches of every cut, sorted by target."""
    order, size = order_of(rows, rank), lengths(rows.start)[group]
    for block in blocks_of(size):
        count = size[block]
        row = order[ranges(rows.start[group[block]], count)]
        side = (2 * np.arange(len(count))).repeat(count) + (row >= cut[block].repeat(count))
        yield block, rows.regrouped(offsets(np.bincount(side)), row[side.argsort(kind="stable")])


class RowCriterion(RowMeasure, SplitCriterion):
    """A regression criterion that reads rows, not sums. Only `estimate` and `row_loss` are required.

    A split then scores the fall in the loss per row. Trying every threshold that way takes quadratic time, so give
    `score_cuts` too for more than a few thousand rows. A subclass that changes what is scored has to define it again.
    The rows must be in memory.

    Examples:
        >>> import attrs, dtframework as dt
        >>> @attrs.frozen
        ... class Lowest(dt.RowCriterion):
        ...     def estimate(self, rows):
        ...         return rows.target[rows.start[:-1]]
        ...     def row_loss(self, rows, value):
        ...         return abs(rows.target - value[:, 0])
        >>> dt.Builder.id3(criterion=Lowest(), max_depth=1).build({"x": [1, 2, 3], "y": [1, 2, 9]}).predict({"x": 2})
        1.0
    """

    rejects = True  # The order of the categories' estimates need not hold the best subsets.

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        withdraw(cls, RowCriterion, ("score_cuts",), ("estimate", "row_loss", "score_branches"))

    def least_loss(self, rows: RowGroups) -> Floats:
        """Each group's total loss under its own estimate. The groups must be sorted by target."""
        return group_losses(self, rows, estimates(self, rows))

    def score_branches(self, rows: RowGroups, group: Ints, branches: RowGroups) -> Floats:
        """Score candidates with the same number of branches; higher is better, and `-inf` rejects one.

        Args:
            rows: The groups that are split, each sorted by target.
            group: `(n,)` the group that each candidate splits.
            branches: The first candidate's branches, then the second's, and so on, each sorted by target.

        Returns:
            `(n,)` scores. By default, the fall in the loss per unit of weight.
        """
        remaining = self.least_loss(branches).reshape(len(group), -1).sum(axis=1)
        return (self.least_loss(rows)[group] - remaining) / rows.total()[group]  # type: ignore[no-any-return]

    def score_cuts(self, rows: RowGroups, rank: Ints, group: Ints, cut: Ints) -> Floats:
        """What `score_branches` gives for cuts of ordered rows. Override it to score a group's cuts in one pass.

        Args:
            rows: Groups, each in the order of a feature.
            rank: Each row's position, from 0, were its group sorted by target.
            group: `(n,)` the group of each cut.
            cut: `(n,)` the position in `rows` of the first row to its right. They ascend.

        Returns:
            `(n,)` scores.
        """
        whole, score = rows.regrouped(rows.start, order_of(rows, rank)), np.empty(len(cut))
        for block, branches in sides_of_cuts(rows, rank, group, cut):
            used, position = np.unique(group[block], return_inverse=True)
            score[block] = self.score_branches(whole.take(used), position, branches)
        return score

    def score(self, parent: Floats, children: Floats) -> Floats:
        """Not available: the engine calls `score_cuts` and `score_branches` instead."""
        raise StrategyError(f"{self!r} needs the rows, so it cannot score a split from sums")

    def scale(self, sums: Floats) -> Floats:
        """The standard deviation of the target."""
        return np.sqrt(sums[:, 2] / sums[:, 0])
