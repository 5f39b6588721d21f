"""CHAID's merged categories."""

from collections.abc import Iterable

import attrs
import numpy as np

from dtframework.arrays import Floats, Ints, kernel, lengths, offsets, owners
from dtframework.data import Dataset, Kind
from dtframework.data.partitioned import value_counts
from dtframework.splitters.base import Batch, Groupings, Splitter, ValueSums, midpoint, positions
from dtframework.splitters.merging import Categories, log_multiplier, merge
from dtframework.splitters.subsets import order_within, principal_component
from dtframework.support.parameters import number
from dtframework.support.tolerance import TIE


@attrs.frozen
class ChaidMerge(Splitter):
    """One branch for each group of categories that differs significantly from the others.

    The two groups with the largest p-value merge, until every pair has `p <= alpha` or two groups are left.
    They go on merging while there are more than the stopping rules allow.
    A group that is below the minimum leaf size then joins the one most like it. Numbers are first put in bins
    of about equal size, fixed on the whole training set; bins and ordered categories merge only with neighbours.
    Under the `Floating` policy, being missing is one more category, which may merge with any other.

    The split counts as the best of `B`, the number of ways to make `r` groups of `c` categories: the Stirling
    number `S(c, r)`; if ordered, `C(c-1, r-1)`; if one of those floats, `C(c-2, r-2) + r C(c-2, r-1)`.

    Kass, *An Exploratory Technique for Investigating Large Quantities of Categorical Data* (1980).

    Attributes:
        alpha: The significance level at which two groups stay apart.
        bins: The most bins of a number or time.
        max_categories: With more categories in a node, alike ones are first pooled into this many, which bounds
            the time. `B` still counts them all.

    Examples:
        >>> import dtframework as dt
        >>> data = {"colour": ["red", "green", "blue"] * 10, "y": list("aba") * 10}
        >>> dt.Builder.id3(categorical_splitter=ChaidMerge()).build(data).root.split.categories
        {'blue': 0, 'green': 1, 'red': 0}
    """

    alpha: float = attrs.field(default=0.05, validator=number(0, 1))
    bins: int = attrs.field(default=10, validator=number(2, 1000, whole=True))
    max_categories: int = attrs.field(default=128, validator=number(2, 1000, whole=True))
    _data: Dataset | None = attrs.field(default=None, init=False, eq=False, repr=False)
    _edges: dict[int, Floats] = attrs.field(factory=dict, init=False, eq=False, repr=False)
    categorical = True
    groups_categories = False

    def prepare(self, data: Dataset) -> Splitter:
        """A copy that takes its bins from this data."""
        prepared = attrs.evolve(self)
        object.__setattr__(prepared, "_data", data)
        return prepared

    def propose(self, batch: Batch) -> Iterable[Groupings]:
        """The one grouping of each item."""
        table, ordered = batch.by_value(), not batch.categorical
        owner, floats = owners(table.start), (table.missing_rows > 0) & batch.missing.floats
        category = self._binned(table) if ordered else self._pooled(table, batch)
        known = np.maximum.reduceat(category, table.start[:-1]) + 1
        start = offsets(known + floats)
        category += start[owner]
        tally = _add_by_category(category, table.sums, table.rows, start[-1])
        tally[start[1:][floats] - 1] = np.column_stack([table.missing, table.missing_rows])[floats]
        categories = Categories(start, tally, ordered, floats, batch.least_rows(), batch.most_branches())
        group = merge(categories, batch.criterion, self.alpha)

        before = (known if ordered else lengths(table.start)) + floats
        after = np.maximum.reduceat(group, start[:-1]) + 1
        shapes = zip(before.tolist(), after.tolist(), floats.tolist(), strict=True)
        tried = np.array([log_multiplier(categories, groups, ordered, gaps) for categories, groups, gaps in shapes])
        yield Groupings(np.arange(len(known)), group[category], group[start[1:] - 1], tried)

    def place(self, feature: Ints, low: Floats, high: Floats) -> Floats:
        """At the upper edge of the bin that holds `low`."""
        cuts = np.empty(len(low))
        for position in np.unique(feature).tolist():
            edges, at = self._edges_of(position), feature == position
            cuts[at] = edges[edges.searchsorted(low[at])]
        return cuts

    def _binned(self, table: ValueSums) -> Ints:
        """Each value's bin, counting only those of its item that hold rows."""
        features, which = np.unique(table.feature, return_inverse=True)
        edges = [self._edges_of(feature) for feature in features.tolist()]
        first = offsets(np.array([len(some) for some in edges]))
        return _number_bins(table.start, table.values, np.concatenate(edges), first[which], first[which + 1])

    def _pooled(self, table: ValueSums, batch: Batch) -> Ints:
        """Each category's position in its item or, if there are too many, that of its pool."""
        place, count, owner = positions(table.start), lengths(table.start), owners(table.start)
        if not len(many := (count > self.max_categories).nonzero()[0]):
            return place
        criterion = batch.criterion
        weight = criterion.weight(table.sums)
        predicted = table._replace(sums=criterion.value(table.sums) * weight[:, None])
        key, pool = principal_component(predicted, weight, many), np.empty_like(place)
        pool[order_within(key, table.start, many, np.zeros(len(count)))] = place * self.max_categories // count[owner]
        return np.where(count[owner] > self.max_categories, pool, place)

    def _edges_of(self, feature: int) -> Floats:
        """The cuts between a feature's bins: those nearest to its quantiles."""
        if feature not in self._edges:
            if self._data is None:
                raise TypeError("call prepare(data) to fix the bins")
            values, counts = value_counts(self._data, feature)
            bins = self.max_categories if self._data.schema.features[feature].kind is Kind.ORDERED else self.bins
            gap = np.arange(len(values) - 1)
            if len(values) > bins:
                below = counts.cumsum()
                halfway = (below[:-2] + below[1:-1]) / 2
                gap = np.unique(halfway.searchsorted(below[-1] * np.arange(1, bins) / bins * (1 - TIE)))
            self._edges[feature] = midpoint(values[gap], values[gap + 1])
        return self._edges[feature]


@kernel
def _add_by_category(category: Ints, sums: Floats, rows: Floats, count: int) -> Floats:
    """`(count, statistics + 1)`: the sums and then the rows of the values in each category."""
    tally = np.zeros((count, sums.shape[1] + 1))
    for value in range(len(category)):
        for column in range(sums.shape[1]):
            tally[category[value], column] += sums[value, column]
        tally[category[value], -1] += rows[value]
    return tally


@kernel
def _number_bins(start: Ints, values: Floats, edges: Floats, first: Ints, end: Ints) -> Ints:
    """Number the bins of each item's ascending values from 0, given its edges `first[item]:end[item]`."""
    number = np.empty(len(values), np.int64)
    for item in range(len(first)):
        edge, count = first[item], 0
        for at in range(start[item], start[item + 1]):
            passed = edge
            while edge < end[item] and values[at] > edges[edge]:
                edge += 1
            count += edge > passed and at > start[item]
            number[at] = count
    return number
