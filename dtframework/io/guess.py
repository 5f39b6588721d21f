"""Telling whether a column of text holds numbers, times or categories."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from dtframework.arrays import Array
from dtframework.data.columns import Column
from dtframework.data.schema import Kind
from dtframework.io import dates, numerals

_STEP = re.compile(r"(?:[<>≤≥]=? ?)?\d+(?: ?\+| ?(?:or )?more)?", re.IGNORECASE)
_SEASON = re.compile(r"\d\d(\d\d)[-/](\d\d)")
_MOST_STEPS = 12


def may_hold_quantities(texts: Sequence[str]) -> bool:
    """Whether any of a few clean texts could be a number or a time. If none can, their column needs no study."""
    likely = [text for text in texts if re.search(r"(?i)\d|inf|-", text)]  # Infinity and $ - have no digit.
    return any(numerals.is_numeral(text) or numerals.unit(text) or dates.resembles_time(text) for text in likely)


def guess_kind(filled: Column) -> Kind:
    """`NUMBER` or `TIMESTAMP` (for any time) if clean text without blanks is mostly that; otherwise `CATEGORY`."""
    step = len(filled.levels) // 500 + 1
    sample = filled.levels[::step]
    if _are_ranges(sample) or not may_hold_quantities(sample[:: len(sample) // 50 + 1]):
        return Kind.CATEGORY
    counts = np.bincount(filled.values + 1)[1::step]

    def mostly(fits: Callable[[str], object]) -> bool:
        return _few_strays([bool(fits(text)) for text in sample], counts)

    if mostly(numerals.is_numeral):
        return Kind.NUMBER
    if mostly(dates.is_time) or (len(sample) > 10 and mostly(dates.resembles_time)):
        return Kind.TIMESTAMP
    has_units = len(sample) > 10 and mostly(numerals.unit)
    return Kind.NUMBER if has_units and len(set(map(numerals.unit, sample))) <= 4 else Kind.CATEGORY


def _are_ranges(texts: Sequence[str]) -> bool:
    """Whether these only resemble numbers or months: a short scale such as 0, 1, 2, 3+, or seasons such as 2011-12."""
    if len(texts) <= _MOST_STEPS and all(map(_STEP.fullmatch, texts)):
        return not all(map(str.isdigit, texts))
    return all((found := _SEASON.fullmatch(text)) and (int(found[1]) + 1) % 100 == int(found[2]) for text in texts)


def _few_strays(fits: list[bool], counts: Array) -> bool:
    """Whether the values that do not fit a type are in few rows, or are a few among many.

    Doors of 2, 3, 4 and 5more are categories; a hundred ages and "unknown" are not.
    """
    good, stray = sum(fits), len(fits) - sum(fits)
    stray_rows = counts[~np.array(fits)].sum()
    in_few_rows = stray_rows <= 0.1 * counts.sum() and good >= stray / 2
    return bool(in_few_rows or (stray_rows == 1 and good > 2) or (stray <= 10 and good >= 2 * stray + 3))
