"""Giving a grown tree's splits their final form: where cuts lie, and where unseen categories go."""

from typing import Any, NamedTuple

import numpy as np

from dtframework.arrays import Floats, Ints, filled, lengths, offsets, owners, select
from dtframework.data import Feature, Kind
from dtframework.engine.plan import Plan
from dtframework.errors import StrategyError, blame
from dtframework.nodes.routing import Router
from dtframework.nodes.splits import STOP, SplitTable
from dtframework.support.tolerance import SLACK, TIE

_TIME_STEPS = (1, 1e3, 1e6, 6e7, 3.6e9, 8.64e10)  # In microseconds, up to a day.


class MadeSplits(NamedTuple):
    """The splits of one frontier's nodes, which have these ids. See `TreeRecorder.split` for the rest."""

    id: Ints
    score: Floats
    above_cut: Floats
    router: Router
    known: Floats
    log_p: Floats | None


def fields_of_splits(plan: Plan, made: list[MadeSplits], parent: Ints, weight: Floats) -> dict[str, Any]:
    """The fields of a `NodeStore` that describe splits. It empties `made`."""
    count, table = len(parent), SplitTable.empty()
    n_tests, missing, (score, headroom) = np.zeros(count, np.int64), filled(count, STOP), np.zeros((2, count))
    has_gaps, log_p = np.zeros(count, bool), filled(count, np.nan)
    if made:
        ids, scores, above, routers, known, tests = zip(*made, strict=True)
        made.clear()
        inner, above_cut = np.concatenate(ids), np.concatenate(above)
        n_tests[inner] = np.concatenate([lengths(router.split_start) for router in routers])
        missing[inner], score[inner] = np.concatenate([router.missing for router in routers]), np.concatenate(scores)
        first_branch = offsets(np.concatenate([lengths(router.child_start) for router in routers]))[:-1]
        has_gaps[inner] = np.add.reduceat(np.concatenate(known), first_branch) < weight[inner] * SLACK
        for some, found in zip(ids, tests, strict=True):
            if found is not None:
                log_p[some] = found
        first_test = offsets(n_tests[inner])
        table = placed(plan, SplitTable.join([router.splits for router in routers]), first_test[:-1], above_cut)
        headroom[inner] = _headroom(table, first_test[:-1], above_cut)
        if plan.categorical_splitter.groups_categories and plan.categorical.any():
            first_child, is_first = np.empty(count, np.int64), lengths(parent).nonzero()[0] + 1
            first_child[parent[is_first]] = is_first  # Siblings are numbered together.
            _send_unseen_to_heavier(table, first_test[:-1], weight, first_child[inner])
        if (lengths(inner) <= 0).any():  # Some level came in several portions.
            table = table.take(select(first_test, inner.argsort())[1])
    by_node = {"missing": missing, "score": score, "has_gaps": has_gaps, "log_p": log_p, "headroom": headroom}
    return {"split_start": offsets(n_tests), "splits": table, **by_node}


def placed(plan: Plan, table: SplitTable, own: Ints, above_cut: Floats) -> SplitTable:
    """A table in which the splitter has placed the cuts of the `own` splits, given `ChosenSplits.above_cut`."""
    start, point = select(table.start, own)
    is_cut = ~np.isnan(above_cut)
    if not is_cut.any():
        return table
    point, high, feature = point[is_cut], above_cut[is_cut], table.feature[own].repeat(lengths(start))[is_cut]
    low, points = table.points[point], table.points.copy()
    with blame(plan.numeric_splitter):
        cuts = np.array(plan.numeric_splitter.place(feature, low, high), float)
        if not ((low <= cuts) & (cuts < high)).all():
            raise StrategyError("it must place each cut at or above `low`, and below `high`")
    for position, described in enumerate(plan.schema.features):
        if described.is_time or described.kind is Kind.ORDERED:
            at = feature == position
            cuts[at] = _round_down(described, cuts[at], low[at])
    points[point] = cuts
    return table._replace(points=points)


def _headroom(table: SplitTable, own: Ints, above_cut: Floats) -> Floats:
    """For each of the `own` splits, the least distance from a cut up to the next value; 0 if it has no such cut."""
    start, point = select(table.start, own)
    least, is_cut = filled(len(own), np.inf), (above_cut == above_cut).nonzero()[0]
    np.minimum.at(least, owners(start)[is_cut], above_cut[is_cut] - table.points[point[is_cut]])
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
