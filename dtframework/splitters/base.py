"""The interface of splitters.

A splitter works on a batch of **items**. An item is one feature in one node.
"""

import functools
from collections.abc import Iterable
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Protocol

import attrs
import numpy as np
from numpy.typing import ArrayLike

from dtframework.arrays import Floats, Ints, first_max, lengths, owners
from dtframework.criteria.base import SplitCriterion
from dtframework.data import Dataset, Feature
from dtframework.errors import StrategyError
from dtframework.nodes.context import NodeContext
from dtframework.registry import Strategy
from dtframework.support.inheritance import withdraw
from dtframework.support.tolerance import LAST_DIGIT

if TYPE_CHECKING:
    from dtframework.missing.base import MissingValuePolicy

MOST_EXHAUSTIVE = 20
"""The most categories of which every subset may be tried."""


class ValueSums(NamedTuple):
    """The sums of some items by distinct value. Item `i` has `start[i]:start[i + 1]`, which is never empty.

    Attributes:
        node: Each item's node, as a position in the frontier.
        feature: Each item's feature, as a position in the schema.
        start: Where each item's values begin.
        values: The distinct known values, ascending within an item; for categories, their codes.
        sums: `(values, statistics)` the criterion's sums over the rows with each value.
        rows: How many rows have each value.
        missing: `(items, statistics)` the sums over the rows without a value.
        missing_rows: How many those are.
    """

    node: Ints
    feature: Ints
    start: Ints
    values: Floats
    sums: Floats
    rows: Floats
    missing: Floats
    missing_rows: Floats

    def scaled(self, factor: Floats) -> "ValueSums":
        """With the sums of each node multiplied by its factor."""
        factor = factor.take(self.node)[:, None]
        return self._replace(sums=self.sums * factor.repeat(lengths(self.start), 0), missing=self.missing * factor)

    def typical(self, categorical: bool) -> Ints:
        """The position within each item of its mode, if `categorical`, or else its lower median."""
        if categorical:
            return first_max(self.rows, self.start)
        running = np.concatenate([[0], self.rows.cumsum()])
        half = (running[self.start[:-1]] + running[self.start[1:]]) / 2
        reached = running[1:] >= half[owners(self.start)] * (1 - 10 * LAST_DIGIT)
        return first_max(reached, self.start)


class Batch(Protocol):
    """The items that a splitter is asked about: all categorical, or all ordered.

    Attributes:
        criterion: The prepared criterion.
        features: Every feature of the data.
        categorical: Whether the items' values are categories without an order.
        missing: The missing-value policy. If it `floats`, the splitter may place missing values itself.
        context: What the nodes inherit from their paths, by `ValueSums.node`.
    """

    criterion: SplitCriterion
    features: tuple[Feature, ...]
    categorical: bool
    missing: "MissingValuePolicy"
    context: NodeContext

    def by_value(self) -> ValueSums:
        """The items' sums by value, computed when first asked for."""

    def order(self) -> Floats | None:
        """A key for each value of `by_value`, in whose order good subsets are a cut; None if the criterion has none."""

    def least_rows(self) -> Floats:
        """For each item, the fewest rows that the stopping rules let a branch hold."""

    def most_branches(self) -> float:
        """The most branches that the stopping rules let a split have."""


@attrs.frozen(eq=False)
class EveryCut:
    """A proposal: every way to cut an item's values into those before and those after.

    Attributes:
        order: For categories, the positions in `ValueSums.values`, permuted within each item.
            If left out, every item is cut in the order of its values, straight from the rows, which is fastest.
        items: With `order`, the items to cut, ascending; all by default.
    """

    order: Ints | None = None
    items: Ints | None = None


@attrs.frozen(eq=False)
class Groupings:
    """A proposal: candidates that each give every value of an item a branch.

    A candidate uses each of the branches 0, 1, ... up to its last. On an ordered feature they ascend with the
    values. Among equal scores, fewer branches win, then the earlier candidate.

    Attributes:
        item: Each candidate's item.
        branch: The branches of the first candidate's values, then the second's, and so on.
        missing: If the policy `floats`, each candidate's branch for missing values, which may be a new last
            one. If left out, the policy places them.
        log_tried: For each candidate, the logarithm of the number of splits that it was chosen from.
            By default, of the number proposed for its item.
    """

    item: Ints
    branch: Ints
    missing: Ints | None = None
    log_tried: Floats | None = None


@attrs.frozen(eq=False)
class CutsAt:
    """A proposal for ordered features: cuts at given values. One with all values on one side is ignored.

    On a number, the tree keeps the cut as given. On times and ordered categories it is placed like any other.

    Attributes:
        item: Each candidate's item.
        cut: The greatest value that takes its first branch.
    """

    item: Ints
    cut: Floats


