"""Rows in parts give the folds, trees and scores that they give in memory. The parts are in this process."""

import collections

import attrs
import numpy as np
import pytest

import dtframework as dt
from dtframework.data import make_dataset, partitioned, with_copies
from dtframework.data.folds import folds, hold_out
from dtframework.data.partitioned import Partitioned
from dtframework.data.parts import LocalParts
from dtframework.sources import chunks, ranges


def in_parts(data, count=3):
    part = np.random.default_rng(1).integers(count, size=len(data))
    pieces = [data.take((part == at).nonzero()[0]) for at in range(count + 1)]  # The last is empty.
    return Partitioned.of(data.schema, LocalParts(pieces))


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(partitioned, "_BLOCK", 40)


def table(rows=300, classes=2, digits=2, gaps=0.05, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 3)).round(digits)
    y = X[:, 0] + (X[:, 1] > 0.5) + random.normal(size=rows)
    X[random.random(X.shape) < gaps] = np.nan
    return X, np.digitize(y, np.quantile(y, np.arange(1, classes) / classes)) if classes else y


def sampled(how, classes=2):
    random, (X, y) = np.random.default_rng(2), table(classes=classes, digits=0 if how in ("bands", "twice") else 2)
    rows = {"bootstrap": random.integers(300, size=400), "twice": np.tile(np.arange(300), 2)}.get(how, np.arange(300))
    columns = {name: random.integers(1, 30 if name in ("groups", "time") else 4, 300) for name in how.split("+")}
    options = {name: column for name, column in columns.items() if name not in ("plain", "bands", "bootstrap", "twice")}
    return make_dataset(X[rows], y[rows], **options)


SAMPLINGS = ["plain", "bands", "bootstrap", "twice", "frequency", "sample_weight", "groups", "time", "groups+time"]


def content(data):
    found = collections.Counter()
    for part in data.parts.collect(lambda part: part):
        copies = np.ones(len(part)) if part.copies is None else part.copies
        for *row, weight in np.column_stack([np.nan_to_num(part.values, nan=9), part.target, copies, part.weights]):
            found[tuple(row)] += weight
    return found


@pytest.mark.parametrize("how", SAMPLINGS)
def test_the_folds_and_the_copies_are_those_in_memory(how):
    def dealt(data):
        pairs = [*folds(data, 3, 7), hold_out(marked := with_copies(data), 0.3, 7)]
        return [content(side) for pair in [*pairs, hold_out(next(folds(marked, 3))[0], 0.5)] for side in pair]

    data = sampled(how)
    assert (with_copies(data).copies is not None) == (how in ("bootstrap", "twice"))
    assert dealt(in_parts(data)) == dealt(data)


def test_an_oversampled_class_is_found_as_in_memory():
    random = np.random.default_rng(0)
    X, y = random.integers(0, 4, (1500, 4)), random.random(1500) < 0.08
    rows = np.append(np.flatnonzero(~y), random.choice(np.flatnonzero(y), 1400))
    data = make_dataset(X[rows], y[rows])
    assert with_copies(data).copies is not None
    assert content(with_copies(in_parts(data))) == content(with_copies(data))


def test_a_deal_in_blocks_is_balanced_and_holds_every_row_once():
    data = make_dataset({"x": range(1000), "y": np.arange(1000) % 4 == 0})
    held = [held for _, held in folds(data, 5)]
    assert [np.bincount(one.target).tolist() for one in held] == [[150, 50]] * 5
    assert sum(map(content, held), collections.Counter()) == content(data)


@pytest.mark.parametrize("classes", [0, 3])
@pytest.mark.parametrize("how", ["bootstrap", "sample_weight", "groups+time"])
def test_the_default_validates_as_in_memory(how, classes):
    data = sampled(how, classes)
    assert dt.Builder().build(in_parts(data)) == dt.Builder().build(data)


@pytest.mark.parametrize(
    ("builder", "classes"),
    [
        (dt.Builder.cart(pruner="cost_complexity:rule=1se,folds=3", max_depth=4), 0),
        (dt.Builder.cart(pruner=["reduced_error", "shrinkage:strength=None,folds=2"], max_depth=4), 0),
        (dt.Builder.c45(), 3),
        (dt.Builder.chaid(), 3),
        (dt.Builder.ctree(), 0),
        (dt.Builder(max_leaves=4, monotone={"x0": 1}, class_weight="balanced"), 2),
        (dt.Builder.id3(class_weight={0: 0}, max_features=1, max_depth=4), 3),
    ],
)
def test_other_recipes_give_the_same_tree(builder, classes):
    data = sampled("frequency", classes)
    assert builder.build(in_parts(data)) == builder.build(data)


