"""Finding the table among the records of a file: its header, its rows, and rows that are not data."""

import csv
import io
import itertools
import math
import re
import statistics
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import pyarrow.compute as pc

from dtframework.data.arrow import to_numpy
from dtframework.data.meaning import clean, is_blank
from dtframework.errors import DataError
from dtframework.io.cells import ROWS_TO_STUDY, Block, Cells, cast, rows_with_all, split
from dtframework.io.numerals import is_numeral
from dtframework.io.options import Options, unclear

Record = tuple[int, list[str]]
"""The number of a line, and its cells."""

_TOTAL = re.compile(
    r"((grand |sub-?)?totals?|sum|average|mean|summe|gesamt|totale|totaal|합계|총계|合計|合计|总计|итого):?",
    re.IGNORECASE,
)
_FOOTNOTE = re.compile(r"[*#©†]+ ?\w+ |(sources?|notes?|quelle|fuente|출처) ?:|(generated|exported) ", re.IGNORECASE)


def find_table(
    records: Iterable[Record],
    options: Options,
    unit: str,
    tidy: Callable[[str], str] = clean,
    in_bulk: Callable[[int], Iterable[Block]] = lambda width: (),
) -> Cells:
    """The table in these records, below any titles. `in_bulk` takes the next records faster, when it can."""
    skipped = options.skip_lines
    records = (record for record in records if "".join(record[1]).strip() and record[0] not in skipped)
    if options.header:
        records = itertools.dropwhile(lambda record: record[0] < (options.header or 0), records)
    head = list(itertools.islice(records, ROWS_TO_STUDY))
    if options.header and (not head or head[0][0] != options.header):
        raise DataError(f"{unit.title()} {options.header} is empty, so it cannot be the header.")
    if not head:
        raise DataError("It is empty.")
    start = _header_position(head) if options.header is None else 0
    line, names = head[start]
    names, rows = ([""] * len(names), head) if options.header == 0 else (list(map(tidy, names)), head[start + 1 :])
    slowly = itertools.chain(gather(names, iter(rows), unit), gather(names, records, unit))
    cells = Cells(names, [block for slow in slowly for block in (slow, *in_bulk(len(names)))], unit, tidy)
    if start:
        cells.notes.append(f"Took {unit} {line} for the header, and skipped the text above it.")
    if options.header is None:
        _check_header(cells, line)
    if options.header != 0:
        _check_units_row(cells)
        _check_repeated_header(cells)
        _check_last_rows(cells)
    return cells


