import attrs
import numpy as np
import pytest

import dtframework as dt
from dtframework.pruning import Chain, CostComplexity, MergeAlike, ReducedError, Shrinkage
from tests.observations import regrouped
from tests.pruning.trees import forcing, problem

PRUNERS = [
    CostComplexity(0.02),
    CostComplexity(folds=3),
    CostComplexity(rule="1se", folds=3),
    ReducedError(),
    MergeAlike(),
    Shrinkage(None, folds=2),
    ReducedError() | Shrinkage(),
]


@attrs.frozen
class Stump(dt.Pruner):
    def simplify(self, tree, training):
        return self.cut(tree, tree.root.children)


def test_a_custom_pruner_works_in_a_builder_and_afterwards():
    frame = problem(0)
    pruned = Stump().prune(dt.Builder.id3().build(frame))
    assert pruned == dt.Builder.id3(pruner=Stump()).build(frame) == dt.Builder.id3(max_depth=1).build(frame)
    assert "Stump" in {leaf.stop_reason for leaf in pruned.leaves()}


def test_pruners_chain_in_order():
    frame, first, second = problem(0), MergeAlike(0.3), Shrinkage(50)
    full = dt.Builder.id3().build(frame)
    expected = second.prune(first.prune(full))
    assert (first | second).prune(full) == expected != (second | first).prune(full)
    for given in (first | second, Chain([first, "shrinkage:50"]), ["merge_alike:tolerance=0.3", second]):
        assert dt.Builder.id3(pruner=given).build(frame) == expected


def test_a_later_pruner_cross_validates_the_earlier_ones():
    class Depths(dt.Pruner):
        def simplify(self, tree, training):
            depths.extend(grown.depth for grown, _ in training.folds(3))
            return tree

    depths = []
    dt.Builder.id3(pruner=Stump() | Depths()).build(problem(0))
    assert depths == [1, 1, 1]


def test_what_is_lacking_is_named():
    frame = problem(0)
    tree = dt.Builder.id3().build(frame)
    with pytest.raises(dt.StrategyError, match=r"ReducedError.*needs labelled rows"):
        ReducedError().prune(tree)
    with pytest.raises(dt.StrategyError, match=r"CostComplexity.*builder=builder"):
        CostComplexity().prune(tree, frame)


@pytest.mark.parametrize("pruner", [*PRUNERS, Stump(), CostComplexity(1e9), MergeAlike(1)], ids=repr)
def test_a_forced_split_and_its_ancestors_survive(pruner):
    frame, builder = problem(0), dt.Builder.id3()
    tree = builder.build(frame)
    deepest = tree.node(tree.n_nodes - 1).parent
    pruned = pruner.prune(forcing(tree, deepest.id), problem(1), builder=builder)
    assert [(node.split, node.depth) for node in pruned.walk() if node.forced] == [(deepest.split, deepest.depth)]


def test_a_pruner_that_removes_a_forced_split_is_caught():
    class Rash(dt.Pruner):
        def simplify(self, tree, training):
            return tree.collapse(0)

    with pytest.raises(dt.StrategyError, match="forced split"):
        Rash().prune(forcing(dt.Builder.id3().build(problem(0)), 0))


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize("pruner", PRUNERS, ids=repr)
def test_only_the_observations_matter(pruner, regression):
    frame, random = problem(5, regression=regression, gaps=0.1), np.random.default_rng(0)
    weights = random.integers(0, 4, len(frame))
    rows, frequency = regrouped(weights)
    builder = dt.Builder.cart(pruner=pruner, max_depth=4)
    assert builder.build(frame, frequency=weights) == builder.build(frame.iloc[rows], frequency=frequency)


@pytest.mark.parametrize("pruner", PRUNERS, ids=repr)
def test_one_row_and_one_class_give_one_leaf(pruner):
    for data in ({"x": [1], "y": ["a"]}, {"x": [1, 2, 3], "y": list("aaa")}, {"x": [1, 2], "y": [0.5, 0.5]}):
        assert dt.Builder.cart(pruner=pruner).build(data).n_leaves == 1


@pytest.mark.parametrize("pruner", ["cost_complexity:0.01", "cost_complexity", "reduced_error", "merge_alike"])
def test_costs_steer_labels_and_pruning_but_not_probabilities(pruner):
    data = {"x": [0] * 100 + [1] * 100, "y": ["sick"] * 5 + ["well"] * 95 + ["sick"] * 30 + ["well"] * 70}
    assert dt.Builder.cart(pruner=pruner).build(data).n_leaves == 1
    tree = dt.Builder.cart(pruner=pruner, costs={("sick", "well"): 5}).build(data)
    assert list(tree.predict({"x": [0, 1]})) == ["well", "sick"]
    np.testing.assert_allclose(tree.predict_proba({"x": [0, 1]})[:, 0], [0.05, 0.3])


def test_costs_leave_shrunken_probabilities_alone():
    frame = problem(0)
    plain, costly = (dt.Builder.cart(pruner=Shrinkage(None), costs=c).build(frame) for c in (None, {("l", "m"): 9}))
    np.testing.assert_array_equal(plain.predict_proba(frame), costly.predict_proba(frame))


@pytest.mark.parametrize("pruner", [CostComplexity(rule="1se"), ReducedError(), Shrinkage(None)], ids=repr)
def test_a_criterion_needs_no_leaf_value_for_a_few_held_out_rows(pruner):
    class Demanding(dt.criteria.Variance):
        def value(self, sums):
            return np.where(sums[:, :1] >= 5, super().value(sums), np.nan)

    frame = problem(0, regression=True)
    found, expected = (
        dt.Builder.cart(criterion=c, pruner=pruner, min_samples_leaf=5) for c in (Demanding(), "variance")
    )
    assert found.build(frame) == expected.build(frame)
