"""`Estimates`: what each node's own training rows say, beside what the tree predicts there."""

import functools

import numpy as np

from dtframework.arrays import Bools, Floats
from dtframework.nodes.store import NodeStore
from dtframework.support.tolerance import TIE
from dtframework.views.rates import observed

_VISIBLE = 0.01  # In probability, or in standard deviations of the target.


class Estimates:
    """Shares and means by node. They count sample weights, which describe the data, but not class weights.

    Smoothing and class weights move a prediction away from them, and every view then shows both.
    """

    def __init__(self, store: NodeStore, predicts_targets: bool, event: int | None) -> None:
        self._store, self._summary, self._predicts_targets = store, store.summary, predicts_targets
        self._event = event

    @functools.cached_property
    def _by_class(self) -> Floats:
        return observed(self._store)

    @functools.cached_property
    def support(self) -> Floats:
        """Each node's share of all the rows."""
        weight = self._by_class.sum(axis=1) if self._store.schema.classes else self._summary.weight
        return _ratio(weight, weight[:1])

    @functools.cached_property
    def shares(self) -> Floats:
        """`(nodes, classes)` the share of each class; 0 in an empty node."""
        return _ratio(self._by_class, self._by_class.sum(axis=1, keepdims=True))

    @functools.cached_property
    def by_weight(self) -> bool:
        """Whether the `shares` differ from those of the plain counts."""
        return not np.allclose(self.shares, _ratio(self._summary.counts, self._summary.rows[:, None]))

    @functools.cached_property
    def confidence(self) -> Floats:
        """The share of the class that each node predicts."""
        return self.shares[np.arange(len(self._store)), self._store.label]

    @functools.cached_property
    def probability(self) -> Floats:
        """The probability that the tree gives that class."""
        return self._summary.value[np.arange(len(self._store)), self._store.label]

    @functools.cached_property
    def quoted(self) -> tuple[Floats, Floats]:
        """The share and the probability of the event; or, if there is none, of the class that each node predicts."""
        if self._event is None:
            return self.confidence, self.probability
        return self.shares[:, self._event], self._summary.value[:, self._event]

    @functools.cached_property
    def mean(self) -> Floats | None:
        """`(nodes, targets)` the mean of each target, if the tree predicts its targets and has kept their means."""
        summary = self._summary
        if not self._predicts_targets:
            return None
        if summary.centre.size:
            return summary.centre
        # Other criteria usually sum the weight and then the target. The root is never smoothed, so it tells.
        mean = _ratio(summary.sums[:, 1:2], summary.sums[:, :1])
        return mean if mean.shape == summary.value.shape and np.allclose(mean[0], summary.value[0], atol=0) else None

    @functools.cached_property
    def is_moved(self) -> Bools:
        """Which nodes predict something visibly different from their own rows."""
        summary, moved = self._summary, np.zeros(len(self._store), bool)
        if self._store.schema.classes:
            # A point is a lot for a rare event, so a tenth of its overall rate counts too, down to what can be printed.
            least = _VISIBLE if self._event is None else np.clip(self.shares[0, self._event] / 10, 0.001, _VISIBLE)
            share, probability = self.quoted
            moved = np.abs(probability - share) >= least
        elif self.mean is not None:
            away = np.abs(summary.value - self.mean) > _VISIBLE * summary.deviation[0]
            moved = (away & ~np.isclose(summary.value, self.mean, rtol=TIE, atol=0)).any(axis=1)
        return moved & (summary.rows > 0)

    @functools.cached_property
    def any_moved(self) -> bool:
        """Whether any node does."""
        return bool(self.is_moved.any())


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return top / np.where(bottom > 0, bottom, 1)
