import numpy as np
import pandas as pd
import pytest
from scipy import stats

import dtframework as dt
from tests.views.test_rates import loans, prices
from tests.views.trees import SIZES, full, grown, mixed, weather


@pytest.mark.parametrize(("make", "options"), [(loans, {}), (loans, {"class_weight": "balanced"}), (prices, {})])
def test_psi_is_the_sum_of_both_relative_entropies(make, options):
    old, new = make(0), make(1)[["x"]]
    old_weight, new_weight = np.arange(len(old)) % 3 + 1, 1.0 + new.x
    tree = dt.Builder.id3(**options).build(old, sample_weight=old_weight)
    before, after = np.bincount(old.x, old_weight), np.bincount(new.x, new_weight)
    found = tree.drift(new, sample_weight=new_weight)
    assert found["psi"] == pytest.approx(stats.entropy(before, after) + stats.entropy(after, before))
    assert found.details["new_share"] == pytest.approx(after / after.sum())
    assert found.details["new_rows"] == np.bincount(new.x).tolist()
    assert sum(found.details["psi"]) == pytest.approx(found.psi)


@pytest.mark.parametrize("policy", ["fractional", "surrogate"])
def test_the_training_rows_have_not_drifted(policy):
    tree = grown(3, policy, True, False)
    found = tree.drift(mixed(3)[0])
    assert (found.psi, found.unseen_rows, len(found.details)) == (pytest.approx(0), 0, tree.n_leaves)


def test_chance_psi_is_the_mean_psi_of_samples_from_the_same_rows():
    rng, x = np.random.default_rng(0), np.arange(8)
    tree = dt.Builder.id3().build({"x": x, "y": x + 0.5}, frequency=10**6)
    found = [tree.drift({"x": rng.integers(0, 8, 500)}, sample_weight=rng.uniform(0, 1, 500)) for _ in range(100)]
    assert np.mean([f.psi for f in found]) == pytest.approx(np.mean([f.chance_psi for f in found]), rel=0.15)


def test_an_empty_leaf_counts_as_half_a_row_unless_none_was_expected():
    tree = dt.Builder.id3().build({"x": list("abc"), "y": list("pqr")}, frequency=[600, 399, 1])
    terms = tree.drift({"x": ["a"] * 20}).details["psi"]
    assert terms == pytest.approx([0.4 * np.log(1 / 0.6), (0.399 - 0.025) * np.log(0.399 / 0.025), 0])


def test_unseen_categories_are_counted_and_their_rows_make_a_group_of_their_own():
    new = {"outlook": ["foggy", "foggy", "Sunny", None, "hail"], "temp": ["icy"] * 4 + ["hot"]}
    found = weather().drift(new | {"humidity": ["high"] * 5, "windy": ["TRUE"] * 5}, frequency=[2, 1, 1, 1, 0])
    assert found.unseen == [
        {"feature": "outlook", "category": "foggy", "rows": 3, "share": pytest.approx(0.6), "tested": True},
        {"feature": "temp", "category": "icy", "rows": 5, "share": pytest.approx(1), "tested": False},
    ]
    assert found["unseen_rows"] == 3
    assert [found.details[-1][name] for name in ("id", "rows", "new_rows", "rule")] == [0, 0, 3, "outlook is unseen"]
    assert "foggy" in str(found)


def test_a_new_ordered_category_is_unseen_and_not_just_missing():
    tree = full(pd.DataFrame({"size": pd.Categorical(SIZES, SIZES, ordered=True), "y": list("aabb")}))
    assert tree.drift({"size": ["S", "XXL", None]}).unseen["category"] == ["XXL"]


def test_no_rows_are_refused():
    with pytest.raises(dt.DataError, match="no rows"):
        full(loans(0)).drift(loans(0)[:0])
