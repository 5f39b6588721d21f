import attrs
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import dtframework as dt
from tests.views.trees import full, grown, mixed, weather


@attrs.frozen
class Gap(dt.SplitCriterion):
    """A plugin whose output is not the target: the mean of target times a side column."""

    task = "regression"
    side_columns = ("sign",)

    def statistics(self, rows):
        signed = rows.target * rows.side["sign"]
        return np.column_stack([np.ones(len(signed)), signed, signed**2])

    def score(self, parent, children):
        return (children[..., 1] ** 2 / children[..., 0]).sum(axis=1) / parent[:, 0]

    def outputs(self, schema):
        return ("gap",)


@pytest.mark.parametrize("policy", ["learned", "fractional"])
def test_classification_scores_match_scikit_learn(policy):
    (frame, level), (rows, actual) = mixed(0, 200), mixed(1, 200, unseen=True)
    tree, actual = full(frame, level > 1, max_depth=3, missing=policy), actual > 1
    options = {"sample_weight": np.arange(200) % 3 + 1}
    scores, predicted, proba = tree.evaluate(rows, actual, **options), tree.predict(rows), tree.predict_proba(rows)
    expected = {
        "accuracy": metrics.accuracy_score(actual, predicted, **options),
        "balanced_accuracy": metrics.balanced_accuracy_score(actual, predicted, **options),
        "macro_f1": metrics.f1_score(actual, predicted, average="macro", **options),
        "log_loss": metrics.log_loss(actual, proba, **options),
        "brier": 2 * metrics.brier_score_loss(actual, proba[:, 1].clip(0, 1), **options),
        "auc": metrics.roc_auc_score(actual, proba[:, 1], **options),
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
    confusion = pd.DataFrame(scores.confusion).set_index("actual")
    assert confusion.to_numpy().tolist() == metrics.confusion_matrix(actual, predicted, **options).tolist()


def test_regression_scores_match_scikit_learn():
    tree, (rows, actual) = grown(0, "fractional", False, True), mixed(1)
    scores, predicted = tree.evaluate(rows, actual), tree.predict(rows)
    formulas = (metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score)
    assert [scores.rmse, scores.mae, scores.r2] == pytest.approx([f(actual, predicted) for f in formulas])


def test_a_class_that_training_never_saw_counts_as_an_error_and_cannot_be_refitted():
    tree, data = full({"x": [1, 2], "y": list("ab")}), {"x": [1, 2, 2, 2], "y": list("abbz")}
    assert tree.evaluate(data).accuracy == 0.75
    assert tree.node_table(data)["new_accuracy"] == [0.25, 1, pytest.approx(2 / 3)]
    with pytest.raises(dt.DataError, match="1 of 4 rows have a class"):
        tree.refit(data)


@pytest.mark.parametrize("regression", [False, True])
def test_the_training_rows_reproduce_the_tree_and_its_table(regression):
    tree, (frame, level) = grown(3, "fractional", True, regression), mixed(3)
    target = level + 0.5 if regression else level
    table = pd.DataFrame(tree.node_table(frame, target))
    new = [name for name in table if name.startswith("new_")]
    assert len(new) >= 3
    np.testing.assert_allclose(table[new], table[[name.removeprefix("new_") for name in new]], atol=1e-9)
    assert tree.refit(frame, target) == tree


def test_new_rows_without_a_target_are_counted():
    table = weather().node_table({"outlook": ["sunny", "foggy"], "humidity": ["high"] * 2, "windy": ["TRUE"] * 2})
    assert table["new_rows"] == [2, 0, 0, 1, 0, 0, 1, 0]
    assert table[6]["rule"] == "outlook = sunny and humidity = high"


def test_refit_keeps_the_routes_and_lets_an_empty_leaf_predict_as_its_parent():
    tree = full({"x": [1, 2, 2, 3], "y": [1.5, 5.5, 5.5, 9.5]})
    refitted, rows = tree.refit({"x": [1, 1, 3], "y": [10, 20, 30]}), {"x": [1, 2, 3, None]}
    assert refitted.apply(rows).tolist() == tree.apply(rows).tolist()
    empty = refitted.node(refitted.apply({"x": 2}))
    assert refitted.predict(rows).tolist()[:3] == [15, empty.parent.prediction, 30]
    assert (len(refitted.rules()), len(refitted.rules().fallbacks)) == (2, 1)


def test_a_plugin_tree_is_described_by_its_own_output_and_scored_by_its_own_loss():
    data = {"x": [1, 1, 2, 2], "sign": [1, -1, 1, -1], "y": [3.5, 1.5, 9.5, 1.5]}
    tree = full(data, "y", criterion=Gap())
    assert "x > 1.5 → gap = 4" in str(tree)
    assert tree.node_table(data)["new_value(gap)"] == [2.5, 1, 4]
    assert tree.evaluate(data).loss == pytest.approx((2 * 2.5**2 + 2 * 5.5**2) / 4)
    assert tree.refit(data) == tree
