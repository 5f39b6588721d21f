"""Numbers as people write them."""

import re
import unicodedata
from collections.abc import Sequence

_CURRENCY = (
    r"[$€£¥₩₹₽₺₪₱฿₫₴₦]|(?:US|NZ|HK|[ACRS])\$|USD|EUR|GBP|CHF|JPY|KRW|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|DM"
    r"|(?:kr|Fr|Rs)\.?(?![\w.])|zł|Kč"
)
_SYMBOLS = {"US$": "$", "USD": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "KRW": "₩", "INR": "₹", "Fr": "CHF"}
_ACCOUNTING_ZERO = re.compile(rf"(?:{_CURRENCY}) *[-\u2013\u2014]|[-\u2013\u2014] *(?:{_CURRENCY})")
_NO_CENTS = re.compile(r"(?<=\d[.,])(?:--?|[\u2013\u2014])(?![\d.,])")  # As in 12,- for twelve. Swedes write 12:-.
_KEPT_AS_TEXT = re.compile(r"""'([^']+)|="([^"]+)\"""")  # How a spreadsheet is told not to reformat a number.
_UNIT = re.compile(r"(.*\d\)?-?) ?((?:[^\W\d]|[°/ .]){1,8}\d?)")


def _pattern(mark: str) -> re.Pattern[str]:
    other, mark = ("," if mark == "." else r"\."), re.escape(mark)
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{other} '\u2019]\d{{3}})+|[1-9]\d?(?:{other}\d\d)+{other}\d{{3}}"
    return re.compile(
        rf"(?:(?:{_CURRENCY}) *(?=\())?(?P<open>\()?(?P<sign>[-+])?(?:(?:{_CURRENCY}) *(?P<late_sign>-)?)?"
        rf"(?=\d|{mark}\d)(?P<whole>{whole})?(?:{mark}(?P<fraction>\d*))?(?:[eE](?P<power>[-+]?\d{{1,4}}))?"
        rf"(?P<minus>-)?(?: ?(?:{_CURRENCY})| ?(?P<percent>%))?(?(open)\))"
    )


_PATTERNS = {mark: _pattern(mark) for mark in ".,"}
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE)


def parse_number(text: str, mark: str) -> float | None:
    """The number that a clean cell spells with this decimal mark, if it does.

    Thousands may be grouped, and a currency sign is dropped. A percentage is divided by 100, as in a
    spreadsheet. Brackets and a minus at the end make it negative.
    """
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    if kept := _KEPT_AS_TEXT.fullmatch(text):
        text = kept[1] or kept[2]
    found = _PATTERNS[mark].fullmatch(_NO_CENTS.sub("00", text.removesuffix(":-"))) if len(text) < 300 else None
    if found is None:
        return float(text) if _INFINITY.fullmatch(text) else 0 if _ACCOUNTING_ZERO.fullmatch(text) else None
    bracket, sign, late_sign, whole, fraction, power, minus, percent = found.groups()
    whole = re.sub(r"\D", "", whole or "0")
    is_integer = fraction is None and power is None and percent is None
    number = int(whole) if is_integer else float(f"{whole}.{fraction or 0}e{int(power or 0) - 2 * bool(percent)}")
    return -number if bracket or sign == "-" or late_sign or minus else number


def is_numeral(text: str) -> bool:
    """Whether a clean cell is a number with either decimal mark."""
    return parse_number(text, ".") is not None or parse_number(text, ",") is not None


def mark_shown_by(texts: Sequence[str]) -> str | None:
    """The only decimal mark with which all these are numbers, if there is just one."""
    marks = [mark for mark in ".," if all(parse_number(text, mark) is not None for text in texts)]
    return marks[0] if len(marks) == 1 else None


def unit(text: str) -> str:
    """The unit that ends a cell such as `12 kg`, or `""`."""
    found = _UNIT.fullmatch(text) if len(text) < 40 else None
    return found[2] if found and is_numeral(found[1]) and not is_numeral(text) else ""


def currency(numeral: str) -> str:
    """The currency that `parse_number` drops from a number, or `""`."""
    found = re.search(_CURRENCY, unicodedata.normalize("NFKC", numeral))
    return _SYMBOLS.get(sign := found[0].removesuffix("."), sign) if found else ""
