"""`Builder.cart()` against rpart 4.1.27 with its defaults."""

import functools

import numpy as np
import pandas as pd
import pytest

import dtframework as dt
from dtframework.pruning import CostComplexity
from dtframework.stopping import MinSamplesLeaf, MinSamplesSplit
from tests import reference

EXACT = [
    *("abalone", "adult", "ames", "auto-mpg", "breast-cancer", "car", "contact-lenses", "flights", "glass"),
    *("hypothyroid", "iris", "labor", "mushroom", "penguins", "segment", "soybean", "titanic", "vote"),
]
APPROXIMATED = ["credit-g", "diabetes", "letter", "tic-tac-toe"]
"""The sets on which some CP in rpart's table is not the slope between that table's own rows."""


@functools.cache
def grown(name):
    frame, target = reference.load(name)
    rows = frame[frame.drop(columns=target).notna().any(axis=1)]  # rpart drops a row that has no values.
    # rpart's tree of flights has three splits, and growing all 40 levels would take seconds.
    depth = 6 if name == "flights" else None
    builder = dt.Builder.cart(stopping=[MinSamplesSplit(20), MinSamplesLeaf(7)], pruner=None, max_depth=depth)
    return builder.build(rows, target, task=reference.index()[name]["task"])


def tables(name):
    """Ours and rpart's, with the columns CP, nsplit and rel error."""
    text = (reference.folder() / "reference" / "rpart" / f"{name}.txt").read_text()
    path = CostComplexity(cp=0.01).path(grown(name))
    theirs = np.loadtxt(text.split("cptable\n")[1].splitlines()[1:], ndmin=2)[:, 1:]
    return np.column_stack([path["cp"], path["splits"], path["loss"]]), theirs


@pytest.mark.parametrize("name", EXACT + APPROXIMATED)
def test_predictions_are_those_of_rpart(name):
    frame, tree = reference.load(name)[0], CostComplexity(cp=0.01).prune(grown(name))
    path = reference.folder() / "reference" / "rpart_predictions" / f"{name}.csv.gz"
    expected = pd.read_csv(path, dtype=str, keep_default_na=False).to_numpy()
    if tree.classes:
        assert (tree.predict(frame) == expected[:, 0]).all()
    numbers = tree.predict_proba(frame).max(axis=1) if tree.classes else tree.predict(frame)
    np.testing.assert_allclose(numbers, expected[:, -1].astype(float), rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("name", EXACT)
def test_the_cp_table_is_that_of_rpart(name):
    np.testing.assert_allclose(*tables(name), atol=1e-8)


@pytest.mark.parametrize("name", APPROXIMATED)
def test_elsewhere_each_cp_is_where_two_of_rparts_own_subtrees_tie(name):
    ours, theirs = tables(name)
    row, hull = theirs[0], []
    while row[1] < theirs[-1, 1]:
        larger = theirs[theirs[:, 1] > row[1]][::-1]
        slopes = ((row[2] - larger[:, 2]) / (larger[:, 1] - row[1])).round(9)
        hull.append([slopes.max(), *row[1:]])
        row = larger[slopes.argmax()]
    np.testing.assert_allclose(ours, [*hull, theirs[-1]], atol=1e-8)


@pytest.mark.parametrize("name", APPROXIMATED)
def test_rparts_other_values_come_from_weighing_a_split_with_its_children_only(name):
    def group(node):
        """The gain and the splits that go with a node. A child's group is kept or dropped whole."""
        gain, splits = loss[node.id] - sum(loss[child.id] for child in node.children), 1
        below = [group(child) for child in node.children if child.children]
        for more_gain, more_splits in sorted(below, key=lambda pair: -pair[0] / pair[1]):
            if more_gain / more_splits >= max(gain / splits, 0.01):
                gain, splits = gain + more_gain, splits + more_splits
        worth[node.id] = gain / splits
        return gain, splits

    store = grown(name).store
    loss, worth = store.summary.loss / store.summary.loss[0], np.zeros(len(store))
    group(grown(name).root)
    for node in range(1, len(store)):
        worth[node] = min(worth[node], worth[store.parent[node]])
    np.testing.assert_allclose(np.unique(worth[worth > 0.01].round(9))[::-1], tables(name)[1][:-1, 0], atol=1e-8)


def test_the_preset_has_surrogates_and_prunes_by_cross_validation():
    builder = dt.Builder.cart()
    assert (builder.missing, builder.pruner) == (dt.missing.Surrogate(), CostComplexity())


def test_folds_skip_the_surrogates_of_complete_features_and_the_final_tree_keeps_them():
    class Watching(dt.Pruner):
        def simplify(self, tree, training):
            seen.append(any(grown.root.surrogates for grown, _ in training.folds(2)))
            return tree

    seen, complete = [], {"a": range(40), "b": range(40), "y": [x > 20 for x in range(40)]}
    gaps, worse = [None, *range(39)], [*range(18), 30, 31, 32, *range(21, 40)]
    for data in (complete, complete | {"b": gaps}, complete | {"a": gaps, "b": worse}):
        assert dt.Builder.cart(pruner=Watching()).build(data).root.surrogates
    assert seen == [False, False, True]
