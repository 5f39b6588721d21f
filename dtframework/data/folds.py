"""Dealing rows to folds, for every pruner and for `compare`.

Observations go to folds at random, balanced by class. A row takes all its sample weight along, but the observations
behind its frequency are dealt one by one. A group stays together, and so do copies. With a time, the held-out rows
are later than all the others. The result depends on the seed and on which rows there are, not on their order.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dtframework.arrays import Floats, Ints, lengths, offsets, owners
from dtframework.data.copies import originals
from dtframework.data.dataset import Dataset
from dtframework.data.ordering import Identical
from dtframework.errors import DataError

_MOST_DRAWN_EXACTLY = 10**9  # NumPy's limit for drawing without replacement.


def folds(data: Dataset, count: int, seed: int = 0) -> Iterator[tuple[Dataset, Dataset]]:
    """For each of `count` folds, the rows to grow from and those to score. A fold is skipped if either is empty.

    With a time, the rows are cut into `count + 1` periods, and each but the first is scored, the latest first.

    Examples:
        >>> from dtframework.data import make_dataset
        >>> data = make_dataset({"x": range(6), "y": list("aabbab")}, groups=list("pqpqrr"))
        >>> sorted(held.values[:, 0].tolist() for rest, held in folds(data, 3))
        [[0.0, 2.0], [1.0, 3.0], [4.0, 5.0]]
    """
    return ((rest, held) for rest, held, _ in folds_with_rows(data, count, seed))


def folds_with_rows(data: Dataset, count: int, seed: int) -> Iterator[tuple[Dataset, Dataset, Ints]]:
    """As `folds`, with the positions in `data` of the rows to score."""
    periods = np.arange(count + 1, 0, -1) / (count + 1)
    for rest, held in _divisions(data, np.full(count, 1 / count), periods, seed):
        if rest.any() and held.any():
            yield _part(data, rest), _part(data, held), held.nonzero()[0]


def hold_out(data: Dataset, fraction: float, seed: int = 0) -> tuple[Dataset, Dataset]:
    """The rows to grow from, and about `fraction` of them set aside; with a time, the latest. Either may be empty.

    Examples:
        >>> from dtframework.data import make_dataset
        >>> rest, held = hold_out(make_dataset({"x": range(40), "y": ["a", "b"] * 20}), 0.25)
        >>> len(rest), held.target.tolist().count(0), held.target.tolist().count(1)
        (30, 5, 5)
    """
    rest, held = next(_divisions(data, np.array([fraction]), np.array([1, 1 - fraction]), seed))
    return _part(data, rest), _part(data, held)


def _divisions(data: Dataset, shares: Floats, periods: Floats, seed: int) -> Iterator[tuple[Floats, Floats]]:
    """How much of each row is on each side, when `shares` are held out in turn, or else the times between `periods`."""
    for name, column in (("groups", data.groups), ("time", data.time)):
        if column is not None and column.min() == column.max():
            raise DataError(f"Validation needs at least two values of {name}, but these rows all have the same one.")
    if data.time is None:
        yield from ((1 - held, held) for held in _draws(_lots(data), shares, seed))
        return
    reached = np.bincount(data.time, data.frequency).cumsum()
    cuts = np.abs(reached[:, None] - periods * reached[-1]).argmin(axis=0)
    cuts[1:] = cuts[1:].clip(data.time.min(), np.unique(data.time)[-2])  # There must be rows before and after.
    drawn = None if data.groups is None else _draws(_lots(data), shares, seed)
    for last, cut in itertools.pairwise(cuts):
        rest, held = data.time <= cut, (cut < data.time) & (data.time <= last)
        if drawn and data.groups is not None:  # Some groups sit out, so that there are new ones to score later.
            rest &= next(drawn) == 0
            held &= ~np.isin(data.groups, data.groups[rest])
        yield rest * 1.0, held * 1.0


def _part(data: Dataset, share: Floats) -> Dataset:
    rows = share.nonzero()[0]
    frequency = data.frequency[rows] * share[rows]
    return data.take(rows, np.where(data.frequency[rows] % 1 == 0, frequency.round(), frequency))


class _Lots(NamedTuple):
    """Sets of interchangeable units to deal. A unit is an observation, or a group that stays together.

    Lot `i` has `size[i]` units, which are balanced over the folds among those of class `label[i]`.
    Row `r` belongs to lot `lot[r]`, where it has units `first[r]:first[r] + units[r]`.
    """

    label: Ints
    size: Ints
    lot: Ints
    first: Ints
    units: Ints


def _lots(data: Dataset) -> _Lots:
    label = data.target if data.schema.classes else np.zeros(len(data), np.int32)
    groups = data.original if data.groups is None else data.groups
    if groups is None:
        identical = Identical.of(data)
        groups = originals(data, identical)
        if groups is None:
            return _observations(data, identical, label)
    lot, ones = np.unique(groups, return_inverse=True)[1], np.ones(len(data), np.int64)
    # A group counts toward the rarest class that it holds.
    rarity = np.bincount(label, data.frequency).argsort(kind="stable").argsort()
    rarest = np.full(lot.max() + 1, len(rarity))
    np.minimum.at(rarest, lot, rarity[label])
    return _Lots(rarest, ones[: len(rarest)], lot, 0 * ones, ones)


def _observations(data: Dataset, identical: Identical, label: Ints) -> _Lots:
    """Identical rows make one lot, so that a row of frequency 3 is dealt just as three such rows are."""
    order, start, _ = identical
    units = np.maximum(data.frequency.round(), 1).astype(np.int64)  # A row that a split has spread is a fraction.
    before = offsets(units[order])
    lot, first = np.empty((2, len(data)), np.int64)
    lot[order] = owners(start)
    first[order] = before[:-1] - before[start[lot[order]]]
    return _Lots(label[order[start[:-1]]], lengths(before[start]), lot, first, units)


def _draws(lots: _Lots, shares: Floats, seed: int) -> Iterator[Floats]:
    """Draw each share of the units in turn, without replacement. Yields how much of each row was drawn."""
    random, order = np.random.default_rng(int(seed)), lots.label.argsort(kind="stable")
    classes = np.split(order, lengths(lots.label[order]).nonzero()[0] + 1)
    ends = offsets(np.array([lots.size[some].sum() for some in classes]))
    left = lots.size.copy()
    for turn, share in enumerate(shares):
        # Counting on from class to class spreads the odd units over the folds.
        quotas = lengths(np.floor(ends * share + (turn + 0.5) / len(shares)).astype(np.int64))
        gone = lots.size - left
        for some, quota in zip(classes, quotas.tolist(), strict=True):
            total = int(left[some].sum())
            if quota >= total or (turn and turn == len(shares) - 1):
                left[some] = 0
            elif total < _MOST_DRAWN_EXACTLY:
                left[some] -= random.multivariate_hypergeometric(left[some], quota)
            else:
                left[some] -= random.binomial(left[some], quota / total)
        low, high = ((edge[lots.lot] - lots.first).clip(0, lots.units) for edge in (gone, lots.size - left))
        yield (high - low) / lots.units
