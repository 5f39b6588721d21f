"""Every recipe that validates finds nothing in noise, and finds an effect that was planted."""

import numpy as np
import pytest

import dtframework as dt

RECIPES = {
    "default": dt.Builder(),
    "default, small": dt.Builder(max_leaves=8),
    "cart": dt.Builder.cart(),
    "one standard error": dt.Builder.cart(pruner="cost_complexity:rule=1se"),
    "id3, validated": dt.Builder.id3(pruner="validated"),
    "chaid, validated": dt.Builder.chaid(pruner="validated"),
}
SHRINKING = dt.Builder.cart(pruner=dt.pruning.Shrinkage(None))
KINDS = ["plain", "weights", "copies", "bands", "groups"]


def sample(kind, task, effect, seed, rows=600):
    """The arguments of `build` for a table whose target depends on whether its first feature is positive."""
    random = np.random.default_rng(seed)
    X = random.integers(-1, 3, (rows, 3)) if kind == "bands" else random.normal(size=(rows, 3))
    y = effect * np.where(X[:, 0] > 0, 0.5, -0.5) + random.normal(size=rows)
    y = y if task == "regression" else y > 0
    if kind in ("copies", "groups"):
        source = random.integers(rows, size=2 * rows)
        X, y = X[source], y[source]
    if kind == "groups":
        return {"data": X + random.normal(0, 1e-3, X.shape), "target": y, "groups": source}
    return {"data": X, "target": y, "sample_weight": 100 * random.lognormal(size=rows) if kind == "weights" else None}


def predicted(tree, X):
    return tree.predict_proba(X)[:, 1] if tree.classes else tree.predict(X)


every_table = pytest.mark.parametrize(
    ("kind", "task"), [(kind, task) for kind in KINDS for task in ("classification", "regression")]
)


@every_table
@pytest.mark.parametrize("name", RECIPES)
def test_noise_gives_a_tiny_tree(name, kind, task):
    trees = (RECIPES[name].build(**sample(kind, task, 0, seed, 300)) for seed in range(3))
    assert np.median([tree.n_leaves for tree in trees]) <= 3


@every_table
def test_shrinkage_flattens_a_tree_of_noise(kind, task):
    table = sample(kind, task, 0, 0)
    assert predicted(SHRINKING.build(**table), table["data"]).std() < 0.2 * table["target"].std()


@every_table
def test_reduced_error_removes_most_of_a_tree_of_noise(kind, task):
    """It keeps every subtree that does better on one held-out part, and some do by chance."""
    table = sample(kind, task, 0, 0)
    pruned, whole = (dt.Builder.cart(pruner=pruner).build(**table) for pruner in ("reduced_error", None))
    assert pruned.n_leaves < 0.5 * whole.n_leaves


@every_table
@pytest.mark.parametrize("name", RECIPES)
def test_a_planted_effect_is_found(name, kind, task):
    tree, new = RECIPES[name].build(**sample(kind, task, 2, 0)), sample(kind, task, 2, 1)["data"]
    truth = np.where(new[:, 0] > 0, *((1, -1) if task == "regression" else (0.841, 0.159)))
    assert tree.root.feature == "x0"
    assert np.mean((predicted(tree, new) - truth) ** 2) < 0.2 * truth.var()


@pytest.mark.parametrize("kind", ["weights", "copies"])
def test_the_standard_error_of_a_path_is_the_spread_of_its_loss(kind):
    """For a single leaf, the loss is the mean square of the targets, whose spread over many tables is known."""
    tables = [sample(kind, "regression", 0, seed, 200) for seed in range(300)]
    spread = np.std([np.average(table["target"] ** 2, weights=table.get("sample_weight")) for table in tables])
    paths = (dt.pruning.CostComplexity(folds=3).path(dt.Builder.cart(max_depth=1), **table) for table in tables[:20])
    assert np.mean([path[0]["cv_error"] for path in paths]) == pytest.approx(spread, rel=0.2)


def test_a_path_with_a_time_is_on_the_scale_of_all_rows():
    table = sample("plain", "regression", 0, 0)
    path = dt.pruning.CostComplexity(folds=2).path(dt.Builder.cart(max_depth=1), **table, time=np.arange(600))
    assert path[0]["cv_loss"] == pytest.approx(1, abs=0.1)
