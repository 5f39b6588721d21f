"""Kernels for quantiles and their pinball loss.

Under its own `q` quantile, a set of rows loses `q * total - lowest`. Here `total` is its sum of weight * target, and
`lowest` is the same over only the share `q` of its weight with the lowest targets. The totals of two branches add up
to their parent's, so the fall in the loss is the rise in `lowest`.
"""

import numpy as np

from dtframework.arrays import Floats, Ints, inner, kernel, lean
from dtframework.support.tolerance import TIE

U = np.uint64
_MOST_STEPS = 16  # For each row. Beyond that the tree is quicker than the list.


@lean
def quantiles(start: Ints, target: Floats, weight: Floats, q: float, value: Floats) -> None:
    """Fill `value` with the quantile of each group, which is sorted by target."""
    for group in range(len(value)):
        at, last, total = start[group], start[group + 1] - 1, 0.0
        for row in range(at, last + 1):
            total += weight[U(row)]
        below, wanted, rounding = weight[at], q * total, 10 * TIE * total
        while at < last and below < wanted - rounding:
            at += 1
            below += weight[U(at)]
        is_between = at < last and below <= wanted + rounding
        value[group] = target[at] / 2 + target[at + 1] / 2 if is_between else target[at]


@kernel
def falls(start: Ints, target: Floats, weight: Floats, rank: Ints, group: Ints, cut: Ints, q: float) -> Floats:
    """As `RowCriterion.score_cuts`.

    `ordered[rank + 1]` holds a row's weight, and its target less the middle one, which keeps the sums small.
    `lowest[side, n]` is for that side of a cut with `n` rows to its left.
    """
    longest = 0
    for own in range(len(start) - 1):
        longest = max(longest, start[own + 1] - start[own])
    ordered, lowest, tree = np.zeros((longest + 2, 2)), np.zeros((2, longest + 1)), np.empty((longest + 1, 2))
    links, result, at = np.empty((longest + 2, 2), np.uint32), np.empty(len(cut)), 0
    while at < len(cut):
        own = group[at]
        first, count, total = start[own], start[own + 1] - start[own], 0.0
        for row in range(first, first + count):
            ordered[U(rank[U(row)] + 1), 0], ordered[U(rank[U(row)] + 1), 1] = weight[U(row)], target[U(row)]
        middle = ordered[count // 2 + 1, 1]
        for place in range(1, count + 1):
            ordered[U(place), 1] -= middle
            total += ordered[U(place), 0]
        for side in range(2):
            if not _by_list(ordered, rank, first, count, total, q, side, links, lowest):
                _by_tree(ordered, rank, first, count, q, side, tree, lowest)
        whole, share = lowest[0, count], 1 / total
        while at < len(cut) and group[U(at)] == own:
            left = U(cut[U(at)] - first)
            result[U(at)] = (lowest[0, left] + lowest[1, left] - whole) * share
            at += 1
    return result


@inner
def _by_list(
    ordered: Floats, rank: Ints, first: int, count: int, total: float, q: float, side: int, links: Ints, lowest: Floats
) -> bool:
    """Fill one side of `lowest` by taking rows out of a sorted linked list, and following its quantile.

    The quantile moves by at most one place for each row if their weights are equal. Where heavy rows make it cross
    many light ones, again and again, this gives up and returns False. `links[place]` holds the places below and above.
    """
    for place in range(count + 2):
        links[U(place), 0], links[U(place), 1] = max(place - 1, 0), place + 1
    here, end, below, amount, steps = U(1), U(count + 1), 0.0, 0.0, _MOST_STEPS * count
    for gone in range(count):
        wanted = q * total
        while below > wanted and links[here, 0]:
            here, steps = U(links[here, 0]), steps - 1
            below, amount = below - ordered[here, 0], amount - ordered[here, 0] * ordered[here, 1]
        while below + ordered[here, 0] < wanted and links[here, 1] != end:
            below, amount = below + ordered[here, 0], amount + ordered[here, 0] * ordered[here, 1]
            here, steps = U(links[here, 1]), steps - 1
        if steps < 0:
            return False
        lowest[side, U(gone if side else count - gone)] = amount + (wanted - below) * ordered[here, 1]

        # Multiplying in place of branching is quicker, as which way a row lies cannot be predicted.
        out = U(rank[U(first + (gone if side else count - 1 - gone))] + 1)
        down, up, own = links[out, 0], links[out, 1], ordered[out, 0]
        links[down, 1], links[up, 0], total = up, down, total - own
        own *= out < here
        below, amount = below - own, amount - own * ordered[out, 1]
        if out == here:
            here = U(up)
            if here == end:
                here = U(down)
                below, amount = below - ordered[here, 0], amount - ordered[here, 0] * ordered[here, 1]
    return True


@inner
def _by_tree(
    ordered: Floats, rank: Ints, first: int, count: int, q: float, side: int, tree: Floats, lowest: Floats
) -> None:
    """The same in `log n` steps for each row, by adding the rows to a Fenwick tree of weights and amounts."""
    top, total = 1, 0.0
    while 2 * top < count:
        top *= 2
    for place in range(count + 1):
        tree[place, 0], tree[place, 1] = 0.0, 0.0
    for added in range(1, count + 1):
        place = rank[first + (count - added if side else added - 1)] + 1
        own, value = ordered[place, 0], ordered[place, 1]
        while place <= count:
            tree[place, 0], tree[place, 1] = tree[place, 0] + own, tree[place, 1] + own * value
            place += place & -place
        total += own
        place, step, wanted, amount = 0, top, q * total, 0.0
        while step:
            if place + step < count and tree[place + step, 0] < wanted:
                place += step
                wanted, amount = wanted - tree[place, 0], amount + tree[place, 1]
            step //= 2
        lowest[side, count - added if side else added] = amount + wanted * ordered[place + 1, 1]
