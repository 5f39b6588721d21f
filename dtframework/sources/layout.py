"""How each feature of a `Dataset` is kept while one tree grows."""

import itertools
import threading
from collections.abc import Sequence

import numpy as np

from dtframework.arrays import Ints, lengths
from dtframework.data import Dataset
from dtframework.nodes.summary import Objective
from dtframework.sources.base import Items, Need, Shortcuts
from dtframework.sources.entries import FeatureColumns, NodeRows
from dtframework.sources.node_search import Scratch
from dtframework.sources.sorted import SortedColumns
from dtframework.sources.sweeps import Declared
from dtframework.sources.terms import Terms
from dtframework.support.workers import Workers

TINY = 1 << 12
"""With no more values than this a table is searched plainly. Shortcuts save it little, and take seconds to compile."""

_MOST_BINS = 1 << 16  # In the histograms of one batch, which should stay in the cache.
_LIGHTEST = 1e-11  # A row with less of all the weight could vanish when one histogram is taken from another.


class Layout:
    """What all the sources of one tree share.

    Attributes:
        spreads: Whether rows can be split into fractions.
        is_unit: Whether every entry has size and weight 1.
        is_whole: Whether they all have whole sizes, which are also their weights.
        any_order: Whether the sums are the same in any order of the rows, as each class adds up whole or equal numbers.
        subtracts: Whether a child's histogram may be its parent's less its sibling's.
        bins_limit: A feature that would have more bins is sorted.
        is_tiny: Whether the table is `TINY`.
        keeps_histograms: After `arrange`, whether large nodes get histograms of all coded features at once.
        columns: After `arrange`, how each feature is kept.
        most_categories: The most bins that a categorical feature has; `all_categories` is their sum over all of them.
    """

    def __init__(self, data: Dataset, objective: Objective, workers: Workers, policy_spreads: bool) -> None:
        self.data, self.objective, self.workers = data, objective, workers
        self.spreads = spreads = policy_spreads and data.encoded.has_gaps
        plain = data.sample_weight is None and not spreads
        are_alike = plain and bool((data.frequency == 1).all())
        self.is_unit = are_alike and objective.class_weight is None
        whole_sizes = not spreads and (are_alike or np.array_equal(data.frequency, np.rint(data.frequency)))
        self.is_whole = whole_sizes and plain and objective.class_weight is None
        by_class = bool(data.schema.classes) and objective.criterion.default_statistics
        # A policy that spreads stores each branch's share, which adds up the weights of several classes.
        self.any_order = by_class and (self.is_whole or (are_alike and not policy_spreads))
        self.subtracts = (by_class and self.is_whole) or (whole_sizes and self._subtracts_safely())
        self.categorical = np.array([feature.is_categorical for feature in data.schema.features])
        self.bins_limit, self.is_tiny = _MOST_BINS, data.values.size <= TINY
        self._shortlisting: dict[bool, tuple[Declared, Terms | None]] = {}
        self._groups: dict[tuple[object, ...], list[tuple[Ints, bool, Need]]] = {}
        self._scratch: dict[tuple[int, int, int], Scratch] = {}

    def _subtracts_safely(self) -> bool:
        """Whether `bins.py` knows how to subtract the statistics, and no row is light enough to vanish."""
        data, criterion = self.data, self.objective.criterion
        is_one_target = data.schema.classes or (criterion.centred and data.target.ndim == 1)
        if not (is_one_target and criterion.default_statistics):
            return False
        class_weight = np.ones(1) if self.objective.class_weight is None else self.objective.class_weight
        return bool(data.weights.min() * class_weight.min() > _LIGHTEST * data.weights.sum() * class_weight.max())

    def arrange(self, n_slots: int, row: Ints) -> SortedColumns:
        """Decide how to keep each feature, and sort those that need it, for one node of these rows."""
        encoded, width, self._n_slots = self.data.encoded, len(self.categorical), n_slots
        codes, bins, column = encoded.codes(self.workers), np.zeros(width, np.int64), np.zeros(width, np.int64)
        bins[codes.feature], column[codes.feature] = lengths(codes.start) * n_slots, np.arange(len(codes.feature))
        bins[bins > self.bins_limit] = 0
        others = (bins == 0).nonzero()[0]
        column[others] = np.arange(len(others))
        self.columns = FeatureColumns(column, bins, self.categorical, codes, encoded.matrix)
        self.keeps_histograms = not self.is_tiny and 0 < len(codes.feature) == width - len(others)
        categories = bins[self.categorical].tolist()
        self.most_categories, self.all_categories = max(categories, default=0), sum(categories)
        cells = encoded.cells(others, row, self.workers) if len(others) else np.empty((0, 1), np.uint64)
        return SortedColumns(others, cells, np.array([0, len(row)]))

    def groups(self, requests: Sequence[Items]) -> list[Items]:
        """The same items, in groups of features that can be searched together and whose bins fit the cache."""
        key = tuple([(items.features.tobytes(), items.need) for items in requests])
        if key not in self._groups:
            self._groups[key] = self._grouped(requests)
        nodes, wanted = requests[0].nodes, requests[0].wanted
        return [Items(nodes, features, categorical, wanted, need) for features, categorical, need in self._groups[key]]

    def _grouped(self, requests: Sequence[Items]) -> list[tuple[Ints, bool, Need]]:
        """The fields of each group's `Items`. A shortlist can mix all features but categories that are sorted."""
        bins, groups, mixed = self.columns.bins, [], []
        for _, features, categorical, _, need in requests:
            binned, others = features[bins[features] > 0], features[bins[features] == 0]
            if need == Need.BEST_CUTS and not self.is_tiny:
                mixed.append(binned if categorical else features)
                groups += [(others, True, Need.VALUES)] if categorical else []
            else:
                if need == Need.BEST_CUTS:
                    need = Need.VALUES if categorical else Need.CUTS
                groups += [(binned, categorical, need), (others, categorical, need)]
        if mixed:
            groups.append((np.sort(np.concatenate(mixed)), False, Need.BEST_CUTS))
        return [(some, categorical, need) for features, categorical, need in groups for some in self._fitting(features)]

    def _fitting(self, features: Ints) -> list[Ints]:
        """The features in runs that have about `_MOST_BINS` bins, and always fewer than twice that."""
        ends = lengths(self.columns.bins[features].cumsum() // _MOST_BINS).nonzero()[0] + 1
        return [
            features[low:high] for low, high in itertools.pairwise([0, *ends.tolist(), len(features)]) if low < high
        ]

    def scratch(self, rows: NodeRows) -> Scratch:
        """This thread's, for entries like those of some rows."""
        width = rows.entries.values.shape[1]
        n_slots = (rows.tally.shape[1] - 1) // width
        key = threading.get_ident(), n_slots, width
        if key not in self._scratch:
            # Cross-tabulating for surrogates changes the number of slots, but not the groups of features.
            n_codes, together = self.columns.bins // self._n_slots, 2 * _MOST_BINS // self._n_slots
            self._scratch[key] = Scratch.of(n_codes * n_slots, together * n_slots, n_slots, width)
        return self._scratch[key]

    def shortlisting(self, shortcuts: Shortcuts) -> tuple[Declared, Terms | None]:
        """Some shortcuts in the form that kernels read."""
        if (key := shortcuts.every_feature) not in self._shortlisting:
            data, terms = self.data, Terms.none() if self.data.schema.classes else None
            if shortcuts.terms is not None and not shortcuts.square_term:
                whole = float(data.frequency.sum()) if self.is_whole else None
                terms = Terms.of(shortcuts.terms, len(data.schema.classes), len(data), whole)
            all_compete = not shortcuts.every_feature and (shortcuts.either_side or not data.encoded.has_gaps)
            self._shortlisting[key] = Declared.of(shortcuts, all_compete), terms
        return self._shortlisting[key]
