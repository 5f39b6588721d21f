"""What nodes inherit from their paths."""

import attrs
import numpy as np
import pytest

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


@attrs.frozen
class Thrifty(dt.criteria.Gini):
    """A feature that is new to the path earns a share of its gain."""

    def rescore(self, score, candidates):
        return np.where(candidates.frontier.context.tested[candidates.node, candidates.feature], score, score / 3)


@attrs.frozen
class ThriftyByFeature(dt.criteria.Gini):
    def compare(self, finalists):
        return np.where(finalists.context.tested, finalists.score, finalists.score / 3)


@pytest.mark.parametrize("missing", ["learned", "fractional"])
def test_a_criterion_scores_candidates_by_their_path(missing):
    gappy = np.where(np.random.default_rng(1).random(X.shape) < 0.1, np.nan, X)
    builders = [
        dt.Builder.id3(criterion=one, missing=missing, max_depth=4) for one in (Thrifty, ThriftyByFeature, "gini")
    ]
    thrifty, by_feature, plain = (builder.build(gappy, Y) for builder in builders)
    assert thrifty == by_feature != plain


def test_rescoring_sees_the_cuts_that_a_shortcut_would_skip():
    @attrs.frozen
    class Lopsided(dt.criteria.Gini):
        def rescore(self, score, candidates):
            return score - (candidates.rows[:, 0] != 7)

    assert dt.Builder.id3(criterion=Lopsided(), max_depth=1).build(X, Y).root.children[0].rows == 7


def test_a_node_splitter_knows_its_node_and_feature():
    @attrs.frozen
    class KdTree(dt.NodeSplitter):
        def candidates_at(self, context, feature, values, sums, rows):
            if feature == context.depth[0] % 6:
                yield values > np.median(values)

    tree = dt.Builder.id3(numeric_splitter=KdTree()).build(X, Y)
    assert tree.depth > 6
    assert all(node.feature == tree.feature_names[node.depth % 6] for node in tree if not node.is_leaf)
