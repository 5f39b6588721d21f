import attrs
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import metrics

import dtframework as dt
from dtframework.sources.layout import TINY

STUMP = dt.Builder.cart(pruner=None, max_depth=2)


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    x = random.random((90, 2))
    return pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": x.sum(axis=1) + random.normal(0, 0.3, 90)})


@pytest.fixture(scope="module")
def classes(frame):
    return frame.assign(y=np.where(frame.y > 1.2, "high", "low"))


def out_of_fold(builder, frame, fold, method):
    parts = [getattr(builder.build(frame[fold != k]), method)(frame[fold == k]) for k in np.unique(fold)]
    return np.concatenate(parts)[fold.argsort(kind="stable").argsort()]


def test_class_scores_agree_with_scikit_learn_on_trees_that_never_saw_their_fold(classes):
    fold, builder = np.arange(90) % 3, attrs.evolve(STUMP, class_weight="balanced")
    label, chance = (out_of_fold(builder, classes, fold, method) for method in ("predict", "predict_proba"))
    result = dt.compare(builder, classes, folds=fold)
    expected = {
        "score": metrics.accuracy_score(classes.y, label),
        "balanced_accuracy": metrics.balanced_accuracy_score(classes.y, label),
        "auc": metrics.roc_auc_score(classes.y, chance[:, 1]),
        "log_loss": metrics.log_loss(classes.y, chance),
        "errors": (label != classes.y).sum(),
    }
    assert {name: result.summary()[0][name] for name in expected} == pytest.approx(expected)
    assert result["score"] == pytest.approx([(label == classes.y)[fold == k].mean() for k in range(3)])
    assert [list(row.values())[1:] for row in result.confusion()] == metrics.confusion_matrix(classes.y, label).tolist()


def test_r2_is_pooled_over_the_folds(frame):
    fold = np.arange(90) % 3
    predicted = out_of_fold(STUMP, frame, fold, "predict")
    summary = dt.compare(STUMP, frame, folds=fold).summary()[0]
    assert summary["score"] == pytest.approx(metrics.r2_score(frame.y, predicted))
    assert summary["mae"] == pytest.approx(metrics.mean_absolute_error(frame.y, predicted))


def test_builders_share_folds_that_change_with_the_repeat_but_not_the_row_order(frame):
    result = dt.compare({"one": STUMP, "two": STUMP}, frame, folds=3, repeats=2)
    assert result["builder"] == ["one"] * 6 + ["two"] * 6
    assert result["score"][:6] == result["score"][6:]
    assert result["score"][:3] != result["score"][3:6]
    assert dt.compare(STUMP, frame[::-1], folds=3)["score"] == pytest.approx(result["score"][:3])


def test_folds_are_stratified():
    data = {"x": [0] * 40, "y": ["rare"] * 4 + ["common"] * 36}
    assert dt.compare(STUMP, data, folds=4)["errors"] == [1, 1, 1, 1]


def test_several_data_sets_are_told_from_one_table(frame, classes):
    def names(data):
        return dt.compare("id3", data, folds=2).summary()["data"]

    assert names({"numbers": frame, "classes": (classes, "y")}) == ["numbers", "classes"]
    assert names([frame, "sample:weather"]) == ["data", "sample:weather"]
    assert names(frame.to_dict("list")) == names(frame.to_dict("records")) == names(frame.values.tolist()) == ["data"]


def test_builders_in_a_list_are_named_after_presets_or_numbered(classes):
    result = dt.compare(["c45", dt.Builder.id3(), STUMP, STUMP], classes, folds=2)
    assert result.summary()["builder"] == ["c45", "id3", "builder 3", "builder 4"]


def test_a_score_that_a_fold_leaves_undefined_is_none(frame):
    result = dt.compare(STUMP, frame[:6], folds=6)
    assert result["score"] == [None] * 6
    assert result.summary()[0]["score"] < 1


def without_seconds(table):
    return [{name: row[name] for name in row if name != "seconds"} for row in table]


def test_nothing_depends_on_the_scale_of_weights_and_rows_count_observations(classes):
    weights, frequency = np.random.default_rng(1).lognormal(size=90), np.arange(90) % 3 + 1
    small, large = (dt.compare(STUMP, classes, sample_weight=weights * k, frequency=frequency) for k in (1e-3, 365))
    for table in (list, dt.Comparison.summary, dt.Comparison.confusion):
        assert without_seconds(table(small)) == list(map(pytest.approx, without_seconds(table(large))))
    assert small["rows"] == [18] * 10
    assert small.summary()[0]["errors"] == pytest.approx(180 * (1 - small.summary()[0]["score"]))


