"""The search for the best split of every node of a frontier."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dtframework.arrays import Array, Bools, Floats, Ints, filled, lengths
from dtframework.criteria.base import Finalists
from dtframework.engine.constraining import allowed_features, sums_of_children
from dtframework.engine.plan import Plan
from dtframework.engine.proposals import BatchSearch, ItemCounts
from dtframework.engine.scoring import CandidateScorer
from dtframework.engine.ties import first_best
from dtframework.engine.winners import Winners
from dtframework.errors import StrategyError, blame
from dtframework.missing.base import MissingValuePolicy
from dtframework.sources.base import Items, Need, Shortcuts, Source, Splits
from dtframework.splitters.base import ValueSums
from dtframework.stopping.base import Best, Frontier


class ChosenSplits(NamedTuple):
    """The splits that some nodes get. A cut is at the value below it until `finishing.place_cuts` moves it.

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
        winners: The candidates that came into question. The next two fields are positions among them.
        of_nodes: The best split of each node that has one. Among equals, the first feature wins.
        of_items: After a detailed search, that of each item.
        merit: After a detailed search, `(nodes, features)` the items' scores as the criterion compares them.
    """

    def __init__(
        self, plan: Plan, source: Source, frontier: Frontier, wanted: Bools | None = None, detailed: bool = False
    ) -> None:
        self.plan, self.source, self.frontier = plan, source, frontier
        shortcuts = plan.shortcuts._replace(every_feature=True) if detailed else plan.shortcuts
        self.scorer = scorer = CandidateScorer(plan, frontier, shortcuts.every_feature)
        self._wanted, size = allowed_features(plan, frontier.context, wanted), len(frontier.rows) * scorer.width
        self._counts = ItemCounts(np.zeros(size, np.int64), np.zeros(size)) if scorer.detailed else None
        found = self._search(self._wanted, shortcuts)
        if (again := self._unsettled()) is not None:
            found += self._search(again, shortcuts._replace(quadratic=False, terms=None, square_term=False))
        self.winners = Winners.join(found)
        item, score = self.winners.item, self.winners.score
        best = np.arange(len(item)) if len(found) == 1 else scorer.best(item, score, scorer.detailed)
        if scorer.detailed:
            self.of_items = best
            self.of_nodes = self._compare_features()
        else:
            self.of_nodes = best

    def _compare_features(self) -> Ints:
        """Set `merit`, and return the winner of the item with the most of it in each node."""
        plan, scorer = self.plan, self.scorer
        self.merit = self._by_item(self.winners.score, -np.inf)
        if not plan.shortcuts.every_feature:
            scale = scorer.scale
        else:
            with blame(plan.criterion):
                self.merit = np.where(self.merit > -np.inf, plan.criterion.compare(self.finalists), -np.inf)
                scale = 100 * np.abs(self.merit.max(axis=1))  # Merits derive from scores, so they round more.
                if np.isnan(scale).any():
                    raise StrategyError("compare gave NaN for a feature that has a split")
            # Near 0 they round as scores do, or as pure numbers. Either could be their unit.
            scale = np.maximum(scale, np.minimum(scorer.scale, 1))
        item = self.winners.item[self.of_items]
        return self.of_items[first_best(item, self.merit.take(item), scale, scorer.width, by_item=False)]

    def _search(self, wanted: Bools | None, shortcuts: Shortcuts) -> list[Winners]:
        source, scorer, counts = self.source, self.scorer, self._counts
        need = Need.BEST_CUTS if shortcuts.has_shortlist else Need.CUTS
        requests = self.plan.items(np.arange(len(self.frontier.rows)), wanted, need)
        batches = source.map(lambda items: BatchSearch(source, items, shortcuts, scorer, counts).run(), requests)
        return [winners for batch in batches for winners in batch]

    def _unsettled(self) -> Bools | None:
        """The items to search again without a shortlist: it left them unanswered, or `allows` rejected its cuts."""
        scorer, shortlisted = self.scorer, self.plan.shortlisted
        if not (scorer.unanswered or (self.plan.rejects and scorer.saw_shortlist and scorer.rejected.any())):
            return None
        again = np.zeros((len(self.frontier.rows), scorer.width), bool)
        again.ravel()[scorer.rejected.nonzero()[0]] = True
        again &= shortlisted
        if not scorer.detailed:  # The rejected cut may have displaced those of other features.
            again = again.any(axis=1, keepdims=True) & shortlisted
        for item in scorer.unanswered:
            again.ravel()[item] = True
        again &= True if self._wanted is None else self._wanted
        return again if again.any() else None

    def _by_item(self, values: Array, blank: float) -> Array:
        """`(nodes, features)` from a value for each winner."""
        table = filled(len(self.frontier.rows) * self.scorer.width, blank)
        table[self.winners.item[self.of_items]] = values[self.of_items]
        return table.reshape(-1, self.scorer.width)

    @functools.cached_property
    def finalists(self) -> Finalists:
        """Every item's best split, after a detailed search."""
        assert self._counts is not None
        frontier, scorer, winners, (n_values, log_tried) = self.frontier, self.scorer, self.winners, self._counts
        if (has_own := winners.log_tried == winners.log_tried).any():
            # Known against missing is one more try after an item's other candidates, so their best says how many.
            own = (has_own | (lengths(winners.branches.start) > 0)).nonzero()[0]
            own = own[scorer.best(winners.item[own], winners.score[own], by_item=True)]
            own = own[has_own[own]]
            log_tried[winners.item[own]] = winners.log_tried[own]
        of_items = self.of_items
        return Finalists(
            features=self.plan.schema.features,
            score=self._by_item(winners.score, -np.inf),
            n_values=n_values.reshape(-1, scorer.width),
            n_branches=self._by_item(winners.n_branches, 0),
            log_tried=log_tried.reshape(-1, scorer.width),
            rows=frontier.rows,
            weight=frontier.weight,
            sums=frontier.sums,
            list_groups=lambda: winners.sums(of_items),
            context=frontier.context,
            tables=functools.partial(_visit_tables, self.plan, self.source, frontier, self._wanted),
        )

    def nodes_of(self, some: Ints) -> Ints:
        """The nodes of some winners."""
        return self.winners.item[some] // self.scorer.width

    def best(self, some: Ints) -> Best:
        """What the stopping rules see of some nodes' winners. Details cost a second look, at their items only."""
        item, score, detailed = self.winners.item[some], self.winners.score[some], self.scorer.detailed
        node, feature = np.divmod(item, self.scorer.width)

        def finalists() -> Finalists:
            if detailed:
                return self.finalists.of(node)
            wanted = np.zeros((len(self.frontier.rows), self.scorer.width), bool)
            wanted[node, feature] = True
            return SplitSearch(self.plan, self.source, self.frontier, wanted, detailed=True).finalists.of(node)

        return Best(score, self.merit.take(item) if detailed else score, feature, finalists)

    def chosen(self, some: Ints) -> ChosenSplits:
        """Some winners, of ascending nodes, as splits."""
        merit = self.merit if self.plan.shortcuts.every_feature else None
        winners, (splits, above_cut) = self.winners, self.winners.splits(some, self.plan.categorical)
        sums = sums_of_children(self.plan, self.frontier, splits, winners.sums(some))
        return ChosenSplits(
            splits, above_cut, winners.placement[some], winners.score[some], self.plan.policy, merit, sums
        )


def _visit_tables(
    plan: Plan,
    source: Source,
    frontier: Frontier,
    wanted: Bools | None,
    nodes: Ints,
    visit: Callable[[ValueSums, bool], None],
) -> None:
    def tabulate(items: Items) -> None:
        table = source.splittable(items)
        if len(table.node):
            with np.errstate(all="ignore"):
                visit(table if frontier.factor is None else table.scaled(frontier.factor), items.categorical)

    source.map(tabulate, plan.items(nodes, wanted))
