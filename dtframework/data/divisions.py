"""The folds that a user asks for, checked: a number of folds to deal, or each row's own fold."""

import numbers
from collections.abc import Iterator
from typing import Any, NamedTuple

import attrs
import numpy as np

from dtframework.arrays import Array, Ints
from dtframework.data.dataset import Dataset
from dtframework.data.folds import folds, folds_with_rows
from dtframework.errors import DataError


class Division(NamedTuple):
    """The rows to grow from and those to score, in one fold of one repeat.

    Attributes:
        repeat: From 0.
        place: Where the fold is listed within its repeat. Periods are listed in time order.
        fold: Its name.
        rest: The rows to grow from.
        held: The rows to score.
        positions: Where those rows are in the whole data.
    """

    repeat: int
    place: int
    fold: Any
    rest: Dataset
    held: Dataset
    positions: Ints


def check_count(name: str, value: Any, least: int) -> None:
    """Refuse anything but a whole number from `least`."""
    if not isinstance(value, numbers.Integral) or value < least:
        raise DataError(f"{name} must be a whole number from {least}, not {value!r}.")


def most_folds(data: Dataset) -> tuple[int, str]:
    """How many folds the data can fill, and in words what limits that."""
    limits = []
    if data.time is not None:
        count = len(np.unique(data.time))
        limits.append((count - 1, f"{count:,} distinct time{'s' * (count != 1)}, of which the first is never scored,"))
    if data.groups is not None:
        count = len(np.unique(data.groups))
        limits.append((count, f"{count:,} group{'s' * (count != 1)}"))
    count = round(data.frequency.sum())
    return min([*limits, (count, f"{count:,} row{'s' * (count != 1)}")], key=lambda limit: limit[0])


def dealt(data: Dataset, count: int, repeats: int, seed: int) -> tuple[int, Iterator[Division]]:
    """How many divisions there are at most, and those divisions, from dealing `count` folds `repeats` times."""
    check_count("folds", count, 2)
    most, limit = most_folds(data)
    if count > most:
        advice = f"Ask for at most {most:,}." if most > 1 else "That is too few to cross-validate."
        raise DataError(f"{limit} cannot fill {count} folds. {advice}")
    if repeats > 1 and data.time is not None and data.groups is None:
        raise DataError("With a time the folds are periods, which would be the same in each repeat. Leave out repeats.")

    def divisions() -> Iterator[Division]:
        for repeat, one in enumerate(np.random.default_rng(seed).integers(2**31, size=repeats).tolist()):
            places = range(count) if data.time is None else range(_periods(data, count, one))[::-1]
            for place, (rest, held, rows) in zip(places, folds_with_rows(data, count, one), strict=False):
                yield Division(repeat, place, place, without_single(rest), held, rows)

    return count * repeats, divisions()


def _periods(data: Dataset, count: int, seed: int) -> int:
    """How many periods are scored. They come latest first, and an empty one is skipped."""
    if found := sum(1 for _ in folds(data, count, seed)):
        return found
    raise DataError("No period has a group that is new in it, and earlier rows of other groups. Drop groups or time.")


def given(data: Dataset, fold_of_row: Array, repeats: int) -> tuple[int, Iterator[Division]]:
    """As `dealt`, from each row's fold. Folds that would break the rule of the data's groups or time are refused."""
    names, fold = np.unique(fold_of_row, return_inverse=True)
    if fold.shape != (len(data),) or len(names) < 2:
        raise DataError(f"folds must put each of the {len(data)} rows of positive weight in one of two or more folds.")
    if repeats > 1:
        raise DataError("Given folds cannot be repeated. Leave out repeats, or give a number of folds.")
    if data.groups is not None:
        low, high = _ranges(fold, data.groups)
        if divided := np.count_nonzero(low < high):
            raise DataError(
                f"The given folds divide {divided:,} of the groups, so trees would be scored on groups that they "
                "have seen. Give a number of folds instead."
            )
    order = np.arange(len(names)) if data.time is None else _in_time_order(fold, data.time)
    place, labels = order.argsort()[fold], names[order].tolist()

    def division(at: int) -> Division:
        rest = place != at if data.time is None else place < at
        rows = (place == at).nonzero()[0]
        return Division(0, at, labels[at], without_single(data.take(rest.nonzero()[0])), data.take(rows), rows)

    scored = range(0 if data.time is None else 1, len(names))
    return len(scored), map(division, scored)


def _ranges(values: Ints, key: Ints) -> tuple[Ints, Ints]:
    """The least and the greatest of the values that have each key."""
    low, high = np.full(key.max() + 1, values.max()), np.full(key.max() + 1, values.min())
    np.minimum.at(low, key, values)
    np.maximum.at(high, key, values)
    return low, high


def _in_time_order(fold: Ints, time: Ints) -> Ints:
    first, last = _ranges(time, fold)
    order = first.argsort()
    if (last[order[:-1]] >= first[order[1:]]).any():
        raise DataError(
            "With a time, given folds must be periods that do not overlap, or trees would be scored on rows no later "
            "than those that they have seen. Give a number of folds instead."
        )
    return order


def without_single(rest: Dataset) -> Dataset:
    """The rows of a single group or time have none to keep apart, so a pruner deals them as it would any rows."""
    columns = {"groups": rest.groups, "time": rest.time}
    single = {name: None for name, column in columns.items() if column is not None and column.min() == column.max()}
    return attrs.evolve(rest, **single) if single else rest  # type: ignore[arg-type]
