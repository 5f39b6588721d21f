"""A table encoded for growing trees."""

import functools
from collections.abc import Mapping

import attrs
import numpy as np

from dtframework.arrays import Array, Floats, Ints
from dtframework.data.encoded import EncodedFeatures
from dtframework.data.parts import LocalParts, Parts
from dtframework.data.schema import Schema


@attrs.frozen(eq=False)
class Dataset:
    """Encoded rows with their targets. The arrays may be the caller's own, so nothing may write to them.

    Attributes:
        schema: The columns.
        values: `(rows, features)` float32 or float64, contiguous in either order, coded as `Kind` says.
        target: int32 positions in `schema.classes`; or float64, `(rows,)` or `(rows, targets)`.
        frequency: How many observations each row stands for: float64, all positive.
        side: Columns that a criterion reads but that are not features, by name.
        sample_weight: How much each of a row's observations matters, all positive; None if they matter alike.
        groups: A number for each row, if rows with the same number must share a fold.
        time: Each row's rank in time, if trees must be scored on later rows only.
        original: A number for each row, if rows with the same number are known to be copies of one observation.
        lacks_copies: Whether these rows have been searched for copies, and none were found.
        encoded: What has been worked out from `values`, which datasets with the same features share.
    """

    schema: Schema
    values: Floats
    target: Array
    frequency: Floats
    side: Mapping[str, Array] = attrs.field(factory=dict)
    sample_weight: Floats | None = None
    groups: Ints | None = None
    time: Ints | None = None
    original: Ints | None = None
    lacks_copies: bool = attrs.field(default=False, kw_only=True, repr=False)
    encoded: EncodedFeatures = attrs.field(default=None, kw_only=True, repr=False)

    def __attrs_post_init__(self) -> None:
        if self.encoded is None or self.encoded.values is not self.values:
            object.__setattr__(self, "encoded", EncodedFeatures(self.values))

    def __len__(self) -> int:
        return len(self.values)

    @functools.cached_property
    def weights(self) -> Floats:
        """Each row's whole weight: its frequency times its sample weight."""
        return self.frequency if self.sample_weight is None else self.frequency * self.sample_weight

    @functools.cached_property
    def copies(self) -> Ints | None:
        """How many rows share each row's `original`, if that is known."""
        return None if self.original is None else np.bincount(self.original).take(self.original)

    @property
    def parts(self) -> "Parts[Dataset]":
        """The rows as datasets in memory. There is just this one, unless it is `Partitioned`."""
        return LocalParts([self])

    def of_parts(self, parts: "Parts[Dataset]") -> "Dataset":
        """The dataset that has these parts, which come from `self.parts.map`."""
        return parts.collect(lambda part: part)[0]

    def gathered(self, features: bool = True) -> "Dataset":
        """The rows in memory. From partitions, identical ones come as one row, with the sum of their frequencies.

        Without `features`, rows are identical whatever their features, and `values` is not to be read.
        """
        return self

    def take(self, rows: Ints, frequency: Floats | None = None) -> "Dataset":
        """Some of the rows under the same schema, with new frequencies if given."""
        optional = (self.sample_weight, self.groups, self.time, self.original)
        encoded = self.encoded.take(rows)
        return Dataset(
            self.schema,
            encoded.values,
            self.target[rows],
            self.frequency[rows] if frequency is None else frequency,
            {name: column[rows] for name, column in self.side.items()},
            *(None if column is None else column[rows] for column in optional),  # type: ignore[arg-type]
            encoded=encoded,
        )


def labels(part: Dataset) -> Ints:
    """Each row's class. Regression has one."""
    return part.target if part.schema.classes else np.zeros(len(part), np.int32)
