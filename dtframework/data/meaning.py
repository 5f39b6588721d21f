"""What a value means to a tree: the one rule for rows, frames, files and exports.

This module uses only the standard library, so that an exported tree can carry its source. It knows the
values of NumPy and pandas by the names of their types.
"""

import datetime
import decimal
import enum
import functools
import math
import numbers
import re
import struct
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

UNSEEN = -1.0
"""The code of a category that training never saw. An unseen ordered category is coded as missing."""

DAY = 86_400e6
"""Microseconds in a day."""

NO_TEXT = frozenset(
    {"", "?", r"\N", "#N/A", "#NV", "#N/D", "#NAME?", "#GETTING_DATA"}
    | {f"#{error}!" for error in ("DIV/0", "VALUE", "REF", "NUM", "NULL", "SPILL", "CALC", "FIELD", "ERROR")}
    | {f"#{error}!" for error in ("BLOCKED", "BUSY", "CONNECT", "EXTERNAL", "PYTHON", "TIMEOUT", "UNKNOWN")}
)
"""Text that means missing, unless it is one of the tree's categories."""

NO_NUMBER = r"|\?|\\N|n/?a|n\.a\.|<na>|-?nan|nat|null|none|\.\.?|--?|–|—|#(n/?[adv]|getting_data|.+[!?]|#+)|err:\d+"  # noqa: RUF001
"""A pattern, in any case, for text that means missing among numbers or times, such as a spreadsheet's errors."""

_TRUTHS = {"true": True, "false": False}
_STRAIGHT = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2013\u2014", "''\"\"---")
_IS_BLANK = re.compile(NO_NUMBER, re.IGNORECASE).fullmatch
_ISO_MOMENT = re.compile(r"(19|20)\d\d-\d\d|\d{4}-?\d\d-?\d\d(T\d.*| \d\d:.*)?")
# A duration as Python and pandas print it, with a sign that applies to the days alone.
_ELAPSED = re.compile(
    r"(?!-\d+ days? \d)(?:(-?\d{1,6}) days?(?:,? \+?|$))?(?:(\d{1,7}):([0-5]\d)(?::([0-5]\d)(?:\.(\d+))?)?)?"
)
_BELOW_MICROSECONDS = re.compile(r":\d\d[.,]\d{6}(\d{1,3})")
_INTERVAL = re.compile(r"([\[(])([^,]+), ?([^,]+)([])])")


class Time(NamedTuple):
    """A moment, counted from 1970 in UTC; or a duration, which a time of day also is."""

    nanoseconds: int
    is_duration: bool


