"""Telling copies of one observation from rows that merely coincide.

Oversampling, a bootstrap or a careless join repeats a row without adding evidence. Rows of banded or one-hot data
repeat too, but each is a new observation. Identical rows are taken for copies in two cases:

- Their features' values are far too varied to repeat by chance, and rows of their class that share such features
  hardly ever disagree on the target.
- Rows with the same features do disagree, but those of a class always come in multiples of one number.
"""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import attrs
import numpy as np

from dtframework.arrays import Array, Bools, Floats, Ints, lengths, owners
from dtframework.data.dataset import Dataset
from dtframework.data.ordering import Identical
from dtframework.data.partitioned import by_block
from dtframework.data.parts import Parts, add_arrays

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
    data = by_block(data)
    if (found := originals(data.parts.map(Sets.of))) is None:
        return data
    return data.of_parts(found.map(lambda sets: attrs.evolve(sets.data, original=sets.original)))


class Sets(NamedTuple):
    """The sets of identical rows in one part, which must hold all the rows that share their features.

    Attributes:
        data: The part.
        identical: The sets.
        original: A number for each row that only its copies share, once that is known.
    """

    data: Dataset
    identical: Identical
    original: Ints | None = None

    @classmethod
    def of(cls, data: Dataset) -> "Sets":
        """The sets of a part."""
        return cls(data, Identical.of(data))

    def rows(self) -> Ints:
        """One row of each set."""
        return self.identical.order[self.identical.start[:-1]]

    def labels(self) -> tuple[Ints, int]:
        """Each set's class, and the number of classes. Regression has one."""
        classes = len(self.data.schema.classes)
        return self.data.target[self.rows()] if classes else np.zeros(len(self.identical.cell), np.int64), classes or 1


def originals(parts: Parts[Sets]) -> Parts[Sets] | None:
    """The parts with `original` set; None if no row is a copy."""
    rows, n_sets, cells, repeats = parts.reduce(_sizes, add_arrays).tolist()
    if not _ENOUGH_TO_TELL <= n_sets < rows or repeats:  # Frequencies already say what is an observation.
        return None
    divisor = 1 if cells == n_sets else _common_divisors(parts)  # No rows disagree in a truth table given twice.
    suspects = _beyond_chance(parts, rows)
    too_alike = _too_alike(suspects, n_sets)

    def marked(one: _Suspects) -> Sets:
        (order, start, _), (label, classes) = one.sets.identical, one.sets.labels()
        size, some = np.broadcast_to(divisor, classes)[label], one.some[too_alike[label[one.some]]]
        size[some] = lengths(start)[some]
        owner, place, original = owners(start), np.arange(len(order)), np.empty(len(order), np.int64)
        original[order] = place - (place - start[owner]) % size[owner]
        return one.sets._replace(original=original)

    found = suspects.map(marked)
    return found if any(found.collect(_has_copies)) else None


def _sizes(sets: Sets) -> Ints:
    cell = sets.identical.cell
    return np.array([len(sets.data), len(cell), cell[-1] + 1, sets.data.frequency.max() > 1])


def _has_copies(sets: Sets) -> bool:
    assert sets.original is not None
    return bool(np.bincount(sets.original).max() > 1)


class _Suspects(NamedTuple):
    """`some` sets, each with one of its `rows`, how many rows are `in_cell` with it, and how many are `expected`."""

    sets: Sets
    some: Ints
    rows: Ints
    in_cell: Array
    expected: Floats


def _beyond_chance(parts: Parts[Sets], n_rows: int) -> Parts[_Suspects]:
    """The sets whose features recur far more often than they would, were the features independent."""

    def repeated(sets: Sets) -> _Suspects:
        cell = sets.identical.cell
        in_cell = np.bincount(cell, lengths(sets.identical.start))[cell]
        some = (in_cell > 1).nonzero()[0]
        return _Suspects(sets, some, sets.rows()[some], in_cell[some], np.full(len(some), float(n_rows)))

    def unlikely(one: _Suspects) -> _Suspects:
        kept = one.in_cell - 1 > _BEYOND_CHANCE * one.expected
        return _Suspects(one.sets, *(field[kept] for field in one[1:]))  # type: ignore[arg-type]

    suspects, apart = parts.map(repeated), parts.reduce(_apart, np.logical_and.reduce)
    for feature, is_one_hot in enumerate(np.append(apart, False) | np.append(False, apart)):
        suspects = _given(suspects, feature, is_one_hot, n_rows)
    return suspects.map(unlikely)


