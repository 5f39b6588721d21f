"""How much a leaf gains by chance, which a pruner must not take for an effect."""

import attrs
import numpy as np

from dtframework.nodes.rowwise import RowMeasure, estimates, group_losses
from dtframework.nodes.store import NodeStore
from dtframework.nodes.summary import Objective, SummaryWithRows

_SAMPLES = 200
_MOST_ROWS = 400


def chance_gain(store: NodeStore, objective: Objective) -> float:
    """What a random sample of the training rows saves by making its own prediction, in units of their mean loss.

    It is 1 for a mean under squared error, and is taken to be that for every criterion of sums. A quantile in a thin
    tail rests on few rows, and gains several times as much.
    """
    root, criterion = store.summary.take(np.array([0])), objective.criterion
    if not (isinstance(root, SummaryWithRows) and isinstance(criterion, RowMeasure)):
        return 1.0
    rows, size = root.node_rows(), int(np.clip(root.evidence[0] / 4, 1, _MOST_ROWS))
    order, shares = rows.by_target(), np.sort(np.random.default_rng(0).random((_SAMPLES, size))).ravel()
    drawn = order[rows.weight[order].cumsum()[:-1].searchsorted(shares * rows.total())]
    samples = attrs.evolve(rows.regrouped(size * np.arange(_SAMPLES + 1), drawn), weight=np.ones(len(drawn)))
    shared = group_losses(criterion, samples, root.value.repeat(_SAMPLES, axis=0))
    own = group_losses(criterion, samples, estimates(criterion, samples))
    return float((shared - own).mean() / (abs(root.loss[0] / root.weight[0]) or 1))
