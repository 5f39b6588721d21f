"""Giving a grown tree's splits their final form: where cuts lie, and where unseen categories go."""

from typing import Any, NamedTuple

import numpy as np

from dtframework.arrays import Array, Bools, Floats, Ints, filled, lengths, offsets, owners, select
from dtframework.data import Feature, Kind
from dtframework.engine.plan import Plan
from dtframework.engine.search import ChosenSplits
from dtframework.errors import StrategyError, blame
from dtframework.nodes.routing import Router
from dtframework.nodes.splits import STOP, SplitTable
from dtframework.nodes.summary import drain
from dtframework.support.tolerance import SLACK, TIE

_PLACED_TOGETHER = 1 << 15  # Cuts. Placing them takes a dozen arrays as long.
_TIME_STEPS = (1, 1e3, 1e6, 6e7, 3.6e9, 8.64e10)  # In microseconds, up to a day.


class MadeSplits(NamedTuple):
    """The splits of some nodes, as flat arrays that can be joined.

    Attributes:
        id: The nodes.
        score: Their splits' scores.
        log_p: As in `NodeStore`, or empty if the criterion makes no tests.
        missing: As in `NodeStore`.
        n_branches: How many branches each has.
        known: The weight that each branch takes of the rows that have a value.
        n_tests: How many tests each has, with its surrogates.
        above_cut: As in `ChosenSplits`.
        n_points: How many points each test has. The remaining fields are those of their `SplitTable`.
    """

    id: Ints
    score: Floats
    log_p: Floats
    missing: Ints
    n_branches: Ints
    known: Floats
    n_tests: Ints
    above_cut: Floats
    n_points: Ints
    feature: Ints
    by_category: Bools
    otherwise: Ints
    points: Floats
    branches: Ints

    @classmethod
    def of(cls, ids: Ints, chosen: ChosenSplits, log_p: Floats, router: Router, known: Floats) -> "MadeSplits":
        """From what the search chose and the policy made of it."""
        feature, by_category, otherwise, start, points, branches = router.splits
        n_branches, n_tests = lengths(router.child_start), lengths(router.split_start)
        by_test = lengths(start), feature, by_category, otherwise, points, branches
        return cls(ids, chosen.score, log_p, router.missing, n_branches, known, n_tests, chosen.above_cut, *by_test)


def fields_of_splits(plan: Plan, made: list[MadeSplits], parent: Ints, weight: Floats) -> dict[str, Any]:
    """The fields of a `NodeStore` that describe splits. It empties `made`."""
    blanks = {"missing": STOP, "score": 0.0, "log_p": np.nan, "headroom": 0.0, "has_gaps": False, "n_tests": 0}
    inner, table, found = parent[:0], SplitTable.empty(), dict[str, Array]()
    if made:
        inner, table, found = _finished(plan, MadeSplits(*drain(made)), parent, weight)
    fields: dict[str, Any] = {}
    for name, blank in blanks.items():
        fields[name] = np.full(len(parent), blank)
        if len(values := found.pop(name, ())):
            fields[name][inner] = values
    return {"splits": table, "split_start": offsets(fields.pop("n_tests")), **fields}


def _finished(plan: Plan, made: MadeSplits, parent: Ints, weight: Floats) -> tuple[Ints, SplitTable, dict[str, Array]]:
    """The nodes that are split, all their tests in the order of the nodes' ids, and what else each one has."""
    inner, first_test = made.id, offsets(made.n_tests)
    table = SplitTable(
        made.feature, made.by_category, made.otherwise, offsets(made.n_points), made.points, made.branches
    )
    headroom = place_cuts(plan, table, first_test[:-1], made.above_cut)
    if plan.categorical_splitter.groups_categories and plan.categorical.any():
        first_child, is_first = np.empty(len(parent), np.int64), lengths(parent).nonzero()[0] + 1
        first_child[parent[is_first]] = is_first  # Siblings are numbered together.
        _send_unseen_to_heavier(table, first_test[:-1], weight, first_child[inner])
    if (lengths(inner) <= 0).any():  # Some level came in several portions.
        table = table.take(select(first_test, inner.argsort())[1])
    has_gaps = np.add.reduceat(made.known, offsets(made.n_branches)[:-1]) < weight[inner] * SLACK
    as_made = {name: getattr(made, name) for name in ("missing", "score", "log_p", "n_tests")}
    return inner, table, {"headroom": headroom, "has_gaps": has_gaps, **as_made}


def place_cuts(plan: Plan, table: SplitTable, own: Ints, above_cut: Floats) -> Floats:
    """Let the splitter move the cuts of a table's `own` splits, given `ChosenSplits.above_cut`.

    Returns for each of those the least distance from a cut up to the next value; 0 if it has no such cut.
    """
    start, point = select(table.start, own)
    split, least = owners(start), filled(len(own), np.inf)
    every = (above_cut == above_cut).nonzero()[0]
    for first in range(0, len(every), _PLACED_TOGETHER):
        some = every[first : first + _PLACED_TOGETHER]
        feature, low, high = table.feature[own[split[some]]], table.points[point[some]], above_cut[some]
        with blame(plan.numeric_splitter):
            cuts = np.array(plan.numeric_splitter.place(feature, low, high), float)
            if not ((low <= cuts) & (cuts < high)).all():
                raise StrategyError("it must place each cut at or above `low`, and below `high`")
        for position, described in enumerate(plan.schema.features):
            if described.is_time or described.kind is Kind.ORDERED:
                at = feature == position
                cuts[at] = _round_down(described, cuts[at], low[at])
        table.points[point[some]] = cuts
        np.minimum.at(least, split[some], high - cuts)
    return np.where(np.isfinite(least), least, 0.0)


def _round_down(feature: Feature, cuts: Floats, low: Floats) -> Floats:
    """Move cuts to values that the feature can show: a category, or the roundest time not below `low`."""
    rounded = low
    for step in (1,) if feature.kind is Kind.ORDERED else _TIME_STEPS:
        rounded = np.where(cuts // step * step >= low, cuts // step * step, rounded)
    return rounded


def _send_unseen_to_heavier(table: SplitTable, own: Ints, weight: Floats, first_child: Ints) -> None:
    """Where one of the `own` splits makes two groups of categories, let any other category follow the heavier."""
    highest = np.zeros(len(table.feature), np.int64)
    listing = (lengths(table.start) > 0).nonzero()[0]
    highest[listing] = np.maximum.reduceat(table.branches, table.start[listing])
    in_two = table.by_category[own] & (table.otherwise[own] == STOP) & (highest[own] == 1)
    first = first_child[in_two]
    table.otherwise[own[in_two]] = weight[first + 1] > weight[first] * (1 + TIE)
