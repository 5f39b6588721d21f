"""Candidates that give each value of an item a branch: checking them, and adding up their branches."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dtframework.arrays import Bools, Floats, Ints, lean, lengths, offsets, select
from dtframework.errors import StrategyError
from dtframework.sources.base import ValueBranches
from dtframework.splitters.base import Groupings, ValueSums

U = np.uint64
_BLOCK = 1 << 17  # Numbers in the tallies of one block.
_FAULTS = (
    "it must give a branch, from 0, to each of its candidates' {} values",
    "a candidate has more branches than values",
    "a candidate leaves a branch without any value",
    "on an ordered feature, each branch must be one interval of values",
)


class Grouped(NamedTuple):
    """Candidate `c` gives the values of item `owner[c]` of a `table` the branches `branch[start[c]:start[c + 1]]`.

    It has `sides[c]` branches for them.
    """

    table: ValueSums
    owner: Ints
    start: Ints
    branch: Ints
    sides: Ints

    @classmethod
    def checked(cls, table: ValueSums, given: Groupings, categorical: bool, false_first: Bools | None) -> "Grouped":
        """A splitter's proposal, once it is safe to hand to a kernel."""
        owner, branch = np.array(given.item, np.int64), np.array(given.branch, np.int64)
        start, sides = offsets(lengths(table.start)[owner]), np.empty(len(owner), np.int64)
        if branch.shape != (start[-1],) or owner.min() < 0:
            raise StrategyError(_FAULTS[0].format(start[-1]))
        if (fault := _count_sides(start, branch, categorical, np.zeros(len(table.values), bool), sides)) >= 0:
            raise StrategyError(_FAULTS[fault].format(start[-1]))
        if false_first is not None and branch[start[:-1]][false_first[table.feature[owner]]].any():
            raise StrategyError("on a boolean feature under a constraint, False must take branch 0")
        return cls(table, owner, start, branch, sides)

    def blocks(self, shape: Ints) -> Iterator[tuple[Ints, Floats]]:
        """Blocks of candidates that have one `shape`, by item: their positions and `Tallies.branches`.

        A shape is twice the sides, and one more if missing values have a branch of their own.
        """
        table, order = self.table, np.lexsort((self.owner, shape))
        tally = np.concatenate([table.sums, table.rows[:, None]], 1)
        tally, ends = np.ascontiguousarray(tally), (lengths(shape[order]).nonzero()[0] + 1).tolist()
        for first, end in zip([0, *ends], [*ends, len(order)], strict=True):
            sides = int(self.sides[order[first]])
            step = max(_BLOCK // (sides * tally.shape[1]), 1)
            for low in range(first, end, step) if shape[order[first]] > 2 else ():
                some = order[low : min(low + step, end)]
                branches = np.zeros((sides, tally.shape[1], len(some)))
                _add_groups(tally, table.start, self.owner, self.start, self.branch, some, branches)
                yield some, branches

    def branches(self, block: Ints, at: Ints) -> ValueBranches:
        """For the candidates at some positions of a block."""
        if self.sides[block[0]] == 1:
            return ValueBranches.all_alike(len(at))
        some = block[at]
        start, flat = select(self.start, some)
        to_value = (self.table.start[self.owner[some]] - self.start[some]).repeat(lengths(start))
        return ValueBranches(start, self.table.values[flat + to_value], self.branch[flat])


@lean
def _count_sides(start: Ints, branch: Ints, categorical: bool, seen: Bools, sides: Ints) -> int:
    """Fill `sides`. Returns the position in `_FAULTS` of the first fault, or -1."""
    for candidate in range(len(sides)):
        first, end, highest, used = start[candidate], start[candidate + 1], 0, 0
        for at in range(first, end):
            if not 0 <= branch[at] < end - first:
                return int(branch[at] >= 0)
            highest, used = max(highest, branch[at]), used + (not seen[branch[at]])
            seen[branch[at]] = True
        if used <= highest:
            return 2
        for at in range(first, end):
            seen[branch[at]] = False
            if not categorical and at > first and branch[at] < branch[at - 1]:
                return 3
        sides[candidate] = highest + 1
    return -1


@lean
def _add_groups(tally: Floats, first: Ints, owner: Ints, start: Ints, branch: Ints, some: Ints, block: Floats) -> None:
    """Add up `block`, `(branches, statistics + 1, n)`, for `some` candidates. Items' values begin at `first`."""
    for place in range(len(some)):
        candidate = some[place]
        for at in range(start[candidate], start[candidate + 1]):
            side, value = U(branch[at]), U(first[owner[candidate]] + at - start[candidate])
            for column in range(tally.shape[1]):
                block[side, column, place] += tally[value, column]
