"""Asking the missing-value policy where rows without a value go from the chosen splits."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from dtframework.arrays import Floats, Ints, lengths, offsets, owners
from dtframework.engine.plan import Plan
from dtframework.engine.search import ChosenSplits
from dtframework.errors import StrategyError, blame
from dtframework.missing.base import Chosen, MissingValuePolicy, Routing
from dtframework.nodes.routing import Router
from dtframework.nodes.splits import REFUSE, SPREAD, STOP, SplitTable
from dtframework.sources.base import Items, Need, Source, Splits
from dtframework.splitters.base import ValueSums, positions
from dtframework.stopping.base import Frontier
from dtframework.support.tolerance import SLACK

_MOST_TABULATED = 16


def route(plan: Plan, source: Source, frontier: Frontier, chosen: ChosenSplits) -> tuple[Router, Floats]:
    """All that decides where rows go from the nodes that are split; and the splits' `Source.branch_weights`."""
    splits, policy = chosen.splits, chosen.policy
    weights = known = source.branch_weights(splits)
    if frontier.factor is not None:
        weights = known * frontier.factor[splits.node].repeat(lengths(splits.start))
    cross_tabs = functools.partial(_cross_tabs, plan, source, frontier, splits, weights)
    shown = Chosen(plan.schema.features, splits.table.feature, splits.start, weights, chosen.placement, cross_tabs)
    with blame(policy):  # Kernels trust a router, so what the policy gives is checked first.
        routing, count = policy.route(shown), len(splits.node)
        missing = np.array(routing.missing, np.int64).reshape(count)
        share: Floats = np.zeros(len(known))
        if np.count_nonzero(missing.view(np.uint64) >= lengths(splits.start).view(np.uint64)):  # Some are no branch.
            share = _shares(policy, shown, missing, frontier.weight[splits.node])
        router = Router(np.arange(count + 1), splits.table, missing, splits.start, share)
        if routing.surrogates is not None and len(routing.surrogates.feature):
            router = _with_surrogates(plan, router, routing)
    return router, known


def _shares(policy: MissingValuePolicy, chosen: Chosen, missing: Ints, weight: Floats) -> Floats:
    """The fraction of a spread row that each branch takes, from nodes of some `weight`."""
    n_branches, known = lengths(chosen.start), np.add.reduceat(chosen.rows, chosen.start[:-1])
    if missing.min() < REFUSE or (missing >= n_branches).any():
        raise StrategyError("it routed missing values to a branch that does not exist")
    if not policy.spreads and ((missing == SPREAD) & (known < weight * SLACK)).any():
        raise StrategyError("it must not spread rows unless it declares `spreads`")
    return np.where((missing == SPREAD).repeat(n_branches), chosen.rows / known.repeat(n_branches), 0.0)


def _with_surrogates(plan: Plan, router: Router, routing: Routing) -> Router:
    assert routing.surrogates is not None
    types = (blank.dtype for blank in SplitTable.empty())
    table = SplitTable._make(np.array(given, dtype) for given, dtype in zip(routing.surrogates, types, strict=True))
    node = np.asarray(routing.surrogate_node)
    n_branches = lengths(router.child_start)[node]
    sound = (
        (table.feature.min() >= 0 and table.feature.max() < len(plan.categorical))
        and ((table.otherwise >= STOP) & (table.otherwise < n_branches)).all()
        and ((table.branches >= 0) & (table.branches < n_branches[owners(table.start)])).all()
    )
    if not sound:
        raise StrategyError("a surrogate names a feature or a branch that does not exist")
    if plan.governed[table.feature].any():
        raise StrategyError("a surrogate must not test a feature that a constraint governs")
    node = np.concatenate([np.arange(len(router.missing)), node])
    table = SplitTable.join([router.splits, table]).take(node.argsort(kind="stable"))
    return router._replace(split_start=offsets(np.bincount(node)), splits=table)


def _cross_tabs(
    plan: Plan,
    source: Source,
    frontier: Frontier,
    splits: Splits,
    weights: Floats,
    visit: Callable[[ValueSums, Ints], Any],
    few_values: bool = False,
) -> list[Any]:
    """As `Chosen.cross_tabs`."""
    nodes = splits.node if plan.may_lack is None else splits.node[plan.may_lack[splits.table.feature]]
    if not len(nodes):
        return []
    owner, position = owners(splits.start), positions(splits.start)
    listed = np.sort(np.lexsort((-weights, owner))[position < _MOST_TABULATED])
    slot = np.full(len(owner), -1)
    slot[listed] = positions(offsets(np.minimum(lengths(splits.start), _MOST_TABULATED)))
    branches = np.full((len(splits.node), slot.max() + 1), -1)
    branches[owner[listed], slot[listed]] = position[listed]
    wanted = np.tile(~plan.governed, (len(frontier.rows), 1))
    wanted[splits.node, splits.table.feature] = False
    by_branch = source.by_branch(splits, slot)

    def tabulate(items: Items) -> list[Any]:
        table = by_branch.splittable(items)
        if frontier.factor is not None:
            table = table.scaled(frontier.factor)
        return [visit(table._replace(node=splits.node.searchsorted(table.node)), branches)] if len(table.node) else []

    requests = plan.items(nodes, wanted, Need.SUMS if few_values else Need.VALUES)
    return [result for some in by_branch.map(tabulate, requests) for result in some]
