"""The estimators follow scikit-learn's rules, and keep what Builder can do."""

import dataclasses
import pickle

import attrs
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.datasets import load_iris, make_moons
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

import dtframework as dt
from dtframework.sklearn import TreeClassifier, TreeRegressor

IRIS = load_iris(return_X_y=True)
MOONS = make_moons(300, noise=0.2, random_state=0)


@attrs.frozen
class Tsallis(dt.ImpurityCriterion):
    q: float = 2.0

    def impurity(self, counts):
        p = counts / counts.sum(axis=-1, keepdims=True)
        return (1 - (p**self.q).sum(axis=-1)) / (self.q - 1)


@attrs.frozen
class Signed(dt.criteria.Variance):
    """The variance of the target times a side column."""

    centred = False
    side_columns = ("sign",)

    def statistics(self, rows):
        return np.vander(rows.target * rows.side["sign"], 3, increasing=True)


@pytest.fixture(scope="module")
def penguins():
    frame = pd.DataFrame(dt.data.as_table(dt.datasets.penguins()).to_dict())
    return frame.drop(columns="species"), frame["species"]


WEIGHTS_AS_COPIES = dict.fromkeys(
    ["check_sample_weight_equivalence_on_dense_data", "check_sample_weight_equivalence_on_sparse_data"],
    "A row of weight 3 is one observation, so it is less evidence than three rows when pruning or counting rows.",
)


@pytest.mark.parametrize(
    ("estimator", "expected"),
    [(TreeClassifier(), WEIGHTS_AS_COPIES), (TreeRegressor(), {}), (TreeClassifier("id3"), {})],
    ids=["classifier", "regressor", "unpruned"],
)
def test_scikit_learns_own_checks_pass_but_for_those_declared(estimator, expected):
    results = check_estimator(estimator, on_skip=None, expected_failed_checks=expected)
    assert sum(result["status"] == "passed" for result in results) > 50
    assert {result["check_name"] for result in results if result["status"] == "xfail"} == set(expected)


@pytest.mark.parametrize("preset", ["default", "id3", "c45", "cart", "chaid", "ctree"])
def test_a_frame_with_text_and_gaps_gives_the_builders_tree(penguins, preset):
    model, tree = TreeClassifier(preset).fit(*penguins), dt.Builder.preset(preset).build(*penguins)
    assert model.tree_ == tree
    assert model.tree_.recipe == tree.recipe


def test_none_turns_pruning_off_while_the_default_leaves_it_to_the_preset():
    assert TreeClassifier("cart", pruner=None, stopping=None).fit(*MOONS).score(*MOONS) == 1
    assert TreeClassifier("cart").fit(*MOONS).score(*MOONS) < 1


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_columns_are_matched_by_name(library):
    model = TreeClassifier("id3").fit(library({"size": [1, 1, 1], "kind": ["a", "b", None]}), [7, 8, 9])
    assert model.feature_names_in_.tolist() == ["size", "kind"]
    assert model.feature_importances_.tolist() == [0, 1]
    assert model.predict(library({"extra": [0, 0], "kind": [None, "b"], "size": [1, 1]})).tolist() == [9, 8]
    with pytest.raises(dt.DataError, match="no column 'kind'"):
        model.predict(library({"size": [1], "other": ["a"]}))


@pytest.mark.parametrize(
    "pair",
    [(20240103, 20240104), (1e-9, 3e-9), (1.0, np.nextafter(1, 2)), (1, np.inf), (-1e308, 1e308), (1, np.nan)],
    ids=str,
)
@pytest.mark.parametrize("container", [list, np.array, pd.DataFrame])
def test_hard_numbers_are_separated(pair, container):
    X = container([[value] for value in pair] * 10)
    assert TreeClassifier().fit(X, ["A", "B"] * 10).predict(X).tolist() == ["A", "B"] * 10


