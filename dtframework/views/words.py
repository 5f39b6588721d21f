"""How values and amounts are written, in every view."""

import datetime
import decimal
import math
import re
import unicodedata
from typing import Any

from dtframework.support.tolerance import TIE

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_NEEDS_QUOTES = re.compile(r"[,{}]|^\s|\s$|^$")


def inert(value: Any) -> str:
    """Text on one line, with the characters that would steer a terminal or break XML written as escapes."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(value))


def exact(value: Any) -> str:
    """A threshold, category or class, with every digit that it has."""
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0")
    if isinstance(value, datetime.timedelta) and value < datetime.timedelta():
        return f"-{-value}"  # Python would write minus one hour as "-1 day, 23:00:00".
    return inert(value)


def rounded_up(cut: float, room: float) -> float:
    """The shortest number from `cut` to a little below `cut + room`, unless the cut has at most four digits already.

    Examples:
        >>> rounded_up(-0.26307441, 0.0002), rounded_up(7073.5, 224.5), rounded_up(2.45, 0.55)
        (-0.263, 7100.0, 2.45)
    """
    if not room or not math.isfinite(cut) or float(f"{cut:.4g}") == cut:
        return cut
    as_printed = decimal.Decimal(repr(cut))
    rounded = (float(decimal.Context(digits, decimal.ROUND_CEILING).plus(as_printed)) for digits in range(1, 18))
    # The margin keeps it clear of a value such as float32's 0.1, which is just above the 0.1 that users see.
    return next(number for number in rounded if number - cut <= 0.99 * room)


def quoted(value: Any) -> str:
    """A category, in quotes if it could otherwise be misread in a list."""
    return f'"{exact(value)}"' if isinstance(value, str) and _NEEDS_QUOTES.search(value) else exact(value)


def amount(value: float, digits: int = 4) -> str:
    """A measured number to so many significant digits, though never fewer than its whole part has."""
    if not 1e-4 <= abs(value) < 1e15:
        return f"{value + 0.0:.{digits}g}"
    text = f"{value:,.{max(digits - 1 - math.floor(math.log10(abs(value))), 0)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def percent(share: float) -> str:
    """A share, with a decimal below 10% and above 99%. It reads 0% or 100% only if it is."""
    if TIE < share < 0.0005:
        return "<0.1%"
    if 0.9995 <= share < 1 - TIE:
        return ">99.9%"
    return f"{100 * share:.{int(not 0.1 <= share <= 0.99)}f}".removesuffix(".0") + "%"


def p_value(log_p: float) -> str:
    """A p-value to two digits, from its logarithm, as it may be too small for a float.

    Examples:
        >>> p_value(math.log(0.0312)), p_value(math.log(9.99e-7)), p_value(-1000)
        ('0.031', '1e-6', '5.1e-435')
    """
    if log_p >= math.log(1e-3) or math.isinf(log_p):
        return amount(math.exp(log_p), 2)
    exponent, rest = divmod(log_p / math.log(10), 1)
    digits = amount(10**rest, 2)
    return f"1e{exponent + 1:.0f}" if digits == "10" else f"{digits}e{exponent:.0f}"


def counted(count: float, one: str, many: str = "") -> str:
    """A count with its noun: `1 row`, `2.5 rows`."""
    number = amount(count, 3)
    return f"{number} {one if number == '1' else many or one + 's'}"


def width(text: str) -> int:
    """How many cells of a terminal the text fills."""
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def shortened(text: str, most: int) -> str:
    """The text, without its middle if it has more than `most` characters."""
    return text if len(text) <= most else f"{text[: most - 1 - most // 3]}…{text[-(most // 3) :]}"
