"""Every feature's cells, kept sorted by node and then by value.

A cell is a uint64: the rank of a value in its column, then the number of its entry. Columns are sorted once.
Dealing a node's cells out to its children keeps their order, so no later step sorts:

    cells     1a 1d 3b 4c -e        entries a, c go left and become a, b
    after     1a 4b|1d 3c -e        entries b, d, e go right and become c, d, e
"""

from typing import NamedTuple

import numpy as np

from dtframework.arrays import Array, Bools, Ints, inner, kernel, lean, lengths, offsets
from dtframework.data.matrix import Matrix, value_of
from dtframework.engine.prefetch import AHEAD, BEYOND_CACHE, prefetch
from dtframework.nodes.flow import Flow, Fork
from dtframework.workers import Workers

U = np.uint64
SHIFT = U(32)
ENTRY = U(0xFFFFFFFF)
MISSING = U(0xFFFFFFFF)
"""The rank of a missing value, which sorts last."""

_WORTH_COUNTING = 1 << 13
_MOST_COUNTED = 1 << 12


class Columns(NamedTuple):
    """Feature `f` in open node `i` has `cells[f, start[i]:start[i + 1]]`, and at most `distinct[f]` values."""

    cells: Array
    start: Ints
    distinct: Ints

    @classmethod
    def sort(cls, values: Matrix, n_features: int, row: Ints, workers: Workers) -> "Columns":
        """The columns of one node that holds these rows."""
        cells = np.empty((n_features, len(row) + 1), U)  # `_deal` writes one place past the end.
        distinct, lossy = np.empty(n_features, np.int64), np.zeros(n_features, bool)
        bits = len(row).bit_length()

        def sort_some(features: range) -> None:
            if len(features) == 1 and _sort_by_counting(values, row, features.start, cells[features.start], distinct):
                return
            _pack(values, row, bits, features.start, features.stop, cells, lossy)
            cells[features.start : features.stop, :-1].sort()
            _rank(values, row, bits, features.start, features.stop, cells, lossy, distinct)

        step = 1 if len(row) >= _WORTH_COUNTING else (1 << 16) // len(row)  # As many as stay in the cache.
        workers.map(sort_some, [range(n_features)[f : f + step] for f in range(0, n_features, step)], cells.size)
        return cls(cells, np.array([0, len(row)]), distinct)

    def deal(self, move: "Move", workers: Workers, in_place: bool) -> "Columns":
        """The columns of the open children. `in_place` needs that no entry spreads, and destroys these."""
        start = offsets(lengths(move.flow.start) * move.is_open)
        cells = self.cells if in_place else np.empty((len(self.cells), start[-1] + 1), U)
        longest, size = int((move.fork.routed.end - move.fork.routed.first).max()), int(start[-1]) * len(cells)

        def deal_some(features: range) -> None:
            spare = np.empty(longest + 1, U)
            _deal(self, move, features.start, features.stop, spare, start, cells)

        workers.map(deal_some, workers.shares(len(cells), size), size)
        return Columns(cells, np.append(start[:-1][move.is_open], start[-1]), self.distinct)

    def varies(self, nodes: Ints) -> Bools:
        """`(nodes, features)`: whether a feature has two values in a node, counting missing as one."""
        first, last = self.cells[:, self.start[nodes]], self.cells[:, self.start[nodes + 1] - 1]
        return (first >> SHIFT != last >> SHIFT).T  # type: ignore[no-any-return]


class Move(NamedTuple):
    """How the entries of the open `nodes` in `fork` became `flow`, that of children `low` onwards."""

    nodes: Ints
    fork: Fork
    low: int
    flow: Flow
    place: Ints
    is_open: Bools


@kernel
def _sort_by_counting(values: Matrix, row: Ints, feature: int, cells: Array, distinct: Ints) -> bool:
    """Fill a feature's cells if it holds small whole numbers, such as category codes, and say whether it did."""
    cursor, code = np.zeros(_MOST_COUNTED + 1, np.uint64), np.empty(len(row), np.uint16)
    for entry in range(len(row)):
        value = value_of(values, row[entry], feature)
        if value != value:
            code[entry] = _MOST_COUNTED
        elif 0 <= value < _MOST_COUNTED and int(value) == value:
            code[entry] = int(value)
        else:
            return False
        cursor[code[entry]] += U(1)
    distinct[feature], total = 0, U(0)
    for number in range(len(cursor)):
        distinct[feature] += cursor[number] > 0 and number < _MOST_COUNTED
        cursor[number], total = total, total + cursor[number]
    for entry in range(len(row)):
        rank = U(code[entry]) if code[entry] < _MOST_COUNTED else MISSING
        cells[cursor[code[entry]]] = (rank << SHIFT) | U(entry)
        cursor[code[entry]] += U(1)
    return True


