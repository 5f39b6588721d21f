"""Stopping where a split does not pay for the search that found it."""

import attrs
import numpy as np

from dtframework.arrays import Bools
from dtframework.stopping.base import Best, Frontier, StoppingRule
from dtframework.support.parameters import number
from dtframework.support.tolerance import TIE

_MANY_CLASSES = 8


@attrs.frozen
class NoNetGain(StoppingRule):
    """In classification, stops where charges outweigh the best gain: `merit * rows < -grace < 0 < score`.

    It also stops nodes with eight classes or more, and at least four for every five rows. Any even split gains about
    as much there, so the gain is no evidence.

    It never acts under a criterion that charges nothing, whose merit is its score.

    Attributes:
        depth: It acts from this depth. Above, a weak split may open the way to strong ones, as in an exclusive or.
        grace: How far short, in bits, a split may fall and still be left for the pruner to judge.

    Examples:
        >>> import dtframework as dt
        >>> noise = {"x": range(40), "y": ["a", "b"] * 20}
        >>> dt.Builder(stopping=NoNetGain(depth=0), pruner=None).build(noise).root.stop_reason
        'NoNetGain'
    """

    depth: int = attrs.field(default=10, validator=number(0))
    grace: float = attrs.field(default=1.5, validator=number(0))

    def after(self, frontier: Frontier, best: Best) -> Bools:
        """The deep nodes whose best split does not pay."""
        rounding = TIE * frontier.criterion.scale(frontier.sums)
        applies = (frontier.depth >= self.depth) & (frontier.criterion.task == "classification")
        falls_short = (best.merit + rounding) * frontier.weight < -self.grace
        if frontier.counts.shape[1] >= _MANY_CLASSES:
            held = np.count_nonzero(frontier.counts, axis=1)
            falls_short |= (held >= np.maximum(0.8 * frontier.rows, _MANY_CLASSES)) & (best.merit != best.score)
        return applies & falls_short & (best.score > rounding)
