"""Estimating a finished tree's nodes again, from other rows."""

import numpy as np

from dtframework.data import Dataset
from dtframework.errors import DataError
from dtframework.nodes import replay, shrinkage
from dtframework.nodes.bounds import bounded
from dtframework.nodes.store import NodeStore
from dtframework.nodes.summary import Objective


def refit(store: NodeStore, objective: Objective, rows: Dataset, strength: float | None) -> NodeStore:
    """The same splits with the estimates of these rows, shrunk if a `strength` is given."""
    if store.schema.classes and (unseen := np.count_nonzero(rows.target < 0)):
        raise DataError(
            f"{unseen:,} of {len(rows):,} rows have a class that the tree does not know. "
            "Leave them out, or grow a new tree."
        )
    if strength:
        store = bounded(shrinkage.refitted_and_shrunk(store, objective, rows, strength), objective)
    else:
        store = replay.refitted(store, objective, rows)
    return replay.without_rows(store)
