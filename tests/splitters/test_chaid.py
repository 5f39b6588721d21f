import itertools
import math

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import dtframework as dt
from dtframework.splitters import ChaidMerge
from dtframework.splitters.merging import log_multiplier

GAP = 99


def stump(**keywords):
    return dt.Builder.chaid(stopping=[], max_depth=1, **keywords)


def kass(x, y, ordered, p_value):
    """Kass's merging, one pair at a time."""
    groups = [[value] for value in np.unique(x).tolist()]
    while len(groups) > 2:
        pairs = [
            (i, j)
            for i, j in itertools.combinations(range(len(groups)), 2)
            if not ordered or j == i + 1 or groups[j] == [GAP]
        ]
        p = [p_value(*(y[np.isin(x, groups[at])] for at in pair)) for pair in pairs]
        if max(p) <= 0.05:
            break
        i, j = pairs[np.argmax(p)]
        groups[i] += groups.pop(j)
    return {frozenset(group) for group in groups}


def chi_square(first, second):
    return stats.chi2_contingency([np.bincount(some, minlength=3) for some in (first, second)], correction=False).pvalue


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_groups_are_those_of_merging_one_pair_at_a_time(seed, ordered, task):
    random = np.random.default_rng(seed)
    x = random.integers(8, size=500)
    y = random.normal(size=500) + 0.4 * random.normal(size=8)[x]
    x[x == 7] = GAP if seed % 2 else 7
    y, test = (
        (y, lambda *two: stats.f_oneway(*two).pvalue)
        if task == "regression"
        else (np.digitize(y, [-0.4, 0.4]), chi_square)
    )
    data = {"x": np.where(x == GAP, np.nan, x)}
    leaf = stump().build(data, y, task=task, categorical=() if ordered else "all").apply(data)
    assert {frozenset(x[leaf == at].tolist()) for at in np.unique(leaf)} == kass(x, y, ordered, test)


def test_a_node_merges_as_it_would_alone():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"top": random.integers(4, size=4000)})
    frame["x"] = random.integers(9 + frame.top).astype(str)
    y = 50 * frame.top + random.normal(size=4000) + 0.3 * random.normal(size=(4, 12))[frame.top, frame.x.astype(int)]
    tree = dt.Builder.chaid(stopping=[], max_depth=2).build(frame, y)
    alone = [stump().build(frame[frame.top == top], y[frame.top == top]).root.split for top in range(4)]
    assert [child.split for child in tree.root.children] == alone


@pytest.mark.parametrize("groups", [2, 3, 4, 5])
def test_multipliers_count_the_possible_groupings(groups):
    def count(ascending):
        labels = (some for some in itertools.product(range(groups), repeat=5) if len(set(some)) == groups)
        partitions = {tuple(map(some.index, some)) for some in labels}
        return sum(list(some[:ascending]) == sorted(some[:ascending]) for some in partitions)

    found = [math.exp(log_multiplier(5, groups, *kind)) for kind in [(False, False), (True, False), (True, True)]]
    assert found == pytest.approx([count(0), count(5), count(4)])


@pytest.mark.parametrize(("categories", "groups"), [(60, 55), (120, 3), (121, 3), (900, 7)])
def test_large_multipliers_are_stirling_numbers(categories, groups):
    expected = math.log(special.stirling2(categories, groups, exact=True))
    assert log_multiplier(categories, groups, False, False) == pytest.approx(expected, rel=1e-13)


def test_numbers_are_cut_at_quantiles_only():
    x = np.arange(100.0)
    assert stump().build({"x": x}, x >= 30).root.split.cuts == (29.5,)
    assert stump(numeric_splitter=ChaidMerge(bins=4)).build({"x": x}, x >= 37).root.split.cuts == (24.5, 49.5)


def test_a_value_that_fills_most_rows_still_leaves_a_cut():
    x = np.r_[np.arange(20.0), np.full(980, 50)]
    assert stump().build({"x": x}, x < 50).root.split.cuts == (34.5,)


def test_ordered_categories_are_not_binned():
    codes = np.arange(300) % 30
    frame = pd.DataFrame({"x": pd.Categorical(codes, ordered=True)})
    assert stump().build(frame, codes > 3).root.split.cuts == (3,)


def test_a_group_below_the_leaf_size_joins_the_most_alike():
    data = {"x": list("a" * 40 + "b" * 40 + "c" * 8), "y": [0.0, 1] * 20 + [10, 11] * 20 + [13, 14] * 4}
    assert stump().build(data, task="regression").root.split.categories == {"a": 0, "b": 1, "c": 2}
    assert stump(min_samples_leaf=10).build(data, task="regression").root.split.categories == {"a": 0, "b": 1, "c": 1}


def test_five_thousand_categories_are_pooled_and_merged():
    x = np.arange(50_000) % 5000
    tree = stump().build({"x": x}, x % 2 == 0, categorical="all")
    assert tree.n_leaves == 2
    assert (tree.predict({"x": x}) == (x % 2 == 0)).all()


@pytest.mark.parametrize("seed", range(6))
def test_rounding_does_not_decide_which_categories_are_pooled(seed):
    random = np.random.default_rng(seed)
    x = random.integers(300, size=3000)
    y = random.random(3000) < x % 2 / 2
    plain, scaled = (
        stump().build({"x": x}, y, categorical="all", sample_weight=weight) for weight in (None, np.full(3000, 0.3))
    )
    assert scaled.root.split == plain.root.split


@pytest.mark.parametrize("criterion", ["gini", "c45", "variance", "poisson"])
@pytest.mark.parametrize("missing", ["floating", "fractional", "impute", "own_branch", "surrogate"])
def test_it_serves_any_criterion_and_policy(criterion, missing):
    data = {"x": ["a", "b", "c"] * 40 + [None], "y": [1, 9, 1, 2, 8, 2] * 20 + [1]}
    assert stump(criterion=criterion, missing=missing).build(data).root.split.categories == {"a": 0, "b": 1, "c": 0}
