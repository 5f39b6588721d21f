"""Turning a splitter's proposals for some items into blocks of candidates, and the winners into splits."""

from typing import NamedTuple

import numpy as np

from dtframework.arrays import Bools, Floats, Ints, lengths, offsets, owners, ranges, select
from dtframework.data import Feature, Kind
from dtframework.engine import scan
from dtframework.engine.judge import Judge
from dtframework.engine.level import Level
from dtframework.engine.scan import Entries, Items
from dtframework.errors import StrategyError, blame
from dtframework.nodes.splits import STOP, SplitTable
from dtframework.splitters.base import EveryCut, Groupings, ValueSums

_GROUPED, _ALONE = -1, -2
_TIME_STEPS = (1, 1e3, 1e6, 6e7, 3.6e9, 8.64e10)


class Splits(NamedTuple):
    """The best splits of some items. `heavier` marks those where unseen categories follow the heavier side."""

    node: Ints
    table: SplitTable
    n_branches: Ints
    placement: Ints
    heavier: Bools


class Contest:
    """The candidates of some items, of which `judge` keeps the best.

    An item's best is `cut[i]`: a cell position, `_GROUPED` (see `branch`, by value), or `_ALONE` (known or not).
    """

    def __init__(self, level: Level, items: Items, scale: Floats, categorical: bool, detailed: bool) -> None:
        self.level, self.items, self.categorical = level, items, categorical
        self.judge = Judge(level.plan, items, scale, categorical, detailed, level.weight / level.plan.weight)
        self.cut = np.empty(len(items.node), np.int64)
        self.log_tried = np.zeros(len(items.node))
        self.n_values: Ints = np.ones(len(items.node), np.int64)
        self._table: ValueSums | None = None
        self._floated = False

    def by_value(self) -> ValueSums:
        """The items' sums by value."""
        if self._table is None:
            self._table = self.level.by_value(self.items)
            self.n_values, self.branch = lengths(self._table.start), np.zeros(len(self._table.values), np.int64)
        return self._table

    def enter(self, proposal: EveryCut | Groupings) -> None:
        """Score all candidates of a proposal."""
        if isinstance(proposal, Groupings):
            self._enter_groupings(proposal)
        elif not isinstance(proposal, EveryCut):
            raise StrategyError(f"it proposed {proposal!r}, which is neither EveryCut nor Groupings")
        elif (proposal.order is not None) != self.categorical:
            raise StrategyError("EveryCut takes an order for categories, and for them only")
        elif proposal.order is None:
            self.enter_thresholds()
        else:
            self._enter_ordered(proposal.order, proposal.items)

    def finish(self) -> None:
        """Try being missing as the split, and let go of the sums."""
        if self.judge.has_gaps and self.level.plan.policy.splits_on_missing and not self._floated:
            item = self.judge.gaps.nonzero()[0]
            known, typical = self.items.known.T.take(item, 1), np.zeros(len(item), np.int64)
            self.cut[item[self.judge.consider(item, known[None], known, typical, typical + 1)]] = _ALONE
        if self._table is not None:
            self._table = self._table._replace(sums=np.empty((0, 0)), rows=np.empty(0))

    def enter_cuts(self, item: Ints, cuts: Ints) -> None:
        """Score these cuts of the items' cells, which ascend by item and position."""
        best = self._walk(self.level.entries, self.items, item, cuts, None)
        self.cut[item.take(best)] = cuts.take(best)

    def enter_thresholds(self, some: Ints | None = None) -> None:
        """Score the cuts of all items, or of some, but for those inside a stretch of one class."""
        level, plan = self.level, self.level.plan
        items, at = (self.items, slice(None)) if some is None else (self.items.take(some), some)
        start, ends = level.runs(items)
        skip = (~self.judge.gaps[at] | plan.policy.fixed) & (plan.may_skip and plan.counts_classes)
        item, cuts, legal = scan.choose_cuts(level.entries, items, start, ends, self.judge.least_side[at], skip)
        self.n_values[at], self.log_tried[at] = lengths(start), np.log(np.maximum(legal, 1))
        self.enter_cuts(item if some is None else some.take(item), cuts)

    def _enter_ordered(self, order: Ints, some: Ints | None) -> None:
        """Cuts of reordered categories: the same walk, with each category standing in as one entry."""
        table = self.by_value()
        some = np.arange(len(table.node)) if some is None else np.asarray(some, np.int64)
        place = np.full(len(table.values), -1)
        place[order] = np.arange(len(place))
        owner = owners(table.start)
        if place.min() < 0 or order.min() < 0 or (owner[order] != owner).any() or (some < 0).any():
            raise StrategyError("its order must permute the values within each item")
        first, count = table.start[:-1], self.n_values[some] - 1
        slots = np.zeros(len(place), np.int32)
        entries = Entries(order.astype(np.uint64), slots, np.ascontiguousarray(table.sums), table.rows.copy(), 0.0)
        item, cuts = some.repeat(count), ranges(first[some] + 1, count)
        typical = place[first + self._typical()] if self.level.plan.policy.imputes else None
        best = self._walk(entries, self.items._replace(first=first), item, cuts, typical)
        won, cut = item[best], np.full(len(first), -1)
        cut[won], self.cut[won] = cuts[best], _GROUPED
        free = self.n_values[won] - 1.0
        self.log_tried[won] = free * np.log(2) + np.log1p(-(2**-free))  # As good as trying every subset.
        np.copyto(self.branch, place >= cut[owner], where=cut[owner] >= 0)

    def _typical(self) -> Ints:
        table, plan = self.by_value(), self.level.plan
        return (table._replace(rows=plan.criterion.weight(table.sums)) if plan.is_weighted else table).typical(
            self.categorical
        )

    def _walk(self, entries: Entries, items: Items, item: Ints, cuts: Ints, mode: Ints | None) -> Ints:
        """Score cuts block by block. Returns those that were their item's best, the final ones last."""
        best = []
        for low, some, block in scan.blocks(entries, items, item, cuts):
            typical = None
            if mode is not None:
                typical = (mode[some] >= cuts[low : low + len(some)]).astype(np.int64)
            elif self.level.plan.policy.imputes:  # The median lies on the heavier side.
                sizes = self.judge.sizes(block[:2])
                typical = (sizes[:, 0] < sizes[:, 1] * (1 - 1e-12)).astype(np.int64)
            best.append(low + self.judge.consider(some, block[:2], block[2], typical))
        return best[0] if len(best) == 1 else np.concatenate([item[:0], *best])

    def _enter_groupings(self, proposal: Groupings) -> None:
        table, item, branch = self.by_value(), np.array(proposal.item, np.int64), np.array(proposal.branch, np.int64)
        if not len(item):
            return
        count = self.n_values[item]
        start = offsets(count)
        sides = self._count_branches(item, branch, start)
        placed, own = None, np.zeros(len(item), bool)
        if proposal.missing is not None and self.level.plan.policy.floats:
            placed, self._floated = np.asarray(proposal.missing), True
            own = (placed == sides) & self.judge.gaps[item]
        tried = np.log(np.bincount(item)[item]) if proposal.log_tried is None else np.asarray(proposal.log_tried)
        typical = None
        if self.level.plan.policy.imputes:
            typical = branch[start[:-1] + self._typical()[item]]
        tally, shape = np.column_stack([table.sums, table.rows]), 2 * sides + own
        order = np.lexsort((item, shape))
        for alike in np.split(order, lengths(shape[order]).nonzero()[0] + 1):
            size = int(sides[alike[0]])
            step = max(2 * scan.BLOCK // (size * tally.shape[1]), 1)
            for low in range(0, len(alike) if size + own[alike[0]] > 1 else 0, step):
                some = alike[low : low + step]
                block = np.zeros((size, tally.shape[1], len(some)))
                scan.add_groups(tally, table.start[item[some]], count[some], branch, start[some], block)
                extras = (None if given is None else given[some] for given in (typical, placed))
                best = some[self.judge.consider(item[some], block, block.sum(axis=0), *extras)]
                won = item[best]
                self.cut[won], self.log_tried[won] = _GROUPED if size > 1 else _ALONE, tried[best]
                self.branch[ranges(table.start[won], count[best])] = branch[ranges(start[best], count[best])]

    def _count_branches(self, item: Ints, branch: Ints, start: Ints) -> Ints:
        """Each candidate's number of branches, once it is safe to hand them to a kernel."""
        if branch.shape != (start[-1],) or branch.min() < 0 or item.min() < 0:
            raise StrategyError(f"it must give a branch, from 0, to each of its candidates' {start[-1]} values")
        sides: Ints = np.maximum.reduceat(branch, start[:-1]) + 1
        if (sides > lengths(start)).any():
            raise StrategyError("a candidate has more branches than values")
        first = offsets(sides)
        if not np.bincount(branch + first[:-1].repeat(lengths(start))).all():
            raise StrategyError("a candidate leaves a branch without any value")
        if not self.categorical and (lengths(branch + first[:-1].repeat(lengths(start))) < 0).any():
            raise StrategyError("on an ordered feature, each branch must be one interval of values")
        return sides

    def splits(self, won: Ints) -> list[Splits]:
        """The best splits of these items, in groups of one form."""
        cut, found = self.cut[won], []
        if not len(won):
            return []
        forms = [(0, won)] if cut.min() >= 0 else [(f, won[np.minimum(cut, 0) == f]) for f in (0, _GROUPED, _ALONE)]
        for form, some in forms:
            if len(some):
                splitter = self.level.plan.splitter(self.categorical)
                n_branches = self.judge.n_branches[some]
                table = self._table_of(form, some)
                heavier = np.zeros(len(some), bool)
                if form == _GROUPED and self.categorical and splitter.groups_categories:
                    heavier = np.maximum.reduceat(table.branches, table.start[:-1]) == 1
                found.append(Splits(self.items.node[some], table, n_branches, self.judge.placement[some], heavier))
        return found

    def _table_of(self, form: int, some: Ints) -> SplitTable:
        feature, zero = self.items.feature[some], np.zeros(len(some), np.int64)
        kind = np.full(len(some), self.categorical)
        if form == _ALONE:
            return SplitTable(feature, kind, zero, np.zeros(len(some) + 1, np.int64), np.zeros(0), zero[:0])
        if form != _GROUPED:
            low, high = self.level.value_at(self.cut[some] + np.array([[-1], [0]]), feature)
            return SplitTable(feature, kind, zero + 1, np.arange(len(some) + 1), self._place(feature, low, high), zero)
        start, flat = select(self.by_value().start, some)
        values, branch = self.by_value().values[flat], self.branch[flat]
        if self.categorical:
            return SplitTable(feature, kind, zero + STOP, start, values, branch)
        last, before = branch[start[1:] - 1], (lengths(branch) > 0).nonzero()[0]
        cuts = self._place(feature.repeat(last), values[before], values[before + 1])
        return SplitTable(feature, kind, last, offsets(last), cuts, branch[before])

    def _place(self, feature: Ints, low: Floats, high: Floats) -> Floats:
        splitter = self.level.plan.numeric_splitter
        with blame(splitter):
            cuts = np.array(splitter.place(feature, low, high), float)
            if not ((low <= cuts) & (cuts < high)).all():
                raise StrategyError("it must place each cut at or above `low`, and below `high`")
        for position, described in self.level.plan.stepped:
            at = feature == position
            cuts[at] = _round_down(described, cuts[at], low[at])
        return cuts


def _round_down(feature: Feature, cuts: Floats, low: Floats) -> Floats:
    """Move cuts to values that the feature can show: a category, or the roundest time not below `low`."""
    rounded = low
    for step in (1,) if feature.kind is Kind.ORDERED else _TIME_STEPS:
        rounded = np.where(cuts // step * step >= low, cuts // step * step, rounded)
    return rounded
