"""Tests of whether the branches of a split differ, as logarithms of p-values, which never underflow.

A criterion, a splitter and a stopping rule all use them.
"""

import numpy as np

from dtframework.arrays import Floats
from dtframework.nodes.measure import NodeMeasure
from dtframework.support.tolerance import LOOSE_TIE, TIE

_SMALLEST = 1e-280  # Below this SciPy's tails lose digits, and then become 0.
_TERMS = 8  # That far out, the continued fractions below are exact to rounding.


def log_p(criterion: NodeMeasure, children: Floats) -> Floats:
    """The log p-value of `(n, branches, statistics)` sums: by chi-square for classes, else by the F-test."""
    if criterion.task == "regression":
        return f_test(criterion, children)
    return chi_square_test(class_weights(criterion, children))


def class_weights(criterion: NodeMeasure, sums: Floats) -> Floats:
    """The weight of each class behind a classification criterion's `(..., statistics)` sums."""
    if criterion.default_statistics:
        return sums
    flat = sums.reshape(-1, sums.shape[-1])
    return (criterion.value(flat) * criterion.weight(flat)[:, None]).reshape(*sums.shape[:-1], -1)


def pearson(counts: Floats) -> Floats:
    """Pearson's statistic of `(n, branches, classes)` tables. An absent class adds nothing."""
    branches, classes = np.einsum("nbk->nb", counts), np.einsum("nbk->nk", counts)
    expected = branches[:, :, None] * (classes / np.einsum("nb->n", branches)[:, None])[:, None]
    away = counts - expected
    return np.einsum("nbk,nbk->n", away, away / np.where(expected > 0, expected, 1))  # type: ignore[no-any-return]


def chi_square_test(counts: Floats) -> Floats:
    """Pearson's test of `(n, branches, classes)` tables, without continuity correction or absent classes.

    Examples:
        >>> np.exp(chi_square_test(np.array([[[10.0, 2], [3, 9]]]))).round(5)
        array([0.00413])
    """
    freedom = (counts.shape[1] - 1) * (np.count_nonzero(np.einsum("nbk->nk", counts), axis=1) - 1)
    return np.where(freedom > 0, log_chi_square_tail(pearson(counts), np.maximum(freedom, 1)), 0.0)


def f_test(criterion: NodeMeasure, children: Floats) -> Floats:
    """The F-test of the fall in a criterion's loss: analysis of variance or, for a deviance, of deviance."""
    count, branches, width = children.shape
    parent, flat = children.sum(axis=1), children.reshape(-1, width)
    overall, value = criterion.value(parent), criterion.value(flat)
    total, within = criterion.loss(parent, overall), criterion.loss(flat, value).reshape(count, branches).sum(axis=1)
    freedom = criterion.weight(parent) - branches
    # Where all targets are equal both losses are rounding errors, and their ratio means nothing.
    overall = overall.reshape(count, 1, -1)
    differ = (np.abs(value.reshape(count, branches, -1) - overall) > LOOSE_TIE * np.abs(overall)).any(axis=(1, 2))
    testable = differ & (freedom > 0) & (total > 0) & (branches > 1)
    result = np.zeros(count)
    unexplained = (within[testable] / total[testable]).clip(TIE, 1)
    result[testable] = log_beta_tail(unexplained, freedom[testable] / 2, (branches - 1) / 2)
    return result


def log_chi_square_tail(statistic: Floats, freedom: Floats) -> Floats:
    """The logarithm of the chance that a chi-square variable exceeds `statistic`."""
    from scipy.special import gammaincc, gammaln, log_ndtr

    if (freedom == 1).all():  # The usual case, and several times faster.
        return np.minimum(np.log(2) + log_ndtr(-np.sqrt(statistic)), 0)  # type: ignore[no-any-return]
    chance = gammaincc(freedom / 2, statistic / 2)
    result: Floats = np.log(np.maximum(chance, _SMALLEST))
    if (far := chance < _SMALLEST).any():  # Legendre's continued fraction for the incomplete gamma function.
        a, x, rest = freedom[far] / 2, statistic[far] / 2, np.zeros(1)
        for term in range(_TERMS, 0, -1):
            rest = term * (term - a) / (x + 2 * term + 1 - a - rest)
        result[far] = a * np.log(x) - x - gammaln(a) - np.log(x + 1 - a - rest)
    return result


def log_beta_tail(x: Floats, a: Floats, b: float) -> Floats:
    """The logarithm of the chance that a beta variable is below `x`."""
    from scipy.special import betainc, betaln

    chance = betainc(a, b, x)
    result: Floats = np.log(np.maximum(chance, _SMALLEST))
    if (far := chance < _SMALLEST).any():  # The continued fraction for the incomplete beta function.
        a, x, rest = a[far], x[far], np.zeros(1)
        for term in range(_TERMS, -1, -1):
            at = a + 2 * term
            rest = -(a + term) * (a + b + term) * x / (at * (at + 1)) / (1 + rest)
            if term:
                rest = term * (b - term) * x / ((at - 1) * at) / (1 + rest)
        result[far] = a * np.log(x) + b * np.log1p(-x) - np.log(a) - betaln(a, b) - np.log1p(rest)
    return result
