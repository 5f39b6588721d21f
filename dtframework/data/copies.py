"""Telling copies of one observation from rows that merely coincide.

Oversampling, a bootstrap or a careless join repeats a row without adding evidence. Rows of banded or one-hot data
repeat too, but each is a new observation. Identical rows are taken for copies in two cases:

- Their features' values are far too varied to repeat by chance, and rows of their class that share such features
  hardly ever disagree on the target.
- Rows with the same features do disagree, but those of a class always come in multiples of one number.
"""

import itertools

import attrs
import numpy as np

from dtframework.arrays import Bools, Floats, Ints, lengths, owners
from dtframework.data.dataset import Dataset
from dtframework.data.ordering import Identical

_BEYOND_CHANCE = 10  # How many times as common as chance a repeat must be.
_HARDLY_EVER = 0.25  # As a share of how often any two rows disagree.
_ENOUGH_TO_TELL = 30  # Distinct rows. Fewer may be a short list of cases, repeated in round numbers.
_MANY_VALUES = 100


def with_copies(data: Dataset) -> Dataset:
    """The data with `original` set, if some of its rows are copies. They then count as evidence only once.

    Examples:
        >>> from dtframework.data import make_dataset
        >>> table = np.random.default_rng(0).normal(size=(50, 3))
        >>> set(with_copies(make_dataset(np.vstack([table, table]))).copies.tolist())
        {2}
        >>> with_copies(make_dataset(table.round())).copies is None
        True
    """
    if data.original is not None:
        return data
    original = originals(data, Identical.of(data))
    return data if original is None else attrs.evolve(data, original=original)


def originals(data: Dataset, identical: Identical) -> Ints | None:
    """A number for each row that only its copies share; None if there are none."""
    order, start, _ = identical
    count = lengths(start)
    # Frequencies already say what is an observation.
    if not _ENOUGH_TO_TELL <= len(count) < len(data) or data.frequency.max() > 1:
        return None
    rows = order[start[:-1]]
    label = data.target[rows] if data.schema.classes else np.zeros(len(rows), np.int64)
    size = np.where(_too_alike(data, identical, label), count, _common_divisors(identical, label))
    if size.max() == 1:
        return None
    owner, place = owners(start), np.arange(len(data))
    original = np.empty(len(data), np.int64)
    original[order] = place - (place - start[owner]) % size[owner]
    return original


def _too_alike(data: Dataset, identical: Identical, label: Ints) -> Bools:
    """Which sets of identical rows fall under the first case."""
    count, cell = lengths(identical.start), identical.cell
    in_cell = np.bincount(cell, count)[cell]
    rows, some = identical.order[identical.start[:-1]], (in_cell > 1).nonzero()[0]
    some = some[in_cell[some] - 1 > _BEYOND_CHANCE * _expected_repeats(data, rows[some], in_cell[some])]

    target = data.target.reshape(len(data), -1)[rows, 0]
    by_chance = 1 - _occurrences(np.sort(target), target[some]) / len(rows)
    excess = np.bincount(label[some], (in_cell[some] > count[some]) - _HARDLY_EVER * by_chance)
    too_alike = np.zeros(len(count), bool)
    too_alike[some] = excess[label[some]] <= 0
    return too_alike


def _expected_repeats(data: Dataset, rows: Ints, in_cell: Ints) -> Floats:
    """How many rows would have all the features of each of these, were the features independent."""
    expected = np.full(len(rows), float(len(data)))
    is_one_hot = _one_hot(data.values)
    for feature, column in enumerate(data.values.T):
        ordered = np.sort(column)
        same = _occurrences(ordered, column[rows])
        if is_one_hot[feature]:  # The zeros follow from the one beside them.
            same = np.where(column[rows] == 0, len(data), same)
        elif np.count_nonzero(ordered[1:] > ordered[:-1]) >= _MANY_VALUES and (np.floor(column) < column).any():
            same = same - in_cell  # A measurement is not likely to recur just because these very rows share it.
        expected *= same / len(data)
    return expected


def _one_hot(values: Floats) -> Bools:
    """Which features are 0 wherever a neighbouring feature is not."""
    apart = np.array([not np.logical_and(left, right).any() for left, right in itertools.pairwise(values.T)], bool)
    return np.append(apart, False) | np.append(False, apart)  # type: ignore[no-any-return]


def _occurrences(ordered: Floats, values: Floats) -> Ints:
    return ordered.searchsorted(values, "right") - ordered.searchsorted(values, "left")


def _common_divisors(identical: Identical, label: Ints) -> Ints:
    """For each set of identical rows, the number that those of its class come in under the second case; or 1."""
    count = lengths(identical.start)
    if identical.cell[-1] + 1 == len(count):  # No rows disagree, as in a truth table that is given several times.
        return np.ones(len(count), np.int64)
    divisor = np.zeros(label.max() + 1, np.int64)
    np.gcd.at(divisor, label, count)
    return np.where(np.bincount(label) >= _ENOUGH_TO_TELL, divisor, 1)[label]
