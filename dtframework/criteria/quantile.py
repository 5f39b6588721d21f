"""Trees of medians and other quantiles. They use only what any `RowCriterion` may."""

import attrs
import numpy as np

from dtframework.arrays import Floats, Ints
from dtframework.criteria import pinball
from dtframework.criteria.rows import RowCriterion
from dtframework.data import Schema
from dtframework.errors import StrategyError
from dtframework.nodes.rowwise import RowGroups
from dtframework.support.parameters import number


@attrs.frozen
class Quantile(RowCriterion):
    """Nodes predict a weighted quantile. Splits score the fall in the pinball loss, `max(q e, (q - 1) e)`.

    Here `e` is the target less the prediction. Where the share `q` of the weight ends exactly between two targets,
    the quantile is their mean. Koenker and Bassett, *Regression Quantiles* (1978).

    Attributes:
        q: The share of the weight below the prediction, between 0 and 1.

    Examples:
        >>> import dtframework as dt
        >>> dt.Builder(criterion="quantile:q=0.9").build({"x": [0] * 5, "y": [1, 2, 3, 4, 5]}).predict({"x": 0})
        5.0
    """

    q: float = attrs.field(default=0.5, validator=number(0, 1, above=True))

    def __attrs_post_init__(self) -> None:
        if self.q == 1:
            raise StrategyError("Quantile's q must be below 1: any prediction above all targets would lose nothing.")

    def estimate(self, rows: RowGroups) -> Floats:
        """The quantile."""
        value = np.empty(len(rows))
        pinball.quantiles(rows.start, rows.target, rows.weight, float(self.q), value)
        return value

    def row_loss(self, rows: RowGroups, value: Floats) -> Floats:
        """The pinball loss."""
        error = rows.target - value[:, 0]
        return np.maximum(self.q * error, (self.q - 1) * error)

    def score_cuts(self, rows: RowGroups, rank: Ints, group: Ints, cut: Ints) -> Floats:
        """All of a group's cuts in one pass from each end."""
        return pinball.falls(rows.start, rows.target, rows.weight, rank, group, cut, float(self.q))

    def outputs(self, schema: Schema) -> tuple[str, ...]:
        """A name of its own, so that `Tree.evaluate` reports the pinball loss and not the errors of a mean."""
        return (f"{self.q:g} quantile of {schema.targets[0]}",)


@attrs.frozen
class AbsoluteError(Quantile):
    """Nodes predict their weighted median. Splits score the fall in the mean absolute error.

    Breiman, Friedman, Olshen and Stone, *Classification and Regression Trees* (1984), section 8.11.

    Examples:
        >>> import dtframework as dt
        >>> data = {"x": [1, 1, 1, 2, 2, 2], "y": [1, 2, 900, 7, 8, 9]}
        >>> dt.Builder.id3(criterion="absolute_error").build(data).predict({"x": [1, 2]})
        array([2., 8.])
    """

    q: float = attrs.field(default=0.5, init=False, repr=False)

    def row_loss(self, rows: RowGroups, value: Floats) -> Floats:
        """The absolute error."""
        return np.abs(rows.target - value[:, 0])

    def score_cuts(self, rows: RowGroups, rank: Ints, group: Ints, cut: Ints) -> Floats:
        """Twice those of the pinball loss."""
        return 2 * super().score_cuts(rows, rank, group, cut)

    def outputs(self, schema: Schema) -> tuple[str, ...]:
        """The target."""
        return schema.targets
