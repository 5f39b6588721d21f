"""Numbers and dates that a frame holds as text. As categories they would give a tree, but a wrong one."""

import re

from dtframework.data.columns import Column, from_categories, from_times, without_blanks
from dtframework.data.meaning import as_moment, clean
from dtframework.data.schema import Kind
from dtframework.errors import DataError

_MOST_PLAIN_CATEGORIES = 20


def read_text(column: Column) -> Column:
    """The column as it is, unless it has many texts that a file would read as numbers or times.

    Those that are all ISO dates become dates. The others are refused, as a frame has no options to settle them.
    """
    if not column.is_text:
        return column
    name, levels = column.name, (column := column.coded()).levels
    if len(levels) <= _MOST_PLAIN_CATEGORIES or set(map(type, levels)) != {str}:
        return column
    from dtframework.io.guess import guess_kind, may_hold_quantities  # Its patterns take time to compile.

    if not may_hold_quantities([clean(level) for level in levels[:: len(levels) // 20]]):
        return column
    filled = _filled(column)
    kind = guess_kind(filled)
    if kind is Kind.TIMESTAMP:
        if (times := iso_times(column)) is None:
            raise _refusal(name, "dates", next((text for text in filled.levels if not as_moment(text)), levels[0]))
        return times
    # Digits alone may well be codes, and leading zeros show that they are.
    odd = next((level for level in levels if not level.isdigit()), None)
    if kind is Kind.NUMBER and odd is not None and not any(re.fullmatch(r"0\d+", level) for level in levels):
        raise _refusal(name, "numbers", odd)
    return column


def iso_times(column: Column) -> Column | None:
    """A coded column as times, if all its text is blank or spells one kind of time in a way that needs no option."""
    if not all(isinstance(level, str) for level in column.levels):
        return None
    filled = _filled(column)
    times = [as_moment(level) for level in filled.levels]
    return from_times(filled, times) if {time and time.is_duration for time in times} in ({False}, {True}) else None


def _filled(column: Column) -> Column:
    return without_blanks(from_categories(column.name, column.values, list(map(clean, column.levels))))


def _refusal(name: str, what: str, example: str) -> DataError:
    return DataError(
        f"Column {name!r} holds {what} as text, and has {example!r} among them. Convert it to {what}, pass the "
        f"path of its CSV file instead, or pass categorical=[{name!r}]."
    )
