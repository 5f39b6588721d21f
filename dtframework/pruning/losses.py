"""What a tree's predictions lose on some rows, node by node, so that any pruning of it can be scored at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dtframework.arrays import Bools, Floats, lengths, sum_last
from dtframework.data import Dataset
from dtframework.data.parts import add_arrays
from dtframework.errors import StrategyError
from dtframework.nodes.flow import Flow
from dtframework.nodes.replay import summarise_all, walk
from dtframework.nodes.store import NodeStore
from dtframework.nodes.summary import Objective, Summary
from dtframework.pruning.subtrees import of_children
from dtframework.support.tolerance import LOOSE_TIE, TIE

_MOST_SUMS = 1 << 22

Loss = Callable[[Summary, Floats], Floats]
"""Each node's total loss, were it to make some prediction for the rows that a summary describes."""


class Losses(NamedTuple):
    """A pruning's loss is the sum of `as_leaf` over its leaves and of `stopped` over its inner nodes.

    Attributes:
        as_leaf: Each node's loss on all the rows that reach it.
        stopped: Its loss on the rows that no branch takes, such as those of an unseen category.
    """

    as_leaf: Floats
    stopped: Floats

    def gains(self, store: NodeStore) -> Floats:
        """How much each node's own split lowers the loss; 0 at a leaf, and where the change is only rounding."""
        gain = self.as_leaf - self.stopped - of_children(store, self.as_leaf)
        return np.where(store.is_leaf | (np.abs(gain) <= TIE * np.abs(self.as_leaf)), 0.0, gain)

    def total(self, store: NodeStore) -> float:
        """The loss of the whole tree."""
        return float(np.where(store.is_leaf, self.as_leaf, self.stopped).sum())


def training_losses(store: NodeStore, objective: Callable[[], Objective]) -> Losses:
    """The losses on the training rows. The criterion is only asked for if some of those stop at an inner node."""
    if not _holds_back(store, store.summary.rows).any():
        return Losses(store.summary.loss, np.zeros(len(store)))
    return losses(store, store.summary, objective().loss)


def held_out_losses(store: NodeStore, objective: Objective, data: Dataset) -> Losses:
    """The losses on new rows."""
    return losses(store, summarise_all(store, objective, data, held_out=True), objective.loss)


def losses(store: NodeStore, summary: Summary, loss: Loss, value: Floats | None = None) -> Losses:
    """The losses on the rows that `summary` describes, of the store's predictions or of others in `value`."""
    value = store.summary.value if value is None else value
    with np.errstate(all="ignore"):
        own = loss(summary, value)
        if not _holds_back(store, summary.rows).any():
            _check_finite(own)
            return Losses(own, np.zeros(len(store)))
        return _apart(store, summary.rows, own, loss(summary, value[np.maximum(store.parent, 0)]))


def step_gains(store: NodeStore, loss: Loss) -> Floats:
    """How much less each node's training rows lose under its own prediction than under its parent's."""
    summary = store.summary
    with np.errstate(all="ignore"):
        own, above = loss(summary, summary.value), loss(summary, summary.value[np.maximum(store.parent, 0)])
    _check_finite(own, above)
    return np.where(np.abs(above - own) <= TIE * np.abs(above), 0.0, above - own)


def counts_errors(store: NodeStore) -> bool:
    """Whether a tree's loss is the weight, or the cost, of the rows that it gives a wrong class."""
    if not store.schema.classes or store.costs is not None:
        return store.costs is not None
    summary = store.summary
    errors = summary.weight - summary.weighted_counts[np.arange(len(store)), store.label]
    return bool((np.abs(summary.loss - errors) <= LOOSE_TIE * summary.weight).all())


def smooth_loss(store: NodeStore, objective: Objective) -> Loss:
    """The objective's loss; or the Brier score, where that loss only counts wrong classes or their costs.

    A count of errors cannot tell a risk of 20% from one of 40%. Under costs, each class is weighted by the mean cost
    of mistaking it, so that the score is most sensitive where the cheapest class changes.
    """
    if not counts_errors(store):
        return objective.loss
    if store.costs is None:
        return brier
    stakes = (store.costs - store.costs.min(axis=1, keepdims=True)).sum(axis=1)

    def loss(summary: Summary, value: Floats) -> Floats:
        weighted, total = summary._replace(weighted_counts=summary.weighted_counts * stakes), value @ stakes
        return brier(weighted, value * stakes / np.where(total > 0, total, 1)[:, None])

    return loss


def brier(summary: Summary, value: Floats) -> Floats:
    """The squared error of class probabilities, as a `Loss`."""
    counts = summary.weighted_counts
    squares, hits = np.einsum("nk,nk->n", value, value), np.einsum("nk,nk->n", counts, value)
    return sum_last(counts) * (1 + squares) - 2 * hits  # type: ignore[no-any-return]


def squared_losses(store: NodeStore, objective: Objective, data: Dataset, unit: float) -> Losses:
    """As `held_out_losses`, with each row's loss divided by `unit` and squared, for standard errors."""
    return _apart(store, *data.parts.reduce(lambda part: _squares(store, objective, part, unit), add_arrays))


def _squares(store: NodeStore, objective: Objective, data: Dataset, unit: float) -> Floats:
    """`(3, nodes)` the rows, and the sums of their squared losses under each node's prediction and its parent's."""
    rows, own, above = found = np.zeros((3, len(store)))
    known, step = store.summary, max(_MOST_SUMS // store.summary.sums.shape[1], 1)
    for nodes, flow in walk(store, data):
        place = np.arange(len(nodes)).repeat(lengths(flow.start))
        for first in range(0, len(place), step):
            span = slice(first, first + step)
            node, size = nodes[place[span]], flow.size[span]
            alone = Flow(np.arange(len(node) + 1), flow.row[span], size)  # Each entry as a node of its own.
            summary = objective.summarise(data, alone, known.centre[node], known.value[node])
            copies = 1 if data.copies is None else data.copies[flow.row[span]]  # They are wrong or right together.
            rows[nodes] += np.bincount(place[span], size, len(nodes))
            for total, source in ((own, node), (above, np.maximum(store.parent[node], 0))):
                with np.errstate(all="ignore"):
                    squares = np.where(size > 0, (objective.loss(summary, known.value[source]) / unit) ** 2 / size, 0)
                total[nodes] += np.bincount(place[span], squares * copies, len(nodes))
    return found


def first_lowest(totals: Floats, slack: float = 0.0) -> int:
    """The position of the first total loss that is within `slack`, and rounding, of the lowest."""
    return int((totals <= totals.min() + slack + LOOSE_TIE * abs(totals.min())).argmax())


def _holds_back(store: NodeStore, rows: Floats) -> Bools:
    return ~store.is_leaf & (rows - of_children(store, rows) > LOOSE_TIE * rows)


def _check_finite(*losses: Floats) -> None:
    if not all(np.isfinite(loss).all() for loss in losses):
        raise StrategyError("the criterion's loss is not finite on some rows, so subtrees cannot be compared")


def _apart(store: NodeStore, rows: Floats, own: Floats, above: Floats) -> Losses:
    """From each node's loss under its `own` prediction, and under the one `above` it."""
    _check_finite(own, above)
    return Losses(own, np.where(_holds_back(store, rows), own - of_children(store, above), 0.0))
