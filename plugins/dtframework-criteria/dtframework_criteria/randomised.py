"""Thresholds that are drawn, not searched for."""

from collections.abc import Iterable

import attrs
import numpy as np

import dtframework as dt
from dtframework.splitters import Batch, CutsAt


@attrs.frozen
class RandomThreshold(dt.Splitter):
    """One cut for each feature, uniform between its least and greatest value in the node. The tree keeps that cut.

    Geurts, Ernst and Wehenkel, *Extremely randomized trees* (2006). The draws follow the Builder's `random_state`.

    Examples:
        >>> builders = [dt.Builder.id3(numeric_splitter=RandomThreshold(), random_state=seed) for seed in (0, 0, 1)]
        >>> cuts = [builder.build({"x": [0, 10], "y": list("ab")}).root.split.threshold for builder in builders]
        >>> cuts[0] == cuts[1] != cuts[2]
        True
    """

    def propose(self, batch: Batch) -> Iterable[CutsAt]:
        """The one candidate of each item."""
        table = batch.by_value()
        low, high = table.values[table.start[:-1]], table.values[table.start[1:] - 1]
        share = batch.context.random(table.node, table.feature)
        cut = np.nan_to_num(low) * (1 - share) + np.nan_to_num(high) * share  # Finite, whatever the values.
        yield CutsAt(np.arange(len(cut)), np.where((low <= cut) & (cut < high), cut, low))
