"""Finding the best cuts of rows in parts: sum by interval, bound what each could hold, and refine only the hopeful.

Two bounds need a concave criterion. Leaving an interval's rows out of both sides can only raise the score. And the
score is convex in the left side's sums, so it is highest at a corner of any box that holds them all. The parts say
how far their running sums stray from the node's own proportions, which makes that box narrow.
"""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from dtframework.arrays import Array, Bools, Floats, Ints, lengths, offsets, owners
from dtframework.data.parts import add_arrays
from dtframework.nodes.measure import NodeMeasure
from dtframework.sources.base import Block, Cuts, Items, Scorer, Shortcuts, ValueBranches, cuts_of
from dtframework.sources.ranges import Edges, Intervals, OrderedItems, Ranges, ascending
from dtframework.splitters.base import ValueSums

EDGES = (16, 1 << 12)
"""The fewest and the most edges that divide a range in one round. Without a bound, it is always the most."""

_CHEAP_EDGES = 1 << 13  # In a round. Fewer would not make it any quicker.
_MOST_SUMS = 1 << 21  # In the answer of one round.
_MOST_CORNERED_CLASSES = 5  # A box has two corners to the power of that.

Ask = Callable[[Callable[[OrderedItems], Any], Callable[[Any], Any]], Any]


class _Stretches(NamedTuple):
    """The values from `low` to `high` of some items, with the tallies of those rows, the ones below and those above."""

    item: Ints
    low: Floats
    high: Floats
    tally: Floats
    before: Floats
    after: Floats

    def take(self, some: Array | slice) -> "_Stretches":
        return _Stretches._make(field[some] for field in self)


class _Found(NamedTuple):
    """Cuts between the values `low` and `high`, with the tallies on either side and their scores."""

    item: Ints
    low: Floats
    high: Floats
    left: Floats
    right: Floats
    score: Floats


