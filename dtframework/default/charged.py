"""Choosing among features fairly: a split pays for the number of splits that it was the best of."""

import attrs
import numpy as np

from dtframework import metrics
from dtframework.arrays import Bools, Floats
from dtframework.criteria import Finalists, InformationGain, SplitCriterion, Variance
from dtframework.data import Dataset
from dtframework.stopping.base import Best, Frontier, StoppingRule

_TINY = float(np.finfo(float).tiny)
_ROUNDING = 1e-12


@attrs.frozen
class Charged(SplitCriterion):
    """`ChargedGain` for classes and `ChargedVariance` for numbers.

    Examples:
        >>> import dtframework as dt
        >>> data = {"id": list("abcdef"), "x": [1, 1, 1, 2, 2, 2], "y": list("pppqqq")}
        >>> [dt.Builder.id3(criterion=name).build(data).root.feature for name in ("entropy", Charged())]
        ['id', 'x']
    """

    task = None

    def prepare(self, data: Dataset) -> SplitCriterion:
        """The criterion for the data's task, prepared."""
        super().prepare(data)
        return ChargedGain() if data.schema.classes else ChargedVariance()

    def score(self, parent: Floats, children: Floats) -> Floats:
        """Refuses: only the criterion that `prepare` returns can score."""
        raise TypeError("call prepare(data) to get the criterion for a task")


@attrs.frozen
class ChargedGain(InformationGain):
    """Splits by information gain; features by `(gain - charge / rows) / split information ** 0.75 + credit / rows`.

    The charge is the number of bits that it takes to name the split among the feature's others: C4.5's for a
    threshold (Quinlan, *Improved Use of Continuous Attributes in C4.5*, 1996), about one per category for a
    grouping. The power puts the merit between gain and gain ratio. The credit, at most two nats, is
    the feature's merit at the parent as a share of the best there: it settles the near ties of small nodes.
    `Node.score` is the plain gain.

    Examples:
        >>> import dtframework as dt
        >>> dt.Builder.cart(criterion=ChargedGain(), pruner=None).build(dt.datasets.weather()).root.feature
        'humidity'
    """

    concave = True

    def compare(self, finalists: Finalists) -> Floats:
        """The merit where the net gain is positive, and else the net gain."""
        nat = 1 / (np.log(2) * finalists.weight[:, None])  # In bits per row.
        net, above = finalists.score - nat * _charge(finalists), np.maximum(finalists.above, 0)
        information = np.maximum(finalists.map(_split_information, fill=1), _TINY)
        credit = 2 * nat * above / np.maximum(above.max(axis=1, keepdims=True), _TINY)
        merit: Floats = np.where(net > _ROUNDING, net / information**0.75 + credit, net)
        return merit


@attrs.frozen
class ChargedVariance(Variance):
    """Splits by the decrease in variance; features by `decrease / variance - charge / rows`, with the charge in nats.

    That is half of what `ChargedGain` would charge a normal likelihood. It is about what the best grouping of
    meaningless categories gains. `Node.score` is the plain decrease.

    Examples:
        >>> import dtframework as dt
        >>> data = {"id": list("abcd"), "x": [1, 1, 2, 2], "y": [0.5, 0.6, 2.5, 2.6]}
        >>> dt.Builder.cart(criterion=ChargedVariance(), pruner=None).build(data).root.feature
        'x'
    """

    concave = True

    def compare(self, finalists: Finalists) -> Floats:
        """The share of the variance that is explained, less the charge."""
        variance = np.maximum(self.impurity(finalists.sums), _TINY)
        return finalists.score / variance[:, None] - _charge(finalists) / finalists.weight[:, None]


def _charge(finalists: Finalists) -> Floats:
    """The nats that name each finalist among the splits of its feature."""
    categories = np.array([len(f.categories) if f.is_categorical else 0 for f in finalists.features])
    present = np.maximum(finalists.n_values, 1)
    # One branch per category is a single candidate, but it is at least as free as any grouping.
    choice = np.where(
        categories > 0, np.maximum(finalists.log_tried, np.log(2) * (finalists.n_branches - 2)), finalists.log_tried
    )
    # With a row or two for each, categories can fit anything: an ID pays double.
    choice *= 1 + (categories > 0) * np.minimum(present / finalists.weight[:, None], 1)
    # Deep in a tree few of many categories are left, and a split says nothing about the others.
    return choice + np.log(np.maximum(categories / present, 1)) / 2  # type: ignore[no-any-return]


def _split_information(children: Floats, left_out: Floats) -> Floats:
    return metrics.entropy_of(np.einsum("nbk->nb", children))  # type: ignore[no-any-return]


@attrs.frozen
class NoNetGain(StoppingRule):
    """In classification, stops where charges outweigh the best gain: `merit * rows < -grace < 0 < score`.

    It never acts under a criterion that charges nothing, whose merit is its score.

    Attributes:
        depth: It acts from this depth. Above, a weak split may open the way to strong ones, as in an exclusive or.
        grace: How far short, in bits, a split may fall and still be left for the pruner to judge.

    Examples:
        >>> import dtframework as dt
        >>> noise = {"x": range(40), "y": ["a", "b"] * 20}
        >>> dt.Builder(stopping=NoNetGain(depth=0), pruner=None).build(noise).root.stop_reason
        'NoNetGain'
    """

    depth: int = attrs.field(default=3, validator=attrs.validators.ge(0))
    grace: float = attrs.field(default=1.5, validator=attrs.validators.ge(0))

    def after(self, frontier: Frontier, best: Best) -> Bools:
        """The deep nodes whose best split does not pay."""
        rounding = _ROUNDING * frontier.criterion.scale(frontier.sums)
        applies = (frontier.depth >= self.depth) & (frontier.criterion.task == "classification")
        return applies & ((best.merit + rounding) * frontier.weight < -self.grace) & (best.score > rounding)
