"""A criterion's impurity as tables, which the criterion itself fills once per tree."""

from typing import NamedTuple

import numpy as np

from dtframework.arrays import Floats, inner
from dtframework.criteria.base import ImpurityCriterion
from dtframework.errors import StrategyError, blame

U = np.uint64
_OCTAVES = 32
WHOLE_NODE = 1 << 60
"""Shares of a node's weight are counted in integers, of which all of it is this many."""
_SMALLEST = WHOLE_NODE >> _OCTAVES


class Terms(NamedTuple):
    """Rows of weight `n` have a total impurity of `factor(n) * (term(n) - sum(term(weight of each class)))`.

    Where weights are whole numbers, `bits` is 0 and the tables are exact. Otherwise they are by share of a node's
    weight, as `2 ** bits` straight lines in each halving.

    Attributes:
        error: How far that can move an estimate for each class, per unit of the node's weight.
        most: The highest impurity of a row.
        concave: Whether the criterion declares that.
    """

    term: Floats
    factor: Floats
    bits: int
    error: float
    most: float
    concave: bool

    @classmethod
    def none(cls) -> "Terms":
        """Tables for a kernel that will not read them."""
        return cls(np.empty(0), np.empty(0), 0, 0.0, 0.0, False)

    @classmethod
    def of(cls, criterion: ImpurityCriterion, n_classes: int, entries: int, whole_weight: float | None) -> "Terms":
        """The tables for a tree of some entries, whose total weight is given if all their weights are whole."""
        with blame(criterion):
            most = float(criterion.impurity(np.ones((1, n_classes)))[0])
            if whole_weight is not None and whole_weight <= max(4 * entries, 1 << 12):
                term, factor = _tabulate(criterion, n_classes, np.arange(whole_weight + 1))
                if term[0]:
                    raise StrategyError("its term must be 0 for a count of 0")
                factor[:2] = 0
                return cls(term, factor, 0, 0.0, most, bool(criterion.concave))
            bits = min(entries.bit_length() // 2 + 2, 12)  # This keeps the error well below what one row adds.
            steps = 1 + np.arange(2 << bits) / (2 << bits)
            shares = np.append((2.0 ** np.arange(-_OCTAVES, 0)[:, None] * steps).ravel(), [1, 1 + 2.0**-bits / 2])
            shares = np.append(shares, 1 + 2.0**-bits)
            term, factor = _tabulate(criterion, n_classes, shares)
        # Every second point is kept, and those between show how far interpolation strays.
        term_error, factor_error = (np.abs((table[:-1:2] + table[2::2]) / 2 - table[1::2]) for table in (term, factor))
        error = (term_error * np.abs(factor[1::2]) / shares[1::2]).max() + abs(term[0] * factor[-1])
        error += most * (factor_error / np.abs(factor[1::2])).max()
        term, factor = _lines(shares[::2], term[::2]), _lines(shares[::2], factor[::2])
        return cls(term, factor, bits, 1.25 * float(error), most, bool(criterion.concave))


def _lines(shares: Floats, values: Floats) -> Floats:
    """The intercept and then the slope of the line from each point to the next."""
    slope = np.diff(values) / np.diff(shares)
    return np.column_stack([values[:-1] - slope * shares[:-1], slope / WHOLE_NODE]).ravel()


def _tabulate(criterion: ImpurityCriterion, n_classes: int, weights: Floats) -> tuple[Floats, Floats]:
    term, of_half = (np.array(criterion.term(some), float) for some in (weights, weights / 2))
    if not np.isfinite(term).all():
        raise StrategyError("its term must be finite")
    # Two equal classes have the same impurity at any weight, which settles the factor.
    halves = float(criterion.impurity(1.0 * (np.arange(n_classes)[None] < 2))[0])
    return term, weights * halves / (term - 2 * of_half)


@inner
def look_up(table: Floats, bits: int, weight: int) -> float:
    """The value of one of the tables at a whole weight or, unless `bits` is 0, at the share `weight / WHOLE_NODE`."""
    if not bits:
        return float(table[U(weight)])
    # The bits of a float count halvings and then equal steps within one, just as the table does.
    share = np.float64(max(weight, _SMALLEST))
    line = (np.float64(share).view(np.uint64) - np.float64(_SMALLEST).view(np.uint64)) >> U(52 - bits)
    return float(table[U(2) * line] + share * table[U(2) * line + U(1)])


@inner
def side_impurity(terms: Terms, weight: int, sum_of_terms: float) -> float:
    """The total impurity of some rows, from their weight and the sum of their classes' terms."""
    return look_up(terms.factor, terms.bits, weight) * (look_up(terms.term, terms.bits, weight) - sum_of_terms)
