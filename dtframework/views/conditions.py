"""`Condition`: the values of one feature that take a branch or reach a node, as a test and in words."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from dtframework.arrays import Bools, Floats
from dtframework.data import Feature, Kind, encode_value
from dtframework.nodes.node import Split
from dtframework.nodes.splits import STOP
from dtframework.views.words import exact, inert, percent, quoted, rounded_up

_ALWAYS_LISTED = 4


class StandIn(NamedTuple):
    """A surrogate: its feature's position, and the branch for each condition. It passes on any other value."""

    column: int
    ways: list[tuple["Condition", int]]


class Detour(NamedTuple):
    """How a row without a value gets into a `branch`: by the first surrogate that places it, else by this `share`."""

    stand_ins: list[StandIn]
    branch: int
    share: float

    def shares(self, values: Floats) -> Floats:
        """How much of each encoded row takes the branch."""
        result = np.full(len(values), self.share)
        for column, ways in reversed(self.stand_ins):
            for condition, branch in ways:
                result[condition.holds(values[:, column])] = branch == self.branch
        return result


@attrs.frozen(repr=False)
class Condition:
    """Some values of one feature. `str` words it, `&` joins two, and with no arguments it lets all through.

    Attributes:
        feature: The feature.
        low: The encoded value that numbers and times must exceed, if any.
        high: The encoded value that they must not exceed, if any.
        codes: Positions in `feature.categories`.
        excludes: Whether `codes` are the categories kept out. If so, unseen categories pass.
        known: False if no known value passes.
        missing: The share of a row without a value that passes: 0, 1, or a fraction where rows are spread.
        detours: Surrogates that such a row must also satisfy.

    Examples:
        >>> age = Feature("age")
        >>> print(Condition(age, low=18.0) & Condition(age, high=65.0, missing=0))
        18 < age <= 65
    """

    feature: Feature
    low: float | None = None
    high: float | None = None
    codes: frozenset[int] = frozenset()
    excludes: bool = True
    known: bool = True
    missing: float = 1.0
    detours: tuple[Detour, ...] = attrs.field(default=(), hash=False)

    def __and__(self, other: "Condition") -> "Condition":
        low = max((end for end in (self.low, other.low) if end is not None), default=None)
        high = min((end for end in (self.high, other.high) if end is not None), default=None)
        if self.excludes:
            codes = self.codes | other.codes if other.excludes else other.codes - self.codes
        else:
            codes = self.codes - other.codes if other.excludes else self.codes & other.codes
        excludes, missing = self.excludes and other.excludes, self.missing * other.missing
        known = self.known and other.known and (excludes or bool(codes)) and (low is None or high is None or low < high)
        detours = self.detours + other.detours if missing else ()
        return Condition(self.feature, low, high, codes, excludes, known, missing, detours)

    def within(self, above: "Condition") -> "Condition":
        """This condition without the categories and missing values that cannot get past `above`."""
        both = self & above
        missing, detours = (self.missing, self.detours) if above.missing else (0.0, ())
        return Condition(self.feature, self.low, self.high, both.codes, both.excludes, both.known, missing, detours)

    def rounded(self, room: float) -> "Condition":
        """With shorter thresholds for numbers, which may rise by less than `room`."""
        if self.feature.kind is not Kind.NUMBER:
            return self
        low, high = (None if end is None else rounded_up(end, room) for end in (self.low, self.high))
        return attrs.evolve(self, low=low, high=high)

    def holds(self, codes: Floats) -> Bools:
        """Which of the feature's encoded values are known and pass."""
        codes = codes.astype(np.float64, copy=False)  # NumPy would round the cut to meet a float32 column.
        passes: Bools = ~np.isnan(codes) & self.known
        if self.low is not None:
            passes &= codes > self.low
        if self.high is not None:
            passes &= codes <= self.high
        passes &= np.isin(codes, list(self.codes)) != self.excludes
        return passes

    def shares(self, values: Floats, column: int) -> Floats:
        """How much of each encoded row passes, given the feature's column."""
        gaps = self.missing * np.prod([detour.shares(values) for detour in self.detours], axis=0)
        return np.where(np.isnan(values[:, column]), gaps, self.holds(values[:, column]))

    @property
    def n_categories(self) -> int:
        """How many of the training categories pass."""
        return self.known * (len(self.feature.categories) - len(self.codes) if self.excludes else len(self.codes))

    @property
    def categories(self) -> tuple[Any, ...]:
        """The training categories that pass, in order."""
        every = self.feature.categories if self.known else ()
        if self.excludes:
            return tuple(category for code, category in enumerate(every) if code not in self.codes)
        return tuple(every[code] for code in sorted(self.codes) if every)

    @property
    def unseen(self) -> bool:
        """Whether a category that training never saw passes. (An ordered feature takes one as missing.)"""
        return self.known and self.excludes and self.feature.kind is Kind.CATEGORY

    @property
    def is_possible(self) -> bool:
        """Whether any value passes."""
        return bool(self.missing or self.unseen or (self.n_categories if self.feature.categories else self.known))

    @property
    def _only_missing(self) -> bool:
        return not self.known or bool(self.feature.categories and not self.n_categories and not self.unseen)

    @property
    def _any_known(self) -> bool:
        return self.known and self.excludes and not self.codes and self.low is None and self.high is None

    @property
    def reads_negated(self) -> bool:
        """Whether it is shorter to list the categories that do not pass."""
        return self.unseen and self.n_categories > max(len(self.codes), _ALWAYS_LISTED)

    def test(self, most: int | None = None, *, negate: bool = True) -> str:
        """The known values that pass, without the feature's name: `<= 2.45`, `= sunny`, `in {a, b}`.

        Args:
            most: The most categories to list.
            negate: Whether a long list may be written as `not in` a shorter one.
        """
        if self._only_missing:
            return "is missing" if self.missing else "is never met"
        if self._any_known:
            return "is known"
        if not self.feature.categories:
            ends = ((">", self.low), ("<=", self.high))
            return " and ".join(f"{sign} {self._cut(end)}" for sign, end in ends if end is not None)
        if not self.n_categories:
            return "is unseen"
        negated = negate and self.reads_negated
        listed = [self.feature.categories[code] for code in sorted(self.codes)] if negated else self.categories
        if len(listed) == 1:
            return f"{'!=' if negated else '='} {quoted(listed[0])}"
        shown = listed if most is None or len(listed) <= most + 1 else listed[:most]
        more = f", … {len(listed) - len(shown):,} more" if len(shown) < len(listed) else ""
        return f"{'not in' if negated else 'in'} {{{', '.join(map(quoted, shown))}{more}}}"

    def label(self, most: int | None = None) -> str:
        """The test as it is written beside an arrow: `<= 2.45`, `sunny`, `a, b`, `all but a, b`."""
        test = self.test(most)
        for start, words in (("= ", ""), ("!= ", "all but "), ("in {", ""), ("not in {", "all but ")):
            if test.startswith(start):
                return words + test[len(start) : -1 if "{" in start else None]
        return test

    def _cut(self, code: float) -> str:
        return exact(self.feature.decode(code))

    def aside(self, *, missing: bool = True, unseen: bool = True, starred: bool = False) -> str:
        """What passes besides `test`: `or missing`, `or missing, unseen`, `or 40% of missing`; else empty.

        Args:
            missing: Whether to mention missing values.
            unseen: Whether to mention unseen categories.
            starred: Whether to speak only of the missing values that no surrogate places, and star them.
        """
        share, mark, extras = self.missing, "", []
        if self.detours and starred:
            share, mark = share * math.prod(detour.share for detour in self.detours), "*"
        elif self.detours:
            mark = " by surrogates"
        if self._only_missing:
            return f"{percent(share)} of it{mark}" if 0 < share < 1 else mark.strip()
        if share and missing:
            extras.append(f"missing{mark}" if share == 1 else f"{percent(share)} of missing{mark}")
        if unseen and self.unseen and self.n_categories and self.codes and not self.reads_negated:
            extras.append("unseen")
        return f"or {', '.join(extras)}" if extras else ""

    def text(self, most: int | None = None, *, aside: str | None = None) -> str:
        """The whole condition: `18 < age <= 65 (or missing)`.

        Args:
            most: The most categories to list.
            aside: The words in brackets, in place of the full `aside`.
        """
        name, aside = inert(self.feature.name), self.aside() if aside is None else aside
        if self.known and self.low is not None and self.high is not None:
            main = f"{self._cut(self.low)} < {name} <= {self._cut(self.high)}"
        else:
            main = f"{name} {self.test(most)}"
        return f"{main} ({aside})" if aside else main

    @property
    def key(self) -> Any:
        """The branch's key in `Tree.to_dict`: a lone category itself, or else the test."""
        return self.categories[0] if self.n_categories == 1 and not self._any_known else self.test(negate=False)

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return f"Condition({self.text(8)!r})"


