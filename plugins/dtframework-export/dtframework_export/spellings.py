"""The other forms in which a category may arrive, for formats that can only look values up in a list.

The forms are guesses, and the tree's own `Coder` says what each means. So a list can lack a form, but never
disagrees with the tree.
"""

import datetime
import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

import dtframework as dt
from dtframework.data.meaning import NO_TEXT, UNSEEN, Time, meaning
from dtframework_export.routes import moment

MISSING = -2
"""In place of a category's position: the value counts as missing."""

_NO_VALUE = ("", "?", "NA", "N/A", "NaN", "NULL", "None")


def positions(feature: dt.Feature, values: Iterable[Any]) -> dict[Any, int]:
    """The position of each value that the tree takes for a category, or else `MISSING`. Unseen ones are left out."""
    codes = {value: feature.coder.code(value) for value in values}
    return {value: MISSING if math.isnan(code) else int(code) for value, code in codes.items() if code != UNSEEN}


def as_numbers(feature: dt.Feature) -> dict[Any, int]:
    """Categories that are all numbers, and what they become in a column of 32-bit floats."""
    with np.errstate(over="ignore"):
        narrow = [float(np.float32(category)) for category in feature.categories if isinstance(category, float)]
    found = positions(feature, [*feature.categories, *narrow, *map(meaning, feature.categories)])
    return {number: position for number, position in found.items() if position != MISSING}


def as_texts(feature: dt.Feature) -> dict[str, int]:
    """The categories as text, the ways in which databases print what they mean, and the words for no value."""
    texts = [str(category) for category in feature.categories]
    if len(set(texts)) < len(texts):
        raise dt.ModelFileError(f"Two categories of {feature.name!r} differ only in type. Export the tree as .py.")
    printed = [text for category in feature.categories for text in _printed(meaning(category))]
    found = positions(feature, [*texts, *printed, *(sorted(NO_TEXT) if feature.coder.has_text else _NO_VALUE)])
    for position, text in enumerate(texts):
        if found.get(text) != position:
            raise dt.ModelFileError(f"As text, {text!r} is not that category of {feature.name!r}. Export as .py.")
    return found


def _printed(meant: Any) -> Iterator[str]:
    if isinstance(meant, Time):
        yield from _printed_time(meant)
    elif isinstance(meant, int | float):
        yield str(meant)
        if abs(meant) < 1e15 and meant == int(meant):
            yield from (str(int(meant)), str(float(meant)))
        if meant in (0, 1):
            yield str(bool(meant))


def _printed_time(time: Time) -> Iterator[str]:
    try:
        value = moment(time.nanoseconds // 1000)
    except OverflowError:
        return
    clock = value.time().isoformat("microseconds")
    clocks = (clock, clock.rstrip("0").removesuffix("."), value.time().isoformat())
    if time.is_duration:
        yield from clocks
        return
    yield from (f"{value.date()}{separator}{clock}" for separator in " T" for clock in clocks)
    if value.time() == datetime.time.min:
        yield str(value.date())
