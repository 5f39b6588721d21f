"""Sending the entries of some nodes to their children."""

from typing import NamedTuple

import numpy as np

from dtframework.arrays import Floats, Ints, inner, lean, lengths, offsets, summing
from dtframework.arrays.repeating import repeated
from dtframework.data.matrix import Matrix, value_of
from dtframework.nodes.flow import Flow
from dtframework.nodes.routing import Router, follow, is_threshold, step
from dtframework.nodes.splits import SPREAD, STOP, SplitTable
from dtframework.support.intrinsics import int64, only_if

U = np.uint64
_MOST_TABULATED = 1 << 16


class Partition(NamedTuple):
    """Some nodes of a flow, and the branch that each of their entries takes.

    Attributes:
        flow: The flow.
        first: Where each of these nodes' entries begin in it.
        end: Where they end.
        child_start: Node `i` has children `child_start[i]:child_start[i + 1]`.
        share: The fraction of a spread entry that each child takes.
        branch: The branch of every entry of the flow; `STOP` in the other nodes.
        entries: How many go wholly to each child.
        weight: Their weight.
        spread: How many of each node's entries are spread.
    """

    flow: Flow
    first: Ints
    end: Ints
    child_start: Ints
    share: Floats
    branch: Ints
    entries: Ints
    weight: Floats
    spread: Ints

    @classmethod
    def blank(cls, flow: Flow, first: Ints, end: Ints, child_start: Ints) -> "Partition":
        """Room to route some nodes of a flow. No child has a share yet."""
        children, branch = int(child_start[-1]), np.empty(len(flow.row), np.int32)
        branch.fill(STOP)
        counts = np.zeros(children, np.int64), np.zeros(children), np.zeros(len(first), np.int64)
        return cls(flow, first, end, child_start, np.zeros(children), branch, *counts)

    @classmethod
    def of(cls, flow: Flow, nodes: Ints, router: Router, values: Matrix) -> "Partition":
        """Some `nodes` of a flow, routed by a router of just those nodes."""
        partition = cls.blank(flow, flow.start[nodes], flow.start[nodes + 1], router.child_start)
        every = 0, len(nodes)
        partition.share[:] = router.share
        partition.route_known(router.splits, router.split_start, values, flow.size[:0], every)
        if partition.has_spread:
            partition.route_missing(router, values, flow.size[:0], every)
        return partition

    def route_known(
        self, splits: SplitTable, own: Ints, values: Matrix, weight: Floats, nodes: tuple[int, int]
    ) -> None:
        """In a range of the nodes, route the entries that have a value by their `own` split. Mark the others `SPREAD`.

        `weight` is each entry's, or empty if all are 1.
        """
        room = np.empty(len(self.branch)), np.empty(_MOST_TABULATED, np.int32)
        _by_own_splits(splits, own, values, weight, self, nodes, *room)

    def route_missing(self, router: Router, values: Matrix, weight: Floats, nodes: tuple[int, int]) -> None:
        """After `route_known`, route the others. Two kernels spare most trees compiling the one for surrogates."""
        has_surrogates = len(router.splits.feature) > len(router.missing)
        if has_surrogates:
            _by_surrogates(router, values, weight, self, nodes)
        else:
            _without_value(router.missing, weight, self, nodes)

    def slots(self, of_child: Ints, weight: Floats, slot: Ints, slotted: Floats) -> None:
        """Give each entry the `slot` of its child, and copy its weight to `slotted`. Others are left alone."""
        _slots(self, of_child, weight, slot, slotted)

    @property
    def has_spread(self) -> bool:
        """Whether any entry is marked `SPREAD`."""
        return bool(np.count_nonzero(self.spread))

    def child_entries(self) -> Ints:
        """How many entries each child gets, spread ones included."""
        return self.entries + self.spread.repeat(lengths(self.child_start)) if self.has_spread else self.entries

    def divide(self, low: int, high: int) -> tuple[Flow, Ints]:
        """The flow of children `low:high`, and the place of each old entry in it.

        Spread entries come last in every child. The `j`th of a node has place `-2 - j`; a dropped entry, -1.
        """
        entries = self.child_entries()
        start, unit = offsets(entries[low:high]), self.flow.unit and entries is self.entries
        count = int(start[-1])
        divided = Flow(start, np.empty(count, np.int32), self.flow.size[:count] if unit else np.empty(count), unit)
        place = np.empty(len(self.branch), np.int32)
        _divide(self, low, divided, start[:-1].copy(), place)
        return divided, place