def gather(names: list[str], records: Iterator[Record], unit: str) -> Iterator[Block]:
    """Records as blocks with a column for each name. They reach Arrow as regular CSV."""
    width, least = len(names), _span(names) or len(names)
    while chunk := list(itertools.islice(records, max(ROWS_TO_STUDY, 100_000 // width))):
        for line, row in chunk:
            if len(row) != width:
                if len(row) < least or _span(row) > width:
                    size = f"{len(row)} cell{'s' * (len(row) != 1)} where the table has {least}"
                    raise _not_data(unit, line, f"has {size}, and starts {row[0][:30]!r}")
                row[:] = (row + [""] * width)[:width]
        csv.writer(text := io.StringIO()).writerows(row for _, row in chunk)
        yield split(text.getvalue(), width, longest=4 * text.tell()), np.array([line for line, _ in chunk])


def _span(cells: Sequence[str]) -> int:
    """The number of cells, without the empty ones at the end."""
    return next((i for i in range(len(cells), 0, -1) if cells[i - 1].strip()), 0)


def _header_position(head: list[Record]) -> int:
    """The first record that is as long as the rows, and mostly filled. Titles are neither."""
    filled = [sum(1 for cell in cells if cell.strip()) for _, cells in head]
    span = statistics.median_low(_span(cells) for _, cells in head[len(head) // 2 :])
    wide = (i for i, (_, cells) in enumerate(head) if len(cells) >= span and filled[i] > max(filled) / 2)
    # A short line such as "Author:, Kim" is a title too.
    return next((i for i in wide if _span(head[i][1]) >= span or not head[i][1][0].strip().endswith(":")), 0)


def _holds_numbers(cells: Sequence[str]) -> bool:
    values = [cell for cell in cells if not is_blank(cell)]
    return bool(values) and all(map(is_numeral, values))


def _are_numbered(names: Sequence[str]) -> bool:
    """Whether the numbers among these count up by one, as years or questions do."""
    numbers = [name for name in names if is_numeral(name)]
    if len(numbers) < 2 or not numbers[0].isdecimal():
        return False
    run = range(int(numbers[0]), int(numbers[0]) + len(numbers))
    return numbers == list(map(str, run)) and (len(run) > 2 or 1900 <= run[0] <= 2100)


def _check_header(cells: Cells, line: int) -> None:
    """Refuse a header in which every name could be one of its column's values."""
    counting = [str(number) for number in range(len(cells.names))]
    if not len(cells.lines) or [name for name in cells.names if name] in (counting, counting[:-1]):
        return  # These are the names that pandas writes for an array.
    rows = [row for row in zip(*cells.head, strict=True) if list(row) != cells.names]
    alike, are_numbered = 0, _are_numbered(cells.names)
    for name, *column in zip(cells.names, *rows, strict=True):
        if are_numbered and name and not is_numeral(name) and name not in column:
            return
        if name and (name in column or (is_numeral(name) and _holds_numbers(column))):
            alike += 1
        elif not is_blank(name) and (_holds_numbers(column) or len(set(column)) < len(column)):
            return
    if alike > 1 or (alike and any(map(is_numeral, cells.names))):
        start = ", ".join(map(repr, cells.names[:3]))
        fix = f"Pass --header 0 if there are no names, or --header {line} if these are they"
        raise unclear(f"{cells.unit.title()} {line} looks like data, not names: it starts {start}. {fix}", "header")


def _check_units_row(cells: Cells) -> None:
    """Refuse a first row that has words wherever the rest have numbers."""
    words, others = [], 0
    for name, column in zip(cells.names, cells.head, strict=True):
        if not _holds_numbers(column[1:]):
            others += any(column[:1])
        elif is_numeral(column[0]):
            return
        elif not is_blank(column[0]):
            words.append((name, column[0]))
    if len(words) > 1 or (words and not others and len(cells.names) > 1):
        (name, word), line = words[0], cells.lines[0]
        reason = f"looks like units or a second header: column {name!r} has {word!r} above its numbers"
        raise _not_data(cells.unit, line, f"{reason}. To take the names from it, pass --header {line}")


def _check_repeated_header(cells: Cells) -> None:
    """Refuse the header among the rows, as when files have been joined."""
    if len(cells.names) < 2 or all(map(is_numeral, filter(None, cells.names))):
        return
    named = [(column, name) for column, name in zip(cells.columns, cells.names, strict=True) if name]
    alike = rows_with_all(pc.match_substring(column, name) for column, name in named)
    for row in [] if alike is None else np.flatnonzero(to_numpy(alike)).tolist():
        if cells.row(row) == cells.names:
            raise _not_data(cells.unit, cells.lines[row], "repeats the header")


def _check_last_rows(cells: Cells) -> None:
    """Refuse totals and footnotes below the data."""
    count = len(cells.lines)
    for row in range(max(2, count - 3), count):
        values = cells.row(row)
        if not (filled := [position for position, cell in enumerate(values) if cell]):
            continue
        position, first = filled[0], values[filled[0]]
        numbers = [position for position in filled if is_numeral(values[position])]
        is_apart = cells.lines[row] > cells.lines[row - 1] + 1 or bool(_FOOTNOTE.match(first))
        is_note = is_apart and len(filled) == 1 and not numbers and len(values) > 2
        is_total = bool(numbers and _TOTAL.fullmatch(first))
        if (is_note or is_total) and cells.texts(cells.columns[position]).count(first) == 1:
            reason = f"{'a footnote' if is_note else 'totals'}: column {cells.names[position]!r} has {first!r}"
        elif row == count - 1 and row > 4 and numbers and all(_is_sum(cells, i) for i in numbers[-2:]):
            reason = f"totals: column {cells.names[numbers[-1]]!r} has {values[numbers[-1]]}, the sum of the rest"
        else:
            continue
        raise _not_data(cells.unit, cells.lines[row], f"looks like {reason}")


def _is_sum(cells: Cells, position: int) -> bool:
    column = cast("", cells.columns[position], ["float64"])
    if column is None or np.isinf(values := column.values).any():
        return False
    last, others = float(values[-1]), values[:-1][~np.isnan(values[:-1])]
    with np.errstate(over="ignore", invalid="ignore"):
        return bool(len(others) and last > 3 * others.max() > 0 and math.isclose(last, others.sum()))


def _not_data(unit: str, line: int, reason: str) -> DataError:
    return unclear(f"{unit.title()} {line} {reason}. Mend it, or leave it out with --skip-lines {line}", "skip_lines")
