"""What a tree gains on held-out rows by chance, which a pruner must not take for an effect."""

import attrs
import numpy as np

from dtframework.arrays import Floats
from dtframework.nodes.rowwise import RowMeasure, estimates, group_losses
from dtframework.nodes.store import NodeStore
from dtframework.nodes.summary import Objective, SummaryWithRows
from dtframework.pruning.base import Training
from dtframework.support.tolerance import TIE

_SAMPLES = 200
_MOST_ROWS = 400


def most_splits(store: NodeStore, training: Training, losses: Floats, rows: float) -> float:
    """How many splits the evidence of an effect allows.

    The evidence is `rows * log(single leaf's loss / lowest loss)`, in units of the `chance_gain`. On noise it is over 4
    in one table in ten, and hardly ever over 16. Those buy one split and nearly five. Further ones get ever cheaper,
    so that only weak effects meet the limit.

    Args:
        store: The tree.
        training: What it was grown with.
        losses: `(folds, prunings)` held-out losses. The first pruning is a single leaf.
        rows: How many rows were held out.
    """
    total = losses.sum(axis=0)
    lead = losses[:, 0] - losses[:, total.argmin()]
    evidence = (
        -rows * np.log1p(-min(lead.sum() / (abs(total[0]) or 1), 1 - TIE)) / chance_gain(store, training.objective)
    )
    if store.schema.classes:  # The luck of several classes evens out. This counts them as Satterthwaite would.
        shares = store.summary.weighted_counts[0] / store.summary.weight[0]
        second, third = (shares**2).sum(), (shares**3).sum()
        evidence *= (1 - second) ** 2 / max(second - 2 * third + second**2, TIE**2)
    if training.has_related_rows and np.ptp(lead):
        # Related rows tell less than their number says, so a lead counts in full only at four standard errors.
        evidence *= min(lead.mean() ** 2 * len(lead) / lead.var(ddof=1) / 4**2, 1)
    return float(10 * np.expm1(np.clip(evidence / 40, 0, 40)))


def chance_gain(store: NodeStore, objective: Objective) -> float:
    """What a random sample of the training rows saves by making its own prediction, in units of their mean loss.

    It is 1 for a mean under squared error, and is taken to be that for every criterion of sums. A quantile in a thin
    tail rests on few rows, and gains several times as much. A median gains far less if outliers hold most of the loss.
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
    return max(float((shared - own).mean() / (abs(root.loss[0] / root.weight[0]) or 1)), TIE)
