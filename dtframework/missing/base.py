"""The interface of missing-value policies."""

import abc
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, NamedTuple

import numpy as np

from dtframework.arrays import Floats, Ints, first_max
from dtframework.data import Dataset, Feature
from dtframework.nodes.splits import SplitTable
from dtframework.registry import Strategy
from dtframework.support.inheritance import withdraw

LEFT_OUT = -1
"""A placement: score the rows that have a value, and scale the score by their share of the node's weight."""


class Gaps(NamedTuple):
    """A block of candidate splits, before the rows without a value are placed.

    Attributes:
        children: `(n, branches, statistics)` the sums of the rows that have a value.
        rows: `(n, branches)` how many those are, each counted by its weight.
        missing: `(n, statistics)` the sums of the rows that have none.
        typical: If the policy `imputes`, the branch that holds the node's mode or median.
    """

    children: Floats
    rows: Floats
    missing: Floats
    typical: Ints | None


class Chosen(NamedTuple):
    """The splits chosen for some nodes. Node `i` has branches `start[i]:start[i + 1]`.

    Attributes:
        features: Every feature of the data.
        feature: Each split's feature.
        start: Where each node's branches begin.
        rows: How many rows with a value each branch takes, each counted by its weight.
        placed: The placement that won for each node; `LEFT_OUT` too if no row lacked the value.
        cross_tabs: `cross_tabs(visit)` lists `visit(table, branches)` for batches of the nodes' other features,
            which are all categorical or all not, and may be visited on several threads. The statistics in `table`
            count the rows that took each of a node's heaviest branches, so a value's may all be 0. `branches`,
            `(nodes, up to 16)`, names those branches in ascending order, padded with -1. With `few_values=True`,
            `table.values` can only be indexed, and each value is looked up then. A tree that is only
            grown to be cross-validated leaves out the nodes whose own feature has no gap in the data.
    """

    features: tuple[Feature, ...]
    feature: Ints
    start: Ints
    rows: Floats
    placed: Ints
    cross_tabs: Callable[..., list[Any]]

    def heaviest(self) -> Ints:
        """The first branch of each node with the most rows."""
        rows = self.rows.astype(np.float32)  # Rounded, so that near ties are ties.
        in_pairs = len(rows) == 2 * len(self.feature)
        return (rows[1::2] > rows[::2]).astype(np.int64) if in_pairs else first_max(rows, self.start)


class Routing(NamedTuple):
    """Where rows without a value go, in training and prediction alike.

    Attributes:
        missing: For each node a branch, or `STOP`, `SPREAD` (in proportion to `Chosen.rows`) or `REFUSE`.
        surrogates: Splits to try before that, whose branches are the node's own.
        surrogate_node: The node of each surrogate. A node's are tried in the order given.
    """

    missing: Ints
    surrogates: SplitTable | None = None
    surrogate_node: Ints | None = None


class MissingValuePolicy(Strategy, abc.ABC):
    """Says how rows without a value count in a candidate's score, and where they go afterwards.

    Attributes:
        splits_on_missing: Also try known against missing values as a split of its own.
        fixed: Declares that the placements are the same for every cut of a feature, which lets the engine skip
            candidates under a concave criterion.
        either_side: Declares that the placements of a cut are exactly its two sides. Allows more skipping.
        apart: Declares that they are never on either side: `LEFT_OUT`, or a new branch. Allows more skipping.
        imputes: Asks for `Gaps.typical`, and for placements even where no training value is missing.
        floats: Lets a splitter that can do so place missing values itself.
        spreads: Declares that rows may be spread. Fragments would be split without end, so on data with gaps
            a split then needs two branches that hold a whole row each.
    """

    group = "missing"
    splits_on_missing: ClassVar[bool] = False
    fixed: ClassVar[bool] = False
    either_side: ClassVar[bool] = False
    apart: ClassVar[bool] = False
    imputes: ClassVar[bool] = False
    floats: ClassVar[bool] = False
    spreads: ClassVar[bool] = False

    def __init_subclass__(cls, **keywords: object) -> None:
        super().__init_subclass__(**keywords)
        withdraw(cls, MissingValuePolicy, ("fixed", "either_side", "apart"), ("placements",))

    @abc.abstractmethod
    def placements(self, gaps: Gaps) -> Iterable[Ints | int]:
        """Yield the ways to place the missing rows. The one that scores best wins, or else the first.

        Each is a branch for all candidates or an array with one for each; or the number of branches,
        to give those rows a new one; or `LEFT_OUT`.
        """

    def route(self, chosen: Chosen) -> Routing:
        """By default, missing values go where they were placed, or else down the heaviest branch."""
        return Routing(np.where(chosen.placed >= 0, chosen.placed, chosen.heaviest()))

    def check(self, data: Dataset) -> None:
        """Called once per tree. Raises `DataError` if the policy cannot take the data."""
        return None
