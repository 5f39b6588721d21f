"""Finding the two groups of categories that `Subsets` would choose among more than two classes.

No order is sure to have them as a cut. So a few categories try every subset, and get the order that makes the best one
a cut. More than a few get the order of their principal component.
"""

from typing import NamedTuple

import numpy as np

from dtframework.arrays import Floats, Ints, inner
from dtframework.data.sorting import ENTRY
from dtframework.sources.cells import is_cut
from dtframework.sources.entries import Entries
from dtframework.sources.sweeps import APART, LEFT, RIGHT, Classes, Margins
from dtframework.sources.terms import WHOLE_NODE, Terms, look_up, side_impurity
from dtframework.support.intrinsics import int64, lowest_bit

U = np.uint64
WEIGHT, ROWS = -2, -1
"""The rows of a table of categories that follow those of the classes."""
UNSURE, CANNOT_WIN = -1, -2
"""In place of a subset or a cut: the item needs a search without estimates, or none at all."""


class Tabulated(NamedTuple):
    """An item's categories as columns of a `table`, with its missing values in the next.

    It has a row for each class, of which those `held` are filled. Times `unit`, weights are integers as in the sweeps.
    """

    table: Floats
    n_categories: int
    held: Ints
    unit: float


@inner
def tabulate(entries: Entries, span: tuple[int, int, int], held: Ints, table: Floats, begin: Ints) -> int:
    """Fill a `Tabulated.table`, and where each category's cells `begin`. Returns the number of categories."""
    (first, end, tail), count, at = span, int64(0), span[0]
    while True:
        begin[count], weight, rows, is_missing = at - first, 0.0, 0.0, at == end
        for label in held:
            table[U(label), U(count)] = 0.0
        while at < tail and (at == first + begin[count] or not is_cut(entries.cells, at)):
            entry = entries.cells[U(at)] & ENTRY
            table[U(entries.slot[entry]), U(count)] = entries.values[entry, 0]
            weight, rows, at = weight + entries.values[entry, 0], rows + entries.size[entry], at + 1
        table[WEIGHT, count], table[ROWS, count] = weight, rows
        if is_missing:
            return count
        count += 1


@inner
def gain_by_category(item: Tabulated, margins: Margins, terms: Terms, classes: Classes) -> float:
    """What a branch for each category, and one for the missing values, would gain. No split in two gains more."""
    gain, own = margins.perfect, classes.weights[1]
    for category in range(item.n_categories + 1):
        for label in item.held:
            own[U(label)] = _weight(item, label, category)
        gain -= _impurity(item, terms, own, False)
    return gain


@inner
def best_subset(
    item: Tabulated, least: float, either_side: bool, margins: Margins, terms: Terms, classes: Classes
) -> int:
    """The first best subset with `least` rows on each side, as a bit for each category in the second branch."""
    table, left, right = item.table, classes.weights[1], classes.weights[2]
    on_left, on_right, missing_rows = 0.0, 0.0, table[ROWS, item.n_categories]
    for label in item.held:
        left[U(label)] = right[U(label)] = 0
    for category in range(item.n_categories):
        on_left += table[ROWS, category]
        for label in item.held:
            left[U(label)] += _weight(item, label, category)
    sides = (LEFT, RIGHT + 1) if either_side and missing_rows else (APART, LEFT)
    # Where no subset is allowed, known against missing values is charged for none, which only the engine can do.
    best, highest, next_highest = UNSURE if missing_rows else CANNOT_WIN, -np.inf, -np.inf
    for subset in range(2, 1 << item.n_categories, 2):
        for category in range(1, lowest_bit(subset) + 1):  # Counting up sets one bit, and clears those below it.
            sign = 2 * (subset >> category & 1) - 1
            on_left, on_right = on_left - sign * table[ROWS, category], on_right + sign * table[ROWS, category]
            for label in item.held:
                moved = sign * _weight(item, label, category)
                left[U(label)], right[U(label)] = left[U(label)] - moved, right[U(label)] + moved
        gain = -np.inf
        for side in range(sides[0], sides[1]):
            if min(on_left + missing_rows * (side == LEFT), on_right + missing_rows * (side == RIGHT)) >= least:
                found = _impurity(item, terms, left, side == LEFT) + _impurity(item, terms, right, side == RIGHT)
                gain = max(gain, -found)
        next_highest = max(next_highest, min(gain, highest))
        if gain > highest + margins.rounding:
            best, highest = subset, gain
    return UNSURE if margins.error and next_highest > highest - margins.error else best


@inner
def _weight(item: Tabulated, label: int, category: int) -> int:
    return int64(item.unit * item.table[U(label), U(category)])


@inner
def _impurity(item: Tabulated, terms: Terms, weights: Ints, with_missing: bool) -> float:
    """The total impurity of a side. Without tables of terms it is Gini's, as `by_class_squares` measures it."""
    total, sum_of_terms = int64(0), 0.0
    for label in item.held:
        weight = weights[U(label)] + (_weight(item, label, item.n_categories) if with_missing else 0)
        total += weight
        sum_of_terms += look_up(terms.term, terms.bits, weight) if len(terms.term) else float(weight) ** 2
    if len(terms.term):
        return side_impurity(terms, total, sum_of_terms)
    return (total - sum_of_terms / max(total, 1)) / WHOLE_NODE
