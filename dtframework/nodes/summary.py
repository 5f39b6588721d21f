"""What nodes store: their rows' totals, a prediction and its loss."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import attrs
import numpy as np

from dtframework.arrays import Array, Floats, Ints
from dtframework.data import Dataset
from dtframework.errors import StrategyError, blame
from dtframework.nodes.flow import Flow
from dtframework.nodes.measure import NodeMeasure, decide
from dtframework.nodes.rowwise import RowGroups, RowMeasure, estimates, group_losses
from dtframework.nodes.totals import Totals, add_up, weights

if TYPE_CHECKING:
    from dtframework.constraints.base import Constraint

_LEFT_OUT: Floats = np.empty(0)


class Summary(NamedTuple):
    """What each of some nodes knows of its rows.

    Attributes:
        rows: How many rows it holds, counting frequencies.
        weight: Their weight, with sample and class weights.
        counts: `(nodes, classes)` rows of each class.
        sums: `(nodes, statistics)` the criterion's sums, of targets less `centre`.
        centre: `(nodes, targets)` the mean target if the criterion is centred; else `(nodes, 0)`.
        deviation: `(nodes, targets)` the standard deviation of each numeric target.
        value: `(nodes, outputs)` the prediction: class probabilities or numbers.
        loss: The total loss of that prediction on these rows.
        evidence: How many independent rows of equal weight would tell as much. Without weights or copies, `rows`.
        weighted_counts: `(nodes, classes)` the weight of each class.
    """

    rows: Floats
    weight: Floats
    counts: Floats
    sums: Floats
    centre: Floats
    deviation: Floats
    value: Floats
    loss: Floats
    evidence: Floats = _LEFT_OUT
    weighted_counts: Floats = _LEFT_OUT

    def completed(self, class_weight: Floats | None) -> "Summary":
        """With the last two fields, if they were left out, as they are for rows without sample weights."""
        if self.evidence is not _LEFT_OUT:
            return self
        weighted_counts = self.counts if class_weight is None else self.counts * class_weight
        return self._replace(evidence=self.rows, weighted_counts=weighted_counts)

    def evidence_per_weight(self) -> Floats:
        """The factor that turns each node's sums into those of `evidence` rows, whatever the weights' scale."""
        return evidence_per_weight(self.evidence, self.weight)

    @classmethod
    def join(cls, parts: list["Summary"]) -> "Summary":
        """The nodes of several summaries, one after another. Like `drain`, it empties the list."""
        return cls(*drain(parts))

    def take(self, nodes: Ints) -> "Summary":
        """Some of the nodes."""
        taken: list[Floats] = []
        for at, first in enumerate(_first_sharing([self])):
            taken.append(self[at].take(nodes, axis=0) if first == at else taken[first])
        return Summary(*taken)


class SummaryWithRows(Summary):
    """A summary that can fetch its nodes' rows, which a `RowMeasure` needs for the loss of any other prediction.

    Only trees that are being pruned have one. Node `i` has group `groups[i]` of what `fetch` returns.
    """

    fetch: Callable[[], RowGroups]
    groups: Ints | None

    @classmethod
    def of(cls, summary: Summary, fetch: Callable[[], RowGroups], groups: Ints | None = None) -> "SummaryWithRows":
        """By default, the groups are in the order of the nodes."""
        made = cls(*summary)
        made.fetch, made.groups = fetch, groups
        return made

    def _replace(self, **fields: Any) -> "SummaryWithRows":
        return self.of(super()._replace(**fields), self.fetch, self.groups)

    def take(self, nodes: Ints) -> "SummaryWithRows":
        """Some of the nodes."""
        return self.of(super().take(nodes), self.fetch, nodes if self.groups is None else self.groups[nodes])

    def node_rows(self) -> RowGroups:
        """A group for each node."""
        return self.fetch() if self.groups is None else self.fetch().take(self.groups)


def evidence_per_weight(evidence: Floats, weight: Floats) -> Floats:
    """`evidence / weight`, less its last nine bits, so that small whole sums keep their exact ratios under it."""
    mantissa, exponent = np.frexp(evidence / np.where(weight > 0, weight, 1))
    return np.ldexp(np.rint(mantissa * 2.0**44), exponent - 44)  # type: ignore[no-any-return]


def drain(parts: list[Any]) -> list[Any]:
    """Join tuples of arrays field by field. It empties the list, so that a large tree is never held twice."""
    first = _first_sharing(parts)
    fields = [list(field) if first[at] == at else [] for at, field in enumerate(zip(*parts, strict=True))]
    parts.clear()
    joined: list[Array] = []
    for at, field in enumerate(fields):
        joined.append(joined[first[at]] if first[at] < at else np.concatenate(field) if len(field) > 1 else field[0])
        field.clear()
    return joined


def _first_sharing(parts: Sequence[tuple[Array, ...]]) -> list[int]:
    """For each field, the first that is the very same array in all parts, as `weight` and `rows` often are."""
    seen: dict[int, int] = {}
    first = [seen.setdefault(id(array), at) for at, array in enumerate(parts[0])]
    return [own if own == at or all(part[own] is part[at] for part in parts) else at for at, own in enumerate(first)]


@attrs.frozen(eq=False)
class Objective:
    """A prepared criterion, with the class weights `(classes,)`, costs `(actual, predicted)` and constraints it serves.

    If `lenient`, a node whose rows are too few for the criterion to estimate gets NaN, where growth would fail.
    """

    criterion: NodeMeasure
    class_weight: Floats | None = None
    costs: Floats | None = None
    constraints: tuple["Constraint", ...] = ()
    lenient: bool = False

    def summarise(
        self, data: Dataset, flow: Flow, centre: Floats | None = None, value: Floats | None = None
    ) -> Summary:
        """Describe the nodes of a flow. Pass a tree's own `centre` and `value` to score it on these rows."""
        totals, _, weight = add_up(self.criterion, data, flow, self.class_weight, centre)
        if not isinstance(self.criterion, RowMeasure):
            return self.summary(totals, value)
        rows = RowGroups.of(data, flow, weight)
        if value is None and not len(weight):
            value = np.full((len(rows), len(self.criterion.outputs(data.schema))), np.nan)
        return SummaryWithRows.of(self.summary(self.estimated(totals, rows, value)), lambda: rows)

    def estimated(self, totals: Totals, rows: RowGroups, value: Floats | None = None) -> Totals:
        """Totals with what a `RowMeasure` predicts from their rows, unless that is given, and its loss."""
        assert isinstance(self.criterion, RowMeasure)
        if value is None:
            with blame(self.criterion):
                value = self._checked(estimates(self.criterion, rows.regrouped(rows.start, rows.by_target())), totals)
        return totals._replace(value=value, loss=group_losses(self.criterion, rows, value))

    def weights(self, data: Dataset, flow: Flow) -> Floats:
        """Each entry's weight: its size, times its sample and class weights."""
        return weights(data, self.class_weight, flow)

    def summary(self, totals: Totals, value: Floats | None = None) -> Summary:
        """Add each node's prediction, unless given, and its loss. An empty node's value is NaN and its loss 0."""
        rows, weight, counts, weighted_counts, _, _, deviation, _, centre, sums, *_ = totals
        summary = Summary(rows, weight, counts, sums, centre, deviation, rows, rows, totals.evidence(), weighted_counts)
        if len(totals.value):
            return summary._replace(value=totals.value, loss=totals.loss)
        with blame(self.criterion), np.errstate(all="ignore"):
            if value is None:
                if summary.evidence is not weight:
                    sums = sums * summary.evidence_per_weight()[:, None]
                value = self._checked(np.asarray(self.criterion.value(sums), float).reshape(len(sums), -1), totals)
                value = value + centre if centre.size else value
            return summary._replace(value=value, loss=self.loss(summary, value))

    def _checked(self, value: Floats, totals: Totals) -> Floats:
        rows, n_classes = totals.rows, totals.counts.shape[1]
        if not (self.lenient or np.isfinite(value).all()) and not np.isfinite(value[rows > 0]).all():
            raise StrategyError("its leaf value is not finite")
        if n_classes and value.shape[1] != n_classes:
            raise StrategyError(f"its leaf value must give {n_classes} class probabilities")
        return value

    def loss(self, summary: Summary, value: Floats) -> Floats:
        """Each node's total loss, were it to predict `value` for the rows that `summary` describes."""
        if self.costs is not None:
            loss = (summary.weighted_counts * self.costs.T[decide(value, self.costs)]).sum(axis=1)
        elif not isinstance(self.criterion, RowMeasure):
            loss = self.criterion.loss(summary.sums, value - summary.centre if summary.centre.size else value)
        elif np.array_equal(value, summary.value):
            loss = summary.loss
        elif isinstance(summary, SummaryWithRows):
            loss = group_losses(self.criterion, summary.node_rows(), value)
        else:
            raise StrategyError(
                f"{self.criterion!r} needs the rows to find the loss of other predictions. Pass those that the tree "
                "was grown or last refitted on: prune(tree, data, target)."
            )
        return np.where(summary.rows > 0, loss, 0.0)
