"""What users can count on from Builder()."""

import attrs
import numpy as np
import pandas as pd
import pytest

import dtframework as dt
from dtframework.default import Charged, NoNetGain, Validated
from dtframework.testing import check_criterion, check_pruner, check_stopping_rule
from tests import reference
from tests.observations import regrouped

TASKS = ["classification", "regression"]


def noisy(task, rows=300, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": random.random(rows), "z": random.random(rows), "c": random.choice(list("pqrs"), rows)})
    y = 2 * (frame.x > 0.5) + frame.c.isin(["p", "r"]) + random.normal(0, 0.7, rows)
    frame.loc[random.random(rows) < 0.1, "z"] = np.nan
    return frame.assign(y=y if task == "regression" else np.where(y > 1.5, "high", "low"))


def features_of(tree):
    return {node.feature for node in tree.walk() if not node.is_leaf}


@pytest.mark.parametrize("values", [("a", "b"), (0.1, 0.2), (1e-9, 3e-9), (1, np.inf), (1, np.nan), ("a", None)])
@pytest.mark.parametrize("labels", [("A", "B"), (0.5, 1.5), (1e9 + 0.5, 1e9 + 1.5), (1e-9, 2e-9)])
@pytest.mark.parametrize("copies", [1, 10])
def test_two_clean_groups_are_told_apart_exactly(values, labels, copies):
    data = {"x": list(values) * copies, "y": list(labels) * copies}
    assert dt.Builder().build(data).predict(data).tolist() == data["y"]


@pytest.mark.parametrize("task", TASKS)
def test_the_tree_depends_on_neither_row_order_nor_threads(task):
    frame = noisy(task)
    assert dt.Builder(n_jobs=1).build(frame) == dt.Builder(n_jobs=2).build(frame.sample(frac=1, random_state=1))


@pytest.mark.parametrize("task", TASKS)
def test_only_the_observations_matter(task):
    frame = noisy(task, 120)
    weights = np.random.default_rng(0).integers(4, size=len(frame))
    rows, frequency = regrouped(weights)
    assert dt.Builder().build(frame, frequency=weights) == dt.Builder().build(frame.iloc[rows], frequency=frequency)


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e9, 0), (1, 1e9)])
def test_the_unit_of_a_target_changes_no_split(scale, shift):
    frame = noisy("regression")
    trees = [dt.Builder().build(data) for data in (frame, frame.assign(y=frame.y * scale + shift))]
    assert [node.split for node in trees[0].walk()] == [node.split for node in trees[1].walk()]


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("splitter", ["subsets", "multiway"])
def test_ids_and_meaningless_categories_are_not_tested(task, splitter):
    frame = noisy(task, 1000)
    frame.insert(0, "id", [f"row {i}" for i in range(len(frame))])
    frame.insert(0, "noise", np.random.default_rng(1).integers(120, size=len(frame)).astype(str))
    assert {"x", "c"} <= features_of(dt.Builder(categorical_splitter=splitter).build(frame)) <= {"x", "c", "z"}


def test_many_categories_that_matter_are_used():
    code = np.random.default_rng(0).integers(5000, size=30_000)
    data = {"x": np.arange(len(code)) % 7, "code": code.astype(str), "y": code % 2}
    assert features_of(dt.Builder().build(data)) == {"code"}


@pytest.mark.parametrize("task", TASKS)
def test_pure_noise_gives_a_small_tree(task):
    frames = [noisy(task, 500, seed).assign(y=noisy(task, 500, seed + 10).y) for seed in range(3)]
    assert np.median([dt.Builder().build(frame).n_leaves for frame in frames]) <= 3


def test_groups_that_differ_in_a_rare_class_stay_apart():
    data = {"group": ["a"] * 100 + ["b"] * 100, "y": [1] * 5 + [0] * 165 + [1] * 30}
    assert dt.Builder().build(data).predict_proba({"group": ["a", "b"]})[:, 1] == pytest.approx([0.05, 0.3], abs=0.01)


