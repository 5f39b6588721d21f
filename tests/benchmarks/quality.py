"""The default recipe beside its peers: `make quality`. Exits with 1 if a target is missed."""

import functools
import os
import sys

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import dtframework as dt
from tests import reference
from tests.benchmarks import peers

TASKS = ("classification", "regression")


@functools.cache
def peer_results(shelf):
    return pd.read_csv(reference.folder() / shelf / "reference" / "cv.csv").rename(columns={"mean_leaves": "leaves"})


def with_noise(frame):
    """A text ID and a meaningless column of 120 categories, put first so that they win every tie."""
    random = np.random.default_rng(0)
    ids, noise = random.permutation(len(frame)), random.integers(120, size=len(frame))
    added = pd.DataFrame({"row id": [f"r{i}" for i in ids], "noise": [f"n{i}" for i in noise]}, index=frame.index)
    return pd.concat([added, frame], axis=1)


def out_of_fold(builder, frame, target, task, fold):
    """Scores pooled over the out-of-fold predictions. The constant predicts the whole table's shares or mean."""
    classes = task == "classification"
    truth = (pd.get_dummies(frame[target]) if classes else frame[[target]]).astype(float)
    predicted, leaves = truth * 0, []
    for held in (fold == k for k in np.unique(fold)):
        tree = builder.build(frame[~held], target, task=task)
        found = tree.predict_proba(frame[held]) if classes else tree.predict(frame[held])[:, None]
        predicted.loc[held, list(tree.classes or [target])] = found
        leaves.append(tree.n_leaves)
    truth, predicted = truth.to_numpy(), predicted.to_numpy()
    scores = {"skill": 1 - ((predicted - truth) ** 2).sum() / (len(truth) * truth.var(axis=0).sum())}
    if classes:
        scores["accuracy"] = (predicted.argmax(axis=1) == truth.argmax(axis=1)).mean()
        scores["log_loss"] = -np.log((predicted * truth).sum(axis=1).clip(1e-15)).mean()
        scores["over_constant"] = scores["log_loss"] + np.log(truth @ truth.mean(axis=0)).mean()
    return scores | {"leaves": np.mean(leaves)}


def cross_validate(shelf, task, builder=None, change=lambda frame: frame):
    """A row of scores for each set of a task that the peers were scored on."""
    rows = {}
    for name, entry in reference.index(shelf).items():
        if entry["task"] == task and name in set(peer_results(shelf).dataset):
            frame, target = reference.load(name)
            rows[name] = out_of_fold(builder or dt.Builder(), change(frame), target, task, reference.folds(name))
    return pd.DataFrame(rows).T


def geometric_mean(values):
    return np.exp(np.log(values).mean(skipna=False))


def beside_peers(shelf, ours, measure):
    """Print a measure for each set and system, and describe the best mean of a single tree."""
    theirs = peer_results(shelf).rename(columns={"score": measure})
    theirs = theirs[theirs.dataset.isin(ours.index)].pivot(index="dataset", columns="system")
    scores, leaves = (theirs[name].astype(float).assign(default=ours[name]) for name in (measure, "leaves"))
    means = pd.DataFrame({"mean": scores.mean(skipna=False), "leaves": geometric_mean(leaves)})
    table = pd.concat([scores, means.T]).assign(default_leaves=ours.leaves).rename_axis(columns=measure)
    print(table.round(4).to_string(na_rep=""), end="\n\n")
    trees = means.drop("default").dropna()
    best = trees["mean"].idxmin() if measure == "log_loss" else trees["mean"].idxmax()
    return f"{trees['mean'][best]:.3f} at {trees.leaves[best]:.0f} leaves ({best})"


def field_figures():
    classes, numbers = (cross_validate("field", task) for task in TASKS)
    yield "field: Brier skill", classes.skill.mean(), ">=", 0.205, beside_peers("field", classes, "skill")
    yield "  leaves, geometric mean", geometric_mean(classes.leaves), "<=", 20, ""
    yield "  log loss", classes.log_loss.mean(), "<=", 0.385, beside_peers("field", classes, "log_loss")
    yield "  log loss less a constant's, worst table", classes.over_constant.max(), "<=", 0, ""
    yield "field: R²", numbers.skill.mean(), ">=", 0.5, beside_peers("field", numbers, "skill")
    yield "  leaves, geometric mean", geometric_mean(numbers.leaves), "<=", 65, ""
    for task, measure, target in zip(TASKS, ("Brier skill", "R²"), (0.17, 0.412), strict=True):
        small = cross_validate("field", task, dt.Builder(max_leaves=8))
        yield f"field, max_leaves=8: {measure}", small.skill.mean(), ">=", target, ""


