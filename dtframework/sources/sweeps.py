"""Finding an item's best cuts in one sweep, for a criterion that is `quadratic` or has a `term`.

Moving one cell across a cut changes little, so a running estimate of each cut's gain costs a few instructions.
The estimates only choose which cuts the criterion is shown. It still scores those.
"""

from typing import NamedTuple

import numpy as np

from dtframework.arrays import Floats, Ints, inner
from dtframework.data.sorting import ENTRY
from dtframework.sources.base import Shortcuts
from dtframework.sources.cells import COUNTS, POWERS, WEIGHTS, form_of, is_cut, weight_and_sum
from dtframework.sources.entries import Entries
from dtframework.sources.terms import WHOLE_NODE, Terms
from dtframework.support.intrinsics import AHEAD, BEYOND_CACHE, int64, only_if, prefetch
from dtframework.support.tolerance import TIE

U = np.uint64
APART, LEFT, RIGHT = 0, 1, 2
"""Where a sweep puts the missing values."""

_EPSILON = float(np.finfo(float).eps)
_DRIFT = 64 * _EPSILON * float(WHOLE_NODE) ** 2  # The most that a running sum of squares is taken to be out by.
_LIGHT_SIDE = 1 / 256  # A side with less of the weight would magnify that beyond a tie, so the sum is made afresh.


class Declared(NamedTuple):
    """As in `Shortcuts`, but a square term counts as `quadratic`. If `all_compete`, any two cuts can be compared."""

    quadratic: bool
    fixed: bool
    either_side: bool
    apart: bool
    known_or_not: bool
    every_feature: bool
    all_compete: bool
    subsets_up_to: int

    @classmethod
    def of(cls, shortcuts: Shortcuts, all_compete: bool) -> "Declared":
        """Those fields of some shortcuts."""
        policy = shortcuts.fixed, shortcuts.either_side, shortcuts.apart, shortcuts.known_or_not
        quadratic = shortcuts.quadratic or shortcuts.square_term
        return cls(quadratic, *policy, shortcuts.every_feature, all_compete, shortcuts.subsets_up_to)


class Classes(NamedTuple):
    """Room for the classes that a node has `held`, and for figures by class.

    Those are `weights` missing, left and right; `terms` by side; `shares` of the node and of an item with gaps; and
    the left weights of two classes at some `checkpoints`.
    """

    held: Ints
    weights: Ints
    terms: Floats
    shares: Floats
    checkpoints: Ints

    @classmethod
    def of(cls, count: int) -> "Classes":
        """For so many classes."""
        held, weights = np.empty(count + 1, np.int64), np.zeros((3, count), np.int64)
        return cls(held, weights, np.empty((2, count)), np.empty((2, count)), np.empty((4096, 2), np.int64))


class Margins(NamedTuple):
    """How the cuts of a node of some `weight`, with `n_held` classes, are measured.

    A cut must beat the best so far by more than `rounding`, though its estimate may be out by `error`.
    None can gain more than `perfect`.
    """

    weight: float
    n_held: int
    rounding: float
    error: float
    perfect: float


class Sweep(NamedTuple):
    """One pass over cells `first:end`, which tries the cuts from `low` to `high` with the missing values on `side`."""

    first: int
    end: int
    tail: int
    low: int
    high: int
    side: int


class Leader(NamedTuple):
    """The highest `gain` so far, and a range of cuts from `low` to `high` that holds all that come close to it.

    No cut before `anchor` gains more than `anchor_gain`. That lets `low` move up during a slow rise.
    """

    gain: float
    low: int
    high: int
    anchor: int
    anchor_gain: float


