"""Every source grows the same trees."""

import tracemalloc

import attrs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dtframework as dt
from dtframework.data import encoded, sorting
from dtframework.data.codes import Codes
from dtframework.missing.base import LEFT_OUT, Routing
from dtframework.nodes.splits import STOP
from dtframework.support.workers import Workers
from tests.engine.cases import build, cases
from tests.sources import choices

PENGUINS = dt.datasets.penguins()
RECIPES = {
    "default": dt.Builder(),
    "id3": dt.Builder.id3(max_features=3),
    "c45": dt.Builder.c45(),
    "cart": dt.Builder.cart(pruner=None, max_depth=5),
    "chaid": dt.Builder.chaid(),
    "ctree": dt.Builder.ctree(),
}


@pytest.mark.parametrize("source", choices.NAMES)
@pytest.mark.parametrize(
    ("preset", "target"),
    [*((name, "island") for name in RECIPES), *((name, "year") for name in RECIPES if name != "c45")],
)
def test_every_preset_grows_the_same_tree_from_every_source(source, preset, target):
    task = "regression" if target == "year" else None
    expected = RECIPES[preset].build(PENGUINS, target, task=task)
    with choices.using(source):
        assert RECIPES[preset].build(PENGUINS, target, task=task) == expected


@settings(max_examples=100)
@given(cases(), st.sampled_from(["chunks", "intervals"]), st.integers(0, 1000))
def test_any_chunking_gives_the_same_tree_and_whole_sums_exactly(case, source, seed):
    with choices.using(source, seed):
        found = build(case)
    assert found == (expected := build(case))
    if found.classes and case.policy != "fractional":
        assert np.array_equal(found.store.summary.sums, expected.store.summary.sums)


class StopsAtGaps(dt.MissingValuePolicy):
    fixed = True

    def placements(self, gaps):
        yield LEFT_OUT

    def route(self, chosen):
        return Routing(np.full(len(chosen.feature), STOP))


@pytest.mark.parametrize("source", choices.NAMES)
def test_training_rows_may_stop_at_a_node(source):
    random = np.random.default_rng(0)
    X = random.integers(6, size=(1500, 3)).astype(float)
    y = X.sum(axis=1) + random.normal(size=len(X)) > 7
    X[random.random(X.shape) < 0.1] = np.nan
    with choices.using(source):
        tree = dt.Builder.id3(missing=StopsAtGaps(), max_depth=3).build(X, y)
    with choices.using("plain"):
        assert dt.Builder.id3(missing=StopsAtGaps(), max_depth=3).build(X, y) == tree
    assert sum(child.rows for child in tree.root.children) == np.count_nonzero(X[:, int(tree.root.feature[1])] >= 0)


def test_a_forced_split_works_from_every_source():
    builder, split = dt.Builder.id3(max_depth=2), dt.Split("body_mass_g", cuts=[3500, 4500])
    expected = builder.grow(builder.build(PENGUINS, "species"), PENGUINS, split=split)
    for source in choices.NAMES:
        with choices.using(source):
            assert builder.grow(expected, PENGUINS, split=split) == expected


def test_folds_and_repeated_builds_share_the_sorting_and_the_codes(monkeypatch):
    calls, sort, number = [], encoded.sorted_cells, encoded.Codes.of
    monkeypatch.setattr(encoded, "sorted_cells", lambda *arguments: calls.append("sort") or sort(*arguments))
    monkeypatch.setattr(encoded.Codes, "of", lambda *arguments: calls.append("number") or number(*arguments))
    random = np.random.default_rng(0)
    X = np.column_stack([random.normal(size=3000).round(3), random.integers(5, size=3000)])
    builder = dt.Builder.cart(max_depth=3)
    dataset = builder.dataset(X, random.normal(size=3000))
    targets = [X.sum(axis=1) + random.normal(size=3000) for _ in range(3)]
    trees = [builder.build(dataset, y, sample_weight=1 + y**2) for y in targets]
    assert calls == ["number", "sort", "sort"]
    for tree, y in zip(trees, targets, strict=True):
        assert np.array_equal(tree.store.summary.value, builder.build(X, y, sample_weight=1 + y**2).store.summary.value)


