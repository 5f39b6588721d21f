import numpy as np
import pytest
from scipy.stats import chi2_contingency

import dtframework as dt
from dtframework.serializers import Json
from tests.views.trees import full, mixed


def reloaded(tree):
    return Json().loads(Json().dumps(tree))


@pytest.mark.parametrize("policy", ["learned", "own_branch", "surrogate", "majority"])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_split_knows_whether_any_of_its_rows_lacked_the_value(policy, weighted):
    frame, target = mixed(1, 150)
    weights = np.random.default_rng(0).lognormal(size=150) if weighted else None
    tree = dt.Builder.cart(missing=policy, stopping=[], pruner=None).build(frame, target, sample_weight=weights)
    expected = np.zeros(tree.n_nodes, bool)
    for row, end in enumerate(tree.apply(frame)):
        node = tree.node(end)
        while node := node.parent:
            expected[node.id] |= frame[node.feature].isna().iloc[row]
    assert 0 < expected.sum() < tree.n_nodes - tree.n_leaves
    assert tree.store.has_gaps.tolist() == reloaded(tree).store.has_gaps.tolist() == expected.tolist()


@pytest.mark.parametrize("preset", ["default", "cart", "c45", "chaid"])
def test_no_training_value_lies_within_the_headroom_of_a_cut(preset):
    random = np.random.default_rng(0)
    values = random.normal(size=(600, 3))
    tree = reloaded(dt.Builder.preset(preset).build(values, values.sum(axis=1) + random.normal(size=600) > 0))
    nearest = np.full(tree.n_nodes, np.inf)
    for row, end in zip(values, tree.apply(values), strict=True):
        node = tree.node(end)
        while node := node.parent:
            above = row[tree.feature_names.index(node.feature)] - np.array(node.split.cuts)
            nearest[node.id] = above[above > 0].min(initial=nearest[node.id])
    known = tree.store.headroom > 0
    assert known.sum() > 0.7 * (~tree.store.is_leaf).sum()
    assert tree.store.headroom[known].tolist() == nearest[known].tolist()
    assert not tree.refit(values[:300], values[:300, 0] > 0).store.headroom.any()


def test_chaid_keeps_the_adjusted_p_value():
    table = {"a": [30, 10], "b": [29, 11], "c": [10, 30]}
    rows = [(x, y) for x, counts in table.items() for y, count in enumerate(counts) for _ in range(count)]
    data = dict(zip("xy", map(list, zip(*rows, strict=True)), strict=True))
    tree = dt.Builder.chaid(max_depth=1).build(data)
    ways_to_make_two_groups = 3
    expected = ways_to_make_two_groups * chi2_contingency([[59, 21], [10, 30]], correction=False).pvalue
    assert tree.root.p_value == reloaded(tree).root.p_value == pytest.approx(expected)
    assert tree.node(1).p_value is tree.collapse(0).root.p_value is full(data).root.p_value is None