class Test(NamedTuple):
    """One split in encoded values, with the meanings that `SplitTable` gives them."""

    by_category: bool
    points: Sequence[float]
    branches: Sequence[int]
    otherwise: int

    def conditions(self, feature: Feature, shares: Sequence[float]) -> list[Condition]:
        """The condition of each branch and, last, that of `STOP`, given the share of a missing value in each."""
        if feature.categories and self.points:
            return self._by_category(feature, shares)
        spans = {branch: (low, high) for branch, low, high in self._spans()}
        return [
            Condition(feature, *spans.get(branch, (None, None)), known=branch in spans, missing=share)
            for branch, share in zip([*range(len(shares) - 1), STOP], shares, strict=True)
        ]

    def ways(self, feature: Feature, n_branches: int) -> list[tuple[Condition, int]]:
        """The known values that a surrogate places, with their branches. Several intervals may share a branch."""
        if feature.categories and self.points:
            conditions = self._by_category(feature, [0.0] * (n_branches + 1))[:-1]
            return [(condition, branch) for branch, condition in enumerate(conditions) if condition.known]
        return [(Condition(feature, low, high, missing=0), b) for b, low, high in self._spans() if b != STOP]

    def _spans(self) -> Iterable[tuple[int, float | None, float | None]]:
        return zip([*self.branches, self.otherwise], [None, *self.points], [*self.points, None], strict=True)

    def _by_category(self, feature: Feature, shares: Sequence[float]) -> list[Condition]:
        groups: list[list[int]] = [[] for _ in shares]
        first = 0
        for point, branch in zip(self.points, self.branches, strict=True):
            groups[branch].extend(range(int(point) if self.by_category else first, first := int(point) + 1))
        conditions = [
            Condition(feature, codes=frozenset(group), excludes=False, known=bool(group), missing=share)
            for group, share in zip(groups, shares, strict=True)
        ]
        del groups[self.otherwise]
        conditions[self.otherwise] = Condition(
            feature, codes=frozenset().union(*groups), missing=shares[self.otherwise]
        )
        return conditions


def branch_conditions(feature: Feature, split: Split) -> list[Condition]:
    """The condition of each branch of a split.

    Examples:
        >>> [str(c) for c in branch_conditions(Feature("age"), Split("age", cuts=[18, 65], missing=0))]
        ['age <= 18 (or missing)', '18 < age <= 65', 'age > 65']
    """
    if split.categories:
        codes, branches = zip(*sorted((encode_value(feature, c), b) for c, b in split.categories.items()), strict=True)
        test = Test(True, codes, branches, STOP if split.otherwise is None else split.otherwise)
    else:
        test = Test(False, [encode_value(feature, cut) for cut in split.cuts], range(len(split.cuts)), len(split.cuts))
    return test.conditions(feature, [float(branch == split.missing) for branch in range(split.n_branches + 1)])[:-1]
