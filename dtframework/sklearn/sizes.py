"""scikit-learn's leaf sizes that are fractions of the training set."""

import math
import numbers

import attrs

from dtframework.arrays import Bools, Floats
from dtframework.builder import Builder
from dtframework.criteria.base import SplitCriterion
from dtframework.data import Dataset
from dtframework.errors import StrategyError
from dtframework.stopping.base import Candidates, StoppingRule
from dtframework.support.tolerance import SLACK


@attrs.frozen
class MinWeightLeaf(StoppingRule):
    """Rejects candidates that would leave a branch with less than the share `limit` of all the weight."""

    limit: float
    criterion: SplitCriterion

    def allows(self, candidates: Candidates) -> Bools:
        """The candidates whose lightest branch is heavy enough."""
        weight = self.criterion.weight(candidates.children)
        lightest: Floats = weight.min(axis=1) / weight.sum(axis=1) * candidates.frontier.share[candidates.node]
        return lightest >= self.limit * SLACK


def with_fractions(builder: Builder, data: Dataset, weight_fraction: float) -> Builder:
    """The Builder with a `min_samples_leaf` below 1, and `min_weight_fraction_leaf`, worked out for some data."""
    if not (isinstance(weight_fraction, numbers.Real) and 0 <= weight_fraction <= 0.5):
        raise StrategyError(f"min_weight_fraction_leaf must be from 0 to 0.5, not {weight_fraction!r}.")
    if builder.min_samples_leaf is not None and 0 < builder.min_samples_leaf < 1:
        least = math.ceil(builder.min_samples_leaf * data.frequency.sum() * SLACK)
        builder = attrs.evolve(builder, min_samples_leaf=least)
    if not weight_fraction:
        return builder
    objective = builder.objective(data)
    assert isinstance(objective.criterion, SplitCriterion)
    rule = MinWeightLeaf(weight_fraction, objective.criterion)
    return attrs.evolve(builder, stopping=(*builder.stopping, rule))
