"""The record of a growing tree, in the order that its nodes were made."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from dtframework.arrays import Array, Bools, Floats, Ints, lengths, offsets, owners, select
from dtframework.data import Feature, Kind
from dtframework.engine.constraining import bounds_of_children
from dtframework.engine.plan import Plan
from dtframework.engine.search import ChosenSplits
from dtframework.errors import StrategyError, blame
from dtframework.nodes.context import NodeContext
from dtframework.nodes.routing import Router
from dtframework.nodes.splits import STOP, SplitTable
from dtframework.nodes.store import DROPPED, NodeStore
from dtframework.nodes.summary import Summary, drain, evidence_per_weight
from dtframework.nodes.totals import Totals
from dtframework.sources.base import Source
from dtframework.stopping.base import Frontier, Growth, as_mask
from dtframework.support.tolerance import TIE

_TIME_STEPS = (1, 1e3, 1e6, 6e7, 3.6e9, 8.64e10)  # In microseconds, up to a day.
_SUMMARISED_TOGETHER = 1 << 15  # Sums. Waiting for this many spares small levels their own calls of the criterion.


class NewNodes(NamedTuple):
    """Nodes whose rows have not been added up yet.

    Attributes:
        parent: The id of each one's parent.
        share: The fraction of a spread row that each takes.
        context: What they inherit.
        parent_rows: How many rows each one's parent holds.
    """

    parent: Ints
    share: Floats
    context: NodeContext
    parent_rows: Floats

    def take(self, span: slice) -> "NewNodes":
        """A range of the nodes."""
        if span == slice(None):
            return self
        nodes = np.arange(len(self.parent))[span]
        return NewNodes(self.parent[span], self.share[span], self.context.take(nodes), self.parent_rows[span])


class _Split(NamedTuple):
    id: Ints
    score: Floats
    above_cut: Floats
    router: Router
    has_gaps: Bools
    log_p: Floats | None


class TreeRecorder:
    """Collects nodes, splits and stop reasons by node id, and makes a `NodeStore` of them at the end."""

    def __init__(self, plan: Plan, other_leaves: int = 0, forced: bool = False) -> None:
        self.plan, self.other_leaves, self.forced, self.count = plan, other_leaves, forced, 0
        self._parents: list[Ints] = []
        self._shares: list[Floats] = []
        self._totals: list[Totals] = []
        self._summaries: list[Summary] = []
        self._splits: list[_Split] = []
        self._stops: list[tuple[Ints, str]] = []
        self._root_weight, self._root_rows, self._waiting, self._done = 1.0, 1.0, 0, 0.0

    def root(self, context: NodeContext) -> NewNodes:
        """The first node."""
        return NewNodes(np.array([-1]), np.zeros(1), context, np.ones(1))

    def open(self, nodes: NewNodes, totals: Totals) -> tuple[Frontier, Bools]:
        """Record new nodes. Returns them as strategies see them, and which are pure."""
        criterion, first = self.plan.criterion, self.count
        if not totals.rows.all():
            with blame(self.plan.policy):
                raise StrategyError("it must not leave a branch empty")
        if not first:
            self._root_weight, self._root_rows = totals.weight[0], totals.rows[0]
        self.count += len(totals.rows)
        self._parents.append(nodes.parent)
        self._shares.append(nodes.share)
        self._totals.append(totals)
        self._waiting += totals.sums.size
        if self._waiting >= _SUMMARISED_TOGETHER:
            self._summarise()
        evidence, sums, factor = totals.evidence(), totals.sums, None
        if evidence is not totals.weight:
            factor = evidence_per_weight(evidence, totals.weight)
            sums = sums * factor[:, None]
        with blame(criterion):
            pure = as_mask(criterion.is_pure(sums, totals.same_target), len(sums))
        share, ids = totals.weight / self._root_weight, np.arange(first, self.count)
        context, centre = nodes.context, totals.centre
        return Frontier(
            totals.rows, evidence, totals.counts, sums, centre, criterion, context, share, factor, ids
        ), pure

    def stop(self, ids: Ints, reason: str) -> None:
        """Record why nodes are leaves."""
        self._stops.append((ids, reason))

    def split(
        self, frontier: Frontier, chosen: ChosenSplits, router: Router, has_gaps: Bools, below: Source
    ) -> NewNodes:
        """Record the splits of some nodes, and return their children, whose rows are `below`."""
        (node, table, _), n_branches = chosen.splits, lengths(chosen.splits.start)
        log_p = None
        if self.plan.criterion.compares_p_values and chosen.merit is not None:
            log_p = np.minimum(-chosen.merit[node, table.feature], 0)
        self._splits.append(_Split(frontier.id.take(node), chosen.score, chosen.above_cut, router, has_gaps, log_p))
        parent = node.repeat(n_branches)
        context = frontier.context.below(parent, table.feature.repeat(n_branches), chosen.merit)
        if chosen.sums is not None:
            low, high = bounds_of_children(self.plan, frontier, chosen.splits, chosen.sums, below)
            context = context._replace(low=low, high=high)
        return NewNodes(frontier.id.take(parent), router.share, context, frontier.rows.take(parent))

    def progress(self, pending: Iterable[NewNodes]) -> float:
        """A rough fraction of the work that is done, taken as rows times their logarithm. It never falls."""
        if self.count:
            siblings = [(nodes.parent_rows, np.bincount(nodes.parent)[nodes.parent]) for nodes in pending]
            left = sum((rows * np.log1p(rows) / count).sum() for rows, count in siblings)
            self._done = max(self._done, float(1 - left / (self._root_rows * np.log1p(self._root_rows))))
        return self._done

    def parents_of_newest(self) -> Ints:
        """The parents of the nodes that were opened last."""
        return self._parents[-1]

    def _summarise(self) -> None:
        if self._totals:
            self._summaries.append(self.plan.objective.summary(Totals(*drain(self._totals))))
            self._waiting = 0

    def _gains(self, score: Floats, weight: Floats) -> Floats:
        """Scores as totals over their nodes' rows."""
        return score * weight if self.plan.criterion.per_row else score

    def dropped_splits(self, final: bool) -> Ints:
        """The ids of the split nodes that the rules on the whole tree do not keep."""
        self._summarise()
        ids = np.concatenate([split.id for split in self._splits])
        position = np.full(self.count + 1, -1)
        position[ids] = np.arange(len(ids))
        above, unit = position[np.concatenate(self._parents)], self._root_rows / self._root_weight
        loss = unit * np.concatenate([summary.loss for summary in self._summaries])  # The weights' scale must not show.
        weight = unit * np.concatenate([summary.weight for summary in self._summaries])
        gain = self._gains(np.concatenate([split.score for split in self._splits]), weight[ids])
        n_branches = np.concatenate([lengths(split.router.child_start) for split in self._splits])
        fields: list[Array] = [above[ids], gain, n_branches, loss[ids], np.bincount(above[1:], loss[1:], len(ids))]
        if self.other_leaves:  # The rest of the tree stands in as one split above the root, which used up leaves.
            rest = (-2, gain.max(), self.other_leaves + 1, 0.0, 0.0)
            fields = [np.insert(field, 0, first) for field, first in zip(fields, rest, strict=True)]
            fields[0] += 1
        growth, dropped = Growth._make([*fields, final]), np.zeros(len(ids), bool)
        for rule in self.plan.rules_for["keeps"]:
            with blame(rule):
                vetoed = ~as_mask(rule.keeps(growth), len(growth.gain))[-len(ids) :]
                vetoed[0] &= not self.forced
                self.stop(ids[vetoed], rule.name)
            dropped |= vetoed
        return ids[dropped]

    def finish(self) -> NodeStore:
        """The finished tree. This uses the records up."""
        plan, count, schema, splits = self.plan, self.count, self.plan.schema, self._splits
        dropped = self.dropped_splits(final=True) if plan.rules_for["keeps"] and splits else None
        self._summarise()
        summary, parent = Summary(*drain(self._summaries)), np.concatenate(self._parents)
        reason = np.full(count, "", object)
        for ids, why in self._stops:
            reason[ids] = why
        n_tests, missing, (score, headroom) = np.zeros(count, np.int64), np.full(count, STOP), np.zeros((2, count))
        table, inner, has_gaps, log_p = SplitTable.empty(), parent[:0], np.zeros(count, bool), np.full(count, np.nan)
        for split in splits:
            if split.log_p is not None:
                log_p[split.id] = split.log_p
        if splits:
            inner = np.concatenate([split.id for split in splits])
            n_tests[inner] = np.concatenate([lengths(split.router.split_start) for split in splits])
            missing[inner] = np.concatenate([split.router.missing for split in splits])
            has_gaps[inner] = np.concatenate([split.has_gaps for split in splits])
            score[inner] = np.concatenate([split.score for split in splits])
            table, first_test = SplitTable.join([split.router.splits for split in splits]), offsets(n_tests[inner])
            above_cut = np.concatenate([split.above_cut for split in splits])
            table = placed(plan, table, first_test[:-1], above_cut)
            headroom[inner] = _headroom(table, first_test[:-1], above_cut)
            if plan.categorical_splitter.groups_categories and plan.categorical.any():
                first_child = parent.argsort(kind="stable")[np.sort(parent).searchsorted(inner)]
                _send_unseen_to_heavier(table, first_test[:-1], summary.weight, first_child)
            if (lengths(inner) <= 0).any():  # Some level came in several portions.
                table = table.take(select(first_test, inner.argsort())[1])
            splits.clear()
        with blame(plan.criterion):
            outputs = () if schema.classes else tuple(plan.criterion.outputs(schema))
            if not schema.classes and len(outputs) != summary.value.shape[1]:
                raise ValueError(f"it predicts {summary.value.shape[1]} outputs, but `outputs` names {len(outputs)}")
        store = NodeStore(
            schema=schema,
            parent=parent,
            split_start=offsets(n_tests),
            splits=table,
            missing=missing,
            share=np.concatenate(self._shares),
            summary=summary,
            score=score,
            gain=self._gains(score, summary.weight),
            forced=np.arange(count) < self.forced,
            stop_reason=reason,
            outputs=outputs,
            class_weight=plan.objective.class_weight,
            costs=plan.objective.costs,
            has_gaps=has_gaps,
            log_p=log_p,
            headroom=headroom,
        )
        if dropped is not None and len(dropped):
            return store.rearranged(np.where(np.isin(parent, dropped), DROPPED, parent))
        return store if (lengths(parent) >= 0).all() else store.rearranged(parent)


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
    least = np.full(len(own), np.inf)
    np.minimum.at(least, owners(start), above_cut - table.points[point])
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
