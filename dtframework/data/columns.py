"""One column of any table, in a form that no longer depends on where it came from."""

import numbers
from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np

from dtframework.arrays import Array, Bools, Floats, Ints
from dtframework.data.meaning import is_blank, plain
from dtframework.data.scalars import as_time, sort_order
from dtframework.data.schema import Kind
from dtframework.errors import DataError

_CODED = (Kind.CATEGORY, Kind.ORDERED, Kind.BOOLEAN)
_SAMPLE = 1024
_FEW = 24  # Looking for so many levels, one by one, takes as long as marking all.
_EXACT_IN_FLOAT32 = 2**24
_EXACT_IN_FLOAT64 = 2**53


@attrs.frozen(eq=False)
class Column:
    """The values of one column.

    Attributes:
        name: The column's name, for messages.
        kind: What it holds. Dates are `TIMESTAMP` here.
        values: Numbers or NumPy times; or positions in `levels`, with -1 for missing.
        levels: Plain values, in any order unless the kind is `ORDERED`. Some may be unused.
        gaps: Which rows are missing, for integers, which have no NaN.
        all_used: Whether it is known that some row has each level, which saves a pass to find out.
        is_text: Whether the levels are mere text, which no type or reader has declared to be categories.
        as_period: For periods, which are held as their first moments: gives the period of such a moment.
    """

    name: str
    kind: Kind
    values: Array
    levels: Sequence[Any] = ()
    gaps: Bools | None = None
    all_used: bool = False
    is_text: bool = False
    as_period: Callable[[Any], Any] | None = None

    def __len__(self) -> int:
        return len(self.values)

    @property
    def is_coded(self) -> bool:
        """Whether the values are positions in `levels`."""
        return self.kind in _CODED

    def take(self, rows: Ints | None) -> "Column":
        """Some of the rows, or all of them for `None`."""
        if rows is None:
            return self
        gaps = None if self.gaps is None else self.gaps[rows]
        return attrs.evolve(self, values=self.values[rows], gaps=gaps, all_used=False)

    def missing(self) -> Bools:
        """Which rows have no value."""
        if self.is_coded:
            return self.values < 0
        return self.values != self.values if self.gaps is None else self.gaps

    def spread(self, by_level: Any, gap: Any, dtype: Any) -> Array:
        """Give each row of a coded column its level's entry, or `gap`."""
        lookup = np.empty(len(self.levels) + 1, dtype)
        lookup[:-1] = by_level
        lookup[-1] = gap
        return lookup.take(self.values)

    def positions(self, rank: Ints) -> Array:
        """As `spread` for the `rank` of each level, in a type that float32 holds, with NaN for gaps."""
        if np.count_nonzero(rank != np.arange(len(rank))):
            return self.spread(rank, np.nan, np.float32)
        if self.values.itemsize <= 2 and self.values.min() >= 0:
            return self.values
        floats = self.values.astype(np.float32)  # Several times as fast as a look-up.
        floats[self.values < 0] = np.nan
        return floats

    def coded(self) -> "Column":
        """The column with its distinct values as levels, all of them used unless they are ordered."""
        if self.kind is Kind.CATEGORY and not self.all_used:
            used = np.zeros(len(self.levels) + 1, bool)
            used[self.values[:_SAMPLE].astype(np.intp)] = True  # The first rows show all but the rare levels.
            if len(rare := (~used[:-1]).nonzero()[0].tolist()) > _FEW:
                used[self.values.astype(np.intp)] = True
            else:
                used[rare] = [level in self.values for level in rare]
            if used[:-1].all():
                return self
            codes = self.spread(used[:-1].cumsum() - 1, -1, np.int32)
            return attrs.evolve(self, values=codes, levels=[self.levels[i] for i in used[:-1].nonzero()[0].tolist()])
        if self.is_coded:
            return self
        missing = self.missing()
        if missing.any():
            codes = np.full(len(self), -1, np.int32)
            distinct, codes[~missing] = _distinct(self.values[~missing])
        else:
            distinct, codes = _distinct(self.values)
        if self.kind is Kind.TIMESTAMP and (distinct == distinct.astype("M8[D]")).all():
            distinct = distinct.astype("M8[D]")
        levels = distinct.tolist() if self.kind is Kind.NUMBER else list(map(self.as_period or plain, distinct))
        return Column(self.name, Kind.CATEGORY, codes, levels)

    def floats(self) -> Floats:
        """Numbers, or times as microseconds, with NaN for missing."""
        values = self.values
        if self.kind is not Kind.NUMBER:
            return microseconds(values)
        if values.dtype == np.float64 or values.dtype == np.float32:
            return values
        try:
            floats: Floats = values.astype(np.float32 if fits_float32(values) else np.float64)
        except OverflowError as error:
            raise DataError(f"Column {self.name!r} has an integer too large for a 64-bit float.") from error
        if self.gaps is not None:
            floats[self.gaps] = np.nan
        return floats

    def distinct_floats(self) -> Floats:
        """As `floats`, but refusing if values that differ would become equal."""
        floats = self.floats()
        if self.kind is Kind.NUMBER and (floats.dtype == np.float32 or fits_float64(self.values)):
            return floats
        known = ~self.missing()
        values, rounded = self.values[known], floats[known]
        if self.kind is not Kind.NUMBER:
            whole = values.astype(f"{values.dtype.kind}8[us]")
            if (whole == values).all() and fits_float64(whole.view(np.int64)):
                return floats
        order = values.argsort()
        values, rounded = values[order], rounded[order]
        merged = ((values[1:] != values[:-1]) & (rounded[1:] == rounded[:-1])).nonzero()[0]
        if len(merged):
            raise DataError(
                f"Column {self.name!r} has values too close to tell apart as 64-bit floats, such as "
                f"{values[merged[0]]} and {values[merged[0] + 1]}. Subtract a common offset, round them, "
                "or ignore the column."
            )
        return floats

    def objects(self) -> Array:
        """Plain Python values, with `None` for missing."""
        column = self.coded()
        return column.spread(object_array(column.levels), None, object)


