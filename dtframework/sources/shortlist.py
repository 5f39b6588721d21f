"""Finding the best cuts in one sweep, for a criterion that is `quadratic` or has a `term`.

Moving one cell across a cut changes little, so a running estimate of each cut's gain costs a few instructions.
The estimates only choose which cuts the criterion is shown. It still scores those.
"""

from typing import NamedTuple

import numpy as np

from dtframework.arrays import Floats, Ints, inner, lean
from dtframework.data.sorting import ENTRY
from dtframework.sources.base import Shortcuts
from dtframework.sources.cells import Cells, Entries, Spans, legal_cuts, rows_in, weight_and_sum
from dtframework.sources.terms import WHOLE_NODE, Terms, look_up
from dtframework.support.intrinsics import AHEAD, BEYOND_CACHE, int64, prefetch
from dtframework.support.tolerance import TIE

U = np.uint64
_APART, _LEFT, _RIGHT = 0, 1, 2  # Where a sweep puts the missing values.
_EPSILON = float(np.finfo(float).eps)


def shortlist(cells: Cells, least: Floats, shortcuts: Shortcuts, terms: Terms) -> tuple[Ints, Ints, Ints, Ints]:
    """The items that could win or have missing values; and ranges of cuts, outside which none can win.

    A range is its item's position among those, its first cut and its last. They ascend, and may be empty.
    """
    room, width = 3 * len(least), cells.tally.shape[1]
    ranges, gains = np.empty((4, room), np.int64), np.empty(room)
    declared = _Declared(
        shortcuts.quadratic, shortcuts.fixed, shortcuts.either_side, shortcuts.apart, shortcuts.every_feature
    )
    classes = _Classes(np.empty(width, np.int64), np.zeros((3, width), np.int64), np.empty((2, width)))
    items, count = _shortlist(cells.entries, cells.spans, cells.tally, least, declared, terms, classes, ranges, gains)
    return ranges[3, :items], ranges[0, :count], ranges[1, :count], ranges[2, :count]


class _Declared(NamedTuple):
    """As in `Shortcuts`."""

    quadratic: bool
    fixed: bool
    either_side: bool
    apart: bool
    every_feature: bool


class _Classes(NamedTuple):
    """Room for the classes that a node has `held`, and by class: weights missing, left and right; terms by side."""

    held: Ints
    weights: Ints
    terms: Floats


class _Sweep(NamedTuple):
    """One pass over cells `first:end`, which tries the cuts from `low` to `high` with the missing values on `side`.

    A cut must beat the best so far by more than `rounding`, though its estimate may be out by `error`.
    """

    first: int
    end: int
    tail: int
    low: int
    high: int
    side: int
    rounding: float
    error: float


class _Best(NamedTuple):
    """The highest `gain` so far, and a range of cuts from `low` to `high` that holds all that come close to it.

    No cut before `anchor` gains more than `anchor_gain`. That lets `low` move up during a slow rise.
    """

    gain: float
    low: int
    high: int
    anchor: int
    anchor_gain: float


