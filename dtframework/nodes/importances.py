"""How much each feature gained."""

import numpy as np

from dtframework.arrays import Floats
from dtframework.nodes.store import NodeStore


def importances(store: NodeStore) -> Floats:
    """Each feature's share of the total gain of all splits. All 0 if nothing was gained."""
    inner = ~store.is_leaf
    feature = store.splits.feature[store.split_start[:-1][inner]]
    gains = np.fmax(store.gain[inner], 0)
    top = gains.max(initial=0)
    # Scaled, so that the sum cannot overflow. Infinite gains share everything.
    gains = gains == top if np.isinf(top) else gains / (top or 1)
    gain = np.bincount(feature, gains, len(store.schema.features))
    return np.asarray(gain / (gain.sum() or 1))