def older_figures():
    classes, numbers = (cross_validate("", task) for task in TASKS)
    yield "older sets: accuracy", classes.accuracy.mean(), ">=", 0.88, beside_peers("", classes, "accuracy")
    yield "  leaves, geometric mean", geometric_mean(classes.leaves), "<=", 22, ""
    yield "  log loss less a constant's, worst set", classes.over_constant.max(), "<=", 0, ""
    yield "older sets: R²", numbers.skill.mean(), ">=", 0.725, beside_peers("", numbers, "skill")
    for task, plain, measure, name in zip(
        TASKS, (classes, numbers), ("accuracy", "skill"), ("accuracy", "R²"), strict=True
    ):
        lost = plain[measure] - cross_validate("", task, change=with_noise)[measure]
        yield f"points of {name} lost to ID and noise", 100 * lost.mean(), "<=", 1, ""


def shallow_figures():
    """At depth 3, the target is the score of an unpruned Gini tree."""
    for shelf, measure in (("", "accuracy"), ("field", "skill")):
        builders = dt.Builder(max_depth=3), dt.Builder(criterion="gini", pruner=None, max_depth=3)
        ours, gini = (cross_validate(shelf, "classification", builder)[measure].mean() for builder in builders)
        yield f"{shelf or 'older sets'}, max_depth=3: {measure}", ours, ">=", gini, "plain Gini"


def quiet_tables():
    x = np.random.default_rng(0).random((120, 2))
    yield "Friedman 1", *datasets.make_friedman1(200, 5, noise=0.1, random_state=0)
    yield "Friedman 2", *datasets.make_friedman2(150, random_state=0)
    yield "Friedman 3", *datasets.make_friedman3(200, random_state=0)
    yield "linear", *datasets.make_regression(100, 2, noise=1, random_state=0)
    yield "sine", x[:60, :1], np.sin(9 * x[:60, 0])
    yield "product", x, x[:, 0] * x[:, 1]
    yield "steps", x, np.floor(4 * x[:, 0]) + (x[:, 1] > 0.5)


def quiet_regression():
    """The default's R² less an unpruned tree's, on small sets with little noise: 10 folds, dealt 5 times."""
    rows = {}
    for name, X, y in quiet_tables():
        ours, theirs = np.empty((2, 5, len(y)))
        for repeat in range(5):
            fold = np.random.default_rng(repeat).permutation(len(y)) % 10
            for held in (fold == k for k in range(10)):
                ours[repeat, held] = dt.Builder().build(X[~held], y[~held], task="regression").predict(X[held])
                theirs[repeat, held] = DecisionTreeRegressor(random_state=0).fit(X[~held], y[~held]).predict(X[held])
        rows[name] = [1 - np.mean((predicted - y) ** 2) / y.var() for predicted in (ours, theirs)]
    table = pd.DataFrame(rows, index=["default", "sklearn, unpruned"]).T
    print(table.round(4).to_string(), end="\n\n")
    return table["default"] - table["sklearn, unpruned"]


def slowest_thousand():
    """The longest fit on 1,000 rows of any set that has as many."""
    found = []
    for name, entry in reference.index().items():
        frame, target = reference.load(name)
        if len(frame) >= 1000:
            rows = frame.sample(1000, random_state=0)
            found.append(peers.seconds(functools.partial(dt.Builder().build, rows, target, task=entry["task"]), most=3))
    return max(found)


def flights():
    frame, target = reference.load("flights")
    X, y = peers.arrays(frame, target)[:2]
    ours = peers.seconds(lambda: dt.Builder().build(frame, target), budget=4)
    theirs = peers.seconds(lambda: DecisionTreeClassifier(random_state=0).fit(X, y), budget=4)
    print(f"flights: default {ours:.2f} s, scikit-learn {theirs:.2f} s", end="\n\n")
    return ours / theirs


def main():
    if not os.environ.get("DTFRAMEWORK_DATA"):
        return "Set DTFRAMEWORK_DATA to the folder of reference data sets."
    rows = [
        *field_figures(),
        *older_figures(),
        *shallow_figures(),
        ("R² below an unpruned tree, worst quiet set", -quiet_regression().min(), "<=", 0.02, ""),
        ("seconds for 1,000 rows, slowest set", slowest_thousand(), "<=", 0.5, ""),
        ("time on flights over scikit-learn's", flights(), "<=", 2, ""),
    ]
    table = dt.Records(
        {
            "measure": measure,
            "default": float(value),
            "target": f"{sign} {target:.4g}",
            "met": "yes" if (value >= target if sign == ">=" else value <= target) else "NO",
            "best peer": peer,
        }
        for measure, value, sign, target, peer in rows
    )
    print(table)
    return int("NO" in table["met"])


if __name__ == "__main__":
    sys.exit(main())
