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
            data = open_folder(os.path.abspath(source)).to_table()
        else:
            data = _read_file(pq.ParquetFile(own_buffer(source.read()), coerce_int96_timestamp_unit="us"))
        table = arrow_table(data)
    except DataError:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        raise DataError(f"It is damaged, or not all Parquet that Arrow reads ({str(error).splitlines()[0]})") from error
    if not table.names:
        raise DataError("It has no Parquet files, or no columns.")
    table.loose = True
    return table


def open_folder(path: str) -> Any:
    """An Arrow dataset with every file's columns, in types that hold all their values. No rows are read.

    Left alone, Arrow takes the first file's schema: it drops later columns, and rounds wider floats.
    """
    import pyarrow.dataset as ds  # It imports pandas, which a single file does not need.

    found = ds.dataset(
        path,
        format=ds.ParquetFileFormat(coerce_int96_timestamp_unit="us"),
        partitioning=ds.HivePartitioning.discover(infer_dictionary=True),
    )
    files = list(found.get_fragments())
    fields: dict[str, list[tuple[Any, Any]]] = {}
    for file in files:
        for field in file.physical_schema:
            fields.setdefault(field.name, []).append((file, field))
    own = [_common_field(versions) for versions in fields.values()]
    from_folders = [field for field in found.schema if field.name not in fields]
    return ds.FileSystemDataset(
        files, pa.schema(own + from_folders, found.schema.metadata), found.format, found.filesystem
    )


def _common_field(versions: list[tuple[Any, Any]]) -> Any:
    """One column's field, given each file that has it and its field there."""

    def widest(fields: list[Any]) -> Any:
        schemas = [pa.schema([field.with_nullable(True)]) for field in fields]
        return pa.unify_schemas(schemas, promote_options="permissive").field(0)

    with contextlib.suppress(pa.ArrowException):
        return widest([field for _, field in versions])
    # Some files may have categories where others have plain values, and pandas writes a column of gaps as floats.
    filled = [(file, field) for file, field in versions if not _has_only_gaps(file, field.name)] or versions[:1]
    plain = [
        field.with_type(field.type.value_type) if pa.types.is_dictionary(field.type) else field for _, field in filled
    ]
    try:
        return widest(plain)
    except pa.ArrowException as error:
        examples = {str(field.type): os.path.basename(file.path) for file, field in filled}
        types = ", ".join(f"{kind} in {name!r}" for kind, name in examples.items())
        raise DataError(f"The files disagree on the type of column {plain[0].name!r}: {types}.") from error


def _has_only_gaps(file: Any, name: str) -> bool:
    """Whether a file's statistics say so."""
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    chunks = [group.column(at) for group in groups for at in range(group.num_columns)]
    return all(
        not chunk.num_values or (chunk.is_stats_set and chunk.statistics.null_count == chunk.num_values)
        for chunk in chunks
        if chunk.path_in_schema == name
    )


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
