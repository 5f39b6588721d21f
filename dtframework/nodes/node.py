"""`Node` and `Split`: one node of a tree, in the user's own names and values."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal

import attrs

from dtframework.data import Schema
from dtframework.errors import DataError
from dtframework.nodes.splits import REFUSE, SPREAD, STOP, SplitTable
from dtframework.nodes.store import NodeStore

_WITHOUT_VALUE: dict[int, Literal["stop", "spread", "refuse"]] = {STOP: "stop", SPREAD: "spread", REFUSE: "refuse"}


def _as_cuts(cuts: Any) -> tuple[Any, ...]:
    return tuple(cuts) if isinstance(cuts, Iterable) and not isinstance(cuts, str) else (cuts,)


def _as_dict(categories: Mapping[Any, int] | None) -> dict[Any, int] | None:
    return None if categories is None else dict(categories)


@attrs.frozen
class Split:
    """A test of one feature, by cut points or by category. Branches count from 0.

    With neither, it only tells known values (branch 0) from missing ones.

    Attributes:
        feature: The feature's name.
        cuts: Ascending values, or just one. Branch `i` takes values above cut `i - 1`, up to and including cut `i`.
        categories: The branch of each category.
        missing: The branch for missing values, if one branch takes them all. It may be a branch of their own.
        otherwise: The branch for categories not listed. If None, such rows stop at the node.

    Examples:
        >>> Split("age", cuts=[18, 65]).n_branches
        3
        >>> Split("size", categories={"S": 0, "M": 0, "L": 1}, missing=2).n_branches
        3
    """

    feature: str
    cuts: tuple[Any, ...] = attrs.field(default=(), converter=_as_cuts)
    categories: dict[Any, int] | None = attrs.field(default=None, converter=_as_dict, hash=False)
    missing: int | None = None
    otherwise: int | None = None

    def __attrs_post_init__(self) -> None:
        if self.cuts and self.categories:
            raise DataError(f"The split on {self.feature!r} has both cuts and categories. Give one or the other.")

    @property
    def threshold(self) -> Any:
        """The cut, if there is exactly one; else None."""
        return self.cuts[0] if len(self.cuts) == 1 else None

    @property
    def n_branches(self) -> int:
        """How many branches the split has."""
        return 1 + max(len(self.cuts), self.missing or 0, self.otherwise or 0, *(self.categories or {}).values())


def decode_split(schema: Schema, table: SplitTable, index: int, missing: int = -1) -> Split:
    """One split of a table, in the user's names and values."""
    feature = schema.features[table.feature[index]]
    span = slice(table.start[index], table.start[index + 1])
    points = [feature.decode(point) for point in table.points[span].tolist()]
    gaps, otherwise = (int(b) if b >= 0 else None for b in (missing, table.otherwise[index]))
    if not table.by_category[index] or not points:
        return Split(feature.name, cuts=points, missing=gaps)
    categories = dict(zip(points, table.branches[span].tolist(), strict=True))
    return Split(feature.name, categories=categories, missing=gaps, otherwise=otherwise)


@attrs.frozen
class SurrogateSplit:
    """A split that stands in where a node's own feature is missing.

    Attributes:
        split: The test.
        branches: For each branch of `split`, the branch of the node that it stands for.
    """

    split: Split
    branches: tuple[int, ...]


