"""The strategies that read a node's context."""

import attrs
import numpy as np
import pytest
from dtframework_criteria import EG2, RandomThreshold
from scipy import stats
from sklearn.tree import ExtraTreeRegressor

import dtframework as dt
from dtframework.testing import check_criterion, check_splitter

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(400, 3))
Y = X.sum(axis=1) + RANDOM.normal(size=400) / 2


def test_they_obey_the_laws():
    check_criterion(EG2())
    check_splitter("random_threshold")


def test_eg2_chooses_by_its_formula_at_every_node_and_pays_once():
    costs, plain = {"x0": 0.5, "x1": 1, "x2": 2}, dt.Builder.id3()
    tree = dt.Builder.id3(criterion=EG2(costs, omega=0.5), max_depth=4).build(X, Y > 0)
    paid, free_mattered = {0: set()}, False
    for node in (node for node in tree if not node.is_leaf):
        paid |= {child.id: paid[node.id] | {node.feature} for child in node.children}
        gain = {row["feature"]: 2 ** row["gain"] - 1 for row in plain.rank_splits(X, Y > 0, at=node)}
        merit = {name: gain[name] / (1 + costs[name] * (name not in paid[node.id])) ** 0.5 for name in costs}
        assert merit[node.feature] == pytest.approx(max(merit.values()))
        free_mattered |= node.feature != max(costs, key=lambda name: gain[name] / (1 + costs[name]) ** 0.5)
    assert free_mattered


@pytest.mark.parametrize("costs", [{"x9": 1}, {"x0": -1}])
def test_eg2_refuses_wrong_costs(costs):
    with pytest.raises(dt.DataError, match="Look at"):
        dt.Builder(criterion=EG2(costs)).build(X, Y > 0)


def test_a_random_cut_is_uniform_over_the_range_and_not_over_the_values():
    data = {"x": [10, 11, 12, 20], "y": list("abab")}
    builders = (
        dt.Builder.id3(numeric_splitter="random_threshold", max_depth=1, random_state=seed) for seed in range(200)
    )
    cuts = [builder.build(data).root.split.threshold for builder in builders]
    assert stats.kstest(cuts, stats.uniform(10, 10).cdf).pvalue > 0.01


def test_random_trees_follow_the_seed_alone():
    builder = dt.Builder.id3(numeric_splitter=RandomThreshold(), n_jobs=1)
    tree = builder.build(X, Y)
    assert tree == attrs.evolve(builder, n_jobs=2).build(X[::-1], Y[::-1])
    assert tree != attrs.evolve(builder, random_state=1).build(X, Y)


def test_a_full_random_tree_separates_any_two_values():
    x = np.array([-np.inf, -1e308, 0, 5e-324, 1, np.nextafter(1, 2), 1e308, np.inf])
    for seed in range(5):
        tree = dt.Builder.id3(numeric_splitter=RandomThreshold(), random_state=seed).build(x[:, None], np.arange(8) % 2)
        assert tree.n_leaves == 8


def test_a_forest_of_them_predicts_as_scikit_learns_does():
    ours = [
        dt.Builder.id3(numeric_splitter=RandomThreshold(), random_state=seed).build(X[:200], Y[:200])
        for seed in range(40)
    ]
    theirs = [ExtraTreeRegressor(random_state=seed).fit(X[:200], Y[:200]) for seed in range(40)]
    errors = [
        np.mean((np.mean([tree.predict(X[200:]) for tree in trees], axis=0) - Y[200:]) ** 2) for trees in (ours, theirs)
    ]
    assert errors[0] == pytest.approx(errors[1], rel=0.1)
