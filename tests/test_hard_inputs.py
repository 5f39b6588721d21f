"""Small inputs that tree libraries are known to get wrong, through every preset."""

import datetime as day
import pickle

import numpy as np
import pandas as pd
import pytest

import dtframework as dt
from tests.observations import regrouped

presets = pytest.mark.parametrize("preset", ["default", "id3", "c45", "cart", "chaid", "ctree"])
LABELS = ["A"] * 10 + ["B"] * 10


def twenty(low, high):
    return {"x": [low] * 10 + [high] * 10}


@presets
@pytest.mark.parametrize(
    "pair",
    [
        (0.1, 0.2),
        (20240103, 20240104),
        (1e-9, 3e-9),
        (1.0, np.nextafter(1.0, 2)),
        (0.0, 5e-324),
        (1, np.inf),
        (-np.inf, 1),
        (-np.inf, np.inf),
        (-1e308, 1e308),
        (1.7e308, 1.79e308),
        (day.date(2024, 2, 28), day.date(2024, 2, 29)),
        (day.datetime(1969, 12, 31, 23, 59, 59, 999998), day.datetime(1969, 12, 31, 23, 59, 59, 999999)),
        (day.timedelta(seconds=-1), day.timedelta(hours=5)),
    ],
    ids=repr,
)
def test_two_values_are_separated_as_the_split_says(preset, pair, tmp_path):
    tree = dt.Builder.preset(preset).build(twenty(*pair), LABELS)
    assert list(tree.predict(twenty(*pair))) == LABELS
    cut = tree.root.split.threshold
    assert pair[0] <= cut < pair[1]
    assert tree.predict({"x": cut}) == "A"
    tree.save(tmp_path / "tree.json")
    assert dt.load(tmp_path / "tree.json").root.split.threshold == cut


@pytest.mark.parametrize("preset", ["default", "id3", "cart", "chaid", "ctree"])
@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1, 1e9), (1e12, 0)])
def test_the_scale_of_a_target_changes_no_split(preset, scale, shift):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3)).round(2)
    y = ((X[:, 0] > 0) * 4 + X[:, 1] + rng.normal(size=300)).round() / 4
    plain, moved = (dt.Builder.preset(preset).build(X, t, task="regression") for t in (y, y * scale + shift))
    assert plain.n_leaves > 2
    assert [node.split for node in moved] == [node.split for node in plain]


def test_a_small_step_is_found_beside_an_outlier():
    y = np.array([0.0] + [1e9] * 10 + [1e9 + 1] * 10)
    tree = dt.Builder.id3().build({"x": range(21)}, y, task="regression")
    assert tree.n_leaves == 3
    assert list(tree.predict({"x": range(21)})) == list(y)


@pytest.mark.parametrize("preset", ["default", "id3", "cart", "chaid", "ctree"])
def test_a_constant_target_is_one_exact_leaf(preset):
    tree = dt.Builder.preset(preset).build({"x": range(30)}, [1234.56] * 30)
    assert (tree.n_leaves, tree.root.prediction, tree.root.stop_reason) == (1, 1234.56, "pure")


@presets
def test_degenerate_tables_give_one_leaf(preset):
    builder = dt.Builder.preset(preset)
    assert builder.build({"x": [1]}, ["A"]).predict({"x": 5}) == "A"
    assert builder.build({"x": [1, 2]}, ["A", "A"]).depth == 0
    assert builder.build({"x": [1, 1, 1], "z": [None] * 3}, ["B", "A", "B"]).predict({"x": 1}) == "B"
    tree = dt.Builder.preset(preset, min_samples_leaf=50).build(twenty(0, 1), LABELS)
    assert (tree.n_leaves, tree.predict({"x": 1})) == (1, "A")


@presets
def test_the_first_of_equal_columns_wins(preset):
    x = np.arange(20.0) // 10
    assert dt.Builder.preset(preset).build({"b": -x, "a": x, "c": x}, LABELS).root.feature == "b"


