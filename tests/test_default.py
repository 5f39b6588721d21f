"""What users can count on from Builder()."""

import itertools
import re

import attrs
import numpy as np
import pandas as pd
import pytest

import dtframework as dt
from dtframework.data.grid import deciding_cuts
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


def test_noise_seldom_gives_more_than_a_few_leaves():
    randoms = map(np.random.default_rng, range(60))
    leaves = [
        dt.Builder().build(random.integers(0, 5, (100, 4)), random.random(100) < 0.5).n_leaves for random in randoms
    ]
    assert max(leaves) <= 5


@pytest.mark.parametrize("rows", [20, 29, 40])
def test_noise_too_small_to_validate_gives_a_few_leaves(rows):
    for random in map(np.random.default_rng, range(5)):
        assert dt.Builder().build(random.normal(size=(rows, 4)), random.random(rows) < 0.5).n_leaves <= 5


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


def test_costs_decide_which_split_is_worth_a_leaf():
    """Splitting by a tells 60% from 90%, and by b 0% from 8%. At 20 to 1 only b can change a label."""
    cells = pd.DataFrame({"a": [0, 0, 1, 0], "b": [0, 1, 2, 2], "risk": [0, 0.08, 0.9, 0.6]})
    cells = cells.assign(side=cells.b == 2, b=cells.b == 1).loc[cells.index.repeat(500)]
    frame = cells.drop(columns="risk").assign(y=np.tile(np.arange(500), 4) < 500 * cells.risk)
    assert features_of(dt.Builder(max_leaves=3).build(frame)) == {"side", "a"}
    assert features_of(dt.Builder(max_leaves=3, costs={(True, False): 20}).build(frame)) == {"side", "b"}


@pytest.mark.parametrize(("low", "high"), [(0.2, 0.4), (0.01, 0.04)])
def test_a_difference_in_risk_is_one_split_although_no_label_changes(low, high):
    random = np.random.default_rng(0)
    X = random.normal(size=(50_000, 2))
    tree = dt.Builder().build(X, random.random(len(X)) < np.where(X[:, 0] > 0, high, low))
    assert tree.n_leaves == 2
    assert tree.predict_proba([[-1, 0], [1, 0]])[:, 1] == pytest.approx([low, high], rel=0.1)


def test_a_rare_class_is_ranked_as_well_however_it_is_balanced():
    random = np.random.default_rng(0)
    X = random.normal(size=(25_000, 4))
    y = random.random(len(X)) < 1 / (1 + np.exp(4 - 1.2 * X[:, 0] - 0.8 * X[:, 1]))
    (X, new_X), (y, new_y) = np.split(X, [5000]), np.split(y, [5000])
    oversampled = np.r_[np.flatnonzero(~y), random.choice(np.flatnonzero(y), np.sum(~y))]
    trees = [
        dt.Builder(class_weight="balanced").build(X, y),
        dt.Builder().build(X, y, sample_weight=np.where(y, np.sum(~y) / np.sum(y), 1)),
        dt.Builder().build(X[oversampled], y[oversampled]),
    ]
    aucs = [tree.evaluate(new_X, new_y)["auc"] for tree in trees]
    assert min(aucs) > max(0.75, max(aucs) - 0.04)


@pytest.mark.parametrize("task", TASKS)
def test_a_doubled_table_with_an_id_gives_about_the_tree_of_its_distinct_rows(task):
    frames = [noisy(task, 600, seed).assign(id=[f"row {i}" for i in range(600)]) for seed in range(3)]
    once = [dt.Builder().build(frame, "y") for frame in frames]
    twice = [dt.Builder().build(pd.concat([frame, frame]), "y") for frame in frames]
    assert all(tree.root.feature == "x" and "id" not in features_of(tree) for tree in twice)
    assert np.median([abs(one.n_leaves - two.n_leaves) for one, two in zip(once, twice, strict=True)]) <= 1


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("copies", [2, 6])
def test_copies_count_once_when_a_finished_tree_is_pruned(task, copies):
    frame, builder = pd.concat([noisy(task)] * copies), dt.Builder(pruner=None)
    pruned = Validated().prune(builder.build(frame), frame, builder=builder)
    assert pruned.n_leaves <= 2 * dt.Builder().build(noisy(task)).n_leaves


GRID = np.array(list(itertools.product(range(5), repeat=3)))
PLANE = np.random.default_rng(0).random((2000, 2))
NOISE_FREE = {
    "parity": (GRID[(GRID < 2).all(axis=1)], lambda X: X.sum(axis=1) % 2),
    "remainder": (GRID, lambda X: (X[:, 0] + X[:, 1]) % 3),
    "box": (PLANE, lambda X: (X[:, 0] > 0.3) & (X[:, 1] < 0.6)),
    "stairs": (PLANE, lambda X: np.floor(4 * X[:, 0]) + (X[:, 1] > 0.5) + 0.5),
    "product": (GRID, lambda X: X[:, 0] * X[:, 1] + X[:, 2] + 0.5),
    "square": (np.arange(100)[:, None], lambda X: X[:, 0] ** 2 + 0.5),
}


