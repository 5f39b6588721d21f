"""Poisson's exposure, and with it side columns that are features or are given apart."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_poisson_deviance

import dtframework as dt

RATES = dt.Builder(criterion="poisson:exposure=years")


def policies(rows=3000, seed=0):
    random = np.random.default_rng(seed)
    age = random.integers(18, 80, rows)
    years = random.uniform(0.1, 2, rows) * np.where(age > 60, 4, 1)  # The old claim more, but not more often.
    return pd.DataFrame({"age": age, "years": years, "claims": random.poisson(years * np.where(age < 25, 1.2, 0.3))})


def test_the_tree_finds_rates_not_counts_in_any_unit():
    data = policies()
    tree, by_day = RATES.build(data), RATES.build(data.assign(years=data["years"] * 365))
    assert by_day.root.split == tree.root.split
    assert (tree.feature_names, tree.n_leaves, tree.root.split.threshold) == (("age",), 2, 24.5)
    assert tree.predict({"age": [20, 70]}) == pytest.approx([1.2, 0.3], rel=0.1)
    assert by_day.predict(data) * 365 == pytest.approx(tree.predict(data), rel=1e-9)
    deviance = mean_poisson_deviance(data["claims"], tree.predict(data) * data["years"])
    assert tree.evaluate(data)["loss"] == pytest.approx(deviance / 2)


def test_it_splits_as_rates_weighted_by_exposure_do():
    data = policies(400)
    ours = dt.Builder.id3(criterion="poisson:exposure=years", max_depth=3).build(data)
    rates = dt.Builder.id3(criterion="poisson", max_depth=3)
    theirs = rates.build(data[["age"]], data["claims"] / data["years"], sample_weight=data["years"])
    assert ours.predict(data) == pytest.approx(theirs.predict(data))


def test_a_node_is_pure_where_rates_are_equal_and_not_where_counts_are():
    builder = dt.Builder.id3(criterion="poisson:exposure=years")
    assert builder.build({"x": [1, 2], "years": [1, 4], "claims": [2, 2]}).predict({"x": [1, 2]}).tolist() == [2, 0.5]
    assert builder.build({"x": [1, 2], "years": [0.1, 0.3], "claims": [1, 3]}).root.stop_reason == "pure"


@pytest.mark.parametrize(("bad", "message"), [(0, "is 0"), (-1, "is -1"), (None, "is missing"), ("long", "numbers")])
def test_a_bad_exposure_is_named_in_training_and_later(bad, message):
    data = {"age": [20, 70], "years": [1, bad], "claims": [1, 2]}
    for call in (RATES.build, RATES.build(policies(50)).refit):
        with pytest.raises(dt.DataError, match=f"'years'.*{message}"):
            call(data)


def test_the_exposure_can_stay_a_feature(tmp_path):
    data = policies()
    data["claims"] = np.random.default_rng(1).poisson(data["years"] * np.where(data["years"] < 1, 3, 0.3))
    builder = dt.Builder.cart(criterion="poisson:exposure=years,as_feature=true", pruner=None, max_depth=1)
    tree = builder.build(data)
    assert (tree.feature_names, tree.root.feature) == (("age", "years"), "years")
    tree.save(tmp_path / "tree.json")
    assert dt.load(tmp_path / "tree.json").refit(data) == tree == builder.grow(tree, data, at=0)
    assert builder.build(builder.dataset(data), data["claims"]).root.split == tree.root.split
    (scores,) = dt.compare([builder], data, "claims", folds=2).summary()
    assert scores["loss"] < 0.8 * tree.evaluate(data)["baseline_loss"]


def test_refit_and_evaluate_take_side_columns_apart():
    old, new = policies(), policies(seed=1)
    tree = RATES.build(old[["age"]].to_numpy(), old["claims"], feature_names=["age"], side={"years": old["years"]})
    assert tree.refit(new[["age"]].to_numpy(), new["claims"], side={"years": new["years"]}) == tree.refit(new)
    assert tree.evaluate(new[["age"]], new["claims"], side={"years": new["years"]}) == tree.evaluate(new)
    with pytest.raises(dt.DataError, match="needs the column 'years'"):
        tree.refit(new, side={"months": new["years"]})
