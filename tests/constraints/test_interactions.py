"""Only features of one group act together."""

import attrs
import numpy as np
import pytest

import dtframework as dt
from dtframework.constraints import Interactions

RANDOM = np.random.default_rng(0)
DATA = {name: RANDOM.integers(6, size=500).astype(float) for name in "abcde"}
DATA["copy"] = DATA["b"] + RANDOM.normal(size=500) / 3
DATA["y"] = DATA["a"] * DATA["b"] + DATA["b"] * DATA["c"] + DATA["d"] * DATA["e"] + RANDOM.normal(size=500) > 17
GROUPS = Interactions([["a", "b"], ["b", "c"]])
ALLOWED = [{"a", "b"}, {"b", "c"}, {"d", "e", "copy"}]


def paths(tree):
    """The features that can decide each leaf, surrogates included."""
    found = {0: set()}
    for node in tree.walk():
        own = {node.feature, *(surrogate.split.feature for surrogate in node.surrogates)}
        found |= {child.id: found[node.id] | own for child in node.children}
    return [found[leaf.id] for leaf in tree.leaves()]


@pytest.mark.parametrize("preset", ["default", "id3", "cart", "c45", "chaid"])
def test_every_path_keeps_to_one_group(preset):
    def within(builder):
        return [any(path <= group for group in ALLOWED) for path in paths(builder.build(DATA))]

    assert not all(within(dt.Builder.preset(preset)))
    assert all(within(dt.Builder.preset(preset, constraints=GROUPS)))


def test_groups_overlap_and_the_unlisted_features_form_one():
    builder = dt.Builder.id3(constraints="interactions:a+b/b+c")
    tree = builder.grow(builder.build(DATA), DATA, split="b")
    for group in ALLOWED[:2]:
        below = builder.grow(tree, DATA, at=1, split=min(group - {"b"}))
        assert paths(below)[0] == group
    assert "Interactions" in {leaf.stop_reason for leaf in tree.leaves()}
    assert set().union(*paths(builder.grow(tree, DATA, split="d"))) == ALLOWED[2]


def test_random_features_are_drawn_among_those_allowed():
    tree = dt.Builder.id3(constraints=Interactions([[name] for name in "abcde"]), max_features=1).build(DATA)
    (used,) = set().union(*paths(tree))
    assert tree == dt.Builder.id3(constraints=Interactions([[name] for name in "abcde"])).grow(tree, DATA, split=used)


def test_guided_growth_and_ranking_keep_to_the_groups():
    builder = dt.Builder.id3(constraints=GROUPS, max_depth=2)
    tree = builder.grow(builder.build(DATA), DATA, split="a")
    with pytest.raises(dt.DataError, match="under Interactions, this node may not test it"):
        builder.grow(tree, DATA, at=1, split=dt.Split("c", cuts=[2]))
    ranked = builder.rank_splits(DATA, tree=tree, at=1)
    assert {record["feature"] for record in ranked if record["score"] is not None} == {"a", "b"}


def test_a_policy_cannot_slip_in_a_surrogate():
    @attrs.frozen
    class Always(dt.missing.Majority):
        def route(self, chosen):
            table = dt.Builder.id3(max_depth=1).build(DATA).store.splits
            return super().route(chosen)._replace(surrogates=table, surrogate_node=np.array([0]))

    with pytest.raises(dt.StrategyError, match="a surrogate must not test a feature that a constraint governs"):
        dt.Builder.id3(constraints=GROUPS, missing=Always()).build(DATA)


def test_wrong_groups_are_refused():
    with pytest.raises(dt.StrategyError, match="lists of features"):
        Interactions(["a", "b"])
    with pytest.raises(dt.DataError, match="'z', which is not a feature"):
        dt.Builder(constraints=Interactions([["a", "z"]])).build({"a": [1], "y": ["one"]})
