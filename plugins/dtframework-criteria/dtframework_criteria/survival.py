"""Trees for times to an event, some of them censored.

A row's slot is the number of grid times at which it was at risk. Each slot sums its rows and their events.
"""

from typing import Any

import attrs
import numpy as np

import dtframework as dt
from dtframework_criteria.arrays import Bools, Floats, ratio
from dtframework_criteria.flags import flagged, meaning_yes

_RIDGE = 1e-12


@attrs.frozen
class LogRank(dt.SplitCriterion):
    """The log-rank statistic between the branches' survival. A leaf predicts its hazard ratio against all rows.

    Segal, *Regression Trees for Censored Data* (1988). The target is the time. The ratio is (events + 1) /
    (expected events + 1), which is never 0, and the loss is half the deviance of LeBlanc and Crowley, *Relative Risk
    Trees for Censored Survival Data* (1992), under the Nelson-Aalen hazard of the training set.

    Attributes:
        event: The column that says whether a row's event was seen, or its time was censored.
        occurred: Its value for an event. By default 1, True, or the value that is not "censored", "no" or "false".
        max_times: With more distinct event times than this, events are rounded up to this many quantiles of them.
            Time and memory grow in proportion.
        times: The grid of event times. `prepare` sets it.
        hazard: The training set's cumulative hazard at each. `prepare` sets it.

    Examples:
        >>> data = {"dose": [1, 1, 1, 2, 2, 2], "event": [1, 1, 1, 1, 1, 0], "days": [1, 2, 3, 7, 8, 9]}
        >>> dt.Builder.id3(criterion=LogRank()).build(data, target="days").predict({"dose": [1, 2]}).round(2)
        array([1.86, 0.62])
    """

    event: str = "event"
    occurred: Any = None
    max_times: int = attrs.field(default=32, validator=[attrs.validators.instance_of(int), attrs.validators.ge(1)])
    times: tuple[float, ...] = attrs.field(default=(), kw_only=True, repr=False)
    hazard: tuple[float, ...] = attrs.field(default=(), kw_only=True, repr=False)
    task = "regression"
    per_row = False

    @property
    def side_columns(self) -> tuple[str, ...]:
        """The event."""
        return (self.event,)

    def prepare(self, data: dt.Dataset) -> "LogRank":
        """Choose the grid of times, and estimate the hazard on it."""
        occurred = meaning_yes(data, self.event, self.occurred, "occurred")
        data = data.gathered(features=False)
        seen = flagged(data.side[self.event], self.event, occurred)
        if not seen.any():
            raise dt.DataError(f"Column {self.event!r} has no event: every time is censored.")
        times, place = np.unique(data.target[seen], return_inverse=True)
        if len(times) > self.max_times:
            reached = np.bincount(place, data.weights[seen]).cumsum()
            quantiles = np.arange(1, self.max_times) / self.max_times * reached[-1] * (1 - 1e-12)
            times = np.unique(np.append(times[reached.searchsorted(quantiles)], times[-1]))
        gridded = attrs.evolve(self, occurred=occurred, times=tuple(times.tolist()))
        slot = gridded.statistics(dt.Rows(data.target, 0, data.side)).slot
        sums = np.column_stack([np.bincount(slot, data.weights * part, len(times) + 1) for part in (1, seen)])
        at_risk, events = _life_table(sums.ravel().astype(float))
        return attrs.evolve(gridded, hazard=tuple((events / at_risk).cumsum().tolist()))

    def statistics(self, rows: dt.Rows) -> dt.Slotted:
        """1 and the event, in the slot of the row's time."""
        seen, times = flagged(rows.side[self.event], self.event, self.occurred), np.array(self.times)
        slot = np.where(seen, times.searchsorted(rows.target) + 1, times.searchsorted(rows.target, "right"))
        return dt.Slotted(np.minimum(slot, len(times)), len(times) + 1, np.column_stack([np.ones(len(seen)), seen]))

    def weight(self, sums: Floats) -> Floats:
        """All slots together."""
        return sums[..., ::2].sum(axis=-1)  # type: ignore[no-any-return]

    def score(self, parent: Floats, children: Floats) -> Floats:
        """The chi-square statistic, with the hypergeometric variance. It is not adjusted for the number of branches."""
        binary = children.shape[1] == 2
        at_risk, events = _life_table(parent)
        branch_at_risk, branch_events = _life_table(children[:, :1] if binary else children)
        share = ratio(branch_at_risk, at_risk[:, None]).clip(0, 1)
        excess = branch_events.sum(axis=-1) - np.einsum("nbt,nt->nb", share, events)
        spread = (events * ratio(at_risk - events, np.maximum(at_risk - 1, 1))).clip(0)
        if not binary:
            return _quadratic_form(excess, share, spread)
        variance = np.einsum("nt,nt,nt->n", spread, share[:, 0], 1 - share[:, 0])
        return ratio(excess[:, 0] ** 2, np.where(variance > 1e-12 * events.sum(axis=-1), variance, 0))

    def value(self, sums: Floats) -> Floats:
        """The hazard ratio."""
        return ((sums[:, 3::2].sum(axis=-1) + 1) / (sums[:, 2::2] @ self.hazard + 1))[:, None]  # type: ignore[no-any-return]

    def outputs(self, schema: dt.Schema) -> tuple[str, ...]:
        """One ratio."""
        return ("hazard ratio",)

    def loss(self, sums: Floats, value: Floats) -> Floats:
        """Half the deviance: the sum over rows of expected - event - event * log(expected)."""
        expected = value * self.hazard
        return (sums[:, 2::2] * expected - sums[:, 3::2] * (1 + np.log(expected))).sum(axis=-1)  # type: ignore[no-any-return]

    def is_pure(self, sums: Floats, same_target: Bools) -> Bools:
        """Nodes in which no event leaves a row at risk: every split of them scores 0."""
        at_risk, events = _life_table(sums)
        return ~np.asarray(((events > 0) & (at_risk > events * (1 + 1e-12))).any(axis=-1))

    def scale(self, sums: Floats) -> Floats:
        """The number of events."""
        return sums[:, 3::2].sum(axis=-1)  # type: ignore[no-any-return]


