"""Trees that predict the effect of a treatment."""

from typing import Any

import attrs
import numpy as np

import dtframework as dt
from dtframework_criteria.arrays import Bools, Floats, mean_of, ratio
from dtframework_criteria.flags import flagged, meaning_yes

_WEIGHT, _SUM, _SQUARES = 0, 1, 2


@attrs.frozen
class Uplift(dt.SplitCriterion):
    """Splits where a treatment's effect differs. A leaf predicts mean(treated) - mean(control).

    The score is the branch-by-treatment interaction sum of squares per row, sum(h * (effect - pooled effect)²) / n
    with h = treated * control / (treated + control) rows, after Su, Tsai, Wang, Nickerson and Li, *Subgroup Analysis
    via Recursive Partitioning* (2009). The loss is the squared error against the transformed outcome of Athey and
    Imbens, *Recursive partitioning for heterogeneous causal effects* (2016). Both assume a randomised treatment.

    Attributes:
        treatment: The column that says which rows were treated.
        treated: Its value for those rows. By default 1, True, or the value that is not "control", "no" or "false".
        min_arm: The fewest treated rows, and the fewest control rows, that a branch may hold.
        propensity: The share of rows that were treated. `prepare` sets it.
        origin: The mean outcome, which is taken off before summing. `prepare` sets it.

    Examples:
        >>> data = {"age": [20, 20, 60, 60], "treatment": [0, 1, 0, 1], "spend": [5, 5, 1, 4]}
        >>> dt.Builder.id3(criterion=Uplift()).build(data, target="spend").predict({"age": [20, 60]})
        array([0., 3.])
    """

    treatment: str = "treatment"
    treated: Any = None
    min_arm: float = attrs.field(default=1.0, converter=float, validator=attrs.validators.gt(0))
    propensity: float = attrs.field(default=0.5, kw_only=True, repr=False)
    origin: float = attrs.field(default=0.0, kw_only=True, repr=False)
    task = "regression"

    @property
    def side_columns(self) -> tuple[str, ...]:
        """The treatment."""
        return (self.treatment,)

    def prepare(self, data: dt.Dataset) -> "Uplift":
        """Find which rows were treated, and how many."""
        treated = meaning_yes(data, self.treatment, self.treated, "treated")

        def arm(part: dt.Dataset) -> Bools:
            return flagged(part.side[self.treatment], self.treatment, treated)

        if not 0 < sum(data.parts.collect(lambda part: arm(part).sum())) < len(data):
            raise dt.DataError(f"Column {self.treatment!r} needs both treated and control rows.")
        propensity, origin = (float(mean_of(data, column)) for column in (arm, lambda part: part.target))
        return attrs.evolve(self, treated=treated, propensity=propensity, origin=origin)

    def statistics(self, rows: dt.Rows) -> dt.Slotted:
        """Weight, sum and sum of squares of the outcome: first of control rows, then of treated ones."""
        arm, outcome = flagged(rows.side[self.treatment], self.treatment, self.treated), rows.target - self.origin
        return dt.Slotted(arm.astype(np.int32), 2, np.column_stack([np.ones(len(arm)), outcome, outcome**2]))

    def weight(self, sums: Floats) -> Floats:
        """Both arms together."""
        control, treated = _arms(sums, _WEIGHT)
        return control + treated

    def score(self, parent: Floats, children: Floats) -> Floats:
        """The interaction sum of squares per row; `-inf` if a branch has too few rows of either arm."""
        control, treated = _arms(children, _WEIGHT)
        effect, precision = _effect(children), control * treated / (control + treated)
        pooled = ratio((precision * effect).sum(axis=1), precision.sum(axis=1))
        interaction = (precision * (effect - pooled[:, None]) ** 2).sum(axis=1) / self.weight(parent)
        return np.where(np.minimum(control, treated).min(axis=1) >= self.min_arm * (1 - 1e-9), interaction, -np.inf)

    def value(self, sums: Floats) -> Floats:
        """The effect; NaN where an arm is empty, so that a refit falls back on the parent."""
        return np.where(np.minimum(*_arms(sums, _WEIGHT)) > 0, _effect(sums), np.nan)[:, None]

    def outputs(self, schema: dt.Schema) -> tuple[str, ...]:
        """One effect."""
        return (f"effect on {schema.targets[0]}",)

    def loss(self, sums: Floats, value: Floats) -> Floats:
        """Squared error against outcome / propensity if treated, or else -outcome / (1 - propensity)."""
        share, effect = self.propensity, value[:, 0]
        (control, treated), (control_squares, treated_squares) = _arms(sums, _SUM), _arms(sums, _SQUARES)
        total = treated / share - control / (1 - share)
        squares = treated_squares / share**2 + control_squares / (1 - share) ** 2
        return np.maximum(squares - effect * (2 * total - effect * self.weight(sums)), 0)  # type: ignore[no-any-return]

    def scale(self, sums: Floats) -> Floats:
        """The mean squared outcome."""
        control, treated = _arms(sums, _SQUARES)
        return (control + treated) / self.weight(sums)


def _arms(sums: Floats, statistic: int) -> tuple[Floats, Floats]:
    return sums[..., statistic], sums[..., 3 + statistic]


def _effect(sums: Floats) -> Floats:
    (control_rows, treated_rows), (control, treated) = _arms(sums, _WEIGHT), _arms(sums, _SUM)
    both = (control_rows > 0) & (treated_rows > 0)
    return np.where(both, ratio(treated, treated_rows) - ratio(control, control_rows), 0.0)
