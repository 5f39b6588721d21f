import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats
from sklearn import metrics

import dtframework as dt
from tests.views.trees import full, grown, mixed

FIGURES = ["rate", "low", "high", "lift"]


def loans(seed, n=400):
    rng = np.random.default_rng(seed)
    x = rng.integers(0, 4, n)
    return pd.DataFrame({"x": x, "y": np.where(rng.random(n) < 0.05 + 0.12 * x, "bad", "good")})


def prices(seed, n=200):
    rng = np.random.default_rng(seed)
    x = rng.integers(0, 3, n)
    return pd.DataFrame({"x": x, "y": rng.lognormal(x / 2).round(2)})


def leaves(tree, table, data):
    """Each leaf's record, with the positions of the rows that reach it."""
    found = [(table[leaf.id], (tree.apply(data) == leaf.id).nonzero()[0]) for leaf in tree.leaves()]
    assert len(found) > 2
    return found


def numbers(table, names):
    return np.array([table[name] for name in names], float)


def wilson(rate, size):
    """The rates that a score test does not reject, as the roots of its quadratic."""
    pull = stats.norm.ppf(0.975) ** 2 / size
    return sorted(np.roots([1 + pull, -2 * rate - pull, rate**2]))


@pytest.mark.parametrize("options", [{}, {"class_weight": "balanced"}, {"costs": {("bad", "good"): 5}}])
@pytest.mark.parametrize("is_new", [False, True])
def test_rates_have_scipys_wilson_interval_whatever_the_class_weights(options, is_new):
    tree, data = full(loans(0), **options), loans(int(is_new))
    table, is_bad = tree.node_table(data if is_new else None), (data.y == "bad").to_numpy()
    for record, rows in leaves(tree, table, data):
        test = stats.binomtest(int(is_bad[rows].sum()), len(rows))
        expected = [test.statistic, *test.proportion_ci(method="wilson"), test.statistic / is_bad.mean()]
        assert [record[name] for name in FIGURES] == pytest.approx(expected)
    assert set(table["event"]) == {"bad"}


def test_the_event_is_the_rarer_class_unless_it_is_named():
    tree = full({"x": [1, 2, 3], "y": [0, 1, 1]}, class_weight={0: 10})
    assert tree.node_table()[0]["event"] == 0
    assert tree.node_table(event="1")[0]["rate"] == pytest.approx(2 / 3)
    assert "rate" not in full({"x": [1, 2, 3], "y": list("abc")}).node_table().columns
    with pytest.raises(dt.DataError, match="not among the classes: 0, 1"):
        tree.node_table(event="bad")
    with pytest.raises(dt.DataError, match="this is regression"):
        full(prices(0)).node_table(event=1)
    with pytest.raises(dt.DataError, match="needs the target"):
        tree.node_table({"x": [1]}, event=1)


def test_one_of_many_classes_is_counted_against_the_rest():
    tree = full({"x": [1, 2, 3], "y": list("abc")})
    root, *rest = tree.node_table({"x": [1] * 5, "y": list("abbcz")}, event="b")
    assert [root["low"], root["high"]] == pytest.approx(stats.binomtest(2, 5).proportion_ci(method="wilson"))
    assert [rest[-1][name] for name in FIGURES] == [None] * 4


@pytest.mark.parametrize("is_new", [False, True])
def test_weighted_rates_claim_neither_more_than_kishs_rows_nor_less_than_their_variance(is_new):
    data = loans(0)
    is_bad = (data.y == "bad").to_numpy()
    weight = np.random.default_rng(0).lognormal(size=len(data)) * np.where(is_bad & (data.x == 0), 5, 1)
    tree = dt.Builder.id3().build(data, sample_weight=weight)
    table = tree.node_table(data, sample_weight=weight, event="bad") if is_new else tree.node_table(event="bad")
    for record, rows in leaves(tree, table, data):
        w, rate = weight[rows], np.average(is_bad[rows], weights=weight[rows])
        variance = ((w * (is_bad[rows] - rate)) ** 2).sum() / w.sum() ** 2
        size = min(w.sum() ** 2 / (w @ w), rate * (1 - rate) / variance)
        assert [record[name] for name in FIGURES[:3]] == pytest.approx([rate, *wilson(rate, size)])