@pytest.mark.parametrize(
    "labels", [[True, False], [3, 1], ["날씨", "NA"], np.array([2, 1], np.uint8), [2.0, 1.0]], ids=str
)
def test_labels_keep_their_type(labels):
    found = TreeClassifier("id3").fit([[0], [1]], labels).predict([[0], [1]])
    assert list(map(repr, found.tolist())) == list(map(repr, np.asarray(labels).tolist()))
    assert not isinstance(labels, np.ndarray) or found.dtype == labels.dtype


def test_labels_that_are_also_column_names_stay_labels():
    frame = pd.DataFrame({"a": [0, 1], "b": [0, 0], "c": [0, 0]})
    assert TreeClassifier("id3").fit(frame, ["b", "a"]).predict(frame).tolist() == ["b", "a"]


def test_names_that_are_not_text_work():
    frame = pd.DataFrame({7: [0, 1], "b": [0, 0]})
    model = TreeClassifier("id3").fit(frame, [0, 1])
    assert model.predict(frame[["b", 7]]).tolist() == [0, 1]
    assert not hasattr(model, "feature_names_in_")


@pytest.mark.parametrize("y", [["a", None, "b"], ["a", np.nan, "b"], [1, np.nan, 2]])
def test_a_missing_target_is_counted_and_located(y):
    with pytest.raises(dt.DataError, match="missing in 1 row, first in row 1"):
        TreeClassifier().fit([[0], [1], [2]], y)


def test_a_weighted_class_may_be_absent_from_a_fold_but_a_mistyped_one_is_refused():
    model = TreeClassifier("id3", class_weight={"a": 1, "b": 3, "rare": 9})
    assert model.fit([[0], [0]], ["a", "b"]).predict_proba([[0]]).tolist() == [[0.25, 0.75]]
    with pytest.raises(dt.DataError, match="'B', which is not among the classes"):
        TreeClassifier(class_weight={"B": 3}).fit([[0], [0]], ["a", "b"])


def test_scikit_learns_names_for_criteria_work():
    assert TreeRegressor("id3", criterion="squared_error").fit([[0], [1]], [1, 5]).tree_.root.score == 4
    assert TreeClassifier("id3", criterion="log_loss").fit([[0], [1]], [1, 5]).tree_.root.score == 1


def test_a_class_whose_rows_weigh_nothing_keeps_its_column():
    model = TreeClassifier("id3").fit([[0], [1], [2]], ["a", "b", "c"], sample_weight=[1, 0, 1])
    assert model.classes_.tolist() == ["a", "b", "c"]
    assert model.predict_proba([[2]]).tolist() == [[0, 0, 1]]


@pytest.mark.parametrize(
    "limits", [{"min_samples_leaf": 0.1}, {"min_weight_fraction_leaf": 0.1, "class_weight": {0: 3, 1: 1}}], ids=str
)
def test_fractional_leaf_sizes_mean_what_they_do_in_scikit_learn(limits):
    ours = TreeClassifier("cart", pruner=None, stopping=None, max_depth=2, **limits).fit(*MOONS)
    theirs = DecisionTreeClassifier(max_depth=2, **limits).fit(*MOONS)
    assert ours.predict_proba(MOONS[0]) == pytest.approx(theirs.predict_proba(MOONS[0]))


@pytest.mark.parametrize("criterion", [Tsallis(), "tsallis_in_a_test", "tsallis_in_a_test:q=9"], ids=str)
def test_a_grid_search_tunes_a_criterions_parameter(criterion, monkeypatch):
    monkeypatch.setattr(dt.registry.strategies, "_registered", {})
    dt.register("tsallis_in_a_test", Tsallis)
    pipeline = make_pipeline(StandardScaler(), TreeClassifier("id3", criterion=criterion, max_depth=3))
    search = GridSearchCV(pipeline, {"treeclassifier__criterion__q": [0.1, 5]}, cv=2, error_score="raise").fit(*MOONS)
    direct = [
        cross_val_score(TreeClassifier("id3", criterion=Tsallis(q), max_depth=3), *MOONS, cv=2).mean() for q in (0.1, 5)
    ]
    assert search.cv_results_["mean_test_score"] == pytest.approx(direct)
    assert direct[0] != direct[1]
    assert pipeline[-1].criterion is criterion


