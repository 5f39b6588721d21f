"""Asking a splitter about a batch of items, and turning its proposals into candidates to score."""

import numpy as np

from dtframework.arrays import Array, Floats, Ints, lean, lengths, offsets, owners, ranges
from dtframework.data import Kind
from dtframework.engine.rows import RowBatch
from dtframework.engine.scoring import CandidateScorer, Tallies
from dtframework.errors import StrategyError, blame
from dtframework.sources.base import Cuts, Items, Shortcuts, Source, cuts_of
from dtframework.splitters.base import CutsAt, EveryCut, Groupings, ValueSums

THRESHOLD, GROUPED, KNOWN_OR_NOT = 0, 1, 2
_BLOCK = 1 << 17  # Numbers in the tallies of one block of groupings.


class BestCandidates:
    """What each item's best candidate so far is. Threads share it, but never an item.

    Attributes:
        form: `THRESHOLD`, which lies `between` two values, or at the first if the second is NaN;
            `GROUPED`, as in `groups`; or `KNOWN_OR_NOT`.
        n_values: The item's number of distinct values. Like `log_tried`, it is complete only in a detailed search.
        log_tried: The logarithm of the number of splits that the candidate was the best of.
        groups: Lists of items, each with their `start` and values, and each value's branch. An item's last counts.
    """

    def __init__(self, size: int) -> None:
        self.form, self.between = np.zeros(size, np.int8), np.empty((2, size))
        self.n_values, self.log_tried = np.zeros(size, np.int64), np.zeros(size)
        self.groups: list[tuple[Ints, Ints, Floats, Ints]] = []


