import numpy as np
import pandas as pd
import pytest

import dtframework as dt


@pytest.mark.parametrize("preset", ["default", "id3", "c45", "cart"])
def test_progress_rises_to_one(preset):
    seen = []
    dt.Builder.preset(preset).build(dt.datasets.penguins(), "species", progress=seen.append)
    assert seen == sorted(seen)
    assert 0 <= seen[0] < seen[-1] == 1


def test_a_forced_split_survives_a_pruner_that_grows_from_few_of_the_rows():
    builder, data = dt.Builder.id3(pruner="reduced_error"), {"x": [1, 2, 1], "y": list("abc")}
    assert builder.grow(builder.build(data), data, split="x").root.forced
    data["x"] = [1, 1, 1]
    with pytest.raises(dt.DataError, match="Cannot force"):
        builder.grow(builder.build(data), data, split="x")


def test_grow_takes_the_keywords_of_build_unless_they_contradict_the_tree():
    builder, data = dt.Builder.id3(), dt.datasets.vegetation()
    tree = builder.build(data, ignore=["ID"])
    assert builder.grow(tree, data, ignore=["ID"]) == tree
    with pytest.raises(dt.DataError, match="not the tree's own"):
        builder.grow(tree, data, ignore=["ID", "SLOPE"])


def test_a_mistyped_class_weight_is_refused_at_once():
    with pytest.raises(dt.DataError, match="'balanced'"):
        dt.Builder(class_weight="balance")


@pytest.mark.parametrize("wrap", [np.asarray, lambda X: pd.DataFrame(X, copy=False)])
def test_changing_an_array_afterwards_does_not_reach_its_dataset(wrap):
    random, builder = np.random.default_rng(0), dt.Builder.id3(max_depth=3)
    X = np.column_stack([random.integers(10, size=600), random.normal(size=600)])
    y = X @ [1, 3]
    dataset = builder.dataset(wrap(X), y)
    expected = builder.build(dataset)
    random.shuffle(X)
    assert builder.build(dataset) == expected
    assert np.shares_memory(builder.dataset(wrap(X), y, copy=False).values, X)
    with builder.encoded(wrap(X), y) as for_one_build:
        assert np.shares_memory(for_one_build.values, X)
