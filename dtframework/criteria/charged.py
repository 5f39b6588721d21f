"""Choosing among features fairly: a split pays for the number of splits that it was the best of."""

import attrs
import numpy as np

from dtframework.arrays import Floats
from dtframework.criteria.base import ByTask, Finalists, SplitCriterion
from dtframework.criteria.classification import InformationGain
from dtframework.criteria.regression import Variance
from dtframework.support.tolerance import LEAST_FLOAT, TIE


@attrs.frozen
class ChargedGain(InformationGain):
    """Splits by information gain; features by `gain - (charge - credit) / rows`.

    The charge is the number of bits that it takes to name the split among the feature's others: C4.5's for a
    threshold (Quinlan, *Improved Use of Continuous Attributes in C4.5*, 1996), about one per category for a
    grouping. The credit, at most four nats, is the feature's merit at the parent as a share of the best there:
    it settles the near ties of small nodes. `Node.score` is the plain gain.

    Examples:
        >>> import dtframework as dt
        >>> dt.Builder.cart(criterion=ChargedGain(), pruner=None).build(dt.datasets.weather()).root.feature
        'humidity'
    """

    concave = True

    def compare(self, finalists: Finalists) -> Floats:
        """The gain less the net charge, in bits per row."""
        return finalists.score - _net_charge(finalists, most_credit=4) / np.log(2)  # type: ignore[no-any-return]


@attrs.frozen
class ChargedVariance(Variance):
    """Splits by the decrease in variance; features by `decrease / variance - (charge - credit) / rows`.

    The charge is that of `ChargedGain`, in nats. That is half of what it would charge a normal likelihood, and about
    what the best grouping of meaningless categories gains. The credit is at most 2. `Node.score` is the plain decrease.

    Examples:
        >>> import dtframework as dt
        >>> data = {"id": list("abcd"), "x": [1, 1, 2, 2], "y": [0.5, 0.6, 2.5, 2.6]}
        >>> dt.Builder.cart(criterion=ChargedVariance(), pruner=None).build(data).root.feature
        'x'
    """

    concave = True

    def compare(self, finalists: Finalists) -> Floats:
        """The share of the variance that is explained, less the net charge."""
        variance = np.maximum(self.impurity(finalists.sums), LEAST_FLOAT)
        return finalists.score / variance[:, None] - _net_charge(finalists, most_credit=2)


@attrs.frozen
class Charged(ByTask):
    """`ChargedGain` for classes and `ChargedVariance` for numbers.

    Examples:
        >>> import dtframework as dt
        >>> data = {"id": list("abcdef"), "x": [1, 1, 1, 2, 2, 2], "y": list("pppqqq")}
        >>> [dt.Builder.id3(criterion=name).build(data).root.feature for name in ("entropy", Charged())]
        ['id', 'x']
    """

    classification: SplitCriterion = attrs.field(default=ChargedGain(), init=False, repr=False)
    regression: SplitCriterion = attrs.field(default=ChargedVariance(), init=False, repr=False)


def _net_charge(finalists: Finalists, most_credit: float) -> Floats:
    """The charge less the credit, in nats per row."""
    above = np.where(finalists.above > TIE, finalists.above, 0)
    credit = most_credit * above / np.maximum(above.max(axis=1, keepdims=True), LEAST_FLOAT)
    return (_charge(finalists) - credit) / finalists.weight[:, None]  # type: ignore[no-any-return]


def _charge(finalists: Finalists) -> Floats:
    """The nats that name each finalist among the splits of its feature."""
    categories = np.array([len(f.categories) if f.is_categorical else 0 for f in finalists.features])
    present = np.maximum(finalists.n_values, 1)
    # A branch per category is only one candidate, but it can fit noise at least as well as any grouping.
    choice = np.where(
        categories > 0, np.maximum(finalists.log_tried, np.log(2) * (finalists.n_branches - 2)), finalists.log_tried
    )
    # Categories of a row or two each can fit anything, so the charge rises to double for an ID.
    choice *= 1 + (categories > 0) * np.minimum(present / finalists.weight[:, None], 1)
    # A split says nothing about the categories that are absent from its node, so it pays for those too.
    return choice + np.log(np.maximum(categories / present, 1)) / 2  # type: ignore[no-any-return]