@attrs.frozen(repr=False)
class Node:
    """A view of one node of a tree.

    Attributes:
        id: The node's number, breadth first from 0. The same in `Tree.apply`, views, files and exports.
    """

    _store: NodeStore = attrs.field(eq=id)
    id: int = attrs.field(converter=int)

    @property
    def store(self) -> NodeStore:
        """The arrays of the node's tree."""
        return self._store

    @property
    def is_leaf(self) -> bool:
        """Whether the node has no children."""
        return bool(self._store.is_leaf[self.id])

    @property
    def depth(self) -> int:
        """How many splits lie above the node."""
        return int(self._store.depth[self.id])

    @property
    def parent(self) -> "Node | None":
        """The node above; None for the root."""
        return Node(self._store, self._store.parent[self.id]) if self.id else None

    @property
    def children(self) -> tuple["Node", ...]:
        """The nodes below, in branch order."""
        start = self._store.child_start
        return tuple(Node(self._store, child) for child in range(start[self.id], start[self.id + 1]))

    @property
    def branch(self) -> int | None:
        """Which of its parent's branches leads here; None for the root."""
        return self.id - int(self._store.child_start[self._store.parent[self.id]]) if self.id else None

    @property
    def feature(self) -> str | None:
        """The name of the feature that the node tests; None for a leaf."""
        store = self._store
        return None if self.is_leaf else store.schema.features[store.splits.feature[store.split_start[self.id]]].name

    @property
    def split(self) -> Split | None:
        """The node's test; None for a leaf."""
        store = self._store
        if self.is_leaf:
            return None
        return decode_split(store.schema, store.splits, store.split_start[self.id], store.missing[self.id])

    @property
    def surrogates(self) -> tuple[SurrogateSplit, ...]:
        """The splits tried in turn when the node's own feature is missing."""
        store, found = self._store, []
        for index in range(store.split_start[self.id] + 1, store.split_start[self.id + 1]):
            split, table = decode_split(store.schema, store.splits, index), store.splits
            below = table.branches[table.start[index] : table.start[index + 1]].tolist()
            branches = range(split.n_branches) if split.categories else [*below, int(table.otherwise[index])]
            found.append(SurrogateSplit(split, tuple(branches)))
        return tuple(found)

    @property
    def missing(self) -> Literal["branch", "stop", "spread", "refuse"] | None:
        """What a row does when neither the split nor a surrogate has a value for it; None for a leaf.

        It takes the branch `split.missing`, stops here, is spread by the children's `share`, or is an error.
        """
        return None if self.is_leaf else _WITHOUT_VALUE.get(int(self._store.missing[self.id]), "branch")

    @property
    def share(self) -> float:
        """The fraction of a spread row that this node takes from its parent."""
        return float(self._store.share[self.id])

    @property
    def prediction(self) -> Any:
        """The class that the node predicts; or its number, or a tuple of them for several outputs."""
        if self._store.schema.classes:
            return self._store.schema.classes[self._store.label[self.id]]
        value = self._store.summary.value[self.id].tolist()
        return value[0] if len(value) == 1 else tuple(value)

    @property
    def rows(self) -> float:
        """How many training rows reached the node, counting frequencies."""
        return float(self._store.summary.rows[self.id])

    @property
    def weight(self) -> float:
        """The weight of those rows, with sample and class weights."""
        return float(self._store.summary.weight[self.id])

    @property
    def counts(self) -> tuple[float, ...]:
        """The rows of each class, in the order of `Tree.classes`, before any weights or shrinkage."""
        return tuple(self._store.summary.counts[self.id].tolist())

    @property
    def distribution(self) -> tuple[float, ...]:
        """The predicted probability of each class. Empty in regression."""
        return tuple(self._store.summary.value[self.id].tolist()) if self._store.schema.classes else ()

    @property
    def sums(self) -> tuple[float, ...]:
        """The criterion's summed statistics."""
        return tuple(self._store.summary.sums[self.id].tolist())

    @property
    def score(self) -> float | None:
        """The criterion's score of the node's split; None for a leaf."""
        return None if self.is_leaf else float(self._store.score[self.id])

    @property
    def p_value(self) -> float | None:
        """The adjusted p-value by which a test chose the node's split; None if none did."""
        log_p = self._store.log_p[self.id]
        return None if math.isnan(log_p) else math.exp(log_p)

    @property
    def forced(self) -> bool:
        """Whether a user chose the node's split."""
        return bool(self._store.forced[self.id])

    @property
    def stop_reason(self) -> str | None:
        """Why a leaf was not split: `"pure"`, `"no split"`, or the name of a stopping rule or pruner."""
        return self._store.stop_reason[self.id] or None

    def walk(self) -> Iterator["Node"]:
        """This node and all below it, depth first."""
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending.extend(reversed(node.children))

    def __repr__(self) -> str:
        detail = f"prediction={self.prediction!r}" if self.is_leaf else f"feature={self.feature!r}"
        return f"Node(id={self.id}, {detail}, rows={self.rows:g})"