@inner
def margins_of(tally: Floats, quadratic: bool, terms: Terms | None, classes: Classes) -> Margins:
    """The margins of a node with this tally. It also fills `classes.held`, and the node's `classes.shares`."""
    if terms is None:
        return Margins(tally[0], int64(0), TIE * tally[2], 0.0, tally[2] - tally[1] * tally[1] / tally[0])
    n_held, weight, squares = int64(0), 0.0, 0.0
    for label in range(len(tally) - 1):
        classes.held[n_held], weight, squares = label, weight + tally[label], squares + tally[label] * tally[label]
        n_held += tally[label] > 0
    if quadratic and len(tally) == 3:
        return Margins(weight, n_held, TIE * weight / 2, 0.0, tally[0] * tally[1] / weight)
    if quadratic:
        for at in range(n_held):
            classes.shares[0, classes.held[at]] = tally[classes.held[at]] / weight
        return Margins(weight, n_held, TIE, 0.0, 1 - squares / (weight * weight))
    if terms.bits:
        return Margins(weight, n_held, TIE, 2 * (n_held + 1) * terms.error, 0.0)
    drift = 4 * _EPSILON * np.sqrt(weight) * abs(terms.term[int(weight)] * terms.factor[int(weight)])
    return Margins(weight, n_held, TIE * weight, drift if drift > TIE * weight else 0.0, 0.0)


@inner
def with_cut(best: Leader, cut: int, gain: float, error: float) -> Leader:
    """Take in a cut that beats the best, or comes within `error` of it."""
    highest = max(gain, best.gain)
    if not best.high or gain > best.gain + error:
        return Leader(highest, cut, cut, cut, highest)
    if gain > best.anchor_gain + error:
        return Leader(highest, best.anchor, cut, cut, highest)
    return Leader(highest, best.low, cut, best.anchor, best.anchor_gain)


@inner
def by_squares(entries: Entries, tally: Floats, margins: Margins, sweep: Sweep, best: Leader) -> Leader:
    """A cut's gain is `excess² * weight / (left weight * right weight)`, for the left sum's excess over its share."""
    form, weight, total, left, left_sum = form_of(entries), margins.weight, tally[1], 0.0, 0.0
    for at in range(sweep.end, sweep.end if sweep.side == RIGHT else sweep.tail):
        own, own_sum = weight_and_sum(entries, form, entries.cells[U(at)])
        left, left_sum = left + own, left_sum + own_sum
    if sweep.side == APART:
        weight, total, left, left_sum = weight - left, total - left_sum, 0.0, 0.0
    cut, mean = sweep.first, total / weight
    while cut < sweep.high:
        start, goal = (cut, left, left_sum), (weight, mean, (best.gain + margins.rounding) / weight)
        if form == POWERS:  # Given as a constant, each form gets a loop of its own.
            cut, left, left_sum = _next_better(entries, POWERS, sweep, start, goal)
        elif form == COUNTS:
            cut, left, left_sum = _next_better(entries, COUNTS, sweep, start, goal)
        else:
            cut, left, left_sum = _next_better(entries, WEIGHTS, sweep, start, goal)
        if sweep.low <= cut <= sweep.high and is_cut(entries.cells, cut) and weight - left > TIE * weight:
            best = with_cut(best, cut, (left_sum - left * mean) ** 2 * weight / (left * (weight - left)), 0.0)
    return best


@inner
def _next_better(
    entries: Entries, form: np.int64, sweep: Sweep, start: tuple[int, float, float], goal: tuple[float, float, float]
) -> tuple[int, float, float]:
    """From a cut with its left weight and sum, move on to the next that beats a bar, or else to beyond the last."""
    (after, left, left_sum), (weight, mean, bar) = start, goal
    cells, cell, is_far = entries.cells, entries.cells[U(after)], beyond_cache(entries, sweep)
    for cut in range(after + 1, sweep.high + 1):
        if is_far:
            fetch_ahead(entries, cells[U(min(cut + AHEAD, sweep.high))] & ENTRY)
        own, own_sum = weight_and_sum(entries, form, cell)
        left, left_sum, previous, cell = left + own, left_sum + own_sum, cell, cells[U(cut)]
        excess = left_sum - left * mean
        if only_if(cell ^ previous > ENTRY, excess * excess) > bar * (left * (weight - left)):
            return cut, left, left_sum
    return sweep.high + 1, left, left_sum


