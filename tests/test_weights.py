"""Sample weights say how much a row matters; frequencies say how many observations it stands for."""

import numpy as np
import pytest

import dtframework as dt

PRESETS = ["default", "id3", "c45", "cart", "chaid", "ctree"]


def planted(rows=400, task="classification", seed=0):
    random = np.random.default_rng(seed)
    x, kind = random.normal(size=rows), random.choice(list("abcd"), rows)
    y = x + (kind == "a") + random.normal(size=rows)
    table = {"x": np.where(random.random(rows) < 0.1, np.nan, x), "kind": kind, "noise": random.normal(size=rows)}
    return table | {"y": y if task == "regression" else np.where(y > 1, "high", "low")}, random.lognormal(size=rows)


@pytest.mark.parametrize("scale", [1e-200, 1 / 365, 1000])
@pytest.mark.parametrize(
    ("preset", "task"),
    [*((name, "classification") for name in PRESETS), *((name, "regression") for name in PRESETS if name != "c45")],
)
def test_the_scale_of_weights_changes_nothing(preset, task, scale):
    table, weights = planted(task=task)
    builder = dt.Builder.preset(preset)
    assert builder.build(table, sample_weight=weights * scale) == builder.build(table, sample_weight=weights)


@pytest.mark.parametrize("preset", PRESETS)
def test_equal_weights_are_no_weights_but_for_the_weight_shown(preset):
    table, _ = planted(100)
    tree = dt.Builder.preset(preset).build(table, sample_weight=2.5)
    assert tree == dt.Builder.preset(preset).build(table)
    assert (tree.root.rows, tree.root.weight, sum(tree.root.counts)) == (100, 250, 100)


@pytest.mark.parametrize("preset", PRESETS)
def test_class_weights_are_sample_weights_by_class(preset):
    table, _ = planted()
    by_row = dt.Builder.preset(preset).build(table, sample_weight=np.where(table["y"] == "high", 4, 1))
    assert by_row == dt.Builder.preset(preset, class_weight={"high": 4}).build(table)


@pytest.mark.parametrize("missing", ["learned", "majority", "impute", "own_branch"])
def test_a_recipe_that_counts_nothing_predicts_as_if_weights_were_copies(missing):
    table, weights = planted()
    builder, weights = dt.Builder.id3(missing=missing, max_depth=4), np.ceil(weights)
    new = planted(seed=1)[0] | {"noise": np.full(400, np.nan)}
    weighted, copied = (builder.build(table, **{keyword: weights}) for keyword in ("sample_weight", "frequency"))
    assert np.allclose(weighted.predict_proba(new), copied.predict_proba(new))


def test_evidence_is_kishs_effective_size():
    table, weights = planted(task="regression")
    frequency = np.arange(400) % 3 + 1
    root = dt.Builder.id3(max_depth=0).build(table, sample_weight=weights, frequency=frequency).store.summary
    assert root.evidence[0] == pytest.approx((frequency @ weights) ** 2 / (frequency @ weights**2))
    assert (root.rows[0], root.weight[0]) == (frequency.sum(), pytest.approx(frequency @ weights))


@pytest.mark.parametrize("weighting", ["log-normal", "one heavy stratum", "a rare class times ten"])
def test_a_test_on_weighted_noise_keeps_its_level(weighting):
    false = 0
    for seed in range(100):
        random = np.random.default_rng(seed)
        x, y = random.integers(0, 2, 2000), random.random(2000) < (0.02 if "rare" in weighting else 0.5)
        heavy = y if "rare" in weighting else np.arange(2000) < 100
        weights = random.lognormal(size=2000) if weighting == "log-normal" else np.where(heavy, 10, 1)
        false += dt.Builder.chaid().build({"x": x}, y, sample_weight=weights).n_leaves > 1
    assert false <= 11  # Five are expected.


def test_weighted_trees_are_saved_whole(tmp_path):
    table, weights = planted()
    tree = dt.Builder.c45(class_weight={"high": 2}).build(table, sample_weight=weights)
    tree.save(tmp_path / "tree.json")
    loaded = dt.load(tmp_path / "tree.json")
    assert all(map(np.array_equal, loaded.store.summary, tree.store.summary))


def test_named_columns_are_no_features_and_not_the_target():
    table, weights = planted()
    table |= {"w": weights, "n": [2] * 400, "patient": np.arange(400) // 4, "day": range(400)}
    tree = dt.Builder().build(table, sample_weight="w", frequency="n", groups="patient", time="day")
    assert (tree.feature_names, tree.schema.targets, tree.root.rows) == (("x", "kind", "noise"), ("y",), 800)


def test_a_new_target_replaces_that_of_a_dataset_and_shares_its_features():
    table, weights = planted()
    builder = dt.Builder.id3(max_depth=2)
    dataset, residual = builder.dataset(table), table["noise"] + (table["y"] == "high")
    assert builder.dataset(dataset, residual, sample_weight=weights).values is dataset.values
    expected = builder.build(table, residual, sample_weight=weights, ignore="y")
    assert builder.build(dataset, residual, sample_weight=weights) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"frequency": [1, 0.5, 1]}, r"whole numbers.*0\.5 in row 1.*sample_weight"),
        ({"frequency": [1, -1, 1]}, "not negative"),
        ({"frequency": [1e300] * 3}, "more than can be counted"),
        ({"frequency": [1, 0, 0], "sample_weight": [0, 1, 1]}, "weight or a frequency of zero"),
        ({"groups": ["a", None, "b"]}, "groups, but is missing in 1 of 3 rows, first in row 1"),
        ({"groups": [1, 2]}, "groups has 2 values"),
        ({"groups": "patient"}, "'patient' for the groups"),
        ({"time": ["spring", "summer", "autumn"]}, "time needs numbers, dates"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(dt.DataError, match=message):
        dt.Builder().build({"x": [1, 2, 3], "y": list("aab")}, **options)


@pytest.mark.parametrize("scale", [1e200, 1e-200])
def test_class_weights_may_have_any_scale(scale):
    weights, penguins = {"Adelie": 1, "Chinstrap": 4, "Gentoo": 2}, dt.datasets.penguins()
    scaled = {label: scale * weight for label, weight in weights.items()}
    found, expected = (dt.Builder(class_weight=given).build(penguins, "species") for given in (scaled, weights))
    assert found == expected


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("gaps", "class_weight"), [(0, "balanced"), (0.3, None)])
def test_shares_of_spread_rows_are_the_same_to_the_last_digit_in_any_order_of_rows(gaps, class_weight, seed):
    random = np.random.default_rng(seed)
    X, frequency = random.normal(size=(600, 3)), random.integers(1, 5 if gaps else 2, 600)
    y = X[:, 0] + random.normal(size=600) > 0.5
    X[random.random(X.shape) < gaps] = np.nan
    builder = dt.Builder.c45(class_weight=class_weight, pruner="pessimistic" if gaps else None)
    first, second = (
        builder.build(X[rows], y[rows], frequency=frequency[rows]) for rows in (np.arange(600), random.permutation(600))
    )
    assert first.store.share.tolist() == second.store.share.tolist()


def test_class_and_sample_weights_whose_product_vanishes_are_refused_by_name():
    data, builder = {"x": range(6), "y": list("aabbab")}, dt.Builder(class_weight={"a": 1e-100})
    with pytest.raises(dt.DataError, match="class_weight times sample_weight"):
        builder.build(data, sample_weight=[1e-100, 1, 1, 1, 1, 1])
    assert builder.build(data, sample_weight=[1, 1, 1e-100, 1, 1, 1]).root.prediction == "b"
