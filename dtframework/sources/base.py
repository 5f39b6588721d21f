"""The interface between the engine and the rows."""

import abc
import enum
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from dtframework.arrays import Bools, Floats, Ints, inner, lean, lengths, offsets, select
from dtframework.criteria.base import ImpurityCriterion
from dtframework.nodes.routing import Router
from dtframework.nodes.rowwise import RowGroups
from dtframework.nodes.splits import SplitTable
from dtframework.nodes.totals import Totals
from dtframework.splitters.base import ValueSums
from dtframework.support.tolerance import TIE

T = TypeVar("T")
AROUND_CUT = np.array([-1, 0])
"""Added to a column of the first places to the right of some cuts, it gives the places on either side of them."""


class Need(enum.IntEnum):
    """What will be asked about some items, from least to most. A source sizes and mixes its batches by it."""

    BEST_CUTS = 0
    """Only the cuts that `Shortcuts.has_shortlist` leaves. For categories those are the two groups that `Subsets`
    would choose, so `Source.map` may put them in a batch of ordered items."""
    CUTS = 1
    SUMS = 2
    """Sums by value, whose `values` will only be indexed, so that a source may put off looking them up."""
    VALUES = 3
    """Anything."""


class Items(NamedTuple):
    """Some `features`, all `categorical` or all not, in some `nodes`. Both ascend.

    `wanted`, `(all nodes, all features)`, says which of those items count; None for all.
    """

    nodes: Ints
    features: Ints
    categorical: bool
    wanted: Bools | None = None
    need: Need = Need.VALUES


class Splits(NamedTuple):
    """The splits chosen for some nodes: `node[i]` has split `i` of `table`, and branches `start[i]:start[i + 1]`."""

    node: Ints
    table: SplitTable
    start: Ints


class RowScores(NamedTuple):
    """Some candidates, to be judged from their rows. Both functions take positions and one place for missing rows.

    Attributes:
        positions: The candidates, as the functions number them.
        score: Gives their scores.
        estimate: Gives `(n, branches)` the last output of each branch that takes known values.
    """

    positions: Ints
    score: Callable[[Ints, int], Floats]
    estimate: Callable[[Ints, int], Floats]

    def take(self, some: Ints, axis: int = -1) -> "RowScores":
        """Some of the candidates."""
        return self._replace(positions=self.positions.take(some, axis))

    def placed(self, placement: Ints | int) -> Floats:
        """The scores, given one placement of missing rows for all candidates or one for each."""
        return self._by_placement(self.score, placement, np.empty(len(self.positions)))

    def estimates(self, placement: Ints | int, n_known: int) -> Floats:
        """Likewise, what the `n_known` branches of known values would predict."""
        return self._by_placement(self.estimate, placement, np.empty((len(self.positions), n_known)))

    def _by_placement(self, function: Callable[[Ints, int], Floats], placement: Ints | int, result: Floats) -> Floats:
        each = np.broadcast_to(placement, self.positions.shape)
        for branch in np.unique(placement).tolist() if len(result) else ():
            result[each == branch] = function(self.positions[each == branch], branch)
        return result


class ValueBranches(NamedTuple):
    """Where some candidates send known values. Candidate `i` gives `values[start[i]:start[i + 1]]` a `branch` each.

    The values ascend. On an ordered feature only those next to a cut are needed, and a cut between a number and NaN
    is at that very number. A candidate that lists no values has one branch for them all.
    """

    start: Ints
    values: Floats
    branch: Ints

    @classmethod
    def all_alike(cls, count: int) -> "ValueBranches":
        """For candidates that only part known values from missing ones."""
        return cls(np.zeros(count + 1, np.int64), np.empty(0), np.empty(0, np.int64))

    @classmethod
    def of_cuts(cls, between: Floats) -> "ValueBranches":
        """From `(cuts, 2)` values on either side."""
        return cls(np.arange(0, between.size + 1, 2), between.ravel(), np.arange(between.size) & 1)

    @classmethod
    def join(cls, parts: Sequence["ValueBranches"]) -> "ValueBranches":
        """The candidates of several, one after another."""
        starts, values, branch = zip(*parts, strict=True)
        return cls(offsets(np.concatenate(list(map(lengths, starts)))), np.concatenate(values), np.concatenate(branch))

    def take(self, some: Ints) -> "ValueBranches":
        """Some of the candidates, which ascend."""
        if len(some) == len(self.start) - 1:
            return self
        start, flat = select(self.start, some)
        return ValueBranches(start, self.values[flat], self.branch[flat])


class Block(NamedTuple):
    """Some cuts, in order of item and then of value.

    Attributes:
        owner: Each cut's item, as a position in `Cuts`.
        tallies: `(3, statistics + 1, cuts)` of the rows to the left, those to the right, and both together.
            The cuts come last so that a criterion's NumPy runs along long vectors.
        branches: Gives the values around the cuts at some positions in the block.
        by_rows: Their scores, for a criterion that needs the rows.
    """

    owner: Ints
    tallies: Floats
    branches: Callable[[Ints], ValueBranches]
    by_rows: RowScores | None = None