@lean
def _shortlist(
    entries: Entries,
    spans: Spans,
    tally: Floats,
    least: Floats,
    declared: _Declared,
    terms: Terms,
    classes: _Classes,
    ranges: Ints,
    gains: Floats,
) -> tuple[int, int]:
    """Fill the rows of `ranges` with owners, first cuts, last cuts and items. Returns how many items and ranges.

    A range's `gains` is infinite if no other feature can rule it out.
    """
    count = item = listed = int64(0)
    while item < len(least):
        node, node_first, node_best = spans.node[item], count, -np.inf
        n_held, weight = int64(0), 0.0
        for label in range(tally.shape[1] - 1):
            classes.held[n_held], weight = label, weight + tally[node, label]
            n_held += tally[node, label] > 0
        rounding, error = _tolerances(entries, tally[node], weight, n_held, declared.quadratic, terms)
        while item < len(least) and spans.node[item] == node:
            first, end, tail, item_first = spans.first[item], spans.end[item], spans.tail[item], count
            has_gaps, missing_rows = end < tail, rows_in(entries, end, tail)
            if has_gaps and not declared.fixed:  # No estimate holds, so every cut is listed.
                count = _insert(ranges, gains, item_first, count, item, first + 1, end - 1, np.inf)
            # Only cuts that place all of the node's rows can be compared with those of other features.
            competes = not declared.every_feature and (declared.either_side or not has_gaps)
            to_beat = node_best if competes else -np.inf
            for side in range(_APART, _RIGHT + 1 if has_gaps else _LEFT):
                if has_gaps and (not declared.fixed or (declared.apart if side else declared.either_side)):
                    continue  # The policy never puts missing values there.
                left, right = (
                    least[item] - missing_rows * (side == _LEFT),
                    least[item] - missing_rows * (side == _RIGHT),
                )
                low, high = legal_cuts(entries, first, end, left, right)
                sweep, best = _Sweep(first, end, tail, low, high, side, rounding, error), _Best(to_beat, 0, 0, 0, 0.0)
                if declared.quadratic:
                    best = _by_squares(entries, tally[node], sweep, best)
                else:
                    best = _by_terms(entries, tally[node], weight, terms, classes, n_held, sweep, best)
                if best.high:
                    gain = best.gain if competes else np.inf
                    count = _insert(ranges, gains, item_first, count, item, best.low, best.high, gain)
                    node_best = max(node_best, best.gain) if competes else node_best
            if has_gaps and count == item_first:  # An empty range keeps it listed, for known against missing.
                count = _insert(ranges, gains, item_first, count, item, end, first, np.inf)
            item += 1
        # Drop what a later feature has beaten.
        kept = node_first
        for at in range(node_first, count):
            owner, is_beaten = ranges[0, at], gains[at] < node_best - rounding - error
            if not is_beaten or spans.end[owner] < spans.tail[owner]:
                listed += not listed or ranges[3, listed - 1] != owner
                ranges[0, kept], ranges[1, kept], ranges[3, listed - 1] = listed - 1, ranges[1, at], owner
                ranges[2, kept] = 0 if is_beaten else ranges[2, at]
                kept += 1
        count = kept
    return listed, count


@inner
def _tolerances(
    entries: Entries, tally: Floats, weight: float, n_held: int, quadratic: bool, terms: Terms
) -> tuple[float, float]:
    """A node's `rounding` and `error`, in the units of its sweeps' gains."""
    if quadratic:
        return TIE * (weight / 2 if entries.values.shape[1] == 1 else tally[2]), 0.0
    if terms.bits:
        return TIE, 2 * (n_held + 1) * terms.error
    size = abs(terms.term[int(weight)] * terms.factor[int(weight)])
    drift = 4 * _EPSILON * np.sqrt(weight) * size
    return TIE * weight, drift if drift > TIE * weight else 0.0


@inner
def _insert(ranges: Ints, gains: Floats, first: int, count: int, item: int, low: int, high: int, gain: float) -> int:
    """Add a range to those in `first:count`, in order. Returns the new count."""
    at = count
    while at > first and ranges[1, at - 1] > low:
        ranges[0, at], ranges[1, at], ranges[2, at], gains[at] = (
            item,
            ranges[1, at - 1],
            ranges[2, at - 1],
            gains[at - 1],
        )
        at -= 1
    ranges[0, at], ranges[1, at], ranges[2, at], gains[at] = item, low, high, gain
    return count + 1


@inner
def _with_cut(best: _Best, cut: int, gain: float, error: float) -> _Best:
    """Take in a cut that beats the best, or comes within `error` of it."""
    highest = max(gain, best.gain)
    if not best.high or gain > best.gain + error:
        return _Best(highest, cut, cut, cut, highest)
    if gain > best.anchor_gain + error:
        return _Best(highest, best.anchor, cut, cut, highest)
    return _Best(highest, best.low, cut, best.anchor, best.anchor_gain)