def _apart(sets: Sets) -> Bools:
    """Which features are 0 wherever the next is not, as in one-hot data."""
    pairs = itertools.pairwise(sets.data.values.T)
    return np.array([not np.logical_and(left, right).any() for left, right in pairs], bool)


def _given(suspects: Parts[_Suspects], feature: int, is_one_hot: bool, n_rows: int) -> Parts[_Suspects]:
    """The suspects with `expected` multiplied by the share of the rows that have their value of one feature."""
    found = _Occurrences.of(suspects, lambda one: one.sets.data.values[:, feature], lambda one: one.rows)

    def update(one: _Suspects) -> _Suspects:
        values = one.sets.data.values[one.rows, feature]
        same: Any = found.of_each(values)
        if is_one_hot:  # The zeros follow from the one beside them.
            same = np.where(values == 0, n_rows, same)
        elif len(found.lowest) > _MANY_VALUES and found.has_fractions:
            same = same - one.in_cell  # A measurement is not likely to recur just because these very rows share it.
        return one._replace(expected=one.expected * (same / n_rows))

    return suspects.map(update)


def _too_alike(suspects: Parts[_Suspects], n_sets: int) -> Bools:
    """For each class, whether its suspects fall under the first case."""

    def targets(one: _Suspects) -> Any:
        return one.sets.data.target.reshape(len(one.sets.data), -1)[one.sets.rows(), 0]

    def excess(one: _Suspects) -> Array:
        by_chance, (label, classes) = 1 - found.of_each(targets(one)[one.some]) / n_sets, one.sets.labels()
        disagrees = one.in_cell > lengths(one.sets.identical.start)[one.some]
        return np.bincount(label[one.some], disagrees - _HARDLY_EVER * by_chance, classes)

    found = _Occurrences.of(suspects, targets, lambda one: one.some)
    return suspects.reduce(excess, add_arrays) <= 0


class _Occurrences(NamedTuple):
    """How many `times` a column has each of some `values`; its few `lowest` values; and whether any is not whole."""

    values: Floats
    times: Ints
    lowest: Floats
    has_fractions: bool

    @classmethod
    def of(
        cls, suspects: Parts[_Suspects], column: Callable[[_Suspects], Floats], at: Callable[[_Suspects], Ints]
    ) -> "_Occurrences":
        """For the values `at` some places of the column in each part."""

        def of_part(one: _Suspects) -> _Occurrences:
            ordered = np.sort(column(one))
            times = ordered.searchsorted(values, "right") - ordered.searchsorted(values, "left")
            lowest = ordered[np.append(ordered[0] == ordered[0], ordered[1:] > ordered[:-1])][: _MANY_VALUES + 1]
            return cls(values, times, lowest, bool((np.floor(ordered) < ordered).any()))

        def add(parts: list[_Occurrences]) -> _Occurrences:
            _, times, lowest, has_fractions = zip(*parts, strict=True)
            return cls(values, add_arrays(times), _union([*lowest])[: _MANY_VALUES + 1], any(has_fractions))

        values = suspects.reduce(lambda one: np.unique(column(one)[at(one)]), _union)
        return suspects.reduce(of_part, add)

    def of_each(self, values: Floats) -> Ints:
        """How often each of these occurs."""
        return self.times[self.values.searchsorted(values)]


def _union(arrays: list[Floats]) -> Floats:
    return np.unique(np.concatenate(arrays))


def _common_divisors(parts: Parts[Sets]) -> Ints:
    """For each class, the number that its identical rows come in under the second case; or 1."""

    def of_part(sets: Sets) -> Ints:
        label, classes = sets.labels()
        divisor = np.zeros(classes, np.int64)
        np.gcd.at(divisor, label, lengths(sets.identical.start))
        return np.array([divisor, np.bincount(label, minlength=classes)])

    divisors, n_sets = np.stack(parts.collect(of_part), axis=1)
    return np.where(n_sets.sum(axis=0) >= _ENOUGH_TO_TELL, np.gcd.reduce(divisors), 1)
