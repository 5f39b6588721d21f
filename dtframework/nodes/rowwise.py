"""Predictions and losses that no sums can give, such as a median and its absolute error."""

import abc
from collections.abc import Mapping

import attrs
import numpy as np

from dtframework.arrays import Array, Floats, Ints, lengths, owners, select
from dtframework.data import Dataset
from dtframework.errors import StrategyError, blame
from dtframework.nodes.flow import Flow
from dtframework.nodes.measure import NodeMeasure


@attrs.frozen(eq=False)
class RowGroups:
    """Many groups of rows, one after another. Group `i` has rows `start[i]:start[i + 1]`.

    Attributes:
        start: Where each group begins, and then the number of rows.
        target: Each row's target.
        weight: Its frequency times its sample weight, and times the fraction of it that came this way.
        side: The criterion's side columns, by name.

    Examples:
        >>> rows = RowGroups(np.array([0, 2, 3]), target=np.array([1.0, 2, 7]), weight=np.array([1.0, 3, 1]))
        >>> len(rows), rows.total(rows.target)
        (2, array([7., 7.]))
    """

    start: Ints
    target: Floats
    weight: Floats
    side: Mapping[str, Array] = attrs.field(factory=dict)

    @classmethod
    def of(cls, data: Dataset, flow: Flow, weight: Floats) -> "RowGroups":
        """A group for each node of a flow, whose entries have these weights."""
        side = {name: column.take(flow.row) for name, column in data.side.items()}
        return cls(flow.start, data.target.take(flow.row), weight, side)

    def __len__(self) -> int:
        return len(self.start) - 1

    def repeat(self, by_group: Array) -> Array:
        """For each row, its group's item of `by_group`."""
        return by_group.repeat(lengths(self.start), axis=0)

    def total(self, amounts: Floats | float = 1.0) -> Floats:
        """Each group's weighted sum of one amount for each row. By default, its weight."""
        total, filled = np.zeros(len(self)), lengths(self.start) > 0
        total[filled] = np.add.reduceat(self.weight * amounts, self.start[:-1][filled])
        return total

    def regrouped(self, start: Ints, rows: Ints) -> "RowGroups":
        """New groups, of the rows at these positions."""
        side = {name: column.take(rows) for name, column in self.side.items()}
        return RowGroups(start, self.target.take(rows), self.weight.take(rows), side)

    def take(self, groups: Ints) -> "RowGroups":
        """Some of the groups."""
        return self.regrouped(*select(self.start, groups))

    def by_target(self) -> Ints:
        """The positions that sort each group by target. Equal targets keep their order."""
        falls = (self.target[1:] < self.target[:-1]).nonzero()[0] + 1
        if (self.start.take(self.start.searchsorted(falls)) == falls).all():
            return np.arange(len(self.target))
        return np.lexsort((self.target, owners(self.start)))


class RowMeasure(abc.ABC, NodeMeasure):
    """What a node predicts and loses, from the rows of one numeric target.

    The sums are still kept, for the rules and splitters that read them: weight, sum and sum of squares.
    """

    task = "regression"
    centred = True

    @abc.abstractmethod
    def estimate(self, rows: RowGroups) -> Floats:
        """What each group predicts, `(groups,)` or `(groups, outputs)`. Groups are sorted by target and not empty."""

    @abc.abstractmethod
    def row_loss(self, rows: RowGroups, value: Floats) -> Floats:
        """Each row's loss per unit of weight, `(rows,)`, where `value`, `(rows, outputs)`, is predicted for it."""


def refuse_partitions(measure: NodeMeasure) -> None:
    """Raise a `StrategyError` if the measure needs the rows, which data in partitions cannot give."""
    if isinstance(measure, RowMeasure):
        raise StrategyError(
            f"{measure!r} needs the rows themselves, but the data is in partitions. Load the data, or a sample of it, "
            "into memory, or choose a criterion made of sums, such as 'variance'."
        )


def estimates(measure: RowMeasure, rows: RowGroups) -> Floats:
    """`(groups, outputs)` the predictions of groups that are sorted by target. An empty group's is NaN."""
    filled = (lengths(rows.start) > 0).nonzero()[0]
    if not len(filled):
        return np.full((len(rows), 1), np.nan)
    with blame(measure), np.errstate(all="ignore"):
        found = np.asarray(measure.estimate(attrs.evolve(rows, start=np.append(rows.start[filled], rows.start[-1]))))
        if found.ndim not in (1, 2) or len(found) != len(filled):
            raise StrategyError(f"estimate gave shape {found.shape} for {len(filled)} groups")
    value = np.full((len(rows), found[0].size), np.nan)
    value[filled] = found.reshape(len(filled), -1)
    return value


def group_losses(measure: RowMeasure, rows: RowGroups, value: Floats) -> Floats:
    """Each group's total loss, were it to predict `value`, `(groups, outputs)`."""
    if not len(rows.target):
        return np.zeros(len(rows))
    with blame(measure), np.errstate(all="ignore"):
        loss = np.asarray(measure.row_loss(rows, rows.repeat(value)), float)
        if loss.shape != rows.target.shape:
            raise StrategyError(f"row_loss gave shape {loss.shape}, not {rows.target.shape}. Use value[:, 0].")
        return rows.total(loss)
