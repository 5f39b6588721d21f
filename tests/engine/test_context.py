"""What nodes inherit from their paths."""

import attrs
import numpy as np

import dtframework as dt

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(500, 6))
Y = X.sum(axis=1) + RANDOM.normal(size=500) > 0


@attrs.frozen
class EachFeatureOnce(dt.StoppingRule):
    def allows(self, candidates):
        return ~candidates.frontier.context.tested[candidates.node, candidates.feature]


def paths(tree):
    found = {0: []}
    for node in tree.walk():
        found |= {child.id: [*found[node.id], node.feature] for child in node.children}
    return [found[leaf.id] for leaf in tree.leaves()]


def test_a_rule_knows_the_features_on_the_path_also_in_a_regrown_subtree():
    builder = dt.Builder.id3(stopping=EachFeatureOnce())
    tree = builder.build(X, Y)
    assert tree.depth == 6
    assert all(len(set(path)) == len(path) for path in paths(tree))
    assert builder.grow(tree.collapse(4), X, Y, at=4) == tree


def test_a_nodes_random_features_depend_only_on_its_path_and_the_seed():
    builder = dt.Builder.id3(max_features=2)
    tree = builder.build(X, Y)
    assert builder.grow(tree.collapse(5), X, Y, at=5) == tree
    assert attrs.evolve(builder, random_state=1).build(X, Y) != tree


def test_random_features_are_drawn_evenly():
    roots = [
        dt.Builder.id3(max_features=1, max_depth=1, random_state=seed).build(X, Y).root.feature for seed in range(300)
    ]
    counts = np.unique(roots, return_counts=True)[1]
    assert len(counts) == 6
    assert counts.min() >= 30  # 50 are expected, give or take 6.5.
