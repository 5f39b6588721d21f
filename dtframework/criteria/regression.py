"""Criteria over the weight, sum and sum of squares of a numeric target."""

import attrs
import numpy as np

from dtframework.arrays import Bools, Floats
from dtframework.criteria.base import ImpurityCriterion, SplitCriterion
from dtframework.data import Dataset, Schema
from dtframework.errors import DataError
from dtframework.nodes.measure import Rows
from dtframework.support.tolerance import TIE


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

    Attributes:
        exposure: A side column with the time, or other amount, that each count was observed over. Nodes then predict
            the count per unit of it, and a row's mean is that rate times its exposure.
        as_feature: Whether the tree may also split on the exposure.

    Examples:
        >>> import dtframework as dt
        >>> visits = {"age": [20, 30, 60, 70], "years": [1, 3, 1, 1], "visits": [0, 2, 7, 9]}
        >>> dt.Builder.id3(criterion="poisson", max_depth=1).build(visits).predict({"age": 25})
        1.0
        >>> dt.Builder.id3(criterion="poisson:exposure=years", max_depth=1).build(visits).predict({"age": 25})
        0.5
    """

    exposure: str | None = attrs.field(default=None, converter=attrs.converters.optional(str))
    as_feature: bool = attrs.field(default=False, kw_only=True, validator=attrs.validators.instance_of(bool))
    task = "regression"
    concave = False  # Rejecting all-zero branches leaves holes among the candidates.
    rejects = True

    @property
    def side_columns(self) -> tuple[str, ...]:
        """The exposure, if there is one."""
        return () if self.exposure is None else (self.exposure,)

    @property
    def side_features(self) -> tuple[str, ...]:
        """The exposure, if it is to be a feature too."""
        return self.side_columns if self.as_feature else ()

    def prepare(self, data: Dataset) -> SplitCriterion:
        """Check that the target is one column of counts."""
        if data.target.ndim > 1 or data.target.min() < 0:
            raise DataError(f"The poisson criterion needs one target with no negative value: {data.schema.targets}.")
        return self

    def statistics(self, rows: Rows) -> Floats:
        """Weight, y and y log y; or with an exposure e, weight, y, y log(y / e) and e."""
        ones, count = np.ones(len(rows.target)), rows.target
        if self.exposure is None:
            return np.array([ones, count, _xlogy(count, count)]).T
        exposure = rows.side[self.exposure]  # Checked here and not in `prepare`, which new rows do not pass through.
        if exposure.dtype.kind != "f":
            raise DataError(f"The exposure {self.exposure!r} must be a column of numbers, such as days or years.")
        for row in (~((exposure > 0) & (exposure < np.inf))).nonzero()[0][:1]:
            found = "missing" if np.isnan(exposure[row]) else f"{exposure[row]:g}"
            raise DataError(f"The exposure {self.exposure!r} is {found} in some rows. It must be positive and finite.")
        return np.array([ones, count, _xlogy(count, count / exposure), exposure]).T

    def score(self, parent: Floats, children: Floats) -> Floats:
        """The gain in log-likelihood per row."""
        totals = children[..., 1]
        gain = _xlogy(totals, self.order(children) / self.order(parent)[:, None]).sum(axis=-1) / parent[:, 0]
        return np.where(np.minimum(totals, self._exposed(children)).min(axis=-1) > 0, gain, -np.inf)

    def value(self, sums: Floats) -> Floats:
        """The rate."""
        return self.order(sums)[:, None]

    def outputs(self, schema: Schema) -> tuple[str, ...]:
        """The target, per unit of any exposure."""
        return schema.targets if self.exposure is None else (f"{schema.targets[0]} per unit of {self.exposure}",)

    def loss(self, sums: Floats, value: Floats) -> Floats:
        """Half the deviance."""
        rate = value[:, 0]
        return np.maximum(sums[:, 2] - _xlogy(sums[:, 1], rate) - sums[:, 1] + self._exposed(sums) * rate, 0)

    def is_pure(self, sums: Floats, same_target: Bools) -> Bools:
        """Where all rows have the same rate. Equal counts over unequal exposures do not."""
        if self.exposure is None:
            return same_target
        return self.loss(sums, self.value(sums)) <= TIE * (sums[:, 1] + np.abs(sums[:, 2]))

    def order(self, sums: Floats) -> Floats:
        """The rate."""
        return sums[..., 1] / self._exposed(sums)

    def scale(self, sums: Floats) -> Floats:
        """The mean count."""
        return sums[..., 1] / sums[..., 0]

    def _exposed(self, sums: Floats) -> Floats:
        return sums[..., 0 if self.exposure is None else 3]


def _xlogy(x: Floats, y: Floats) -> Floats:
    from scipy.special import xlogy

    return xlogy(x, y)  # type: ignore[no-any-return]
