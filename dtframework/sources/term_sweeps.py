"""The sweeps for a criterion that has a `term`. A cut's gain is minus the total impurity of its sides."""

import numpy as np

from dtframework.arrays import Floats, inner
from dtframework.data.sorting import ENTRY
from dtframework.sources.cells import count_slot
from dtframework.sources.entries import Entries
from dtframework.sources.sweeps import (
    APART,
    LEFT,
    RIGHT,
    Classes,
    Leader,
    Margins,
    Sweep,
    beyond_cache,
    fetch_ahead,
    with_cut,
)
from dtframework.sources.terms import WHOLE_NODE, Terms, look_up, side_impurity
from dtframework.support.intrinsics import AHEAD, int64

U = np.uint64
WORTH_STRETCHES = 256
"""Cells. Among fewer, too few stretches can be skipped."""


@inner
def by_terms(
    entries: Entries,
    tally: Floats,
    margins: Margins,
    terms: Terms,
    classes: Classes,
    sweep: Sweep,
    best: Leader,
) -> Leader:
    """Each cell changes one class's term on each side."""
    cells, term, bits = entries.cells, terms.term, terms.bits
    missing, left, right = classes.weights[0], classes.weights[1], classes.weights[2]
    left_term, right_term = classes.terms[0], classes.terms[1]
    unit, n_left, n_right, sum_left, sum_right = WHOLE_NODE / margins.weight if bits else 1.0, 0, 0, 0.0, 0.0
    for at in range(sweep.end, sweep.tail):
        missing[entries.slot[cells[U(at)] & ENTRY]] += int64(unit * entries.values[cells[U(at)] & ENTRY, 0])
    for label in classes.held[: margins.n_held]:
        left[label] = missing[label] * (sweep.side == LEFT)
        right[label] = int64(unit * tally[label]) - missing[label] * (sweep.side != RIGHT)
        left_term[label], right_term[label] = look_up(term, bits, left[label]), look_up(term, bits, right[label])
        n_left, sum_left, missing[label] = n_left + left[label], sum_left + left_term[label], 0
        n_right, sum_right = n_right + right[label], sum_right + right_term[label]
    is_far = beyond_cache(entries, sweep)
    bar, cell, counts = best.gain + margins.rounding - margins.error, cells[sweep.first], entries.unit and not bits
    for cut in range(sweep.first + 1, sweep.high + 1):
        if is_far:
            fetch_ahead(entries, cells[U(min(cut + AHEAD, sweep.high))] & ENTRY)
        label = U(entries.slot[cell & ENTRY])
        moved = 1 if counts else int64(unit * entries.values[cell & ENTRY, 0])
        gone, staying = left[label] + moved, right[label] - moved
        of_gone, of_staying = look_up(term, bits, gone), look_up(term, bits, staying)
        sum_left, sum_right = sum_left + (of_gone - left_term[label]), sum_right + (of_staying - right_term[label])
        left[label], right[label], left_term[label], right_term[label] = gone, staying, of_gone, of_staying
        n_left, n_right, previous, cell = n_left + moved, n_right - moved, cell, cells[U(cut)]
        if cell ^ previous > ENTRY:
            gain = _gain(terms, n_left, sum_left, n_right, sum_right)
            if gain > bar and cut >= sweep.low:
                best = with_cut(best, cut, gain, margins.error)
                bar = best.gain + margins.rounding - margins.error
    return best


@inner
def by_two_terms(
    entries: Entries, tally: Floats, margins: Margins, terms: Terms, classes: Classes, sweep: Sweep, best: Leader
) -> Leader:
    """As `by_terms`, for a node of two classes and a concave criterion. It skips the stretches that cannot win.

    The cuts in a stretch have left sums within a box, and a convex gain is highest at one of the box's corners.
    """
    cells, sums, second = entries.cells, classes.checkpoints, classes.held[1]
    unit = WHOLE_NODE / margins.weight if terms.bits else 1.0
    a, b = _two_sums(entries, sweep.end, sweep.tail, second, unit)
    whole = int64(unit * tally[classes.held[0]]), int64(unit * tally[second])
    whole = (whole[0] - a, whole[1] - b) if sweep.side == APART else whole
    a, b = a * (sweep.side == LEFT), b * (sweep.side == LEFT)
    size = sweep.high - sweep.first
    step = max(int64(np.sqrt(size) / 2), size // (len(sums) - 2) + 1)
    count, reached = (size + step - 1) // step, -np.inf
    for at in range(count):  # A cut at the end of a stretch shows how much the best must gain.
        head, tail = sweep.first + at * step, min(sweep.first + (at + 1) * step, sweep.high)
        more = _two_sums(entries, head, tail, second, unit)
        sums[at, 0], sums[at, 1], a, b = a, b, a + more[0], b + more[1]
        if tail >= sweep.low and cells[U(tail)] ^ cells[U(tail - 1)] > ENTRY:
            reached = max(reached, _gain_of_two(terms, whole, a, b) - 2 * margins.rounding - margins.error)
    sums[count, 0], sums[count, 1] = a, b
    bar = max(best.gain + margins.rounding - margins.error, reached)
    for at in range(count):
        highest = -np.inf
        for corner in range(4):
            highest = max(highest, _gain_of_two(terms, whole, sums[at + corner % 2, 0], sums[at + corner // 2, 1]))
        a, b, head = sums[at, 0], sums[at, 1], sweep.first + at * step
        for cut in range(head + 1, min(head + step, sweep.high) + 1 if highest > bar - margins.rounding else 0):
            more = _two_sums(entries, cut - 1, cut, second, unit)
            a, b = a + more[0], b + more[1]
            if cells[U(cut)] ^ cells[U(cut - 1)] > ENTRY:
                gain = _gain_of_two(terms, whole, a, b)
                if gain > bar and cut >= sweep.low:
                    best = with_cut(best, cut, gain, margins.error)
                    bar = max(best.gain + margins.rounding - margins.error, reached)
    return best


@inner
def _two_sums(entries: Entries, first: int, end: int, second: int, unit: float) -> tuple[int, int]:
    """The weights in cells `first:end` of the first and of the `second` class, in these units."""
    if entries.unit and unit == 1:
        ones = count_slot(entries, first, end, second)
        return end - first - ones, ones
    total, ones = 0, 0
    for cell in range(U(first), U(end)):
        entry = entries.cells[cell] & ENTRY
        moved = int64(unit * entries.values[entry, 0])
        total, ones = total + moved, ones + moved * (entries.slot[entry] == second)
    return total - ones, ones


@inner
def _gain_of_two(terms: Terms, whole: tuple[int, int], a: int, b: int) -> float:
    term, bits, c, d = terms.term, terms.bits, whole[0] - a, whole[1] - b
    left, right = look_up(term, bits, a) + look_up(term, bits, b), look_up(term, bits, c) + look_up(term, bits, d)
    return _gain(terms, a + b, left, c + d, right)


@inner
def _gain(terms: Terms, n_left: int, left: float, n_right: int, right: float) -> float:
    """From each side's weight, and the sum of its classes' terms."""
    on_left, on_right = side_impurity(terms, n_left, left), side_impurity(terms, n_right, right)
    if terms.bits:  # A side of next to no weight would magnify the rounding in its sum.
        on_right = min(max(on_right, 0.0), n_right * terms.most / WHOLE_NODE)
    return -(on_left + on_right)
