"""Observed rates and means, with their 95% intervals and lift.

They count sample weights, which describe the data, and never class weights, which describe a preference.
"""

from typing import Any, NamedTuple

import numpy as np

from dtframework.arrays import Floats
from dtframework.data import Coder
from dtframework.data.meaning import plain
from dtframework.data.table import listed
from dtframework.errors import DataError
from dtframework.nodes.evidence import class_evidence
from dtframework.nodes.store import NodeStore
from dtframework.support.tolerance import SLACK

_Z = 1.959963984540054  # The normal distribution has 2.5% above this.


class Rates(NamedTuple):
    """An event's `rate` in each of some groups, its interval, and its `lift` over all rows. NaN where there is none."""

    rate: Floats
    low: Floats
    high: Floats
    lift: Floats


class Means(NamedTuple):
    """As `Rates`, for the mean of a number."""

    mean: Floats
    low: Floats
    high: Floats
    lift: Floats


def class_position(classes: tuple[Any, ...], label: Any, option: str) -> int:
    """The position of the class that a user names, perhaps as text: `"1"` finds 1."""
    if not classes:
        raise DataError(f"{option} names a class, but this is regression.")
    try:
        position = Coder(option, "category", classes).find(plain(label))
    except ValueError:
        position = None
    if position is None:
        raise DataError(f"{option} names {label!r}, which is not among the classes: {listed(classes)}.")
    return position


def event_of(store: NodeStore, event: Any = None) -> int | None:
    """The position of the class whose rate is shown. Unless named, the rarer of two, or the last if they tie."""
    if event is not None:
        return class_position(store.schema.classes, event, "event")
    if len(store.schema.classes) != 2:
        return None
    first, last = observed(store)[0]
    return 0 if first < last * SLACK else 1


def observed(store: NodeStore) -> Floats:
    """`(nodes, classes)` the training rows of each class, by sample weight alone."""
    weights, class_weight = store.summary.weighted_counts, store.class_weight
    return weights if class_weight is None else np.nan_to_num(quotient(weights, class_weight))


def training_squares(store: NodeStore) -> Floats:
    """`(nodes, classes)` the sums of the training rows' squared sample weights.

    A tree keeps only each node's `evidence`, in which class weights count too. So this takes the sums that even
    weights within each class would give, and raises them all by the factor that accounts for that evidence.
    """
    summary = store.summary

    def if_even(weights: Floats) -> Floats:
        return np.nan_to_num(weights * quotient(weights, summary.counts))

    factor = quotient(class_evidence(summary.weighted_counts, if_even(summary.weighted_counts)), summary.evidence)
    return if_even(observed(store)) * np.fmax(factor, 1)[:, None]


def training_rates(store: NodeStore, event: int) -> Rates:
    """The rate of a class among each node's training rows."""
    weights = observed(store)
    return rates(weights, training_squares(store), event, weights[0])


def rates(weights: Floats, squares: Floats, event: int, overall: Floats) -> Rates:
    """The rate of a class in some groups of rows, with Wilson's interval on their effective number.

    Args:
        weights: `(groups, classes)` the sums of the rows' weights.
        squares: The sums of their squares.
        event: The position of the class.
        overall: `(classes,)` the weights of all rows, for the lift.
    """

    def against_rest(sums: Floats) -> Floats:
        return np.column_stack([sums[:, event], np.delete(sums, event, axis=1).sum(axis=1)])

    weights, squares = against_rest(weights), against_rest(squares)
    rate, pull = quotient(weights[:, 0], weights.sum(axis=1)), quotient(_Z**2, class_evidence(weights, squares))
    middle, half = rate + pull / 2, np.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    # Rounding must not leave the rate outside its interval, or an end outside [0, 1].
    low, high = np.clip((middle - half) / (1 + pull), 0, rate), np.clip((middle + half) / (1 + pull), rate, 1)
    return Rates(rate, low, high, quotient(rate, overall[event] / overall.sum()))


def means(mean: Floats, deviation: Floats, evidence: Floats) -> Means:
    """Student's interval for each node's mean, and its lift over the root's unless some mean is negative.

    Args:
        mean: The mean of each node's rows.
        deviation: Their standard deviation, not corrected for their number.
        evidence: Their effective number. There is no interval below 2.
    """
    from scipy.special import stdtrit

    freedom = np.where(evidence >= 2 * SLACK, evidence - 1, np.nan)
    half = stdtrit(freedom, 0.975) * deviation / np.sqrt(freedom)
    return Means(mean, mean - half, mean + half, quotient(mean, 0 if (mean < 0).any() else mean[0]))


def quotient(top: Any, bottom: Any) -> Floats:
    """`top / bottom`, and NaN where `bottom` is not positive."""
    return np.asarray(top / np.where(bottom > 0, bottom, np.nan))