@presets
def test_only_the_observations_matter_and_zero_is_no_row(preset):
    frame = pd.DataFrame(dt.datasets.penguins())
    weights = np.random.default_rng(0).integers(4, size=len(frame))
    builder = dt.Builder.preset(preset)
    rows, frequency = regrouped(weights)
    assert builder.build(frame, frequency=weights) == builder.build(frame.iloc[rows], frequency=frequency)
    assert builder.build({"x": [0, 1]}, ["A", "B"], frequency=[50, 50]).n_leaves == 2


@presets
@pytest.mark.parametrize("target", ["species", "sex"])
def test_row_order_and_threads_change_no_byte(preset, target):
    frame = pd.DataFrame(dt.datasets.penguins()).dropna(subset=target)
    first = dt.Builder.preset(preset, n_jobs=1).build(frame, target)
    second = dt.Builder.preset(preset, n_jobs=2).build(frame.sample(frac=1, random_state=0), target)
    assert dt.serializers.Json().dumps(first) == dt.serializers.Json().dumps(second)


def test_the_default_splits_on_being_missing():
    assert list(dt.Builder().build(twenty(1, np.nan), LABELS).predict({"x": [1, None, 7]})) == ["A", "B", "A"]


def test_unseen_categories_take_the_documented_route():
    data = {"x": list("aabbbc"), "y": list("ppqqqp")}
    multiway = dt.Builder.id3().build(data)
    assert multiway.apply({"x": "new"}) == 0
    assert list(multiway.predict_proba({"x": "new"})) == [0.5, 0.5]
    assert dt.Builder.cart(pruner=None).build({"x": list("abbbc"), "y": list("pqqqp")}).predict({"x": "new"}) == "q"


def test_class_weights_act_as_sample_weights_but_leave_rows_alone():
    frame = pd.DataFrame(dt.datasets.penguins())
    by_class = dt.Builder.id3(class_weight={"Chinstrap": 5}).build(frame)
    by_row = dt.Builder.id3().build(frame, sample_weight=np.where(frame.species == "Chinstrap", 5, 1))
    assert by_class.predict_proba(frame) == pytest.approx(by_row.predict_proba(frame))
    assert (by_class.root.rows, by_class.root.weight) == (344, 344 + 4 * 68)
    assert dt.Builder.id3(class_weight="balanced").build(frame).root.distribution == pytest.approx([1 / 3] * 3)


def test_max_features_follows_the_seed_and_skips_constant_features():
    rng = np.random.default_rng(0)
    X, y = np.column_stack([np.zeros((60, 5)), rng.normal(size=(60, 4))]), rng.integers(2, size=60)
    trees = [dt.Builder.id3(max_features=1, random_state=seed).build(X, y) for seed in (1, 1, 2)]
    assert trees[0] == trees[1] != trees[2]
    assert (trees[0].predict(X) == y).all()


def test_growth_goes_through_splits_of_zero_gain():
    xor = {"a": [0, 0, 1, 1], "b": list("pqpq"), "y": list("nyyn")}
    assert list(dt.Builder(stopping=[], pruner=None).build(xor).predict(xor)) == xor["y"]


def test_a_tree_thousands_deep_needs_no_recursion(tmp_path):
    x = np.arange(3000)
    tree = dt.Builder.id3().build({"x": x}, x % 2)
    assert tree.depth == 2999
    assert (tree.predict({"x": x}) == x % 2).all()
    assert len(str(tree).splitlines()) >= 5999
    tree.save(tmp_path / "tree.json")
    assert dt.load(tmp_path / "tree.json") == tree == pickle.loads(pickle.dumps(tree))


@pytest.mark.parametrize(
    "keywords",
    [
        {"max_depth": -1},
        {"max_depth": 2.5},
        {"min_samples_leaf": "5"},
        {"max_features": 0},
        {"n_jobs": 0},
        {"random_state": -1},
        {"numeric_splitter": "subsets"},
        {"categorical_splitter": "threshold"},
        {"missing": 3},
    ],
    ids=str,
)
def test_a_bad_recipe_is_refused_when_the_builder_is_made(keywords):
    with pytest.raises(dt.StrategyError):
        dt.Builder(**keywords)