@repeated
def _by_own_splits(
    splits: SplitTable,
    split_of: Ints,
    values: Matrix,
    weight: Floats,
    out: Partition,
    nodes: tuple[int, int],
    own: Floats,
    table: Ints,
) -> None:
    """Route the entries that have a value, as `step` would but in the quickest way, and mark the rest `SPREAD`."""
    branch, row, origin = out.branch, out.flow.row, U(out.first[nodes[0]])
    for node in range(nodes[0], nodes[1]):  # A loop that only fetches has many loads under way at once.
        feature = splits.feature[split_of[node]]
        for entry in range(U(out.first[node]), U(out.end[node])):
            own[entry - origin] = value_of(values, row[entry], feature)
    for node in range(nodes[0], nodes[1]):
        first, end, split = U(out.first[node]), U(out.end[node]), split_of[node]
        low, high = splits.start[split], splits.start[split + 1]
        last = splits.points[high - 1] if high > low else np.inf
        if is_threshold(splits, split):
            for entry in range(first, end):
                value = own[entry - origin]
                branch[entry] = (value > last) + SPREAD * (value != value)
        elif splits.by_category[split] and last < min(len(table) - 3, 16 * (out.end[node] - out.first[node])):
            # The table starts with unseen and missing values, and ends with one place for all the higher codes.
            beyond = last + 1
            for code in range(int(beyond) + 3):
                table[code] = splits.otherwise[split]
            for point in range(low, high):
                table[int(splits.points[point]) + 2] = splits.branches[point]
            table[0] = SPREAD
            for entry in range(first, end):
                value = own[entry - origin]
                value = value if value > -2 else -2.0  # This also replaces NaN.
                branch[entry] = np.int32(value if value < beyond else beyond) + np.int32(2)
            for entry in range(first, end):
                branch[entry] = table[np.uint32(branch[entry])]
        else:
            for entry in range(first, end):
                value = own[entry - origin]
                branch[entry] = follow(splits, split, value) if value == value else SPREAD
        _count_branches(out, node, out.child_start[node], out.child_start[node + 1], weight)


@inner
def _count_branches(out: Partition, node: int, base: int, after: int, weight: Floats) -> None:
    """Count a node's entries for its children `base:after`. The first two count in registers, which is quicker."""
    first, end, branch = U(out.first[node]), U(out.end[node]), out.branch
    zeros, ones, spread = 0, 0, 0
    for entry in range(first, end):
        taken = branch[entry]
        zeros, ones, spread = zeros + (taken == 0), ones + (taken == 1), spread + (taken == SPREAD)
    if after > base + 2:
        for entry in range(first, end):
            if branch[entry] >= 0:
                out.entries[U(base + branch[entry])] += 1
                out.weight[U(base + branch[entry])] += weight[entry] if len(weight) else 1.0
    out.entries[base], out.entries[base + 1], out.spread[node] = zeros, ones, spread
    first_two = _weigh_two(branch, weight, first, end) if len(weight) else (1.0 * zeros, 1.0 * ones)
    out.weight[base], out.weight[base + 1] = first_two


