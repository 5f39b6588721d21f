"""The one reader of data files.

`delimited`, `workbook` and `arff` turn a file into numbered records of text. `layout` finds the table among
them, `cells` holds it, and `text` gives its columns their types. Parquet has its own types and skips all that.
"""

import contextlib
import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterable
from typing import IO, Any

from dtframework.data.samples import SAMPLE_PREFIX, sample
from dtframework.data.table import Table
from dtframework.errors import DataError
from dtframework.io.options import Options, unclear

_GZIP, _PARQUET, _ZIP, _OLD_EXCEL = b"\x1f\x8b", b"PAR1\x15", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def read(
    path: str | os.PathLike[str],
    *,
    encoding: str = "utf-8",
    separator: str | None = None,
    sheet: str | None = None,
    header: int | None = None,
    skip_lines: int | Iterable[int] = (),
    na: str | Iterable[str] = (),
    numeric: str | Iterable[str] = (),
    decimal: str | None = None,
    date_order: str | None = None,
    spelling: str | None = None,
) -> Table:
    """Read a CSV, TSV, Parquet, Excel or ARFF file, which may be gzipped.

    `build`, `predict` and the rest call this when given a path. Call it yourself to settle something
    that a file leaves ambiguous: the error says which option to pass. Columns get their types when they
    are used, so a file to predict is read with the model's types.

    Args:
        path: A file, a folder of Parquet files, `"-"` for standard input, or `"sample:NAME"`.
        encoding: The encoding of a text file, such as `"cp1252"`, `"cp949"` or `"utf-16"`.
        separator: The character between cells. By default a tab, semicolon, comma, bar or alignment is looked for.
        sheet: The name of the sheet of a workbook.
        header: The line that holds the column names, counting from 1; or 0 if none does.
        skip_lines: Lines to leave out, such as a row of units or totals, counting from 1.
        na: Further spellings of a missing value, in any column.
        numeric: Columns to read as numbers. A shared unit is dropped, and other text is missing.
        decimal: The decimal mark, `"."` or `","`. The other one separates thousands.
        date_order: `"dmy"`, `"mdy"` or `"ymd"`, for dates such as 01/02/03.
        spelling: `"merge"` or `"keep"`, for categories that differ only in case, width or a final period.

    Returns:
        A table to pass wherever data is accepted. `table.to_dict()` gives its columns as lists.

    Raises:
        DataError: If the file cannot be read, or is ambiguous.

    Examples:
        >>> read("sample:weather").names
        ['outlook', 'temp', 'humidity', 'windy', 'play']
    """
    separator = "\t" if separator in ("tab", r"\t") else separator
    options = Options(encoding, separator, sheet, header, skip_lines, na, numeric, decimal, date_order, spelling)
    name = os.fspath(path)
    if isinstance(path, str) and path.startswith(SAMPLE_PREFIX):
        options.refuse_for("a sample")
        return sample(path.removeprefix(SAMPLE_PREFIX))
    shown = "standard input" if path == "-" else repr(name)
    try:
        if path != "-" and os.path.isdir(name):
            return _read_parquet(name, options)
        with contextlib.nullcontext(sys.stdin.buffer) if path == "-" else open(name, "rb") as stream:
            is_file = path != "-" and stream.seekable()
            return _read(stream if is_file else io.BufferedReader(io.BytesIO(stream.read())), options)
    except UnicodeError as error:
        fix = "Name its encoding with --encoding, such as cp1252, cp949 or utf-16"
        raise unclear(f"Cannot read {shown} as {encoding} text. {fix}", "encoding") from error
    except (OSError, EOFError, zlib.error, DataError) as error:
        reason = str(getattr(error, "strerror", None) or error).removesuffix(".")
        raise DataError(f"Cannot read {shown}: {reason}.") from error


def _read(stream: Any, options: Options) -> Table:
    # Imported here, so that a program that reads no file does not wait for Arrow.
    from dtframework.io import arff, delimited, workbook

    if stream.peek(2).startswith(_GZIP):
        stream = io.BufferedReader(gzip.GzipFile(fileobj=stream))
    start = stream.peek(8)
    if start.startswith(_PARQUET):
        return _read_parquet(stream, options)
    if start.startswith((_ZIP, _OLD_EXCEL)):
        return workbook.read_workbook(stream, options)
    with io.TextIOWrapper(stream, options.encoding, newline="") as text:
        reader = arff.read_arff if arff.is_arff(text) else delimited.read_delimited
        text.seek(0)
        return reader(text, options)


def _read_parquet(source: IO[bytes] | str, options: Options) -> Table:
    from dtframework.io.parquet import read_parquet

    options.refuse_for("Parquet, whose columns have their own types")
    return read_parquet(source)
