import itertools

import numpy as np
import pandas as pd
import pytest

import dtframework as dt
from dtframework.missing import Surrogate


def related(seed, classes, rows=40):
    """`key` gives the class away; the other columns follow it loosely. All have gaps."""
    random = np.random.default_rng(seed)
    y = random.integers(0, classes, rows)
    columns = {"key": np.array(list("pqr"))[y]}
    for at in range(4):
        blurred = np.round(random.permutation(classes)[y] + random.normal(scale=0.9, size=rows))
        columns[f"f{at}"] = blurred if at % 2 else blurred.astype(str)
    frame = pd.DataFrame(columns).mask(random.random((rows, 5)) < [0.05, 0.2, 0.2, 0.2, 0.2])
    return frame.assign(y=y), random.integers(1, 3, rows)


def best_agreement(column, branch, weights, branches):
    known = (column.notna() & (branch >= 0)).to_numpy()
    values, branch, weights = column.to_numpy()[known], branch[known], weights[known]

    def agreement(groups):
        return sum(np.bincount(branch[groups == g], weights[groups == g]).max() for g in set(groups))

    if column.dtype != float:
        return agreement(values)
    cuts = [cut for cut in set(values) if min(weights[values <= cut].sum(), weights[values > cut].sum()) >= 2]
    options = (sorted(some) for count in range(branches) for some in itertools.combinations(cuts, count))
    return max(agreement(np.searchsorted(some, values)) for some in options)


def follow(surrogate, value):
    split = surrogate.split
    if pd.isna(value):
        return -1
    return (
        split.categories.get(value, -1) if split.categories else surrogate.branches[np.searchsorted(split.cuts, value)]
    )


@pytest.mark.parametrize(("seed", "classes"), list(itertools.product(range(6), [2, 3])))
def test_surrogates_are_the_best_mimics_in_order_and_rows_follow_them(seed, classes):
    frame, weights = related(seed, classes)
    tree = dt.Builder.id3(missing=Surrogate(3), max_depth=1).build(frame, frequency=weights)
    root = tree.root
    assert root.feature == "key"
    branch = np.array([root.split.categories.get(value, -1) for value in frame["key"]])
    sizes = np.bincount(branch[branch >= 0], weights[branch >= 0])
    best = {name: best_agreement(frame[name], branch, weights, classes) for name in frame.columns[1:-1]}
    expected = [(name, best[name]) for name in sorted(best, key=lambda name: -best[name]) if best[name] > sizes.max()]
    taken = {s.split.feature: np.array([follow(s, value) for value in frame[s.split.feature]]) for s in root.surrogates}
    assert [(name, weights[(to == branch) & (to >= 0)].sum()) for name, to in taken.items()] == expected[:3]

    fallback = np.select([to >= 0 for to in taken.values()], list(taken.values()), sizes.argmax())
    assert list(tree.apply(frame.assign(key=None))) == list(1 + fallback)
    routed = np.where(branch >= 0, branch, fallback)
    assert [child.rows for child in root.children] == list(np.bincount(routed, weights))


def test_a_surrogate_needs_two_rows_on_each_side():
    data = {"key": [0, 0, 0, 1], "number": [1, 2, 3, 4], "word": list("aaab"), "y": list("aaab")}
    assert dt.Builder.id3(missing="surrogate").build(data).root.surrogates == ()
    assert len(dt.Builder.id3(missing="surrogate").build(data, frequency=[1, 1, 1, 2]).root.surrogates) == 2


def test_a_split_with_very_many_branches_is_mimicked_on_its_heaviest():
    codes = np.arange(20).repeat([2] * 4 + [3] * 16)
    data = {"key": [f"k{code:02}" for code in codes], "number": codes, "y": [f"c{code:02}" for code in codes]}
    tree = dt.Builder.id3(missing="surrogate").build(data)
    assert list(tree.predict({"key": [None] * 16, "number": range(4, 20)})) == [f"c{code:02}" for code in range(4, 20)]


def test_without_surrogates_rows_take_the_heaviest_branch():
    data = {"a": [1, 1, 2, 2, 2], "b": [1, 1, 2, 2, 2], "y": list("xxyyy")}
    trees = [dt.Builder.cart(missing=Surrogate(count), pruner=None).build(data) for count in (0, 1)]
    assert [tree.predict({"a": None, "b": 1}) for tree in trees] == ["y", "x"]


def test_cross_tabs_leave_out_rows_that_took_no_branch():
    seen = []

    class Looking(Surrogate):
        def route(self, chosen):
            chosen.cross_tabs(lambda table, _: seen.append(table.missing.tolist()))
            return super().route(chosen)

    X = np.random.default_rng(0).normal(size=(1000, 2))
    y = X[:, 0] > 0
    X[:100], X[100:130, 1] = np.nan, np.nan
    dt.Builder.id3(missing=Looking(), max_depth=1).build(X, y)
    assert seen == [[np.bincount(y[100:130]).tolist()]]