def test_cells_rank_values_and_put_gaps_last():
    values = np.array([[2.0], [np.nan], [-0.0], [-np.inf], [0.0], [np.nextafter(2, 3)]])
    data = dt.Builder().dataset(values, list("aabbab"))
    cells = data.encoded.cells(np.array([0]), np.arange(6, dtype=np.int32), Workers(1))[0, :-1]
    assert (cells & sorting.ENTRY).tolist() == [3, 2, 4, 0, 5, 1]
    assert (cells >> sorting.SHIFT).tolist() == [1, 2, 2, 3, 4, sorting.MISSING]


@attrs.frozen
class AmountsBySlot(dt.ImpurityCriterion):
    """Gini among `width` amounts that each row adds to its class."""

    width: int
    side_columns = ("amount",)

    def statistics(self, rows):
        return dt.Slotted(rows.target, rows.n_classes, rows.side["amount"][:, None] ** np.arange(1, self.width + 1))

    def impurity(self, sums):
        return 1 - ((sums / sums.sum(axis=-1, keepdims=True)) ** 2).sum(axis=-1)

    def value(self, sums):
        return sums[:, :: self.width] / sums[:, :: self.width].sum(axis=1, keepdims=True)

    def loss(self, sums, value):
        return (sums[:, :: self.width] * (1 - value)).sum(axis=1)


@pytest.mark.parametrize("width", [1, 2, 3])
@pytest.mark.parametrize("source", ["sorted", "histograms", "chunks", "intervals"])
def test_a_criterions_own_amounts_are_added_and_not_counted(source, width):
    random = np.random.default_rng(0)
    X = random.integers(6, size=(600, 3))
    y, side = X.sum(axis=1) + random.normal(size=len(X)) > 7, {"amount": 1.0 + 3 * (X[:, 0] > 3)}
    builder = dt.Builder.id3(criterion=AmountsBySlot(width), max_depth=3)
    with choices.using("plain"):
        expected = builder.build(X, y, side=side)
    with choices.using(source):
        assert builder.build(X, y, side=side) == expected


def peak_memory(call):
    call()  # Compiling takes memory too.
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_room_for_bins_does_not_grow_with_features_times_classes():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(200, 400)), random.integers(50, size=200).astype(str)
    builder = dt.Builder.id3(max_depth=1, n_jobs=1)
    assert peak_memory(lambda: builder.build(X, y)) < 20e6  # The bins of all features at once would take 170 MB.


def test_one_feature_with_many_categories_does_not_take_room_for_the_others():
    random = np.random.default_rng(0)
    X, y = random.integers(2, size=(4000, 200)), random.integers(2, size=4000).astype(str)
    builder = dt.Builder(pruner=None, stopping=[], max_depth=6, n_jobs=1)

    def peak():
        data = builder.dataset(X, y, categorical=[f"x{at}" for at in range(200)])
        return peak_memory(lambda: builder.build(data))

    without = peak()
    X[:, 0] = random.integers(400, size=4000)
    assert peak() < 2 * without


@pytest.mark.parametrize("last", [5.0, 63.0, 64.0, 2.5, -1.0, -0.0, np.inf, np.nan])
@pytest.mark.parametrize("repeats", [200, 600])
def test_codes_rank_values_and_stand_for_them(last, repeats):
    values = np.append(np.tile([7.0, 0.0, np.nan, 3.0], repeats), last)
    found = Codes.of(values[:, None], 256, Workers(1))
    assert np.array_equal(found.values[found.codes[:, 0]], values, equal_nan=True)
    assert (np.diff(found.values[:-1]) > 0).all()
    assert np.isnan(found.values[-1])


@pytest.mark.parametrize("missing", ["learned", "surrogate", "fractional"])
@pytest.mark.parametrize("given", [None, "frequency", "sample_weight"])
def test_rows_with_equal_targets_give_the_same_digits_in_any_order(missing, given):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=3000), rng.integers(5, size=(3000, 3))])
    y, amounts = (X.sum(axis=1) + rng.normal(size=len(X))).round() / 10, rng.integers(1, 4, len(X))
    X[rng.random(len(X)) < 0.1, 1] = np.nan
    amounts = amounts / 10 if given == "sample_weight" else amounts
    builder = dt.Builder.cart(pruner=None, missing=missing, max_depth=7)
    first, second = (
        builder.build(X[order], y[order], task="regression", **({given: amounts[order]} if given else {})).to_dict()
        for order in (np.arange(len(X)), rng.permutation(len(X)))
    )
    assert first == second
