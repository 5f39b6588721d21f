"""What must hold of a tree that did not come from the engine. Kernels check no bounds, so these checks do."""

import collections
import datetime
from collections.abc import Iterable
from typing import Any

import numpy as np

from dtframework.arrays import Array, Bools, Ints, lengths, owners
from dtframework.data import Feature, Kind, Schema
from dtframework.data.targets import MAX_CLASSES
from dtframework.errors import DataError
from dtframework.nodes.splits import REFUSE, SPREAD, STOP
from dtframework.nodes.store import NodeStore

MAX_NODES = 5_000_000
"""The most nodes that a saved, loaded or assembled tree may have."""
MAX_COUNTS = 250_000_000
"""The most nodes times classes. Each such array then takes 2 GB."""

_ROUNDING = 1e-6
_YEARS_1_TO_9999 = tuple(float(np.datetime64(day, "us").astype(int)) for day in ("0001-01-01", "10000-01-01"))
_LONGEST = datetime.timedelta.max.days * 86_400e6


def check_size(n_nodes: int, n_classes: int = 0) -> None:
    """Refuse a tree with no nodes, or too many."""
    if not 1 <= n_nodes <= MAX_NODES:
        raise DataError(f"A tree needs from 1 to {MAX_NODES:,} nodes, and this one has {n_nodes:,}.")
    if n_nodes * n_classes > MAX_COUNTS:
        raise DataError(f"{n_nodes:,} nodes of {n_classes:,} classes pass the limit of {MAX_COUNTS:,} class counts.")


def check_schema(schema: Schema) -> None:
    """Raise `DataError` unless the features, task and classes fit together."""
    if schema.task not in ("classification", "regression"):
        raise DataError(f"The task must be 'classification' or 'regression', not {schema.task!r}.")
    if bool(schema.classes) != (schema.task == "classification"):
        raise DataError("A classification tree needs classes, and a regression tree has none.")
    if len(schema.classes) > MAX_CLASSES:
        raise DataError(f"The tree has {len(schema.classes):,} classes, and the limit is {MAX_CLASSES:,}.")
    if not schema.targets or not all(isinstance(name, str) for name in (*schema.targets, *schema.names)):
        raise DataError("The target and every feature need a name, which is text.")
    _check_distinct(schema.names, "The feature")
    _check_distinct(schema.classes, "The class")
    for feature in schema.features:
        _check_distinct(feature.categories, f"In {feature.name!r}, the category")
        if feature.categories and (feature.kind is Kind.NUMBER or feature.is_time):
            raise DataError(f"{feature.name!r} holds {feature.kind}s, so it cannot have categories.")
        if feature.kind is Kind.BOOLEAN and feature.categories != (False, True):
            raise DataError(f"{feature.name!r} is boolean, so its categories must be False and True.")


def _check_distinct(values: Iterable[Any], what: str) -> None:
    for value, count in collections.Counter(values).items():
        if count > 1 or value is None or value != value:
            raise DataError(f"{what} {value!r} {'is listed twice' if count > 1 else 'stands for a missing value'}.")


def check_store(store: NodeStore) -> None:
    """Raise `DataError`, naming the first node at fault, unless the arrays describe a sound tree."""
    check_schema(store.schema)
    check_size(len(store), len(store.schema.classes))
    _check_arrays(store)
    # Each check relies on those before it.
    _check_family(store)
    _check_points(store)
    _check_branches(store)
    _check_amounts(store)


def _require(sound: Bools, complaint: str, node: Ints | None = None) -> None:
    """`sound` has a row for each node, or for each entry of `node`."""
    if not sound.all():
        at = np.argwhere(~sound)[0, 0]
        raise DataError(f"Node {at if node is None else node[at]} {complaint}.")