def test_class_weights_barely_move_the_interval_of_weighted_training_rows():
    data, weight = loans(0, 4000), np.random.default_rng(0).uniform(0.1, 3, 4000)
    tree = dt.Builder.id3(class_weight="balanced").build(data, sample_weight=weight)
    stored, counted = (numbers(t, FIGURES) for t in (tree.node_table(), tree.node_table(data, sample_weight=weight)))
    np.testing.assert_allclose(stored[0], counted[0])
    np.testing.assert_allclose(stored[2] - stored[1], counted[2] - counted[1], rtol=0.03)


def test_means_have_scipys_interval_and_numpys_quantiles():
    tree, data = full(prices(0)), prices(1)
    for record, rows in leaves(tree, tree.node_table(data), data):
        y = data.y.to_numpy()[rows]
        expected = [y.mean(), *stats.ttest_1samp(y, 0).confidence_interval(), y.mean() / data.y.mean()]
        expected += list(np.quantile(y, [0.1, 0.25, 0.5, 0.75, 0.9], method="averaged_inverted_cdf"))
        names = ["mean", "low", "high", "lift", "q10", "q25", "median", "q75", "q90"]
        assert [record[name] for name in names] == pytest.approx(expected)
    names = ["mean", "low", "high", "lift"]
    np.testing.assert_allclose(numbers(tree.node_table(), names), numbers(tree.node_table(prices(0)), names))


def test_a_tree_of_medians_is_set_beside_new_medians():
    table = full(prices(0), criterion="absolute_error").node_table(prices(1))
    assert table["new_value"] == pytest.approx(table["median"])


def test_weighted_quantiles_follow_spread_rows():
    tree, (frame, level) = grown(0, "fractional", False, True), mixed(1)
    rng = np.random.default_rng(0)
    y, weight = level + rng.random(len(level)), rng.lognormal(size=len(level))
    table = tree.node_table(frame, y, sample_weight=weight)
    for rule in tree.rules():
        w = weight * rule.share(frame)
        expected = np.quantile(y, [0.25, 0.5], weights=w, method="inverted_cdf") if w.any() else [None, None]
        assert [table[rule.node][name] for name in ("q25", "median")] == list(expected)


def test_one_heavy_outlier_widens_the_interval_of_a_mean():
    y, weight = np.append(np.arange(99) % 2, 100.0), np.append(np.ones(99), 5)
    root = full(prices(0)).node_table({"x": [0] * 100, "y": y}, sample_weight=weight)[0]
    error = np.linalg.norm(weight * (y - root["mean"])) / weight.sum()
    assert root["high"] - root["mean"] > 1.96 * error


def test_a_single_row_has_no_interval_and_means_of_both_signs_no_lift():
    table = full({"x": [0, 1, 1], "y": [-1.5, 2.5, 3.5]}).node_table()
    assert (table[1]["mean"], table[1]["low"], table["lift"]) == (-1.5, None, [None] * 3)


@pytest.mark.parametrize(
    ("make", "view"),
    [
        (prices, lambda tree, *data, **sizes: tree.node_table(*data, **sizes)),
        (loans, lambda tree, *data, **sizes: tree.node_table(*data, **sizes)),
        (loans, lambda tree, *data, **sizes: tree.cumulative_gains(*data, **sizes)),
        (loans, lambda tree, *data, **sizes: tree.calibration(*data, **sizes, bins=3)),
        (loans, lambda tree, *data, **sizes: [tree.evaluate(*data, **sizes, costs={("bad", "good"): 3})]),
        (loans, lambda tree, *data, **sizes: [found := tree.drift(*data, **sizes), *found.details]),
    ],
)
def test_frequencies_are_copies_and_the_scale_of_weights_never_matters(make, view):
    tree, data = full(make(0)), make(1)
    count, weight = np.arange(len(data)) % 4, 1 + np.arange(len(data)) % 3

    def figures(rows, **sizes):
        return pd.DataFrame(view(tree, rows, **sizes)).drop(columns=["weight", "new_weight"], errors="ignore")

    expected = figures(data.loc[data.index.repeat(count)], sample_weight=weight.repeat(count))
    for scale in (1e-60, 0.1, 1e7):
        pd.testing.assert_frame_equal(figures(data, frequency=count, sample_weight=weight * scale), expected)
    pd.testing.assert_frame_equal(figures(data, sample_weight=100), figures(data))