@summing
def _weigh_two(branch: Ints, weight: Floats, first: np.uint64, end: np.uint64) -> tuple[float, float]:
    zero, one = 0.0, 0.0
    for entry in range(first, end):
        zero, one = zero + (branch[entry] == 0) * weight[entry], one + (branch[entry] == 1) * weight[entry]
    return zero, one


@repeated
def _by_surrogates(router: Router, values: Matrix, weight: Floats, out: Partition, nodes: tuple[int, int]) -> None:
    for node in range(nodes[0], nodes[1]):
        for entry in range(out.first[node], out.end[node] if out.spread[node] else 0):
            if out.branch[U(entry)] == SPREAD:
                _send(out, node, entry, step(router, node, values, int64(out.flow.row[U(entry)])), weight)


@repeated
def _without_value(missing: Ints, weight: Floats, out: Partition, nodes: tuple[int, int]) -> None:
    for node in range(nodes[0], nodes[1]):
        for entry in range(out.first[node], out.end[node] if out.spread[node] and missing[node] != SPREAD else 0):
            if out.branch[U(entry)] == SPREAD:
                _send(out, node, entry, missing[node], weight)


@inner
def _send(out: Partition, node: int, entry: int, taken: int, weight: Floats) -> None:
    """Give a branch to an entry that was marked `SPREAD`."""
    out.branch[U(entry)] = taken
    out.spread[node] -= taken != SPREAD
    if taken >= 0:
        out.entries[U(out.child_start[node] + taken)] += 1
        out.weight[U(out.child_start[node] + taken)] += weight[U(entry)] if len(weight) else 1.0


@lean
def _slots(partition: Partition, of_child: Ints, weight: Floats, slot: Ints, slotted: Floats) -> None:
    for node in range(len(partition.first)):
        for entry in range(U(partition.first[node]), U(partition.end[node])):
            branch = partition.branch[entry]
            own = of_child[U(partition.child_start[node] + max(branch, 0))]
            is_listed = (branch >= 0) & (own >= 0)
            slot[entry], slotted[entry] = own * is_listed, only_if(is_listed, weight[entry])


@inner
def is_plain_fork(partition: Partition, node: int) -> bool:
    """Whether each of a node's entries goes wholly to one of its first two children. None stops, and none is spread."""
    child = partition.child_start[node]
    return bool(partition.entries[child] + partition.entries[child + 1] == partition.end[node] - partition.first[node])


@repeated
def _divide(partition: Partition, low: int, out: Flow, cursor: Ints, place: Ints) -> None:
    flow, taken = partition.flow, partition.branch
    for node in range(len(partition.first)):
        first, end, child = partition.first[node], partition.end[node], partition.child_start[node]
        base, after = child - low, partition.child_start[node + 1] - low
        lowest, highest = max(base, 0), min(after, len(cursor))
        if lowest >= highest:
            continue
        if highest - lowest == after - base == 2 and is_plain_fork(partition, node):
            left, right = cursor[base], cursor[base + 1]  # The usual case, with its two cursors in registers.
            for entry in range(U(first), U(end)):
                at = left + (right - left) * taken[entry]
                left, right = left + 1 - taken[entry], right + taken[entry]
                out.row[U(at)], place[entry] = flow.row[entry], at
            for entry in range(U(first), U(first if out.unit else end)):
                out.size[U(place[entry])] = flow.size[entry]
            continue
        seen = 0
        for entry in range(U(first), U(end)):
            at, child = -1, base + taken[entry]
            if taken[entry] >= 0 and lowest <= child < highest:
                at = cursor[U(child)]
                cursor[U(child)] = at + 1
                out.row[U(at)], out.size[U(at)] = flow.row[entry], flow.size[entry]
            elif taken[entry] == SPREAD:
                for child in range(lowest, highest):
                    copy = out.start[child + 1] - partition.spread[node] + seen
                    out.row[copy], out.size[copy] = flow.row[entry], flow.size[entry] * partition.share[child + low]
                at, seen = -2 - seen, seen + 1
            place[entry] = at
