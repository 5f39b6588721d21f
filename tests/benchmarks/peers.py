"""One fit by each peer, on 2 threads. Each function prepares its input and returns the call to time."""

import time

import numpy as np
import pandas as pd

THREADS = 2


def seconds(call, budget=1.0, most=200):
    """The best time of one call, repeated until `budget` seconds are spent."""
    times = []
    while sum(times) < budget and len(times) < most:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def arrays(frame, target):
    """float32 features with categories as ordinal codes, the target, and its number of classes (0: regression)."""
    columns = [
        column if pd.api.types.is_numeric_dtype(column) else column.astype("category").cat.codes.replace(-1, np.nan)
        for _, column in frame.drop(columns=target).items()
    ]
    X, y = np.column_stack(columns).astype(np.float32), frame[target]
    if pd.api.types.is_float_dtype(y):
        return X, y.to_numpy(), 0
    return X, pd.factorize(y, sort=True)[0], y.nunique()


def scikit_learn(frame, target, depth):
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    X, y, classes = arrays(frame, target)
    model = (DecisionTreeClassifier if classes else DecisionTreeRegressor)(max_depth=depth, random_state=0)
    return lambda: model.fit(X, y)


def ydf(frame, target, depth):
    import ydf

    ydf.verbose(0)
    task = ydf.Task.CLASSIFICATION if arrays(frame, target)[2] else ydf.Task.REGRESSION
    options = {"min_examples": 1, "validation_ratio": 0.0, "min_vocab_frequency": 1, "num_threads": THREADS}
    learner = ydf.CartLearner(label=target, task=task, max_depth=depth + 1 if depth else -1, **options)
    columns = {
        name: c.to_numpy() if c.dtype.kind in "iuf" else c.astype(object).fillna("").to_numpy("S")
        for name, c in frame.items()
    }
    return lambda: learner.train(columns)


def xgboost(frame, target, depth):
    import xgboost

    X, y, classes = arrays(frame, target)
    options = {"tree_method": "exact", "reg_lambda": 0, "min_child_weight": 0, "nthread": THREADS}
    options |= {"max_depth": depth or 1000, "objective": "reg:squarederror"}
    return None if classes > 2 else lambda: xgboost.train(options, xgboost.DMatrix(X, y, nthread=THREADS), 1)


def boosting_round(frame, target):
    """One more depth-4 tree of XGBoost's exact method, whose sorted columns are kept from the first."""
    import xgboost

    X, y, classes = arrays(frame, target)
    options = {"tree_method": "exact", "max_depth": 4, "nthread": THREADS, "eta": 0.01}
    matrix = xgboost.DMatrix(X, y, nthread=THREADS)
    booster = xgboost.train(options | {"objective": "binary:logistic" if classes else "reg:squarederror"}, matrix, 1)
    return lambda: booster.update(matrix, booster.num_boosted_rounds())


def lightgbm(frame, target, depth):
    import lightgbm

    X, y, classes = arrays(frame, target)
    options = {"max_depth": depth, "num_leaves": 2 ** (depth or 1), "min_data_in_leaf": 1, "num_threads": THREADS}
    options |= {"min_sum_hessian_in_leaf": 0, "objective": "regression", "verbose": -1}
    return None if classes > 2 or not depth else lambda: lightgbm.train(options, lightgbm.Dataset(X, y), 1)


EXACT = {"scikit-learn": scikit_learn, "YDF": ydf, "XGBoost": xgboost}
