"""Single values: their NumPy form, and their order."""

import datetime
import numbers
from typing import Any

import numpy as np


def as_time(value: Any) -> np.datetime64 | np.timedelta64 | None:
    """A plain date, timestamp (in UTC), duration or time of day as a NumPy scalar. Otherwise `None`."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        return value
    if isinstance(value, datetime.datetime) and value.tzinfo is not None:
        value = value.astimezone(datetime.UTC).replace(tzinfo=None)
    if isinstance(value, datetime.date):
        return np.datetime64(value, "us")
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value, tzinfo=None) - datetime.datetime.min
    return np.timedelta64(value, "us") if isinstance(value, datetime.timedelta) else None


def sort_order(values: list[Any]) -> list[int]:
    """The positions that sort the values. Among mixed types numbers come first, and the rest go by text."""
    try:
        return sorted(range(len(values)), key=values.__getitem__)
    except TypeError:
        keys = [(0, v, "") if isinstance(v, numbers.Real) else (1, 0, repr(v)) for v in values]
        return sorted(range(len(values)), key=keys.__getitem__)


def is_scalar(value: Any) -> bool:
    """Whether this is one cell, not a row or a column of them."""
    return isinstance(value, str | bytes) or not hasattr(value, "__len__") or getattr(value, "ndim", 1) == 0
