"""CHAID's choice of a feature."""

import attrs
import numpy as np

from dtframework.arrays import Floats
from dtframework.criteria import significance
from dtframework.criteria.base import ByTask, Finalists, SplitCriterion


class _Test(SplitCriterion):
    """Scores a split by the p-value of the test that suits the task."""

    per_row = False
    compares_p_values = True

    def score(self, parent: Floats, children: Floats) -> Floats:
        """`-ln p`."""
        return 0.0 - significance.log_p(self, children)

    def compare(self, finalists: Finalists) -> Floats:
        """`-ln(B p)`."""
        return finalists.score - finalists.log_tried

    def scale(self, sums: Floats) -> Floats:
        """1: a p-value has no units."""
        return np.ones(len(sums))


@attrs.frozen
class ChiSquareTest(_Test):
    """`AdjustedP` for classes: Pearson's test of the branch-by-class table."""

    def order(self, sums: Floats) -> Floats | None:
        """With two classes, the share of the second."""
        return sums[..., 1] / self.weight(sums) if sums.shape[-1] == 2 else None


@attrs.frozen
class FTest(_Test):
    """`AdjustedP` for numbers: one-way analysis of variance."""

    task = "regression"
    centred = True

    def order(self, sums: Floats) -> Floats:
        """The mean."""
        return sums[..., 1] / sums[..., 0]


@attrs.frozen
class AdjustedP(ByTask):
    """The smallest Bonferroni-adjusted p-value: of a chi-square test for classes, of an F-test for numbers.

    A split scores `-ln p`, which is what `Node.score` holds. Features compete on `-ln(B p)`, where `B` is the
    number of splits that theirs was chosen from. Logarithms keep p-values below 1e-308 in their right order.

    Kass, *An Exploratory Technique for Investigating Large Quantities of Categorical Data* (1980).

    Examples:
        >>> np.exp(-AdjustedP().score(np.array([[13.0, 11]]), np.array([[[10.0, 2], [3, 9]]]))).round(5)
        array([0.00413])
    """

    classification: SplitCriterion = attrs.field(default=ChiSquareTest(), init=False, repr=False)
    regression: SplitCriterion = attrs.field(default=FTest(), init=False, repr=False)