@inner
def _ordered_bits(values: Matrix, row: int, feature: int) -> np.uint64:
    """Bits that sort as the value does, with NaN last."""
    value = value_of(values, row, feature) + 0.0
    bits = np.float64(value).view(np.uint64)
    ordered = U(0) - bits if value < 0 else bits | (U(1) << U(63))
    return ordered if value == value else U(0xFFFFFFFF00000000)


@lean
def _pack(values: Matrix, row: Ints, bits: int, first: int, end: int, cells: Array, lossy: Bools) -> None:
    """Sort keys: a value's bits, with the lowest replaced by the entry. Notes where that lost something."""
    low = (U(1) << U(bits)) - U(1)
    for feature in range(first, end):
        keys, lost = cells[feature], U(0)
        for entry in range(len(row)):
            key = _ordered_bits(values, row[entry], feature)
            lost |= key
            keys[entry] = (key & ~low) | U(entry)
        lossy[feature] = (lost & low) != 0


@kernel
def _rank(
    values: Matrix, row: Ints, bits: int, first: int, end: int, cells: Array, lossy: Bools, distinct: Ints
) -> None:
    """Turn sorted keys into cells."""
    low = (U(1) << U(bits)) - U(1)
    for feature in range(first, end):
        keys, known = cells[feature], len(row)
        while known and keys[known - 1] >> SHIFT == MISSING:
            known -= 1
            keys[known] = (MISSING << SHIFT) | (keys[known] & low)
        rank, at = U(0), 0
        while at < known:
            stop = known
            if lossy[feature]:  # Keys that tie may hide different values: order such a run by the lost bits.
                stop, ascending = at + 1, True
                while stop < known and keys[U(stop)] ^ keys[U(at)] <= low:
                    stop += 1
                for tied in range(at, stop if stop > at + 1 else at):
                    entry = keys[U(tied)] & low
                    keys[U(tied)] = ((_ordered_bits(values, row[entry], feature) & low) << U(bits)) | entry
                    ascending &= tied == at or keys[U(tied)] > keys[U(tied - 1)]
                if not ascending:
                    keys[at:stop].sort()
            previous = ~keys[U(at)]
            for cell in range(at, stop):
                key = keys[U(cell)]
                rank += U(key ^ previous > low)
                keys[U(cell)], previous = (rank << SHIFT) | (key & low), key
            at = stop
        distinct[feature] = rank


@kernel
def _deal(old: Columns, move: Move, first: int, end: int, spare: Array, start: Ints, cells: Array) -> None:
    fork, place, is_open, entry_start = move.fork, move.place, move.is_open, move.flow.start
    cursor = np.empty(len(is_open), np.int64)
    for feature in range(first, end):
        source, target = old.cells[feature], cells[feature]
        for node in range(len(move.nodes)):
            base, after = fork.child_start[node] - move.low, fork.child_start[node + 1] - move.low
            lowest, highest = max(base, 0), min(after, len(is_open))
            if lowest >= highest or start[lowest] == start[highest]:
                continue
            head, tail = old.start[move.nodes[node]], old.start[move.nodes[node] + 1]
            if highest - lowest == 2 == after - base and not fork.routed.spread[node]:
                # Write each cell to both sides and advance one: no branch to mispredict.
                middle, flip = entry_start[base + 1], not is_open[base]
                near, far = U(start[base]), U(0)
                for at in range(head, tail):
                    if tail - head > BEYOND_CACHE:
                        prefetch(place, source[U(min(at + AHEAD, tail - 1))] & ENTRY)
                    cell = source[U(at)]
                    entry = place[cell & ENTRY]
                    target[near] = spare[far] = (cell & ~ENTRY) | U(entry)
                    goes_far = U((entry >= middle) != flip)
                    near, far = near + U(1) - goes_far, far + goes_far
                for at in range(np.int64(far) if is_open[base] and is_open[base + 1] else 0):
                    target[near + U(at)] = spare[at]
                continue
            for at in range(tail - head):
                spare[at] = source[U(head + at)]
            for child in range(lowest, highest):
                cursor[child] = start[child]
            for at in range(tail - head):
                cell = spare[at]
                entry = place[cell & ENTRY]
                if entry >= 0:
                    child = base + fork.routed.branch[cell & ENTRY]
                    if is_open[U(child)]:
                        target[U(cursor[U(child)])] = (cell & ~ENTRY) | U(entry)
                        cursor[U(child)] += 1
                elif entry < -1:
                    for child in range(lowest, highest):
                        if is_open[child]:
                            copy = entry_start[child + 1] - fork.routed.spread[node] - 2 - entry
                            target[U(cursor[child])] = (cell & ~ENTRY) | U(copy)
                            cursor[child] += 1
