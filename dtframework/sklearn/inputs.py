"""What scikit-learn passes to `fit` and `predict`, as what `Builder` takes."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array, column_or_1d

from dtframework.builder import Builder
from dtframework.data import Dataset, Table, as_table
from dtframework.errors import DataError

MAX_SPARSE_CELLS = 250_000_000
"""The most cells, zeros included, in a sparse matrix. Trees work on a dense copy."""


class CellTypeError(DataError, TypeError):
    """A cell holds something other than a value. scikit-learn expects a `TypeError` for that."""


def readable(X: Any) -> Any:
    """Arrays checked by scikit-learn's rules, but keeping text, gaps and precision. Other tables as they are."""
    if sparse.issparse(X):
        if math.prod(X.shape) > MAX_SPARSE_CELLS:
            raise DataError(
                f"A sparse matrix is made dense, and one of shape {X.shape} exceeds {MAX_SPARSE_CELLS:,} cells. "
                "Trees take text columns as they are, so leave out any one-hot encoding."
            )
        X = X.toarray()
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "fiub":
        return X  # Nothing to check, and `check_array` takes longer than a small prediction.
    if hasattr(X, "__array__") and not hasattr(X, "columns") and not isinstance(X, np.ma.MaskedArray):
        return check_array(X, dtype=None, ensure_all_finite=False)
    return X


def as_target(y: Any) -> Any:
    """The target in a form that `Builder` cannot take for column names, and flat if it is one column."""
    if isinstance(y, list | tuple):
        y = np.array(y, object) if np.asarray(y).dtype.kind in "US" else np.asarray(y)  # NaN must not become text.
    elif not hasattr(y, "shape"):
        y = np.asarray(y)
    if not len(y.shape):
        raise DataError(f"y must hold one value for each row, not {y.tolist()!r}.")
    return column_or_1d(y, warn=True) if y.shape[1:] == (1,) else y


def for_present(class_weight: Any, data: Dataset) -> Any:
    """Class weights less those of absent classes, if no class lacks one: a fold or a bag may miss a rare class."""
    if isinstance(class_weight, Mapping) and all(label in class_weight for label in data.schema.classes):
        return {label: class_weight[label] for label in data.schema.classes}
    return class_weight


def side_columns(builder: Builder, side: Any, columns: dict[str, Any]) -> dict[str, Any]:
    """The side columns by name, from a table and from keywords."""
    if side is not None:
        columns = {**(side if isinstance(side, Mapping) else as_table(side).to_dict()), **columns}
    for name in columns.keys() - set(builder.criterion.side_columns):
        known = ", ".join(map(repr, builder.criterion.side_columns)) or "none"
        raise DataError(f"fit got {name!r}, which is not a side column of the criterion. It reads: {known}.")
    return columns


def directions(given: Any, table: Table) -> dict[str, Any] | None:
    """`monotonic_cst` by column name. A column with 0 is left out, as it need not be a feature."""
    if given is None:
        return None
    if not isinstance(given, Mapping):
        if np.shape(given) != (len(table.names),):
            raise DataError(
                f"monotonic_cst needs 1, -1 or 0 for each of the {len(table.names)} columns, not {given!r}."
            )
        given = dict(zip(table.names, np.asarray(given).tolist(), strict=True))
    return {table.names[table.position(column)]: sign for column, sign in given.items() if sign != 0}
