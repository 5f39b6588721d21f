"""The SQL conditions on one feature. A condition is a list of terms, any of which may hold."""

import abc
import collections
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import dtframework as dt
from dtframework.data.meaning import Time, clean, gist, meaning
from dtframework_export import spellings
from dtframework_export.dialects import NEVER, Dialect
from dtframework_export.routes import NEXT, Test, is_coded

Terms = dict[int, list[str]]


def any_of(terms: Sequence[str]) -> str:
    """Terms joined by OR, in groups, since SQLite limits the height of an expression to 1,000."""
    while len(terms) > 64:
        terms = [f"({' OR '.join(terms[at : at + 64])})" for at in range(0, len(terms), 64)]
    return f"({' OR '.join(terms)})" if terms[1:] else terms[0]


def column_for(feature: dt.Feature, name: str, dialect: Dialect) -> "Column":
    """The conditions on a feature whose column is written as `name`."""
    if not is_coded(feature):
        return _Quantity(feature.kind, name, dialect)
    types = set(map(type, feature.categories))
    if types and types <= {int, float}:
        return _NumberCategories(feature, name, dialect)
    times = [time for time in map(meaning, feature.categories) if isinstance(time, Time)]
    if (
        not feature.coder.has_text
        and len(times) == len(feature.categories)
        and len({time.is_duration for time in times}) == 1
    ):
        return _TimeCategories(times, name, dialect)
    return _TextCategories(feature, name, dialect)


class Column(abc.ABC):
    """One feature's column.

    Attributes:
        missing: The condition that its value is missing.
    """

    missing: list[str]

    @abc.abstractmethod
    def known(self, test: Test) -> Terms:
        """The condition for each target of a test, among values that are not missing."""

    def terms(self, test: Test) -> Terms:
        """The condition for each target of a test. Missing values are among those of `NEXT`."""
        found = collections.defaultdict(list, self.known(test))
        found[NEXT] = [*self.missing, *found[NEXT]]
        return found


class _Quantity(Column):
    """Numbers, times or durations."""

    def __init__(self, kind: dt.Kind, name: str, dialect: Dialect) -> None:
        self.compare: Callable[[float], tuple[str, str]]
        self.missing, self.is_known = [f"{name} IS NULL"], f"{name} IS NOT NULL"
        self.not_nan = []
        if kind is dt.Kind.NUMBER:
            self.compare = lambda cut: dialect.compare_number(name, cut)
            not_nan, is_nan = self.compare(math.inf)
            if is_nan != NEVER:
                self.missing, self.not_nan = [*self.missing, is_nan], [not_nan]
        elif kind is dt.Kind.DURATION:
            self.compare = lambda cut: dialect.compare_duration(name, math.floor(cut))
        else:
            self.compare = lambda cut: dialect.compare_time(name, math.floor(cut))
            self.missing, self.is_known = [dialect.missing_time(name)], f"NOT {dialect.missing_time(name)}"

    def known(self, test: Test) -> Terms:
        found: Terms = collections.defaultdict(list)
        above: list[str] = []
        for cut, target in test.cuts:
            within, beyond = self.compare(cut)
            found[target].append(" AND ".join([*above, within]))
            above = [beyond]
        found[test.otherwise].append(" AND ".join([*above, *self.not_nan]) or self.is_known)
        return found


