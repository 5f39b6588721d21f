"""How each database spells names, values and comparisons."""

import abc
import datetime
import math
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, ClassVar

import dtframework as dt
from dtframework_export.routes import moment

NEVER = "1 = 0"

_UNWRITABLE = re.compile("[\0\ud800-\udfff]")


def _quoted(text: str, quote: str) -> str:
    if _UNWRITABLE.search(text) or (quote != "'" and not text):
        raise dt.ModelFileError(f"SQL cannot hold {text!r} as a name or value. Rename it, and grow the tree again.")
    return quote + text.replace(quote, quote * 2) + quote


class Dialect(abc.ABC):
    """What the databases share. A comparison is a pair: the conditions for being at most a cut, and above it.

    Both are NULL or false for a missing value. Times and durations are given in microseconds.
    """

    quote = '"'
    bits: ClassVar[Mapping[bool, str]] = {}
    """What the values of a BIT column equal as text, where that is not 0 and 1."""

    def name(self, name: str) -> str:
        """A column's or table's name."""
        return _quoted(name, self.quote)

    def name_key(self, name: str) -> object:
        """What the database keeps of a name in telling columns apart."""
        return name.encode().lower()

    def literal(self, value: Any) -> str:
        """A category, a class or a prediction. Dates are text."""
        if isinstance(value, bool):
            return self.boolean(value)
        if isinstance(value, int) and -(2**63) <= value < 2**63:
            return f"{value:d}"
        if isinstance(value, float):
            return self.double(value)
        if isinstance(value, str | datetime.date):
            return self.text(str(value))
        raise dt.ModelFileError(f"The SQL export has no type for {value!r}. Use text, or export as .py.")

    def boolean(self, value: bool) -> str:
        """True or false."""
        return str(value).upper()

    def text(self, text: str) -> str:
        """A string."""
        return _quoted(text, "'")

    def double(self, number: float) -> str:
        """A float. Without an exponent it would be a DECIMAL, with which DuckDB compares a FLOAT in 32 bits."""
        if math.isinf(number):
            return "9e999" if number > 0 else "-9e999"
        text = repr(number)
        return text if "e" in text else text.removesuffix(".0") + "e0"

    def compare_number(self, column: str, cut: float) -> tuple[str, str]:
        """NaN, where a database has it, is above infinity."""
        return _sides(column, self.double(cut))

    def missing_time(self, column: str) -> str:
        """The condition that a date or timestamp is missing."""
        return f"{column} IS NULL"

    def as_text(self, column: str) -> str:
        """A value of any type as text."""
        return f"CAST({column} AS TEXT)"

    def exactly(self, text: str) -> str:
        """Text that equals only the same characters, whatever the collation of its column."""
        return f'{text} COLLATE "binary"'

    def guards(self, columns: Sequence[tuple[str, str]]) -> list[str]:
        """Conditions that never hold, but raise an error where the expression would be wrong.

        Args:
            columns: Each column as written and its name, unless that name is among its categories.
        """
        return []

    @abc.abstractmethod
    def compare_time(self, column: str, cut: int) -> tuple[str, str]:
        """A value with a time zone counts in UTC, whatever the zone of the session."""

    @abc.abstractmethod
    def compare_duration(self, column: str, cut: int) -> tuple[str, str]:
        """A time of day counts as the duration since midnight."""


def _sides(subject: str, bound: str) -> tuple[str, str]:
    return f"{subject} <= {bound}", f"{subject} > {bound}"


class DuckDB(Dialect):
    """DuckDB."""

    def compare_time(self, column: str, cut: int) -> tuple[str, str]:
        return _sides(f"epoch_us({column})", f"epoch_us(TIMESTAMP '{moment(cut)}')")

    def compare_duration(self, column: str, cut: int) -> tuple[str, str]:
        return _sides(f"epoch_us({column})", self.literal(cut))


class PostgreSQL(Dialect):
    """PostgreSQL."""

    def name_key(self, name: str) -> object:
        return name.encode()[:63]

    def text(self, text: str) -> str:
        # In a plain string, what a backslash means depends on a setting.
        return "E" + super().text(text.replace("\\", "\\\\")) if "\\" in text else super().text(text)

    def double(self, number: float) -> str:
        return f"'{number!r}'::float8".replace("inf", "Infinity")

    def as_text(self, column: str) -> str:
        return f'CAST({column} AS TEXT) COLLATE "C"'

    def exactly(self, text: str) -> str:
        return text  # The collation comes from `as_text`.

    def compare_time(self, column: str, cut: int) -> tuple[str, str]:
        return _sides(f"EXTRACT(EPOCH FROM {column})", f"EXTRACT(EPOCH FROM TIMESTAMP '{moment(cut)}')")

    def compare_duration(self, column: str, cut: int) -> tuple[str, str]:
        return _sides(f"EXTRACT(EPOCH FROM {column})", f"{Decimal(cut).scaleb(-6):f}")


