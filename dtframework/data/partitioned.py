"""A dataset whose rows are in parts, which may be on other machines."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

import attrs
import numpy as np

from dtframework.arrays import Array, Bools, Floats, Ints, lengths, offsets
from dtframework.data.dataset import Dataset
from dtframework.data.ordering import Identical
from dtframework.data.parts import Parts, add_arrays
from dtframework.data.remote import RemoteArray
from dtframework.data.schema import Schema
from dtframework.errors import StrategyError

MOST_GATHERED = 2_000_000
"""The most distinct rows that are ever brought together from partitions."""

_OPTIONAL = ("sample_weight", "groups", "time", "original")
_BLOCK = 1 << 19  # Observations.
_MOST_BLOCKS = 1024


class _Shape(NamedTuple):
    """What a part says about itself. `columns` has the shape of one row of each array."""

    rows: int
    features_with_gaps: Bools
    columns: dict[str, tuple[int, ...]]
    side: list[str]

    @classmethod
    def of(cls, part: Dataset) -> "_Shape":
        arrays = {name: getattr(part, name) for name in ("target", "frequency", *_OPTIONAL)}
        columns = {name: array.shape[1:] for name, array in arrays.items() if array is not None}
        columns["values"] = (len(part.schema.features),)
        return cls(len(part), part.encoded.features_with_gaps, columns, [*part.side])


class _Encoded(NamedTuple):
    """The little of `EncodedFeatures` that is known without the rows."""

    values: RemoteArray
    features_with_gaps: Bools

    @property
    def has_gaps(self) -> bool:
        return bool(self.features_with_gaps.any())


@attrs.frozen(eq=False, repr=False)
class Partitioned(Dataset):
    """A `Dataset` whose arrays are `RemoteArray`s. Each part is an ordinary one, with some rows and the same schema.

    The numbers in `groups` and `time` mean the same in all parts; those in `original` only within each.

    Attributes:
        blocks: If not 0, each of that many `blocks` lies within one part.
    """

    _parts: Parts[Dataset] = attrs.field(kw_only=True)
    blocks: int = attrs.field(default=0, kw_only=True)
    _gathered: dict[bool, Dataset] = attrs.field(factory=dict, init=False)

    @classmethod
    def of(cls, schema: Schema, parts: Parts[Dataset], blocks: int = 0) -> "Partitioned":
        """The rows of some parts, which may be empty."""
        shapes = parts.collect(_Shape.of)
        parts, rows = parts.take([at for at, one in enumerate(shapes) if one.rows] or [0]), sum(s.rows for s in shapes)
        arrays: dict[str, Any] = {
            name: RemoteArray(f"data.{name}", (rows, *shape), parts, operator.attrgetter(name))
            for name, shape in shapes[0].columns.items()
        }
        arrays["side"] = {
            name: RemoteArray(repr(name), (rows,), parts, functools.partial(_side, name)) for name in shapes[0].side
        }
        with_gaps = np.any([shape.features_with_gaps for shape in shapes], axis=0)
        arrays["encoded"] = _Encoded(arrays["values"], with_gaps)
        return cls(schema, **arrays, parts=parts, blocks=blocks)

    def __repr__(self) -> str:
        return f"<dataset of {len(self):,} rows in {len(self.parts)} parts>"

    @property
    def parts(self) -> Parts[Dataset]:
        """As in `Dataset`."""
        return self._parts

    def of_parts(self, parts: Parts[Dataset]) -> Dataset:
        """As in `Dataset`."""
        return Partitioned.of(self.schema, parts, self.blocks)

    @property
    def copies(self) -> Ints | None:
        """As in `Dataset`."""
        copies = RemoteArray("data.copies", (len(self),), self.parts, operator.attrgetter("copies"))
        return None if self.original is None else cast(Ints, copies)

    def take(self, rows: Ints, frequency: Floats | None = None) -> Dataset:
        """Rows in partitions have no positions."""
        raise StrategyError("it picks rows by position, but the rows are in partitions. Use training.folds.")

    def gathered(self, features: bool = True) -> Dataset:
        """As in `Dataset`."""
        if features not in self._gathered:
            self._gathered[features] = distinct_rows(self, lambda part: part if features else _without_features(part))
        return self._gathered[features]


def _side(name: str, part: Dataset) -> Array:
    return part.side[name]


def _without_features(data: Dataset) -> Dataset:
    """The rows with one blank column in place of their features."""
    columns = (data.target, data.frequency, data.side, data.sample_weight, data.groups, data.time)
    return Dataset(data.schema, np.zeros((len(data), 1), np.float32), *columns)


def distinct_rows(data: Dataset, simplified: Callable[[Dataset], Dataset]) -> Dataset:
    """In memory, the rows that are still distinct once each part is `simplified`, with their total frequencies."""

    def merged(rows: Dataset) -> Dataset:
        order, start, _ = Identical.of(rows)
        if len(start) - 1 > MOST_GATHERED:
            raise StrategyError(
                f"it needs the distinct rows in one place, and the partitions hold over {MOST_GATHERED:,} of them. "
                "Choose another strategy, or build from a table in memory."
            )
        return rows.take(order[start[:-1]], np.add.reduceat(rows.frequency[order], start[:-1]))

    return data.parts.reduce(lambda part: merged(simplified(part)), lambda parts: merged(joined(parts)))


def joined(parts: Sequence[Dataset]) -> Dataset:
    """The rows of several datasets under one schema, one after another."""
    first = parts[0]
    if len(parts) == 1:
        return first
    names = [name for name in ("values", "target", "frequency", *_OPTIONAL) if getattr(first, name) is not None]
    arrays: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
    side = {name: np.concatenate([part.side[name] for part in parts]) for name in first.side}
    data = Dataset(first.schema, **arrays, side=side)
    if data.original is None or not len(data):
        return data
    # Each part has its own numbers for originals. The new ones are in the order that a single part would give.
    (order, start, of_set), cell = Identical.of(data), np.empty(len(data), np.int64)
    cell[order] = of_set.repeat(lengths(start))
    original = np.unique(cell * (data.original.max() + 1) + data.original, return_inverse=True)[1]
    return attrs.evolve(data, original=original)


def count_blocks(data: Dataset) -> int:
    """How many `blocks` the rows make. That depends only on the number of observations, and is 1 below a million."""
    return int(np.clip(data.frequency.sum() // _BLOCK, 1, _MOST_BLOCKS))


def blocks(part: Dataset, count: int) -> Ints:
    """Each row's block, from a hash of its features."""
    if count == 1:
        return np.zeros(len(part), np.int64)
    return (part.encoded.hashes >> np.uint64(32)).astype(np.int64) * count >> 32


