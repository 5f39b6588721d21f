"""The growth loop: the textbook algorithm, a frontier of nodes at a time."""

from collections.abc import Callable

import numpy as np

from dtframework.arrays.repeating import same_types
from dtframework.engine import stopping
from dtframework.engine.gaps import route
from dtframework.engine.guided import Start, force
from dtframework.engine.plan import Plan
from dtframework.engine.recording import TreeRecorder
from dtframework.engine.search import ChosenSplits, SplitSearch, sample_features
from dtframework.sources.base import Source
from dtframework.stopping.base import Frontier


@same_types()
@np.errstate(all="ignore")
def grow(plan: Plan, source: Source, start: Start, progress: Callable[[float], None] | None = None) -> TreeRecorder:
    """Grow a tree, or a subtree, from a source that holds its first node. `finish` makes a tree of the records."""
    recorder, forced = TreeRecorder(plan, start.other_leaves, forced=bool(start.forced)), start.forced
    pending = [(source, recorder.root(start.context))]
    while pending:
        if progress:
            progress(recorder.progress(nodes for _, nodes in pending))
        source, nodes = pending.pop()

        # Add up the rows of the new nodes, and make leaves of those that are pure or that a rule stops.
        frontier, pure = recorder.open(nodes, source.summarise())
        going_on = np.arange(1) if forced else stopping.before_search(plan, recorder, frontier, pure)
        if not len(going_on):
            continue
        frontier = frontier.take(going_on) if len(going_on) < len(pure) else frontier
        source.keep(going_on)

        # Find the best split of each. A node that has none, or whose best a rule rejects, is a leaf too.
        chosen = force(plan, source, frontier, forced) if forced else _best_splits(plan, source, frontier, recorder)
        forced = None
        if not len(chosen.score):
            continue

        # Decide where rows without a value go, and divide the rows among the children.
        router, known = route(plan, source, frontier, chosen)
        source = source.partition(chosen.splits, router)
        children, portions = recorder.split(frontier, chosen, router, known, source), source.portions()
        pending += [(part, children.take(span)) for part, span in reversed(portions)]  # The last is popped first.
    if progress:
        progress(1.0)
    return recorder


def _best_splits(plan: Plan, source: Source, frontier: Frontier, recorder: TreeRecorder) -> ChosenSplits:
    search = SplitSearch(plan, source, frontier, sample_features(plan, source, frontier))
    return search.chosen(stopping.after_search(plan, recorder, search))