def test_ks_is_scipys_and_under_weights_the_widest_gap_in_the_roc_curve():
    tree, data, weight = full(loans(0)), loans(1), np.arange(400) % 5 + 0.5
    chance, is_bad = tree.predict_proba(data)[:, 0], data.y == "bad"
    assert tree.evaluate(data).ks == pytest.approx(stats.ks_2samp(chance[is_bad], chance[~is_bad]).statistic)
    false, true, _ = metrics.roc_curve(is_bad, chance, sample_weight=weight)
    assert tree.evaluate(data, sample_weight=weight).ks == pytest.approx(np.abs(true - false).max())
    assert "ks" not in tree.evaluate(data[is_bad])


def test_any_tree_can_be_priced_beside_the_cheapest_constant():
    costs, data = {("bad", "good"): 5}, loans(1)
    plain, wary = full(loans(0)), full(loans(0), costs=costs)
    for tree in (plain, wary):
        scores, confusion = tree.evaluate(data, costs=costs), metrics.confusion_matrix(data.y, tree.predict(data))
        assert scores.cost == pytest.approx((5 * confusion[0, 1] + confusion[1, 0]) / 400)
        assert scores.baseline_cost == pytest.approx((data.y == "good").mean())
    assert wary.evaluate(data).cost < plain.evaluate(data, costs=costs).cost
    assert plain.evaluate(data, costs=costs).baseline_accuracy == plain.evaluate(data).baseline_accuracy
    assert "cost" not in plain.evaluate(data)


def test_compare_prices_every_builder_alike():
    builders = {"plain": dt.Builder.id3(), "wary": dt.Builder.id3(costs={("bad", "good"): 5})}
    for costs, price in [(None, 5), ({("bad", "good"): 2}, 2)]:
        result = dt.compare(builders, loans(0), folds=3, costs=costs)
        for record in result.summary():
            held = pd.DataFrame(result.predictions(record["builder"]))
            confusion = metrics.confusion_matrix(held.actual, held.predicted)
            assert record["cost"] == pytest.approx((price * confusion[0, 1] + confusion[1, 0]) / 400)
            assert record["ks"] == pytest.approx(stats.ks_2samp(*(p for _, p in held.groupby("actual")["P(bad)"]))[0])
    assert "cost" not in dt.compare("id3", loans(0), folds=2).columns


def test_explanations_rules_tables_and_pictures_agree_on_what_is_observed_and_what_is_weighted(tmp_path):
    data = {"x": [0, 0, 1, 1], "y": ["bad", "good"] * 2, "n": [44, 56, 10, 190]}
    tree = dt.Builder.id3(class_weight={"bad": 2}).build(data, "y", frequency="n")
    why, rule = str(tree.explain({"x": 0})), str(tree.rules()[0])
    tree.save(tmp_path / "tree.dot")
    assert why.startswith("y = bad (weighted probability 61%)")
    for text in (why, rule, (tmp_path / "tree.dot").read_text("utf-8")):
        assert "bad 44%" in text
        assert re.search("weighted probability[a-z ]* 61%", text)
    for record in (tree.rules().table()[0], tree.node_table()[1]):
        assert (record["rate"], record["weighted_probability(bad)"]) == pytest.approx((0.44, 88 / 144))
    assert "weighted probability" in tree.calibration(data, frequency="n").plot(ax=Figure().gca()).gca().get_xlabel()


def test_rules_say_where_costs_decide():
    tree = dt.Builder.id3(costs={("bad", "good"): 5}).build(loans(0))
    by_costs = [rule.prediction == "bad" and rule.confidence < 0.5 for rule in tree.rules()]
    assert ["cheapest" in str(rule) for rule in tree.rules()] == by_costs
    assert set(by_costs) == {False, True}
