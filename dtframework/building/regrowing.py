"""Work at one node of a finished tree: growing it anew, and ranking the splits that it could have."""

from typing import TYPE_CHECKING

import attrs
import numpy as np

from dtframework import registry
from dtframework.building import planning, running
from dtframework.data import Dataset
from dtframework.engine import ranking
from dtframework.engine.guided import Forced, Start
from dtframework.errors import StrategyError
from dtframework.nodes import editing
from dtframework.nodes.bounds import bounded
from dtframework.nodes.node import Node, Split
from dtframework.nodes.replay import refitted, with_rows, without_rows
from dtframework.nodes.shrinkage import refitted_and_shrunk
from dtframework.tree import Tree

if TYPE_CHECKING:
    from dtframework.builder import Builder


def check_constraints(builder: "Builder", tree: Tree, node: Node) -> None:
    """Refuse to grow part of a tree under other constraints than the rest."""
    if node.id and tree.recipe.get("constraints", []) != registry.describe(planning.constraints(builder)):
        raise StrategyError(
            "This Builder's constraints are not those that the tree was grown with, so neither would hold for all "
            "of it. Give it the same ones, or grow from the root."
        )


def regrown(builder: "Builder", tree: Tree, node: Node, data: Dataset, split: Split | str | None) -> Tree:
    """The tree refitted to `data`, with a new subtree at `node` that begins with `split`, if there is one."""
    objective, store = builder.objective(data), tree.collapse(node).store  # The node keeps its id.
    store = refitted(attrs.evolve(store, class_weight=objective.class_weight, costs=objective.costs), objective, data)
    rows, forced = editing.rows_at(store, data, node.id), None if split is None else Forced.of(store, split)
    start = Start.at(store, objective, node.id, planning.root_context(builder, data), forced)

    # Forcing what the search chooses anyway must change neither its surrogates nor the pruner's tuning.
    is_own = forced and split in (node.split, node.feature)
    subtree = running.run(builder, rows, objective, start._replace(forced=None)) if is_own else None
    if subtree is not None and split in (subtree.root.split, subtree.root.feature):
        subtree = subtree.with_store(attrs.evolve(subtree.store, forced=np.arange(subtree.n_nodes) == 0))
    else:
        subtree = running.run(builder, rows, objective, start)

    store, recipe = with_rows(editing.grafted(store, node.id, subtree.store), objective, data), subtree.recipe
    if node.id and "shrinkage" in recipe:  # One strength serves the whole tree, and the tree's own comes first.
        strength = recipe["shrinkage"] = tree.recipe.get("shrinkage", recipe["shrinkage"])
        store = refitted_and_shrunk(store, objective, data, strength)
    return Tree(without_rows(bounded(store, objective)), recipe)


def ranked(builder: "Builder", data: Dataset, node: Node | None) -> ranking.Ranking:
    """Every feature's best split of the rows that reach a node; by default, of all rows."""
    objective, context = builder.objective(data), planning.root_context(builder, data)
    if node is not None:
        context = Start.at(node.store, objective, node.id, context, None).context
        data = editing.rows_at(node.store, data, node.id)
    with planning.workers(builder) as workers:
        return ranking.rank_splits(*planning.prepared(builder, data, objective, workers), context)