class Splitter(Strategy):
    """Proposes candidate splits, which the engine then scores with the criterion.

    Attributes:
        numeric: Whether it can split ordered values: numbers, times and ordered categories.
        categorical: Whether it can split categories.
        groups_categories: Whether, after a split in two, an unseen category follows the heavier side.
            If not, it stops at the node.
    """

    group = "splitters"
    numeric: ClassVar[bool] = True
    categorical: ClassVar[bool] = False
    groups_categories: ClassVar[bool] = True

    def __init_subclass__(cls, **keywords: object) -> None:
        super().__init_subclass__(**keywords)
        withdraw(cls, Splitter, ("subsets_up_to",), ("propose",))

    @property
    def subsets_up_to(self) -> int:
        """Unless 0, declares that `propose` gives what `Subsets` does with this `exhaustive`.

        The engine may then find the best of those candidates without asking.
        """
        return 0

    def propose(self, batch: Batch) -> Iterable[EveryCut | CutsAt | Groupings]:
        """The candidates for a batch of items. By default every threshold, which the engine finds fastest."""
        yield EveryCut()

    def prepare(self, data: Dataset) -> "Splitter":
        """Called once per tree, to learn from the whole training set. Returns the splitter to use."""
        return self

    def place(self, feature: Ints, low: Floats, high: Floats) -> Floats:
        """Where to cut between neighbouring values: at least `low`, below `high`. By default, `midpoint`."""
        return midpoint(low, high)


def midpoint(low: Floats, high: Floats) -> Floats:
    """Halfway, rounded by under a thousandth of the gap so that the cut prints short and exact.

    Examples:
        >>> midpoint(np.array([0.1, 1.0]), np.array([0.2, np.inf]))
        array([0.15, 1.  ])
    """
    with np.errstate(all="ignore"):
        middle = low / 2 + high / 2
        digits = 3 - np.floor(np.log10(high - low))
        power = 10.0 ** np.maximum(digits, 3)  # Whole numbers are short already: keep their halves.
        rounded = np.rint(middle * power) / power
        cut = np.where((np.abs(middle) * power < 1e15) & (power <= 1e22), rounded, middle)
        return np.where((low <= cut) & (cut < high), cut, low) + 0.0


class NodeSplitter(Splitter):
    """A splitter written for one feature of one node at a time. Simpler, and slower on large trees.

    Examples:
        >>> import attrs, dtframework as dt
        >>> @attrs.frozen
        ... class AtMean(dt.NodeSplitter):
        ...     def candidates(self, values, sums, rows):
        ...         yield values > np.average(values, weights=rows)
        >>> dt.Builder.id3(numeric_splitter=AtMean()).build({"x": [1, 2, 9], "y": list("aab")}).root.split.cuts
        (5.5,)
    """

    def candidates(self, values: Floats, sums: Floats, rows: Floats) -> Iterable[ArrayLike]:
        """Yield, for each candidate, a group label for every value.

        Args:
            values: The node's distinct known values, ascending; at least two.
            sums: `(values, statistics)` the criterion's sums for each.
            rows: How many rows have each.
        """
        raise StrategyError("it must implement candidates or candidates_at")

    def candidates_at(
        self, context: NodeContext, feature: int, values: Floats, sums: Floats, rows: Floats
    ) -> Iterable[ArrayLike]:
        """In place of `candidates`, to see the `context` of the one node, and the feature's position too."""
        return self.candidates(values, sums, rows)

    def propose(self, batch: Batch) -> Iterable[Groupings]:
        """Ask `candidates_at` about each item in turn."""
        table = batch.by_value()
        items, branches, context_of = [], [], functools.cache(lambda node: batch.context.take(np.array([node])))
        for item in (lengths(table.start) > 1).nonzero()[0].tolist():
            span = slice(table.start[item], table.start[item + 1])
            context, feature = context_of(table.node[item]), int(table.feature[item])
            for labels in self.candidates_at(context, feature, table.values[span], table.sums[span], table.rows[span]):
                if np.shape(labels) != table.values[span].shape:
                    raise ValueError(f"a candidate has shape {np.shape(labels)} for {len(table.values[span])} values")
                items.append(item)
                branches.append(_by_first_appearance(np.asarray(labels)))
        if items:
            yield Groupings(np.array(items), np.concatenate(branches))


def _by_first_appearance(labels: Ints) -> Ints:
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return first.argsort().argsort()[inverse]


def positions(start: Ints) -> Ints:
    """Each flat position's place within its item: 0, 1, ... for every item."""
    return np.arange(start[-1]) - start[:-1].repeat(lengths(start))