class Coder:
    """Gives each value the number that a tree tests: see `Kind`.

    Args:
        name: The feature's name, for messages.
        kind: The feature's kind, such as `"number"`.
        categories: The feature's categories.

    Examples:
        >>> coder = Coder("paid", "category", ["False", "True"])
        >>> [coder.code(value) for value in ("True", " true", True, 0, "perhaps", "?", None)]
        [1.0, 1.0, 1.0, 0.0, -1.0, nan, nan]
    """

    def __init__(self, name: str, kind: str, categories: Sequence[Any] = ()) -> None:
        self.name, self.kind, self.categories = name, str(kind), categories
        self.positions = {category: position for position, category in enumerate(categories)}

    def code(self, value: Any) -> float:
        """NaN if the value is missing, and `UNSEEN` for a new category.

        Raises:
            ValueError: If the feature cannot hold the value, as when a date is given for a number.
        """
        value = plain(value)
        if value is None:
            return math.nan
        if self.kind not in ("category", "ordered", "boolean"):
            return self._quantity(value)
        if (position := self.find(value)) is not None:
            return float(position)
        if isinstance(value, str) and (clean(value) in NO_TEXT or (not self.has_text and is_blank(clean(value)))):
            return math.nan
        return math.nan if self.kind == "ordered" else UNSEEN

    def _quantity(self, value: Any) -> float:
        given = clean(value) if isinstance(value, str) else value
        if isinstance(given, str) and is_blank(given):
            return math.nan
        if self.kind == "number":
            number = as_number(given)
            if number is not None:
                return float(number)
        elif (time := as_moment(given)) and time.is_duration == (self.kind == "duration"):
            whole, rest = divmod(time.nanoseconds, 1000)
            return whole // int(DAY) * DAY if self.kind == "date" else whole + rest / 1000
        advice = " Convert the column, or pass the path of its file." * isinstance(value, str)
        raise ValueError(f"Column {self.name!r} held {self.kind}s in training, but here has {value!r}.{advice}")

    def find(self, value: Any) -> int | None:
        """The position of the category that a plain value is; or else of the only one that it could be."""
        try:
            if value in self.positions:
                return self.positions[value]
        except TypeError:
            raise ValueError(f"Column {self.name!r} needs one value per row, but has {value!r}.") from None
        category = as_category(value)
        if isinstance(category, str):
            found = self._by_text.get(clean(category)) or self._by_gist.get(gist(category))
            if found:
                return found[0] if len(found) == 1 else None
        if not self._by_meaning:
            return None
        found = self._by_meaning.get(meaning(value), [])
        if found and _is_code(category) and self._has_codes:
            found = [position for position in found if not isinstance(self.categories[position], str)]
        if len(found) > 1:
            found = [position for position in found if not _is_code(self.categories[position])]
        return found[0] if len(found) == 1 else None

    @functools.cached_property
    def has_text(self) -> bool:
        """Whether some category is text."""
        return any(isinstance(category, str) for category in self.categories)

    @functools.cached_property
    def _has_codes(self) -> bool:
        """Whether the categories show that spelling counts. Among 1.5 and 2, the text 1.50 is just a number."""
        return any(_is_code(c) or (isinstance(c, str) and meaning(c) is None) for c in self.categories)

    @functools.cached_property
    def _by_text(self) -> dict[Any, list[int]]:
        return self._index(lambda category: clean(category) if isinstance(category, str) else None)

    @functools.cached_property
    def _by_gist(self) -> dict[Any, list[int]]:
        return self._index(lambda category: gist(category) if isinstance(category, str) else None)

    @functools.cached_property
    def _by_meaning(self) -> dict[Any, list[int]]:
        return self._index(meaning)

    def _index(self, key: Callable[[Any], Any]) -> dict[Any, list[int]]:
        index: dict[Any, list[int]] = {}
        for position, category in enumerate(self.categories):
            index.setdefault(key(as_category(category)), []).append(position)
        index.pop(None, None)
        return index


def plain(value: Any) -> Any:
    """The value as a built-in Python type where it has one, and `None` if it is missing."""
    kind = type(value)
    if kind is str or kind is int or kind is bool or value is None:
        return value
    if isinstance(value, decimal.Decimal) and value.is_finite() and value == int(value):
        return int(value)
    if isinstance(value, float | decimal.Decimal):
        return float(value) if value == value else None
    if not kind.__module__.startswith(("numpy", "pandas")):
        return value
    if kind.__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return None
    if kind.__name__ == "Interval":
        return str(value)
    if kind.__name__ == "Timestamp" and not value.nanosecond:
        return value.to_pydatetime()
    if kind.__name__ in ("Timestamp", "Timedelta"):
        value = value.to_numpy()
    return _from_numpy(value) if getattr(value, "ndim", None) == 0 else value


def _from_numpy(value: Any) -> Any:
    if value != value:
        return None
    if value.dtype.kind not in "mM":
        return float(value) if value.dtype.kind == "f" else value.item()
    # Python's own types stop at microseconds and at the year 9999, so other times stay with NumPy.
    whole = value if value.dtype == "M8[D]" else value.astype(f"{value.dtype.kind}8[us]")
    return whole.item() if whole == value and not isinstance(whole.item(), int) else value


