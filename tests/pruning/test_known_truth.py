"""Every recipe that validates finds nothing in noise, and finds an effect that was planted."""

import numpy as np
import pytest

import dtframework as dt

RECIPES = {
    "default": dt.Builder(),
    "default, small": dt.Builder(max_leaves=8),
    "cart": dt.Builder.cart(),
    "one standard error": dt.Builder.cart(pruner="cost_complexity:rule=1se"),
    "reduced error": dt.Builder.cart(pruner="reduced_error"),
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


def related_noise(kind, seed, rows=300):
    """The arguments of `build` for noise in 20 groups of like rows, or in smooth series, or in neither."""
    random = np.random.default_rng(seed)
    table, group = random.normal(size=(rows + 19, 4)), np.arange(rows) % 20
    if kind == "time":
        table = np.lib.stride_tricks.sliding_window_view(table, 20, axis=0).mean(axis=2)
    elif kind == "groups":
        table = table[group] + random.normal(0, 0.2, (rows, 4))
    y = table[:, 3] > np.median(table[:, 3]) if seed % 2 else table[:, 3]
    return {"data": table[:, :3], "target": y} | {"time": {"time": np.arange(rows)}, "groups": {"groups": group}}.get(
        kind, {}
    )


@pytest.mark.parametrize("kind", ["plain", "groups", "time"])
@pytest.mark.parametrize("name", ["default", "cart", "reduced error"])
def test_luck_never_buys_a_large_tree(name, kind):
    assert max(RECIPES[name].build(**related_noise(kind, seed)).n_leaves for seed in range(12)) <= 5


@every_table
def test_reduced_error_finds_a_planted_effect(kind, task):
    """Once the effect is clear it keeps every subtree that does better on its held-out rows, and some do by chance."""
    tree = RECIPES["reduced error"].build(**sample(kind, task, 2, 0))
    assert tree.root.feature == "x0"


@every_table
@pytest.mark.parametrize("name", [name for name in RECIPES if name != "reduced error"])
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
