"""The part of a criterion that describes nodes. A finished tree needs no other part."""

from collections.abc import Mapping
from typing import ClassVar, NamedTuple

import numpy as np

from dtframework.arrays import Array, Bools, Floats, Ints, sum_last
from dtframework.data import Schema, Task
from dtframework.support.inheritance import owner
from dtframework.support.tolerance import TIE


class Rows(NamedTuple):
    """What a criterion sees of some rows.

    Attributes:
        target: Class positions; or numbers, `(rows,)` or `(rows, targets)`.
        n_classes: How many classes the dataset has; 0 in regression.
        side: The criterion's side columns, by name.
    """

    target: Array
    n_classes: int
    side: Mapping[str, Array]


class Slotted(NamedTuple):
    """Statistics that are zero outside one slot per row, such as a class, a treatment arm or a time bin.

    With `m` values per row, row `i` adds `values[i]` to statistics `slot[i] * m : (slot[i] + 1) * m`.

    Attributes:
        slot: Each row's slot, from 0.
        n_slots: How many slots there are.
        values: `(rows, m)`. If left out, each row adds 1.
    """

    slot: Ints
    n_slots: int
    values: Floats | None = None


class NodeMeasure:
    """What a criterion adds up, and what a node predicts from the sums. Every part has a default.

    By default the statistics are class weights or, in regression, weight, sum and sum of squares.

    Attributes:
        task: The task that it serves. None means either, and `prepare` then returns a criterion for one.
        centred: Declares that shifting a numeric target only shifts the prediction. `statistics` then sees
            targets less their node's mean, which keeps sums of squares from cancelling.
    """

    task: ClassVar[Task | None] = "classification"
    centred: ClassVar[bool] = False

    @property
    def side_columns(self) -> tuple[str, ...]:
        """The columns, besides the target, that `statistics` reads. They are not features."""
        return ()

    @property
    def side_features(self) -> tuple[str, ...]:
        """Those of the `side_columns` that are features all the same."""
        return ()

    def statistics(self, rows: Rows) -> Floats | Slotted:
        """What each row adds to the sums, per unit of weight: `(rows, statistics)`, or a `Slotted`."""
        if rows.n_classes:
            return Slotted(rows.target, rows.n_classes)
        return np.array([np.ones(len(rows.target)), rows.target, rows.target**2]).T

    @property
    def default_statistics(self) -> bool:
        """Whether `statistics` is the default, which compiled code can then add up without calling it."""
        return owner(type(self), "statistics") is NodeMeasure  # type: ignore[arg-type]

    def weight(self, sums: Floats) -> Floats:
        """The weight of the rows behind `(..., statistics)` sums."""
        return sums[..., 0] if self.task == "regression" else sum_last(sums)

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


def decide(probabilities: Floats, costs: Floats | None) -> Ints:
    """The class to predict: the likeliest, or the cheapest under `costs`. Ties go to the first."""
    merit = probabilities if costs is None else -(probabilities @ costs)
    best = np.take_along_axis(merit, merit.argmax(axis=-1)[..., None], -1)  # `max` is slow along a short axis.
    chosen: Ints = (merit >= best - TIE * np.abs(best)).argmax(axis=-1)
    return chosen
