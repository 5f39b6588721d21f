"""Monotone trees beside scikit-learn's, on one thread: `python -m tests.benchmarks.monotone`."""

import functools

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeRegressor

from dtframework.sklearn import TreeRegressor
from tests.benchmarks.peers import seconds

FEATURES = 10


def table(rows, seed=0):
    """The target rises with the first two features and falls with the third. Two others interact."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, FEATURES)).astype(np.float32)
    signal = X[:, 0] + 0.7 * np.tanh(2 * X[:, 1]) - 0.5 * X[:, 2] + 0.7 * np.abs(X[:, 3]) * (X[:, 4] > 0)
    return X, signal + 1.5 * random.normal(size=rows)


def signs(count):
    return [1, 1, -1][:count] + [0] * (FEATURES - count)


def main():
    print("| rows | depth | training R² | scikit-learn's | seconds | scikit-learn's |")
    for rows, depth in ((1_000, None), (100_000, 8), (100_000, None)):
        X, y = table(rows)
        models = [TreeRegressor("id3", n_jobs=1), DecisionTreeRegressor(random_state=0)]
        models = [model.set_params(max_depth=depth, monotonic_cst=signs(3)) for model in models]
        times = [seconds(functools.partial(model.fit, X, y), budget=3) for model in models]
        fits = [model.score(X, y) for model in models]
        print(f"| {rows:,} | {depth or 'full'} | {fits[0]:.4f} | {fits[1]:.4f} | {times[0]:.3f} | {times[1]:.3f} |")

    print("\n| monotone features | held-out R² | leaves | scikit-learn's, tuned | its leaves |")
    (X, y), held = table(20_000), table(20_000, seed=1)
    for count in (0, 1, 3):
        ours = TreeRegressor(monotonic_cst=signs(count), n_jobs=1).fit(X, y)
        theirs = DecisionTreeRegressor(monotonic_cst=signs(count), random_state=0)
        theirs = GridSearchCV(theirs, {"min_samples_leaf": [50, 100, 200, 400]}, cv=3).fit(X, y).best_estimator_
        cells = [f"{model.score(*held):.3f} | {model.get_n_leaves()}" for model in (ours, theirs)]
        print(f"| {count} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
