"""Excel and OpenDocument workbooks."""

from typing import IO, Any

import python_calamine as calamine

from dtframework.data.meaning import as_number
from dtframework.errors import DataError
from dtframework.io.layout import find_table
from dtframework.io.options import Options, unclear
from dtframework.io.text import TextTable


def read_workbook(stream: IO[bytes], options: Options) -> TextTable:
    """Read one sheet. Its cells go through text, because a column often mixes numbers with typed ones."""
    try:
        book = calamine.CalamineWorkbook.from_filelike(stream)
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
        names = [s.name for s in sheets if options.sheet is not None or s.visible == calamine.SheetVisibleEnum.Visible]
        sheet = _choose(book, names, options.sheet)
        rows = _rows(sheet)
    except calamine.CalamineError as error:
        raise DataError(f"It is not a workbook, or is damaged or protected ({error}).") from error
    mark = options.decimal or "."
    first = sheet.start[0] + 1 if sheet.start else 1
    cells = find_table(enumerate(([_text(cell, mark) for cell in row] for row in rows), first), options, "row")
    cells.stored_as_text = set(filter(as_number, {cell.strip() for row in rows for cell in row if type(cell) is str}))
    if len(names) > 1 and options.sheet is None:
        cells.notes.insert(0, f"Read the sheet {sheet.name!r}, one of {len(names)}.")
    return TextTable(cells, options, points_may_group=True)


def _choose(book: Any, names: list[str], wanted: str | None) -> Any:
    """The sheet asked for; or else the first that holds a table, provided that none is larger."""
    if wanted is None and names:
        sheets = [book.get_sheet_by_name(name, load_merged_cells=True) for name in names]
        tables = [sheet for sheet in sheets if sheet.width > 1 and sheet.height > 1] or sheets
        if max(sheets, key=lambda sheet: sheet.width * sheet.height) is tables[0]:
            return tables[0]
    for name in names:
        if name.casefold() == str(wanted).casefold():
            return book.get_sheet_by_name(name, load_merged_cells=True)
    raise unclear(f"Its sheets are {', '.join(map(repr, names))}. Choose one with --sheet", "sheet")


def _rows(sheet: Any) -> list[list[Any]]:
    """The cells from the first one used. A cell merged down over several rows belongs to each of them."""
    rows: list[list[Any]] = sheet.to_python()
    top, left = sheet.start or (0, 0)
    try:
        merged = sheet.merged_cell_ranges
    except calamine.MergedCellsNotSupported:  # OpenDocument.
        merged = []
    for (first, column), (last, _) in merged:
        if first >= top and 0 <= column - left < sheet.width:
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    return rows


def _text(cell: Any, mark: str) -> str:
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        is_like_thousands = text[-4:-3] == "." and "e" not in text  # Only text like 1.234 is in doubt.
        return (text + "0" * is_like_thousands).replace(".", mark)
    return str(cell).upper() if isinstance(cell, bool) else str(cell)
