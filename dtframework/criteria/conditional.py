"""Conditional inference: the feature by a permutation test, and only then its best cut."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar

import attrs
import numpy as np

from dtframework.arrays import Floats, lengths
from dtframework.criteria.base import Finalists, SplitCriterion
from dtframework.criteria.significance import log_chi_square_tail
from dtframework.data import Dataset, Task
from dtframework.support.parameters import number
from dtframework.support.tolerance import TIE

if TYPE_CHECKING:
    from dtframework.splitters.base import ValueSums


@attrs.frozen
class ConditionalInference(SplitCriterion):
    """Features compete on the p-value of a test of independence from the target, which looks at no split.

    The statistic is the quadratic form of the permutation test, on the rows that have a value. With `n` rows it is
    `(n - 1) / n` times Pearson's chi-square for categories against classes, and otherwise `n - 1` times the share
    of a variance that is explained. Ordered categories count as 1, 2, 3... Its chi-square p-value is adjusted to
    `1 - (1 - p) ** m`, where `m` features can be tested. A split scores the same statistic for its branches.

    Hothorn, Hornik and Zeileis, *Unbiased Recursive Partitioning: A Conditional Inference Framework* (2006).

    Attributes:
        alpha: A node is split only on a feature whose adjusted p-value is below this.
        tries: How many of the best features are tried in turn, until one has a split that the rules allow.

    Examples:
        >>> import dtframework as dt
        >>> best = dt.Builder.ctree().rank_splits(dt.datasets.penguins(), target="species")[0]
        >>> best["feature"], round(best["statistic"], 1)
        ('island', 298.7)
    """

    alpha: float = attrs.field(default=0.05, validator=number(0, 1, above=True))
    tries: int = attrs.field(default=2, validator=number(1, whole=True))
    task: ClassVar[Task | None] = None
    per_row = False
    compares_p_values = True
    rejects = True  # Under a least size, the best subsets need not be a cut in `order`.

    def prepare(self, data: Dataset) -> SplitCriterion:
        """The criterion for the data's task."""
        return (ConditionalClasses if data.schema.classes else ConditionalNumbers)(self.alpha, self.tries)

    def score(self, parent: Floats, children: Floats) -> Floats:
        """The statistic of the branches against the target."""
        size, (response, variance) = self.weight(parent), self._response(parent)
        away = self._response(children)[0] - response[:, None]
        explained: Floats = np.einsum("nb,nbk,nk->n", self.weight(children), away * away, _inverse(variance))
        return (size - 1) / size * explained

    def scale(self, sums: Floats) -> Floats:
        """The most that one degree of freedom can give."""
        return self.weight(sums)

    def compare(self, finalists: Finalists) -> Floats:
        """`-ln` of the adjusted p-value, for the best few features where that is significant."""
        merit = -self._tests(finalists)[1]
        # Single precision, so that ties within rounding stay in the order of the columns.
        place = (-merit.astype(np.float32)).argsort(axis=1, kind="stable").argsort(axis=1)
        return np.where((place < self.tries) & (merit > -np.log(self.alpha)), merit, -np.inf)

    def figures(self, finalists: Finalists) -> Mapping[str, Floats]:
        """Each feature's `statistic` and adjusted `p_value`."""
        statistic, log_p = self._tests(finalists)
        return {"statistic": statistic, "p_value": np.exp(log_p)}

    def _tests(self, finalists: Finalists) -> tuple[Floats, Floats]:
        """Each feature's statistic and the logarithm of its adjusted p-value; NaN where there is no test."""
        statistic, log_p = np.moveaxis(finalists.by_value(self._test, (2,)), -1, 0)
        count = np.count_nonzero(~np.isnan(log_p), axis=1, keepdims=True)
        # For a tiny p the adjustment is a product, which cannot underflow as a logarithm.
        adjusted = np.where(log_p < -50, log_p + np.log(count), np.log(-np.expm1(count * np.log1p(-np.exp(log_p)))))
        return statistic, adjusted

    def _test(self, table: "ValueSums", categorical: bool) -> Floats:
        """`(items, 2)` the statistic and the logarithm of its p-value."""
        first, count, weight = table.start[:-1], lengths(table.start), self.weight(table.sums)
        size, (mean, variance) = np.add.reduceat(weight, first), self._response(np.add.reduceat(table.sums, first))
        away = self._response(table.sums)[0] - mean.repeat(count, axis=0)
        freedom = np.count_nonzero(variance, axis=1) - (self.task == "classification")
        if categorical:
            explained, freedom = np.add.reduceat(weight[:, None] * away * away, first), freedom * (count - 1)
        else:
            x = _standardised(table, weight, size)
            explained = np.add.reduceat((weight * x)[:, None] * away, first) ** 2
        statistic = (size - 1) / size * np.einsum("nk,nk->n", explained, _inverse(variance))
        result, testable = np.full((len(first), 2), np.nan), (freedom > 0) & (count > 1) & (size > 1)
        result[testable, 0] = statistic[testable]
        result[testable, 1] = log_chi_square_tail(statistic[testable], freedom[testable])
        return result

    def _response(self, sums: Floats) -> tuple[Floats, Floats]:
        """The mean of the target or of each class's indicator, and what its squared differences are divided by."""
        mean = sums / self.weight(sums)[..., None]
        if self.task != "regression":
            return mean, mean
        variance = mean[..., 2:] - mean[..., 1:2] ** 2
        return mean[..., 1:2], np.where(variance > TIE * mean[..., 2:], variance, 0)


@attrs.frozen
class ConditionalClasses(ConditionalInference):
    """`ConditionalInference` for classes."""

    task = "classification"
    concave = True
    quadratic = True


@attrs.frozen
class ConditionalNumbers(ConditionalInference):
    """`ConditionalInference` for numbers."""

    task = "regression"
    centred = True
    concave = True
    quadratic = True

    def order(self, sums: Floats) -> Floats:
        """The mean."""
        return sums[..., 1] / sums[..., 0]


def _inverse(variance: Floats) -> Floats:
    return (variance > 0) / np.where(variance > 0, variance, 1)


def _standardised(table: "ValueSums", weight: Floats, size: Floats) -> Floats:
    """The values, moved and scaled so that each item's weighted sum is 0 and its sum of squares 1.

    An item with an infinite value has no mean, so its values are replaced by their positions.
    """
    first, count = table.start[:-1], lengths(table.start)
    largest = np.maximum.reduceat(np.abs(table.values), first).repeat(count)
    x = np.where(np.isinf(largest), np.arange(len(weight)), np.ldexp(table.values, -np.frexp(largest)[1]))
    x -= x[first].repeat(count)
    x -= (np.add.reduceat(weight * x, first) / size).repeat(count)
    return x * np.sqrt(_inverse(np.add.reduceat(weight * x * x, first))).repeat(count)