@inner
def _by_squares(entries: Entries, tally: Floats, sweep: _Sweep, best: _Best) -> _Best:
    """A cut's gain is `excess² * weight / (left weight * right weight)`, for the left sum's excess over its share."""
    cells, are_classes = entries.cells, entries.values.shape[1] == 1
    weight, total, left, left_sum = tally[0] + tally[1] * are_classes, tally[1], 0.0, 0.0
    for at in range(sweep.end, sweep.end if sweep.side == _RIGHT else sweep.tail):
        own, own_sum = weight_and_sum(entries, cells[U(at)])
        left, left_sum = left + own, left_sum + own_sum
    if sweep.side == _APART:
        weight, total, left, left_sum = weight - left, total - left_sum, 0.0, 0.0
    mean, bar, cell = total / weight, (best.gain + sweep.rounding) / weight, cells[sweep.first]
    for cut in range(sweep.first + 1, sweep.high + 1):
        if sweep.end - sweep.first > BEYOND_CACHE:
            _fetch_ahead(entries, cells[U(min(cut + AHEAD, sweep.high))] & ENTRY)
        own, own_sum = weight_and_sum(entries, cell)
        left, left_sum, previous, cell = left + own, left_sum + own_sum, cell, cells[U(cut)]
        excess, product = left_sum - left * mean, left * (weight - left)
        is_better = (excess * excess > bar * product) & (cell ^ previous > ENTRY)  # One branch, which is seldom taken.
        if is_better and cut >= sweep.low and weight - left > TIE * weight:
            best = _with_cut(best, cut, excess * excess * weight / product, 0.0)
            bar = (best.gain + sweep.rounding) / weight
    return best


@inner
def _fetch_ahead(entries: Entries, entry: np.uint64) -> None:
    if entries.values.shape[1] == 1:
        prefetch(entries.slot, entry)
    if entries.values.shape[1] > 1 or not entries.unit:
        prefetch(entries.values, entry * U(entries.values.shape[1]))


@inner
def _by_terms(
    entries: Entries,
    tally: Floats,
    weight: float,
    terms: Terms,
    classes: _Classes,
    n_held: int,
    sweep: _Sweep,
    best: _Best,
) -> _Best:
    """A cut's gain is minus the total impurity of its sides. Each cell changes one class's term on each side."""
    cells, term, factor, bits = entries.cells, terms.term, terms.factor, terms.bits
    missing, left, right = classes.weights[0], classes.weights[1], classes.weights[2]
    left_term, right_term = classes.terms[0], classes.terms[1]
    unit, n_left, n_right, sum_left, sum_right = WHOLE_NODE / weight if bits else 1.0, 0, 0, 0.0, 0.0
    for at in range(sweep.end, sweep.tail):
        missing[entries.slot[cells[U(at)] & ENTRY]] += int64(unit * entries.values[cells[U(at)] & ENTRY, 0])
    for label in classes.held[:n_held]:
        left[label] = missing[label] * (sweep.side == _LEFT)
        right[label] = int64(unit * tally[label]) - missing[label] * (sweep.side != _RIGHT)
        left_term[label], right_term[label] = look_up(term, bits, left[label]), look_up(term, bits, right[label])
        n_left, sum_left, missing[label] = n_left + left[label], sum_left + left_term[label], 0
        n_right, sum_right = n_right + right[label], sum_right + right_term[label]
    bar, cell, counts = best.gain + sweep.rounding - sweep.error, cells[sweep.first], entries.unit and not bits
    for cut in range(sweep.first + 1, sweep.high + 1):
        if sweep.end - sweep.first > BEYOND_CACHE:
            _fetch_ahead(entries, cells[U(min(cut + AHEAD, sweep.high))] & ENTRY)
        label = U(entries.slot[cell & ENTRY])
        moved = 1 if counts else int64(unit * entries.values[cell & ENTRY, 0])
        gone, staying = left[label] + moved, right[label] - moved
        of_gone, of_staying = look_up(term, bits, gone), look_up(term, bits, staying)
        sum_left, sum_right = sum_left + (of_gone - left_term[label]), sum_right + (of_staying - right_term[label])
        left[label], right[label], left_term[label], right_term[label] = gone, staying, of_gone, of_staying
        n_left, n_right, previous, cell = n_left + moved, n_right - moved, cell, cells[U(cut)]
        if cell ^ previous > ENTRY:
            on_left = look_up(factor, bits, n_left) * (look_up(term, bits, n_left) - sum_left)
            on_right = look_up(factor, bits, n_right) * (look_up(term, bits, n_right) - sum_right)
            if bits:  # A side of next to no weight would magnify the rounding in its running sum.
                on_right = min(max(on_right, 0.0), n_right * terms.most / WHOLE_NODE)
            if -(on_left + on_right) > bar and cut >= sweep.low:
                best = _with_cut(best, cut, -(on_left + on_right), sweep.error)
                bar = best.gain + sweep.rounding - sweep.error
    return best
