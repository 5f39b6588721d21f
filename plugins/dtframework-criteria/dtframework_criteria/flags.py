"""Side columns that say yes or no: whether a row was treated, or whether its event was seen."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import dtframework as dt
from dtframework_criteria.arrays import Bools

_NO = (0, "no", "false", "control", "censored")


def meaning_yes(data: dt.Dataset, name: str, given: Any, parameter: str) -> Any:
    """The value of a side column that means yes: the one `given`, else 1, or the one that is not a word for no."""
    if data.target.ndim > 1:
        raise dt.DataError(f"A criterion that reads {name!r} takes one target, not {data.target.shape[1]}.")
    if name in data.schema.targets:
        raise dt.DataError(f"Column {name!r} cannot be the target too. Name the outcome or time with target=.")
    data.parts.collect(lambda part: _check_complete(part.side[name], name))
    values = sorted(set().union(*data.parts.collect(lambda part: set(part.side[name].tolist()))), key=str)
    if len(values) > 2:
        raise dt.DataError(f"Column {name!r} must hold two values, but it has {len(values)}, such as {values[:5]}.")
    if given is not None:
        if len(values) == 2 and given not in values:
            raise dt.DataError(f"{parameter}={given!r} is not in column {name!r}, which holds {values}.")
        return given
    if set(values) <= {0, 1}:
        return 1
    others = [value for value in values if (value.lower() if isinstance(value, str) else value) not in _NO]
    if len(values) != 2 or len(others) != 1:
        raise dt.DataError(f"Column {name!r} holds {values}. Say which counts, as in {parameter}={values[-1]!r}.")
    return others[0]


def flagged(column: NDArray[Any], name: str, yes: Any) -> Bools:
    """Which rows of a side column say yes. None stands for 1."""
    _check_complete(column, name)
    return np.asarray(column == (1 if yes is None else yes), bool)


def _check_complete(column: NDArray[Any], name: str) -> None:
    gaps = np.isnan(column) if column.dtype.kind == "f" else np.equal(column, np.array(None))
    if gaps.any():
        raise dt.DataError(f"Column {name!r} has missing values. Drop those rows or fill them.")
