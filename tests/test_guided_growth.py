import numpy as np
import pytest

import dtframework as dt

PENGUINS = dt.datasets.penguins()
YEAR = dt.Split("year", cuts=[2007])


def splits(node):
    return [below.split for below in node.walk()]


@pytest.mark.parametrize("preset", ["default", "id3", "c45", "cart", "chaid", "ctree"])
def test_a_useless_forced_split_is_kept_marked_and_saved(preset, tmp_path):
    builder = dt.Builder.preset(preset)
    tree = builder.build(PENGUINS)
    guided = builder.grow(tree, PENGUINS, split=YEAR)
    assert (guided.root.feature, guided.root.split.cuts) == ("year", (2007,))
    assert [node.id for node in guided if node.forced] == [0]
    assert [child.rows for child in guided.root.children] == [110, 234]
    assert guided.depth > 1
    assert not tree.root.forced
    guided.save(tmp_path / "tree.json")
    assert dt.load(tmp_path / "tree.json").root.forced
    assert dt.pruning.CostComplexity(cp=0.99).prune(guided).root.feature == "year"


@pytest.mark.parametrize("missing", ["learned", "fractional", "surrogate"])
@pytest.mark.parametrize("at", [0, 1, 2, 4])
def test_regrowing_a_node_without_forcing_gives_the_same_tree(at, missing):
    builder = dt.Builder.id3(missing=missing, max_depth=4)
    tree = builder.build(PENGUINS)
    assert builder.grow(tree.collapse(at), PENGUINS, at=at) == tree


def test_the_rest_of_the_tree_stays():
    builder, weather = dt.Builder.id3(), dt.datasets.weather()
    tree = builder.build(weather)
    guided = builder.grow(tree, weather, at=["rainy"], split="temp")
    assert guided.node(["rainy"]).feature == "temp"
    assert splits(guided.node(["sunny"])) == splits(tree.node(["sunny"]))
    assert list(guided.predict(weather)) == list(tree.predict(weather))


def test_a_pure_node_past_the_depth_limit_can_be_forced():
    builder, weather = dt.Builder.id3(max_depth=1), dt.datasets.weather()
    guided = builder.grow(builder.build(weather), weather, at=["overcast"], split="windy")
    assert [child.rows for child in guided.node(["overcast"]).children] == [2, 2]


def test_the_leaf_budget_counts_the_whole_tree():
    builder = dt.Builder.cart(stopping=dt.stopping.MaxLeaves(6), pruner=None)
    assert builder.grow(builder.build(PENGUINS), PENGUINS, at=1, split=YEAR).n_leaves == 6


def test_missing_values_go_where_the_split_says():
    builder = dt.Builder.cart(pruner=None, max_depth=1)
    split = dt.Split("sex", categories={"female": 0, "male": 1}, missing=2)
    guided = builder.grow(builder.build(PENGUINS), PENGUINS, split=split)
    assert [child.rows for child in guided.root.children] == [165, 168, 11]


@pytest.mark.parametrize(
    ("split", "message"),
    [
        (dt.Split("year", cuts=[1990]), "no row at this node takes branch 0"),
        (dt.Split("island", categories={"Dream": 0, "Biscoe": 1}), "no branch for 'Torgersen'"),
        ("beak", "no feature 'beak'"),
        (3, "must be a Split"),
    ],
)
def test_an_impossible_split_is_refused(split, message):
    builder = dt.Builder.cart()
    with pytest.raises(dt.DataError, match=message):
        builder.grow(builder.build(PENGUINS), PENGUINS, split=split)


def test_data_with_a_new_category_is_refused():
    tree = dt.Builder.id3().build({"x": list("ab"), "y": list("pq")})
    with pytest.raises(dt.DataError, match="'x' has a value in row 2"):
        dt.Builder.id3().grow(tree, {"x": list("abc"), "y": list("pqq")})


def test_statistics_are_recomputed_from_the_data():
    x = np.arange(8.0)
    tree = dt.Builder.id3(max_depth=1).build({"x": x, "y": (x > 3) + 0.5})
    guided = dt.Builder.id3(max_depth=1).grow(tree, {"x": x, "y": x + 0.5}, at=2, split=dt.Split("x", cuts=[5]))
    assert [node.prediction for node in guided] == [4, 2, 6, 5, 7]


@pytest.mark.parametrize("preset", ["default", "id3", "c45", "cart", "chaid", "ctree"])
@pytest.mark.parametrize("target", ["species", "island"])
def test_a_stump_equals_the_one_with_its_own_split_forced(preset, target):
    builder, data = dt.Builder.preset(preset, max_depth=1), dt.datasets.penguins()
    stump = builder.build(data, target)
    for split in (stump.root.split, stump.root.feature):
        guided = builder.grow(stump, data, split=split)
        assert guided.root.forced
        assert guided == stump