def test_scores_are_weighted_and_given_folds_may_cover_rows_of_no_weight(classes):
    fold, weights = np.arange(90) % 3, np.arange(90) % 4
    right = np.zeros(90)
    for k in range(3):
        tree = STUMP.build(classes[fold != k], sample_weight=weights[fold != k])
        right[fold == k] = tree.predict(classes[fold == k]) == classes.y[fold == k]
    result = dt.compare(STUMP, classes.assign(w=weights), sample_weight="w", folds=fold)
    assert result.summary()[0]["score"] == pytest.approx(np.average(right, weights=weights))


def test_a_table_of_counts_scores_as_its_observations_do(classes):
    banded, counts = classes.round(1), np.arange(90) % 3 + 1
    expanded = dt.compare(STUMP, banded.loc[banded.index.repeat(counts)], frequency=[2] * 180)
    assert dt.compare(STUMP, banded, frequency=2 * counts)["score"] == pytest.approx(expanded["score"])


@pytest.mark.parametrize(
    ("folds", "names"), [(2, [0, 1]), (np.repeat(["spring", "summer", "autumn"], 10), ["summer", "autumn"])]
)
def test_periods_are_listed_in_time_order_and_scored_by_the_past(folds, names):
    data = {"x": [0] * 30, "day": range(30), "y": np.repeat([0.0, 6.0, 30.0], 10)}
    result = dt.compare(STUMP, data, "y", time="day", folds=folds, task="regression")
    assert (result["fold"], result["mae"]) == (names, pytest.approx([6, 30 - 3]))


