"""Outliers under a criterion that resists them. They can still hold nearly all of its loss, or win a small leaf."""

from typing import NamedTuple

import numpy as np

from dtframework.nodes.rowwise import RowMeasure
from dtframework.nodes.store import NodeStore
from dtframework.nodes.summary import Objective, SummaryWithRows

_FENCE = 20


class Outliers(NamedTuple):
    """Rows that lose more than 20 times the median loss at the root. Only a criterion that needs the rows has any.

    Attributes:
        ordinary: The share of the root's loss that is left if they lose just that. The rest is the same for every
            good tree, so it says nothing of how far the losses of trees differ by chance.
        safe_rows: A leaf size at which they are unlikely to be half of any leaf by chance; 0 if they hardly matter.
    """

    ordinary: float = 1.0
    safe_rows: float = 0.0

    @classmethod
    def of(cls, store: NodeStore, objective: Objective) -> "Outliers":
        """Those among a tree's training rows."""
        summary, criterion = store.summary, objective.criterion
        if not (isinstance(summary, SummaryWithRows) and isinstance(criterion, RowMeasure)):
            return cls()
        rows = summary.take(np.array([0])).node_rows()
        loss = np.abs(criterion.row_loss(rows, rows.repeat(summary.value[:1])))
        if not loss.any():
            return cls()
        fence = _FENCE * np.quantile(loss[loss > 0], 0.5, weights=rows.weight[loss > 0], method="inverted_cdf")
        ordinary = float(rows.weight @ np.minimum(loss, fence) / (rows.weight @ loss))
        if ordinary > 0.9:
            return cls(ordinary)
        # By Chernoff's bound, they are half of n rows with a chance of at most (4 share (1 - share)) ** (n / 2).
        share = min(np.average(loss > fence, weights=rows.weight), 0.4)
        return cls(ordinary, float(np.ceil(2 * np.log(summary.evidence[0]) / -np.log(4 * share * (1 - share)))))
