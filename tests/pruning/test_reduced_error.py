import itertools

import pandas as pd
import pytest

import dtframework as dt
from dtframework.pruning import ReducedError
from tests.pruning.trees import collapsed, problem, prunings, row_losses


@pytest.mark.parametrize(("seed", "regression"), list(itertools.product(range(4), [False, True])))
def test_it_keeps_the_smallest_subtree_of_least_validation_loss(seed, regression):
    tree = dt.Builder.id3(stopping=dt.stopping.MaxLeaves(11)).build(problem(seed, regression=regression))
    held = problem(seed + 10, regression=regression, gaps=0.1)
    held.loc[::5, "c"] = "unseen"
    options = [collapsed(tree, leaves) for leaves in prunings(tree.root)]
    best = min(options, key=lambda option: (round(row_losses(option, held).sum(), 9), option.n_leaves))
    assert ReducedError().prune(tree, held) == best


def test_rows_of_an_unknown_class_change_nothing():
    tree, held = dt.Builder.id3().build(problem(0)), problem(1)
    strangers = problem(2).assign(y="other")
    assert ReducedError().prune(tree, pd.concat([held, strangers])) == ReducedError().prune(tree, held)
    with pytest.raises(dt.DataError, match="a class of the tree"):
        ReducedError().prune(tree, strangers)


def test_a_builder_sets_rows_aside_and_then_counts_them_again():
    frame = problem(0, 200)
    kept, refitted = (dt.Builder.id3(pruner=ReducedError(0.25, refit=refit)).build(frame) for refit in (False, True))
    assert (kept.root.rows, refitted.root.rows) == (150, 200)
    assert 1 < kept.n_leaves == refitted.n_leaves < dt.Builder.id3().build(frame).n_leaves / 2
