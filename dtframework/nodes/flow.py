"""Rows on their way down a tree, a level at a time.

An **entry** is one row's presence in one node. A row that is spread has an entry in several nodes.
"""

import itertools
from typing import NamedTuple

import numpy as np

from dtframework.arrays import Floats, Ints, inner, lean, lengths, offsets
from dtframework.data.matrix import Matrix
from dtframework.nodes.routing import Branched, Router, find_branches
from dtframework.nodes.splits import SPREAD, STOP

U = np.uint64


class Flow(NamedTuple):
    """The entries of some nodes: node `i` has `start[i]:start[i + 1]`.

    `row` (int32) is the entry's row in the dataset, and `size` the number of rows that it stands for:
    its frequency times the fraction of it that came this way.
    """

    start: Ints
    row: Ints
    size: Floats

    @classmethod
    def root(cls, frequency: Floats, order: Ints | None = None) -> "Flow":
        """One node that holds the rows in `order`; all of them by default."""
        row = np.arange(len(frequency), dtype=np.int32) if order is None else order.astype(np.int32)
        return cls(np.array([0, len(row)]), row, frequency.take(row))

    def part(self, low: int, high: int) -> "Flow":
        """The flow of nodes `low:high`."""
        entries = slice(self.start[low], self.start[high])
        return Flow(self.start[low : high + 1] - self.start[low], self.row[entries], self.size[entries])


class Fork(NamedTuple):
    """Some nodes of a flow, `routed` to their children: the `i`th has `child_start[i]:child_start[i + 1]`."""

    routed: Branched
    child_start: Ints
    share: Floats

    @classmethod
    def blank(cls, flow: Flow, nodes: Ints, router: Router) -> "Fork":
        """Room to route `nodes` of a flow by a router of just those nodes. Other entries keep branch `STOP`."""
        children, branch = len(router.share), np.full(len(flow.row), STOP, np.int32)
        counts = np.zeros(children, np.int64), np.zeros(children), np.zeros(len(nodes), np.int64)
        routed = Branched(flow.start.take(nodes), flow.start[1:].take(nodes), branch, *counts)
        return cls(routed, router.child_start, router.share)

    @classmethod
    def of(cls, flow: Flow, nodes: Ints, router: Router, values: Matrix) -> "Fork":
        """A `blank` fork, routed."""
        fork = cls.blank(flow, nodes, router)
        find_branches(router, values, flow.row, flow.size, fork.routed, False, (0, len(nodes)))
        if fork.routed.spread.any():
            find_branches(router, values, flow.row, flow.size, fork.routed, True, (0, len(nodes)))
        return fork

    @property
    def branch(self) -> Ints:
        """The branch that each entry of the flow takes."""
        return self.routed.branch

    def child_entries(self) -> Ints:
        """How many entries each child gets, spread ones included."""
        return self.routed.entries + self.routed.spread.repeat(lengths(self.child_start))

    def divide(self, flow: Flow, low: int = 0, high: int | None = None) -> tuple[Flow, Ints]:
        """The flow of children `low:high`, and the place of each old entry in it.

        Spread entries come last in every child. The `j`th of a node has place `-2 - j`; a dropped entry, -1.
        """
        start = offsets(self.child_entries()[low:high])
        divided = Flow(start, np.empty(start[-1], np.int32), np.empty(start[-1]))
        place = np.empty(len(flow.row), np.int32)
        _divide(self, flow, low, divided, start[:-1].copy(), place)
        return divided, place


@lean
def _divide(fork: Fork, flow: Flow, low: int, out: Flow, cursor: Ints, place: Ints) -> None:
    routed = fork.routed
    for node in range(len(routed.first)):
        base = fork.child_start[node] - low
        lowest, highest = max(base, 0), min(fork.child_start[node + 1] - low, len(cursor))
        if lowest >= highest:
            continue
        if lowest == base == highest - 2 == fork.child_start[node + 1] - low - 2 and _takes_all(
            routed, node, base + low
        ):
            _divide_in_two(
                flow, routed.first[node], routed.end[node], routed.branch, cursor[base], cursor[base + 1], out, place
            )
            continue
        seen = 0
        for entry in range(routed.first[node], routed.end[node]):
            branch = routed.branch[U(entry)]
            at = -1
            if branch >= 0 and lowest <= base + branch < highest:
                at = cursor[U(base + branch)]
                cursor[U(base + branch)] = at + 1
                out.row[U(at)], out.size[U(at)] = flow.row[U(entry)], flow.size[U(entry)]
            elif branch == SPREAD:
                for child in range(lowest, highest):
                    copy = out.start[child + 1] - routed.spread[node] + seen
                    out.row[copy] = flow.row[entry]
                    out.size[copy] = flow.size[entry] * fork.share[child + low]
                at = -2 - seen
                seen += 1
            place[U(entry)] = at


@inner
def _takes_all(routed: Branched, node: int, child: int) -> bool:
    return bool(routed.entries[child] + routed.entries[child + 1] == routed.end[node] - routed.first[node])


@inner
def _divide_in_two(
    flow: Flow, first: int, end: int, branch: Ints, left: int, right: int, out: Flow, place: Ints
) -> None:
    """The usual case, with its two cursors in registers."""
    for entry in range(U(first), U(end)):
        goes_right = branch[entry]
        at = left + (right - left) * goes_right
        left, right = left + 1 - goes_right, right + goes_right
        out.row[U(at)], out.size[U(at)], place[entry] = flow.row[entry], flow.size[entry], at


def batches(entries: Ints, limit: int) -> list[tuple[int, int]]:
    """Consecutive ranges of nodes with about `limit` entries each at most, which bound memory."""
    start = offsets(entries)
    if start[-1] <= limit:
        return [(0, len(entries))]
    edges = [0, *(np.diff(start[:-1] // limit).nonzero()[0] + 1).tolist(), len(entries)]
    return list(itertools.pairwise(edges))
