"""Thresholds that are values of the training set."""

import functools
from collections.abc import Callable

import attrs
import numpy as np

from dtframework.arrays import Floats, Ints
from dtframework.data import Dataset
from dtframework.data.partitioned import value_counts
from dtframework.splitters.base import Splitter
from dtframework.splitters.simple import Threshold
from dtframework.support.tolerance import LOOSE_TIE


@attrs.frozen
class SnappedThreshold(Threshold):
    """As `Threshold`, but the cut is the greatest value in the whole training set that is not above the midpoint.

    Quinlan, *C4.5: Programs for Machine Learning* (1993).

    Examples:
        >>> import dtframework as dt
        >>> builder = dt.Builder.id3(numeric_splitter=SnappedThreshold())
        >>> builder.build({"x": [1, 2, 4], "y": list("aab")}).root.split.cuts
        (2.0,)
    """

    def prepare(self, data: Dataset) -> Splitter:
        """A splitter that knows the values. It sorts a feature's only if the tree cuts that feature."""
        return _Snapping(functools.cache(lambda feature: value_counts(data, feature)[0]))


@attrs.frozen(repr=False)
class _Snapping(Threshold):
    distinct: Callable[[int], Floats]

    def __repr__(self) -> str:
        return "SnappedThreshold()"

    def place(self, feature: Ints, low: Floats, high: Floats) -> Floats:
        with np.errstate(all="ignore"):
            # A little is added, so that 0.4 is not above (0.1 + 0.7) / 2.
            middle = low / 2 + high / 2 + (high / 2 - low / 2) * LOOSE_TIE
        cuts = np.fmin(np.fmax(middle, low), np.nextafter(high, -np.inf))
        for position in np.unique(feature).tolist():
            values, at = self.distinct(position), feature == position
            cuts[at] = values[values.searchsorted(cuts[at], "right") - 1]
        return cuts + 0.0