def test_nested_parameters_reach_every_sort_of_strategy():
    @dataclasses.dataclass(frozen=True)
    class Deep(dt.StoppingRule):
        limit: int

    class Plain(dt.StoppingRule):
        def __init__(self, limit):
            self.limit = limit

    for rule in (Deep(1), Plain(1), "max_depth", [dt.stopping.MaxDepth(1)]):
        assert clone(TreeClassifier(stopping=rule).set_params(stopping__limit=4)).get_params()["stopping__limit"] == 4
        assert getattr(rule, "limit", 1) == 1
    assert TreeClassifier().set_params(criterion__q=3, criterion=Tsallis()).criterion == Tsallis(3)
    assert TreeClassifier("cart").set_params(categorical_splitter__exhaustive=4).categorical_splitter.exhaustive == 4
    with pytest.raises(dt.StrategyError, match="no parameter 'p', only: q"):
        TreeClassifier(criterion=Tsallis()).set_params(criterion__p=1)


def test_cross_validation_runs_in_other_processes(penguins):
    model = TreeClassifier("c45")
    assert (cross_val_score(model, *penguins, cv=2, n_jobs=2) == cross_val_score(model, *penguins, cv=2)).all()


@pytest.mark.parametrize(("ensemble", "depth"), [(BaggingClassifier, None), (AdaBoostClassifier, 1)])
def test_a_custom_criterion_gets_forests_and_boosting(ensemble, depth):
    X, y = make_moons(1000, noise=0.2, random_state=1)
    stump = TreeClassifier("id3", criterion=Tsallis(1.5), max_depth=1).fit(*MOONS)
    model = ensemble(clone(stump).set_params(max_depth=depth), n_estimators=20, random_state=0).fit(*MOONS)
    assert model.score(X, y) > 0.93 > stump.score(X, y)


def test_boosted_stumps_equal_scikit_learns():
    ours, theirs = (
        AdaBoostClassifier(stump, n_estimators=10).fit(*MOONS)
        for stump in (TreeClassifier("id3", criterion="gini", max_depth=1), DecisionTreeClassifier(max_depth=1))
    )
    assert ours.estimator_errors_ == pytest.approx(theirs.estimator_errors_)


def test_bagging_takes_text_and_gaps(penguins):
    forest = BaggingClassifier(TreeClassifier("id3", max_features="sqrt"), n_estimators=5, random_state=0)
    assert forest.fit(*penguins).score(*penguins) > 0.98


def test_side_columns_come_as_keywords_as_a_table_or_inside_x():
    x, sign, y = np.arange(12.0)[:, None] % 4, np.tile([1, 1, -1, -1], 3), np.full(12, 2.0) + np.arange(12) // 4
    model, frame = TreeRegressor("id3", criterion=Signed(), max_depth=1), pd.DataFrame({"sign": sign, "x": x[:, 0]})
    for given in ({"sign": sign}, {"side": frame[["sign"]]}):
        assert model.fit(x, y, **given).predict([[0], [3]]).tolist() == [3, -3]
        folds = cross_validate(model, x, y, cv=3, params=given, return_estimator=True, error_score="raise")
        assert folds["estimator"][0].predict([[3]]) == -3.5
    with config_context(enable_metadata_routing=True):
        routed = make_pipeline(StandardScaler(), clone(model).set_fit_request(side=True))
        assert routed.fit(x, y, side=frame[["sign"]]).predict([[3]]) == -3
    model.fit(frame, y)
    assert model.predict(frame[["x"]][3:4]) == model.predict(np.array([[1, 3]])) == -3
    assert model.feature_importances_.tolist() == [0, 1]
    with pytest.raises(dt.DataError, match=r"'sing', which is not a side column.*'sign'"):
        model.fit(x, y, sing=sign)


