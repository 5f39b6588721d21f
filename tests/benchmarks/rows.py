"""`absolute_error` beside scikit-learn's, on one thread. It should reach the same loss in at most half the time."""

import math

import numpy as np
from sklearn.tree import DecisionTreeRegressor

import dtframework as dt
from tests.benchmarks.peers import seconds


def table(rows, columns=20):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, columns)).astype(np.float32)
    return X, 2 * X[:, 0] + np.sin(3 * X[:, 1]) + X[:, 2] * X[:, 3] + random.standard_t(3, rows)


def ours(X, y, depth, weight=None):
    return dt.Builder.id3(criterion="absolute_error", max_depth=depth, n_jobs=1).build(X, y, sample_weight=weight)


def theirs(X, y, depth, weight=None):
    return DecisionTreeRegressor(criterion="absolute_error", max_depth=depth, random_state=0).fit(X, y, weight)


def measured(fit, X, y, depth, weight=None):
    """The seconds of a fit, and its mean absolute error on the training rows."""
    fitted = []
    time = seconds(lambda: fitted.append(fit(X, y, depth, weight)), most=2)
    return time, np.average(np.abs(fitted[0].predict(X) - y), weights=weight)


def rows():
    ours(*table(500), None)  # Loads the kernels.
    X, y = table(100_000)
    weights = {"none": None, "log-normal": np.random.default_rng(1).lognormal(size=len(y))}
    print("| 100,000 x 20: depth | weights | seconds | scikit-learn | times as fast | training error | scikit-learn |")
    for depth, name in ((4, "none"), (8, "none"), (8, "log-normal"), (None, "none")):
        (time, loss), (other, other_loss) = (measured(fit, X, y, depth, weights[name]) for fit in (ours, theirs))
        cells = f"{time:.3g} | {other:.3g} | {other / time:.1f} | {loss:.6f} | {other_loss:.6f}"
        print(f"| {depth or 'any'} | {name} | {cells} |", flush=True)
    print("\n| rows, of 20 features, to depth 8 | seconds | nanoseconds / (n log2 n) |")
    for count in (25_000, 100_000, 400_000, 1_600_000):
        time, _ = measured(ours, *table(count), 8)
        print(f"| {count:,} | {time:.3g} | {1e9 * time / (count * math.log2(count)):.0f} |", flush=True)


if __name__ == "__main__":
    rows()
