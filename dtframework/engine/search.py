"""The search for the best split of every node of a frontier."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dtframework.arrays import Bools, Floats, Ints, kernel, lean, lengths, offsets
from dtframework.criteria.base import Finalists
from dtframework.engine.constraining import allowed_features
from dtframework.engine.plan import Plan
from dtframework.engine.proposals import GROUPED, THRESHOLD, BatchSearch, BestCandidates
from dtframework.engine.scoring import CandidateScorer
from dtframework.errors import StrategyError, blame
from dtframework.missing.base import MissingValuePolicy
from dtframework.nodes.splits import STOP, SplitTable
from dtframework.sources.base import Items, Source, Splits
from dtframework.splitters.base import ValueSums
from dtframework.stopping.base import Best, Frontier
from dtframework.support.tolerance import TIE


class ChosenSplits(NamedTuple):
    """The splits that some nodes get. A cut is at the value below it until `recording.placed` moves it.

    Attributes:
        splits: The nodes and their tests.
        above_cut: For each point of the tests, the next value if it is a cut to be placed; else NaN.
        placement: Where each split's missing rows were placed when it was scored.
        score: Its score.
        policy: The policy that placed them.
        merit: `(all nodes, features)` what the criterion's `compare` gave, if it has one.
        sums: The sums of all children, if a constraint needs them.
    """

    splits: Splits
    above_cut: Floats
    placement: Ints
    score: Floats
    policy: MissingValuePolicy
    merit: Floats | None = None
    sums: Floats | None = None


def sample_features(plan: Plan, source: Source, frontier: Frontier) -> Bools | None:
    """For each node, `max_features` random features among those that could split it; None for all."""
    if plan.max_features is None:
        return None
    nodes, width = np.arange(len(frontier.rows)), len(plan.categorical)
    draw = frontier.context.random(nodes[:, None], np.arange(width), -1)
    draw += ~source.varies(plan.items(nodes), (len(nodes), width))
    if (allowed := allowed_features(plan, frontier.context)) is not None:
        draw += ~allowed
    return draw <= np.partition(draw, plan.max_features - 1, axis=1)[:, plan.max_features - 1, None]


class SplitSearch:
    """Scores all items of a frontier, or the `wanted` ones, when it is made.

    If `detailed`, every item gets its own best split. If not, only those that could be their node's best.

    Attributes:
        score: `(nodes, features)` the score of each item's best split; `-inf` if it has none.
        merit: The same as the criterion compares them.
        feature: Each node's best feature, the first among equals; -1 if it has no split.
    """

    def __init__(
        self, plan: Plan, source: Source, frontier: Frontier, wanted: Bools | None = None, detailed: bool = False
    ) -> None:
        self.plan, self.source, self.frontier = plan, source, frontier
        shortcuts = plan.shortcuts._replace(every_feature=True) if detailed else plan.shortcuts
        self.detailed = shortcuts.every_feature
        self.scorer = scorer = CandidateScorer(plan, frontier, self.detailed)
        self.candidates = best = BestCandidates(len(scorer.score))
        self._wanted = wanted = allowed_features(plan, frontier.context, wanted)
        requests = plan.items(np.arange(len(frontier.rows)), wanted, plan.cuts_by_mean)
        source.map(lambda items: BatchSearch(source, items, shortcuts, scorer, best).run(), requests)

        self.score = self.merit = scorer.score.reshape(len(frontier.rows), -1)
        scale = scorer.scale
        if plan.shortcuts.every_feature:
            with blame(plan.criterion):
                self.merit = np.where(self.score > -np.inf, plan.criterion.compare(self.finalists()), -np.inf)
                if np.isnan(self.merit).any():
                    raise StrategyError("compare gave NaN for a feature that has a split")
            scale = 100 * np.abs(self.merit.max(axis=1))  # Merits derive from scores, so they round more.
        self.feature = np.empty(len(scale), np.int64)
        _first_best(self.merit, scale, self.feature)

    def finalists(self) -> Finalists:
        """Every item's best split, after a detailed search."""
        shape, best, frontier = self.score.shape, self.candidates, self.frontier
        return Finalists(
            features=self.plan.schema.features,
            score=self.score,
            n_values=best.n_values.reshape(shape),
            n_branches=self.scorer.n_branches.reshape(shape),
            log_tried=best.log_tried.reshape(shape),
            rows=frontier.rows,
            weight=frontier.weight,
            sums=frontier.sums,
            groups=tuple(self.scorer.best_sums()),
            context=frontier.context,
            tables=self._visit_tables,
        )

    def _visit_tables(self, nodes: Ints, visit: Callable[[ValueSums, bool], None]) -> None:
        def tabulate(items: Items) -> None:
            table, factor = self.source.splittable(items), self.frontier.factor
            if len(table.node):
                with np.errstate(all="ignore"):
                    visit(table if factor is None else table.scaled(factor), items.categorical)

        self.source.map(tabulate, [items._replace(in_full=True) for items in self.plan.items(nodes, self._wanted)])

    def best(self, nodes: Ints) -> Best:
        """What the stopping rules see of some nodes' winners. Details cost a second look, at the winners only."""
        feature = self.feature.take(nodes)

        def finalists() -> Finalists:
            wanted = self.feature[:, None] == np.arange(self.score.shape[1])
            search = (
                self if self.detailed else SplitSearch(self.plan, self.source, self.frontier, wanted, detailed=True)
            )
            return search.finalists().of(nodes)

        return Best(self.score[nodes, feature], self.merit[nodes, feature], feature, finalists)

    def chosen(self, feature: Ints) -> ChosenSplits:
        """The best split by `feature[node]` of each node where that is not -1."""
        scorer, best, node = self.scorer, self.candidates, (feature >= 0).nonzero()[0]
        feature = feature.take(node)
        item, categorical = node * scorer.width + feature, self.plan.categorical.take(feature)
        otherwise, start, points, branches, above_cut = _as_tests(
            item, categorical, best.form, best.between, *_joined(best.groups, len(best.form))
        )
        table = SplitTable(feature, categorical, otherwise, start, points, branches)
        splits = Splits(node, table, offsets(scorer.n_branches.take(item)))
        merit = self.merit if self.plan.shortcuts.every_feature else None
        placement = scorer.placement.take(item).astype(np.int64)
        sums = scorer.sums_of_children(item, splits.start)
        return ChosenSplits(splits, above_cut, placement, scorer.score.take(item), self.plan.policy, merit, sums)


