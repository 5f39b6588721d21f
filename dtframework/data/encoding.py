"""New rows as numbers, under the schema of a tree."""

import itertools
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from dtframework.arrays import Array, Floats
from dtframework.data.columns import Column, fits_float32, microseconds, object_array
from dtframework.data.dataset import Dataset
from dtframework.data.frames import is_pandas
from dtframework.data.inputs import as_table
from dtframework.data.meaning import UNSEEN, Coder
from dtframework.data.schema import Feature, Kind, Schema
from dtframework.data.table import Table, default_names
from dtframework.errors import DataError, DataWarning

_FEWEST_UNSEEN = 5
_PLAIN_NUMBERS = frozenset({float, int, np.float64, np.float32, np.int64})


def encode(data: Any, schema: Schema, used: Iterable[int] | None = None) -> Floats:
    """Encode a table for prediction.

    Args:
        data: Any table that `make_dataset` accepts. Columns are matched by name, or by position if the
            table or the training data had no names.
        schema: The columns that the tree was trained on.
        used: The positions of the features that are needed; all of them by default.

    Returns:
        A contiguous `(rows, features)` matrix, which may be the caller's own array. Only the used
        columns are certain to be filled.
    """
    if isinstance(data, Dataset) and data.schema.features == schema.features:
        return data.values
    is_matrix = type(data) is np.ndarray and data.shape[1:] == (len(schema.features),)
    if is_matrix and schema.all_numbers and data.dtype.kind in "fiub":
        return float_matrix(data)
    table = as_table(data)
    return encode_table(table, schema, used, range(len(table.names)))


def encode_table(table: Table, schema: Schema, used: Iterable[int] | None, offered: Sequence[int]) -> Floats:
    """Encode a table whose features are among the `offered` columns."""
    width = len(schema.features)
    if not len(table) and not table.names:
        return np.zeros((0, width))
    needed = range(width) if used is None else [int(i) for i in used]
    found = locate(table, schema, offered)
    for i in needed:
        if i not in found:
            # Raises, unless the column only looks alike.
            table.position(schema.names[i], "for the tree to test", {*schema.names, *schema.targets})
            raise DataError(f"The data has no column {schema.names[i]!r} for the tree to test.")
    # Taking unused columns along, when they are there, saves copying the used ones.
    if schema.all_numbers and 0 < width == len(found):
        block = table.block(list(found.values()))
        if block is not None:
            return float_matrix(block)
    features = schema.features
    columns = ((i, encode_column(table.column(found[i], features[i]), features[i])) for i in needed)
    return stack(columns, len(table), width)


def float_matrix(block: Array) -> Floats:
    """A matrix of numbers as contiguous floats, copied only if it must be."""
    if block.dtype in (np.float32, np.float64) and block.flags.forc:
        return block
    return np.asfortranarray(block, np.float32 if fits_float32(block) else np.float64)


def stack(columns: Iterator[tuple[int, Floats]], n_rows: int, width: int) -> Floats:
    """A matrix with these columns at their positions, in float32 if they all are.

    Columns are held only until the type is known, so that a wide table is not in memory twice.
    """
    held, dtype = [], np.dtype(np.float32)
    for position, column in columns:
        held.append((position, column))
        if (dtype := np.promote_types(dtype, column.dtype)) == np.float64:
            break
    matrix = np.zeros((n_rows, width), dtype, order="F")
    for position, column in itertools.chain((held.pop() for _ in range(len(held))), columns):
        matrix[:, position] = column
    return matrix


def locate(table: Table, schema: Schema, offered: Sequence[int]) -> dict[int, int]:
    """For each feature that the table has, its column."""
    names = schema.names
    if not names:  # A lone leaf, assembled by hand, reads no column.
        return {}
    trained_unnamed = all(re.fullmatch(r"x\d+", name) for name in names)
    if not table.named and len(offered) == len(names):
        return dict(enumerate(offered))
    if not table.named:
        # The training table in full: its target and ignored columns are known by their positions.
        is_whole = list(names) != default_names(len(names)) or table.names[len(names) :] == list(schema.targets)
        if not (trained_unnamed and is_whole):
            raise _wrong_width(len(offered), schema)
    own = set(names)
    found = {
        i: position
        for i, name in enumerate(names)
        if (position := table.find(name)) is not None
        and (table.names[position] == name or table.names[position] not in own)
    }
    if trained_unnamed and not found:
        if len(offered) != len(names):
            raise _wrong_width(len(offered), schema)
        return dict(enumerate(offered))
    return found


