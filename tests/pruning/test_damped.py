import numpy as np
import pytest

import dtframework as dt
from dtframework.pruning import Damped
from tests.pruning.trees import problem

LOPSIDED = {"x": [0] * 7 + [1], "y": [0.5] * 7 + [8.5]}  # The mean is 1.5, and the variance 7.


def test_the_step_to_a_small_branch_has_a_small_size():
    tree = dt.Builder(pruner=Damped(4)).build(LOPSIDED)
    assert tree.predict({"x": [0, 1]}) == pytest.approx([1.5 - 1 * 8 / (8 + 4), 1.5 + 7 * 4 / (4 + 4)])


def test_a_split_is_worth_how_far_it_moves_the_predictions():
    worth = (7 * (8 / 12) ** 2 + 3.5**2) / 7
    sizes = [dt.Builder(pruner=Damped(4, worth * factor)).build(LOPSIDED).n_leaves for factor in (0.999, 1.001)]
    assert sizes == [2, 1]


def test_a_prediction_lies_among_the_means_on_its_path_whatever_the_weights():
    frame = problem(0, regression=True)
    weights = np.random.default_rng(0).lognormal(0, 2, len(frame))
    tree = dt.Builder(pruner=Damped(8)).build(frame, sample_weight=weights)
    low, high = tree.store.summary.centre[:, 0].copy(), tree.store.summary.centre[:, 0].copy()
    for node, parent in enumerate(tree.store.parent[1:], 1):
        low[node], high[node] = min(low[node], low[parent]), max(high[node], high[parent])
    value = tree.store.summary.value[:, 0]
    assert ((low - 1e-12 <= value) & (value <= high + 1e-12)).all()


def test_min_rows_limits_growth_also_after_another_pruner():
    frame = problem(0, regression=True)
    for pruner in (Damped(min_rows=6), ["merge_alike", Damped(min_rows=6)]):
        assert dt.Builder(pruner=pruner).build(frame) == dt.Builder(pruner=None, min_samples_leaf=6).build(frame)
