"""A fitted scikit-learn tree as a `Tree`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.tree import BaseDecisionTree
from sklearn.utils.validation import check_is_fitted

from dtframework import registry
from dtframework.arrays import Floats, offsets
from dtframework.criteria import Gini, InformationGain, Variance
from dtframework.data import Feature, Schema
from dtframework.data.meaning import plain
from dtframework.data.table import default_names
from dtframework.errors import DataError
from dtframework.nodes.checks import check_store
from dtframework.nodes.measure import decide
from dtframework.nodes.splits import STOP, SplitTable
from dtframework.nodes.store import NodeStore
from dtframework.nodes.summary import Summary
from dtframework.sklearn.estimators import TreeClassifier, TreeRegressor
from dtframework.support.tolerance import TIE
from dtframework.tree import Tree
from dtframework.version import __version__
from dtframework.views.rates import quotient


def from_sklearn(
    model: Any, feature_names: Sequence[str] | None = None, *, class_names: Sequence[Any] | None = None
) -> Tree:
    """Turn a fitted scikit-learn tree into a `Tree` that predicts the same, to print, plot, export or save.

    scikit-learn rounds values to float32 before it compares them, so each cut moves to the last float64 that it
    would send left. Missing values go its way too. It keeps each node's rows and weight, but the classes only by
    weight: where weights differ within a class, `counts` is the rows divided in those shares.

    Args:
        model: A `DecisionTreeClassifier` or `DecisionTreeRegressor`, an extra tree, or one tree of a forest.
        feature_names: Names for the columns. By default those it was fitted with, else `x0`, `x1`, ...
        class_names: Labels to use in place of `model.classes_`, in that order.

    Examples:
        >>> from sklearn.tree import DecisionTreeClassifier
        >>> model = DecisionTreeClassifier().fit([[1], [2], [8]], ["low", "low", "high"])
        >>> from_sklearn(model, ["size"]).predict({"size": 7})
        'high'
    """
    if not isinstance(model, BaseDecisionTree | TreeClassifier | TreeRegressor):
        raise DataError(
            f"from_sklearn takes one decision tree, not a {type(model).__name__}. "
            "Take it out of an ensemble, search or pipeline first, as in forest.estimators_[0]."
        )
    check_is_fitted(model)
    if isinstance(model.tree_, Tree):
        if feature_names is not None or class_names is not None:
            raise DataError(f"The tree of a {type(model).__name__} keeps the names that it was fitted with.")
        return model.tree_
    source, schema = model.tree_, _schema(model, feature_names, class_names)
    count, inner = source.node_count, source.children_left >= 0
    parent = np.full(count, -1)
    parent[source.children_left[inner]] = parent[source.children_right[inner]] = inner.nonzero()[0]
    rows, weight = source.n_node_samples.astype(float), source.weighted_n_node_samples.copy()
    impurity = weight * source.impurity
    gain = np.where(inner, impurity - np.bincount(parent[1:], impurity[1:], count), 0)
    summary = (_classes if schema.classes else _amounts)(model, rows, weight)
    store = NodeStore(
        schema=schema,
        parent=parent,
        split_start=offsets(inner),
        splits=_splits(source.feature[inner], source.threshold[inner]),
        missing=np.where(inner, source.missing_go_to_left == 0, STOP).astype(np.int64),
        share=np.zeros(count),
        summary=summary,
        score=gain / weight,
        gain=gain,
        forced=np.zeros(count, bool),
        stop_reason=np.array(["scikit-learn", ""], object)[inner.astype(int)],
        outputs=() if schema.classes else _outputs(model, schema),
        class_weight=_class_weight(model, summary),
    ).rearranged(parent)
    check_store(store)
    criterion = (Gini() if model.criterion == "gini" else InformationGain()) if schema.classes else Variance()
    return Tree(store, registry.describe({"criterion": criterion, "source": repr(model), "version": __version__}))


def _schema(model: Any, names: Sequence[str] | None, labels: Sequence[Any] | None) -> Schema:
    width, outputs = model.n_features_in_, model.n_outputs_
    given = getattr(model, "feature_names_in_", default_names(width)) if names is None else names
    if len(given) != width:
        raise DataError(f"feature_names has {len(given)} names, but the tree was fitted on {width} columns.")
    features = [Feature(str(name)) for name in given]
    if not is_classifier(model):
        if labels is not None:
            raise DataError("A regression tree has no classes to name.")
        return Schema(features, "regression", [f"target{at}" for at in range(outputs)] if outputs > 1 else ["target"])
    if outputs > 1:
        raise DataError(f"The classifier predicts {outputs} targets, and a Tree classifies one. Fit a tree for each.")
    classes = [plain(label) for label in (model.classes_ if labels is None else labels)]
    if len(classes) != len(model.classes_):
        raise DataError(f"class_names has {len(classes)} names, but the tree has {len(model.classes_)} classes.")
    return Schema(features, "classification", classes=classes)


def _outputs(model: Any, schema: Schema) -> tuple[str, ...]:
    """Named apart from the target where its variance is not known, so that views show no spread of 0."""
    name = {"absolute_error": "median", "poisson": "rate"}.get(model.criterion)
    return (name,) if name and len(schema.targets) == 1 else schema.targets


def _splits(feature: Any, threshold: Floats) -> SplitTable:
    cut = np.isfinite(threshold)  # An infinite threshold tells known values from missing ones.
    points, n_cuts = _last_to_go_left(threshold[cut]), cut.astype(np.int64)
    none = np.zeros(len(points), np.int64)
    return SplitTable(feature.astype(np.int64), np.zeros(len(cut), bool), n_cuts, offsets(n_cuts), points, none)


def _last_to_go_left(threshold: Floats) -> Floats:
    """The greatest float64 whose nearest float32 does not exceed the threshold."""
    low = threshold.astype(np.float32)
    low = np.where(low > threshold, np.nextafter(low, np.float32(-np.inf)), low)
    halfway = (low.astype(float) + np.nextafter(low, np.float32(np.inf)).astype(float)) / 2
    cut: Floats = np.where(halfway.astype(np.float32) == low, halfway, np.nextafter(halfway, -np.inf))
    return cut


def _classes(model: Any, rows: Floats, weight: Floats) -> Summary:
    value, none = model.tree_.value[:, 0].copy(), np.zeros((len(rows), 0))
    weighted = _tidied(value * weight[:, None])
    counts = _counts(weighted, rows)
    # Where classes differ only by rounding we predict the first, but scikit-learn the larger. Widen its lead.
    winner = value.argmax(axis=1)
    tied = (decide(value, None) != winner).nonzero()[0]
    value[tied, winner[tied]] *= 1 + 4e-12
    return Summary(rows, weight, counts, weighted, none, none, value, weight - weighted.max(axis=1), rows, weighted)


def _class_weight(model: Any, summary: Summary) -> Floats | None:
    """The class weights, without which views would take weighted shares for observed ones."""
    given = getattr(model, "class_weight", None)
    if isinstance(given, dict):
        return np.array([given.get(label, 1) for label in model.classes_], float)
    return np.nan_to_num(quotient(summary.weighted_counts[0], summary.counts[0])) if given == "balanced" else None


def _counts(weighted: Floats, rows: Floats) -> Floats:
    """The rows of each class, exactly if one weight for each class explains every node's rows; else by the shares."""
    counts = _tidied(weighted * np.linalg.lstsq(weighted, rows, rcond=None)[0])
    if (counts == np.abs(counts.round())).all() and (counts.sum(axis=1) == rows).all():
        return counts
    return _tidied(weighted * (rows / weighted.sum(axis=1))[:, None])


def _tidied(amounts: Floats) -> Floats:
    """Whole numbers wherever only rounding kept them from being whole."""
    return np.where(np.abs(amounts - amounts.round()) < 10 * TIE * amounts, amounts.round(), amounts)


def _amounts(model: Any, rows: Floats, weight: Floats) -> Summary:
    """scikit-learn keeps the variance of a target only as the impurity of one, under squared error."""
    value = model.tree_.value[:, :, 0].copy()
    known = model.criterion in ("squared_error", "friedman_mse") and value.shape[1] == 1
    variance = np.maximum(model.tree_.impurity, 0)[:, None] if known else np.zeros_like(value)
    squares = variance * weight[:, None]
    sums = np.column_stack([weight, np.zeros_like(value), squares])
    return Summary(rows, weight, value[:, :0], sums, value, np.sqrt(variance), value, squares.sum(axis=1))
