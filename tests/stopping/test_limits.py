"""The stopping rules, alone and joined."""

import numpy as np
import pytest
from sklearn.datasets import make_friedman1
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import dtframework as dt
from dtframework.stopping import MaxDepth, MaxLeaves, MinGain, MinSamplesLeaf, MinSamplesSplit

X, Y = make_friedman1(400, 5, noise=1, random_state=0)
X = X.astype(np.float32)  # What scikit-learn computes in.


def grow(stopping, **keywords):
    return dt.Builder.id3(stopping=stopping, **keywords).build(X, Y)


def reasons(tree):
    return {leaf.stop_reason for leaf in tree.leaves()}


@pytest.mark.parametrize(
    ("rule", "limit"),
    [
        (MaxDepth(4), {"max_depth": 4}),
        (MinSamplesSplit(25), {"min_samples_split": 25}),
        (MinSamplesLeaf(9), {"min_samples_leaf": 9}),
        *((MaxLeaves(leaves), {"max_leaf_nodes": leaves}) for leaves in (2, 3, 7, 30)),
        (
            MaxLeaves(12) | MaxDepth(4) | MinSamplesLeaf(20),
            {"max_leaf_nodes": 12, "max_depth": 4, "min_samples_leaf": 20},
        ),
    ],
    ids=str,
)
def test_a_limit_gives_scikit_learns_tree(rule, limit):
    ours, theirs = grow(rule), DecisionTreeRegressor(**limit, random_state=0).fit(X, Y)
    assert ours.n_leaves == theirs.get_n_leaves()
    assert ours.predict(X) == pytest.approx(theirs.predict(X))


def test_leaves_are_spent_best_first_in_classification_too():
    ours = dt.Builder.id3(stopping=MaxLeaves(8)).build(X, Y > 14)
    theirs = DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=8, random_state=0).fit(X, Y > 14)
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X))


@pytest.mark.parametrize(("budget", "leaves"), [(1, 1), (3, 3), (4, 4), (5, 5), (99, 5)])
def test_a_leaf_budget_counts_every_branch(budget, leaves):
    assert dt.Builder.id3(stopping=MaxLeaves(budget)).build(dt.datasets.weather()).n_leaves == leaves


def test_least_gain_is_in_the_criterions_units_and_reaching_it_is_enough():
    table = {"x": [1, 2], "y": ["a", "b"]}
    assert dt.Builder.id3(stopping=MinGain(1)).build(table).n_leaves == 2
    assert dt.Builder.id3(stopping=MinGain(1), criterion="gini").build(table).root.stop_reason == "MinGain"


def test_only_a_rule_stops_a_split_of_no_gain():
    xor = {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "y": list("nyyn")}
    assert reasons(dt.Builder.id3(stopping=[]).build(xor)) == {"pure"}
    assert dt.Builder.id3(stopping=MinGain(1e-9)).build(xor).n_leaves == 1


@pytest.mark.parametrize("rule", [MaxDepth(2), MinSamplesSplit(200), MinSamplesLeaf(50), MinGain(6), MaxLeaves(4)])
def test_a_rule_leaves_its_name_on_leaves_only(rule):
    tree = grow(rule)
    assert reasons(tree) == {type(rule).__name__}
    assert tree.root.stop_reason is None


def test_a_node_that_cannot_be_split_blames_no_rule():
    assert (
        dt.Builder.id3(stopping=MinSamplesLeaf(1)).build({"x": [1, 1], "y": list("ab")}).root.stop_reason == "no split"
    )


def test_either_rule_stops_and_each_leaves_its_own_name():
    tree = grow(MaxDepth(3) | MinSamplesSplit(100))
    assert tree == grow([MaxDepth(3), MinSamplesSplit(100)]) == grow("min_samples_split:100", max_depth=3)
    assert reasons(tree) == {"MaxDepth", "MinSamplesSplit"}


def test_both_rules_must_agree_to_stop():
    tree = grow(MaxDepth(3) & MinSamplesSplit(60))
    assert all(node.is_leaf == (node.depth >= 3 and node.rows < 60) for node in tree)
    assert tree.depth > 3
    assert reasons(tree) == {"MaxDepth & MinSamplesSplit"}
    assert grow(MinSamplesLeaf(50) & MinSamplesLeaf(20)) == grow(MinSamplesLeaf(20))
    assert grow(MaxLeaves(3) & MaxLeaves(6)) == grow(MaxLeaves(6))


def test_joined_rules_nest():
    tree = grow((MaxDepth(5) | MinSamplesSplit(120)) & MaxDepth(3))
    assert all(node.is_leaf == ((node.depth >= 5 or node.rows < 120) and node.depth >= 3) for node in tree)


def test_rules_of_different_moments_cannot_be_joined_by_and():
    with pytest.raises(dt.StrategyError, match="different moments"):
        MaxDepth(3) & MinGain(0.1)


def test_sizes_count_frequencies_but_not_weights():
    table, builder = {"x": [1, 2], "y": ["a", "b"]}, dt.Builder.id3
    assert builder(min_samples_leaf=5).build(table, frequency=[5, 5]).n_leaves == 2
    assert builder(min_samples_leaf=5, class_weight={"a": 5, "b": 5}).build(table).n_leaves == 1


@pytest.mark.parametrize(
    ("rule", "limit"), [(MaxDepth, -1), (MaxDepth, 1.5), (MaxLeaves, 0), (MinSamplesLeaf, "3"), (MinGain, np.nan)]
)
def test_an_impossible_limit_is_refused(rule, limit):
    with pytest.raises(dt.StrategyError, match=f"{rule.__name__}.s limit must be"):
        rule(limit)
