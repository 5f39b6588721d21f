import itertools

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

import dtframework as dt
from dtframework.data.folds import folds
from dtframework.pruning import CostComplexity
from tests.pruning.trees import collapsed, problem, prunings, row_losses


@pytest.mark.parametrize(("seed", "regression"), list(itertools.product(range(4), [False, True])))
def test_it_keeps_the_smallest_subtree_of_least_cost(seed, regression):
    frame = problem(seed, regression=regression)
    tree = dt.Builder.id3(stopping=dt.stopping.MaxLeaves(11)).build(frame)
    options = [(row_losses(collapsed(tree, leaves), frame).sum(), len(leaves)) for leaves in prunings(tree.root)]
    root = options[0][0]
    for cp in [0.003, 0.02, 0.05, 0.3, *CostComplexity().path(tree)["cp"]]:  # At a step's own cp, two trees tie.
        loss, leaves = min(options, key=lambda option: (round(option[0] / root + cp * option[1], 9), option[1]))
        pruned = CostComplexity(cp).prune(tree)
        assert (row_losses(pruned, frame).sum(), pruned.n_leaves) == (pytest.approx(loss), leaves)


def test_the_path_is_that_of_scikit_learn():
    random = np.random.default_rng(0)
    x, y = random.random((400, 1)).astype(np.float32), random.normal(size=400)
    expected = DecisionTreeRegressor().cost_complexity_pruning_path(x, y)
    path = CostComplexity().path(dt.Builder.cart(pruner=None).build(x, y))
    np.testing.assert_allclose(np.array(path["cp"][::-1]) * y.var(), expected.ccp_alphas, atol=1e-12)
    np.testing.assert_allclose(np.array(path["loss"][::-1]) * y.var(), expected.impurities, atol=1e-12)


@pytest.mark.parametrize("regression", [False, True])
def test_cross_validation_equals_pruning_and_predicting_in_every_fold(regression):
    frame = problem(1, 80, regression)
    frame.loc[:5, "c"] = list("uvwxyz")  # Held out, these stop at an inner node.
    builder = dt.Builder.id3(min_samples_leaf=1, max_depth=3)
    data, path = builder.dataset(frame), CostComplexity(folds=4).path(builder, frame)
    root, cp = builder.build(data).store.summary.loss[0], np.array(path["cp"])
    losses = []
    for rest, held in folds(data, 4):
        tree = builder.build(rest)
        typical = np.append(1e9, np.sqrt(cp[1:] * cp[:-1])) * root * len(rest) / len(data) / tree.store.summary.loss[0]
        found = np.array([CostComplexity(value).prune(tree).predict(held) for value in typical])
        losses.append((found - held.target) ** 2 if regression else found != np.array(tree.classes)[held.target])
    losses = np.hstack(losses)
    total, error = losses.sum(axis=1) / root, losses.std(axis=1) * np.sqrt(len(data)) / root
    np.testing.assert_allclose(path["cv_loss"], total)
    np.testing.assert_allclose(path["cv_error"], error)
    for rule, row in (("min", total.argmin()), ("1se", (total <= total.min() + error[total.argmin()]).argmax())):
        pruner = CostComplexity(rule=rule, folds=4)
        assert dt.Builder.id3(max_depth=3, pruner=pruner).build(frame).n_leaves == path["leaves"][row]
        assert pruner.path(builder, frame).chosen == row


def test_it_finds_a_planted_split_and_nothing_in_noise():
    random = np.random.default_rng(0)
    x, noise = random.random((400, 3)), random.normal(size=400)
    builder = dt.Builder.cart(pruner="cost_complexity:rule=1se")
    assert builder.build(x, noise).n_leaves == 1
    assert builder.build(x, noise + 3 * (x[:, 1] > 0.5)).n_leaves == 2


def test_a_finished_tree_is_cross_validated_as_in_its_builder():
    frame, builder = problem(2, 100), dt.Builder.cart(pruner=CostComplexity(folds=3))
    full = dt.Builder.cart(pruner=None).build(frame)
    assert CostComplexity(folds=3).prune(full, frame, builder=builder) == builder.build(frame) != full


def test_the_path_ends_at_cp_and_plots():
    path = CostComplexity(cp=0.05).path(dt.Builder.cart(), problem(0))
    assert path.columns == ["cp", "splits", "leaves", "loss", "cv_loss", "cv_error"]
    assert path[-1]["cp"] == pytest.approx(0.05)
    training, validated, chosen = path.plot().axes[0].lines
    assert (list(training.get_ydata()), list(validated.get_ydata())) == (path["loss"], path["cv_loss"])
    assert list(chosen.get_xdata()) == path["leaves"][-1:]


def test_small_gains_survive_beside_an_outlier():
    data = {"x": range(5), "y": [0.5, 0.5, 1.5, 1.5, 1e12]}
    assert dt.Builder.cart(pruner=CostComplexity(0)).build(data).n_leaves == 3


@pytest.mark.parametrize(
    "keywords", [{"cp": -1}, {"cp": np.nan}, {"folds": 1}, {"rule": "x"}, {"cp": 1, "rule": "1se"}]
)
def test_bad_parameters_are_refused(keywords):
    with pytest.raises(dt.StrategyError, match=next(iter(keywords))):
        CostComplexity(**keywords)
