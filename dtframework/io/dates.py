"""Dates, timestamps and durations as people write them."""

import datetime
import re
from collections.abc import Sequence

from dtframework.data.meaning import Time, as_moment

_MONTH_NAMES = (
    "january february march april may june july august september october november december",
    "januar februar märz april mai juni juli august september oktober november dezember",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
)
_MONTHS = {
    spelling: number
    for names in _MONTH_NAMES
    for number, name in enumerate(names.split(), 1)
    for spelling in {name, name[:3], name[:4]} - {"jui"}  # June or July.
} | {"mrz": 3}
# Hours from UTC. CST, BST and IST each name several zones.
_ZONES = {"": 0, "Z": 0, "UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "JST": 9, "KST": 9}
_ZONES |= {"EDT": -4, "EST": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8}
_AFTERNOON = ("pm", "오후", "下午", "午後")
_CLOCK = (
    r"(?:(?P<half_first>오전|오후|上午|下午|午前|午後) ?)?"
    r"(?P<hour>\d{1,7}):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d+))?)? ?(?P<half>[ap]m)?"
)
_DURATION = re.compile(rf"(?P<minus>-)?(?:(?P<days>\d{{1,6}}) days?,? )?{_CLOCK}", re.IGNORECASE)
_CTIME = re.compile(r"([A-Za-z]{3} [A-Za-z]{3}) +(\d\d?) (\d\d:\d\d:\d\d(?: [A-Z]+)?) (\d{4})")
_STAMP = re.compile(
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<date>[^:]+?)"
    rf"(?:(?:,? |T){_CLOCK} ?(?P<zone>{'|'.join(_ZONES)})(?P<offset>[-+]\d\d(?::?\d\d)?)?)?",
    re.IGNORECASE,
)
_THREE_NUMBERS = re.compile(r"(\d{1,4})([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d?)\.?")
_DAY, _MONTH, _YEAR = r"(?P<d>\d\d?)(?:st|nd|rd|th|er|\.)?", r"(?P<m>[^\W\d]{3,10})\.?", r"(?P<y>\d{4}|\d\d)"
_UNAMBIGUOUS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"{_DAY}(?:[-/ ]| de )?{_MONTH},?(?:[-/ ]| de )?{_YEAR}",
        rf"{_MONTH}[-/ ]{_DAY},?[-/ ]{_YEAR}",
        rf"(?P<y>\d{{4}})[-/ ]{_MONTH}[-/ ]{_DAY}",
        rf"{_MONTH}[- ](?P<y>\d{{4}})",
        r"(?P<y>(?:19|20)\d\d)[-/](?P<m>\d\d)",
        r"(?P<m>0?[1-9]|1[0-2])[-/](?P<y>(?:19|20)\d\d)",
        r"(?P<y>\d{4}) ?[년年] ?(?P<m>\d\d?) ?[월月](?: ?(?P<d>\d\d?) ?[일日])?",
    )
]
_WORD = r"[^\d\s/-]{2,12}"
_NUMERIC_DATE = r"\d{1,4}[-/.] ?\d\d?[-/.] ?\d{1,4}"
_DATE_SHAPES = (
    rf"\d\d?\.?[-/ ](?:de )?{_WORD}[-/ ](?:de )?(?:19|20)\d\d",  # 1 maggio 2024
    rf"\d\d?([-/]){_WORD}\1\d\d",  # 1-mag-24
    rf"{_WORD} \d\d?, \d{{4}}",  # maggio 1, 2024
    rf"\d{{4}}\. {_WORD} \d\d?\.",  # 2024. május 1.
    r"\d{4}[년年] ?\d\d?[월月].+",
    rf"{_NUMERIC_DATE}\D{{1,12}}\d\d?(?:[:.h]\d\d\S*| ?[AaPp][Mm])",  # 2024-05-01 klo 10.30
    rf"\d\d/?{_WORD}/?\d{{4}}:\d\d:\d\d:\d\d",  # 01/May/2024:10:30:00, from web servers and SAS
    rf"{_WORD} \d\d \d{{4}} [\d:]{{8}} GMT\S* \(.*\)",  # From JavaScript.
)
# One of those, with a few words around it; or a clock and a zone.
_RESEMBLES = re.compile(
    rf"(?:{_WORD} )?(?:{'|'.join(_DATE_SHAPES)})(?:,? \S{{1,30}}){{0,3}}|\d\d?:\d\d(?::\d\d)? ?[A-Z]{{3,4}}"
)