def _wrong_width(width: int, schema: Schema) -> DataError:
    shown = ", ".join(map(repr, schema.names[:12])) + ", ..." * (len(schema.names) > 12)
    return DataError(f"The data has {width} columns, but the tree expects {len(schema.names)}, in this order: {shown}.")


def encode_column(column: Column, feature: Feature) -> Floats:
    """A column's values as the codes of a feature."""
    if feature.kind is Kind.DATE and column.kind is Kind.TIMESTAMP:
        return microseconds(column.values.astype("M8[D]"))
    if column.kind is feature.kind and not column.is_coded:
        return column.floats()
    if not feature.categories or not column.is_coded:
        column = column.coded()  # Drops the levels that no row has, which must not raise.
    known = feature.codes
    codes = [known[level] if level in known else encode_value(feature, level) for level in column.levels]
    if feature.categories:
        warn_if_mostly_unseen(column, feature, codes)
    return column.spread(codes, np.nan, np.float32 if feature.categories else np.float64)


def warn_if_mostly_unseen(column: Column, feature: Feature, codes: Sequence[float]) -> None:
    """A few new categories are normal, but a column of them is probably a mistake. `codes` are those of its levels."""
    if all(code >= 0 for code in codes):
        return
    if feature.kind is Kind.ORDERED:  # It codes a new category as missing.
        codes = list(map(Coder(feature.name, Kind.CATEGORY, feature.categories).code, column.levels))
    counts = np.bincount(column.values + 1, minlength=len(codes) + 1)[1:]
    unseen = counts * (np.array(codes) == UNSEEN)
    if unseen.sum() >= _FEWEST_UNSEEN and unseen.sum() > counts.sum() / 2:
        warnings.warn(
            f"Most values of column {feature.name!r} were not seen in training: it has "
            f"{column.levels[unseen.argmax()]!r}, where training had values such as {feature.categories[0]!r}.",
            DataWarning,
            stacklevel=2,
        )


def encode_value(feature: Feature, value: Any) -> float:
    """One value as the code of a feature: NaN if it is missing, `UNSEEN` for a new category."""
    try:
        if feature.kind is Kind.NUMBER and type(value) in (float, int):
            return float(value)
        return feature.coder.code(value)
    except OverflowError as error:
        raise DataError(f"Column {feature.name!r} has an integer too large for a 64-bit float.") from error
    except ValueError as error:
        raise DataError(str(error)) from None


def find_category(feature: Feature, value: Any) -> int | None:
    """The position of the category that a value means, if there is one."""
    code = encode_value(feature, value)
    return int(code) if code >= 0 else None


def encode_row(row: Any, schema: Schema, used: Iterable[int] | None = None) -> Floats:
    """Encode one row, for which `is_row` holds, as a `(1, features)` matrix of float64."""
    features = schema.features
    if used is None:
        used = range(len(features))
    if not isinstance(row, list | np.ndarray | dict):
        row = _plain_row(row, schema)
    codes = [0.0] * len(features)
    if isinstance(row, dict):
        try:
            for i in used:
                codes[i] = encode_value(features[i], row[features[i].name])
        except KeyError:
            return encode([row], schema, used).astype(np.float64)
        return np.array([codes])
    if len(row) != len(features):
        return encode([list(row)], schema, used).astype(np.float64)
    if schema.all_numbers and _holds_plain_numbers(row):
        return np.array(row, np.float64, ndmin=2)
    for i in used:
        codes[i] = encode_value(features[i], row[i])
    return np.array([codes])


def _holds_plain_numbers(row: Any) -> bool:
    if type(row) is np.ndarray:
        return row.dtype.kind in "fiub"
    return _PLAIN_NUMBERS.issuperset(map(type, row))


def _plain_row(row: Any, schema: Schema) -> list[Any] | dict[Any, Any]:
    if isinstance(row, Mapping):
        return dict(row)
    if not schema.names:
        return {}
    if is_pandas(row, "Series"):
        unlabelled = is_pandas(row.index, "RangeIndex") and not schema.names[0].isdigit()
        return list(row) if unlabelled else dict(zip(row.index.tolist(), row.tolist(), strict=True))
    return dict(row._asdict()) if schema.names[0] in getattr(row, "_fields", ()) else list(row)


def labels_array(schema: Schema) -> Array:
    """The classes as an array of their own type, to be indexed by class positions.

    Text is held as objects: fixed-width text is slow to index, and drops trailing NULs.
    """
    if set(map(type, schema.classes)) in ({bool}, {int}, {float}):
        labels = np.array(schema.classes)
        if type(labels.item(0)) is type(schema.classes[0]):  # Huge integers can come out as floats.
            return labels
    return object_array(schema.classes)