class BatchSearch:
    """The search of one batch of items. It is also the `Batch` that their splitter sees."""

    def __init__(
        self, source: Source, items: Items, shortcuts: Shortcuts, scorer: CandidateScorer, best: BestCandidates
    ) -> None:
        self._source, self._items, self._shortcuts, self._scorer, self._best = source, items, shortcuts, scorer, best
        plan = scorer.plan
        self.criterion, self.features, self.missing = plan.criterion, plan.schema.features, plan.policy
        self.categorical, self.context = items.categorical, scorer.frontier.context
        self._table: ValueSums | None = None
        self._tries_known_or_not = plan.policy.splits_on_missing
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
            self._branch: Ints = np.zeros(len(table.values), np.int64)
            self._best.n_values[self._item] = lengths(table.start)
            self._best.groups.append((self._item, table.start, table.values, self._branch))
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

    def run(self) -> None:
        """Score all that the splitter proposes, and then being missing as a split of its own."""
        try:
            with blame(splitter := self._scorer.plan.splitter(self.categorical)):
                for proposal in splitter.propose(self):
                    self.enter(proposal)
                if self._tries_known_or_not:
                    self._enter_known_or_not_by_value()
        except _NothingVaries:
            return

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

    def _enter_thresholds(self) -> None:
        """A shortlist is made without asking `allows`. Where that rejects its pick, the other cuts get their turn."""
        scorer, items, shortcuts = self._scorer, self._items, self._shortcuts
        cuts = self._enter_cuts(items, shortcuts)
        if scorer.plan.rejects and (shortcuts.quadratic or shortcuts.terms):
            again = scorer.overruled.reshape(-1, scorer.width)
            if again[np.ix_(items.nodes, items.features)].any():
                if not shortcuts.every_feature:
                    again = again[:, items.features].any(axis=1, keepdims=True).repeat(scorer.width, axis=1)
                again = again.copy() if items.wanted is None else again & items.wanted
                self._enter_cuts(items._replace(wanted=again), shortcuts._replace(quadratic=False, terms=None))
        if self._tries_known_or_not:
            self._enter_known_or_not(cuts.node, cuts.feature, cuts.known, cuts.missing, scorer.factor)

    def _enter_cuts(self, items: Items, shortcuts: Shortcuts) -> Cuts:
        scorer, best = self._scorer, self._best
        cuts = self._rows.thresholds(shortcuts, scorer) if self._rows else self._source.cuts(items, shortcuts, scorer)
        if shortcuts.every_feature:
            listed, (n_values, n_cuts) = cuts.node * scorer.width + cuts.feature, cuts.counts()
            best.n_values[listed], best.log_tried[listed] = n_values, np.log(np.maximum(n_cuts, 1))
        for block in cuts.blocks:
            if len(block.owner):
                candidates = scorer.of_cuts(cuts, block, False, scorer.factor)
                won = scorer.enter(candidates)
                item = candidates.item.take(won)
                best.form[item], best.between[:, item] = THRESHOLD, block.between(won)
                if block.groups and len(some := scorer.plan.categorical.take(item % scorer.width).nonzero()[0]):
                    best.groups.append((item := item.take(some), *block.groups(won.take(some))))
                    self._won_in_order(item)
        return cuts

    def _won_in_order(self, item: Ints) -> None:
        """Note that the best of these items is a cut of their categories in some order."""
        self._best.form[item] = GROUPED
        if self._shortcuts.every_feature:
            free = self._best.n_values.take(item) - 1.0
            self._best.log_tried[item] = free * np.log(2) + np.log1p(-(2**-free))  # As good as trying every subset.

    def _enter_known_or_not_by_value(self) -> None:
        table = self.by_value()
        if table.missing_rows.any():
            known = np.add.reduceat(np.column_stack([table.sums, table.rows]), table.start[:-1])
            self._enter_known_or_not(
                table.node, table.feature, known, np.column_stack([table.missing, table.missing_rows])
            )

    def _enter_known_or_not(
        self, node: Ints, feature: Ints, known: Floats, missing: Floats, factor: Floats | None = None
    ) -> None:
        self._tries_known_or_not = False
        if not len(some := (missing[:, -1] > 0).nonzero()[0]):
            return
        known, missing, first = known.T.take(some, 1), missing.T.take(some, 1), np.zeros(len(some), np.int64)
        if factor is not None:
            known[:-1] *= factor[node[some]]
            missing[:-1] *= factor[node[some]]
        item = (node * self._scorer.width + feature).take(some)
        by_rows = self._rows.known_or_not(some) if self._rows else None
        won = self._scorer.enter(
            Tallies(item, self.categorical, known[None], known, missing, first, first + 1, by_rows)
        )
        self._best.form[item.take(won)] = KNOWN_OR_NOT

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
        cuts = cuts_of(table, order, some, np.arange(len(order)))
        (block,) = cuts.blocks
        if not len(block.owner):
            return
        if self._rows:
            after = block.between(np.arange(len(block.owner)))[1]
            block = block._replace(by_rows=self._rows.cuts(block.owner, after, order))
        candidates = scorer.of_cuts(cuts, block, True, None)
        if self.missing.imputes:
            place = order.argsort()[table.start[:-1] + self._typical()].take(block.owner)
            candidates = candidates._replace(typical=(place >= block.between(np.arange(len(place)))[1]) * 1)
        won = scorer.enter(candidates)
        item = candidates.item.take(won)
        _split_order(table.start, order, block.owner.take(won), block.between(won)[1], self._branch)
        self._won_in_order(item)

    def _enter_cuts_at(self, owner: Ints, cut: Floats) -> None:
        table, scorer, best = self.by_value(), self._scorer, self._best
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
        cuts = cuts_of(pooled, np.arange(len(first)), np.arange(len(table.node)), first)
        (block,), at = cuts.blocks, first.searchsorted(after) - owner - 1
        by_rows = self._rows.cuts(owner, after) if self._rows else None
        given = block._replace(owner=owner, tallies=block.tallies.take(at, axis=2), by_rows=by_rows)
        won = scorer.enter(scorer.of_cuts(cuts, given, False, None))
        item, is_number = self._item[owner[won]], np.array([feature.kind is Kind.NUMBER for feature in self.features])
        as_given, around = [cut[won], np.full(len(won), np.nan)], table.values.take([after[won] - 1, after[won]])
        best.between[:, item] = np.where(is_number[item % scorer.width], as_given, around)
        best.form[item], best.log_tried[item] = THRESHOLD, np.log(np.bincount(owner)[owner[won]])

    def _enter_groupings(self, proposal: Groupings) -> None:
        table, owner, branch = self.by_value(), np.array(proposal.item, np.int64), np.array(proposal.branch, np.int64)
        if not len(owner):
            return
        count, first = lengths(table.start)[owner], table.start[owner]
        start = offsets(count)
        sides = self._count_branches(owner, branch, start)
        placed, typical, own_branch = None, None, np.zeros(len(owner), bool)
        if proposal.missing is not None and self.missing.floats:
            placed, self._tries_known_or_not = np.asarray(proposal.missing), False
            own_branch = (placed == sides) & (table.missing_rows[owner] > 0)
        if self.missing.imputes:
            typical = branch[start[:-1] + self._typical()[owner]]
        tried = np.log(np.bincount(owner)[owner]) if proposal.log_tried is None else np.asarray(proposal.log_tried)
        tally = np.column_stack([table.sums, table.rows])
        gaps = np.vstack([table.missing.T, table.missing_rows]) if table.missing_rows.any() else None
        shape = 2 * sides + own_branch
        order = np.lexsort((owner, shape))
        for alike in np.split(order, lengths(shape[order]).nonzero()[0] + 1):
            size = int(sides[alike[0]])
            if size + own_branch[alike[0]] < 2:
                continue
            step = max(_BLOCK // (size * tally.shape[1]), 1)
            for some in (alike[low : low + step] for low in range(0, len(alike), step)):
                branches = np.zeros((size, tally.shape[1], len(some)))
                _add_groups(tally, first[some], count[some], branch, start[some], branches)
                missing = None if gaps is None else gaps.take(owner[some], 1)
                own_typical, own_placed = (None if given is None else given[some] for given in (typical, placed))
                by_rows = self._rows.groupings(owner[some], start[some], branch, size) if self._rows else None
                item, known = self._item[owner[some]], branches.sum(axis=0)
                won = self._scorer.enter(
                    Tallies(item, self.categorical, branches, known, missing, own_typical, own_placed, by_rows)
                )
                self._best.form[item[won]] = GROUPED if size > 1 else KNOWN_OR_NOT
                self._best.log_tried[item[won]], won = tried[some[won]], some[won]
                self._branch[ranges(first[won], count[won])] = branch[ranges(start[won], count[won])]

    def _count_branches(self, owner: Ints, branch: Ints, start: Ints) -> Ints:
        """Each candidate's number of branches, once it is safe to hand them to a kernel."""
        if branch.shape != (start[-1],) or branch.min() < 0 or owner.min() < 0:
            raise StrategyError(f"it must give a branch, from 0, to each of its candidates' {start[-1]} values")
        sides: Ints = np.maximum.reduceat(branch, start[:-1]) + 1
        if (sides > lengths(start)).any():
            raise StrategyError("a candidate has more branches than values")
        numbered = branch + offsets(sides)[owners(start)]
        if not np.bincount(numbered).all():
            raise StrategyError("a candidate leaves a branch without any value")
        if not self.categorical and (lengths(numbered) < 0).any():
            raise StrategyError("on an ordered feature, each branch must be one interval of values")
        false_first = self._scorer.plan.false_first
        if false_first is not None and branch[start[:-1]][false_first[self.by_value().feature[owner]]].any():
            raise StrategyError("on a boolean feature under a constraint, False must take branch 0")
        return sides


def _pairs(first: Ints, second: Floats) -> Array:
    return np.column_stack([first, second]).view(complex)[:, 0]


class _NothingVaries(BaseException):
    """Ends a batch whose items all have one value, so that no splitter has to handle an empty table."""


@lean
def _is_order(start: Ints, order: Ints, some: Ints, seen: Ints) -> bool:
    """Whether `order` permutes the places within each item, and `some` are items."""
    for item in range(len(start) - 1):
        for place in order[start[item] : start[item + 1]]:
            if not start[item] <= place < start[item + 1] or seen[place]:
                return False
            seen[place] = True
    are_items = True
    for item in some:
        are_items &= 0 <= item < len(start) - 1
    return are_items


@lean
def _split_order(start: Ints, order: Ints, items: Ints, cut: Ints, branch: Ints) -> None:
    """Give branch 1 to the values of each item that come at or after its `cut` in `order`, and 0 to the others."""
    for at, item in enumerate(items):
        for place in range(start[item], start[item + 1]):
            branch[order[place]] = place >= cut[at]


@lean
def _add_groups(tally: Floats, first: Ints, count: Ints, branch: Ints, branch_first: Ints, block: Floats) -> None:
    """Add up `block`, `(branches, statistics + 1, n)`, from candidates that give values a branch.

    Candidate `c` gives `tally[first[c] + v]` to `branch[branch_first[c] + v]`, for `v` below `count[c]`.
    """
    for candidate in range(len(first)):
        for value in range(count[candidate]):
            side, source = np.uint64(branch[branch_first[candidate] + value]), np.uint64(first[candidate] + value)
            for column in range(tally.shape[1]):
                block[side, column, candidate] += tally[source, column]
