import numpy as np
import pandas as pd
import pytest

import dtframework as dt
from tests import reference, weka

SAME_AS_J48 = [
    *["breast-cancer", "car", "contact-lenses", "credit-g", "diabetes", "hypothyroid", "iris", "labor", "letter"],
    *["mushroom", "penguins", "soybean", "tic-tac-toe", "titanic", "vote"],
]
RECIPES = {"j48": {}, "j48_unpruned": {"pruner": None}}


def assert_same_leaves(ours, theirs):
    ours = {path: leaf for path, leaf in ours.items() if leaf[1] >= 0.005}  # Weka prints the others as empty.
    assert {path: leaf[0] for path, leaf in ours.items()} == {path: leaf[0] for path, leaf in theirs.items()}
    np.testing.assert_allclose([ours[path][1:] for path in theirs], [leaf[1:] for leaf in theirs.values()], atol=0.0051)


@pytest.mark.parametrize("folder", RECIPES)
@pytest.mark.parametrize("name", [*SAME_AS_J48, "adult"])
def test_the_tree_is_j48s(name, folder):
    tree = dt.Builder.c45(**RECIPES[folder]).build(*reference.load(name))
    assert_same_leaves(weka.leaves(tree), weka.read(folder, name))


@pytest.mark.parametrize("folder", RECIPES)
def test_segment_has_j48s_leaves_under_thresholds_a_millionth_apart(folder):
    ours = weka.leaves(dt.Builder.c45(**RECIPES[folder]).build(*reference.load("segment")))
    for (path, leaf), (their_path, their_leaf) in zip(
        sorted(ours.items()), sorted(weka.read(folder, "segment").items()), strict=True
    ):
        assert leaf == their_leaf
        assert [test[2] for test in path] == pytest.approx([test[2] for test in their_path], abs=1.1e-6)


@pytest.mark.parametrize("name", ["breast-cancer", "hypothyroid", "penguins", "soybean", "vote"])
def test_rows_with_gaps_get_j48s_probabilities(name):
    frame, target = reference.load(name)
    theirs = pd.read_csv(reference.folder() / "reference" / "j48_predictions" / f"{name}.csv.gz", dtype=str)
    tree = dt.Builder.c45().build(frame, target)
    assert tree.predict(frame).tolist() == theirs.iloc[:, 0].tolist()
    np.testing.assert_allclose(tree.predict_proba(frame).max(axis=1), theirs.iloc[:, 1].astype(float), atol=1e-3)


def test_the_weather_tree_is_quinlans():
    tree = dt.Builder.c45().build(dt.datasets.weather())
    assert [(node.feature or node.prediction) for node in tree.walk()] == [
        *["outlook", "yes"],
        *["windy", "yes", "no"],
        *["humidity", "no", "yes"],
    ]


@pytest.mark.parametrize("values", [[0, 0, 1, 1], list("ppqq")])
def test_without_rules_it_grows_through_splits_of_no_gain(values):
    xor = {"a": values * 5, "b": [values[0], values[2]] * 10, "y": list("nyyn") * 5}
    assert dt.Builder.c45(pruner=None).build(xor).n_leaves == 1
    assert dt.Builder.c45(stopping=[], pruner=None).build(xor).n_leaves == 4


def test_weights_are_copies_and_row_order_does_not_matter():
    frame = pd.DataFrame(dt.datasets.penguins())
    random = np.random.default_rng(0)
    weights = random.integers(1, 4, len(frame))
    copies = frame.iloc[random.permutation(np.arange(len(frame)).repeat(weights))]
    builder = dt.Builder.c45()
    assert builder.build(frame, "island", frequency=weights) == builder.build(copies, "island")
