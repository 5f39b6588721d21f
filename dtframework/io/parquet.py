"""Parquet files, and folders of them."""

import contextlib
import datetime
import os
import struct
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from dtframework.data.arrow import own_buffer
from dtframework.data.frames import arrow_table
from dtframework.data.table import Table
from dtframework.errors import DataError


def read_parquet(source: IO[bytes] | str) -> Table:
    """Read a file, or the folder at a path. Subfolders named like `year=2024` add a column of categories."""
    try:
        if isinstance(source, str):  # An absolute path is never taken for a URL.
            data = pq.read_table(os.path.abspath(source), coerce_int96_timestamp_unit="us")
        else:
            data = _read_file(pq.ParquetFile(own_buffer(source.read()), coerce_int96_timestamp_unit="us"))
        table = arrow_table(data)
    except (pa.ArrowException, OSError, ValueError) as error:
        raise DataError(f"It is damaged, or not all Parquet that Arrow reads ({str(error).splitlines()[0]})") from error
    if not table.names:
        raise DataError("It has no Parquet files, or no columns.")
    table.loose = True
    return table


def _read_file(file: Any) -> Any:
    """Arrow leaves two things as bytes: text that its writer did not mark, and months, days and milliseconds."""
    data, intervals = file.read(), {field.path for field in file.schema if field.converted_type == "INTERVAL"}
    for position, (name, cells) in enumerate(zip(data.column_names, data.columns, strict=True)):
        if name in intervals:
            spans = [cell and struct.unpack("<3I", cell) for cell in cells.to_pylist()]
            spans = [span and datetime.timedelta(30 * span[0] + span[1], milliseconds=span[2]) for span in spans]
            data = data.set_column(position, name, pa.array(spans, pa.duration("us")))
        elif cells.type == pa.binary():
            with contextlib.suppress(pa.ArrowInvalid):
                data = data.set_column(position, name, cells.cast(pa.string()))
    return data