def object_array(values: Sequence[Any]) -> Array:
    """A one-dimensional array of these objects, even if they are tuples."""
    return np.fromiter(values, object, len(values))


def fits_float32(values: Array) -> bool:
    """Whether the type or the range of these numbers makes float32 certain to hold them."""
    return values.itemsize <= 4 if values.dtype.kind == "f" else _within(values, _EXACT_IN_FLOAT32)


def fits_float64(values: Array) -> bool:
    """Whether the type or the range of these numbers makes float64 certain to hold them."""
    return values.itemsize <= 8 if values.dtype.kind == "f" else _within(values, _EXACT_IN_FLOAT64)


def _within(values: Array, limit: int) -> bool:
    return values.size == 0 or (-limit <= int(values.min()) and int(values.max()) <= limit)


def microseconds(times: Array) -> Floats:
    """NumPy times as microseconds, keeping what a float can of anything finer."""
    whole = times.astype(f"{times.dtype.kind}8[us]")
    floats: Floats = whole.view(np.int64).astype(np.float64)
    if np.datetime_data(times.dtype)[0] == "ns":
        floats += (times - whole).view(np.int64) / 1000
    floats[np.isnat(times)] = np.nan
    return floats


def _distinct(values: Array) -> tuple[Array, Ints]:
    """The sorted distinct values, and each value's position among them."""
    if values.dtype.kind == "i" and len(values):
        low, high = int(values.min()), int(values.max())
        if high - low < 4 * len(values):  # Marking a table is several times as fast as sorting.
            shifted = np.subtract(values, low, dtype=np.intp)
            seen = np.zeros(high - low + 1, bool)
            seen[shifted] = True
            return seen.nonzero()[0] + low, (seen.cumsum(dtype=np.int32) - 1).take(shifted)
    return np.unique(values, return_inverse=True)


def from_array(name: str, values: Array) -> Column:
    """A column from a one-dimensional NumPy array."""
    if isinstance(values, np.ma.MaskedArray):
        return from_objects(name, values.tolist())
    match values.dtype.kind:
        case "f" | "i" | "u":
            return Column(name, Kind.NUMBER, values)
        case "b":
            return Column(name, Kind.BOOLEAN, values.astype(np.int8), (False, True))
        case "M":
            return Column(name, Kind.TIMESTAMP, values)
        case "m":
            return Column(name, Kind.DURATION, values)
        case "c":
            raise DataError(f"Column {name!r} holds complex numbers, which have no order. Use their parts.")
    return from_objects(name, values.tolist())