def survival_curve(tree: dt.Tree, node: dt.Node | int) -> tuple[Floats, Floats]:
    """The Kaplan-Meier curve of a node's training rows: the grid times, and the share that survives past each.

    Examples:
        >>> data = {"dose": [1, 1, 1, 1], "event": [1, 0, 1, 0], "days": [1, 2, 3, 4]}
        >>> tree = dt.Builder.id3(criterion=LogRank()).build(data, target="days")
        >>> survival_curve(tree, tree.apply({"dose": 1}))
        (array([1., 3.]), array([0.75 , 0.375]))
    """
    criterion = tree.objective().criterion
    if not isinstance(criterion, LogRank):
        raise dt.StrategyError(f"A survival curve needs a tree grown with LogRank, not {criterion!r}.")
    at_risk, events = _life_table(np.array(tree.node(node).sums))
    return np.array(criterion.times), (1 - ratio(events, at_risk)).cumprod()


def _life_table(sums: Floats) -> tuple[Floats, Floats]:
    """The rows at risk, and the events, at each grid time."""
    return sums[..., -2:0:-2].cumsum(axis=-1)[..., ::-1], sums[..., 3::2]


def _quadratic_form(excess: Floats, share: Floats, spread: Floats) -> Floats:
    """excess' V⁻ excess for the covariance V = diag(share @ spread) - share @ diag(spread) @ share'.

    Scaled by that diagonal, V is I - HH'. It is singular, but `excess` has no part in its null space, so a tiny
    ridge changes nothing. With more branches than times, Woodbury's identity leaves the smaller system to solve.
    """
    deviation = np.sqrt(np.einsum("nbt,nt->nb", share, spread))
    deviation *= deviation > 1e-6 * deviation.max(axis=1, keepdims=True)
    vector, factor = ratio(excess, deviation), ratio(share * np.sqrt(spread)[:, None], deviation[..., None])
    direct = np.zeros(len(vector))
    if factor.shape[1] > factor.shape[2]:
        direct, vector, factor = (vector**2).sum(axis=1), np.einsum("nbt,nb->nt", factor, vector), factor.mT
    system = np.eye(factor.shape[1]) * (1 + _RIDGE) - factor @ factor.mT
    return direct + (vector * np.linalg.solve(system, vector[..., None])[..., 0]).sum(axis=1)  # type: ignore[no-any-return]