@inner
def gain_by_value(entries: Entries, first: int, tail: int, mean: float) -> float:
    """What a branch for each value would gain, as `by_squares` measures it. No split in two gains more."""
    form, gain, weight, total = form_of(entries), 0.0, 0.0, 0.0
    for at in range(first, tail):
        own, own_sum = weight_and_sum(entries, form, entries.cells[U(at)])
        weight, total, is_last = weight + own, total + own_sum, (at == tail - 1) | is_cut(entries.cells, at + 1)
        gain += only_if(is_last, (total - weight * mean) ** 2 / weight)
        weight, total = only_if(not is_last, weight), only_if(not is_last, total)
    return gain


@inner
def by_class_squares(
    entries: Entries, tally: Floats, margins: Margins, classes: Classes, sweep: Sweep, best: Leader
) -> Leader:
    """As `by_squares`, with an excess for each class, and per unit of the node's weight.

    Moving a cell changes the `sum of excess²` by an amount that follows from its own class's excess and from the
    `sum of excess * share`. Weights are integers here, as in `by_terms`, so that their sums do not drift.
    """
    cells, missing, left = entries.cells, classes.weights[0], classes.weights[1]
    unit, share, n_left = WHOLE_NODE / margins.weight, classes.shares[int64(sweep.end < sweep.tail)], 0
    whole, squares, along, alike = float(WHOLE_NODE), 0.0, 0.0, 1 - margins.perfect
    for at in range(margins.n_held):
        left[U(classes.held[at])] = 0
    if sweep.end < sweep.tail:
        whole, alike = 0.0, 0.0
        for at in range(sweep.end, sweep.tail):
            missing[entries.slot[cells[U(at)] & ENTRY]] += int64(unit * entries.values[cells[U(at)] & ENTRY, 0])
        for label in classes.held[: margins.n_held]:
            left[label] = missing[label] * (sweep.side == LEFT)
            share[label] = max(unit * tally[label] - missing[label] * (sweep.side == APART), 0.0)
            whole, n_left, missing[label] = whole + share[label], n_left + left[label], 0
        for label in classes.held[: margins.n_held]:
            share[label] /= whole
            excess = left[label] - n_left * share[label]
            squares, along, alike = squares + excess * excess, along + excess * share[label], alike + share[label] ** 2
    bar, cell, is_far = best.gain + margins.rounding, cells[sweep.first], beyond_cache(entries, sweep)
    for cut in range(sweep.first + 1, sweep.high + 1):
        if is_far:
            fetch_ahead(entries, cells[U(min(cut + AHEAD, sweep.high))] & ENTRY)
        label = U(entries.slot[cell & ENTRY])
        moved, own = int64(unit if entries.unit else unit * entries.values[cell & ENTRY, 0]), share[label]
        excess = left[label] - n_left * own
        squares += moved * (2 * (excess - along) + moved * (1 + alike - 2 * own))
        along, left[label], n_left = along + moved * (own - alike), left[label] + moved, n_left + moved
        product, previous, cell = n_left * (whole - n_left), cell, cells[U(cut)]
        if (squares + _DRIFT > bar * product) & (cell ^ previous > ENTRY) and cut >= sweep.low:
            lighter = min(n_left, whole - n_left) / whole
            if lighter < _LIGHT_SIDE:
                squares = 0.0
                for held in classes.held[: margins.n_held]:
                    squares += (left[U(held)] - n_left * share[U(held)]) ** 2
            gain = min(squares / product, 2 * lighter)  # No side gains more than that, however its weight was rounded.
            if lighter > 0 and gain > bar:
                best = with_cut(best, cut, gain, 0.0)
                bar = best.gain + margins.rounding
    return best


@inner
def beyond_cache(entries: Entries, sweep: Sweep) -> bool:
    """Whether a sweep reads so much of the entries that it pays to `fetch_ahead`."""
    words = 1 if entries.unit and entries.values.shape[1] == 1 else 2 * entries.values.shape[1] + 1
    return bool((sweep.end - sweep.first) * words > BEYOND_CACHE)


@inner
def fetch_ahead(entries: Entries, entry: np.uint64) -> None:
    """Start to load what an entry adds."""
    if entries.values.shape[1] == 1:
        prefetch(entries.slot, entry)
    if entries.values.shape[1] > 1 or not entries.unit:
        prefetch(entries.values, entry * U(entries.values.shape[1]))