def by_block(data: Dataset) -> Dataset:
    """The same rows with each block in one part, and so all rows that have the same features. Rows may have to move."""
    if not isinstance(data, Partitioned) or len(data.parts) == 1 or data.blocks == (count := count_blocks(data)):
        return data
    n_parts = min(len(data.parts), count)

    def divide(part: Dataset) -> list[Dataset]:
        place = blocks(part, count) * n_parts // count
        ends = offsets(np.bincount(place, minlength=n_parts))[1:-1]
        pieces = np.split(place.argsort(kind="stable"), ends)
        return [attrs.evolve(part.take(rows), encoded=None) for rows in pieces]  # type: ignore[arg-type]

    return Partitioned.of(data.schema, data.parts.regroup(divide, joined, n_parts), count)


def class_sizes(data: Dataset) -> Floats:
    """How many observations each class has."""
    count = len(data.schema.classes)
    return data.parts.reduce(lambda part: np.bincount(part.target, part.frequency, count), add_arrays)


def value_counts(data: Dataset, feature: int) -> tuple[Floats, Floats]:
    """A feature's distinct known values, ascending, and how many observations have each."""

    def counted(values: Floats, counts: Floats) -> tuple[Floats, Array]:
        distinct, which = np.unique(values, return_inverse=True)
        return distinct, np.bincount(which, counts, len(distinct))

    def of_part(part: Dataset) -> tuple[Floats, Floats]:
        column = part.values[:, feature].astype(float)
        known = ~np.isnan(column)
        return counted(column[known], part.frequency[known])

    return data.parts.reduce(of_part, lambda parts: counted(*map(np.concatenate, zip(*parts, strict=True))))
