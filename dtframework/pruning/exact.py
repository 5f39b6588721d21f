"""Recognising a table without noise, whose rule should be fitted exactly although held-out rows may not confirm it."""

import functools
import math

import attrs
import numpy as np

from dtframework.arrays import Floats, Ints, lengths
from dtframework.data import Dataset
from dtframework.data.grid import deciding_cuts
from dtframework.data.ordering import Identical
from dtframework.data.partitioned import by_block, distinct_rows
from dtframework.data.parts import add_arrays
from dtframework.nodes.replay import refitted
from dtframework.nodes.store import NodeStore
from dtframework.pruning.base import Training
from dtframework.splitters.base import midpoint
from dtframework.support.tolerance import SLACK
from dtframework.tree import Tree

_LARGE_LEAF = 5
_MOST_ROWS, _FIRST_ROWS, _MOST_FEATURES = 50_000, 1000, 8


def is_exact(store: NodeStore, training: Training) -> bool:
    """Whether every leaf is pure, and not just because the rows that disagree were each given a leaf."""
    if not _is_pure(store) or training.has_related_rows:  # Each leaf may then hold one patient or one week.
        return False
    leaves = store.summary.take(store.is_leaf.nonzero()[0])
    if store.schema.classes:
        are_large = leaves.evidence.min() >= _LARGE_LEAF * SLACK
    else:  # Equal numbers are rare by chance, so it is enough that single rows hold next to none of the loss.
        at_root = training.objective.loss(leaves, np.broadcast_to(store.summary.value[0], leaves.value.shape))
        are_large = at_root[leaves.evidence < 2 * SLACK].sum() <= 0.01 * at_root.sum()
    return bool(are_large or (training.has_data and _is_mostly_repeated(training.data)))


def exact_on_a_grid(tree: Tree, training: Training) -> Tree | None:
    """A tree with pure leaves, if a few cuts in the features that matter most to `tree` decide the target.

    None if they do not, or if `tree` is exact already and no larger.

    A greedy search cuts an exclusive or in the wrong places first, and the slivers that it then has to mend look like
    noise. So the tree is grown again, on the intervals between those cuts.
    """
    data, store = training.data, tree.store
    if store.summary.rows[0] > _MOST_ROWS or data.encoded.has_gaps or store.forced.any() or training.has_related_rows:
        return None
    inner, was_exact = (~store.is_leaf).nonzero()[0], is_exact(store, training)
    if not len(inner) or (was_exact and store.summary.rows[0] > _FIRST_ROWS):  # The search would outlast the growth.
        return None
    uses = np.bincount(store.splits.feature[store.split_start[inner]], store.summary.rows[inner], data.values.shape[1])
    features = np.sort((-uses).argsort(kind="stable")[:_MOST_FEATURES])  # A shallow tree may have missed one.
    rows = distinct_rows(data, functools.partial(_only, features))
    for step in sorted({1, math.ceil(len(rows) / _FIRST_ROWS)}, reverse=True):  # Noise already shows in a sample.
        if not (found := deciding_cuts(rows.values[::step], rows.target[::step])):
            return None
    cuts = {int(features[column]): points for column, points in found.items()}
    store = training.grow(data.of_parts(data.parts.map(functools.partial(_as_intervals, cuts)))).store
    if was_exact and len(store) >= tree.n_nodes:
        return None
    points, feature = store.splits.points.copy(), store.splits.feature.repeat(lengths(store.splits.start))
    for column, at in zip(found, cuts, strict=True):
        if not data.schema.features[at].categories:
            points[feature == at] = _among(np.sort(rows.values[:, column]), cuts[at], points[feature == at])
    store = refitted(attrs.evolve(store, splits=store.splits._replace(points=points)), training.objective, data)
    return tree.with_store(store) if _is_pure(store) else None


def _among(values: Floats, cuts: Floats, points: Floats) -> Floats:
    """Cuts in sorted values for cuts in positions of intervals. One that was snapped to a position is so to a value."""
    above = values.searchsorted(cuts, "right").take(points.astype(np.int64), mode="clip")
    low, high = values[[above - 1, above]].astype(float)
    return np.where(points % 1, midpoint(low, high), low)


def _only(features: Ints, part: Dataset) -> Dataset:
    return Dataset(part.schema, part.values.take(features, axis=1), part.target, part.frequency)


def _as_intervals(cuts: dict[int, Floats], part: Dataset) -> Dataset:
    """With the position of each number's interval in its place. Features without cuts are blanked."""
    values = np.zeros(part.values.shape)
    for at, points in cuts.items():
        column = part.values[:, at]
        values[:, at] = column if part.schema.features[at].categories else points.searchsorted(column)
    return attrs.evolve(part, values=values)


def _is_pure(store: NodeStore) -> bool:
    leaves = store.summary.take(store.is_leaf.nonzero()[0])
    return bool(np.count_nonzero(leaves.counts, axis=1).max() <= 1 and not leaves.deviation.any())


def _is_mostly_repeated(data: Dataset) -> bool:
    """Whether nine rows in ten have been observed more than once. Copies are one observation."""

    def seen_once(part: Dataset) -> Floats:
        order, start, _ = Identical.of(part).whatever_the_weight(part)
        observed = part.frequency if part.copies is None else part.frequency / part.copies
        times = np.add.reduceat(observed[order], start[:-1])
        return np.array([np.count_nonzero(times < 1.5), times.sum()])

    once, observations = by_block(data).parts.reduce(seen_once, add_arrays)
    return bool(once <= observations / 10)
