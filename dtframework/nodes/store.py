"""The arrays behind a tree, and the operations that rearrange them."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import numpy as np

from dtframework.arrays import Array, Bools, Floats, Ints, lean, lengths, offsets, select
from dtframework.data import Schema
from dtframework.nodes.measure import decide
from dtframework.nodes.routing import Router, RoutingTable
from dtframework.nodes.splits import STOP, SplitTable
from dtframework.nodes.summary import Summary
from dtframework.support.tolerance import LAST_DIGIT, TIE

DROPPED = -2
"""In place of a parent: leave this node, and all below it, out of the tree."""

PER_NODE = ("missing", "share", "score", "gain", "forced", "stop_reason", "has_gaps", "log_p", "headroom")
"""The fields, besides `parent`, that hold one value for each node."""
_AT_LEAF = {"missing": STOP, "log_p": np.nan} | dict.fromkeys(("score", "gain", "forced", "has_gaps", "headroom"), 0)


def _filled(value: Any) -> Any:
    return attrs.Factory(lambda store: np.full(len(store.parent), value), takes_self=True)


@attrs.frozen(eq=False, slots=False)
class NodeStore:
    """A tree's nodes in breadth-first order, so a node's children are consecutive and in branch order.

    Integers are int64 and floats float64. A branch that no training row took is not stored: its values
    meet `STOP`. A stored node can still be empty (after a refit), and then holds its parent's value.

    Attributes:
        schema: The features and classes.
        parent: Each node's parent; -1 for the root.
        split_start: Node `i` has `splits[split_start[i]:split_start[i + 1]]`: its own, then its surrogates.
        splits: All splits.
        missing: Where a row goes that none of a node's splits can place: a branch, `STOP`, `SPREAD`
            or `REFUSE`. `STOP` at a leaf.
        share: The fraction of a spread row that each node takes from its parent; 0 if that does not spread.
        summary: What each node knows of its training rows, and its prediction.
        score: The criterion's score of each node's split; 0 at a leaf.
        gain: That score as a total over the node's rows, for importances.
        forced: Whether a user chose the split.
        stop_reason: Strings: why each leaf is one; empty for other nodes.
        outputs: The names of a regression tree's outputs.
        class_weight: `(classes,)`, if any.
        costs: `(actual, predicted)`, if any.
        has_gaps: Whether, when a node was split, some of its rows lacked the value. False if that is not known.
        log_p: The logarithm of the adjusted p-value by which its split was chosen; NaN if there was no test.
        headroom: How far its cuts could rise before one met a value of its rows. 0 if that is not known.
    """

    schema: Schema
    parent: Ints
    split_start: Ints
    splits: SplitTable
    missing: Ints
    share: Floats
    summary: Summary
    score: Floats
    gain: Floats
    forced: Bools
    stop_reason: Array
    outputs: tuple[str, ...] = ()
    class_weight: Floats | None = None
    costs: Floats | None = None
    has_gaps: Bools = attrs.field(default=_filled(False))
    log_p: Floats = attrs.field(default=_filled(np.nan))
    headroom: Floats = attrs.field(default=_filled(0.0))

    def __attrs_post_init__(self) -> None:
        object.__setattr__(self, "summary", self.summary.completed(self.class_weight))
        for array in self._arrays():
            array.setflags(write=False)

    def _arrays(self) -> Iterator[Array]:
        yield from (self.parent, self.split_start, *self.splits, *self.summary)
        yield from (getattr(self, name) for name in PER_NODE)
        yield from (array for array in (self.class_weight, self.costs) if array is not None)

    def __len__(self) -> int:
        return len(self.parent)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, NodeStore):
            return NotImplemented
        if (self.schema, self.outputs) != (other.schema, other.outputs):
            return False
        (tests, amounts), (other_tests, other_amounts) = self._identity(), other._identity()
        return all(map(np.array_equal, tests, other_tests)) and all(map(_close, amounts, other_amounts))

    def _identity(self) -> tuple[list[Any], list[Floats]]:
        """What `==` compares exactly, and what up to rounding: all that a tree does, but not how it was found."""
        tests = [self.parent, self.split_start, *self.splits, self.missing, self.costs]
        summary, unit = self.summary, self.summary.weight[0]  # The scale of weights has no meaning.
        weights = [summary.weight / unit, summary.weighted_counts / unit]
        return tests, [self.share, summary.rows, summary.counts, summary.value, *weights]

    def __hash__(self) -> int:
        return hash(self.parent.tobytes())

    def __reduce__(self) -> tuple[Any, ...]:
        return NodeStore, tuple(getattr(self, field.name) for field in attrs.fields(NodeStore))

    @functools.cached_property
    def child_start(self) -> Ints:
        """Node `i` has children `child_start[i]:child_start[i + 1]`."""
        return offsets(np.bincount(self.parent[1:], minlength=len(self))) + 1

    @functools.cached_property
    def is_leaf(self) -> Bools:
        """Which nodes have no children."""
        return lengths(self.child_start) == 0  # type: ignore[no-any-return]

    @functools.cached_property
    def level_start(self) -> Ints:
        """The nodes at depth `d` are `level_start[d]:level_start[d + 1]`."""
        start = [0, 1]
        while start[-1] < len(self):
            start.append(int(self.child_start[start[-1]]))
        return np.array(start)

    @functools.cached_property
    def depth(self) -> Ints:
        """Each node's depth."""
        return np.arange(len(self.level_start) - 1).repeat(lengths(self.level_start))

    @functools.cached_property
    def label(self) -> Ints:
        """The position of the class that each node predicts."""
        return decide(self.summary.value, self.costs)

    @functools.cached_property
    def used(self) -> tuple[int, ...]:
        """The features that any split or surrogate tests."""
        return tuple(np.unique(self.splits.feature).tolist())

    @functools.cached_property
    def router(self) -> Router:
        """The routing data, copied so that its arrays have the same kernel types as the engine's."""
        splits = SplitTable._make(array.copy() for array in self.splits)
        return Router(self.split_start.copy(), splits, self.missing.copy(), self.child_start, self.share.copy())

    @functools.cached_property
    def routing_table(self) -> RoutingTable:
        """The routing data as a table."""
        return RoutingTable.of(self.router)

    def router_of(self, nodes: Ints) -> tuple[Router, Ints]:
        """The routing data of just these inner nodes, for `Partition.of`; and their children."""
        split_start, splits = select(self.split_start, nodes)
        child_start, children = select(self.child_start, nodes)
        table = self.splits.take(splits)
        return Router(split_start, table, self.missing[nodes], child_start, self.share[children]), children

    def collapse(self, nodes: Ints | Bools, reason: str) -> "NodeStore":
        """A store in which these nodes are leaves, with this stop reason."""
        cut = np.zeros(len(self), bool)
        cut[nodes] = True
        cut &= ~self.is_leaf
        if not cut.any():
            return self
        parent = np.where(cut[self.parent], DROPPED, self.parent)
        parent[0] = -1
        return attrs.evolve(self, stop_reason=np.where(cut, reason, self.stop_reason)).rearranged(parent)

    def rearranged(self, parent: Ints) -> "NodeStore":
        """The tree in which these nodes have new parents: -1 for the one root, or `DROPPED`.

        Siblings keep their present order as their branch order. A node left childless loses its splits.
        """
        order, new_parent = _breadth_first(parent)
        inner = np.zeros(len(order), bool)
        inner[new_parent[1:]] = True
        fields: dict[str, Any] = {name: getattr(self, name)[order] for name in PER_NODE}
        for name, blank in _AT_LEAF.items():
            fields[name][~inner] = blank
        fields["share"][0] = 0
        return attrs.evolve(
            self,
            parent=new_parent,
            split_start=offsets(lengths(self.split_start)[order] * inner),
            splits=self.splits.take(select(self.split_start, order[inner])[1]),
            summary=self.summary.take(order),
            **fields,
        )

    @classmethod
    def pool(cls, stores: Sequence["NodeStore"]) -> "NodeStore":
        """The nodes of several stores side by side, each root with parent -1: material for `rearranged`."""
        first = offsets(np.array([len(store) for store in stores]))
        parents = [np.where(s.parent < 0, s.parent, s.parent + at) for s, at in zip(stores, first, strict=False)]
        fields: dict[str, Any] = {name: np.concatenate([getattr(store, name) for store in stores]) for name in PER_NODE}
        return attrs.evolve(
            stores[0],
            parent=np.concatenate(parents),
            split_start=offsets(np.concatenate([lengths(store.split_start) for store in stores])),
            splits=SplitTable.join([store.splits for store in stores]),
            summary=Summary.join([store.summary for store in stores]),
            **fields,
        )


