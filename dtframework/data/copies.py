"""Telling copies of one observation from rows that merely coincide.

Oversampling, a bootstrap or a careless join repeats a row without adding evidence. Rows of banded or one-hot data
repeat too, but each is a new observation. Three things can give a row more identical rows than chance would, and they
differ in what they do to the rows that have the same features and another target:

- Related features make some combinations common, and so add to those rows in proportion.
- An effect on the target takes as many of them away.
- Copying leaves them alone.

So an excess of the last kind is the number of copies that a row has on average, and identical rows are divided into
originals to match. Which rows share one cannot be known, but need not be: folds that are dealt so are uncorrelated.
"""

import functools
import itertools
from typing import NamedTuple

import attrs
import numpy as np

from dtframework.arrays import Array, Bools, Floats, Ints, lengths, owners
from dtframework.data.dataset import Dataset, labels
from dtframework.data.hashing import absorb
from dtframework.data.ordering import Identical
from dtframework.data.partitioned import by_block
from dtframework.data.parts import Parts, add_arrays

_ENOUGH_TO_TELL = 30  # Distinct rows. Fewer may be a short list of cases, repeated in round numbers.
_FEW_REPEATS = 0.01  # A share of a class that is too small to move a score.
_SAMPLED = 5000  # Sets.
_MANY_VALUES = 100
_UNEVEN = 1.5  # The most that an excess may be, as a multiple of what the shortage of single rows suggests.
_COMMON = 10  # A cell counts as if it had at most so many times the rows that chance gives it.
_RELATED = 4  # A related feature matches about so many times as often as its own frequencies suggest.
_OTHER_CAUSES = 0.25  # The most of an excess that related features or an effect may explain.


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
    if data.original is not None or data.lacks_copies:
        return data
    data = by_block(data)
    if (found := originals(data.parts.map(Sets.of))) is None:
        return attrs.evolve(data, lacks_copies=True)
    return data.of_parts(found.map(lambda sets: attrs.evolve(sets.data, original=sets.original)))


class Sets(NamedTuple):
    """The sets of identical rows in one part, which must hold whole cells: all the rows that share their features.

    Attributes:
        data: The part.
        identical: The sets. A join can give copies different sample weights, so those do not divide them.
        by_weight: The same, divided by sample weight.
        label: Each set's class. Regression has one.
        original: A number for each row that only its copies share, once that is known.
    """

    data: Dataset
    identical: Identical
    by_weight: Identical
    label: Ints
    original: Ints | None = None

    @classmethod
    def of(cls, data: Dataset) -> "Sets":
        """The sets of a part."""
        by_weight = Identical.of(data)
        order, start, _ = identical = by_weight.whatever_the_weight(data)
        return cls(data, identical, by_weight, labels(data)[order[start[:-1]]])

    def by_class(self, label: Ints, *amounts: Array | None) -> Floats:
        """`(amounts, classes)` sums."""
        return np.array([np.bincount(label, one, len(self.data.schema.classes) or 1) for one in amounts], float)


def originals(parts: Parts[Sets]) -> Parts[Sets] | None:
    """The parts with `original` set; None if no row is a copy."""
    n_sets, rows, cells, counted, divisors = np.stack(parts.collect(_sizes), axis=1)
    n_sets, rows = n_sets.sum(axis=0), rows.sum(axis=0)
    # Frequencies already say what is an observation.
    if counted.any() or n_sets.sum() < _ENOUGH_TO_TELL or (n_sets >= (1 - _FEW_REPEATS) * rows).all():
        return None
    # A table that is given twice shows it exactly, unless no rows disagree, as in a truth table.
    some_disagree = bool(cells.sum() < n_sets.sum())
    divisor = np.where((n_sets >= _ENOUGH_TO_TELL) & some_disagree, np.gcd.reduce(divisors.astype(np.int64)), 1)
    share = np.minimum(_SAMPLED / np.clip(n_sets * len(n_sets), 1, n_sets.sum()), 1)  # More of a rare class.
    repeats = _repeats(parts, divisor, share, every=False)
    copies = _mean_copies(repeats, int(n_sets.argmax()), some_disagree)
    if not copies.any() and divisor.max() == 1:
        return None
    repeats = _repeats(parts, divisor, share, every=True) if share.min() < 1 else repeats
    found = repeats.map(functools.partial(_divided, divisor, copies))
    return found if any(found.collect(lambda sets: np.bincount(np.asarray(sets.original)).max() > 1)) else None


def _sizes(sets: Sets) -> Floats:
    """By class: the sets, the rows, the cells that begin with it, the frequencies above 1, and the sizes' divisor."""
    (_, start, cell), label = sets.identical, sets.label
    size, counted = lengths(start), labels(sets.data)[sets.data.frequency > 1]
    *found, singles = sets.by_class(label, None, size, np.append(1, lengths(cell)), size == 1)
    divisor, several = np.minimum(singles, 1).astype(np.int64), (size > 1).nonzero()[0]
    np.gcd.at(divisor, label[several], size[several])
    return np.vstack([found, sets.by_class(counted, None), divisor])