class IntervalSearch:
    """The search of some ordered items. `ask(question, add)` gives the sum of the parts' answers.

    Attributes:
        places: Those of the items that have a known value, as `ranges` numbers them.
    """

    def __init__(self, ask: Ask, items: Items, shortcuts: Shortcuts, scorer: Scorer) -> None:
        self._ask, self._shortcuts, self._scorer = ask, shortcuts, scorer
        known, missing = ask(OrderedItems.totals, add_arrays)
        self.places: Ints = (known[:, -1] > 0).nonzero()[0]
        node, feature = np.divmod(self.places, len(items.features))
        known, missing = known[self.places], missing[self.places]
        self._cuts = Cuts(items.nodes[node], items.features[feature], known, missing, lambda: node[:0], ())

    def cuts(self, sums: Floats, measure: NodeMeasure, has_classes: bool) -> Cuts:
        """The cuts that could win, given each node's `sums`. Their `counts` are left for the caller to supply."""
        cuts, shortcuts = self._cuts, self._shortcuts
        is_few = measure.default_statistics and has_classes and sums.shape[1] <= _MOST_CORNERED_CLASSES
        has_box = shortcuts.quadratic or (shortcuts.bounds and is_few)
        self._box = _Box(sums.take(cuts.node, axis=0), has_classes, has_box)
        self._is_bounded = (shortcuts.bounds or has_box) & (shortcuts.fixed | (cuts.missing[:, -1] == 0))

        item, inf, zeros = np.arange(len(cuts.node)), np.full(len(cuts.node), np.inf), np.zeros(cuts.known.shape)
        pending, best = [_Stretches(item, -inf, inf, cuts.known, zeros, zeros)], -inf  # Each item's whole range.
        found = _Found(item[:0], inf[:0], inf[:0], zeros[:0], zeros[:0], inf[:0])
        while pending:
            if not len((ranges := pending.pop()).item):
                continue
            most = int(np.clip(_CHEAP_EDGES // len(ranges.item), *EDGES))
            most = most if self._is_bounded[ranges.item].any() else EDGES[1]
            size = (np.minimum(ranges.tally[:, -1] + 1, most) * ranges.tally.shape[1]).cumsum()
            count = max(int(size.searchsorted(_MOST_SUMS)), 1)
            pending.append(ranges.take(slice(count, None)))
            intervals, swings, new = self._divided(ranges.take(slice(count)), most)
            np.maximum.at(best, new.item, new.score)
            bar = self._scorer.bar(cuts, best)
            found = _Found._make(map(np.concatenate, zip(found, new, strict=True)))
            is_close = (found.score >= bar[found.item]) & (found.score > -np.inf)
            found = _Found._make(field[is_close] for field in found)
            pending.append(intervals.take(self._hopeful(intervals, swings, bar)))

        order = ascending(found.item, found.low)[0]
        between = np.column_stack([found.low[order], found.high[order]])
        block = self._block(found.item[order], found.left[order], found.right[order])
        return cuts._replace(blocks=[block._replace(branches=lambda at: ValueBranches.of_cuts(between[at]))])

    def _divided(self, ranges: _Stretches, most: int) -> tuple[_Stretches, Floats, _Found]:
        """Two rounds: the intervals of some ranges that hold rows, their swings, and the cuts between them."""
        asked, count = Ranges(self.places[ranges.item], ranges.low, ranges.high), len(ranges.item)
        start, values = self._ask(lambda part: part.sample(asked, most), functools.partial(Edges.union, most))
        # The highest value gets an interval of its own, as the lowest has. So every other has rows on both sides.
        owner = np.append(owners(start), np.arange(count))
        edges = Edges.of(count, owner, np.append(values, np.nextafter(values[start[1:] - 1], -np.inf)))
        directions = self._box.directions[ranges.item]
        answer: Intervals = self._ask(lambda part: part.intervals(asked, edges, directions), Intervals.add)

        used = (answer.low <= answer.high).nonzero()[0]
        owner, tally, low, high = owners(edges.start)[used], answer.tally[used], answer.low[used], answer.high[used]
        # Each interval stands for one value, so that the ordinary code gives the tallies on either side of each cut.
        start, blank = offsets(np.bincount(owner, minlength=count)), ranges.tally
        table = ValueSums(ranges.item, ranges.item, start, low, tally[:, :-1], tally[:, -1], blank, blank[:, -1])
        (inner,) = cuts_of(table).blocks
        before, after, cut = ranges.before[owner], ranges.after[owner], (lengths(owner) == 0).nonzero()[0]
        before[cut + 1] += inner.tallies[0].T
        after[cut] += inner.tallies[1].T
        item = ranges.item[owner]
        score = self._scores(item[cut], before[cut + 1], after[cut], by_rules=True)
        found = _Found(item[cut], high[cut], low[cut + 1], before[cut + 1], after[cut], score)
        return _Stretches(item, low, high, tally, before, after), answer.swings[:, used], found

    def _hopeful(self, intervals: _Stretches, swings: Floats, bar: Floats) -> Bools:
        """Which intervals could have a cut inside that reaches its item's `bar`."""
        hopeful = intervals.low < intervals.high
        some = (hopeful & self._is_bounded[intervals.item]).nonzero()[0]
        if self._shortcuts.bounds:
            item, *_, before, after = intervals.take(some)
            hopeful[some] = self._scores(item, before, after, by_rules=False) >= bar[item]
            some = some[hopeful[some]]
        if self._box.directions.shape[1]:
            boxed, reaches = intervals.take(some), np.zeros(len(some), bool)
            for left, right, is_sound in self._box.corners(boxed, swings[:, some]):
                reaches |= ~is_sound
                at = (~reaches).nonzero()[0]
                reaches[at] = self._scores(boxed.item[at], left[at], right[at], by_rules=False) >= bar[boxed.item[at]]
            hopeful[some] = reaches
        return hopeful

    def _block(self, item: Ints, left: Floats, right: Floats) -> Block:
        tallies = np.array([left.T, right.T, self._cuts.known.T.take(item, axis=1)])
        return Block(item, tallies, lambda at: ValueBranches.all_alike(len(at)))

    def _scores(self, item: Ints, left: Floats, right: Floats, by_rules: bool) -> Floats:
        return self._scorer.scores(self._cuts, self._block(item, left, right), by_rules) if len(item) else np.empty(0)


class _Box:
    """Coordinates for the default statistics in which an interval's running sums fill a narrow box.

    One is the weight. The others are `directions`: how far the sum of the target, or the weight of each class but the
    first, exceeds its share of the weight. There are none where no box is wanted.
    """

    def __init__(self, sums: Floats, has_classes: bool, is_wanted: bool) -> None:
        width, self._has_classes = sums.shape[1], has_classes
        self._weigh = np.ones(width) if has_classes else np.eye(width)[0]
        self._moved = slice(1, 1 if not is_wanted else width if has_classes else 2)
        self._share = sums[:, self._moved] / (sums @ self._weigh)[:, None] if is_wanted else sums[:, :0]
        self.directions = np.ascontiguousarray(np.eye(width)[self._moved] - self._share[..., None] * self._weigh)

    def corners(self, intervals: _Stretches, swings: Floats) -> Iterator[tuple[Floats, Floats, Bools]]:
        """For each corner, the tallies on the left and the right, and whether real rows could have such sums."""
        share, whole = self._share[intervals.item], intervals.tally[:, :-1]
        for weight, *ends in itertools.product((0, 1), repeat=1 + share.shape[1]):
            moved = np.zeros(whole.shape)
            moved[:, 0] = weight * (whole @ self._weigh)
            moved[:, self._moved] = share * moved[:, :1] + np.where(ends, swings[1], swings[0])
            if self._has_classes:
                moved[:, 0] -= moved[:, 1:].sum(axis=1)
            left, right = intervals.before.copy(), intervals.after.copy()
            left[:, :-1] += moved
            right[:, :-1] += whole - moved
            if self._has_classes:
                yield left, right, np.minimum(left, right).min(axis=1) >= 0
                continue
            # It does not matter which side has the squares, so long as neither has a negative variance.
            needed = [side[:, 1] ** 2 / side[:, 0] for side in (left, right)]
            spare = (left[:, 2] + right[:, 2] - needed[0] - needed[1]) / 2
            left[:, 2], right[:, 2] = needed[0] + spare, needed[1] + spare
            yield left, right, spare > 0
