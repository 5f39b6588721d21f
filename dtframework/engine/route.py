"""From chosen splits to routed entries, asking the missing-value policy on the way."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from dtframework.arrays import Ints, lengths, offsets, owners, ranges
from dtframework.engine.contest import Splits
from dtframework.engine.level import Level
from dtframework.engine.tiles import Tile, even_spans, tiles
from dtframework.errors import StrategyError, blame
from dtframework.missing.base import Chosen, Routing
from dtframework.nodes.flow import Fork
from dtframework.nodes.routing import Router, find_branches
from dtframework.nodes.splits import REFUSE, SPREAD, STOP, SplitTable
from dtframework.splitters.base import ValueSums, positions

_MOST_TABULATED = 16


def route(level: Level, splits: Splits) -> tuple[Router, Fork]:
    """The routing data of the nodes that are split, and the branch that each of their entries takes."""
    plan, count, nodes = level.plan, len(splits.node), level.nodes.take(splits.node)
    start = offsets(splits.n_branches)
    # First only the known values, since the policy decides from where they went.
    router = Router(np.arange(count + 1), splits.table, np.full(count, SPREAD), start, np.zeros(start[-1]))
    flow, fork = level.flow, Fork.blank(level.flow, nodes, router)
    spans = even_spans(fork.routed.end - fork.routed.first)

    def follow(router: Router, again: bool) -> None:
        route_some = functools.partial(
            find_branches, router, plan.values, flow.row, level.entry_weight, fork.routed, again
        )
        plan.workers.map(route_some, spans)

    follow(router, again=False)
    cross_tabs = functools.partial(_cross_tabs, level, splits, fork)
    chosen = Chosen(
        plan.data.schema.features, splits.table.feature, start, fork.routed.rows, splits.placement, cross_tabs
    )
    with blame(plan.policy):
        router = _with_routing(router, plan.policy.route(chosen), chosen)
        if fork.routed.spread.any():
            follow(router, again=True)
            if not fork.child_entries().all() or (fork.routed.spread.any() and not plan.spreads):
                raise StrategyError("it must not leave a branch empty, nor spread rows unless it declares `spreads`")
    if splits.heavier.any():
        first = start[:-1][splits.heavier]
        own = router.split_start[:-1][splits.heavier]
        router.splits.otherwise[own] = fork.routed.rows[first + 1] > fork.routed.rows[first] * (1 + 1e-12)
    return router, fork._replace(share=router.share)


def _with_routing(router: Router, routing: Routing, chosen: Chosen) -> Router:
    """Check a policy's routing data, since kernels trust it, and add it to a router."""
    count, n_branches = len(chosen.feature), lengths(chosen.start)
    missing = np.array(routing.missing, np.int64).reshape(count)
    lowest = missing.min()
    if lowest < REFUSE or (missing >= n_branches).any():
        raise StrategyError("it routed missing values to a branch that does not exist")
    share = router.share
    if lowest < STOP:
        total = np.add.reduceat(chosen.rows, chosen.start[:-1]).repeat(n_branches)
        share = chosen.rows / total * (missing == SPREAD).repeat(n_branches)
    if routing.surrogates is None or not len(routing.surrogates.feature):
        return Router(router.split_start, router.splits, missing, router.child_start, share)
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
    table = SplitTable.join([router.splits, table]).take(node.argsort(kind="stable"))
    return Router(offsets(np.bincount(node)), table, missing, router.child_start, share)


def _cross_tabs(level: Level, splits: Splits, fork: Fork, visit: Callable[[ValueSums, Ints], Any]) -> list[Any]:
    """Sums by value again, with the branch that each entry took standing in for its class."""
    if not level.plan.meets_gaps:
        return []
    start, owner = fork.child_start, owners(fork.child_start)
    listed = np.sort(np.lexsort((-fork.routed.rows, owner))[positions(start) < _MOST_TABULATED])
    place = np.full(len(owner), -1)
    place[listed] = positions(offsets(np.minimum(splits.n_branches, _MOST_TABULATED)))
    branches = np.full((len(splits.node), place.max() + 1), -1)
    branches[owner[listed], place[listed]] = positions(start)[listed]

    entries = ranges(fork.routed.first, fork.routed.end - fork.routed.first)
    branch = fork.routed.branch[entries]
    slot = np.full(len(level.flow.row), -1, np.int32)
    slot[entries] = np.where(
        branch >= 0, place[start[:-1].repeat(fork.routed.end - fork.routed.first) + np.maximum(branch, 0)], -1
    )
    size = level.entry_weight * (slot >= 0)
    tally = np.zeros((len(level.nodes), branches.shape[1] + 1))
    tally[splits.node[owner[listed]], place[listed]] = fork.routed.rows[listed]
    tally[:, -1] = tally.sum(axis=1)
    equal_size = level.entries.equal_size if (slot[entries] >= 0).all() and not level.plan.is_weighted else 0.0
    relabelled = level.entries._replace(
        slot=np.maximum(slot, 0), values=size[:, None], size=size, equal_size=equal_size
    )
    level = level._replace(entries=relabelled, tally=tally)

    mask = np.zeros((len(level.nodes), len(level.plan.categorical)), bool)
    mask[splits.node] = True
    mask[splits.node, splits.table.feature] = False

    def tabulate(tile: Tile) -> list[Any]:
        items = tile.items(tile.wanted(mask).ravel().nonzero()[0])
        if not len(items.node):
            return []
        return [visit(level.by_value(items)._replace(node=splits.node.searchsorted(items.node)), branches)]

    results = level.plan.workers.map(tabulate, *tiles(level))
    return [result for some in results for result in some]
