"""On data whose truth is known, cross-validated scores are true: in Python, in scikit-learn and on the command line."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit, cross_validate

import dtframework as dt
from dtframework.cli import main
from dtframework.sklearn import TreeClassifier, TreeRegressor
from tests import reference

FOLDS = 3
OPTIONS = {"sample_weight": "--weight", "frequency": "--frequency", "groups": "--groups", "time": "--time"}


def in_python(frame, preset, sampling):
    row = dt.compare(preset, frame, "y", folds=FOLDS, **sampling).summary()[0]
    return row["score"], row["leaves"]


def in_scikit_learn(frame, preset, sampling):
    model = (TreeRegressor if frame.y.dtype == float else TreeClassifier)(preset)
    folds = GroupKFold(FOLDS) if "groups" in sampling else KFold(FOLDS, shuffle=True, random_state=0)
    with sklearn.config_context(enable_metadata_routing=True):
        found = cross_validate(
            model.set_fit_request(sample_weight=True).set_score_request(sample_weight=True),
            frame.drop(columns=["y", *sampling.values()]),
            frame.y,
            cv=TimeSeriesSplit(FOLDS) if "time" in sampling else folds,
            params={keyword: frame[column] for keyword, column in sampling.items()},
            return_estimator=True,
            error_score="raise",
        )
    return found["test_score"].mean(), np.mean([fitted.get_n_leaves() for fitted in found["estimator"]])


@pytest.fixture(params=["python", "scikit-learn", "command line"])
def validate(request, tmp_path, capsys):
    """Gives the cross-validated accuracy or R² of a frame's column y, and the mean number of leaves."""

    def on_the_command_line(frame, preset, sampling):
        frame.to_csv(path := tmp_path / "data.csv", index=False)
        options = [word for keyword, column in sampling.items() for word in (OPTIONS[keyword], column)]
        assert main(["evaluate", str(path), "-t", "y", "--preset", preset, "--folds", str(FOLDS), *options]) == 0
        names, cells = (line.split() for line in capsys.readouterr().out.splitlines()[2:4])
        return float(cells[1]), float(cells[names.index("leaves")].replace(",", ""))

    way = {"python": in_python, "scikit-learn": in_scikit_learn, "command line": on_the_command_line}[request.param]
    return lambda frame, preset="default", **sampling: way(frame, preset, sampling)


@pytest.fixture
def random():
    return np.random.default_rng(0)


def table(features, **columns):
    return pd.DataFrame(features).add_prefix("x").assign(**columns)


def flips(random, chance):
    return np.where(random.random(len(chance)) < chance, "heads", "tails")


def coins(random, rows):
    return flips(random, np.full(rows, 0.5))


def test_coin_flips_of_weight_100_score_chance(validate, random):
    score, leaves = validate(table(random.normal(size=(2000, 4)), y=coins(random, 2000), w=100), sample_weight="w")
    assert score == pytest.approx(0.5, abs=0.035)
    assert leaves <= 5


@pytest.mark.parametrize("preset", ["id3", "c45", "cart", "chaid", "ctree"])
@pytest.mark.parametrize("kind", ["weights", "copies", "bands"])
def test_noise_scores_chance_under_every_classic(random, preset, kind):
    features = random.integers(0, 5, (1500, 4)) if kind == "bands" else random.normal(size=(1500, 2))
    frame = table(features, y=coins(random, 1500), w=100)
    frame = pd.concat([frame, frame]) if kind == "copies" else frame
    score, _ = in_python(frame, preset, {"sample_weight": "w"} if kind == "weights" else {})
    assert score == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize(("task", "chance"), [("classification", 0.5), ("regression", 0)])
def test_noise_with_log_normal_weights_scores_chance(validate, random, task, chance):
    y = coins(random, 5000) if task == "classification" else random.normal(size=5000)
    score, leaves = validate(
        table(random.normal(size=(5000, 4)), y=y, w=random.lognormal(size=5000)), sample_weight="w"
    )
    assert score == pytest.approx(chance, abs=0.035)
    assert leaves <= 5


