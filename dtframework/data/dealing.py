"""Drawing shares of the observations at random, balanced by class, with each group and all copies kept together.

Many rows are drawn in blocks: first how many of each class come from each block, and then which. That is just as
random as one draw, and lets each partition draw from its own blocks.
"""

import copy
import functools
import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from dtframework.arrays import Floats, Ints, lengths, offsets, owners
from dtframework.data.copies import Sets, originals
from dtframework.data.dataset import Dataset, labels
from dtframework.data.partitioned import blocks, class_sizes, count_blocks
from dtframework.data.parts import Parts

_MOST_DRAWN_EXACTLY = 10**9  # NumPy's limit for drawing without replacement.
_MANY_SETS = 50_000


class _Lots(NamedTuple):
    """Sets of interchangeable units to deal, in one part. A unit is an observation, or a group that stays together.

    Lot `i` has `size[i]` units, which are balanced over the folds among those of class `label[i]`.
    Row `r` belongs to lot `lot[r]`, where it has units `first[r]:first[r] + units[r]`.
    """

    data: Dataset
    block: Ints
    label: Ints
    size: Ints
    lot: Ints
    first: Ints
    units: Ints


def _lots(data: Dataset) -> Parts[_Lots]:
    def grouped(parts: Parts[Dataset] | Parts[Sets], read: Callable[..., tuple[Dataset, Ints]]) -> Parts[_Lots]:
        rarity = class_sizes(data).argsort(kind="stable").argsort() if data.schema.classes else np.zeros(1, np.int64)
        return parts.map(lambda one: _groups(*read(one), rarity, count))

    count = count_blocks(data) if data.groups is None else 1
    if data.groups is not None or data.original is not None:
        return grouped(data.parts, lambda part: (part, part.original if part.groups is None else part.groups))
    sets = data.parts.map(Sets.of)
    if not data.lacks_copies and (marked := originals(sets)) is not None:
        return grouped(marked, lambda one: (one.data, one.original))
    return sets.map(functools.partial(_observations, count))


def _groups(part: Dataset, groups: Ints, rarity: Ints, n_blocks: int) -> _Lots:
    """Each group is a lot of one unit, and counts toward the rarest class that it holds."""
    lot, ones = np.unique(groups, return_inverse=True)[1], np.ones(len(part), np.int64)
    rarest, block = np.full((2, lot.max() + 1), len(rarity))
    np.minimum.at(rarest, lot, rarity[labels(part)])
    block[lot] = blocks(part, n_blocks)
    return _Lots(part, block, rarest, ones[: len(rarest)], lot, 0 * ones, ones)


def _observations(n_blocks: int, sets: Sets) -> _Lots:
    """Identical rows make one lot, so that a row of frequency 3 is dealt just as three such rows are."""
    part, (order, start, _) = sets.data, sets.by_weight
    rows = order[start[:-1]]
    units = np.maximum(part.frequency.round(), 1).astype(np.int64)  # A row that a split has spread is a fraction.
    before = offsets(units[order])
    lot, first = np.empty((2, len(part)), np.int64)
    lot[order] = owners(start)
    first[order] = before[:-1] - before[start[lot[order]]]
    return _Lots(part, blocks(part, n_blocks)[rows], labels(part)[rows], lengths(before[start]), lot, first, units)


class _Deal(NamedTuple):
    """One part after a turn of the deal.

    Attributes:
        lots: What is dealt.
        piles: The lots of each class and block.
        randoms: Each block's generator.
        left: The units of each lot that no turn has drawn.
        drawn: How much of each row this turn drew.
    """

    lots: _Lots
    piles: dict[tuple[int, int], Ints]
    randoms: dict[int, np.random.Generator]
    left: Ints
    drawn: Floats

    @classmethod
    def of(cls, seed: int, lots: _Lots) -> "_Deal":
        pile = lots.label.astype(np.int64) << 32 | lots.block
        order = pile.argsort(kind="stable")
        piles: dict[tuple[int, int], Ints] = {
            (int(lots.label[some[0]]), int(lots.block[some[0]])): some
            for some in np.split(order, lengths(pile[order]).nonzero()[0] + 1)
        }
        randoms = {block: np.random.default_rng([seed, block]) for block in {block for _, block in piles}}
        return cls(lots, piles, randoms, lots.size, np.empty(0))

    def sizes(self) -> dict[tuple[int, int], int]:
        """The units in each pile."""
        return {pile: int(self.left[some].sum()) for pile, some in self.piles.items()}

    def next(self, quotas: dict[tuple[int, int], int]) -> "_Deal":
        """After drawing so many units from each pile."""
        lots, randoms, left = self.lots, copy.deepcopy(self.randoms), self.left.copy()
        for pile, some in self.piles.items():
            left[some] -= _draw(randoms[pile[1]], left[some], quotas[pile])
        low, high = (((lots.size - edge)[lots.lot] - lots.first).clip(0, lots.units) for edge in (self.left, left))
        return self._replace(randoms=randoms, left=left, drawn=(high - low) / lots.units)


def draws(data: Dataset, shares: Floats, seed: int) -> Iterator[Parts[tuple[Dataset, Floats]]]:
    """Draw each share in turn, without replacement. Yields the parts, and how much of each row was drawn.

    Each block must lie in one part, and data with groups must be in memory.
    """
    deal, random = _lots(data).map(functools.partial(_Deal.of, int(seed))), np.random.default_rng([int(seed), 0, 1])
    sizes = {pile: size for some in deal.collect(_Deal.sizes) for pile, size in some.items()}
    classes = [list(piles) for _, piles in itertools.groupby(sorted(sizes), key=lambda pile: pile[0])]
    left = [np.array([sizes[pile] for pile in piles]) for piles in classes]
    ends = offsets(np.array([some.sum() for some in left]))
    for turn, share in enumerate(shares):
        # Counting on from class to class spreads the odd units over the folds.
        by_class, quotas = (
            lengths(np.floor(ends * share + (turn + 0.5) / len(shares)).astype(np.int64)),
            dict[tuple[int, int], int](),
        )
        for piles, some, quota in zip(classes, left, by_class.tolist(), strict=True):
            is_last = turn and turn == len(shares) - 1
            drawn = np.array([sizes[pile] for pile in piles]) if is_last else _draw(random, some, quota)
            quotas |= zip(piles, drawn.tolist(), strict=True)
            some -= drawn
        deal = deal.map(functools.partial(_Deal.next, quotas=quotas))
        yield deal.map(lambda one: (one.lots.data, one.drawn))


def _draw(random: np.random.Generator, left: Ints, quota: int) -> Ints:
    """How many units to take from each of some sets, at random, so as to have `quota` of them."""
    if quota >= (total := int(left.sum())):
        return left.copy()
    if total < _MOST_DRAWN_EXACTLY:
        # Shuffling the units is far quicker than a draw for each of many sets, unless the sets are large.
        shuffles = len(left) > _MANY_SETS and total < 10 * len(left)
        return random.multivariate_hypergeometric(left, quota, method="count" if shuffles else "marginals")
    return random.binomial(left, quota / total)