class _TimeCategories(Column):
    """Categories that are all times, or all durations. Databases print them in too many ways to compare as text."""

    def __init__(self, times: Sequence[Time], name: str, dialect: Dialect) -> None:
        if any(time.nanoseconds % 1000 for time in times):
            raise dt.ModelFileError(f"SQL times stop at microseconds, and the categories of {name} are finer.")
        self.microseconds = [time.nanoseconds // 1000 for time in times]
        self.quantity = _Quantity(dt.Kind.DURATION if times[0].is_duration else dt.Kind.TIMESTAMP, name, dialect)
        self.missing = self.quantity.missing

    def known(self, test: Test) -> Terms:
        listed = sorted((self.microseconds[code], to) for code, to in test.categories.items() if to != test.otherwise)
        cuts = {time - 1: test.otherwise for time, _ in listed} | dict(listed)
        return self.quantity.known(test._replace(cuts=sorted(cuts.items())))


class _Form(NamedTuple):
    """A value is this category if the subject equals the literal."""

    subject: str
    literal: str


class _Listed(Column):
    """Categories that are found in lists.

    Attributes:
        forms: The forms of each category, by position.
        is_known: What holds of a value that is not missing, apart from its not being listed.
    """

    forms: dict[int, list[_Form]]
    is_known: list[str]

    def known(self, test: Test) -> Terms:
        groups: dict[int, list[_Form]] = collections.defaultdict(list)
        for code, target in test.categories.items():
            if target != test.otherwise:
                groups[target] += self.forms[code]
        others = [form for group in groups.values() for form in group]
        rest = " AND ".join([*_among(others, "<>", "NOT IN"), *self.is_known])
        return {target: _among(group, "=", "IN") for target, group in groups.items()} | {test.otherwise: [rest]}


def _among(forms: Sequence[_Form], one: str, several: str) -> list[str]:
    """A comparison for each subject."""
    literals = collections.defaultdict(list)
    for form in dict.fromkeys(forms):
        literals[form.subject].append(form.literal)
    return [
        f"{subject} {several} ({', '.join(some)})" if some[1:] else f"{subject} {one} {some[0]}"
        for subject, some in literals.items()
    ]


class _NumberCategories(_Listed):
    """Categories that are all numbers."""

    def __init__(self, feature: dt.Feature, name: str, dialect: Dialect) -> None:
        quantity = _Quantity(dt.Kind.NUMBER, name, dialect)
        self.missing, self.is_known = quantity.missing, quantity.not_nan or [quantity.is_known]
        self.forms = collections.defaultdict(list)
        for number, position in spellings.as_numbers(feature).items():
            self.forms[position].append(_Form(name, dialect.literal(number)))


class _TextCategories(_Listed):
    """Any other categories, compared as text. So a boolean is found whether it is stored as TRUE, 1 or 'true'.

    As in the tree, case and outer spaces do not count, unless they are all that tells two categories apart.
    """

    def __init__(self, feature: dt.Feature, name: str, dialect: Dialect) -> None:
        self.feature, self.name, self.dialect = feature, name, dialect
        texts = spellings.as_texts(feature)
        by_case, by_spaces = collections.defaultdict(set), collections.defaultdict(set)
        for text, position in texts.items():
            by_case[_caseless(text)].add(position)
            by_spaces[clean(text)].add(position)
        self.forms = collections.defaultdict(list)
        keeps_case = (
            {spellings.MISSING} if feature.coder.has_text else set()
        )  # Beside text, only #N/A is missing, not #n/a.
        for text, position in texts.items():
            if len(by_case[_caseless(text)]) == 1 and position not in keeps_case:
                self.forms[position] += self._in_any_case(text.strip(" "), position)
            elif len(by_spaces[clean(text)]) == 1:
                self.forms[position].append(self._form("trim({})", text.strip(" ")))
            else:
                self.forms[position].append(self._form("{}", text))
        for bit, position in spellings.positions(feature, dialect.bits).items():
            self.forms[position].append(_Form(self._applied("lower(trim({}))", name), dialect.bits[bit]))
        blanks = self.forms.pop(spellings.MISSING, [])
        self.missing = [f"{name} IS NULL", *_among(blanks, "=", "IN")]
        self.is_known = _among(blanks, "<>", "NOT IN") or [f"{name} IS NOT NULL"]

    def _form(self, function: str, text: str) -> _Form:
        return _Form(self._applied(function, self.name), self.dialect.text(text))

    def _applied(self, function: str, value: str) -> str:
        return self.dialect.exactly(function.format(self.dialect.as_text(value)))

    def _in_any_case(self, text: str, position: int) -> list[_Form]:
        subject = self._applied("lower(trim({}))", self.name)
        if all(letter.isascii() or letter.lower() == letter.upper() for letter in text):
            return [_Form(subject, self.dialect.text(text.lower()))]
        # Databases differ in which letters they can lower, so each lowers the usual spellings itself.
        cases = spellings.positions(self.feature, [text, text.lower(), text.upper(), text.title()])
        written = [self.dialect.text(case) for case, found in cases.items() if found == position]
        return [_Form(subject, self._applied("lower({})", case)) for case in written]


def _caseless(text: str) -> str:
    """The same for any two texts that the tree, or a database's `lower`, could take for one."""
    return gist(text.replace("İ", "i"))