class MySQL(Dialect):
    """MySQL and MariaDB, which have neither NaN nor infinity."""

    quote = "`"
    bits: ClassVar[Mapping[bool, str]] = {False: "X'00'", True: "X'01'"}
    _LONGEST_TIME = (839 * 3600 - 1) * 10**6

    def name_key(self, name: str) -> object:
        return name.lower()

    def text(self, text: str) -> str:
        written = super().text(text)
        if text.isascii() and "\\" not in text:
            return written
        # What a backslash means depends on the SQL mode, and what other bytes mean on the client's character set.
        content = f"X'{text.encode().hex()}'" if "\\" in text else f"_binary{written}"
        return f"CONVERT({content} USING utf8mb4)"

    def double(self, number: float) -> str:
        if math.isinf(number):
            raise dt.ModelFileError("MySQL has no infinity, which this tree has as a category or a result.")
        return super().double(number)

    def compare_number(self, column: str, cut: float) -> tuple[str, str]:
        return _beyond_all(column, cut) if math.isinf(cut) else super().compare_number(column, cut)

    def as_text(self, column: str) -> str:
        return f"CONVERT({column} USING utf8mb4)"

    def exactly(self, text: str) -> str:
        return f"CAST({text} AS BINARY)"

    def compare_time(self, column: str, cut: int) -> tuple[str, str]:
        return _sides(column, f"TIMESTAMP '{moment(cut)}'")

    def compare_duration(self, column: str, cut: int) -> tuple[str, str]:
        if abs(cut) > self._LONGEST_TIME:
            raise dt.ModelFileError(f"MySQL's TIME ends at 838 hours, and the tree tests {column} beyond that.")
        hours, rest = divmod(abs(cut), 3600 * 10**6)
        return _sides(column, f"TIME '{'-' * (cut < 0)}{hours:02}:{moment(rest):%M:%S.%f}'")


def _beyond_all(column: str, cut: float) -> tuple[str, str]:
    known = f"{column} IS NOT NULL"
    return (known, NEVER) if cut > 0 else (NEVER, known)


class SQLite(Dialect):
    """SQLite, whose dates are ISO 8601 text."""

    quote = "`"  # It would read an absent column's name in double quotes as a string.

    def boolean(self, value: bool) -> str:
        return f"CAST({value:d} AS BOOLEAN)"  # It would take TRUE for a column of that name.

    def double(self, number: float) -> str:
        """SQLite rounds twice in parsing, so it misreads the shortest digits when those lie almost midway between
        two floats, and loses more at extreme exponents. The first kind get more digits, the second exact arithmetic.
        """
        if math.isinf(number):
            return super().double(number)
        if number and not 1e-50 < abs(number) < 1e50:
            fraction, exponent = math.frexp(number)
            whole, rest = divmod(abs(exponent - 53), 62)
            factors = [f"CAST({int(fraction * 2**53)} AS DOUBLE)", str(2**rest), *[str(2**62)] * whole]
            return f"({(' * ' if exponent > 53 else ' / ').join(factors)})"
        if float(abs(Decimal(repr(number)) - Decimal(number))) > 0.49 * math.ulp(math.nextafter(number, 0)):
            return f"{number:.17e}"
        return super().double(number)

    def compare_number(self, column: str, cut: float) -> tuple[str, str]:
        # The cast makes a TEXT column compare as numbers. Text that spells none is above infinity, as NaN would be.
        return _sides(column, f"CAST({self.double(cut)} AS DOUBLE)")

    def missing_time(self, column: str) -> str:
        return f"strftime('%Y', {column}) IS NULL"

    def compare_time(self, column: str, cut: int) -> tuple[str, str]:
        """`strftime` applies a time's offset but rounds to milliseconds, so the seconds are taken from the text.

        Where that rounding has carried into the minute, the bound moves on by a minute too.
        """
        text = self.as_text(column)
        subject = f"strftime('%Y-%m-%d %H:%M', {column}) || rtrim(substr({text}, 17), 'Z')"
        if moment(cut) >= datetime.datetime.max - datetime.timedelta(minutes=1):
            return f"NOT {self.missing_time(column)}", NEVER
        # The shortest spelling of the next moment, since no other spelling of it sorts lower.
        usual, later = (
            moment(cut + step).isoformat(" ", "microseconds").rstrip("0").removesuffix(".").removesuffix(":00")
            for step in (1, 1 + 60 * 10**6)
        )
        has_carried = f"substr({text}, 17, 3) = ':59' AND strftime('%S', {column}) = '00'"
        bound = f"CASE WHEN {has_carried} THEN '{later}' ELSE '{usual}' END"
        return f"{subject} < {bound}", f"{subject} >= {bound}"

    def compare_duration(self, column: str, cut: int) -> tuple[str, str]:
        raise dt.ModelFileError(f"SQLite has no type for durations such as {column}. Grow the tree on seconds.")


class SQLiteOrDuckDB(SQLite):
    """What SQLite and DuckDB both read. PostgreSQL and MySQL, which would misread it, are made to fail."""

    quote = '"'

    def compare_time(self, column: str, cut: int) -> tuple[str, str]:
        # DuckDB prints a TIMESTAMPTZ in the zone of the session.
        within, beyond = (
            f"CASE WHEN typeof({column}) LIKE '%ZONE' THEN {zoned} ELSE {printed} END"
            for zoned, printed in zip(
                _sides(column, f"'{moment(cut)}+00'"), super().compare_time(column, cut), strict=True
            )
        )
        return within, beyond

    def compare_duration(self, column: str, cut: int) -> tuple[str, str]:
        return DuckDB().compare_duration(column, cut)

    def guards(self, columns: Sequence[tuple[str, str]]) -> list[str]:
        # PostgreSQL has no `typeof`, and MySQL parses a comment that starts with `!`. Both quote the advice.
        found = ["typeof('For PostgreSQL, save with a dialect') = '' /*! FOR MySQL, save with a dialect */"]
        for column, name in columns:
            is_absent = f"typeof({column}) = 'text' AND {self.as_text(column)} = {self.text(name)}"
            found.append(f"abs(-{2**63 - 1} - CAST({is_absent} AS INTEGER)) = 0 /* Overflows if it is no column. */")
        return found


DIALECTS: dict[str | None, Dialect] = {
    None: SQLiteOrDuckDB(),
    "sqlite": SQLite(),
    "duckdb": DuckDB(),
    "postgresql": PostgreSQL(),
    "mysql": MySQL(),
}
