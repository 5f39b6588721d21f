"""What a tree knows about its columns."""

import datetime
import enum
import functools
from collections.abc import Iterable
from typing import Any, Literal

import attrs

from dtframework.data.meaning import Coder

Task = Literal["classification", "regression"]

_EPOCH = datetime.datetime(1970, 1, 1)


def _as_tuple(items: Iterable[Any]) -> tuple[Any, ...]:
    """`tuple`, with a signature that type checkers can use for an attrs converter."""
    return tuple(items)


class Kind(enum.StrEnum):
    """The kinds of feature.

    Every value is held as a float, with NaN for missing: a number as itself, a category as its position
    in `Feature.categories`, a date or timestamp as microseconds since 1970 (UTC, if it has a time zone),
    and a duration as microseconds.
    """

    NUMBER = "number"
    CATEGORY = "category"
    ORDERED = "ordered"
    BOOLEAN = "boolean"
    DATE = "date"
    TIMESTAMP = "timestamp"
    DURATION = "duration"


@attrs.frozen
class Feature:
    """One input column.

    Attributes:
        name: The column's name.
        kind: What it holds.
        categories: The categories, sorted unless the kind is `ORDERED`; `(False, True)` for a boolean.
    """

    name: str
    kind: Kind = attrs.field(default=Kind.NUMBER, converter=Kind)
    categories: tuple[Any, ...] = attrs.field(default=(), converter=_as_tuple)

    @property
    def is_categorical(self) -> bool:
        """Whether the values have no order, so that a split groups them instead of cutting."""
        return self.kind in (Kind.CATEGORY, Kind.BOOLEAN)

    @property
    def is_time(self) -> bool:
        """Whether the values are held as microseconds."""
        return self.kind in (Kind.DATE, Kind.TIMESTAMP, Kind.DURATION)

    @functools.cached_property
    def coder(self) -> Coder:
        """What each value means under this feature."""
        return Coder(self.name, self.kind, self.categories)

    @property
    def codes(self) -> dict[Any, int]:
        """The position of each category."""
        return self.coder.positions

    def decode(self, code: float) -> Any:
        """The value that a code stands for. For a cut, the greatest value at or below it."""
        if self.kind is Kind.NUMBER:
            return float(code)
        if not self.is_time:
            return self.categories[int(code)]
        elapsed = datetime.timedelta(microseconds=int(code // 1))
        if self.kind is Kind.DURATION:
            return elapsed
        return (_EPOCH + elapsed).date() if self.kind is Kind.DATE else _EPOCH + elapsed


@attrs.frozen
class Schema:
    """The columns of a training table.

    Attributes:
        features: The input columns, in the table's order.
        task: `"classification"` or `"regression"`.
        targets: The names of the target columns.
        classes: The sorted class labels, as plain Python values. Empty for regression.
    """

    features: tuple[Feature, ...] = attrs.field(converter=_as_tuple)
    task: Task
    targets: tuple[str, ...] = attrs.field(default=("target",), converter=_as_tuple)
    classes: tuple[Any, ...] = attrs.field(default=(), converter=_as_tuple)

    @functools.cached_property
    def names(self) -> tuple[str, ...]:
        """The names of the features."""
        return tuple(feature.name for feature in self.features)

    @functools.cached_property
    def all_numbers(self) -> bool:
        """Whether every feature is a number, so that an array of floats needs no encoding."""
        return all(feature.kind is Kind.NUMBER for feature in self.features)