@pytest.mark.parametrize("copies", [1, 3, 10])
@pytest.mark.parametrize("name", NOISE_FREE)
def test_a_table_without_noise_is_fitted_exactly(name, copies):
    X, rule = NOISE_FREE[name]
    X = np.tile(X, (copies, 1))
    assert dt.Builder().build(X, rule(X)).predict(X).tolist() == rule(X).tolist()


GRID_RULES = {
    "exclusive or": (60, 2, 4, lambda X: (X[:, 0] > 0.5) ^ (X[:, 1] > 0.5)),
    "the same in numbers": (60, 2, 4, lambda X: ((X[:, 0] > 0.5) ^ (X[:, 1] > 0.5)) + 0.5),
    "among other columns": (200, 4, 4, lambda X: (X[:, 1] > 0.5) ^ (X[:, 3] > 0.4)),
    "parity": (200, 3, 8, lambda X: (X > 0.5).sum(axis=1) % 2),
    "large parity": (10_000, 3, 8, lambda X: (X > 0.5).sum(axis=1) % 2),
    "chessboard": (200, 2, 9, lambda X: (3 * X // 1).sum(axis=1) % 2 == 0),
    "multiplexer": (1000, 6, 64, lambda X: X[np.arange(len(X)), 2 + 2 * (X[:, 0] > 0.5) + (X[:, 1] > 0.5)] > 0.5),
}


@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.parametrize("name", GRID_RULES)
def test_a_rule_that_misleads_a_greedy_search_is_fitted_exactly(name, copies):
    rows, width, most_leaves, rule = GRID_RULES[name]
    for seed in range(3 if rows < 1000 else 1):
        X = np.tile(np.random.default_rng(seed).random((rows, width)), (copies, 1))
        tree = dt.Builder().build(X, rule(X))
        assert tree.predict(X).tolist() == rule(X).tolist()
        assert tree.n_leaves <= 2 * most_leaves


def test_an_exclusive_or_with_a_category_is_fitted_exactly_by_the_true_splits():
    random = np.random.default_rng(1)
    frame = pd.DataFrame({"x": random.normal(50, 9, 90), "c": random.choice(list("pqr"), 90), "z": random.random(90)})
    y = (frame.x > 50) ^ (frame.c == "q")
    tree = dt.Builder().build(frame, y)
    assert tree.predict(frame).tolist() == y.tolist()
    assert features_of(tree) == {"x", "c"}


@pytest.mark.parametrize("offset", [0, 0.5], ids=TASKS)
@pytest.mark.parametrize("max_leaves", [None, 4])
def test_a_small_exclusive_or_gets_four_leaves_with_short_cuts(max_leaves, offset):
    for random in map(np.random.default_rng, range(8)):
        X = random.random((160, 3))
        y = ((X[:, 0] > 0.5) ^ (X[:, 1] > 0.5)) + offset
        tree = dt.Builder(max_leaves=max_leaves).build(X, y)
        assert (tree.n_leaves, tree.predict(X).tolist()) == (4, y.tolist())
        assert not re.search(r"\d{10}", tree.to_text())


def test_an_exact_tree_is_cut_where_its_splitter_would_cut():
    X = np.random.default_rng(0).random((160, 2))
    tree = dt.Builder(numeric_splitter="snapped").build(X, (X[:, 0] > 0.5) ^ (X[:, 1] > 0.5))
    assert tree.n_leaves == 4
    assert all(node.split.cuts[0] in X for node in tree.walk() if not node.is_leaf)


def test_a_few_rows_of_noise_are_not_taken_for_a_grid():
    tables = [(r.normal(size=(20, 8)), r.random(20) < 0.2) for r in map(np.random.default_rng, range(200))]
    assert sum(sum(map(len, deciding_cuts(X, y).values())) > 1 for X, y in tables) == 0


def test_one_wrong_row_in_an_exclusive_or_is_not_fitted():
    X = np.vstack([np.random.default_rng(0).random((400, 2)), [0.25, 0.25]])
    y = np.append((X[:-1, 0] > 0.5) ^ (X[:-1, 1] > 0.5), True)
    assert not dt.Builder().build(X, y).predict(X)[-1]


@pytest.mark.parametrize("seed", range(3))
def test_the_penguins_get_a_small_tree_without_a_leaf_of_one_row(seed):
    tree = dt.Builder(random_state=seed).build(dt.datasets.penguins(), "species")
    assert min(leaf.rows for leaf in tree.leaves()) >= 2
    assert tree.n_leaves <= 10


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("how", ["twice", "frequency", "drawn"])
def test_a_truth_table_is_fitted_exactly_once_its_rows_repeat(how, task):
    X = np.array(list(itertools.product([0, 1], repeat=6)))
    drawn = np.random.default_rng(0).integers(64, size=200)
    X = {"twice": np.tile(X, (2, 1)), "frequency": X, "drawn": X[drawn]}[how]
    y = X.sum(axis=1) % 2
    tree = dt.Builder().build(X, y, task=task, frequency=2 if how == "frequency" else None)
    assert tree.predict(X).tolist() == y.tolist()


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("keyword", ["groups", "time"])
def test_leaves_that_are_pure_because_each_holds_one_patient_are_pruned(task, keyword):
    random, patient = np.random.default_rng(0), np.arange(600) // 6
    X = np.column_stack([random.normal(size=(100, 2))[patient], np.arange(600) % 6])
    y = random.normal(size=100)[patient]
    y = y if task == "regression" else y > 0
    assert dt.Builder().build(X, y, **{keyword: patient}).n_leaves <= 5 < dt.Builder(pruner=None).build(X, y).n_leaves


def test_a_large_table_without_noise_is_fitted_down_to_its_small_nodes():
    x = np.arange(2000)
    y = np.where(x < 1000, x // 2 % 2, 0)
    assert (
        dt.Builder().build({"x": x}, y, frequency=np.where(x < 1000, 4, 100)).predict({"x": x}).tolist() == y.tolist()
    )


def test_no_probability_is_0_after_any_change_and_one_row_is_never_certain():
    penguins, builder = pd.DataFrame(dt.datasets.penguins()), dt.Builder()
    tree = builder.build(penguins, "species")
    assert tree.refit(penguins) == tree
    for changed in (
        tree,
        tree.refit(penguins[::7]),
        tree.refit(penguins[penguins.species == "Adelie"]),
        builder.grow(tree, penguins, at=tree.leaves()[-1]),
        builder.grow(tree, penguins, at=2, split="year"),
        dt.Builder(max_leaves=4).build(penguins, "species").refit(penguins[::7]),
    ):
        assert changed.store.summary.value.min() > 0
        assert changed.store.summary.value.sum(axis=1) == pytest.approx(1)
    assert dt.Builder().build({"x": [1, 2], "y": ["a", "b"]}).predict_proba({"x": 1}).tolist() == [0.75, 0.25]


def test_a_saved_tree_is_still_shrunk_on_a_refit(tmp_path):
    frame = noisy("classification")
    tree = dt.Builder().build(frame)
    tree.save(tmp_path / "tree.json")
    assert dt.load(tmp_path / "tree.json").refit(frame) == tree


def widest_gap(tree):
    """How far a prediction lies from the mean of its own rows, in standard deviations of the target."""
    summary = tree.store.summary
    return np.abs(summary.value - summary.centre).max() / summary.deviation[0, 0]


def test_heavy_tails_leave_no_leaf_far_from_its_own_rows():
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 8))
    y = np.exp(0.25 * X[:, :5].sum(axis=1) + random.normal(0, 0.25, len(X)))
    tree = dt.Builder().build(X, y)
    assert min(leaf.rows for leaf in tree.leaves()) >= 3
    chosen = dt.registry.restore(tree.recipe["chosen"])
    assert dt.Builder(pruner=chosen).build(X, y) == tree
    assert widest_gap(tree) < 0.3 * widest_gap(dt.Builder(pruner=attrs.evolve(chosen, min_rows=0)).build(X, y))


@pytest.mark.parametrize(("base", "task"), [(dt.criteria.Variance, "regression"), (dt.criteria.Gini, "classification")])
def test_a_method_that_only_calls_super_changes_nothing(base, task):
    class Same(base):
        def value(self, sums):
            return super().value(sums)

        def loss(self, sums, value):
            return super().loss(sums, value)

    frame = noisy(task)
    assert dt.Builder(criterion=Same()).build(frame) == dt.Builder(criterion=base()).build(frame)


def test_a_criterion_of_classes_is_pruned_by_its_own_loss():
    class Indifferent(dt.criteria.Gini):
        def loss(self, sums, value):
            return sums.sum(axis=1)

    assert dt.Builder(criterion=Indifferent()).build(noisy("classification")).n_leaves == 1


def test_several_targets_are_refused_by_name():
    with pytest.raises(dt.DataError, match=r"2 targets were given \(a, b\).*multi_variance"):
        dt.Builder().build({"x": [1, 2], "a": [0.5, 1.5], "b": [2.5, 3.5]}, target=["a", "b"])


def test_credit_g_beats_a_constant_and_ames_can_be_read():
    found = dt.compare("default", *reference.load("credit-g"), folds=5).summary()[0]
    assert found["log_loss"] < -(0.3 * np.log(0.3) + 0.7 * np.log(0.7))
    tree = dt.Builder().build(*reference.load("ames"))
    assert tree.n_leaves < 250
    assert widest_gap(tree) < 0.75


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
