"""How each feature of a `Dataset` is kept while one tree grows."""

from collections.abc import Sequence

import numpy as np

from dtframework.arrays import Ints, lengths
from dtframework.criteria.base import ImpurityCriterion
from dtframework.data import Dataset
from dtframework.nodes.summary import Objective
from dtframework.sources.base import Items
from dtframework.sources.sorted import SortedColumns
from dtframework.sources.terms import Terms
from dtframework.support.workers import Workers

_MOST_BINS = 1 << 16  # In the histograms of one batch, which should stay in the cache.


class Layout:
    """What all the sources of one tree share.

    Attributes:
        spreads: Whether rows can be split into fractions.
        is_unit: Whether every entry has size and weight 1.
        is_whole: Whether they all have whole sizes, which are also their weights.
        counts_rows: Whether, moreover, the sums are class counts. They then add up exactly, in any order.
        bins_limit: A feature that would have more bins is sorted.
        bins: After `arrange`, each feature's number of bins; 0 if it is sorted.
        column: Each feature's column among the codes, or among the sorted columns.
    """

    def __init__(self, data: Dataset, objective: Objective, workers: Workers, spreads: bool) -> None:
        self.data, self.objective, self.workers, self.spreads = data, objective, workers, spreads
        plain = data.sample_weight is None and objective.class_weight is None and not spreads
        self.is_unit = plain and bool((data.frequency == 1).all())
        self.is_whole = self.is_unit or (plain and not (data.frequency % 1).any())
        self.counts_rows = self.is_whole and bool(data.schema.classes) and objective.criterion.default_statistics
        self.categorical = np.array([feature.is_categorical for feature in data.schema.features])
        self.bins_limit = _MOST_BINS
        self._terms: Terms | None = None
        self._groups: dict[tuple[object, ...], list[tuple[int, Ints, bool]]] = {}

    def arrange(self, n_slots: int, row: Ints) -> SortedColumns:
        """Decide how to keep each feature, and sort those that need it, for one node of these rows."""
        self.codes, width = self.data.encoded.codes(self.workers), len(self.categorical)
        self.bins, self.column = np.zeros((2, width), np.int64)
        self.bins[self.codes.feature] = lengths(self.codes.start) * n_slots
        self.bins[self.bins > self.bins_limit] = 0
        self.column[self.codes.feature] = np.arange(len(self.codes.feature))
        others = (self.bins == 0).nonzero()[0]
        self.column[others] = np.arange(len(others))
        self.bins_all_codes = 0 < len(self.codes.feature) == width - len(others)
        self.mean_bins, self.most_bins = int(self.bins.sum()) // max(width - len(others), 1), int(self.bins.max())
        cells = self.data.encoded.cells(others, row, self.workers) if len(others) else np.empty((0, 1), np.uint64)
        return SortedColumns(others, cells, np.array([0, len(row)]))

    def groups(self, requests: Sequence[Items]) -> list[Items]:
        """The same items, in groups of features that are kept alike and whose histograms fit the cache together."""
        key = tuple((items.features.tobytes(), items.by_mean) for items in requests)
        if key not in self._groups:
            self._groups[key] = self._grouped(requests)
        return [
            Items(requests[at].nodes, features, False, requests[at].wanted, False, True)
            if by_mean
            else requests[at]._replace(features=features, by_mean=False)
            for at, features, by_mean in self._groups[key]
        ]

    def _grouped(self, requests: Sequence[Items]) -> list[tuple[int, Ints, bool]]:
        """Each group's request, its features, and whether it cuts categories along with ordered features."""
        binned = [items.features[self.bins[items.features] > 0] for items in requests]
        others = [items.features[self.bins[items.features] == 0] for items in requests]
        by_mean = any(items.by_mean for items in requests)
        if by_mean:
            binned = [np.sort(np.concatenate(binned))]
        groups = [(at, features, False) for at, features in enumerate(others)]
        for at, features in enumerate(binned):
            ends = lengths(self.bins[features].cumsum() // _MOST_BINS).nonzero()[0] + 1
            groups += [(at, some, by_mean) for some in np.split(features, ends)]
        return [group for group in groups if len(group[1])]

    def terms(self, criterion: ImpurityCriterion) -> Terms:
        """The criterion's tables."""
        if self._terms is None:
            whole = float(self.data.frequency.sum()) if self.is_whole else None
            self._terms = Terms.of(criterion, len(self.data.schema.classes), len(self.data), whole)
        return self._terms
