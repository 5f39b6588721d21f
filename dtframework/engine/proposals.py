"""Asking a splitter about a batch of items, and turning its proposals into candidates to score."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dtframework.arrays import Array, Floats, Ints, filled, lean, lengths, owners
from dtframework.data import Kind
from dtframework.engine.groupings import Grouped
from dtframework.engine.row_scoring import RowBatch
from dtframework.engine.scoring import CandidateScorer, Tallies
from dtframework.engine.winners import Winners
from dtframework.errors import StrategyError, blame
from dtframework.missing.base import LEFT_OUT
from dtframework.sources.base import AROUND_CUT, Cuts, Items, Need, Shortcuts, Source, ValueBranches, cuts_of
from dtframework.splitters.base import CutsAt, EveryCut, Groupings, ValueSums


class ItemCounts(NamedTuple):
    """By item, its number of distinct values, and the logarithm of its number of cuts. Threads never share an item."""

    n_values: Ints
    log_tried: Floats


class BatchSearch:
    """The search of one batch of items. It is also the `Batch` that their splitter sees.

    Attributes:
        winners: The best candidates of each block that it has scored.
    """

    def __init__(
        self,
        source: Source,
        items: Items,
        shortcuts: Shortcuts,
        scorer: CandidateScorer,
        counts: ItemCounts | None = None,
    ) -> None:
        self._source, self._items, self._shortcuts, self._scorer = source, items, shortcuts, scorer
        plan, self._counts = scorer.plan, counts
        self.criterion, self.features, self.missing = plan.criterion, plan.schema.features, plan.policy
        self.categorical, self.context = items.categorical, scorer.frontier.context
        self.winners: list[Winners] = []
        self._table: ValueSums | None = None
        self._tries_known_or_not = shortcuts.known_or_not
        self._rows = None
        if plan.row_criterion:
            self._rows = RowBatch(plan.row_criterion, source.ordered_rows(items), scorer.factor)

    def by_value(self) -> ValueSums:
        """The items' sums by value."""
        if self._table is None:
            table, factor = self._source.splittable(self._items), self._scorer.factor
            if not len(table.node):
                raise _NothingVaries
            if factor is not None:
                table = table.scaled(factor)
            self._table, self._item = table, table.node * self._scorer.width + table.feature
            if self._counts:
                self._counts.n_values[self._item] = lengths(table.start)
        return self._table

    def order(self) -> Floats | None:
        """The criterion's key for each value: its `order`, or else what the value's rows would predict."""
        key = self.criterion.order(self.by_value().sums)
        return self._rows.estimates() if key is None and self._rows else key

    def least_rows(self) -> Floats:
        """For each item, the fewest rows that the stopping rules let a branch hold."""
        known = np.add.reduceat(self.by_value().rows, self.by_value().start[:-1])
        least = self._scorer.least_rows(known, self.categorical)
        return np.zeros(len(known)) if least is None else least

    def most_branches(self) -> float:
        """The most branches that the stopping rules let a split have."""
        return min((rule.most_branches for rule in self._scorer.plan.rules), default=np.inf)

    def run(self) -> list[Winners]:
        """Score all that the splitter proposes, and then being missing as a split of its own."""
        try:
            with blame(splitter := self._scorer.plan.splitter(self.categorical)):
                for proposal in splitter.propose(self):
                    self.enter(proposal)
                if self._tries_known_or_not:
                    self._enter_known_or_not_by_value()
        except _NothingVaries:
            pass
        return self.winners

    def enter(self, proposal: EveryCut | CutsAt | Groupings) -> None:
        """Score all candidates of a proposal."""
        if isinstance(proposal, Groupings):
            self._enter_groupings(proposal)
        elif isinstance(proposal, CutsAt):
            self._enter_cuts_at(np.array(proposal.item, np.int64), np.array(proposal.cut, float))
        elif not isinstance(proposal, EveryCut):
            raise StrategyError(f"it proposed {proposal!r}, which is not EveryCut, CutsAt or Groupings")
        elif (proposal.order is not None) != self.categorical:
            raise StrategyError("EveryCut takes an order for categories, and for them only")
        elif proposal.order is None:
            self._enter_thresholds()
        else:
            self._enter_ordered(proposal.order, proposal.items)

    def _score(
        self, candidates: Tallies, branches: Callable[[Ints], ValueBranches], log_tried: Floats | None = None
    ) -> None:
        """Score a block, and keep its winners. `branches` says where the candidates at some positions send values."""
        scorer, count = self._scorer, len(candidates.branches)
        score, placement = scorer.placed_scores(candidates)
        won = scorer.best(candidates.item, score, scorer.detailed)
        if placement is None:
            placement, n_branches = filled(len(won), LEFT_OUT), filled(len(won), count)
        else:
            placement, n_branches = placement[won], count + (placement[won] == count)
        log_tried = filled(len(won), np.nan) if log_tried is None else log_tried[won]
        tallies: tuple[Tallies, ...] = ()
        if scorer.detailed or scorer.plan.constraints_for["bounds"]:
            tallies = (candidates if len(won) == len(score) else candidates.take(won),)
        item = candidates.item[won]
        self.winners.append(Winners(item, score[won], placement, n_branches, log_tried, branches(won), tallies))

    def _enter_thresholds(self) -> None:
        scorer, items, shortcuts = self._scorer, self._items, self._shortcuts
        cuts = self._rows.thresholds(shortcuts, scorer) if self._rows else self._source.cuts(items, shortcuts, scorer)
        if items.need == Need.BEST_CUTS:
            scorer.saw_shortlist = True
        if self._counts:
            listed, (n_values, n_cuts) = cuts.node * scorer.width + cuts.feature, cuts.counts()
            self._counts.n_values[listed], self._counts.log_tried[listed] = n_values, np.log(np.maximum(n_cuts, 1))
            if len(grouped := scorer.plan.categorical[cuts.feature].nonzero()[0]):
                self._counts.log_tried[listed[grouped]] = _log_subsets(n_values[grouped])
        for block in cuts.blocks:
            if len(block.owner):
                self._score(scorer.of_cuts(cuts, block, False, scorer.factor), block.branches)
        if self._tries_known_or_not:
            self._enter_known_or_not(cuts, scorer.factor)

    def _enter_known_or_not_by_value(self) -> None:
        table = self.by_value()
        if np.count_nonzero(table.missing_rows):
            known = np.add.reduceat(np.column_stack([table.sums, table.rows]), table.start[:-1])
            missing = np.column_stack([table.missing, table.missing_rows])
            self._enter_known_or_not(Cuts(table.node, table.feature, known, missing, lambda: table.start[:0], ()), None)

    def _enter_known_or_not(self, cuts: Cuts, factor: Floats | None) -> None:
        self._tries_known_or_not = False
        if not len(some := cuts.missing[:, -1].nonzero()[0] if cuts.with_gaps is None else cuts.with_gaps):
            return
        node, feature, first = cuts.node, cuts.feature, np.zeros(len(some), np.int64)
        known, missing = cuts.known.T.take(some, 1), cuts.missing.T.take(some, 1)
        if factor is not None:
            known[:-1] *= factor[node[some]]
            missing[:-1] *= factor[node[some]]
        item = (node * self._scorer.width + feature).take(some)
        by_rows = self._rows.known_or_not(some) if self._rows else None
        candidates = Tallies(item, self.categorical, known[None], known, missing, first, first + 1, by_rows)
        self._score(candidates, lambda won: ValueBranches.all_alike(len(won)))

    def _typical(self) -> Ints:
        """The position within each item of its typical value, by weight."""
        table = self.by_value()
        if self._scorer.factor is not None:
            table = table._replace(rows=self.criterion.weight(table.sums))
        return table.typical(self.categorical)

    def _enter_ordered(self, order: Ints, some: Ints | None) -> None:
        table, scorer = self.by_value(), self._scorer
        order = np.array(order, np.int64)
        some = np.arange(len(table.node)) if some is None else np.array(some, np.int64)
        is_shaped = order.shape == table.values.shape and some.ndim == 1
        if not (is_shaped and _is_order(table.start, order, some, np.zeros(len(order), bool))):
            raise StrategyError("its order must permute the values within each item")
        if scorer.plan.false_first is not None:
            order = np.where(scorer.plan.false_first[table.feature[owners(table.start)]], np.arange(len(order)), order)
        cuts = cuts_of(table, order, some)
        (block,) = cuts.blocks
        if not len(block.owner):
            return
        owner, candidates = block.owner, scorer.of_cuts(cuts, block, True, None)
        if self._rows or self.missing.imputes:
            after = table.start[owner] + 1 + np.arange(len(owner)) - owner.searchsorted(owner)
            if self._rows:
                candidates = candidates._replace(by_rows=self._rows.cuts(owner, after, order))
            if self.missing.imputes:
                place = order.argsort()[table.start[:-1] + self._typical()]
                candidates = candidates._replace(typical=(place[owner] >= after) * 1)
        if self._counts:
            self._counts.log_tried[self._item[some]] = _log_subsets(lengths(table.start)[some])
        self._score(candidates, block.branches)

    def _enter_cuts_at(self, owner: Ints, cut: Floats) -> None:
        table, scorer = self.by_value(), self._scorer
        is_sound = owner.shape == cut.shape == (len(cut),) and ((owner >= 0) & (owner < len(table.node))).all()
        if self.categorical or not is_sound or np.isnan(cut).any():
            raise StrategyError("CutsAt takes items of ordered features, and a number for each")
        inside = (table.values[table.start[owner]] <= cut) & (cut < table.values[table.start[owner + 1] - 1])
        order = inside.nonzero()[0][owner[inside].argsort(kind="stable")]
        if not len(order):
            return
        owner, cut = owner[order], cut[order]
        # Complex numbers sort by their real part first, so this finds each cut among its own item's values.
        after = _pairs(owners(table.start), table.values).searchsorted(_pairs(owner, cut), "right")
        is_first = np.zeros(len(table.values), bool)  # The values between two cuts are added up beforehand.
        is_first[table.start[:-1]] = is_first[after] = True
        first = is_first.nonzero()[0]
        sums, rows = np.add.reduceat(table.sums, first), np.add.reduceat(table.rows, first)
        pooled = table._replace(start=first.searchsorted(table.start), sums=sums, rows=rows)
        cuts = cuts_of(pooled)
        (block,), at = cuts.blocks, first.searchsorted(after) - owner - 1
        by_rows = self._rows.cuts(owner, after) if self._rows else None
        given = block._replace(owner=owner, tallies=block.tallies.take(at, axis=2), by_rows=by_rows)
        is_number = np.array([feature.kind is Kind.NUMBER for feature in self.features])[table.feature[owner], None]
        as_given, around = np.column_stack([cut, cut * np.nan]), table.values[after[:, None] + AROUND_CUT]
        between, tried = np.where(is_number, as_given, around), np.log(np.bincount(owner)[owner])
        self._score(scorer.of_cuts(cuts, given, False, None), lambda won: ValueBranches.of_cuts(between[won]), tried)

    def _enter_groupings(self, proposal: Groupings) -> None:
        if not len(proposal.item):
            return
        table, floats = self.by_value(), proposal.missing is not None and self.missing.floats
        grouped = Grouped.checked(table, proposal, self.categorical, self._scorer.plan.false_first)
        owner, start, branch, sides = grouped.owner, grouped.start, grouped.branch, grouped.sides
        placed, typical, shape = None, None, 2 * sides
        if floats:
            placed, self._tries_known_or_not = np.asarray(proposal.missing), False
            shape += (placed == sides) & (table.missing_rows[owner] > 0)  # Missing values get a branch of their own.
        if self.missing.imputes:
            typical = branch[start[:-1] + self._typical()[owner]]
        tried = np.log(np.bincount(owner)[owner]) if proposal.log_tried is None else np.asarray(proposal.log_tried)
        gaps = np.vstack([table.missing.T, table.missing_rows]) if np.count_nonzero(table.missing_rows) else None
        for some, branches in grouped.blocks(shape):
            own = owner[some]
            missing = None if gaps is None else gaps.take(own, 1)
            own_typical, own_placed = (None if given is None else given[some] for given in (typical, placed))
            by_rows = self._rows.groupings(own, start[some], branch, len(branches)) if self._rows else None
            known = branches.sum(axis=0)
            candidates = Tallies(
                self._item[own], self.categorical, branches, known, missing, own_typical, own_placed, by_rows
            )
            self._score(candidates, functools.partial(grouped.branches, some), tried[some])


def _log_subsets(n_values: Ints) -> Floats:
    """The logarithm of the number of ways to part values in two. The best cut in their order is as good as any."""
    free = np.maximum(n_values - 1.0, 1)
    return free * np.log(2) + np.log1p(-(2**-free))  # type: ignore[no-any-return]


def _pairs(first: Ints, second: Floats) -> Array:
    return np.column_stack([first, second]).view(complex)[:, 0]


class _NothingVaries(BaseException):
    """Ends a batch whose items all have one value, so that no splitter has to handle an empty table."""


@lean
def _is_order(start: Ints, order: Ints, some: Ints, seen: Ints) -> bool:
    """Whether `order` permutes the places within each item, and `some` are items, which ascend."""
    for item in range(len(start) - 1):
        for place in order[start[item] : start[item + 1]]:
            if not start[item] <= place < start[item + 1] or seen[place]:
                return False
            seen[place] = True
    are_items = True
    for at in range(len(some)):
        are_items &= (some[at - 1] if at else -1) < some[at] < len(start) - 1
    return are_items
