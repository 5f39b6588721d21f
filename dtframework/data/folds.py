"""Dealing rows to folds, for every pruner and for `compare`.

Observations go to folds at random, balanced by class. A row takes all its sample weight along, but the observations
behind its frequency are dealt one by one. A group stays together, and so do copies. With a time, the held-out rows
are later than all the others. The result depends on the seed and on which rows there are, not on their order.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dtframework.arrays import Floats, Ints
from dtframework.data.dataset import Dataset, labels
from dtframework.data.dealing import draws
from dtframework.data.partitioned import Partitioned, by_block, distinct_rows
from dtframework.data.parts import LocalParts, Parts
from dtframework.errors import DataError


class Fold(NamedTuple):
    """The rows to grow from, and those that are held out to score."""

    rest: Dataset
    held: Dataset


def folds(data: Dataset, count: int, seed: int = 0) -> Iterator[Fold]:
    """For each of `count` folds, the rows to grow from and those to score. A fold is skipped if either is empty.

    With a time, the rows are cut into `count + 1` periods, and each but the first is scored, the latest first.

    Examples:
        >>> from dtframework.data import make_dataset
        >>> data = make_dataset({"x": range(6), "y": list("aabbab")}, groups=list("pqpqrr"))
        >>> sorted(held.values[:, 0].tolist() for rest, held in folds(data, 3))
        [[0.0, 2.0], [1.0, 3.0], [4.0, 5.0]]
    """
    return (Fold(rest, held) for rest, held, _ in _folds(data, count, seed))


def folds_with_rows(data: Dataset, count: int, seed: int) -> Iterator[tuple[Dataset, Dataset, Ints]]:
    """As `folds`, for data in memory, with the positions of the rows to score."""
    return ((rest, held, _only(side.shares).nonzero()[0]) for rest, held, side in _folds(data, count, seed))


def hold_out(data: Dataset, fraction: float, seed: int = 0) -> tuple[Dataset, Dataset]:
    """The rows to grow from, and about `fraction` of them set aside; with a time, the latest. Either may be empty.

    Examples:
        >>> from dtframework.data import make_dataset
        >>> rest, held = hold_out(make_dataset({"x": range(40), "y": ["a", "b"] * 20}), 0.25)
        >>> len(rest), held.target.tolist().count(0), held.target.tolist().count(1)
        (30, 5, 5)
    """
    rest, held = next(_divisions(data, np.array([fraction]), np.array([1, 1 - fraction]), seed))
    return rest.rows(), held.rows()


class _Side(NamedTuple):
    """One side of a division of some data: each of its parts, with how much of each row is on this side."""

    data: Dataset
    shares: Parts[tuple[Dataset, Floats]]

    def rows(self) -> Dataset:
        return self.data.of_parts(self.shares.map(lambda pair: _part(*pair)))


def _only(shares: Parts[tuple[Dataset, Floats]]) -> Floats:
    return shares.collect(lambda pair: pair[1])[0]


def _folds(data: Dataset, count: int, seed: int) -> Iterator[tuple[Dataset, Dataset, _Side]]:
    periods = np.arange(count + 1, 0, -1) / (count + 1)
    for others, scored in _divisions(data, np.full(count, 1 / count), periods, seed):
        if len(held := scored.rows()) and len(rest := others.rows()):
            yield rest, held, scored


def _divisions(data: Dataset, shares: Floats, periods: Floats, seed: int) -> Iterator[tuple[_Side, _Side]]:
    """The two sides, when `shares` are held out in turn, or else the times between `periods`."""
    if data.groups is None and data.time is None:
        data = by_block(data)
        for held in draws(data, shares, seed):
            yield _Side(data, held.map(lambda pair: (pair[0], 1 - pair[1]))), _Side(data, held)
        return
    # Rows of one group and time are on the same side, so one row can stand for them here.
    known = distinct_rows(data, _sampling) if isinstance(data, Partitioned) else data
    for first, second in _by_group_and_time(known, shares, periods, seed):
        yield _as_in(data, known, first), _as_in(data, known, second)


def _by_group_and_time(data: Dataset, shares: Floats, periods: Floats, seed: int) -> Iterator[tuple[Floats, Floats]]:
    """How much of each row is on each side, for data in memory that has groups, a time or both."""
    for name, column in (("groups", data.groups), ("time", data.time)):
        if column is not None and column.min() == column.max():
            raise DataError(f"Validation needs at least two values of {name}, but these rows all have the same one.")
    drawn = map(_only, draws(data, shares, seed))
    if data.time is None:
        yield from ((1 - held, held) for held in drawn)
        return
    reached = np.bincount(data.time, data.frequency).cumsum()
    cuts = np.abs(reached[:, None] - periods * reached[-1]).argmin(axis=0)
    cuts[1:] = cuts[1:].clip(data.time.min(), np.unique(data.time)[-2])  # There must be rows before and after.
    for last, cut in itertools.pairwise(cuts):
        rest, held = data.time <= cut, (cut < data.time) & (data.time <= last)
        if data.groups is not None:  # Some groups sit out, so that there are new ones to score later.
            rest &= next(drawn) == 0
            held &= ~np.isin(data.groups, data.groups[rest])
        yield rest * 1.0, held * 1.0


def _sampling(part: Dataset) -> Dataset:
    """The rows with only what dealing them by group and time reads."""
    blank = np.zeros((len(part), 1), np.float32)
    return Dataset(part.schema, blank, labels(part), part.frequency, groups=part.groups, time=part.time)


def _as_in(data: Dataset, known: Dataset, share: Floats) -> _Side:
    """The rows whose group and time have a `share` among the `known` rows."""

    def keys(part: Dataset) -> Ints:
        return np.add(
            0 if part.groups is None else part.groups.astype(np.int64) << 32, 0 if part.time is None else part.time
        )

    if known is data:
        return _Side(data, LocalParts([(data, share)]))
    taken = np.unique(keys(known)[share > 0])
    return _Side(data, data.parts.map(lambda part: (part, np.isin(keys(part), taken) * 1.0)))


def _part(data: Dataset, share: Floats) -> Dataset:
    rows = share.nonzero()[0]
    given = data.frequency[rows]
    frequency = given * share[rows]
    return data.take(rows, np.where(np.floor(given) == given, frequency.round(), frequency))
