"""Hierarchical shrinkage: every node's prediction as a weighted mean of its own estimate and its ancestors'."""

import attrs
import numpy as np

from dtframework.arrays import Floats, Ints, lean
from dtframework.data import Dataset, with_copies
from dtframework.nodes.replay import refitted
from dtframework.nodes.store import NodeStore
from dtframework.nodes.summary import Objective


def step_sizes(store: NodeStore) -> Floats:
    """The rows behind the step from each node's parent: the parent's, but at most four times the node's own.

    A difference between `n` rows and very many is as precise as one between two halves of `4 * n` rows.
    """
    evidence = store.summary.evidence
    return np.minimum(evidence[np.maximum(store.parent, 0)], 4 * evidence)


def shrunk_values(store: NodeStore, strength: float, sizes: Floats) -> Floats:
    """The predictions, `(nodes, outputs)`, when the step to each node is scaled by `size / (size + strength)`."""
    value = store.summary.value
    if not strength:
        return value
    if store.schema.classes and not value[0].all():  # A class that no row has is given half a row at the root.
        root = np.where(value[0] > 0, value[0], 0.5 / store.summary.evidence[0])
        value = np.vstack([root / root.sum(), value[1:]])
    result = np.zeros(value.shape)
    _blend(store.parent.copy(), value, strength / (sizes + strength), result)
    return result


def shrunk(store: NodeStore, objective: Objective, strength: float, sizes: Floats | None = None) -> NodeStore:
    """The store with `shrunk_values` and their losses. By default the sizes are `step_sizes`."""
    value = shrunk_values(store, strength, step_sizes(store) if sizes is None else sizes)
    with np.errstate(all="ignore"):
        summary = store.summary._replace(value=value, loss=objective.loss(store.summary, value))
    return attrs.evolve(store, summary=summary)


def refitted_and_shrunk(store: NodeStore, objective: Objective, data: Dataset, strength: float) -> NodeStore:
    """The same splits with every node estimated from `data` as the default recipe does it."""
    return shrunk(refitted(store, objective, with_copies(data)), objective, strength)


@lean
def _blend(parent: Ints, value: Floats, pull: Floats, result: Floats) -> None:
    """Give each node's ancestors the share `pull` of its prediction. Overwrites `pull`.

    The pull is not allowed to fall down a path. So no ancestor has a negative share, and a prediction that is
    positive at the root stays so.
    """
    pull[0] = 0
    for node in range(1, len(parent)):  # First the ancestors' part.
        above = parent[node]
        pull[node] = max(pull[node], pull[above])
        for output in range(value.shape[1]):
            result[node, output] = result[above, output] + (pull[node] - pull[above]) * value[above, output]
    for node in range(len(parent)):
        for output in range(value.shape[1]):
            result[node, output] += (1 - pull[node]) * value[node, output]
