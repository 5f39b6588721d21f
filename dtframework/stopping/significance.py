"""Stopping where a split could be chance."""

import attrs
import numpy as np

from dtframework.arrays import Bools, Floats, Ints
from dtframework.criteria import significance
from dtframework.nodes.evidence import class_evidence
from dtframework.stopping.base import Best, Frontier, StoppingRule
from dtframework.support.parameters import number


@attrs.frozen
class Significance(StoppingRule):
    """Stops nodes whose best split has `B p > alpha`, where `B` is the number of splits it was chosen from.

    It works under any criterion. For classes, `p` is from Pearson's chi-square test of the rows in each branch,
    before class weights. For numbers it is from the F-test of the fall in the criterion's loss. `B` counts the
    splits of the chosen feature only.

    Kass, *An Exploratory Technique for Investigating Large Quantities of Categorical Data* (1980).

    Attributes:
        alpha: The significance level.
        adjust: Whether to apply the Bonferroni multiplier `B`.

    Examples:
        >>> import dtframework as dt
        >>> dt.Builder.id3(stopping=Significance(0.05)).build(dt.datasets.weather()).root.stop_reason
        'Significance'
    """

    alpha: float = attrs.field(default=0.05, validator=number(0, 1, above=True))
    adjust: bool = True

    def after(self, frontier: Frontier, best: Best) -> Bools:
        """The nodes whose best split is not significant."""
        finalists, criterion = best.finalists(), frontier.criterion
        log_p = np.zeros(len(best.feature))
        for where, children, _ in finalists.groups:
            node, feature = np.divmod(where, len(finalists.features))
            if not (chosen := feature == best.feature[node]).any():
                continue
            node, children = node[chosen], children[chosen]
            if frontier.counts.shape[1]:
                counts = significance.class_weights(criterion, children) * _rows_per_weight(frontier, node)[:, None]
                log_p[node] = significance.chi_square_test(counts)
            else:
                log_p[node] = significance.f_test(criterion, children)
        if self.adjust:
            log_p += finalists.log_tried[np.arange(len(log_p)), best.feature]
        return np.minimum(log_p, 0) > np.log(self.alpha)  # type: ignore[no-any-return]


def _rows_per_weight(frontier: Frontier, nodes: Ints) -> Floats:
    """For each class, the factor that undoes its mean weight and discounts only the variation within it."""
    weights, rows = significance.class_weights(frontier.criterion, frontier.sums[nodes]), frontier.counts[nodes]
    if_equal_within = class_evidence(weights, weights**2 / np.where(rows > 0, rows, 1))
    return rows / np.where(weights > 0, weights, 1) * (frontier.weight[nodes] / if_equal_within)[:, None]
