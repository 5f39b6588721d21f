"""`from_sklearn` predicts exactly as the tree that it was given."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier

import dtframework as dt
from dtframework.sklearn import TreeClassifier, from_sklearn

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(300, 3)) * [1, 1e6, 1e-3]
GAPPY = np.where(RANDOM.random(X.shape) < 0.2, np.nan, X)
AMOUNT = np.abs(X[:, 0] + RANDOM.normal(size=300)) + 2 * np.isnan(GAPPY[:, 1])
LABEL = np.array(["low", "middle", "high"])[np.digitize(AMOUNT, [1, 2])]


def probes(model):
    """The training rows with gaps, and with values at, beside and half a float32 step from each threshold."""
    rows = [X, GAPPY]
    cut = np.isfinite(model.tree_.threshold) & (model.tree_.feature >= 0)
    feature, threshold = model.tree_.feature[cut], model.tree_.threshold[cut]
    reaching = model.decision_path(X).toarray().argmax(axis=0)[cut]
    near = threshold.astype(np.float32)
    for halfway in [threshold, *((near.astype(float) + np.nextafter(near, to)) / 2 for to in (-np.inf, np.inf))]:
        for value in (halfway, np.nextafter(halfway, np.inf), np.nextafter(halfway, -np.inf)):
            rows.append(X[reaching])
            rows[-1][np.arange(len(value)), feature] = value
    return np.concatenate(rows)


@pytest.mark.parametrize("features", [X, GAPPY], ids=["complete", "gaps"])
@pytest.mark.parametrize(
    ("model", "y"),
    [
        (DecisionTreeClassifier(), LABEL),
        (DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=20, class_weight="balanced"), LABEL),
        (DecisionTreeClassifier(ccp_alpha=0.005), AMOUNT > 1),
        (DecisionTreeClassifier(min_samples_split=1000), LABEL),
        (ExtraTreeClassifier(), LABEL),
        (DecisionTreeRegressor(), AMOUNT),
        (DecisionTreeRegressor(criterion="poisson", max_depth=4), AMOUNT),
        (DecisionTreeRegressor(max_depth=5), np.column_stack([AMOUNT, X[:, 0]])),
    ],
)
def test_predictions_are_exact(model, y, features, tmp_path):
    tree, rows = from_sklearn(model.set_params(random_state=0).fit(features, y)), probes(model)
    assert np.array_equal(tree.predict(rows), model.predict(rows))
    if tree.classes:
        assert tree.predict_proba(rows) == pytest.approx(model.predict_proba(rows), abs=1e-11)
    assert (tree.n_leaves, tree.depth) == (model.get_n_leaves(), model.get_depth())
    assert list(tree.feature_importances.values()) == pytest.approx(model.feature_importances_)
    tree.save(tmp_path / "tree.json")
    assert dt.load(tmp_path / "tree.json") == tree


def test_a_tie_that_only_rounding_breaks_goes_the_same_way():
    model = DecisionTreeClassifier().fit([[0]] * 3, [0, 1, 1], sample_weight=[0.3, 0.1, 0.2])
    assert from_sklearn(model).predict([0]) == model.predict([[0]])[0] == 1


def test_names_and_counts_carry_over():
    model = DecisionTreeClassifier().fit(pd.DataFrame({"age": [1, 2, 9]}), [0, 0, 1])
    assert (from_sklearn(model).root.feature, from_sklearn(model).root.counts) == ("age", (2, 1))
    assert from_sklearn(model, ["years"], class_names=["young", "old"]).predict({"years": 8}) == "old"


@pytest.mark.parametrize("options", [{"sample_weight": np.full(300, 2.5)}, {"class_weight": "balanced"}], ids=list)
def test_rows_and_counts_are_kept_apart_from_weights(options):
    model = DecisionTreeClassifier(max_depth=3, class_weight=options.get("class_weight"))
    tree = from_sklearn(model.fit(X, LABEL, sample_weight=options.get("sample_weight")))
    assert [node.counts for node in tree] == [node.counts for node in tree.refit(X, LABEL)]
    assert (tree.root.rows, tree.root.weight) == (300, pytest.approx(750 if "sample_weight" in options else 300))


@pytest.mark.parametrize(("kind", "y"), [(DecisionTreeClassifier, LABEL), (DecisionTreeRegressor, AMOUNT)])
def test_rows_and_weights_are_those_of_the_fit(kind, y):
    weights = np.random.default_rng(1).lognormal(size=300) / 100
    tree = from_sklearn(kind(max_depth=3).fit(X, y, sample_weight=weights))
    ours, refitted = tree.store.summary, tree.refit(X, y, sample_weight=weights).store.summary
    for name in ("rows", "weight", "weighted_counts", "value", "loss"):
        assert getattr(ours, name) == pytest.approx(getattr(refitted, name))


@pytest.mark.parametrize("class_weight", ["balanced", {True: 5}])
def test_class_weights_stay_out_of_the_observed_rates(class_weight):
    tree = from_sklearn(DecisionTreeClassifier(max_depth=3, class_weight=class_weight).fit(X, AMOUNT > 1))
    for name in ("rate", "low"):
        assert tree.node_table()[name] == pytest.approx(tree.node_table(X, AMOUNT > 1)[name])


def test_a_spread_is_shown_only_where_scikit_learn_kept_it():
    def text(criterion):
        return str(from_sklearn(DecisionTreeRegressor(criterion=criterion).fit([[0], [0]], [1, 7])))

    assert "sd" in text("squared_error")
    assert "sd" not in text("absolute_error")


def test_a_forests_tree_converts_but_the_forest_does_not():
    forest = RandomForestClassifier(2, random_state=0).fit(X, LABEL)
    member = forest.estimators_[0]
    assert np.array_equal(from_sklearn(member).predict(X), member.predict(X))
    with pytest.raises(dt.DataError, match="not a RandomForestClassifier"):
        from_sklearn(forest)


def test_our_own_estimator_gives_its_tree():
    model = TreeClassifier("id3", max_depth=1).fit(X, LABEL)
    assert from_sklearn(model) is model.tree_


def test_what_cannot_be_converted_says_why():
    with pytest.raises(NotFittedError):
        from_sklearn(DecisionTreeClassifier())
    with pytest.raises(dt.DataError, match="predicts 2 targets"):
        from_sklearn(DecisionTreeClassifier().fit([[0], [1]], [[0, 1], [1, 0]]))
    with pytest.raises(dt.DataError, match="2 names, but the tree was fitted on 1"):
        from_sklearn(DecisionTreeClassifier().fit([[0], [1]], [0, 1]), ["a", "b"])
