"""Kass's merging of categories, for many items at once, and his Bonferroni multipliers."""

import functools
import math
from typing import NamedTuple

import numpy as np

from dtframework.arrays import Bools, Floats, Ints, lengths, select
from dtframework.criteria import significance
from dtframework.criteria.base import SplitCriterion
from dtframework.support.tolerance import LOOSE_TIE

_BLOCK = 1 << 20


class Categories(NamedTuple):
    """The categories of some items, before merging. Item `i` has `start[i]:start[i + 1]`.

    Attributes:
        start: Where each item's categories begin.
        tally: `(categories, statistics + 1)` the criterion's sums, then the number of rows.
        ordered: Whether only neighbours may merge.
        floats: For each item, whether its last category holds the missing values, and may merge with any other.
        least: For each item, the fewest rows that a group may hold.
        most: The most groups that an item may have.
    """

    start: Ints
    tally: Floats
    ordered: bool
    floats: Bools
    least: Floats
    most: float = np.inf


def merge(categories: Categories, criterion: SplitCriterion, alpha: float) -> Ints:
    """Each category's group, numbered within its item in order of first appearance."""
    count, group = lengths(categories.start), np.zeros(len(categories.tally), np.int64)
    band = np.ceil(2 * np.log2(count))  # Items of about one size share padded arrays.
    for size in np.unique(band).tolist():
        items = (band == size).nonzero()[0]
        cells = int(count[items].max()) ** 2 * categories.tally.shape[1]
        for some in np.array_split(items, min(len(items), 1 + len(items) * cells // _BLOCK)):
            flat = select(categories.start, some)[1]
            present = np.arange(count[some].max()) < count[some, None]
            tally = np.zeros((*present.shape, categories.tally.shape[1]))
            tally[present] = categories.tally[flat]
            floating = np.where(categories.floats[some], count[some] - 1, -1)
            pairs = _Pairs(criterion, tally, present, floating, categories.ordered)
            log_alpha = math.log(alpha) if alpha else -np.inf
            group[flat] = pairs.merged(log_alpha, categories.least[some], categories.most)[present]
    return group


class _Pairs:
    """The log p-value of every two groups that may merge, `(items, groups, groups)`; `-inf` for the others.

    A group goes by the position of its first category.
    """

    def __init__(self, criterion: SplitCriterion, tally: Floats, present: Bools, floating: Ints, ordered: bool) -> None:
        self.criterion, self.tally, self.alive, self.floating, self.ordered = (
            criterion,
            tally,
            present.copy(),
            floating,
            ordered,
        )
        position = np.arange(present.shape[1])
        self.leader = np.tile(position, (len(present), 1))
        allowed = present[:, None, :] & (position[:, None] < position)
        if ordered:
            allowed &= (position[:, None] + 1 == position) | (position == floating[:, None, None])
        self.log_p = np.full(allowed.shape, -np.inf)
        self._test(*allowed.nonzero())

    def merged(self, log_alpha: float, least: Floats, most: float) -> Ints:
        """Merge each item's most alike pair until all differ and are large and few enough, or two are left."""
        item, width = np.arange(len(self.alive)), self.alive.shape[1]
        while len(item := item[self.alive[item].sum(axis=1) > 2]):
            log_p = self.log_p if len(item) == len(self.alive) else self.log_p[item]
            pair, highest = _most_alike(log_p)
            goes_on = (highest > log_alpha) | (self.alive[item].sum(axis=1) > most)
            small = self.alive[item] & (self.tally[item, :, -1] < least[item, None]) & ~goes_on[:, None]
            if (forced := small.any(axis=1)).any():
                involved = small[forced, :, None] | small[forced, None, :]
                pair[forced] = _most_alike(np.where(involved, log_p[forced], -np.inf))[0]
            item, pair = item[goes_on | forced], pair[goes_on | forced]
            if len(item):
                self._join(item, pair // width, pair % width)
        return np.take_along_axis(self.alive.cumsum(axis=1) - 1, self.leader, axis=1)

    def _join(self, item: Ints, kept: Ints, gone: Ints) -> None:
        self.tally[item, kept] += self.tally[item, gone]
        self.alive[item, gone] = False
        leader = self.leader[item]
        self.leader[item] = np.where(leader == gone[:, None], kept[:, None], leader)
        # A group takes over its members' neighbours, but not the floating category's freedom.
        near = self.log_p[item, kept] > -np.inf
        near |= (self.log_p[item, gone] > -np.inf) & (gone != self.floating[item])[:, None]
        near &= self.alive[item]
        near[np.arange(len(item)), kept] = False
        self.log_p[item, gone] = self.log_p[item, :, gone] = -np.inf
        at, other = near.nonzero()
        self._test(item[at], kept[at], other)

    def _test(self, item: Ints, first: Ints, second: Ints) -> None:
        if not len(item):
            return
        width = self.alive.shape[1]
        tally = self.tally.reshape(-1, self.tally.shape[2]).take(item[:, None] * width + np.c_[first, second], axis=0)
        log_p = significance.log_p(self.criterion, tally[..., :-1])
        self.log_p[item, first, second] = self.log_p[item, second, first] = log_p


def _most_alike(log_p: Floats) -> tuple[Ints, Floats]:
    """Each item's first pair with the largest p-value, up to rounding, as a flat position; and that value."""
    flat = log_p.reshape(len(log_p), -1)
    highest = flat.max(axis=1)
    return (flat >= (highest - LOOSE_TIE * (1 - highest))[:, None]).argmax(axis=1), highest


@functools.lru_cache(maxsize=1 << 14)
def log_multiplier(categories: int, groups: int, ordered: bool, floats: bool) -> float:
    """The logarithm of the number of ways to merge some categories, a floating one included, into some groups.

    Examples:
        >>> [round(math.exp(log_multiplier(5, 3, *kind))) for kind in [(False, False), (True, False), (True, True)]]
        [25, 6, 12]
    """
    if groups in (1, categories):
        return 0.0
    if ordered and floats:
        return math.log(math.comb(categories - 2, groups - 2) + groups * math.comb(categories - 2, groups - 1))
    if ordered:
        return math.log(math.comb(categories - 1, groups - 1))
    if categories > 40 * groups:  # The first term of the sum below is all of it, up to rounding.
        return categories * math.log(groups) - math.lgamma(groups + 1)
    onto = sum((-1) ** empty * math.comb(groups, empty) * (groups - empty) ** categories for empty in range(groups))
    return math.log(onto // math.factorial(groups))
