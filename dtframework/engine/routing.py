"""Asking the missing-value policy where rows without a value go from the chosen splits."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from dtframework.arrays import Bools, Floats, Ints, lengths, offsets, owners
from dtframework.engine.plan import Plan
from dtframework.engine.search import ChosenSplits
from dtframework.errors import StrategyError, blame
from dtframework.missing.base import Chosen, Routing
from dtframework.nodes.routing import Router
from dtframework.nodes.splits import REFUSE, SPREAD, STOP, SplitTable
from dtframework.sources.base import Items, Source, Splits
from dtframework.splitters.base import ValueSums, positions
from dtframework.stopping.base import Frontier
from dtframework.support.tolerance import SLACK

_MOST_TABULATED = 16


def route(plan: Plan, source: Source, frontier: Frontier, chosen: ChosenSplits) -> tuple[Router, Bools]:
    """All that decides where rows go from the nodes that are split; and which of them hold rows without a value."""
    splits, policy = chosen.splits, chosen.policy
    weights = source.branch_weights(splits)
    if frontier.factor is not None:
        weights = weights * frontier.factor.take(splits.node).repeat(lengths(splits.start))
    has_gaps = np.add.reduceat(weights, splits.start[:-1]) < frontier.weight.take(splits.node) * SLACK
    cross_tabs = functools.partial(_cross_tabs, plan, source, frontier, splits, weights)
    shown = Chosen(plan.schema.features, splits.table.feature, splits.start, weights, chosen.placement, cross_tabs)
    with blame(policy):
        router = _checked_router(splits, policy.route(shown), shown)
        if plan.objective.constraints:
            surrogates = np.delete(router.splits.feature, router.split_start[:-1])
            if plan.governed[surrogates].any():
                raise StrategyError("a surrogate must not test a feature that a constraint governs")
        if not policy.spreads and router.missing.min() < STOP and (has_gaps & (router.missing == SPREAD)).any():
            raise StrategyError("it must not spread rows unless it declares `spreads`")
    return router, has_gaps


def _checked_router(splits: Splits, routing: Routing, chosen: Chosen) -> Router:
    """Kernels trust a router, so what the policy gave is checked first."""
    count, n_branches = len(chosen.feature), lengths(chosen.start)
    missing = np.array(routing.missing, np.int64).reshape(count)
    lowest = missing.min()
    if lowest < REFUSE or (missing >= n_branches).any():
        raise StrategyError("it routed missing values to a branch that does not exist")
    share = np.zeros(len(chosen.rows))
    if lowest < STOP:
        total = np.add.reduceat(chosen.rows, chosen.start[:-1]).repeat(n_branches)
        share = chosen.rows / total * (missing == SPREAD).repeat(n_branches)
    if routing.surrogates is None or not len(routing.surrogates.feature):
        return Router(np.arange(count + 1), splits.table, missing, splits.start, share)
    types = (blank.dtype for blank in SplitTable.empty())
    table = SplitTable._make(np.array(given, dtype) for given, dtype in zip(routing.surrogates, types, strict=True))
    node = np.asarray(routing.surrogate_node)
    sound = (
        (table.feature.min() >= 0 and table.feature.max() < len(chosen.features))
        and ((table.otherwise >= STOP) & (table.otherwise < n_branches[node])).all()
        and ((table.branches >= 0) & (table.branches < n_branches[node][owners(table.start)])).all()
    )
    if not sound:
        raise StrategyError("a surrogate names a feature or a branch that does not exist")
    node = np.concatenate([np.arange(count), node])
    table = SplitTable.join([splits.table, table]).take(node.argsort(kind="stable"))
    return Router(offsets(np.bincount(node)), table, missing, splits.start, share)


def _cross_tabs(
    plan: Plan,
    source: Source,
    frontier: Frontier,
    splits: Splits,
    weights: Floats,
    visit: Callable[[ValueSums, Ints], Any],
) -> list[Any]:
    """As `Chosen.cross_tabs`."""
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

    requests = [items._replace(in_full=True) for items in plan.items(splits.node, wanted)]
    return [result for some in by_branch.map(tabulate, requests) for result in some]
