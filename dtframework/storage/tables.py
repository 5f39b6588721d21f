"""Tables as CSV or as an Excel workbook, in which users' text stays text."""

import csv
import datetime
import io
import math
import os
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from dtframework.errors import DataError
from dtframework.storage.files import write_atomically

Columns = Sequence[Sequence[Any]]

_OTHER_FORMAT = re.compile(r"\.(xls|xlsm|ods|parquet|arff|tsv|json|gz|zip|html|png|jpe?g|svg|pdf)$", re.IGNORECASE)
_FORMULA = re.compile(r"\s*[=@]|[\t\r]|\s*[-+](?![\d.]*(?:[eE][-+]?\d+)?$)")
# A workbook spells a character that XML cannot hold as _x001B_, so text that looks like that is escaped too.
_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS, _MOST_DIGITS = 1_048_576, 16_384, 32_767, 15  # Excel's limits.


def check_name(path: str) -> None:
    """Refuse to write a table under a name that promises another format."""
    if _OTHER_FORMAT.search(path):
        raise DataError(f"Cannot write {path!r}: a table is saved as CSV or xlsx. End the name in .csv or .xlsx.")


def save(header: Sequence[str], columns: Columns, path: str | os.PathLike[str]) -> None:
    """Write columns of plain values as a workbook if the name ends in .xlsx, and otherwise as UTF-8 CSV."""
    check_name(name := os.fsdecode(path))
    is_workbook = name.lower().endswith(".xlsx")
    write_atomically(name, _workbook(header, columns) if is_workbook else as_csv(header, columns).encode())


def as_csv(header: Sequence[str], columns: Columns, show: Callable[[str], str] = str) -> str:
    """Columns as CSV, with each text passed through `show` first."""

    def safe(cells: Sequence[Any]) -> Iterable[Any]:
        shown = {cell: _csv_cell(show(cell)) for cell in set(cells) if isinstance(cell, str)}
        return map(shown.get, cells, cells) if shown else cells

    text = io.StringIO()
    # With this line end, only Python 3.13 and later would quote a carriage return unasked.
    has_return = any("\r" in cell for cells in (header, *columns) for cell in set(cells) if isinstance(cell, str))
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL if has_return else csv.QUOTE_MINIMAL)
    writer.writerow(safe(header))
    writer.writerows(zip(*map(safe, columns), strict=True))
    return text.getvalue()


def _csv_cell(text: str) -> str:
    """A spreadsheet would run text that starts like a formula, unless an apostrophe comes first."""
    return "'" + text if _FORMULA.match(text) else text


def _workbook(header: Sequence[str], columns: Columns) -> bytes:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    if len(header) > _MOST_COLUMNS or any(len(column) >= _MOST_ROWS for column in columns):
        raise DataError(f"A workbook holds at most {_MOST_ROWS - 1:,} rows and {_MOST_COLUMNS:,} columns. Save as CSV.")
    columns = [list(map(_workbook_value, (name, *column))) for name, column in zip(header, columns, strict=True)]
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Table")
    sheet.freeze_panes = "A2"
    for number, column in enumerate(columns, 1):
        widths = (len(str(value)) for value in column[:100] if not isinstance(value, float))
        sheet.column_dimensions[get_column_letter(number)].width = min(max(10, *widths) + 2, 80)

    def text(value: str) -> Any:
        cell = WriteOnlyCell(sheet, value)
        cell.data_type = "s"  # Or else "=1+1" would be a formula, and "#N/A" an error.
        return cell

    for row in zip(*columns, strict=True):
        sheet.append([text(value) if isinstance(value, str) else value for value in row])
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def _workbook_value(value: Any) -> Any:
    """A value as it is if a cell holds it whole, and otherwise as text."""
    if value is None or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, int) and abs(value) < 10**_MOST_DIGITS:
        return value
    if isinstance(value, datetime.date) and value.year >= 1900 and not getattr(value, "tzinfo", None):
        return value
    text = _NOT_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", str(value))
    if len(text) > _MOST_CHARACTERS:
        raise DataError(
            f"A workbook's cell holds {_MOST_CHARACTERS:,} characters, too few for {text[:30]!r}... Save as CSV."
        )
    return text
