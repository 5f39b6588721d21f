"""The candidates that are still in the running."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dtframework.arrays import Bools, Floats, Ints
from dtframework.arrays.repeating import repeated
from dtframework.engine.scoring import Tallies, as_children, with_missing
from dtframework.nodes.splits import STOP, SplitTable
from dtframework.sources.base import Splits, ValueBranches


class Winners(NamedTuple):
    """Candidates that were the best of their node, or of their item, among those that were scored with them.

    Attributes:
        item: Each one's item, as `node * features + feature`.
        score: Its score.
        placement: Where its missing rows were placed.
        n_branches: How many branches it has, with any for missing rows alone.
        log_tried: The logarithm of the number of splits that it was the best of; NaN if that is as for its item.
        branches: Where it sends known values.
        tallies: The same candidates in blocks, if their sums will be asked for.
    """

    item: Ints
    score: Floats
    placement: Ints
    n_branches: Ints
    log_tried: Floats
    branches: ValueBranches
    tallies: tuple[Tallies, ...]

    @classmethod
    def join(cls, parts: Sequence["Winners"]) -> "Winners":
        """Several lists, one after another."""
        if len(parts) <= 1:
            return parts[0] if parts else _NONE
        *fields, branches, tallies = zip(*parts, strict=True)
        item, score, placement, n_branches, log_tried = map(np.concatenate, fields)
        blocks = tuple(block for some in tallies for block in some)
        return cls(item, score, placement, n_branches, log_tried, ValueBranches.join(branches), blocks)

    def splits(self, some: Ints, categorical: Bools) -> tuple[Splits, Floats]:
        """Some winners as splits, given which features are `categorical`. Also gives `ChosenSplits.above_cut`."""
        count, room = len(some), len(self.branches.values)
        feature, otherwise, node = np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count, np.int64)
        start, child_start, above = np.empty(count + 1, np.int64), np.empty(count + 1, np.int64), np.empty(room)
        tests = feature, np.empty(count, bool), otherwise, start, np.empty(room), np.empty(room, np.int64)
        splits = Splits(node, SplitTable(*tests), child_start)
        used = _as_splits(some, self.item, self.n_branches, self.branches, categorical, splits, above)
        table = SplitTable(*tests[:4], tests[4][:used].copy(), tests[5][:used].copy())
        return Splits(splits.node, table, splits.start), above[:used].copy()

    def sums(self, some: Ints) -> Iterator[tuple[Ints, Floats, Floats]]:
        """Some winners in groups of one shape: their items, their children's sums, and those of rows left out."""
        is_wanted, done = np.zeros(len(self.item), bool), 0
        is_wanted[some] = True
        for block in self.tallies:
            span, done = slice(done, done + len(block.item)), done + len(block.item)
            placement = self.placement[span]
            is_new = placement == len(block.branches)
            for mask in (is_wanted[span] & ~is_new, is_wanted[span] & is_new):
                if not len(own := mask.nonzero()[0]):
                    continue
                item, _, branches, known, missing, *_ = block if len(own) == len(mask) else block.take(own)
                if missing is None:
                    yield item, as_children(branches), np.zeros(known[:-1].T.shape)
                else:
                    branch = placement.take(own)
                    placed = with_missing(branches, missing * (branch >= 0), np.maximum(branch, 0))
                    yield item, as_children(placed), (missing * (branch < 0))[:-1].T


_NO_INTS, _NO_FLOATS = np.empty(0, np.int64), np.empty(0)
_NONE = Winners(_NO_INTS, _NO_FLOATS, _NO_INTS, _NO_INTS, _NO_FLOATS, ValueBranches.all_alike(0), ())


@repeated
def _as_splits(
    some: Ints, item: Ints, n_branches: Ints, given: ValueBranches, categorical: Bools, out: Splits, above: Floats
) -> int:
    """Fill the last two arguments, and return the number of points."""
    table, values, branch, count = out.table, given.values, given.branch, 0
    out.start[0] = 0
    for split in range(len(some)):
        winner = some[split]
        node = item[winner] // len(categorical)
        feature = item[winner] - node * len(categorical)
        first, last, by_category = given.start[winner], given.start[winner + 1] - 1, categorical[feature]
        out.node[split], out.start[split + 1] = node, out.start[split] + n_branches[winner]
        table.feature[split], table.by_category[split], table.start[split] = feature, by_category, count
        table.otherwise[split] = 0 if last < first else STOP if by_category else branch[last]
        for at in range(first, last + 1):
            if by_category or (at < last and branch[at] != branch[at + 1]):
                table.points[count], table.branches[count] = values[at], branch[at]
                above[count], count = np.nan if by_category else values[at + 1], count + 1
    table.start[len(some)] = count
    return count
