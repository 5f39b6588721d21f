import itertools

import numpy as np
import pandas as pd
import pytest

import dtframework as dt
from dtframework.pruning import BestSubtree

PRESETS = ["default", "id3", "c45", "cart", "chaid"]


def table(seed, rows=1500, regression=False):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"wide": random.integers(9, size=rows), "three": random.integers(3, size=rows)})
    frame["x"] = random.random(rows)
    y = 0.5 * frame.wide + frame.three + 3 * frame.x + random.normal(0, 0.5, rows)
    return frame.astype({"wide": str, "three": str}).assign(y=y if regression else y > y.median())


def squared_error(tree, frame):
    predicted = tree.predict_proba(frame)[:, 1] if tree.classes else tree.predict(frame)
    return np.sum((predicted - frame.y) ** 2)


def every_pruning(node, own):
    """The leaves and the loss of each pruning below a node."""
    below = [every_pruning(child, own) for child in node.children]
    split = [tuple(np.sum(parts, axis=0)) for parts in itertools.product(*below)] if below else []
    return [(1, own[node.id]), *split]


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_no_subtree_within_the_budget_has_a_lower_squared_error(seed, regression):
    frame = table(seed, 80, regression).drop(columns="wide")
    full = dt.Builder.id3(max_depth=3).build(frame)
    summary = full.store.summary
    prunings = every_pruning(full.root, summary.loss if regression else summary.counts.prod(axis=1) / summary.rows)
    for budget in range(1, full.n_leaves + 1):
        tree = BestSubtree(budget).prune(full)
        assert tree.n_leaves <= budget
        assert squared_error(tree, frame) == pytest.approx(min(loss for leaves, loss in prunings if leaves <= budget))


def test_a_split_that_gains_nothing_is_kept_for_those_below_it():
    data = {"a": [0, 0, 1, 1] * 2, "b": [0, 1] * 4, "y": [0, 1, 1, 0] * 2}
    assert [BestSubtree(budget).prune(dt.Builder.id3().build(data)).n_leaves for budget in (2, 3, 4)] == [1, 3, 4]


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_uses_its_budget_although_its_best_split_is_too_wide(preset):
    frame, new = table(0), table(1)
    trees = [dt.Builder.preset(preset, max_leaves=budget).build(frame) for budget in (1, 2, 4, 8, 16)]
    assert all(budget * 0.6 <= tree.n_leaves <= budget for tree, budget in zip(trees, (1, 2, 4, 8, 16), strict=True))
    assert (np.diff([squared_error(tree, new) for tree in trees]) < 0).all()


def test_chaid_merges_its_groups_further_to_fit():
    frame = table(0)
    chaid, cart = (dt.Builder.preset(preset, max_leaves=4).build(frame) for preset in ("chaid", "cart"))
    assert len(dt.Builder.chaid().build(frame).root.children) > 4
    assert squared_error(chaid, frame) < 1.05 * squared_error(cart, frame)


@pytest.mark.parametrize("preset", PRESETS)
def test_a_generous_budget_changes_nothing(preset):
    frame = table(0, 200)
    assert dt.Builder.preset(preset, max_leaves=1000).build(frame) == dt.Builder.preset(preset).build(frame)


@pytest.mark.parametrize("preset", PRESETS)
def test_a_forced_split_and_the_rest_of_the_tree_count_toward_the_budget(preset):
    frame, builder = table(0), dt.Builder.preset(preset, max_leaves=6)
    tree = builder.grow(builder.build(frame), frame, split=dt.Split("x", cuts=[0.01, 0.02]))
    assert tree.root.forced
    assert 4 <= tree.n_leaves <= 6
    again = builder.grow(tree, frame, at=3, split="x")
    assert (again.root.forced, again.node(3).feature) == (True, "x")
    assert again.n_leaves <= 6


def test_forced_splits_that_cannot_fit_are_refused():
    frame = table(0, 200)
    tree, builder = dt.Builder.id3().build(frame), dt.Builder.id3(max_leaves=4)
    with pytest.raises(dt.DataError, match="forced splits alone make 9 leaves"):
        builder.grow(tree, frame, split="wide")
    with pytest.raises(dt.DataError, match="rest of the tree already has"):
        builder.grow(tree, frame, at=1)


@pytest.mark.parametrize("budget", [0, 2.5, "8"])
def test_a_bad_budget_is_named(budget):
    with pytest.raises(dt.StrategyError, match="max_leaves must be a whole number from 1"):
        dt.Builder(max_leaves=budget)
