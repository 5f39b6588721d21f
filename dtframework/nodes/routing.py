"""Sending rows down a tree. `step` is the one routing rule, for training and prediction alike."""

from typing import NamedTuple

import numpy as np

from dtframework.arrays import Floats, Ints, inner, kernel, lean
from dtframework.data.matrix import Matrix, value_of
from dtframework.nodes.splits import SPREAD, STOP, SplitTable
from dtframework.support.tolerance import TIE

U = np.uint64  # Indexing by an unsigned number spares numba its test for negative indices.


class Router(NamedTuple):
    """All that decides where rows go from some nodes.

    Node `i` tries `splits[split_start[i]:split_start[i + 1]]` in turn (its split, then surrogates) and
    follows the first whose value is known. With none, it follows `missing[i]`. Branch `b` leads to child
    `child_start[i] + b`, which takes the fraction `share[child]` of a row that is spread.
    """

    split_start: Ints
    splits: SplitTable
    missing: Ints
    child_start: Ints
    share: Floats


class RoutingTable(NamedTuple):
    """`step` as a table, for prediction: a node's value picks a slot in `target`, from `first_slot[node]` on.

    Slot 0 is for a missing value. Slots 1 and 2 are either side of `cut`; or if `cut` is NaN, slot 1 is for an
    unseen category and slot `2 + code` for the others, up to `last_slot`. A target is the next node, `~node` where
    the row stops, or `~(node + nodes)` where only `step` can tell.
    """

    feature: Ints
    cut: Floats
    first_slot: Ints
    last_slot: Ints
    target: Ints

    @classmethod
    def of(cls, router: Router) -> "RoutingTable":
        """Tabulate a whole tree's router."""
        return _tabulate(router)


@inner
def is_threshold(splits: SplitTable, split: int) -> bool:
    """Whether a split is one cut with branch 0 below it and branch 1 above."""
    first = splits.start[split]
    lone = splits.start[split + 1] == first + 1 and not splits.by_category[split]
    return bool(lone and splits.branches[first] == 0 and splits.otherwise[split] == 1)


@inner
def follow(splits: SplitTable, split: int, value: float) -> int:
    """The branch of a known value under one split, or `STOP`."""
    at, end = splits.start[U(split)], splits.start[U(split + 1)]
    count = end - at
    while count > 1:  # A binary search without branches, which would be mispredicted.
        half = count >> 1
        at += half * (splits.points[U(at + half - 1)] < value)
        count -= half
    branch: int = splits.otherwise[U(split)]
    if count:
        point = splits.points[U(at)]
        found = (point == value) | ((point > value) & (not splits.by_category[U(split)]))
        branch += found * (splits.branches[U(at)] - branch)
    return branch


@lean
def follow_all(splits: SplitTable, values: Floats, branch: Ints) -> None:
    """The branch of the first split that each known value takes."""
    for at in range(len(values)):
        branch[at] = follow(splits, 0, values[at])


@inner
def step(router: Router, node: int, values: Matrix, row: int) -> int:
    """The branch that a row takes from a node, or `STOP`, `SPREAD` or `REFUSE`."""
    first = router.split_start[U(node)]
    branch: int = router.missing[U(node)]
    for split in range(first, router.split_start[U(node + 1)]):
        value = value_of(values, row, router.splits.feature[U(split)])
        if value == value:
            found = follow(router.splits, split, value)
            if found >= 0 or split == first:  # A surrogate passes on a category that it does not know.
                branch = found
                break
    return branch


@inner
def has_surrogates(router: Router, node: int) -> bool:
    """Whether a node has splits besides its own."""
    return bool(router.split_start[node + 1] > router.split_start[node] + 1)


@inner
def _target(router: Router, node: int, branch: int) -> int:
    if branch < 0:
        return ~node if branch == STOP else ~(node + len(router.missing))
    child: int = router.child_start[node] + branch
    return child if router.child_start[child + 1] > router.child_start[child] else ~child