def test_an_exclusive_or_of_numbers_is_found():
    X = np.random.default_rng(0).random((1400, 2))
    y = (X[:, 0] > 0.5) ^ (X[:, 1] > 0.5)
    assert (dt.Builder().build(X[:400], y[:400]).predict(X[400:]) == y[400:]).mean() > 0.9


def test_the_weather_table_gets_a_small_tree_of_the_textbook_features():
    tree = dt.Builder().build(dt.datasets.weather())
    assert {"outlook", "humidity"} <= features_of(tree)
    assert tree.n_leaves <= 5


def test_clean_steps_are_not_shrunk():
    x = np.random.default_rng(0).random(60)
    y = np.floor(4 * x) + 0.5
    assert dt.Builder().build({"x": x}, y).predict({"x": x}).tolist() == y.tolist()


def test_a_step_in_noise_is_one_split_of_full_height():
    random = np.random.default_rng(0)
    x = random.random(500)
    tree = dt.Builder().build({"x": x}, (x > 0.5) + random.normal(0, 0.2, 500))
    assert [leaf.prediction for leaf in tree.leaves()] == pytest.approx([0, 1], abs=0.04)


def test_of_equal_columns_the_first_is_used():
    frame = noisy("classification")
    frame.insert(1, "twin", frame.x)
    assert "twin" not in features_of(dt.Builder(pruner=None).build(frame))


@pytest.mark.parametrize("task", TASKS)
def test_without_stopping_and_pruner_the_tree_fits_every_row(task):
    frame = noisy(task)
    tree = dt.Builder(stopping=[], pruner=None).build(frame)
    assert tree.predict(frame).tolist() == frame.y.tolist()
    assert "chosen" not in tree.recipe


def test_a_given_criterion_is_not_charged_or_stopped():
    @attrs.frozen
    class Negative(dt.SplitCriterion):
        def score(self, parent, children):
            return dt.criteria.Gini().score(parent, children) - 1

    frame = noisy("classification")
    plain = dt.Builder.cart(missing="learned", pruner=None).build(frame)
    assert dt.Builder(criterion="gini", pruner=None).build(frame) == plain
    assert dt.Builder(criterion=Negative(), pruner=None).build(frame) == dt.Builder.cart(
        criterion=Negative(), missing="learned", pruner=None
    ).build(frame)


@pytest.mark.parametrize("task", TASKS)
def test_the_recipe_names_a_pruner_that_gives_the_same_tree(task):
    frame = noisy(task)
    tree = dt.Builder().build(frame)
    assert dt.Builder(pruner=dt.registry.restore(tree.recipe["chosen"])).build(frame) == tree


@pytest.mark.parametrize("option", [{"costs": {(1, 0): 20}}, {"class_weight": "balanced"}])
def test_costs_and_class_weights_keep_the_split_that_they_make_useful(option):
    data = {"group": ["a"] * 300 + ["b"] * 300, "y": [1] * 9 + [0] * 564 + [1] * 27}
    assert dt.Builder().build(data).predict({"group": ["a", "b"]}).tolist() == [0, 0]
    assert dt.Builder(**option).build(data).predict({"group": ["a", "b"]}).tolist() == [0, 1]


@pytest.mark.parametrize("task", TASKS)
def test_a_forced_split_is_kept(task):
    frame, builder = noisy(task), dt.Builder()
    tree = builder.grow(builder.build(frame), frame, split=dt.Split("z", cuts=[0.5]))
    assert (tree.root.feature, tree.root.forced) == ("z", True)


def test_the_strategies_conform():
    check_criterion(Charged(), examples=8)
    check_stopping_rule(NoNetGain(depth=1), examples=8)
    check_pruner(Validated(), examples=8)


@pytest.mark.parametrize(("name", "peer"), [("soybean", "c50"), ("glass", "c50"), ("auto-mpg", "rpart")])
def test_it_beats_a_peer_on_reference_folds(name, peer):
    results = pd.read_csv(reference.folder() / "reference" / "cv.csv").set_index(["dataset", "system"])
    found = dt.compare(
        "default", *reference.load(name), folds=reference.folds(name), task=reference.index()[name]["task"]
    )
    assert found.summary()[0]["score"] > results.score[name, peer]
