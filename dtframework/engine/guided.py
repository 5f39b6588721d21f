"""Guided growth: starting below the root of a finished tree, perhaps with a split that the user chose."""

from collections.abc import Iterable
from typing import NamedTuple

import attrs
import numpy as np

from dtframework.arrays import Ints
from dtframework.data import Kind
from dtframework.engine.constraining import allowed_features, sums_of_children
from dtframework.engine.plan import Plan
from dtframework.engine.proposals import BatchSearch
from dtframework.engine.scoring import CandidateScorer
from dtframework.engine.search import ChosenSplits, SplitSearch
from dtframework.engine.winners import Winners
from dtframework.errors import DataError
from dtframework.missing.base import LEFT_OUT, Chosen, Gaps, MissingValuePolicy, Routing
from dtframework.nodes.assembly import encode_split
from dtframework.nodes.bounds import node_bounds
from dtframework.nodes.context import NodeContext
from dtframework.nodes.node import Split
from dtframework.nodes.routing import follow_all
from dtframework.nodes.splits import SplitTable
from dtframework.nodes.store import NodeStore
from dtframework.nodes.summary import Objective
from dtframework.sources.base import Items, Source, Splits
from dtframework.splitters.base import Groupings
from dtframework.stopping.base import Frontier


class CannotForce(DataError):
    """The rows at a node do not fill the branches of the split that was asked for."""


class Forced(NamedTuple):
    """A `feature` to split on: by `table`, or else as well as it can be. `missing` overrules the policy."""

    feature: int
    table: SplitTable | None = None
    missing: int | None = None

    @classmethod
    def of(cls, store: NodeStore, split: Split | str) -> "Forced":
        """From a split, or just the name of a feature."""
        if not isinstance(split, Split | str):
            raise DataError(f"split must be a Split or the name of a feature, not {split!r}.")
        table = encode_split(store.schema, split if isinstance(split, Split) else Split(split))
        if isinstance(split, Split) and (split.cuts or split.categories or split.missing is not None):
            return cls(int(table.feature[0]), table, split.missing)
        return cls(int(table.feature[0]))


class Start(NamedTuple):
    """Where growth begins: a node's `context`, the `other_leaves` of its tree, and perhaps a `forced` split."""

    context: NodeContext
    other_leaves: int = 0
    forced: Forced | None = None

    @classmethod
    def at(cls, store: NodeStore, objective: Objective, leaf: int, root: NodeContext, forced: Forced | None) -> "Start":
        """At a leaf of a tree whose root has this context."""
        path, context = [leaf], root
        while path[-1]:
            path.append(int(store.parent[path[-1]]))
        for node in reversed(path[:-1]):
            parent = store.parent[node]
            siblings = np.zeros(node - store.child_start[parent] + 1, np.int64)
            feature = store.splits.feature[store.split_start[parent]]
            context = context.below(siblings, siblings + feature).take(np.array([-1]))
        low, high = node_bounds(store, objective)
        return cls(context.within(low[[leaf]], high[[leaf]]), int(store.is_leaf.sum()) - 1, forced)


@attrs.frozen
class _Given(MissingValuePolicy):
    branch: int

    def placements(self, gaps: Gaps) -> Iterable[int]:
        yield self.branch

    def route(self, chosen: Chosen) -> Routing:
        return Routing(np.array([self.branch]))


def force(plan: Plan, source: Source, frontier: Frontier, forced: Forced) -> ChosenSplits:
    """The split of a frontier of one node, in place of the search.

    Raises:
        CannotForce: The node's rows would leave a branch empty, or a constraint forbids the split.
    """
    node, described = np.zeros(1, np.int64), plan.schema.features[forced.feature]
    items = Items(node, np.array([forced.feature]), described.is_categorical)
    cannot = f"Cannot force the split on {described.name!r}"
    if not source.varies([items], (1, len(plan.categorical))).any():
        raise CannotForce(f"{cannot}: all rows at this node have the same value.")
    constraints = " and ".join(type(constraint).__name__ for constraint in plan.objective.constraints)
    if (allowed := allowed_features(plan, frontier.context)) is not None and not allowed[0, forced.feature]:
        raise CannotForce(f"{cannot}: under {constraints}, this node may not test it.")
    if forced.table is None:
        search = SplitSearch(plan, source, frontier, np.arange(len(plan.categorical))[None] == forced.feature)
        if not len(search.winners.item):
            if constraints and search.scorer.rejected.any():
                raise CannotForce(f"{cannot}: under {constraints}, the rows at this node allow none.")
            raise CannotForce(f"{cannot}: the Builder's rules allow none. Give a Split with its cuts or categories.")
        return search.chosen(search.of_items if search.scorer.detailed else search.of_nodes)._replace(merit=None)

    table, policy = forced.table.take(node), plan.policy if forced.missing is None else _Given(forced.missing)
    if described.kind is Kind.ORDERED and table.by_category[0] and plan.governed[forced.feature]:
        raise CannotForce(
            f"{cannot}: under {constraints}, its branches must keep the order. Give cuts, not categories."
        )
    count = 1 + max(table.branches.max(initial=0), table.otherwise[0], forced.missing or 0)
    scorer = CandidateScorer(attrs.evolve(plan, rules=(), policy=policy), frontier, detailed=False)

    def score(items: Items) -> Winners:
        search = BatchSearch(source, items, plan.shortcuts, scorer)
        values, has_gaps = search.by_value().values, search.by_value().missing_rows[0] > 0
        branch: Ints = np.empty(len(values), np.int64)
        follow_all(table, values, branch)
        for value in values[branch < 0][:1]:
            raise CannotForce(
                f"{cannot}: it has no branch for {described.decode(value)!r}. List it, or set `otherwise`."
            )
        taken = {*branch.tolist(), *([forced.missing] if has_gaps else [])}
        for empty in sorted(set(range(max(count, 2))) - taken)[:1]:
            raise CannotForce(f"{cannot}: no row at this node takes branch {empty}.")
        if branch.max() + 1 > len(set(branch.tolist())):
            raise CannotForce(f"{cannot}: only missing values take one of its branches, so that must be the last.")
        search.enter(Groupings(node, branch))
        return Winners.join(search.winners)

    (found,) = source.map(score, [items])
    if not len(found.item) and scorer.rejected.any():
        raise CannotForce(f"{cannot}: under {constraints}, the rows at this node do not allow it.")
    splits = Splits(node, table, np.array([0, found.n_branches.max(initial=count)]))
    sums = sums_of_children(plan, frontier, splits, found.sums(np.arange(len(found.item))))
    placement, merit = np.append(found.placement, LEFT_OUT)[:1], np.append(found.score[found.score < np.inf], 0.0)[:1]
    return ChosenSplits(splits, np.full(len(table.points), np.nan), placement, merit, policy, sums=sums)