class Cuts(NamedTuple):
    """The cuts of some items. An item may be left out if neither a cut nor being missing can win for it.

    Attributes:
        node: Each item's node.
        feature: Each item's feature.
        known: `(items, statistics + 1)` the tally of the rows that have a value.
        missing: The same of those that have none.
        counts: Gives `(2, items)`: the number of distinct values, and of cuts that meet the size limit.
        blocks: The cuts. They are scored as they come, so a source may use one block's scores to choose the next.
        with_gaps: The items for which known against missing values could win. By default, all that have both.
    """

    node: Ints
    feature: Ints
    known: Floats
    missing: Floats
    counts: Callable[[], Ints]
    blocks: Iterable[Block]
    with_gaps: Ints | None = None


class OrderedRows(NamedTuple):
    """The rows of the items that `Source.splittable` gives, in the same order.

    Attributes:
        node: Each item's node.
        feature: Its feature.
        rows: A group for each item, in the order of its values, with the missing ones last.
        rank: Each row's position, were its group sorted by target.
        known_end: Where each item's missing values begin.
        item: The item of each cut.
        cut: The position in `rows` of the first row to its right.
        sizes: Gives the number of observations that each row stands for.
        tallied: `tallied(item, cut, least)` gives some of the cuts as `Source.cuts` would, where `least` is the
            fewest rows that a side of each item may hold.
    """

    node: Ints
    feature: Ints
    rows: RowGroups
    rank: Ints
    known_end: Ints
    item: Ints
    cut: Ints
    sizes: Callable[[], Floats]
    tallied: Callable[[Ints, Ints, Floats], Cuts]


class Shortcuts(NamedTuple):
    """What the strategies have declared, which lets a source leave out cuts that cannot win. The default is nothing.

    Attributes:
        quadratic: Cuts rank as the fall in the squared error of the target, or of the second of two classes, does.
        terms: The criterion, if its impurity is a sum of one `term` for each class.
        square_term: That term is the square, as Gini's is, so cuts rank as the fall in the classes' squared errors.
        bounds: Adding rows to a branch never raises the score.
        fixed: Missing values are placed in the same ways at every cut of an item.
        either_side: Those ways are the two sides of the cut.
        apart: Those ways are not on either side: they are left out, or get a branch of their own.
        known_or_not: Being missing is a split of its own.
        every_feature: Each item needs its own best cut, and not only each node.
        subsets_up_to: As the categorical splitter declares.
    """

    quadratic: bool = False
    terms: ImpurityCriterion | None = None
    square_term: bool = False
    bounds: bool = False
    fixed: bool = False
    either_side: bool = False
    apart: bool = False
    known_or_not: bool = False
    every_feature: bool = False
    subsets_up_to: int = 0

    @property
    def has_shortlist(self) -> bool:
        """Whether running sums can tell the best cuts."""
        return self.quadratic or self.terms is not None


class Scorer(Protocol):
    """What a source may ask the engine while it lists cuts."""

    def least_on_each_side(self, known: Floats) -> Floats | None:
        """The fewest rows that a side may hold, for items with `known` rows; None if there is no limit."""

    def reopen(self, node: Ints, feature: Ints) -> None:
        """Leave some items that need only their `BEST_CUTS` unanswered. They are asked about again, for more."""

    def promising(self, cuts: Cuts, checkpoints: Iterable[Block]) -> tuple[Bools, Bools]:
        """Given `Shortcuts.bounds`: which checkpoints could win, and which could have a winner before the next."""

    def scores(self, cuts: Cuts, block: Block, by_rules: bool) -> Floats:
        """What some cuts would score, with or without the rules that reject some. It may change their tallies."""

    def bar(self, cuts: Cuts, best: Floats) -> Floats:
        """For each item, the score that a cut needs to win, once the items have cuts that score `best`."""


