"""Trying a prepared criterion on a few rows, to refuse mistakes that would give a wrong tree with no error."""

import functools
from collections.abc import Callable

import attrs
import numpy as np

from dtframework.arrays import Array, Bools, Floats, Ints
from dtframework.data import Dataset
from dtframework.errors import DataError, StrategyError, blame
from dtframework.nodes.flow import Flow
from dtframework.nodes.measure import NodeMeasure, decide
from dtframework.nodes.rowwise import RowMeasure
from dtframework.nodes.totals import add_up

_TRIED = 64  # Rows.
_MANY = 1e9  # Each row stands for this many, so that a prior or a penalty in `value` makes no difference.


def predicts_each_target(measure: NodeMeasure, data: Dataset) -> bool:
    """Whether a measure's nodes have more outputs for the data's several targets than for the first alone."""
    return _n_outputs(measure, data) > _n_outputs(measure, attrs.evolve(data, target=data.target[:, 0]))


def check_targets(measure: NodeMeasure, data: Dataset) -> None:
    """Refuse several targets for a measure that works on the first alone, but not on them all."""
    if data.target.ndim == 1:
        return
    data = _some_rows(data)
    try:
        with blame(measure):
            if not measure.default_statistics and _n_outputs(measure, data) == len(measure.outputs(data.schema)):
                return
    except StrategyError:
        _n_outputs(measure, attrs.evolve(data, target=data.target[:, 0]))  # A fault that recurs has another cause.
    names = data.schema.targets
    raise DataError(
        f"{len(names)} targets were given ({', '.join(names)}), but this recipe predicts one. Grow a tree for each, "
        "or choose a criterion for several, such as 'multi_variance' from the dtframework-criteria package."
    )


def check_loss(measure: NodeMeasure, data: Dataset) -> None:
    """Refuse a loss that computes the default formula on statistics that the formula misreads."""
    # The formula was written for the default statistics, and a measure of rows takes its loss from the rows.
    if measure.default_statistics or isinstance(measure, RowMeasure):
        return
    target, sums, value = _alone(measure, _some_rows(data))
    if n_classes := len(data.schema.classes):
        guesses = [np.arange(n_classes) == label[:, None] for label in (target, 0 * target, 0 * target + n_classes - 1)]
        expected = "the weight of each class"
        fits = sums.shape[1] >= n_classes and _counts_classes(target, sums[:, :n_classes], value).all()
    else:
        guesses = [np.nan_to_num(value), 3 * np.abs(np.nan_to_num(value)) + 2]
        expected = "the weight, sum and sum of squares of what it predicts"
        fits = sums.shape[1] >= 3 and _sums_squares(target, sums, value).all()
    with blame(measure), np.errstate(all="ignore"):
        if not fits and all(_loses_as_default(measure, sums, 1.0 * guess) for guess in guesses):
            raise StrategyError(
                f"its loss is the default one, which takes the first statistics for {expected}. Its statistics are "
                "others, so pruning would go wrong. Define loss(sums, value): the total loss of predicting value."
            )


def _loses_as_default(measure: NodeMeasure, sums: Floats, value: Floats) -> bool:
    def outcome(loss: Callable[[Floats, Floats], Floats]) -> Floats:
        try:
            return loss(sums, value)
        except IndexError:  # There are fewer statistics than it reads.
            return np.full(len(sums), np.nan)

    return np.allclose(outcome(measure.loss), outcome(functools.partial(NodeMeasure.loss, measure)), equal_nan=True)


def _n_outputs(measure: NodeMeasure, data: Dataset) -> int:
    return int(_alone(measure, data)[2].shape[1])


def _some_rows(data: Dataset) -> Dataset:
    """A few rows of the first part, with one of each class if there are few."""

    def of(part: Dataset) -> Dataset:
        rows = np.linspace(0, len(part) - 1, min(len(part), _TRIED)).astype(int)
        if part.schema.classes:
            rows = np.union1d(rows, np.unique(part.target, return_index=True)[1][:_TRIED])
        return part.take(rows)

    return data.parts.take([0]).collect(of)[0]


def _alone(measure: NodeMeasure, data: Dataset) -> tuple[Array, Floats, Floats]:
    """The targets, sums and values of nodes that each hold many copies of one row."""
    rows, target = np.arange(len(data), dtype=np.int32), data.target
    centre = np.tile(target.mean(axis=0), (len(rows), 1))
    flow = Flow(np.arange(len(rows) + 1), rows, np.full(len(rows), _MANY))
    sums = add_up(measure, data, flow, None, centre)[0].sums
    with blame(measure), np.errstate(all="ignore"):
        value = np.asarray(measure.value(sums), float).reshape(len(sums), -1)
    return target - target.mean(axis=0) if measure.centred else target, sums, value


def _counts_classes(target: Ints, sums: Floats, value: Floats) -> Bools:
    """Whether each row adds most to its own class, or else to the class that it would be predicted to be."""
    most = sums == sums.max(axis=1, keepdims=True)
    is_own = most[np.arange(len(sums)), target] & (most.sum(axis=1) == 1)
    return is_own | (decide(sums, None) == decide(value, None))  # type: ignore[no-any-return]


def _sums_squares(target: Floats, sums: Floats, value: Floats) -> Bools:
    """Whether each row adds a weight, a multiple and a square: of its target, or else of what it would predict."""
    weight, total, squares = sums[:, :3].T
    means = np.array([target.reshape(len(sums), -1)[:, 0], value[:, 0]])
    is_mean = np.isclose(total, weight * means, rtol=1e-4, atol=1e-6 * np.abs(total).max()).any(axis=0)
    is_counted = (weight > 0) | ~sums.any(axis=1)
    return is_counted & is_mean & np.isclose(weight * squares, total * total, rtol=1e-6)  # type: ignore[no-any-return]
