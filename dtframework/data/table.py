"""The interface that every kind of input table is wrapped in, and tables of plain Python and NumPy."""

import abc
import collections
import contextlib
import difflib
import functools
import unicodedata
from collections.abc import Callable, Collection, Sequence
from typing import Any

import attrs
import numpy as np

from dtframework.arrays import Array, Ints
from dtframework.data.columns import Column, from_array
from dtframework.data.schema import Feature, Kind
from dtframework.errors import DataError


def default_names(count: int) -> list[str]:
    """The names of columns that have none."""
    return [f"x{position}" for position in range(count)]


def loose_name(name: str) -> str:
    """A name without regard to case, stray spaces, and underscores in place of spaces."""
    return " ".join(unicodedata.normalize("NFKC", name).replace("_", " ").split()).casefold()


class Table(abc.ABC):
    """Columns of equal length, each converted only when it is asked for.

    Attributes:
        names: The names of the columns.
        named: Whether the names came with the data, or were made up.
        loose: Whether names match despite case and stray spaces, as in files.
        ignored: Columns that are never features.
        notes: What the reader decided that a user may want to know, as sentences.
    """

    named = True
    loose = False
    ignored: Sequence[str] = ()
    notes: Sequence[str] = ()

    def __init__(self, names: Sequence[str], n_rows: int) -> None:
        self.names = list(names)
        self._n_rows = n_rows

    def __len__(self) -> int:
        return self._n_rows

    def __repr__(self) -> str:
        return f"<table of {len(self):,} rows: {listed(self.names)}>"

    @abc.abstractmethod
    def column(self, position: int, like: Feature | None = None) -> Column:
        """One column. A table of text reads it as the kind of `like`, if given, instead of guessing."""

    def labels(self, position: int) -> Column:
        """One column, as a target whose task is not known yet."""
        return self.column(position)

    def spelled(self, position: int) -> list[Any]:
        """One column's cells, to be written out again. A table of text gives them just as its file has them."""
        return list(self.column(position).objects())

    def block(self, positions: Sequence[int]) -> Array | None:
        """These columns as one matrix of numbers, if the table has that at hand."""
        return None

    def row_name(self, row: int) -> str:
        """How a message points to a row."""
        return f"row {row} (counting from 0)"

    def take(self, rows: Ints) -> "Table":
        """Some of the rows."""
        return _View(self, self.names, rows)

    def renamed(self, names: Sequence[str]) -> "Table":
        """The same columns under other names."""
        return _View(self, names, None)

    def to_dict(self) -> dict[str, list[Any]]:
        """The columns as lists of plain values, with `None` for missing."""
        return {name: self.column(self.position(name)).objects().tolist() for name in self.names}

    @functools.cached_property
    def _positions(self) -> dict[str, list[int]]:
        return _group(self.names)

    @functools.cached_property
    def _loose_positions(self) -> dict[str, list[int]]:
        return _group([loose_name(name) for name in self.names])

    def find(self, name: str) -> int | None:
        """The position of the column with this name, if there is one."""
        found = self._positions.get(name)
        if found is None and self.loose:
            found = self._loose_positions.get(loose_name(name))
        if found and len(found) > 1:
            check_distinct([name] * len(found))
        return found[0] if found else None

    def position(self, key: Any, purpose: str = "", taken: Collection[str] = ()) -> int:
        """The position of a column given by name, or else by number. An error suggests no name that is `taken`."""
        found = self.find(str(key))
        if found is not None:
            return found
        if isinstance(key, int | np.integer) and -len(self.names) <= key < len(self.names):
            return int(key) % len(self.names)
        by_loose_name = {loose_name(name): name for name in self.names if name not in taken}
        near = difflib.get_close_matches(loose_name(str(key)), by_loose_name, n=1)
        hint = f"Did you mean {by_loose_name[near[0]]!r}?" if near else f"The columns are {listed(self.names)}."
        raise DataError(f"The data has no column {key!r}{purpose and ' '}{purpose}. {hint}")


def check_distinct(names: Sequence[str]) -> None:
    """Refuse names that are repeated."""
    if len(set(names)) < len(names):
        name, count = collections.Counter(names).most_common(1)[0]
        raise DataError(f"{count} columns are named {name!r}. Give each its own name.")


def _group(names: Sequence[str]) -> dict[str, list[int]]:
    groups: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        groups.setdefault(name, []).append(position)
    return groups


def listed(names: Sequence[Any], most: int = 12) -> str:
    """Names or labels for a message."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more


class LazyTable(Table):
    """A table whose columns come from a function of their name and position."""

    def __init__(self, names: Sequence[str], n_rows: int, convert: Callable[[str, int], Column]) -> None:
        super().__init__(names, n_rows)
        self._convert = convert

    def column(self, position: int, like: Feature | None = None) -> Column:
        return self._convert(self.names[position], position)


class ArrayTable(Table):
    """A two-dimensional NumPy array."""

    named = False

    def __init__(self, array: Array) -> None:
        super().__init__(default_names(array.shape[1]), len(array))
        self._array = array

    def column(self, position: int, like: Feature | None = None) -> Column:
        values = self._array[:, position]
        if values.dtype.kind in "UT" and (like is None or like.kind is Kind.NUMBER):
            # NumPy spells out the numbers in a table that has any text.
            with contextlib.suppress(ValueError):
                numbers = values.astype(np.float64)
                if not (np.abs(numbers) >= 2**53).any() and not (np.strings.find(values, "_") >= 0).any():
                    values = numbers
        return from_array(self.names[position], values)

    def labels(self, position: int) -> Column:
        return from_array(self.names[position], self._array[:, position])

    def block(self, positions: Sequence[int]) -> Array | None:
        if self._array.dtype.kind not in "fiu" or isinstance(self._array, np.ma.MaskedArray):
            return None
        return self._array[:, as_slice(positions)]


def as_slice(positions: Sequence[int]) -> slice | list[int]:
    """Positions as a slice if they are consecutive, because slicing does not copy."""
    given = list(positions)
    if given and given == list(range(given[0], given[-1] + 1)):
        return slice(given[0], given[-1] + 1)
    return given


class _View(Table):
    def __init__(self, table: Table, names: Sequence[str], rows: Ints | None) -> None:
        super().__init__(names, len(table if rows is None else rows))
        self.named, self.loose, self.notes = table.named, table.loose, table.notes
        self.ignored = [names[table.position(name)] for name in table.ignored]
        self._table, self._rows = table, rows

    def column(self, position: int, like: Feature | None = None) -> Column:
        return self._own(self._table.column(position, like), position)

    def labels(self, position: int) -> Column:
        return self._own(self._table.labels(position), position)

    def _own(self, column: Column, position: int) -> Column:
        return attrs.evolve(column.take(self._rows), name=self.names[position])

    def block(self, positions: Sequence[int]) -> Array | None:
        block = self._table.block(positions)
        return block if block is None or self._rows is None else block[self._rows]

    def row_name(self, row: int) -> str:
        return self._table.row_name(row if self._rows is None else int(self._rows[row]))
