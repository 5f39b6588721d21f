"""Trading information against what it costs to measure a feature."""

from collections.abc import Mapping

import attrs
import numpy as np

import dtframework as dt
from dtframework_criteria.arrays import Floats


@attrs.frozen
class EG2(dt.criteria.InformationGain):
    """Splits by information gain; features by (2^gain - 1) / (cost + 1)^omega. One tested on the path is free.

    Núñez, *The use of background knowledge in decision tree induction* (1991).

    Attributes:
        costs: What it costs to measure each feature, by name. Others cost nothing.
        omega: How much costs matter, from 0 to 1.

    Examples:
        >>> dt.Builder.id3(criterion=EG2({"outlook": 5})).build(dt.datasets.weather()).root.feature
        'humidity'
    """

    costs: Mapping[str, float] = attrs.field(factory=dict, hash=False)
    omega: float = attrs.field(default=1.0, validator=[attrs.validators.ge(0.0), attrs.validators.le(1.0)])

    def prepare(self, data: dt.Dataset) -> dt.SplitCriterion:
        """Check the costs."""
        if wrong := [name for name, cost in self.costs.items() if name not in data.schema.names or not cost >= 0]:
            raise dt.DataError(f"EG2's costs must be those of features, and not negative. Look at {wrong}.")
        return super().prepare(data)

    def compare(self, finalists: dt.criteria.Finalists) -> Floats:
        """The information cost function."""
        costs = [self.costs.get(feature.name, 0) for feature in finalists.features]
        gain = np.where(finalists.score > 1e-12, finalists.score, 0)  # Rounding must not choose among useless splits.
        return (2**gain - 1) / (np.where(finalists.context.tested, 0, costs) + 1) ** self.omega  # type: ignore[no-any-return]
