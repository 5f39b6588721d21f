import attrs
import numpy as np
import pytest

import dtframework as dt
from dtframework.splitters import EveryCut, Groupings, Subsets


def many_categories(count, classes, rows=3000):
    rng = np.random.default_rng(count)
    code = rng.integers(count, size=rows)
    shares = rng.dirichlet(np.ones(classes), size=count).cumsum(axis=1)
    return {"x": [f"c{c}" for c in code]}, (rng.random(rows)[:, None] > shares[code]).sum(axis=1)


def root_score(splitter, data, **keywords):
    return dt.Builder.cart(categorical_splitter=splitter, max_depth=1, pruner=None, **keywords).build(*data).root.score


class Undeclared(dt.criteria.Gini):
    concave = False


def test_ordering_finds_the_best_of_all_subsets_for_two_classes():
    data = many_categories(13, 2)
    assert root_score(Subsets(), data) == pytest.approx(root_score(Subsets(13), data, criterion=Undeclared()))


def test_the_heuristic_for_more_classes_comes_close():
    data = many_categories(13, 4)
    best = root_score(Subsets(13), data)
    assert 0.95 * best <= root_score(Subsets(), data) <= best + 1e-12


@pytest.mark.parametrize(
    ("proposal", "message"),
    [
        (Groupings(np.array([0]), np.array([0, 1])), "each of its candidates' 3 values"),
        (Groupings(np.array([0]), np.array([0, 2, 2])), "without any value"),
        (Groupings(np.array([0]), np.array([0, 1, 0])), "one interval"),
        (Groupings(np.array([5]), np.array([0, 1, 1])), "IndexError"),
        (EveryCut(np.array([2, 1, 0])), "for them only"),
        ("cut", "not EveryCut"),
    ],
)
def test_an_unsound_proposal_is_blamed_on_its_splitter(proposal, message):
    @attrs.frozen
    class Unsound(dt.Splitter):
        def propose(self, batch):
            yield proposal

    with pytest.raises(dt.StrategyError, match=f"Unsound.*{message}"):
        dt.Builder.id3(numeric_splitter=Unsound()).build({"x": [1, 2, 3], "y": list("aba")})


@pytest.mark.parametrize("seed", range(20))
def test_categories_with_equal_means_keep_their_order_whatever_the_rounding(seed):
    rng = np.random.default_rng(seed)
    x, y = np.repeat(list("abcd"), 2), np.tile([0.1, 0.7], 4)
    weights = rng.integers(1, 9, 4).repeat(2)
    tree = dt.Builder.cart(pruner=None, max_depth=1).build({"x": x}, y, sample_weight=weights)
    assert tree.root.split.categories == {"a": 0, "b": 1, "c": 1, "d": 1}


def test_the_best_subsets_that_a_criterion_allows_may_be_out_of_order():
    # Poisson rejects "a" alone, whose counts are all 0. One row of "c" is all that it needs.
    data = {"x": ["a"] * 50 + ["b"] * 50 + ["c"], "y": [0] * 50 + [1] * 50 + [2]}
    branch = dt.Builder.cart(criterion="poisson", max_depth=1, pruner=None).build(data).root.split.categories
    assert branch["a"] == branch["c"] != branch["b"]
