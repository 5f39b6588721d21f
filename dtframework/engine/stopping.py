"""Asking the stopping rules about nodes, and recording why each leaf is one."""

import numpy as np

from dtframework.arrays import Bools, Ints
from dtframework.engine.plan import Plan
from dtframework.engine.recording import TreeRecorder
from dtframework.engine.search import SplitSearch
from dtframework.errors import blame
from dtframework.stopping.base import Frontier, as_mask


def before_search(plan: Plan, recorder: TreeRecorder, frontier: Frontier, pure: Bools) -> Ints:
    """The positions of the new nodes that are worth searching."""
    is_open = ~pure
    for rule in plan.rules_for["before"]:
        with blame(rule):
            stopped = is_open & as_mask(rule.before(frontier), len(pure))
        if len(some := stopped.nonzero()[0]):
            recorder.stop(frontier.id[some], rule.name)
            is_open ^= stopped
    if plan.rules_for["keeps"] and frontier.id[0]:
        is_open &= ~np.isin(recorder.parents_of_newest(), recorder.dropped_splits(final=False))
    return is_open.nonzero()[0]


def after_search(plan: Plan, recorder: TreeRecorder, search: SplitSearch) -> Ints:
    """Those of the nodes' winners that no rule stops."""
    frontier, winners = search.frontier, search.of_nodes
    if len(winners) < len(frontier.rows):
        has_none = np.ones(len(frontier.rows), bool)
        has_none[search.nodes_of(winners)] = False
        _explain_no_split(plan, recorder, search, has_none.nonzero()[0])
    for rule in plan.rules_for["after"]:
        if not len(winners):
            break
        nodes = frontier.take(search.nodes_of(winners))
        with blame(rule):
            stopped = as_mask(rule.after(nodes, search.best(winners)), len(winners))
            recorder.stop(nodes.id[stopped], rule.name)
        winners = winners[~stopped]
    return winners


def _explain_no_split(plan: Plan, recorder: TreeRecorder, search: SplitSearch, nodes: Ints) -> None:
    """Record why some nodes have no winner. The reasons go from general to particular, and the last one counts."""
    ids = search.frontier.id[nodes]
    recorder.stop(ids, "no split")
    if plan.limit_names:
        varies = search.source.varies(plan.items(nodes), (len(search.frontier.id), len(plan.categorical)))[nodes]
        recorder.stop(ids[varies.any(axis=1)], plan.limit_names)
    if plan.shortcuts.every_feature:
        recorder.stop(ids[search.finalists.score[nodes].max(axis=1) > -np.inf], type(plan.criterion).__name__)
