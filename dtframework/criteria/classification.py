"""Criteria over class counts."""

import attrs
import numpy as np

from dtframework import metrics
from dtframework.arrays import Floats
from dtframework.criteria.base import ImpurityCriterion, SplitCriterion
from dtframework.criteria.significance import pearson


@attrs.frozen
class Gini(ImpurityCriterion):
    """Decrease in Gini impurity, 1 - sum(p²).

    Breiman, Friedman, Olshen and Stone, *Classification and Regression Trees* (1984).

    Examples:
        >>> Gini().score(np.array([[4.0, 4]]), np.array([[[4.0, 0], [0, 4]]]))
        array([0.5])
    """

    concave = True
    quadratic = True

    def impurity(self, counts: Floats) -> Floats:
        """The chance that two rows drawn with replacement differ in class."""
        return metrics.gini_of(counts)  # type: ignore[no-any-return]

    def term(self, count: Floats) -> Floats:
        """The square."""
        return count * count


@attrs.frozen
class InformationGain(ImpurityCriterion):
    """Decrease in entropy, -sum(p log2 p), in bits.

    Quinlan, *Induction of Decision Trees* (1986).

    Examples:
        >>> InformationGain().score(np.array([[4.0, 4]]), np.array([[[4.0, 0], [0, 4]]]))
        array([1.])
    """

    concave = True

    def impurity(self, counts: Floats) -> Floats:
        """Shannon entropy."""
        return metrics.entropy_of(counts)  # type: ignore[no-any-return]

    def term(self, count: Floats) -> Floats:
        """The count times its logarithm."""
        return count * np.log2(np.where(count > 0, count, 1))


@attrs.frozen
class GainRatio(SplitCriterion):
    """Information gain divided by the entropy of the branch sizes.

    Quinlan, *Induction of Decision Trees* (1986). This is the plain ratio, without C4.5's filter on gain.

    Examples:
        >>> GainRatio().score(np.array([[2.0, 2]]), np.array([[[2.0, 0], [0, 1], [0, 1]]])).round(3)
        array([0.667])
    """

    def score(self, parent: Floats, children: Floats) -> Floats:
        """The gain ratio."""
        gain = np.maximum(InformationGain().score(parent, children), 0)
        return metrics.ratio_of(gain, metrics.entropy_of(children.sum(axis=-1)))  # type: ignore[no-any-return]


@attrs.frozen
class ChiSquare(SplitCriterion):
    """Pearson's statistic of the branch-by-class table, sum((observed - expected)² / expected).

    Pearson (1900), without continuity correction. It is not adjusted for the number of branches.

    Examples:
        >>> ChiSquare().score(np.array([[4.0, 4]]), np.array([[[4.0, 0], [0, 4]]]))
        array([8.])
    """

    concave = True
    quadratic = True
    per_row = False

    def score(self, parent: Floats, children: Floats) -> Floats:
        """The statistic. Classes absent from the node add nothing."""
        return pearson(children)