@kernel
def _tabulate(router: Router) -> RoutingTable:
    splits, count = router.splits, len(router.missing)
    feature, cut, last_slot = np.zeros(count, np.uint32), np.full(count, np.nan), np.zeros(count, np.int32)
    first_slot, slots = np.empty(count, np.uint32), 0
    for node in range(count):
        split = router.split_start[node]
        if split < router.split_start[node + 1]:
            low, high = splits.start[split], splits.start[split + 1]
            feature[node], last_slot[node] = splits.feature[split], 1
            if high == low + 1 and not splits.by_category[split]:
                cut[node], last_slot[node] = splits.points[low], 2
            elif high > low and splits.by_category[split] and splits.points[high - 1] < 64 + 8 * (high - low):
                last_slot[node] = splits.points[high - 1] + 3
        first_slot[node], slots = slots, slots + last_slot[node] + 1
    target = np.empty(slots, np.int32)
    for node in range(count):
        split, first = router.split_start[node], first_slot[node]
        for slot in range(last_slot[node] + 1):
            target[first + slot] = _target(router, node, SPREAD)
        if last_slot[node] and not has_surrogates(router, node):
            target[first] = _target(router, node, router.missing[node])
        for slot in range(1, last_slot[node] + 1 if last_slot[node] > 1 else 0):
            if cut[node] == cut[node]:
                branch = splits.branches[splits.start[split]] if slot == 1 else splits.otherwise[split]
            else:
                branch = follow(splits, split, slot - 2.0)
            target[first + slot] = _target(router, node, branch)
    return RoutingTable(feature, cut, first_slot, last_slot, target)


@lean
def descend(router: Router, table: RoutingTable, values: Matrix, first: int, stop: Ints, lanes: Ints) -> int:
    """Take rows `first:first + len(stop)` from the root to the node where each stops or would spread.

    Returns how many met `SPREAD` or `REFUSE`; for those, `stop` holds `~node`. `lanes`, `(2, n)`, is room for
    `n` rows to move in lockstep, so that the processor overlaps their loads and has no branch to guess.
    """
    rows, nodes, unsettled, n_nodes = lanes[0], lanes[1], 0, len(router.missing)
    stop[:] = 0
    for block in range(0, len(stop) if table.last_slot[0] else 0, len(rows)):
        end = min(block + len(rows), len(stop))
        count = end - block
        for lane in range(count):
            rows[lane], nodes[lane] = block + lane, 0
        if len(values.double) and values.feature_step == 1 and values.row_step <= 64:
            for at in range((first + block) * values.row_step, (first + end) * values.row_step, 8):
                stop[block] += (
                    values.double[U(at)] > 0
                )  # Thrown away: reading in order makes the processor fetch ahead.
        while count:
            while count:
                count = _advance(table, values, first, stop, rows, nodes, count)
            for row in range(block, end):
                if stop[U(row)] >= n_nodes:
                    node = stop[U(row)] - n_nodes
                    target = _target(router, node, step(router, node, values, first + row))
                    stop[U(row)], rows[count], nodes[count] = ~target if ~target < n_nodes else ~node, row, target
                    count, unsettled = count + (target >= 0), unsettled + (~target >= n_nodes)
    return unsettled


@inner
def _advance(table: RoutingTable, values: Matrix, first: int, stop: Ints, rows: Ints, nodes: Ints, count: int) -> int:
    """Move `count` lanes one level down, and keep those that go on."""
    kept = U(0)
    for lane in range(count):
        row, node = rows[lane], U(nodes[lane])
        value, cut = value_of(values, first + row, table.feature[node]), table.cut[node]
        if cut == cut:
            slot = (value == value) + np.int64(value > cut)
        else:
            slot = np.int64(min(max(value + 2, 1), table.last_slot[node]) if value == value else 0)
        target = table.target[U(table.first_slot[node] + slot)]
        stop[U(row)], rows[kept], nodes[kept] = ~target, row, target
        kept += U(target >= 0)
    return int(np.int64(kept))


@lean
def spread(router: Router, values: Matrix, row: int, node: Ints, weight: Floats) -> int:
    """List every node that a row reaches, parents first, with its weight there; return how many.

    `node` and `weight` have room for the whole tree. Where the row stops, `node` holds `~node`.
    """
    node[0], weight[0], count, at = 0, 1.0, 1, 0
    while at < count:
        here = node[at]
        first, end = router.child_start[here], router.child_start[here + 1]
        branch = step(router, here, values, row) if end > first else -1
        if branch >= 0:
            node[count], weight[count] = first + branch, weight[at]
            count += 1
        elif branch == SPREAD:
            for child in range(first, end):
                if router.share[child] > 0:
                    node[count], weight[count] = child, weight[at] * router.share[child]
                    count += 1
        else:
            node[at] = ~here
        at += 1
    return count


@kernel
def blend(router: Router, values: Matrix, rows: Ints, value: Floats, mixed: Floats, heaviest: Ints) -> None:
    """For rows that spread: the weighted mean of `value` where each stops, and its heaviest stop."""
    node, weight = np.empty(len(value), np.int64), np.empty(len(value))
    for at in range(len(rows)):
        most = 0.0
        for reached in range(spread(router, values, rows[at], node, weight)):
            stop = ~node[reached]
            if stop >= 0:
                for output in range(value.shape[1]):
                    mixed[at, output] += weight[reached] * value[stop, output]
                if weight[reached] > most * (1 + TIE):
                    most, heaviest[at] = weight[reached], stop
