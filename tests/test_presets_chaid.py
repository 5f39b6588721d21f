import numpy as np
import pandas as pd
import pytest
from scipy import stats

import dtframework as dt


def table(counts, name="x"):
    """A frame with `counts[category][class]` rows of each kind."""
    rows = [
        (category, f"c{label}") for category, row in counts.items() for label, n in enumerate(row) for _ in range(n)
    ]
    return pd.DataFrame(rows, columns=[name, "y"])


def test_the_score_is_the_p_value_of_the_merged_table():
    tree = dt.Builder.chaid().build(table({"a": [30, 10], "b": [5, 35], "c": [29, 11], "d": [18, 22]}))
    assert tree.root.split.categories == {"a": 0, "b": 1, "c": 0, "d": 2}
    expected = stats.chi2_contingency([[59, 21], [5, 35], [18, 22]]).pvalue
    assert np.exp(-tree.root.score) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(("shift", "scale"), [(0, 1), (1e9, 1), (0, 1e-9)])
def test_regression_uses_the_f_test_at_any_scale(shift, scale):
    noise = np.tile([-1.0, 0, 1, 2, -2], 12)
    y = noise + np.repeat([0, 3, 0], 20)
    tree = dt.Builder.chaid().build({"x": np.repeat(list("abc"), 20), "y": y * scale + shift}, task="regression")
    assert tree.root.split.categories == {"a": 0, "b": 1, "c": 0}
    assert -tree.root.score == pytest.approx(np.log(stats.f_oneway(np.r_[y[:20], y[40:]], y[20:40]).pvalue))


def test_the_adjustment_can_prefer_the_feature_with_the_larger_p_value():
    y = np.repeat(["n", "y"], 60)
    many = np.r_[np.resize(list("abcd"), 44), np.resize(list("efgh"), 60), np.resize(list("abcd"), 16)]
    frame = pd.DataFrame({"many": many, "two": np.repeat(list("pqp"), [42, 60, 18]), "y": y})
    alone = {name: dt.Builder.chaid().build(frame[[name, "y"]]).root.score for name in ("many", "two")}
    assert alone["two"] < alone["many"] < alone["two"] + np.log(127)
    assert dt.Builder.chaid().build(frame).root.feature == "two"


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_p_values_that_underflow_still_rank(task):
    random = np.random.default_rng(0)
    y = random.integers(2, size=20_000)
    data = {name: y ^ (random.random(len(y)) < noise) for name, noise in [("good", 0.1), ("better", 0.09)]}
    tree = dt.Builder.chaid(max_depth=1).build(data, y, task=task)
    assert tree.root.feature == "better"
    assert 745 < tree.root.score < np.inf


def test_being_missing_can_be_the_split():
    tree = dt.Builder.chaid().build({"x": [1.0] * 10 + [None] * 10, "y": list("A" * 10 + "B" * 10)})
    assert tree.predict({"x": [1, None]}).tolist() == ["A", "B"]


def test_a_rare_outcome_gets_leaves_large_enough_to_beat_a_constant():
    random = np.random.default_rng(0)
    X = random.poisson(0.7, (25_000, 30))
    y = random.random(len(X)) < 0.02 + 0.04 * X[:, 0]
    builders = dt.Builder.chaid(max_depth=0), dt.Builder.chaid(), dt.Builder.chaid(stopping="significance")
    constant, preset, unlimited = (builder.build(X[:5000], y[:5000]) for builder in builders)
    assert min(leaf.rows for leaf in preset.leaves()) * y[:5000].mean() >= 20
    losses = [tree.evaluate(X[5000:], y[5000:])["log_loss"] for tree in (preset, constant, unlimited)]
    assert losses == sorted(losses)


def test_an_id_column_is_not_split():
    y = np.random.default_rng(0).integers(2, size=5000)
    assert dt.Builder.chaid().build({"id": [f"r{row}" for row in range(5000)]}, y).n_leaves == 1


@pytest.mark.parametrize("target", ["species", "body_mass_g"])
def test_weights_are_copies_and_row_order_does_not_matter(target):
    frame = pd.DataFrame(dt.datasets.penguins()).dropna(subset=target)
    random = np.random.default_rng(0)
    weights = random.integers(1, 4, len(frame))
    copies = frame.iloc[random.permutation(np.arange(len(frame)).repeat(weights))]
    builder = dt.Builder.chaid()
    assert builder.build(frame, target, frequency=weights) == builder.build(copies, target)