class Source(abc.ABC):
    """The rows of some nodes, which are known by their position. Every answer adds up across chunks of rows.

    The engine calls `summarise`, then `keep`. It then asks about the nodes that are kept, and ends with `partition`.
    A new source needs only the six abstract methods. The others have defaults that it may replace for speed.
    """

    @abc.abstractmethod
    def summarise(self, centre: Floats | None = None) -> Totals:
        """Each node's totals. A centred criterion's sums, here and later, are about `centre` or else the mean."""

    @abc.abstractmethod
    def keep(self, nodes: Ints) -> None:
        """Forget all but these nodes, which ascend, and number them from 0."""

    @abc.abstractmethod
    def by_value(self, items: Items) -> ValueSums:
        """The sums by value of some items. Here an item may have no value, or be left out if its node has no rows."""

    @abc.abstractmethod
    def branch_weights(self, splits: Splits) -> Floats:
        """The weight that each branch takes of the rows that have a value."""

    @abc.abstractmethod
    def by_branch(self, splits: Splits, slot: Ints) -> "Source":
        """The same nodes for `by_value`, where the statistics are now the weight in each `slot[branch]`.

        Rows without a value, and those of a branch with slot -1, add nothing.
        """

    @abc.abstractmethod
    def partition(self, splits: Splits, router: Router) -> "Source":
        """The children of the nodes that are split, a node for each branch. It follows `branch_weights`."""

    def ordered_rows(self, items: Items) -> OrderedRows:
        """The rows of some items: the one answer that is no sum. Only a criterion that needs the rows asks for it."""
        raise NotImplementedError

    def portions(self) -> Sequence[tuple["Source", slice]]:
        """A new source's nodes in as many ranges as it takes to bound memory, each with a source of its own."""
        return [(self, slice(None))]

    def map(self, task: Callable[[Items], T], requests: Sequence[Items]) -> list[T]:
        """Run a task on batches that together make up the requests. Only those may be asked about."""
        return [task(items) for items in requests]

    def splittable(self, items: Items) -> ValueSums:
        """As `by_value`, for just the items that have two values, counting missing as one."""
        table = self.by_value(items)
        kept = (lengths(table.start) + (table.missing_rows > 0) > 1).nonzero()[0]
        start, flat = select(table.start, kept)
        by_item = {name: getattr(table, name)[kept] for name in ("node", "feature", "missing", "missing_rows")}
        return ValueSums(
            start=start, values=table.values[flat], sums=table.sums[flat], rows=table.rows[flat], **by_item
        )

    def cuts(self, items: Items, shortcuts: Shortcuts, scorer: Scorer) -> Cuts:
        """The cuts of ordered items. By default all of them, from their sums by value."""
        table = self.splittable(items)
        cuts = cuts_of(table)

        def counts() -> Ints:
            ((owner, tallies, *_),), least = cuts.blocks, scorer.least_on_each_side(cuts.known[:, -1])
            legal = owner if least is None else owner[tallies[:2, -1].min(axis=0) >= least.take(owner)]
            return np.array([lengths(table.start), np.bincount(legal, minlength=len(table.node))])

        return cuts._replace(counts=counts)

    def varies(self, requests: Sequence[Items], shape: tuple[int, int]) -> Bools:
        """`(nodes, features)` which of the requested items have two values, counting missing as one."""
        result = np.zeros(shape, bool)
        for node, feature in self.map(lambda items: self.splittable(items)[:2], requests):
            result[node, feature] = True
        return result


def cuts_of(table: ValueSums, order: Ints | None = None, some: Ints | None = None) -> Cuts:
    """In one block, every cut of a table's items, or of `some`. Categories are cut in an `order` of their places."""
    sums, rows, start = np.ascontiguousarray(table.sums), np.ascontiguousarray(table.rows), table.start
    places, some = np.arange(len(rows)) if order is None else order, np.arange(len(start) - 1) if some is None else some
    n_cuts, width = lengths(start)[some] - 1, sums.shape[1] + 1
    owner, after, known = some.repeat(n_cuts), np.empty(n_cuts.sum(), np.int64), np.empty((len(start) - 1, width))
    _running_sums(start, sums, rows, places, some, known, after, tallies := np.empty((3, width, len(owner))))

    def branches(at: Ints) -> ValueBranches:
        if order is None:
            return ValueBranches.of_cuts(table.values[after[at, None] + AROUND_CUT])
        own_start, flat = select(start, owner[at])
        place = np.empty(len(order), np.int64)
        place[order] = np.arange(len(order))
        is_right = place[flat] >= after[at].repeat(lengths(own_start))
        return ValueBranches(own_start, table.values[flat], is_right.astype(np.int64))

    missing = np.concatenate([table.missing, table.missing_rows[:, None]], axis=1)
    block = Block(owner, tallies, branches)
    return Cuts(table.node, table.feature, known, missing, lambda: np.array([lengths(start)] * 2), [block])


@inner
def difference(total: float, part: float) -> float:
    """A difference of sums, in which mere rounding is 0: a criterion must never see a count of -1e-16."""
    rest = total - part
    return rest if abs(rest) > TIE * abs(total) else 0.0


@lean
def _running_sums(
    start: Ints, sums: Floats, rows: Floats, order: Ints, some: Ints, known: Floats, after: Ints, tallies: Floats
) -> None:
    """Fill the last three arguments. `after` is the first place to the right of each cut."""
    width, first_cut = sums.shape[1] + 1, 0
    for item in some:
        first, cuts = start[item], start[item + 1] - start[item] - 1
        for cut in range(cuts):
            after[first_cut + cut] = first + cut + 1
        for column in range(width):
            total = 0.0
            for cut in range(cuts + 1):
                value = order[first + cut]
                total += sums[value, column] if column < width - 1 else rows[value]
                if cut < cuts:
                    tallies[0, column, first_cut + cut] = total
            known[item, column] = total
            for cut in range(first_cut, first_cut + cuts):
                tallies[1, column, cut], tallies[2, column, cut] = difference(total, tallies[0, column, cut]), total
        first_cut += cuts