_NO_GROUPS = np.empty(0, np.int64), np.zeros(1, np.int64), np.empty(0), np.empty(0, np.int64)


def _joined(groups: list[tuple[Ints, Ints, Floats, Ints]], size: int) -> tuple[Ints, Ints, Floats, Ints]:
    """The groups of all batches as one ragged array, after each item's position in it."""
    if not groups:
        return _NO_GROUPS
    item, start, values, branch = groups[0]
    if len(groups) > 1:
        item, _, values, branch = map(np.concatenate, zip(*groups, strict=True))
        start = offsets(np.concatenate([lengths(group[1]) for group in groups]))
    position = np.empty(size, np.int64)
    position[item] = np.arange(len(item))
    return position, start, values, branch


@lean
def _first_best(merit: Floats, scale: Floats, winner: Ints) -> None:
    for node in range(len(merit)):
        winner[node], bar = -1, -np.inf
        for feature in range(merit.shape[1]):
            if merit[node, feature] > bar:
                winner[node] = feature
                bar = merit[node, feature] + TIE * max(scale[node], abs(merit[node, feature]))


@kernel
def _as_tests(
    items: Ints,
    categorical: Bools,
    form: Ints,
    between: Floats,
    position: Ints,
    first: Ints,
    values: Floats,
    branch: Ints,
) -> tuple[Ints, Ints, Floats, Ints, Floats]:
    """The last four fields of a `SplitTable` for the best candidates of some items, and `ChosenSplits.above_cut`."""
    room = 0
    for item in items:
        room += first[position[item] + 1] - first[position[item]] if form[item] == GROUPED else 1
    otherwise, start = np.empty(len(items), np.int64), np.empty(len(items) + 1, np.int64)
    points, branches, above, count = np.empty(room), np.empty(room, np.int64), np.empty(room), 0
    for split, item in enumerate(items):
        start[split], otherwise[split] = count, 0
        if form[item] == THRESHOLD:
            points[count], branches[count], above[count], otherwise[split] = between[0, item], 0, between[1, item], 1
            count += 1
        elif form[item] == GROUPED:
            last = first[position[item] + 1] - 1
            for at in range(first[position[item]], last + 1):
                if categorical[split] or (at < last and branch[at] != branch[at + 1]):
                    points[count], branches[count] = values[at], branch[at]
                    above[count], count = np.nan if categorical[split] else values[at + 1], count + 1
            otherwise[split] = STOP if categorical[split] else branch[last]
    start[len(items)] = count
    return otherwise, start, points[:count], branches[:count], above[:count]
