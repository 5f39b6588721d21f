"""Weka's attribute-relation format, dense or sparse."""

import datetime
import functools
import re
from collections.abc import Iterable, Iterator
from typing import IO

import attrs
import numpy as np

from dtframework.data.meaning import is_blank
from dtframework.data.schema import Kind
from dtframework.errors import DataError
from dtframework.io.cells import Cells
from dtframework.io.dates import parse_time
from dtframework.io.layout import Record, gather
from dtframework.io.options import Options
from dtframework.io.text import TextTable

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_TOKEN = re.compile(rf"{_QUOTED}|%.*|[{{}}]|[^\s,{{}}%]+")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_KINDS = dict.fromkeys(("numeric", "real", "integer"), Kind.NUMBER)
_KINDS |= {"date": Kind.TIMESTAMP, "string": Kind.CATEGORY, "{": Kind.CATEGORY}
# The letters of Java's SimpleDateFormat, in which a date attribute gives its format, as those of `strptime`.
_DATE_LETTERS = {"yy": "%y", "y": "%Y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "D": "%j", "EEEE": "%A"}
_DATE_LETTERS |= {"E": "%a", "H": "%H", "h": "%I", "a": "%p", "m": "%M", "s": "%S", "S": "%f", "Z": "%z", "X": "%z"}


def is_arff(lines: Iterable[str]) -> bool:
    """Whether the first line that is not a comment declares a relation."""
    return next(_tokenized(lines), (0, [""]))[1][0].lower() == "@relation"


def read_arff(text: IO[str], options: Options) -> TextTable:
    """Read a file whose header declares each column's type."""
    lines = _tokenized(text)
    names, kinds, zeros, formats = [], [], [], {}
    for number, tokens in lines:
        if tokens[0].lower() == "@data":
            break
        if tokens[0].lower() != "@attribute":
            continue
        if len(tokens) < 3 or tokens[2].lower() not in _KINDS:
            raise DataError(f"Line {number} must declare a numeric, nominal, string or date attribute.")
        names.append(_unquoted(tokens[1]))
        kinds.append(_KINDS[tokens[2].lower()])
        zeros.append(tokens[3] if tokens[2] == "{" and tokens[3:] else "0")
        if kinds[-1] is Kind.TIMESTAMP and tokens[3:]:
            formats[len(names) - 1] = _as_meant(" ".join(map(_unquoted, tokens[3:])))
    if not names:
        raise DataError("It declares no attributes.")

    def rows() -> Iterator[Record]:
        for number, tokens in lines:
            if number not in options.skip_lines:
                row = ["" if token == "?" else _unquoted(token) for token in _dense(number, tokens, zeros)]
                for at, declared in formats.items():
                    if at < len(row) and not is_blank(row[at]) and row[at] not in options.na:
                        row[at] = _iso_date(row[at], declared, number)
                yield number, row

    cells = Cells(names, list(gather(names, rows(), "line")), "line")
    cells.blanks = frozenset({""})  # A question mark in quotes is a value.
    return TextTable(cells, attrs.evolve(options, decimal=".", spelling=options.spelling or "keep"), kinds=kinds)


def _as_meant(declared: str) -> str:
    """A format with its year, month and day in the right case. Taken strictly, yyyy-mm-DD would have no month."""
    date, *clock = re.split("([Hh])", declared, maxsplit=1)
    has_month = {"y", "m"} <= set(date.lower())
    return "".join([date.translate(str.maketrans("YmD", "yMd")) if has_month else date, *clock])


def _iso_date(text: str, declared: str, number: int) -> str:
    """A time as its declaration reads it; or else in a common form, with its numbers in the declared order."""
    try:
        moment = datetime.datetime.strptime(text, _strptime_format(declared))
        return str(moment if re.search("[yMdD]", declared) else moment.time()).removesuffix(" 00:00:00")
    except (ValueError, re.error):
        order = "".join(dict.fromkeys(re.findall("[yMd]", declared))).lower()
        if order in ("ymd", "dmy", "mdy", "") and (time := parse_time(text, order or "ymd")):
            return text if time.is_duration else str(np.datetime64(time.nanoseconds // 1000, "us"))
    raise DataError(f"Line {number} has {text!r}, which is no date in the declared format {declared!r}.")


@functools.lru_cache
def _strptime_format(declared: str) -> str:
    def directive(found: re.Match[str]) -> str:
        return (_DATE_LETTERS.get(found[0]) or _DATE_LETTERS.get(found[2], "%?")) if found[2] else found[1] or "'"

    return re.sub(r"'([^']*)'|([A-Za-z])\2*", directive, declared.replace("%", "%%"))


def _tokenized(text: Iterable[str]) -> Iterator[Record]:
    for number, line in enumerate(text, 1):
        if tokens := [token for token in _TOKEN.findall(line.lstrip("\ufeff")) if token[0] != "%"]:
            yield number, tokens


def _dense(number: int, tokens: list[str], zeros: list[str]) -> list[str]:
    """A row in full. A sparse one lists positions and values, and leaves out zeros and first categories."""
    if "{" in tokens[1:]:
        raise DataError(f"Line {number} has a weight in braces. Put weights in an attribute of their own.")
    if tokens[0] != "{":
        return tokens
    row = list(zeros)
    try:
        for position, value in zip(tokens[1:-1:2], tokens[2:-1:2], strict=True):
            row[int(position)] = value
    except (ValueError, IndexError) as error:
        raise DataError(f"Line {number} must list pairs of an attribute's position and value.") from error
    return row


def _unquoted(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])
