import math
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dtframework as dt
from dtframework import workers
from dtframework.engine import columns, grow, prefetch, scan, tiles
from tests.engine import oracle

POLICIES = ["learned", "fractional", "majority", "impute", "own_branch"]


@st.composite
def cases(draw):
    """Hypothesis picks the shape and a seed fills it: long random tables find more than short shrunk ones."""
    rng = random.Random(draw(st.integers(0, 2**32)))
    name = draw(st.sampled_from(["gini", "entropy", "gain_ratio", "variance"]))
    policy, multiway = draw(st.sampled_from(POLICIES)), draw(st.booleans())
    least, n = draw(st.sampled_from([0, 0, 2, 3])), rng.randint(2, 40)
    pools = [[0.0, 1.0], [-2.5, 0.1, 0.2, 7.0], [rng.gauss(0, 1) for _ in range(60)]]
    # Under a size limit, subsets are by design only cuts in the order of a key; and majority's ties depend on sides.
    pools += [list("ab"), list("abcde")] * (multiway or not (least or policy == "majority"))
    table = []
    for _ in range(rng.randint(1, 4)):
        pool, gaps = rng.choice(pools), rng.choice([0, 0, 0.3])
        table.append([rng.choice(pool)] + [None if rng.random() < gaps else rng.choice(pool) for _ in range(n - 1)])
    targets = rng.choice([[0.5, 1.5], [rng.gauss(5, 3) for _ in range(30)]])
    targets = targets if name == "variance" else "ABCD"[: rng.choice([2, 2, 3, 4])]
    sizes = rng.choice([[1], [1], [2], [1, 2, 5], [3, 4]])
    rows = [(x, rng.choice(targets), rng.choice(sizes)) for x in zip(*table, strict=True)]
    return rows, name, policy, multiway, least


def build(rows, name, policy, multiway, least, **keywords):
    builder = dt.Builder.id3(
        criterion=name,
        missing=policy,
        categorical_splitter="multiway" if multiway else "subsets",
        min_samples_leaf=least or None,
        **keywords,
    )
    data = {f"x{at}": [x[at] for x, _, _ in rows] for at in range(len(rows[0][0]))}
    return builder.build(data, [y for _, y, _ in rows], frequency=[w for _, _, w in rows])


@settings(max_examples=500)
@given(cases())
def test_every_split_is_the_first_best_that_brute_force_finds(case):
    rows, name, policy, multiway, least = case
    two_whole = policy == "fractional" and any(None in x for x, _, _ in rows)
    pending = [(build(*case).root, rows)]
    for node, held in pending:
        assert node.weight == pytest.approx(oracle.weight(held))
        best = oracle.best_scores(held, name, policy, multiway, least, two_whole)
        if node.is_leaf:
            assert len({y for _, y, _ in held}) == 1 or max(best) == -math.inf
            continue
        assert node.score == pytest.approx(max(best), abs=1e-9)
        assert node.feature == f"x{next(at for at, s in enumerate(best) if s >= max(best) - 1e-11)}"
        assert sum(child.weight for child in node.children) == pytest.approx(node.weight)
        children = oracle.divide(node, held)
        if policy != "fractional":
            assert oracle.score(name, children) == pytest.approx(node.score, abs=1e-9)
        pending += zip(node.children, children, strict=True)


@settings(max_examples=100)
@given(cases(), st.randoms(use_true_random=False))
def test_row_order_changes_nothing(case, rng):
    rows, *recipe = case
    assert build(rng.sample(rows, len(rows)), *recipe) == build(rows, *recipe)


@settings(max_examples=60)
@given(cases())
def test_threads_tiles_blocks_and_batches_change_nothing(case):
    expected = build(*case, n_jobs=1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(workers, "WORTH_THREADS", 0)
        patch.setattr(columns, "_WORTH_COUNTING", 0)
        patch.setattr(tiles, "_SMALLEST", 0)
        patch.setattr(tiles, "_WORTH_SPANS", 1)
        patch.setattr(tiles, "_LARGEST", 16)
        patch.setattr(scan, "BLOCK", 8)
        patch.setattr(grow, "_BATCH_CELLS", 1)
        assert build(*case, n_jobs=3) == expected


class PlainGini(dt.criteria.Gini):
    def impurity(self, counts):  # A new formula, so without the declarations.
        return super().impurity(counts)


class ConcaveGini(PlainGini):
    concave = True


class PlainVariance(dt.criteria.Variance):
    concave = False


@pytest.mark.parametrize(("least", "weighted"), [(None, False), (7, False), (None, True)])
@pytest.mark.parametrize("missing", ["learned", "fractional", "own_branch"])
@pytest.mark.parametrize("classes", [0, 2, 12])
def test_skipping_candidates_changes_no_large_tree(classes, missing, least, weighted):
    rng = np.random.default_rng(classes)
    X = rng.normal(size=(4000, 5))
    X[:, 1] = X[:, 1].round(1)
    y = X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=len(X))
    X[rng.random(len(X)) < 0.1, 2] = np.nan
    y = np.digitize(y, np.linspace(-2, 2, classes + 1)[1:-1]) if classes else y
    weights = rng.uniform(1, 2, len(X)) if weighted else None
    criteria = [PlainGini(), "gini", ConcaveGini()] if classes else [PlainVariance(), "variance"]
    builders = [dt.Builder.id3(criterion=c, missing=missing, min_samples_leaf=least) for c in criteria]
    expected, *trees = (builder.build(X, y, sample_weight=weights) for builder in builders)
    assert all(tree == expected for tree in trees)


def test_values_that_differ_only_in_their_last_bits_are_sorted():
    rng = np.random.default_rng(0)
    steps = rng.permutation(3000)
    x = np.where(steps % 2, 1, -1) * (1 + steps * np.finfo(float).eps)
    y = x > np.sort(x)[700]
    tree = dt.Builder.id3().build(x[:, None], y)
    assert tree.n_leaves == 2
    assert (tree.predict(x[:, None]) == y).all()


class Errors(dt.ImpurityCriterion):
    def impurity(self, counts):
        return 1 - counts.max(axis=-1) / counts.sum(axis=-1)


class ConcaveErrors(Errors):
    concave = True


@settings(max_examples=100)
@given(cases())
def test_skipping_keeps_the_ties_of_an_impurity_with_flat_stretches(case):
    rows, _, policy, _, least = case
    rows = [(x, str(y)[-1] in "A0123", weight) for x, y, weight in rows]
    assert build(rows, ConcaveErrors(), policy, True, least) == build(rows, Errors(), policy, True, least)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_node_beyond_the_cache_splits_as_under_the_plain_search(classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(prefetch.BEYOND_CACHE + 1000, 3))
    y = np.digitize(X[:, 1] + rng.normal(size=len(X)), [-0.5, 0.5][: classes - 1])
    fast, plain = (dt.Builder.id3(criterion=name, max_depth=2).build(X, y) for name in ("gini", PlainGini()))
    assert fast == plain
