"""Criteria over the weight, sum and sum of squares of a numeric target."""

import attrs
import numpy as np

from dtframework.arrays import Floats
from dtframework.criteria.base import ImpurityCriterion, SplitCriterion
from dtframework.data import Dataset
from dtframework.errors import DataError
from dtframework.nodes.measure import Rows


@attrs.frozen
class Variance(ImpurityCriterion):
    """Decrease in the variance of the target, mean(y²) - mean(y)².

    Breiman, Friedman, Olshen and Stone, *Classification and Regression Trees* (1984).

    Examples:
        >>> Variance().impurity(np.array([2.0, 1 + 3, 1 + 9]))  # The targets 1 and 3.
        np.float64(1.0)
    """

    task = "regression"
    concave = True
    quadratic = True
    centred = True

    def impurity(self, counts: Floats) -> Floats:
        """The variance."""
        mean = counts[..., 1] / counts[..., 0]
        return counts[..., 2] / counts[..., 0] - mean * mean

    def order(self, sums: Floats) -> Floats | None:
        """The mean (Fisher, 1958)."""
        return sums[..., 1] / sums[..., 0] if self.concave else None


@attrs.frozen
class Poisson(SplitCriterion):
    """Decrease in half the mean Poisson deviance, y log(y / mean) - y + mean, for counts and rates.

    Therneau and Atkinson, *An Introduction to Recursive Partitioning Using the RPART Routines* (1997).
    A branch whose targets are all zero is rejected, as a predicted rate of 0 has infinite loss on any other count.

    Examples:
        >>> import dtframework as dt
        >>> visits = {"age": [20, 30, 60, 70], "visits": [0, 2, 7, 9]}
        >>> dt.Builder.id3(criterion="poisson", max_depth=1).build(visits).predict({"age": 25})
        1.0
    """

    task = "regression"
    concave = False  # Rejecting all-zero branches leaves holes among the candidates.
    rejects = True

    def prepare(self, data: Dataset) -> SplitCriterion:
        """Check that the target is one column of counts."""
        if data.target.ndim > 1 or data.target.min() < 0:
            raise DataError(f"The poisson criterion needs one target with no negative value: {data.schema.targets}.")
        return self

    def statistics(self, rows: Rows) -> Floats:
        """Weight, y and y log y."""
        return np.array([np.ones(len(rows.target)), rows.target, _xlogy(rows.target, rows.target)]).T

    def score(self, parent: Floats, children: Floats) -> Floats:
        """The gain in log-likelihood per row."""
        totals = children[..., 1]
        ratio = totals / children[..., 0] / (parent[:, 1] / parent[:, 0])[:, None]
        gain = _xlogy(totals, ratio).sum(axis=-1) / parent[:, 0]
        return np.where(totals.min(axis=-1) > 0, gain, -np.inf)

    def loss(self, sums: Floats, value: Floats) -> Floats:
        """Half the deviance."""
        rate = value[:, 0]
        return np.maximum(sums[:, 2] - _xlogy(sums[:, 1], rate) - sums[:, 1] + sums[:, 0] * rate, 0)

    def order(self, sums: Floats) -> Floats:
        """The mean."""
        return sums[..., 1] / sums[..., 0]

    def scale(self, sums: Floats) -> Floats:
        """The mean."""
        return self.order(sums)


def _xlogy(x: Floats, y: Floats) -> Floats:
    from scipy.special import xlogy

    return xlogy(x, y)  # type: ignore[no-any-return]