def from_objects(name: str, values: Sequence[Any]) -> Column:
    """A column from Python objects, whose types decide its kind."""
    if len(values) and type(values[0]) is float and set(map(type, values)) == {float}:
        return Column(name, Kind.NUMBER, np.array(values))
    return from_codes(name, *factorize(name, values))


def factorize(name: str, values: Sequence[Any]) -> tuple[Ints, list[Any]]:
    """Each value's position among the distinct values, and those in order of appearance."""
    try:
        distinct = list(dict.fromkeys(values))
    except TypeError as error:
        raise nested_cells(name) from error
    position = dict(zip(distinct, range(len(distinct)), strict=True))
    return np.fromiter(map(position.__getitem__, values), np.int32, len(values)), distinct


def nested_cells(name: str) -> DataError:
    """The error for a column of lists or the like."""
    return DataError(
        f"Column {name!r} has cells that hold several values, such as lists or dicts. "
        "Spread them over columns, or ignore the column."
    )


def from_categories(name: str, codes: Ints, levels: Sequence[Any], ordered: bool = False) -> Column:
    """A column of categories, whatever their types. Levels may repeat, or stand for missing."""
    column = Column(name, Kind.ORDERED if ordered else Kind.CATEGORY, codes, levels)
    if not set(map(type, levels)) <= {str}:
        levels = [plain(level) for level in levels]
    distinct = dict.fromkeys(levels)
    distinct.pop(None, None)
    if len(distinct) < len(levels):
        position = {level: code for code, level in enumerate(distinct)}
        codes = column.spread([position.get(level, -1) for level in levels], -1, np.int32)
    return Column(name, column.kind, codes, list(distinct))


def from_codes(name: str, codes: Ints, levels: Sequence[Any]) -> Column:
    """A column from positions in its distinct objects, all of them used, whose types decide its kind."""
    column = from_categories(name, codes, levels)
    levels = column.levels
    types = set(map(type, levels))
    if str in types:
        return attrs.evolve(column, all_used=True, is_text=True)
    if types == {bool}:
        return Column(name, Kind.BOOLEAN, column.spread(levels, -1, np.int8), (False, True))
    if types and types <= {int, bool}:
        dtype = np.int64 if min(levels) >= -(2**63) and max(levels) < 2**63 else object
        return Column(name, Kind.NUMBER, column.spread(levels, 0, dtype), gaps=column.missing())
    if np.timedelta64 not in types and all(issubclass(kind, numbers.Real) for kind in types):
        if len(set(map(float, levels))) < len(levels):  # Huge integers among floats: keep them apart.
            return Column(name, Kind.NUMBER, column.spread(levels, 0, object), gaps=column.missing())
        return Column(name, Kind.NUMBER, column.spread(levels, np.nan, np.float64))
    if any(issubclass(kind, complex) for kind in types):
        return from_array(name, np.zeros(0, complex))
    times = [as_time(level) for level in levels]
    if set(map(type, times)) in ({np.datetime64}, {np.timedelta64}):
        array = np.array(times)
        return from_array(name, column.spread(array, "NaT", array.dtype))
    return column


def without_blanks(column: Column) -> Column:
    """A column of clean text, in which anything that means missing among numbers is missing."""
    return from_categories(column.name, column.values, [None if is_blank(text) else text for text in column.levels])


def from_times(column: Column, times: Sequence[Any]) -> Column:
    """A coded column with these in place of its levels. They are `Time`s: all moments, or all durations."""
    ticks = [time.nanoseconds for time in times]
    is_fine = any(tick % 1000 for tick in ticks) and max(map(abs, ticks)) < 2**63
    dtype = f"{'m' if times and times[0].is_duration else 'M'}8[{'ns' if is_fine else 'us'}]"
    values = np.array(ticks if is_fine else [tick // 1000 for tick in ticks], np.int64).view(dtype)
    return from_array(column.name, column.spread(values, "NaT", dtype))


def sorted_levels(column: Column) -> tuple[list[Any], Ints]:
    """The levels of a coded column in sorted order, and the new position of each old level.

    Periods and UUIDs become their text, which a saved tree can hold.
    """
    levels = [str(level) if type(level).__name__ in ("Period", "UUID") else level for level in column.levels]
    order = sort_order(levels)
    rank = np.empty(len(order), np.int32)
    rank[order] = np.arange(len(order))
    return [levels[i] for i in order], rank
