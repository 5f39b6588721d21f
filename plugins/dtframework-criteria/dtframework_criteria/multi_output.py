"""Regression on several targets at once."""

import attrs
import numpy as np

import dtframework as dt
from dtframework_criteria.arrays import Floats, mean_of


@attrs.frozen
class MultiVariance(dt.ImpurityCriterion):
    """Decrease in the summed variances of several targets. A leaf predicts their means.

    De'ath, *Multivariate regression trees* (2002). The statistics are 1, each target, and their summed squares.

    Attributes:
        standardise: Divide each target's variance by that of the training set, so that units do not matter.
        variances: Those divisors. `prepare` sets them.

    Examples:
        >>> data = {"x": [1, 2], "width": [0.5, 1.5], "height": [10, 30]}
        >>> dt.Builder.id3(criterion=MultiVariance()).build(data, target=["width", "height"]).predict({"x": 2})
        array([ 1.5, 30. ])
    """

    standardise: bool = False
    variances: tuple[float, ...] = attrs.field(default=(), kw_only=True, repr=False)
    task = "regression"
    concave = True
    centred = True

    def prepare(self, data: dt.Dataset) -> "MultiVariance":
        """Measure the targets' variances, if they are to be standardised."""
        if not self.standardise:
            return self
        lowest = data.target.min(axis=0)  # Measured from there, a constant target has a variance of exactly 0.
        mean = mean_of(data, lambda part: part.target - lowest)
        variances = np.atleast_1d(mean_of(data, lambda part: (part.target - lowest - mean) ** 2))
        return attrs.evolve(self, variances=tuple(np.where(variances > 0, variances, 1).tolist()))

    def statistics(self, rows: dt.Rows) -> Floats:
        """1, the targets, and the sum of their squares."""
        targets = rows.target[:, None] if rows.target.ndim == 1 else rows.target
        return np.column_stack([np.ones(len(targets)), targets, self._dot(targets, targets)])

    def impurity(self, counts: Floats) -> Floats:
        """The sum of the variances."""
        means = self.value(counts)
        return counts[..., -1] / counts[..., 0] - self._dot(means, means)

    def value(self, sums: Floats) -> Floats:
        """The means."""
        return sums[..., 1:-1] / sums[..., :1]

    def loss(self, sums: Floats, value: Floats) -> Floats:
        """The squared error, summed over the targets."""
        return np.maximum(sums[:, -1] - self._dot(value, 2 * sums[:, 1:-1] - value * sums[:, :1]), 0)

    def order(self, sums: Floats) -> Floats | None:
        """With one target, its mean."""
        return self.value(sums)[..., 0] if sums.shape[-1] == 3 else None

    def _dot(self, first: Floats, second: Floats) -> Floats:
        product = first * second
        return (product / self.variances if self.variances else product).sum(axis=-1)  # type: ignore[no-any-return]