@pytest.mark.parametrize("keyword", ["sample_weight", "frequency", "groups", "time"])
def test_fit_takes_how_rows_were_sampled_as_values_or_a_column(keyword):
    seen, values = [], np.arange(300) % 7 + 1

    class Watcher(dt.Pruner):
        def simplify(self, tree, training):
            seen.append(getattr(training.data, keyword) + (keyword in ("groups", "time")))  # Ranks start at 0.
            return tree

    model, frame = TreeClassifier("id3", pruner=Watcher()), pd.DataFrame(MOONS[0], columns=["a", "b"])
    tree = model.fit(frame, MOONS[1], **{keyword: values}).tree_
    assert model.fit(frame.assign(column=values), MOONS[1], **{keyword: "column"}).tree_ == tree
    assert np.array_equal(seen, [values, values])
    assert model.feature_importances_[2] == 0


def test_a_search_routes_groups_to_its_splitter_and_to_the_tree():
    seen, groups = [], np.arange(300) // 5

    class Watcher(dt.Pruner):
        def simplify(self, tree, training):
            data = training.data
            seen.append((set(np.bincount(data.groups)), data.time is not None, tree.root.weight / len(data)))
            return tree

    with config_context(enable_metadata_routing=True):
        tree = TreeClassifier("id3", pruner=Watcher()).set_fit_request(sample_weight=True)
        steps = StandardScaler().set_fit_request(sample_weight=False), tree.set_score_request(sample_weight=True)
        search = GridSearchCV(make_pipeline(*steps), {"treeclassifier__max_depth": [2]}, cv=GroupKFold(2))
        search.fit(*MOONS, groups=groups, time=np.arange(300), frequency=np.full(300, 2), sample_weight=np.full(300, 3))
    assert seen == [({5}, True, 6)] * 3


@pytest.mark.parametrize("ensemble", [BaggingClassifier, AdaBoostClassifier])
def test_an_ensembles_weights_do_not_make_default_trees_fit_the_noise(ensemble):
    (X, y), new = (make_moons(rows, noise=0.6, random_state=rows) for rows in (600, 5000))
    model = ensemble(TreeClassifier(), n_estimators=30, random_state=0).fit(X, y)
    assert np.mean([member.get_n_leaves() for member in model.estimators_]) < 15
    assert model.score(*new) > TreeClassifier().fit(X, y).score(*new) - 0.01


@pytest.mark.parametrize("kind", [TreeClassifier, TreeRegressor])
def test_max_leaves_gives_the_builders_small_tree(kind):
    model = kind(max_leaves=3).fit(*MOONS)
    assert model.tree_ == dt.Builder(max_leaves=3).build(*MOONS, task=model.tree_.task)
    assert model.get_n_leaves() == 3 < kind().fit(*MOONS).get_n_leaves()


def test_sparse_input_is_taken_up_to_a_limit():
    X, y = [["a"], ["b"], ["c"]] * 3, [0, 1, 2] * 3
    assert make_pipeline(OneHotEncoder(), TreeClassifier("id3")).fit(X, y).score(X, y) == 1
    with pytest.raises(dt.DataError, match="250,000,000 cells"):
        TreeClassifier().fit(sparse.csr_array((9, 10**8)), y)


def test_the_seed_decides_the_features_and_global_state_is_untouched():
    def tree(seed):
        return TreeClassifier("id3", max_features=1, random_state=seed).fit(*IRIS).tree_

    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    assert tree(np.random.RandomState(1)) == tree(np.random.RandomState(1)) != tree(np.random.RandomState(2))
    assert tree(None).n_leaves > 2
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002
