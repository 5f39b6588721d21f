"""The text of a table, held in Arrow arrays, and what Arrow can do with a whole column of it."""

import contextlib
import functools
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from dtframework.arrays import Ints
from dtframework.data.arrow import from_arrow, own_buffer
from dtframework.data.columns import Column
from dtframework.data.meaning import NO_NUMBER, NO_TEXT, clean

ROWS_TO_STUDY = 200

Block = tuple[Any, Ints]
"""Some rows as an Arrow table of text, in which an empty cell is null, and the line of each row."""


class Cells:
    """The text of a table. An empty name is none, `unit` is what the file calls a line, and `tidy` trims a cell."""

    blanks = NO_TEXT  # The text that is missing in any column.
    stored_as_text: Collection[str] = ()  # Cells that look like numbers, but that the file marks as text.

    def __init__(self, names: list[str], blocks: list[Block], unit: str, tidy: Callable[[str], str] = clean) -> None:
        self.names, self.unit, self.tidy = names, unit, tidy
        tables, lines = zip(*blocks or [(split("\n", len(names))[:0], np.zeros(0, int))], strict=True)
        self.columns, self.lines = pa.concat_tables(tables).columns, np.concatenate(lines)
        self.notes: list[str] = []
        pa.default_memory_pool().release_unused()  # Or Arrow keeps what splitting took, which NumPy cannot reuse.

    def texts(self, cells: Any) -> list[str]:
        """Part of a column as tidy Python text."""
        return [self.tidy(cell or "") for cell in cells.to_pylist()]

    def row(self, row: int) -> list[str]:
        """The tidy cells of one row."""
        return [self.tidy(column[row].as_py() or "") for column in self.columns]

    @functools.cached_property
    def head(self) -> list[list[str]]:
        """The first cells of each column, enough to judge it by."""
        return [self.texts(column[:ROWS_TO_STUDY]) for column in self.columns]


def split(text: str, width: int, separator: str = ",", quote: str = '"', longest: int = 0) -> Any:
    """Regular CSV as an Arrow table of text. A row of over a megabyte needs `longest`, its size in bytes."""
    types = {str(position): pa.string() for position in range(width)}
    return pyarrow.csv.read_csv(
        own_buffer(text.encode()),
        pyarrow.csv.ReadOptions(column_names=list(types), block_size=max(2**20, 2**11 * width, longest)),
        pyarrow.csv.ParseOptions(
            delimiter=separator, quote_char=quote, newlines_in_values=quote in text, ignore_empty_lines=False
        ),
        pyarrow.csv.ConvertOptions(column_types=types, null_values=[""], strings_can_be_null=True, check_utf8=False),
    )


def rows_with_all(masks: Iterable[Any]) -> Any:
    """Which rows are true in every mask, or `None` if none are. Most tables need only the first mask."""
    found = None
    for mask in masks:
        found = mask if found is None else pc.and_(found, mask)
        if not pc.any(found).as_py():
            return None
    return found


def cast(name: str, text: Any, types: Sequence[Any], na: Collection[str] = ()) -> Column | None:
    """A column as the first of these Arrow types that can read each cell that is not blank."""
    for is_trimmed in (False, True):
        if is_trimmed:
            text = pc.utf8_trim_whitespace(text)
            words = text.filter(pc.invert(pc.ascii_is_decimal(pc.utf8_slice_codeunits(text, -1)))).unique()
            pattern = "|".join([f"(?i:{NO_NUMBER})", *map(re.escape, na)])
            blanks = words.filter(pc.match_substring_regex(words, f"^(?:{pattern})$"))
            text = pc.if_else(pc.is_in(text, blanks), pa.nulls(1, pa.string())[0], text)
        for kind in types:
            with contextlib.suppress(pa.ArrowInvalid):
                return from_arrow(name, text.cast(kind))
    return None