@pytest.mark.parametrize("folds", [3, np.arange(90) // 30])
@pytest.mark.parametrize("keyword", ["groups", "time"])
def test_each_trees_own_validation_keeps_to_the_groups_and_the_time(frame, keyword, folds):
    seen = []

    class Watcher(dt.Pruner):
        def simplify(self, tree, training):
            for grown, held in training.folds(2):
                seen.append((grown.root.rows % 5, len(held) % 5, getattr(held, keyword) is not None))
            return tree

    dt.compare(attrs.evolve(STUMP, pruner=Watcher()), frame, folds=folds, **{keyword: np.arange(90) // 5})
    assert set(seen[-4:]) == {(0, 0, True)}


@pytest.mark.parametrize(("keyword", "count"), [("groups", 2), ("time", 3)])
def test_a_tree_may_be_tuned_on_a_single_group_or_time(frame, keyword, count):
    assert len(dt.compare("cart", frame, folds=2, **{keyword: np.arange(90) % count})) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "whole number from 2"),
        ({"folds": 91}, "cannot fill"),
        ({"folds": [0, 1]}, "each of the 90 rows"),
        ({"folds": np.arange(90) % 2, "repeats": 2}, "cannot be repeated"),
        ({"repeats": 0}, "repeats"),
        ({"groups": np.arange(90) % 4}, "4 groups cannot fill 10 folds. Ask for at most 4."),
        ({"groups": [7] * 90}, "1 group cannot fill 10 folds. That is too few"),
        ({"time": np.arange(90) % 10}, "10 distinct times.* cannot fill 10 folds. Ask for at most 9."),
        ({"time": range(90), "repeats": 2}, "the same in each repeat"),
        ({"groups": np.arange(90) // 3, "folds": np.arange(90) % 2}, "divide 30 of the groups"),
        ({"time": range(90), "folds": np.arange(90) % 2}, "periods that do not overlap"),
        ({"time": np.arange(90) // 2, "folds": np.arange(90) < 45}, "periods that do not overlap"),
    ],
)
def test_impossible_folds_are_refused(frame, options, message):
    with pytest.raises(dt.DataError, match=message):
        dt.compare(STUMP, frame, **options)


def test_out_of_fold_predictions_are_those_of_trees_that_never_saw_the_row(frame, classes):
    held = dt.compare(STUMP, classes, folds=3, repeats=2).predictions()
    assert (held["row"], held["repeat"]) == ([*range(90)] * 2, [0] * 90 + [1] * 90)
    for one in (held[:90], held[90:]):
        fold = np.array(one["fold"])
        assert one["actual"] == classes.y.tolist()
        assert one["predicted"] == out_of_fold(STUMP, classes, fold, "predict").tolist()
        assert one["P(low)"] == pytest.approx(out_of_fold(STUMP, classes, fold, "predict_proba")[:, 1])
    held = dt.compare({"one": STUMP, "two": "id3"}, frame, folds=3).predictions("one")
    assert held["predicted"] == pytest.approx(out_of_fold(STUMP, frame, np.array(held["fold"]), "predict"))


def test_predictions_name_the_callers_rows_and_count_their_observations(frame):
    frequency = np.arange(90) % 4
    held = dt.compare(STUMP, frame, frequency=frequency, folds=3).predictions()
    assert np.bincount(held["row"], held["rows"]).tolist() == frequency.tolist()
    assert held["actual"] == frame.y[held["row"]].tolist()
    assert dt.compare(STUMP, frame, time=range(90), folds=2).predictions()["row"] == [*range(30, 90)]


def accuracy(tree, data, target):
    return np.mean(tree.predict(data) == target)


@pytest.mark.parametrize(
    "form", ["pandas", "polars", "arrow", "lists", "series", "records", "array", "path", "dataset"]
)
def test_a_score_gets_the_held_out_rows_in_the_callers_form(classes, form, tmp_path):
    numbered, seen = classes.assign(y=classes.y == "high").set_axis(range(90, 0, -1)), set()
    numbered.to_csv(tmp_path / "rows.csv", index=False)
    given = {
        "pandas": numbered,
        "polars": pl.from_pandas(numbered),
        "arrow": pa.Table.from_pandas(numbered, preserve_index=False),
        "lists": numbered.to_dict("list"),
        "series": numbered.to_dict("series"),
        "records": numbered.to_dict("records"),
        "array": numbered.to_numpy(float),
        "path": tmp_path / "rows.csv",
        "dataset": STUMP.dataset(numbered),
    }[form]
    scoring = {"mine": accuracy, "form": lambda tree, data, target: seen.add(type(data))}
    result = dt.compare(STUMP, given, folds=3, scoring=scoring, task="classification")
    assert result["mine"] == pytest.approx(result["score"])
    assert result.summary()[0]["mine"] == pytest.approx(np.mean(result["score"]))
    assert issubclass(seen.pop(), dt.data.Table if form in ("path", "dataset") else type(given))


def test_a_score_sees_ignored_columns_observations_and_weights(classes):
    def weighted(tree, data, target, sample_weight):
        return np.average(tree.predict(data) == target, weights=sample_weight)

    table = classes.assign(n=np.arange(90) % 3, w=np.arange(90) % 5 + 1, amount=2)
    scoring = {"plain": accuracy, "weighted": weighted, "auc": lambda tree, data, target: data.amount.sum()}
    counted = dt.compare(STUMP, table, "y", frequency="n", ignore=["w", "amount"], scoring=scoring, folds=3)
    assert counted["plain"] == counted["weighted"] == pytest.approx(counted["score"])
    assert (counted["auc"], counted.summary()["auc"]) == ([60] * 3, [60])
    both = dt.compare(STUMP, table, "y", frequency="n", sample_weight="w", scoring=scoring, folds=3)
    assert both["weighted"] == pytest.approx(both["score"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scoring": accuracy}, "must be a dict"),
        ({"scoring": {"f1": "f1"}}, "must be a dict"),
        ({"scoring": {"fold": accuracy}}, "another name"),
        ({"scoring": {"all": lambda tree, data, target: target}}, "'all' must give one number"),
        ({"scoring": {"mine": accuracy}, "frequency": 10**7}, "sample_weight parameter"),
    ],
)
def test_unusable_scores_are_refused(classes, options, message):
    with pytest.raises(dt.DTFrameworkError, match=message):
        dt.compare(STUMP, classes, folds=2, **options)


@pytest.mark.parametrize("rows", [200, 3000])
def test_the_warm_up_is_searched_as_the_folds_are(monkeypatch, rows):
    sizes, build = [], dt.Builder.build
    monkeypatch.setattr(dt.Builder, "build", lambda self, data: sizes.append(data.values.size) or build(self, data))
    x = np.random.default_rng(0).normal(size=(rows, 8))
    dt.compare({"stump": STUMP}, x, x[:, 0] > 0)
    assert sizes[0] < sizes[1]
    assert (sizes[0] <= TINY) == (sizes[1] <= TINY)
