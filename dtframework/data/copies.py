"""Telling copies of one observation from rows that merely coincide.

Oversampling, a bootstrap or a careless join repeats a row without adding evidence. Rows of banded or one-hot data
repeat too, but each is a new observation. Identical rows are taken for copies in three cases:

- Their features' values are far too varied to repeat by chance, and rows of their class that share such features
  hardly ever disagree on the target.
- Rows with the same features do disagree, but those of a class always come in multiples of one number.
- The rows of a class come in clumps, on top of the usual number of other rows with the same features.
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
_UNRELATED = 0.5  # A correlation.
_FEW = 0.1  # As a share of the sets of a class.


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
        identical: The sets. A join can give copies different sample weights, so those do not divide them.
        by_weight: The same, divided by sample weight.
        original: A number for each row that only its copies share, once that is known.
    """

    data: Dataset
    identical: Identical
    by_weight: Identical
    original: Ints | None = None

    @classmethod
    def of(cls, data: Dataset) -> "Sets":
        """The sets of a part."""
        by_weight = Identical.of(data)
        return cls(data, by_weight.whatever_the_weight(data), by_weight)

    def rows(self) -> Ints:
        """One row of each set."""
        return self.identical.order[self.identical.start[:-1]]

    def in_cell(self) -> Array:
        """For each set, how many rows have its features."""
        return np.bincount(self.identical.cell, lengths(self.identical.start))[self.identical.cell]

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
    too_alike, oversampled = _too_alike(suspects, n_sets), _oversampled(parts) & (divisor == 1)

    def marked(one: _Suspects) -> Sets:
        (order, start, _), (label, classes) = one.sets.identical, one.sets.labels()
        size = np.where(oversampled[label], lengths(start), np.broadcast_to(divisor, classes)[label])
        some = one.some[too_alike[label[one.some]]]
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
        in_cell = sets.in_cell()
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


def _oversampled(parts: Parts[Sets]) -> Bools:
    """For each class, whether it falls under the third case. It must be large, and have few single rows."""

    def of_part(sets: Sets) -> Floats:
        (label, classes), size = sets.labels(), lengths(sets.identical.start)
        return np.array([np.bincount(label, each, classes) for each in (None, size == 1, size, sets.in_cell() > size)])

    n_sets, singles, rows, shared = parts.reduce(of_part, add_arrays)
    likely = (shared >= _ENOUGH_TO_TELL) & (singles <= _FEW * n_sets) & (3 * rows >= rows.max())
    likely &= n_sets < n_sets.max()
    return np.array([is_likely and _lies_on_top(parts, label) for label, is_likely in enumerate(likely)], bool)


def _lies_on_top(parts: Parts[Sets], label: int) -> bool:
    """Whether many cells lack a class, and its clumps are of like size and unrelated to the other rows in their cells.

    Where a class is really common, it takes the place of other rows, and large cells have more of both. Cells with
    a value that the class never has are left out, since that value may be both rare and the reason for its absence.
    """

    def values(sets: Sets) -> Floats:
        return np.nan_to_num(sets.data.values[sets.rows()].T, nan=np.inf)

    def moments(sets: Sets) -> Floats:
        """Sums of products of 1, the class's rows and the other rows, over the cells with it and without."""
        cell, size, own = sets.identical.cell, lengths(sets.identical.start), sets.labels()[0] == label
        possible = np.all([np.isin(*pair) for pair in zip(values(sets), seen, strict=True)], axis=0)
        clump, others = np.bincount(cell, size * own), np.bincount(cell, size * (possible & ~own))
        cells = np.array([np.ones(len(clump)), clump, others])[:, others > 0]
        return np.array([some @ some.T for some in (cells[:, cells[1] > 0], cells[:, cells[1] == 0])])

    seen = parts.reduce(
        lambda sets: [np.unique(column) for column in values(sets)[:, sets.labels()[0] == label]],
        lambda found: [_union([*columns]) for columns in zip(*found, strict=True)],
    )
    shared, lacking = parts.reduce(moments, add_arrays)
    if lacking[0, 0] < max(_FEW * shared[0, 0], _ENOUGH_TO_TELL):
        return False
    mean = shared[0] / shared[0, 0]
    spread = np.maximum(shared / shared[0, 0] - np.outer(mean, mean), 0)
    usual, beside = lacking[0, 2] / lacking[0, 0], shared[1, 2] / shared[0, 1]
    displaces = usual - beside > min(mean[1] / 2, usual / 4)
    is_related = spread[1, 2] > _UNRELATED * np.sqrt(spread[1, 1] * spread[2, 2])
    return not (displaces or is_related or spread[1, 1] > mean[1] ** 2)