def as_category(value: Any) -> Any:
    """A plain value as a category: one that no file could hold, such as a tuple, becomes its text."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, enum.Enum):
        return as_category(value.value) if isinstance(value, str | int) else value.name
    is_plain = isinstance(value, str | int | float | datetime.date | datetime.timedelta)
    return value if is_plain else str(value)


def meaning(value: Any) -> Any:
    """What a plain value has in common with its other forms: a boolean, a number, a `Time` or an interval's parts.

    Text that spells none of these has `None`.

    Examples:
        >>> meaning("3.0"), meaning("TRUE"), meaning("red"), meaning("2024-01-31") == meaning("2024-01-31 00:00")
        (3.0, True, None, True)
    """
    if not isinstance(value, str) and (time := as_moment(value)):
        return time
    value = as_category(value)
    if isinstance(value, str):
        value = clean(value)
    if (number := as_number(value)) is not None:
        return _without_float32_noise(number)
    if interval := _INTERVAL.fullmatch(value):
        ends = meaning(interval[2]), meaning(interval[3])
        return None if None in ends else (interval[1], *ends, interval[4])
    return as_moment(value)


def _without_float32_noise(number: Any) -> Any:
    """0.1 for the 0.10000000149 that a 32-bit column holds, since that is how a text file spells it."""
    if not isinstance(number, float) or not abs(number) < 2**24 or _float32(number) != number:
        return number
    return next(short for digits in range(1, 10) if _float32(short := float(f"{number:.{digits}g}")) == number)


def _float32(number: float) -> float:
    return float(struct.unpack("f", struct.pack("f", number))[0])


def _is_code(value: Any) -> bool:
    """Whether this is a number spelled as no program prints one, like 007 or 250.10."""
    if not isinstance(value, str) or (number := as_number(value)) is None or isinstance(number, bool):
        return False
    return clean(value).removesuffix(".0") != str(number).removesuffix(".0")


def as_number(value: Any) -> Any:
    """A plain number or boolean, or the one that clean text spells as Python would. Otherwise `None`."""
    if not isinstance(value, str):
        return value if isinstance(value, numbers.Real) and not hasattr(value, "dtype") else None
    for parse in (int, float) if "_" not in value else ():  # Python would read 1_2 as 12.
        try:
            return parse(value)
        except ValueError:
            continue
    return _TRUTHS.get(value.lower())


def as_moment(value: Any) -> Time | None:
    """A plain time of any type, or the one that clean text spells in ISO 8601 or as Python prints it."""
    if isinstance(value, str):
        return _spelled_time(value)
    if type(value).__name__ == "Period":
        value = plain(value.start_time)
    if type(value).__name__ in ("datetime64", "timedelta64"):
        whole = value.astype(f"{value.dtype.kind}8[us]")
        rest = (value - whole).astype("m8[ns]")
        return Time(int(whole.astype("i8")) * 1000 + int(rest.astype("i8")), value.dtype.kind == "m")
    if isinstance(value, datetime.datetime):
        elapsed = value - datetime.datetime(1970, 1, 1, tzinfo=value.tzinfo and datetime.UTC)
    elif isinstance(value, datetime.date):
        elapsed = value - datetime.date(1970, 1, 1)
    elif isinstance(value, datetime.time):
        elapsed = datetime.datetime.combine(datetime.date.min, value, None) - datetime.datetime.min
    elif isinstance(value, datetime.timedelta):
        elapsed = value
    else:
        return None
    return Time(elapsed // datetime.timedelta(microseconds=1) * 1000, not isinstance(value, datetime.date))


def _spelled_time(text: str) -> Time | None:
    if text and (found := _ELAPSED.fullmatch(text)):
        days, hours, minutes, seconds = (int(part or 0) for part in found.groups()[:4])
        seconds += ((days * 24 + hours) * 60 + minutes) * 60
        return Time(seconds * 10**9 + int((found[5] or "")[:9].ljust(9, "0")), True)
    if not _ISO_MOMENT.fullmatch(text):
        return None
    try:
        time = as_moment(datetime.datetime.fromisoformat(text + "-01" if len(text) == 7 else text))
    except ValueError:
        return None
    if time and len(text) > 26 and (finer := _BELOW_MICROSECONDS.search(text)):
        return Time(time.nanoseconds + int(finer[1].ljust(3, "0")), False)
    return time


def clean(text: str) -> str:
    """Text without space or invisible marks around it, and with its accents in one standard form."""
    return unicodedata.normalize("NFC", text.strip().strip("\0\ufeff\u200b").strip())


def gist(text: str) -> str:
    """What is left of text without its case, width, curly punctuation, spacing, single quotes and final period."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_STRAIGHT)
    text = " ".join(clean(text).split()).casefold().removesuffix(".")
    return text[1:-1] if len(text) > 2 and text[0] == text[-1] == "'" else text


def is_blank(text: str) -> bool:
    """Whether clean text means missing in a column of numbers or times."""
    return _IS_BLANK(text) is not None
