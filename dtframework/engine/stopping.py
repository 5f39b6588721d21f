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
    recorder.stop(frontier.id[pure], "pure")
    is_open = ~pure
    for rule in plan.rules_for["before"]:
        with blame(rule):
            stopped = is_open & as_mask(rule.before(frontier), len(pure))
            recorder.stop(frontier.id[stopped], rule.name)
        is_open ^= stopped
    if plan.rules_for["keeps"] and frontier.id[0]:
        is_open &= ~np.isin(recorder.parents_of_newest(), recorder.dropped_splits(final=False))
    return is_open.nonzero()[0]


def after_search(plan: Plan, recorder: TreeRecorder, search: SplitSearch) -> Ints:
    """Each node's best feature; -1 where it has no split, or a rule stops it."""
    frontier, feature = search.frontier, search.feature.copy()
    if feature.min() < 0:
        _explain_no_split(plan, recorder, search, (feature < 0).nonzero()[0])
    for rule in plan.rules_for["after"]:
        if not len(nodes := (feature >= 0).nonzero()[0]):
            break
        with blame(rule):
            stopped = nodes[as_mask(rule.after(frontier.take(nodes), search.best(nodes)), len(nodes))]
            recorder.stop(frontier.id[stopped], rule.name)
        feature[stopped] = -1
    return feature


def _explain_no_split(plan: Plan, recorder: TreeRecorder, search: SplitSearch, nodes: Ints) -> None:
    """A later reason replaces an earlier one."""
    ids, score = search.frontier.id[nodes], search.score
    recorder.stop(ids, "no split")
    constraints = plan.constraints_for["features"] + plan.constraints_for["allows"]
    names = [rule.name for rule in plan.rules_for["least_rows"] + plan.rules_for["allows"]]
    if names := names + [type(constraint).__name__ for constraint, _ in constraints]:
        varies = search.source.varies(plan.items(nodes), score.shape)[nodes]
        recorder.stop(ids[varies.any(axis=1)], " | ".join(dict.fromkeys(names)))
    if plan.shortcuts.every_feature:
        recorder.stop(ids[score[nodes].max(axis=1) > -np.inf], type(plan.criterion).__name__)
