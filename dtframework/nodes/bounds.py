"""The bounds that constraints put on predictions, from the root down."""

import itertools
from typing import TYPE_CHECKING, NamedTuple

import attrs
import numpy as np

from dtframework.arrays import Bools, Floats, Ints, lengths, owners, select
from dtframework.data import Schema
from dtframework.errors import StrategyError, blame
from dtframework.nodes.splits import SplitTable
from dtframework.nodes.store import NodeStore
from dtframework.nodes.summary import Objective

if TYPE_CHECKING:
    from dtframework.constraints.base import Constraint

Bounds = tuple[Floats, Floats]
"""The least and the most that each of some nodes may predict."""


class Branches(NamedTuple):
    """Some splits with the same number of branches, as a constraint sees them.

    Where the feature has an order (False comes before True), the branches follow it. A branch that takes only
    missing values is left out, and keeps its node's bounds.

    Attributes:
        schema: The features and classes.
        feature: `(n,)` each split's feature, as a position in the schema.
        value: `(n, branches)` what each branch would predict but for the bounds: a number, or the probability of
            the last of two classes.
        weight: `(n, branches)` the weight of its rows, which may be 0 after a refit. Only ratios have a meaning.
        low: `(n,)` the least that the split's node, and all below it, may predict.
        high: `(n,)` the most.
    """

    schema: Schema
    feature: Ints
    value: Floats
    weight: Floats
    low: Floats
    high: Floats


def constraints_with(hook: str, objective: Objective, schema: Schema) -> list[tuple["Constraint", Bools]]:
    """The constraints that have a hook, each with the features that it governs."""
    return [(one, one.governs(schema)) for one in objective.constraints if one.overrides(hook)]


def bounds_below(
    constraints: list[tuple["Constraint", Bools]],
    schema: Schema,
    table: SplitTable,
    start: Ints,
    value: Floats,
    weight: Floats,
    above: Bounds,
) -> Bounds:
    """The bounds of some splits' children. Split `i` has children `start[i]:start[i + 1]` of `value` and `weight`."""
    low, high = (bound.repeat(lengths(start)) for bound in above)
    last = table.otherwise.copy()
    np.maximum.at(last, owners(table.start), table.branches)
    for constraint, governed in constraints:
        n_known = (last + 1) * governed[table.feature]
        for count in np.unique(n_known[n_known > 1]):
            some = (n_known == count).nonzero()[0]
            child, least, most = start[some, None] + np.arange(count), above[0][some], above[1][some]
            with blame(constraint):
                own = constraint.bounds(Branches(schema, table.feature[some], value[child], weight[child], least, most))
                own_low, own_high = (np.broadcast_to(bound, child.shape) for bound in own)
                low[child] = np.maximum(low[child], np.minimum(own_low, most[:, None]))
                high[child] = np.minimum(high[child], np.maximum(own_high, least[:, None]))
                if not (low[child] <= high[child]).all():
                    raise StrategyError("its bounds leave a branch no value, alone or with another constraint's")
    return low, high


def node_bounds(store: NodeStore, objective: Objective, root: Bounds | None = None) -> Bounds:
    """The bounds of every node of a tree, whose root has none unless they are given."""
    low, high = np.full(len(store), -np.inf), np.full(len(store), np.inf)
    if root is not None:
        low[:1], high[:1] = root
    constraints = constraints_with("bounds", objective, store.schema)
    value, weight = store.summary.value, store.summary.weight
    for first, end in itertools.pairwise(store.level_start[:-1] if constraints else ()):
        inner = first + (~store.is_leaf[first:end]).nonzero()[0]
        (start, child), table = select(store.child_start, inner), store.splits.take(store.split_start[inner])
        low[child], high[child] = bounds_below(
            constraints, store.schema, table, start, value[child, -1], weight[child], (low[inner], high[inner])
        )
    return low, high


def bounded(store: NodeStore, objective: Objective, root: Bounds | None = None) -> NodeStore:
    """The tree with every prediction within its bounds. Inner nodes are too, so no cut can break a constraint."""
    if not objective.constraints:
        return store
    value = store.summary.value.copy()
    clipped = value[:, -1].clip(*node_bounds(store, objective, root))
    if not (moved := clipped != value[:, -1]).any():
        return store
    value[moved, -1] = clipped[moved]
    if len(store.schema.classes) == 2:
        value[moved, 0] = 1 - clipped[moved]
    with np.errstate(all="ignore"):
        summary = store.summary._replace(value=value, loss=objective.loss(store.summary, value))
    return attrs.evolve(store, summary=summary)