@attrs.frozen
class Undeclared(dt.ImpurityCriterion):
    def impurity(self, counts):
        return np.sqrt(counts / counts.sum(axis=-1, keepdims=True)).sum(axis=-1)


@pytest.mark.parametrize(
    ("builder", "classes", "most_sent"),
    [
        (dt.Builder.id3(criterion="gini"), 2, 0.05),
        (dt.Builder.id3(min_samples_leaf=500), 0, 0.05),
        (dt.Builder.id3(), 8, 0.25),
        (dt.Builder(pruner=None), 0, 0.15),
        (dt.Builder(pruner=None), 3, 0.15),
        (dt.Builder.id3(criterion=Undeclared()), 2, 2),
    ],
)
def test_continuous_columns_are_cut_exactly_from_few_sums(builder, classes, most_sent, monkeypatch):
    sent, intervals = [], ranges.OrderedItems.intervals
    monkeypatch.setattr(chunks, "FEW_VALUES", 0)
    monkeypatch.setattr("dtframework.sources.intervals._CHEAP_EDGES", 0)
    monkeypatch.setattr(
        ranges.OrderedItems, "intervals", lambda *given: sent.append(len(given[2].values)) or intervals(*given)
    )
    data, builder = make_dataset(*table(20_000, classes, digits=5)), attrs.evolve(builder, max_depth=2)
    assert builder.build(in_parts(data, 2)) == builder.build(data)
    assert 0 < sum(sent) / 2 < most_sent * data.values.size * 2


def test_infinite_and_neighbouring_values_are_told_apart(monkeypatch):
    monkeypatch.setattr(chunks, "FEW_VALUES", 0)
    values = [-np.inf, -1e308, -0.0, 0.0, 5e-324, 1.0, np.nextafter(1, 2), np.inf, np.nan]
    data = make_dataset({"x": values * 3, "y": list("abaababab") * 3})
    assert dt.Builder.id3().build(in_parts(data)) == dt.Builder.id3().build(data)


def test_prepare_may_take_totals_but_not_the_rows():
    @attrs.frozen
    class Curious(dt.criteria.Variance):
        look: object

        def prepare(self, data):
            seen.append(self.look(data))
            return self

    data, seen = sampled("sample_weight", 0), []
    for rows in (data, in_parts(data)):
        look = lambda data: [data.target.ndim, np.min(data.target), (data.weights * 2).sum(), (data.target > 9).any()]  # noqa: E731
        dt.Builder.id3(criterion=Curious(look), max_depth=0).build(rows)
    assert seen[0] == seen[1]
    for look in (lambda data: np.median(data.target), lambda data: data.target[0], lambda data: data.target.tolist()):
        with pytest.raises(dt.StrategyError, match=r"Curious.*needs every row of data\.target in one place"):
            dt.Builder.id3(criterion=Curious(look)).build(in_parts(data))


def test_raising_subtrees_is_refused_before_growing_if_the_rows_are_too_varied(monkeypatch):
    monkeypatch.setattr(partitioned, "MOST_GATHERED", 100)
    data, done = in_parts(sampled("plain")), []
    with pytest.raises(dt.StrategyError, match=r"Pessimistic.*over 100.*raising=False"):
        dt.Builder.c45().build(data, progress=done.append)
    assert not done
    assert dt.Builder.c45(pruner="pessimistic:raising=False").build(data).depth


@pytest.mark.parametrize("classes", [0, 3])
def test_scores_and_node_tables_add_up(classes):
    data = sampled("sample_weight+frequency", classes)
    tree = dt.Builder.id3(missing="fractional", max_depth=3).build(*table(classes=classes, seed=1))
    assert tree.evaluate(in_parts(data)) == pytest.approx(dict(tree.evaluate(data)))
    found, expected = tree.node_table(in_parts(data)), tree.node_table(data)
    assert set(expected.columns) - set(found.columns) == (set() if classes else {"q10", "q25", "median", "q75", "q90"})
    for name in found.columns:
        assert found[name] == pytest.approx(expected[name])


def test_a_rule_on_a_grid_is_found_as_in_memory():
    X = np.random.default_rng(0).random((200, 3))
    data = make_dataset(X, (X > 0.5).sum(axis=1) % 2)
    assert dt.Builder().build(in_parts(data)) == dt.Builder().build(data)


@pytest.mark.parametrize("how", ["plain", "bootstrap", "groups", "time"])
def test_reduced_error_prunes_as_in_memory(how):
    builder, data = dt.Builder.id3(pruner="reduced_error"), sampled(how)
    assert builder.build(in_parts(data)) == builder.build(data)