def test_banded_noise_scores_chance(validate, random):
    score, leaves = validate(table(random.integers(0, 5, (5000, 4)), y=coins(random, 5000)))
    assert score == pytest.approx(0.5, abs=0.025)
    assert leaves <= 5


def test_a_table_of_counts_of_noise_scores_chance(random):
    frame = table(random.integers(0, 5, (5000, 4)), y=coins(random, 5000)).value_counts().reset_index()
    assert in_python(frame, "id3", {"frequency": "count"})[0] == pytest.approx(0.5, abs=0.025)


def test_rates_give_one_tree_whether_exposure_is_in_days_or_years(random, tmp_path):
    features, years = random.random((4000, 3)), random.uniform(0.1, 2, 4000)
    frame = table(features, y=random.poisson(years * np.where(features[:, 0] > 0.5, 2, 0.5)) / years)
    builder, days = dt.Builder(criterion="poisson"), 365 * years
    tree = builder.build(frame, sample_weight=years)
    assert tree.n_leaves <= 5
    assert tree.predict([[0.25, 0.5, 0.5], [0.75, 0.5, 0.5]]) == pytest.approx([0.5, 2], rel=0.1)
    assert builder.build(frame, sample_weight=days) == tree
    fitted = TreeRegressor(criterion="poisson").fit(frame.drop(columns="y"), frame.y, sample_weight=days)
    assert fitted.predict(frame) == pytest.approx(tree.predict(frame))
    frame.assign(days=days).to_csv(path := tmp_path / "rates.csv", index=False)
    assert main(["fit", str(path), "--criterion", "poisson", "--weight", "days", "-o", str(tmp_path / "t.json")]) == 0
    assert dt.load(tmp_path / "t.json") == tree


def test_patients_cannot_be_recognised_across_folds(validate, random):
    patient = np.arange(2000) // 5
    features = random.normal(size=(400, 3))[patient] + random.normal(0, 0.01, (2000, 3))
    frame = table(features, y=coins(random, 400)[patient])
    score, leaves = validate(frame.assign(patient=patient), groups="patient")
    assert score == pytest.approx(0.5, abs=0.075)
    assert leaves <= 10
    assert validate(frame, "id3")[0] > 0.7  # So the groups are what makes the difference.


def test_an_autocorrelated_series_is_not_predicted_from_unrelated_ones(validate, random):
    series = pd.DataFrame(random.normal(size=(3000, 4))).rolling(40).mean().dropna().to_numpy()
    frame = table(series[:, :3], y=series[:, 3])
    score, leaves = validate(frame.assign(day=np.arange(len(frame))), time="day")
    assert score < 0.05
    assert leaves <= 10
    assert validate(frame)[0] > 0.1  # So the time is what makes the difference.


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_score_of_a_planted_effect_is_that_on_a_large_fresh_sample(validate, random, task):
    def sample(rows):
        features = random.normal(size=(rows, 4))
        is_heavy = features[:, 1] > 0.5  # These rows are easier, so an unweighted score would be too low.
        effect = np.sign(features[:, 0]) * np.where(is_heavy, 2.5, 0.5)
        y = flips(random, 1 / (1 + np.exp(-effect))) if task == "classification" else random.normal(effect)
        return table(features, y=y, w=np.where(is_heavy, 500, 100))

    frame = sample(4000)
    truth = dt.Builder().build(frame, "y", sample_weight="w").evaluate(sample(100_000), sample_weight="w")
    assert validate(frame, sample_weight="w")[0] == pytest.approx(truth.get("accuracy", truth.get("r2")), abs=0.02)


def test_adult_weighted_by_fnlwgt_scores_as_on_a_holdout(capsys):
    frame, target = reference.load("adult")
    held = reference.folds("adult") < 3
    tree = dt.Builder().build(frame[~held], target, sample_weight="fnlwgt")
    assert tree.n_leaves < 200
    path = reference.folder() / reference.index()["adult"]["file"]
    assert main(["evaluate", str(path), "-t", target, "--weight", "fnlwgt", "--folds", str(FOLDS)]) == 0
    score = float(capsys.readouterr().out.splitlines()[3].split()[1])
    assert score == pytest.approx(tree.evaluate(frame[held], sample_weight="fnlwgt").accuracy, abs=0.01)
