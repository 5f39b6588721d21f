"""Asking the constraints about a growing tree."""

from collections.abc import Iterable

import numpy as np

from dtframework.arrays import Bools, Floats, Ints, lengths
from dtframework.constraints.base import Constraint
from dtframework.engine.plan import Plan
from dtframework.errors import StrategyError, blame
from dtframework.nodes.bounds import Bounds, Branches, bounds_below
from dtframework.nodes.context import NodeContext
from dtframework.sources.base import Source, Splits
from dtframework.stopping.base import Candidates, Frontier, as_mask


def allowed_features(plan: Plan, context: NodeContext, wanted: Bools | None = None) -> Bools | None:
    """`(nodes, features)` which of the `wanted` features each node may test. None means all."""
    for constraint, _ in plan.constraints_for["features"]:
        with blame(constraint):
            allowed = np.asarray(constraint.features(plan.schema, context))
            if allowed.dtype != bool or allowed.shape != context.tested.shape:
                raise StrategyError(f"features must return booleans of shape {context.tested.shape}")
        wanted = np.array(allowed, order="C") if wanted is None else wanted & allowed
    return wanted


def rejected_by(
    plan: Plan, constraint: Constraint, candidates: Candidates, some: Ints, n_known: int, value: Floats | None
) -> Ints:
    """Which of `some` candidates a constraint does not allow. Their first `n_known` branches take known values.

    `value` is what those predict, where their sums cannot say.
    """
    node, frontier = candidates.node.take(some), candidates.frontier
    sums = candidates.children.T[:, :n_known].take(some, axis=2).T  # Keeps the candidates contiguous.
    by_sums, weight = zip(*(_predicted(plan, frontier, node, sums[:, at]) for at in range(n_known)), strict=True)
    value = np.array(by_sums).T if value is None else value
    low, high = frontier.context.low.take(node), frontier.context.high.take(node)
    shown = Branches(plan.schema, candidates.feature.take(some), value, np.array(weight).T, low, high)
    with blame(constraint):
        return some[~as_mask(constraint.allows(shown), len(some))]


def sums_of_children(
    plan: Plan, frontier: Frontier, splits: Splits, scored: Iterable[tuple[Ints, Floats, Floats]]
) -> Floats | None:
    """If a constraint needs them, the sums of some splits' children, from groups as `Winners.sums` gives them."""
    if not plan.constraints_for["bounds"]:
        return None
    sums = frontier.sums.take(splits.node.repeat(lengths(splits.start)), axis=0)  # In case one was not scored.
    for item, children, _ in scored:
        first = splits.start[splits.node.searchsorted(item // len(plan.categorical))]
        sums[first[:, None] + np.arange(children.shape[1])] = children
    return sums


def bounds_of_children(plan: Plan, frontier: Frontier, splits: Splits, sums: Floats, children: Source) -> Bounds:
    """The bounds that new nodes inherit: from the sums that they were scored with, or else from their rows."""
    node, table, start = splits
    if plan.row_criterion:
        totals = children.summarise()
        value, weight = totals.value[:, -1], totals.weight
    else:
        value, weight = _predicted(plan, frontier, node.repeat(lengths(start)), sums)
    above = frontier.context.low.take(node), frontier.context.high.take(node)
    return bounds_below(plan.constraints_for["bounds"], plan.schema, table, start, value, weight, above)


def _predicted(plan: Plan, frontier: Frontier, node: Ints, sums: Floats) -> tuple[Floats, Floats]:
    """The prediction and the weight of some branches of the nodes."""
    with blame(plan.criterion):
        value, weight = np.reshape(plan.criterion.value(sums), (len(sums), -1))[:, -1], plan.criterion.weight(sums)
    return value + frontier.centre[:, 0].take(node) if frontier.centre.size else value, weight
