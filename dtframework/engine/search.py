"""The search for the best split of every open node."""

import itertools

import numpy as np

from dtframework.arrays import Bools, Floats, Ints, kernel
from dtframework.criteria.base import Finalists
from dtframework.engine.contest import Contest, Splits
from dtframework.engine.judge import TIE
from dtframework.engine.level import Level
from dtframework.engine.thresholds import Thresholds
from dtframework.engine.tiles import Tile, tiles
from dtframework.errors import StrategyError, blame
from dtframework.nodes.splits import SplitTable
from dtframework.splitters.base import ValueSums


class Search:
    """Scores the items of a level, or those in a `(nodes, features)` mask.

    If `detailed`, every item gets its own best split. If not, only those that could be their node's best.
    """

    def __init__(self, level: Level, mask: Bools | None = None, detailed: bool = False) -> None:
        plan = level.plan
        self.level, self.mask, self.detailed = level, mask, detailed or plan.criterion.overrides("compare")
        with blame(plan.criterion):
            self.scale = np.array(plan.criterion.scale(level.frontier.sums), float).reshape(len(level.nodes))
        self.score = np.full((len(level.nodes), len(plan.categorical)), -np.inf)
        self.thresholds = Thresholds(level, self.scale, self.detailed) if plan.cuts_only else None
        self.contests = list(itertools.chain(*plan.workers.map(self._search, *tiles(level))))

    def _search(self, tile: Tile) -> list[Contest]:
        search = self.thresholds.search if self.thresholds and not tile.categorical else self._proposed
        contests = search(tile, tile.wanted(self.mask))
        for contest in contests:
            contest.finish()
            self.score[contest.items.node, contest.items.feature] = contest.judge.score
        return contests

    def _proposed(self, tile: Tile, wanted: Bools) -> list[Contest]:
        """Ask the splitter for candidates, and score them all."""
        items = tile.items(wanted.ravel().nonzero()[0])
        if not len(items.node):
            return []
        contest = Contest(tile.level, items, self.scale, tile.categorical, self.detailed)
        with blame(splitter := tile.level.plan.splitter(tile.categorical)):
            for proposal in splitter.propose(_Batch(contest)):
                contest.enter(proposal)
        return [contest]

    def winners(self) -> tuple[Ints, Floats]:
        """Each node's best feature (the first, among equals; -1 if it has no split), and every item's merit."""
        criterion, merit, scale = self.level.plan.criterion, self.score, self.scale
        if criterion.overrides("compare"):
            with blame(criterion):
                merit = np.where(self.score > -np.inf, criterion.compare(self.finalists()), -np.inf)
                if np.isnan(merit).any():
                    raise StrategyError("compare gave NaN for a feature that has a split")
            scale = 100 * np.abs(merit.max(axis=1))  # Merits derive from scores, so they round more.
        return _first_best(merit, scale), merit

    def finalists(self) -> Finalists:
        """Every item's best split in detail."""
        level, shape, groups = self.level, self.score.shape, []
        n_values, n_branches, log_tried = np.zeros(shape, np.int64), np.zeros(shape, np.int64), np.zeros(shape)
        for contest in self.contests:
            at = contest.items.node * shape[1] + contest.items.feature
            n_values.put(at, contest.n_values)
            n_branches.put(at, contest.judge.n_branches)
            log_tried.put(at, contest.log_tried)
            groups += [(at[item], children, left_out) for item, children, left_out in contest.judge.best_sums()]
        features, frontier = level.plan.data.schema.features, level.frontier
        above = np.zeros(shape) if level.above is None else level.above
        return Finalists(
            features,
            self.score,
            n_values,
            n_branches,
            log_tried,
            frontier.rows,
            frontier.weight,
            frontier.sums,
            tuple(groups),
            above,
        )

    def splits(self, feature: Ints) -> Splits:
        """The best split by `feature[node]` of each node where that is not -1, in the order of the nodes."""
        parts = [
            part
            for contest in self.contests
            for part in contest.splits((feature.take(contest.items.node) == contest.items.feature).nonzero()[0])
        ]
        if len(parts) == 1:
            return parts[0]
        node, tables, *rest = zip(*parts, strict=True)
        order = np.concatenate(node).argsort()
        n_branches, placement, heavier = (np.concatenate(field)[order] for field in rest)
        return Splits(np.concatenate(node)[order], SplitTable.join(tables).take(order), n_branches, placement, heavier)


class _Batch:
    """A contest's items, as a splitter sees them."""

    def __init__(self, contest: Contest) -> None:
        plan, self._contest = contest.level.plan, contest
        self.criterion, self.features, self.categorical = plan.criterion, plan.data.schema.features, contest.categorical
        self.floating, self.ordering_holds = plan.policy.floats, plan.policy.fixed

    def by_value(self) -> ValueSums:
        return self._contest.by_value()

    def least_rows(self) -> Floats:
        return self._contest.judge.least


@kernel
def _first_best(merit: Floats, scale: Floats) -> Ints:
    winner = np.full(len(merit), -1)
    for node in range(len(merit)):
        bar = -np.inf
        for feature in range(merit.shape[1]):
            if merit[node, feature] > bar:
                winner[node] = feature
                bar = merit[node, feature] + TIE * max(scale[node], abs(merit[node, feature]))
    return winner