def _check_arrays(store: NodeStore) -> None:
    schema, splits, summary = store.schema, store.splits, store.summary
    n, n_splits, n_points, n_classes = len(store), len(splits.feature), len(splits.points), len(schema.classes)
    n_targets = 0 if n_classes else len(schema.targets)
    if bool(store.outputs) == bool(n_classes):
        raise DataError("A regression tree needs the names of its outputs, and a classification tree has none.")
    expected: list[tuple[Any, str, type, tuple[int, ...]]] = [
        *((store, name, np.int64, (n,)) for name in ("parent", "missing")),
        *((store, name, np.float64, (n,)) for name in ("share", "score", "gain", "log_p", "headroom")),
        (store, "split_start", np.int64, (n + 1,)),
        *((store, name, np.bool_, (n,)) for name in ("forced", "has_gaps")),
        (store, "stop_reason", np.object_, (n,)),
        (store, "class_weight", np.float64, (n_classes,)),
        (store, "costs", np.float64, (n_classes, n_classes)),
        *((splits, name, np.int64, (n_splits,)) for name in ("feature", "otherwise")),
        (splits, "by_category", np.bool_, (n_splits,)),
        (splits, "start", np.int64, (n_splits + 1,)),
        (splits, "points", np.float64, (n_points,)),
        (splits, "branches", np.int64, (n_points,)),
        *((summary, name, np.float64, (n,)) for name in ("rows", "weight", "evidence", "loss")),
        *((summary, name, np.float64, (n, n_classes)) for name in ("counts", "weighted_counts")),
        (summary, "sums", np.float64, (n, summary.sums.size // n)),
        (summary, "centre", np.float64, (n, n_targets if summary.centre.size else 0)),
        (summary, "deviation", np.float64, (n, n_targets)),
        (summary, "value", np.float64, (n, n_classes or len(store.outputs))),
    ]
    for holder, name, dtype, shape in expected:
        array: Array | None = getattr(holder, name)
        if array is not None and (array.shape != shape or array.dtype != dtype):
            wanted = f"{np.dtype(dtype)} of shape {shape}"
            raise DataError(f"The tree's {name!r} must be {wanted}, not {array.dtype} of shape {array.shape}.")
    for start, total in ((store.split_start, n_splits), (splits.start, n_points)):
        if start[0] != 0 or start[-1] != total or (start[1:] < start[:-1]).any():
            raise DataError("The offsets of the tree's splits do not match their number.")


def _check_family(store: NodeStore) -> None:
    parent, node = store.parent, np.arange(len(store))
    _require(parent[:1] == -1, "is the root, and cannot have a parent")
    _require((parent[1:] >= 0) & (parent[1:] < node[1:]), "needs an earlier node as its parent", node[1:])
    _require(parent[1:] >= parent[:-1], "is out of order: nodes are listed breadth first", node[1:])
    has_split = lengths(store.split_start) > 0
    _require(has_split | store.is_leaf, "has children but no split")
    _require(~(has_split & store.is_leaf), "has a split but no children")


def _bounds(feature: Feature) -> tuple[float, float]:
    """The lowest point that a split of the feature may have, and the first that it may not."""
    if feature.kind is Kind.DURATION:
        return -_LONGEST, _LONGEST
    return (_YEARS_1_TO_9999[0], _YEARS_1_TO_9999[1]) if feature.is_time else (0, len(feature.categories))


def _check_points(store: NodeStore) -> None:
    features, splits = store.schema.features, store.splits
    node = owners(store.split_start)
    _require((splits.feature >= 0) & (splits.feature < len(features)), "tests a feature that does not exist", node)
    split, points = owners(splits.start), splits.points
    node, feature, by_category = node[split], splits.feature[split], splits.by_category[split]
    _require(points == points, "has a cut that is not a number", node)
    ascending = (points[1:] > points[:-1]) | (split[1:] != split[:-1])
    _require(ascending, "has cuts that do not ascend, or lists a category twice", node[1:])
    unordered = np.array([f.is_categorical for f in features], bool)[feature]
    coded = np.array([bool(f.categories) for f in features], bool)[feature]
    _require(np.where(by_category, coded, ~unordered), "has a split that does not suit its feature's kind", node)
    low, high = np.array([_bounds(f) for f in features], float).reshape(-1, 2)[feature].T
    is_number = np.array([f.kind is Kind.NUMBER for f in features], bool)[feature]
    within = (points >= low) & (points < high) & (~by_category | (points == np.floor(points)))
    _require(is_number | within, "tests a value that its feature cannot have", node)


def _check_branches(store: NodeStore) -> None:
    splits, missing, n_children = store.splits, store.missing, lengths(store.child_start)
    node, split, n_points = owners(store.split_start), owners(splits.start), lengths(splits.start)
    absent = "sends rows to a branch that does not exist"
    _require(np.where(store.is_leaf, missing == STOP, (missing >= REFUSE) & (missing < n_children)), absent)
    _require((splits.branches >= 0) & (splits.branches < n_children[node[split]]), absent, node[split])
    listed = splits.by_category & (n_points > 0)
    _require((splits.otherwise >= np.where(listed, STOP, 0)) & (splits.otherwise < n_children[node]), absent, node)

    # `Split` and the routing table take a node's own cuts to lead to branches 0, 1, 2 and so on.
    own = store.split_start[node] == np.arange(len(node))
    shuffled = "must send the intervals between its cuts to its branches in order"
    _require(~own | listed | (splits.otherwise == n_points), shuffled, node)
    in_order = splits.branches == np.arange(len(split)) - splits.start[split]
    _require((~own | listed)[split] | in_order, shuffled, node[split])

    reached, first = np.zeros(len(store), bool), store.child_start[:-1]
    reached[0] = True
    reached[(first[node[split]] + splits.branches)[own[split]]] = True
    reached[(first[node] + splits.otherwise)[own & (splits.otherwise >= 0)]] = True
    reached[(first + missing)[missing >= 0]] = True
    _require(reached, "is on no branch of its parent's split")


def _check_amounts(store: NodeStore) -> None:
    summary = store.summary
    amounts = {name: getattr(summary, name) for name in ("rows", "weight", "evidence", "counts", "weighted_counts")}
    amounts |= {"deviation": summary.deviation, "share": store.share, "headroom": store.headroom}
    for name, array in amounts.items():
        _require(np.isfinite(array) & (array >= 0), f"has a negative or non-finite number as its {name}")
    _require(summary.rows[:1] > 0, "is the root, and must hold some rows")
    _require(
        summary.counts.max(axis=1, initial=0) * (1 - _ROUNDING) <= summary.rows, "has a class count above its rows"
    )
    _require(np.isfinite(summary.value), "has a prediction that is not finite")
    if store.schema.classes:
        _require(np.abs(summary.value - 0.5) <= 0.5 + _ROUNDING, "has a probability outside 0 to 1")
    _require(~(store.log_p > 0), "has a p-value above 1")
    shares = np.bincount(store.parent[1:], store.share[1:], len(store))
    _require((store.missing != SPREAD) | (np.abs(shares - 1) < _ROUNDING), "spreads rows in shares that do not total 1")
    for name, given in (("class weights", store.class_weight), ("costs", store.costs)):
        if given is not None and not (store.schema.classes and np.isfinite(given).all()):
            raise DataError(f"The tree's {name} must be finite, and need classes.")
