"""A table of text, and the one place where a column of a file gets its type."""

import functools
import re
from collections.abc import Iterable, Sequence
from typing import Any

import attrs
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtframework.data.arrow import codes_and_values
from dtframework.data.columns import Column, from_categories, from_codes, from_times, without_blanks
from dtframework.data.meaning import UNSEEN, as_moment, as_number, gist, is_blank
from dtframework.data.schema import Feature, Kind
from dtframework.data.table import Table, default_names
from dtframework.errors import DataError
from dtframework.io import dates, numerals
from dtframework.io.cells import Cells, cast
from dtframework.io.guess import guess_kind
from dtframework.io.options import Options, unclear

_ZERO_PADDED = re.compile(r"""(?:'|=")?0\d[\d.]*"?""")
_GROUPED_BY_POINT = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")


class TextTable(Table):
    """The cells of a file. `points_may_group` in one where 1.234 often means 1234. Some files declare `kinds`."""

    loose = True

    def __init__(self, cells: Cells, options: Options, points_may_group: bool = False, kinds: Sequence[Kind] = ()):
        self._sources = [i for i, name in enumerate(cells.names) if name or any(cells.texts(cells.columns[i].unique()))]
        spare = default_names(len(self._sources))
        super().__init__([cells.names[i] or spare[k] for k, i in enumerate(self._sources)], len(cells.lines))
        self._cells, self._options, self._points_may_group, self._kinds = cells, options, points_may_group, kinds
        self._texts = [cells.columns[source] for source in self._sources]
        self._numeric = {self.position(name, "to read as numbers") for name in options.numeric}
        self.named, self.notes = any(cells.names), list(cells.notes)
        if self.named and not cells.names[self._sources[0]] and len(self._texts[0].unique()) == len(self):
            self.ignored = self.names[:1]  # The row labels that pandas and R write.
            self.notes.append("Left out the first column, which has no name and only labels the rows.")

    def row_name(self, row: int) -> str:
        return f"{self._cells.unit} {self._cells.lines[row]}"

    def spelled(self, position: int) -> list[Any]:
        return list(self._texts[position].to_pylist())

    def labels(self, position: int) -> Column:
        """A target whose task is not known yet. Codes such as 01 keep their spelling."""
        are_codes = position not in self._numeric and _has_leading_zeros(self._texts[position], r"\s*$")
        if are_codes and guess_kind(without_blanks(self._coded(position))) is Kind.NUMBER:
            return self.column(position, Feature(self.names[position], Kind.CATEGORY))
        return self.column(position)

    def column(self, position: int, like: Feature | None = None) -> Column:
        name, source, is_forced = self.names[position], self._sources[position], position in self._numeric
        if like is None and self._kinds:
            like = Feature(name, self._kinds[position])
        if is_forced and (like is None or like.is_time):
            like = Feature(name)
        is_unnamed = self.named and not self._cells.names[source] and name not in self.ignored
        if like is None and is_unnamed and self._options.header is None:
            fix = f"Name it, leave it out with --ignore {name}, or give the line of the names with --header"
            raise unclear(f"Column {source + 1} has values but no name. {fix}", "header")
        if like and (like.is_categorical or like.categories):
            column = self._coded(position, like)
            return self._matched(column, like) if like.categories else _whole_numbers(self._categories(column))
        if (plain := self._plain(name, self._texts[position], like)) is not None:
            return plain
        filled = without_blanks(column := self._coded(position))
        if like is None and not filled.levels:
            return column
        kind = like.kind if like else guess_kind(filled)
        if kind is Kind.NUMBER:
            return self._numbers(filled, is_forced, is_guess=like is None)
        return self._categories(column) if kind is Kind.CATEGORY else self._times(filled)

    def _coded(self, position: int, like: Feature | None = None) -> Column:
        """The column's distinct texts: tidy, and missing if blank, unless they are categories of `like` as they are."""
        codes, levels = codes_and_values(self._texts[position].dictionary_encode("encode"))
        known = like.codes if like else {}
        blanks = (self._cells.blanks - known.keys()) | self._options.na
        tidied = (level if level in known else self._cells.tidy(level or "") for level in levels.to_pylist())
        return from_categories(self.names[position], codes, [None if text in blanks else text for text in tidied])

    def _plain(self, name: str, text: Any, like: Feature | None) -> Column | None:
        """Numbers or ISO dates that Arrow reads by itself, if there can be no doubt about them."""
        na = self._options.na
        head = [cell for cell in self._cells.texts(text[:20]) if not is_blank(cell) and cell not in na]
        are_numbers = all(map(numerals.is_numeral, head))
        if any(numerals.is_numeral(word) or as_moment(word) for word in na) or (like and like.is_time == are_numbers):
            return None
        if not are_numbers:
            types = [pa.timestamp("us"), pa.timestamp("us", "UTC")]
            return cast(name, text, types, na) if all(map(as_moment, head)) else None
        mark = self._options.decimal or numerals.mark_shown_by(head)
        # With decimal commas, a point must make the cast fail.
        pointed = pc.replace_substring(pc.replace_substring(text, ".", "_"), ",", ".") if mark == "," else text
        column = cast(name, pointed, [pa.int64()] * all(map(str.isdigit, head)) + [pa.float64()], na)
        if column is None or (gaps := column.missing()).all():
            return None
        if (values := column.values).dtype.kind == "f":
            if np.fmax.reduce(np.abs(values)) >= 2**53 or (mark is None and self._points_could_group(text)):
                return None
            if all((np.isnan(part) | (part == np.floor(part))).all() for part in (values[:100], values)):
                column = Column(name, Kind.NUMBER, np.where(gaps, 0, values).astype(np.int64), gaps=gaps)
        if like is None:  # Codes have to be compared as text, unless one width shows that they cannot clash.
            is_padded = _has_leading_zeros(text if column.values.dtype.kind == "i" else text[:10_000])
            if self._cells.stored_as_text or (is_padded and len(pc.binary_length(text).drop_null().unique()) > 1):
                return None
        return column

    def _points_could_group(self, text: Any) -> bool:
        pointed = self._cells.texts(text.filter(pc.match_substring(text, "."))[:100])
        fit = bool(pointed) and all(map(_GROUPED_BY_POINT.fullmatch, pointed))
        return fit and (self._points_may_group or "," in self._decimal_marks)

    @functools.cached_property
    def _decimal_marks(self) -> set[str]:
        """The decimal marks that some column of the file certainly uses."""
        columns = ([cell for cell in cells if not is_blank(cell)] for cells in self._cells.head)
        return {mark for cells in columns if (mark := numerals.mark_shown_by(cells))}

    def _numbers(self, column: Column, lenient: bool, is_guess: bool) -> Column:
        name, units = column.name, [numerals.unit(text) if lenient else "" for text in column.levels]
        texts = [text.removesuffix(unit).rstrip() for text, unit in zip(column.levels, units, strict=True)]
        readings, doubt = _best_readings(texts, numerals.parse_number, self._options.decimal or ".,")
        numbers = next(iter(readings.values())) if doubt is None else readings[self._decimal_mark(column, doubt)]
        if None in numbers and not lenient:
            fix = f"Fit with --categorical {name!r}, or drop a unit and read other text as missing with --numeric"
            raise self._refusal(column, numbers.index(None), f", among numbers. {fix} {name!r}", "numeric")
        units = ["" if numbers[i] is None else units[i] or numerals.currency(text) for i, text in enumerate(texts)]
        if len(used := list(dict.fromkeys(filter(None, units)))) > 1:
            raise self._refusal(column, units.index(used[1]), f", so it mixes the units {used[0]!r} and {used[1]!r}")
        spellings: dict[Any, str] = {}
        for level, text in enumerate(texts if is_guess else ()):
            if (other := spellings.setdefault(numbers[level], text)) != text and self._are_codes(text, other):
                fix = f"Fit with --categorical {name!r} if these are two codes, or pass --numeric {name!r}"
                raise self._refusal(column, level, f", as well as {other!r}. {fix}", "numeric")
        whole = all(number is None or (number % 1 == 0 and abs(number) < 2**53) for number in numbers)
        return from_codes(name, column.values, [n if n is None or not whole else int(n) for n in numbers])

    def _are_codes(self, *spellings: str) -> bool:
        """Whether spellings of one number may stand for different things."""
        are_text = all(text in self._cells.stored_as_text or text[0] in "'=" for text in spellings)
        return are_text or any(map(_ZERO_PADDED.fullmatch, spellings))

    def _decimal_mark(self, column: Column, level: int) -> str:
        """The decimal mark of a column such as 1,234, going by the rest of the file."""
        is_plain_point = "," not in column.levels[level] and not self._points_may_group
        if is_plain_point and "," not in self._decimal_marks:
            return "."
        if len(self._decimal_marks) == 1 and not is_plain_point:
            return next(iter(self._decimal_marks))
        why = ", where the mark could separate decimals or thousands. Give the decimal mark: --decimal . or --decimal ,"
        raise self._refusal(column, level, why, "decimal")

    def _times(self, column: Column) -> Column:
        orders = [self._options.date_order] if self._options.date_order else dates.likely_orders(column.levels)
        readings, doubt = _best_readings(column.levels, dates.parse_time, orders)
        times = next(iter(readings.values()))
        kinds = [time and time.is_duration for time in times]
        if None in kinds or len(set(kinds)) > 1:
            level = kinds.index(None if None in kinds else not kinds[0])
            text, otherwise = column.levels[level], f"Fit with --categorical {column.name!r}"
            if dates.resembles_time(text) and re.search(r"[^\W\dTZ]", text) and not times[level]:
                why = "a date in a language, time zone or form that is not known"
                raise self._refusal(column, level, f", {why}. {otherwise}, or write it like 2024-01-31 15:00-06:00")
            fix = f"{otherwise}, check --date-order, or if it means missing pass --na {text!r}"
            raise self._refusal(column, level, f", among dates. {fix}", "na")
        if doubt is not None:
            fix = " or ".join(f"--date-order {order}" for order in readings)
            raise self._refusal(column, doubt, f", which could have the day or month first. Pass {fix}", "date_order")
        return from_times(column, times)

    def _categories(self, column: Column) -> Column:
        """Categories, of which no two differ only in spelling, unless the user has said what to do."""
        levels, spelling = column.levels, self._options.spelling
        is_identifier = len(levels) > max(100, len(column) / 2)
        if spelling == "keep" or (spelling is None and is_identifier):
            return column
        gists, commonest = [gist(level) for level in levels], dict[str, str]()
        if len(set(gists)) == len(levels):
            return column
        for level in np.argsort(-np.bincount(column.values + 1)[1:], kind="stable"):
            if (usual := commonest.setdefault(gists[level], levels[level])) != levels[level] and spelling is None:
                fix = "Pass --spelling merge if they are one category, or --spelling keep if not"
                raise self._refusal(column, level, f", as well as {usual!r}. {fix}", "spelling")
        return from_categories(column.name, column.values, [commonest[key] for key in gists])

    def _matched(self, column: Column, feature: Feature) -> Column:
        """The cells as a model's categories. The model's rule decides, once numbers and dates have been read."""
        coder, marks = feature.coder, self._options.decimal or ".,"
        unknown = (text for text in column.levels if coder.find(text) is None)
        if not coder.has_text and as_moment(feature.categories[0]) and any(map(dates.is_time, unknown)):
            return self._times(without_blanks(column))

        def category(text: str) -> Any:
            code = coder.code(text)
            if not coder.has_text or (not code >= 0 and as_number(text) is None):
                found = {coder.code(numerals.parse_number(text, mark)) for mark in marks}
                code = known[0] if len(known := [other for other in found if other >= 0]) == 1 else code
            return feature.categories[int(code)] if code >= 0 else text if code == UNSEEN else None

        levels = [text if text in feature.codes else category(text) for text in column.levels]
        return from_categories(column.name, column.values, levels)

    def _refusal(self, column: Column, level: int, rest: str, option: str = "") -> DataError:
        where = self.row_name(int((column.values == level).argmax()))
        message = f"Column {column.name!r} has {column.levels[level]!r} in {where}{rest}"
        return unclear(message, option) if option else DataError(f"{message}.")


def _has_leading_zeros(text: Any, then: str = "") -> bool:
    zeros = text.filter(pc.starts_with(text, "0")).unique()
    return bool(pc.any(pc.match_substring_regex(zeros, rf"^0\d+{then}")).as_py())


def _best_readings(texts: Sequence[str], parse: Any, ways: Iterable[str]) -> tuple[dict[str, list[Any]], int | None]:
    """The values by each way of reading that understands the most, and the first position at which those differ."""
    readings = {way: [parse(text, way) for text in texts] for way in ways}
    fewest = min(values.count(None) for values in readings.values())
    best = {way: values for way, values in readings.items() if values.count(None) == fewest}
    rivals = enumerate(zip(*best.values(), strict=True))
    return best, next((i for i, values in rivals if len({*values} - {None}) > 1), None)


def _whole_numbers(column: Column) -> Column:
    """Categories as integers, if that keeps their spelling, so that they sort and match as numbers."""
    filled = without_blanks(column)
    if filled.levels and all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", level) for level in filled.levels):
        return attrs.evolve(filled, levels=[int(level) for level in filled.levels])
    return column