class _Repeats(NamedTuple):
    """`some` sets of a part: those in a sample, and perhaps every other with several rows.

    Attributes:
        sets: All the sets.
        some: The positions of these.
        rows: One row of each.
        sampled: How many rows it stands for in the sample, or 0. Each row gives its set a chance to be in it.
        seen: `(3, some)` how many rows have its features: with its target, with another, and with any.
        targets: The same, whatever their features.
        is_class: Whether its target is a class, or a number so common that its rows show how their features are spread.
        expected: As `seen`, were the features independent within each of the three.
        near: `(2, some)` how many rows differ from it in the last feature alone, and how many would by chance.
    """

    sets: Sets
    some: Ints
    rows: Ints
    sampled: Floats
    seen: Floats
    targets: Floats = np.empty(0)
    is_class: Bools = np.empty(0, bool)
    expected: Floats = np.empty(0)
    near: Floats = np.empty(0)

    @classmethod
    def of(cls, divisor: Ints, share: Floats, every: bool, sets: Sets) -> "_Repeats":
        order, start, cell = sets.identical
        size, rows = lengths(start) / divisor[sets.label], order[start[:-1]]
        hashes = _with_target(sets.data.encoded.hashes[rows], sets.data, rows)
        sampled = np.where(hashes < share[sets.label] * size * 2.0**64, np.maximum(size, 1 / share[sets.label]), 0)
        some = ((sampled > 0) | (every & (size > 1))).nonzero()[0]
        size, in_cell = size[some], np.bincount(cell, size)[cell[some]]
        return cls(sets, some, rows[some], sampled[some], np.array([size, in_cell - size, in_cell]))

    def keys(self, columns: slice) -> Array:
        """`(2, some)` hashes of the values in some columns, with the target and without."""
        data, alone = self.sets.data, np.ones(len(self.rows), np.uint64)
        absorb(alone, data.values[:, columns][self.rows].astype(float))
        return np.array([_with_target(alone, data, self.rows), alone])


def _with_target(hashes: Array, data: Dataset, rows: Ints) -> Array:
    return absorb(hashes.copy(), np.column_stack([data.target[rows]]).astype(float))


class _Tally(NamedTuple):
    """How many sampled `rows` have each of the `keys` of some columns, and the values of those that are not whole."""

    keys: Array
    rows: Floats
    fractions: Floats

    @classmethod
    def of(cls, columns: slice, repeats: Parts[_Repeats]) -> "_Tally":
        def merged(keys: Array, rows: Floats, fractions: Floats) -> _Tally:
            distinct, which = np.unique(keys, return_inverse=True)
            return cls(distinct, np.bincount(which, rows).astype(float), np.unique(fractions)[: _MANY_VALUES + 1])

        def of_part(one: _Repeats) -> _Tally:
            at = one.sampled.nonzero()[0]
            values = one.sets.data.values[:, columns][one.rows[at]]
            keys = one._replace(rows=one.rows[at]).keys(columns)
            return merged(keys.ravel(), np.tile(one.sampled[at], 2), values[np.floor(values) < values])

        return repeats.reduce(of_part, lambda tallies: merged(*map(np.concatenate, zip(*tallies, strict=True))))

    def alike(self, keys: Array) -> Floats:
        """As `_Repeats.seen`, for the rows that share these values."""
        at = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        same, every = np.where(self.keys[at] == keys, self.rows[at], 0)
        return np.array([same, every - same, every])


