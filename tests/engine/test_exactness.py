import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dtframework as dt
from dtframework.engine import groupings
from dtframework.sources import batches, cells, memory
from dtframework.support import intrinsics, workers
from tests.engine import oracle
from tests.engine.cases import build, cases
from tests.sources import choices


@pytest.mark.parametrize("source", choices.NAMES)
@settings(max_examples=150)
@given(case=cases())
def test_every_split_is_the_first_best_that_brute_force_finds(source, case):
    with choices.using(source):
        pending = [(build(case).root, case.weighted_rows())]
    two_whole = case.policy == "fractional" and any(None in row.x for row in case.rows)
    for node, held in pending:
        assert node.rows == pytest.approx(oracle.size(held))
        assert node.weight == pytest.approx(oracle.weight(held))
        best, merit = oracle.best_scores(held, case, two_whole)
        if node.is_leaf:
            assert len({row.y for row in held}) == 1 or max(best) == -math.inf
            continue
        feature = next(at for at, found in enumerate(merit) if found >= max(merit) - 1e-11)
        assert node.feature == f"x{feature}"
        assert node.score == pytest.approx(best[feature], abs=1e-9)
        children = oracle.divide(node, held)
        if case.policy not in ("fractional", "surrogate"):
            assert oracle.score(case.criterion, children) == pytest.approx(node.score, abs=1e-9)
        pending += zip(node.children, children, strict=True)


@settings(max_examples=100)
@given(cases(), st.randoms(use_true_random=False))
def test_row_order_changes_nothing(case, rng):
    shuffled, expected = build(case._replace(rows=rng.sample(case.rows, len(case.rows)))), build(case)
    assert shuffled == expected
    assert np.array_equal(shuffled.store.summary.value, expected.store.summary.value)


@pytest.mark.parametrize("source", ["sorted", "histograms"])
@settings(max_examples=50)
@given(case=cases(), max_features=st.sampled_from([None, 1]))
def test_threads_batches_blocks_and_portions_change_nothing(source, case, max_features):
    expected = build(case, n_jobs=1, max_features=max_features)
    with choices.using(source), pytest.MonkeyPatch.context() as patch:
        patch.setattr(workers, "WORTH_THREADS", 0)
        patch.setattr(batches, "WORTH_HALVING", 0)
        patch.setattr(memory, "WORTH_HALVING", 0)
        patch.setattr(batches, "_WORTH_SPANS", 1)
        patch.setattr(batches, "_LARGEST", 32)
        patch.setattr(cells, "BLOCK", 8)
        patch.setattr(groupings, "_BLOCK", 8)
        patch.setattr(memory, "_PORTION_CELLS", 1)
        assert build(case, n_jobs=3, max_features=max_features) == expected


def test_values_that_differ_only_in_their_last_bits_are_sorted():
    rng = np.random.default_rng(0)
    steps = rng.permutation(3000)
    x = np.where(steps % 2, 1, -1) * (1 + steps * np.finfo(float).eps)
    y = x > np.sort(x)[700]
    tree = dt.Builder.id3().build(x[:, None], y)
    assert tree.n_leaves == 2
    assert (tree.predict(x[:, None]) == y).all()


@pytest.mark.parametrize("classes", [2, 3])
def test_a_node_beyond_the_cache_splits_as_under_the_plain_search(classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(intrinsics.BEYOND_CACHE + 1000, 3))
    y = np.digitize(X[:, 1] + rng.normal(size=len(X)), [-0.5, 0.5][: classes - 1])
    plain = type("Plain", (dt.criteria.Gini,), {"concave": False, "term": lambda *_: None})()
    assert dt.Builder.id3(criterion="gini", max_depth=2).build(X, y) == dt.Builder.id3(
        criterion=plain, max_depth=2
    ).build(X, y)


@pytest.mark.parametrize("span", [12, 40, 200])
@pytest.mark.parametrize("preset", ["default", "id3", "cart"])
def test_weights_of_any_span_give_a_tree(preset, span):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 2))
    y, weights = X[:, 0] + rng.normal(size=600) > 0, 10 ** rng.uniform(-span, 0, 600)
    tree = dt.Builder.preset(preset).build(X, y, sample_weight=weights)
    assert weights @ (tree.predict(X) == y) >= max(weights @ y, weights @ ~y) * (1 - 1e-9)


@pytest.mark.parametrize("target", [[0.5, 2.5, 9.5, 0.5], list("abca")])
@pytest.mark.parametrize("preset", ["default", "cart"])
def test_a_row_that_vanishes_beside_huge_frequencies_is_no_branch(preset, target):
    builder = dt.Builder.preset(preset, pruner=None, missing="majority")
    tree = builder.build({"x": [1, 2, 3, None]}, target, frequency=[2e13, 1e13, 1, 5])
    assert tree.root.split.cuts == (1.5,)


def test_a_huge_target_splits_as_a_small_one_until_it_is_refused():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 2))
    y, builder = X[:, 1] + rng.normal(size=len(X)), dt.Builder.cart(pruner=None, max_depth=3)
    expected, refused = [node.split for node in builder.build(X, y)], []
    for power in range(480, 512, 2):
        try:
            assert [node.split for node in builder.build(X, y * 2.0**power)] == expected
        except dt.DataError:
            refused.append(power)
    assert 480 < min(refused) < 512


@pytest.mark.parametrize("seed", [2, 10, 11])
def test_the_scale_of_the_weights_does_not_reorder_many_categories_under_many_classes(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(30, size=(1000, 4)), rng.integers(9, size=1000).astype(str)
    builder, weights = dt.Builder.cart(pruner=None, missing="majority"), rng.integers(1, 3, 1000)
    data = builder.dataset(X, y, categorical=["x0", "x1", "x2", "x3"])
    whole, tenths = (builder.build(data, sample_weight=scaled) for scaled in (weights, weights * 0.1))
    assert [node.split for node in whole] == [node.split for node in tenths]
