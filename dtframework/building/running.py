"""Growing and pruning one tree."""

import functools
import itertools
from collections.abc import Callable
from typing import TYPE_CHECKING

import attrs

from dtframework import registry
from dtframework.arrays import Bools
from dtframework.building import classes, planning
from dtframework.criteria import fitness
from dtframework.data import Dataset
from dtframework.engine.grow import grow
from dtframework.engine.guided import CannotForce, Start
from dtframework.errors import DataError
from dtframework.missing import Learned
from dtframework.nodes.bounds import bounded
from dtframework.nodes.replay import with_rows, without_rows
from dtframework.nodes.store import NodeStore
from dtframework.nodes.summary import Objective
from dtframework.pruning.base import Training
from dtframework.pruning.best_subtree import BestSubtree
from dtframework.stopping.base import StoppingRule
from dtframework.tree import Tree
from dtframework.version import __version__

if TYPE_CHECKING:
    from dtframework.builder import Builder

Progress = Callable[[float], None] | None


def run(builder: "Builder", data: Dataset, objective: Objective, start: Start, progress: Progress = None) -> Tree:
    """Grow and prune a tree, or the subtree at `start`, within `max_leaves`."""
    room = None if builder.max_leaves is None else builder.max_leaves - start.other_leaves
    if room is not None and room < 1:
        raise DataError(f"The rest of the tree already has {start.other_leaves} leaves. Raise max_leaves.")

    def finish(given: Training) -> Tree:
        return given.grow(data) if room is None else BestSubtree(room).build(given)

    unpruned = training(builder, data, objective, start, progress)
    with classes.blame_classes(data.schema):
        tree = finish(unpruned.then(builder.pruner) if builder.pruner else unpruned)
        # A pruner that grows from part of the rows may have too few of them to make a forced split.
        tree = finish(unpruned) if start.forced and not tree.root.forced else tree
    return tree.with_store(without_rows(bounded(tree.store, objective)))


def training(builder: "Builder", data: Dataset, objective: Objective, start: Start, progress: Progress) -> Training:
    """What a pruner works with: the data, and a way to grow unpruned trees from any part of it."""
    prunes = bool(builder.pruner or builder.max_leaves)
    fitness.check_targets(objective.criterion, data)
    if data.schema.classes or prunes:  # A regression tree that is not cut needs no loss.
        fitness.check_loss(objective.criterion, data)
    given = attrs.asdict(builder, recurse=False)
    del given["n_jobs"], given["monotone"]
    given["constraints"] = objective.constraints  # These include `monotone`. Threads change no tree.
    recipe = registry.describe(given | {"criterion": objective.criterion, "version": __version__})
    # A pruner may ask for any number of trees, so each counts for half of the work that is left.
    trees, share = itertools.count(), 0.5 if builder.pruner else 1.0

    def grow_tree(rows: Dataset, *rules: StoppingRule, for_fold: bool = False) -> Tree:
        left = 0.5 ** next(trees)
        report = None if progress is None else lambda done: progress(1 - left + left * share * done)
        # A fold's tree is only scored on these data, so it need not prepare for gaps that they do not have.
        # If they have none, the cheapest policy does as well as any.
        may_lack = data.encoded.features_with_gaps if for_fold else None
        own = builder if may_lack is None or may_lack.any() else attrs.evolve(builder, missing=Learned())
        rules += classes.guards(data.schema, prunes)
        own = attrs.evolve(own, stopping=(*own.stopping, *rules)) if rules else own
        try:
            return Tree(_grown(own, rows, objective, start, report, may_lack), recipe)
        except CannotForce:
            if rows is data:
                raise
        # A fold may have too few rows to fill the branches.
        return Tree(_grown(own, rows, objective, start._replace(forced=None), report, may_lack), recipe)

    return Training(data, grow_tree, objective, planning.seed(builder), functools.partial(grow_tree, for_fold=True))


def _grown(
    builder: "Builder", data: Dataset, objective: Objective, start: Start, progress: Progress, may_lack: Bools | None
) -> NodeStore:
    with planning.workers(builder) as workers:
        records = grow(*planning.prepared(builder, data, objective, workers, may_lack), start, progress)
    store = with_rows(records.finish(), objective, data)  # The source's memory is free by now.
    return bounded(store, objective, (start.context.low, start.context.high))