def _close(first: Floats, second: Floats) -> bool:
    rounding = LAST_DIGIT * np.abs(first).max(initial=0)
    return first.shape == second.shape and np.allclose(first, second, rtol=TIE, atol=rounding)


def _breadth_first(parent: Ints) -> tuple[Ints, Ints]:
    """The nodes that the root reaches, in breadth-first order, and their parents' positions in it."""
    order, new_parent = np.empty(len(parent), np.int64), np.empty(len(parent), np.int64)
    first = np.full(len(parent) + 2, len(parent))  # Indexed by parent; -1 and -2 land in the two extra places.
    count = _visit(np.array(parent), parent.argsort(kind="stable"), first, order, new_parent)
    return order[:count], new_parent[:count]


@lean
def _visit(parent: Ints, by_parent: Ints, first: Ints, order: Ints, new_parent: Ints) -> int:
    for at in range(len(parent) - 1, -1, -1):
        first[parent[by_parent[at]]] = at
    order[0], new_parent[0], count, done = by_parent[first[-1]], -1, 1, 0
    while done < count:
        at = first[order[done]]
        while at < len(parent) and parent[by_parent[at]] == order[done]:
            order[count], new_parent[count] = by_parent[at], done
            count, at = count + 1, at + 1
        done += 1
    return count
