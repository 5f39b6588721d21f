"""A tree as a table of single comparisons, which a loop of array operations can follow."""

import datetime
import math
from collections.abc import Mapping

import dtframework as dt
from dtframework.data.meaning import meaning
from dtframework_export.routes import NEXT, REFUSE, STOP, Route, Test, is_coded
from dtframework_export.spellings import as_numbers


def is_numeric(feature: dt.Feature) -> bool:
    """Whether the feature's values are given as doubles, which must then hold every category exactly."""
    if not is_coded(feature):
        return True
    exact = (isinstance(c, float) or (isinstance(c, int) and abs(c) <= 2**53) for c in feature.categories)
    return bool(feature.categories) and (all(exact) or _has_timestamps(feature))


def _has_timestamps(feature: dt.Feature) -> bool:
    """Such categories are given as microseconds, since each time zone would spell them differently."""
    return set(map(type, feature.categories)) == {datetime.datetime}


def _values(feature: dt.Feature) -> list[list[float]]:
    """For each category, the numbers that stand for it in the model's input."""
    if not is_numeric(feature):
        return [[code] for code in range(len(feature.categories))]
    if _has_timestamps(feature):
        return [[meaning(category).nanoseconds / 1000] for category in feature.categories]
    values: list[list[float]] = [[] for _ in feature.categories]
    for number, code in as_numbers(feature).items():
        values[code].append(number)
    return values


class Program:
    """Step `s` compares column `columns[s]` with `cuts[s]`, and moves to `moves[s]`: (at most, above, missing).

    With `n` nodes, the steps below `n` stand for stopping at that node, and step `n` for being refused. These
    move to themselves. Text is compared by its position among the categories, which is -1 if it is unseen.
    """

    def __init__(self, n_nodes: int, routes: Mapping[int, Route], features: list[dt.Feature]) -> None:
        self.columns, self.cuts = [0] * (n_nodes + 1), [0.0] * (n_nodes + 1)
        self.moves = [(step, step, step) for step in range(n_nodes + 1)]
        self._column = {feature.name: at for at, feature in enumerate(features)}
        self._numeric = {feature.name: is_numeric(feature) for feature in features}
        self._values = {feature.name: _values(feature) for feature in features}
        entry = {REFUSE: n_nodes}
        for node in reversed(list(routes)):
            entry[STOP] = node
            entry[NEXT] = entry.get(routes[node].fallback, routes[node].fallback)
            for test in reversed(routes[node].tests):
                intervals = [(end, entry.get(target, target)) for end, target in self._intervals(test)]
                entry[NEXT] = self._search(self._column[test.feature.name], intervals, entry[NEXT])
            entry[node] = entry[NEXT]
        self.first = entry.get(0, 0)

    def _intervals(self, test: Test) -> list[tuple[float, int]]:
        """The upper end and the target of each interval of values."""
        if not is_coded(test.feature):
            return [*((_round_down(cut), target) for cut, target in test.cuts), (math.inf, test.otherwise)]
        numeric, values = self._numeric[test.feature.name], self._values[test.feature.name]
        found: list[tuple[float, int]] = []
        for value, target in sorted((value, to) for code, to in test.categories.items() for value in values[code]):
            below = math.nextafter(value, -math.inf) if numeric else value - 1
            if below < value and (not found or found[-1][0] < below):
                found.append((below, test.otherwise))
            found.append((value, target))
        return [*found, (math.inf, test.otherwise)]

    def _search(self, column: int, intervals: list[tuple[float, int]], missing: int) -> int:
        """Add a binary search over intervals, and give its first step."""
        after = [step for _, step in intervals[1:]]
        level = [one for one, step in zip(intervals, [*after, None], strict=True) if one[1] != step]
        level *= 2 if len(level) == 1 else 1  # Even one interval needs a step, to find missing values.
        while len(level) > 1:
            joined = []
            for (cut, low), (end, high) in zip(level[::2], level[1::2], strict=False):
                joined.append((end, len(self.moves)))
                self.columns.append(column)
                self.cuts.append(cut)
                self.moves.append((low, high, missing))
            level = joined + level[2 * len(joined) :]
        return level[0][1]


def _round_down(cut: float) -> float:
    """Microseconds far from 1970 outgrow a double. Rounding up would move the next day below a date's cut."""
    return float(cut) if float(cut) <= cut else math.nextafter(cut, -math.inf)