def _repeats(parts: Parts[Sets], divisor: Ints, share: Floats, every: bool) -> Parts[_Repeats]:
    """The repeats, with what is expected of them."""

    def start(tally: _Tally, one: _Repeats) -> _Repeats:
        targets = tally.alike(one.keys(slice(0)))
        is_class = ((targets[0] - one.sampled) * _MANY_VALUES > targets[1]) | bool(one.sets.data.schema.classes)
        others = targets - np.outer([1, 0, 0], one.sampled * ~is_class)  # A rare number is no likelier for its copies.
        return one._replace(targets=targets, is_class=is_class, expected=others)

    def given(columns: slice, tally: _Tally, one: _Repeats) -> _Repeats:
        alike = tally.alike(one.keys(columns))
        if len(tally.fractions) > _MANY_VALUES:  # A measurement is not likely just because these very rows share it.
            alike = np.maximum(alike - one.seen * one.sampled / one.seen[0], 0)
        shares = alike / np.maximum(one.targets, 1)
        near = np.array([one.expected[2] * (1 - shares[2])] * 2)
        return one._replace(expected=one.expected * np.where(one.is_class, shares, shares[2]), near=near)

    def count_near(rest: slice, of_rest: _Tally, of_all: _Tally, one: _Repeats) -> _Repeats:
        seen = of_rest.alike(one.keys(rest))[2] - of_all.alike(one.keys(slice(None)))[2]
        return one._replace(near=np.array([seen, one.near[1]]))

    repeats = parts.map(functools.partial(_Repeats.of, divisor, share, every))
    repeats = repeats.map(functools.partial(start, _Tally.of(slice(0), repeats)))
    # One-hot columns are far from independent, so each run of them is taken as one feature.
    ends = np.append(parts.reduce(_overlaps, np.logical_or.reduce), True).nonzero()[0] + 1
    for columns in itertools.starmap(slice, itertools.pairwise([0, *ends])):
        repeats = repeats.map(functools.partial(given, columns, _Tally.of(columns, repeats)))
    rest = slice(columns.start)
    return repeats.map(functools.partial(count_near, rest, _Tally.of(rest, repeats), _Tally.of(slice(None), repeats)))


def _overlaps(sets: Sets) -> Bools:
    """Which features are not 0 in some row where the next is not either."""
    pairs = itertools.pairwise(sets.data.values.T)
    return np.array([np.logical_and(left, right).any() for left, right in pairs], bool)


def _mean_copies(repeats: Parts[_Repeats], largest: int, some_disagree: bool) -> Floats:
    """For each class, how many copies a row has on average; 0 if its excess could be chance or have another cause."""

    def sums(one: _Repeats) -> Floats:
        (size, _, in_cell), usual = one.seen, one.expected
        same, other, every = one.seen - [[1], [0], [1]] - usual  # A row does not count itself.
        # A few very common cells, such as that of the rows without any value, must not decide for all.
        weight = np.minimum(_COMMON * (1 + usual[2]) / in_cell, 1) ** 2 / (1 + usual[0])
        odds = np.maximum(one.targets[0] / np.maximum(one.targets[1], 1), one.is_class)
        doubt = np.where(one.is_class, odds, 3)  # A rare number seldom recurs for another cause, so ask more of one.
        variances = np.array([2 * usual[0] / size, usual[1] * doubt**2]) * one.sampled * weight
        singles = size == 1, (size == 1) * one.sampled * weight, np.exp(-usual[0] / 2)
        terms = 1, same, *variances, *singles, usual[0], *one.near, other * odds, -other, same - every
        return one.sets.by_class(one.sets.label[one.some], *(one.sampled * weight * term for term in terms))

    weight, excess, variance, other_variance, *rest = repeats.reduce(sums, add_arrays)
    single, single_variance, uncopied_single, usual, near, near_by_chance, *causes = rest
    # Copying at random leaves a row single with a chance of about exp(-copies - expected / 2). A few crowded cells can
    # give the same excess, but leave far more rows single.
    with np.errstate(all="ignore"):
        excess = np.fmin(excess, _UNEVEN * weight * np.log(uncopied_single / (single - np.sqrt(single_variance))))
        # Related features and an effect can cancel in those causes. But copying makes no near matches, as they do.
        # They would show in the largest class too, so they do not explain a class that was oversampled.
        related = np.nan_to_num(_RELATED * usual * (near / near_by_chance - 1))
        causes.append(np.fmin(related, weight * (excess / weight)[largest]))
    explained = np.max(causes, axis=0) - some_disagree * np.sqrt(other_variance)  # Without noise it is exact.
    are_copies = (excess > 3 * np.sqrt(variance)) & (explained <= _OTHER_CAUSES * excess)
    copies = np.divide(excess, weight, np.zeros(len(weight)), where=are_copies)
    if len(copies) > 1:  # Nobody oversamples the largest class, but it often has common cells to itself.
        copies[largest] = min(copies[largest], np.delete(copies, largest).max() + _FEW_REPEATS)
    return copies.round(6)  # The order in which parts are added must not matter.


def _divided(divisor: Ints, copies: Floats, one: _Repeats) -> Sets:
    """The sets divided into originals. The share of a row's fellows that are copies is `copies` to `expected`."""
    (order, start, _), label = one.sets.identical, one.sets.label
    units, mean = lengths(start) // divisor[label], copies[label[one.some]]
    copied = np.divide(mean, mean + one.expected[0], np.zeros(len(mean)), where=mean > 0)
    count, owner, original = units.copy(), owners(start), np.empty(len(order), np.int64)
    count[one.some] = np.rint(one.seen[0] / (1 + (one.seen[0] - 1) * copied))
    unit = (np.arange(len(order)) - start[owner]) // divisor[label[owner]]
    original[order] = start[owner] + unit * count[owner] // units[owner]
    return one.sets._replace(original=original)