def parse_time(text: str, order: str) -> Time | None:
    """The time that a clean cell spells, if it does. `order` is that of numbers such as 01/02/03."""
    if len(text) > 50 or text.isdigit():
        return None
    if time := as_moment(text):
        return time
    if found := _CTIME.fullmatch(text):
        text = found.expand(r"\1 \2 \4 \3")
    if found := _DURATION.fullmatch(text):
        elapsed = _clock(found) + int(found["days"] or 0) * 86_400 * 10**9
        return Time(-elapsed if found["minus"] else elapsed, True)
    if (found := _STAMP.fullmatch(text)) and (day := as_moment(_date(found["date"], order))):
        return Time(day.nanoseconds + _clock(found) - _offset(found), False) if found["hour"] else day
    return None


def is_time(text: str) -> bool:
    """Whether a clean cell is a time, with its numbers in some order."""
    return any(parse_time(text, order) for order in ("dmy", "mdy", "ymd"))


def resembles_time(text: str) -> bool:
    """Whether a clean cell is a time, or has the shape of one in a language or a zone that is not known here."""
    return (len(text) < 80 and _RESEMBLES.fullmatch(text) is not None) or is_time(text)


def likely_orders(texts: Sequence[str]) -> list[str]:
    """The orders in which people write dates that look like these."""
    for text in texts:
        if (found := _THREE_NUMBERS.match(text)) and len(found[1]) < 3:
            orders = ["dmy"] if found[2] == "." else ["dmy", "mdy"]
            return [*orders, "ymd"] if len(found[4]) < 3 and found[2] != "/" else orders
    return ["ymd"]


def _date(text: str, order: str) -> datetime.date | None:
    if found := _THREE_NUMBERS.fullmatch(text):
        numbers = found[1], found[3], found[4]
        parts = dict(zip("ymd" if len(found[1]) == 4 else order, numbers, strict=True))
        is_version = found[2] == "." and len(parts["y"]) < 4 and min(map(len, numbers)) < 2
        if is_version or len(parts["y"]) not in (2, 4):
            return None
    elif found := next(filter(None, (pattern.fullmatch(text) for pattern in _UNAMBIGUOUS)), None):
        parts = found.groupdict()
    else:
        return None
    year = int(parts["y"])
    if len(parts["y"]) == 2:
        year += 1900 if year >= 69 else 2000  # The POSIX rule.
    try:
        return datetime.date(year, _MONTHS.get(parts["m"].lower()) or int(parts["m"]), int(parts.get("d") or 1))
    except ValueError:
        return None  # It has the shape of a date, but no such date exists.


def _clock(found: re.Match[str]) -> int:
    hour = int(found["hour"])
    if half := found["half"] or found["half_first"]:
        hour = hour % 12 + 12 * (half.lower() in _AFTERNOON)
    seconds = (hour * 60 + int(found["minute"])) * 60 + int(found["second"] or 0)
    return seconds * 10**9 + int((found["fraction"] or "")[:9].ljust(9, "0"))


def _offset(found: re.Match[str]) -> int:
    text = found["offset"] or "+00"
    minutes = int(text[:3]) * 60 + int(text[0] + (text[3:].lstrip(":") or "0"))
    return (_ZONES[found["zone"].upper()] * 60 + minutes) * 60 * 10**9
