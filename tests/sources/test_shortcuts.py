"""Declarations choose the shortcut, and no shortcut changes a tree."""

import itertools

import attrs
import numpy as np
import pytest
from hypothesis import given, settings

import dtframework as dt
from dtframework.criteria import Gini, InformationGain, Variance
from dtframework.sources import answers, bins, cutting, shortlist
from tests.engine.cases import build, cases
from tests.sources import choices


def undeclared(criterion, concave=False):
    return type("Undeclared", (type(criterion),), {"concave": concave, "quadratic": False, "term": lambda *_: None})()


def table(classes, rows=4000):
    rng = np.random.default_rng(classes)
    X = rng.normal(size=(rows, 5))
    X[:, 1] = X[:, 1].round(1)
    y = X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=len(X))
    X[rng.random(len(X)) < 0.1, 2] = np.nan
    return X, np.digitize(y, np.linspace(-2, 2, classes + 1)[1:-1]) if classes else y, rng.lognormal(size=len(X))


@pytest.fixture
def ran(monkeypatch):
    """The names of the shortcuts that have run."""
    names, bounded = set(), cutting._bounded

    def spy(columns, rows, items, least, declared, terms, *rest):
        names.add("squares" if declared.quadratic else "interpolated terms" if terms.bits else "terms")
        if columns.categorical[items.features].any():
            names.add("categories")
        return shortlist.shortlist(columns, rows, items, least, declared, terms, *rest)

    monkeypatch.setattr(answers, "shortlist", spy)
    monkeypatch.setattr(cutting, "_bounded", lambda *arguments: names.add("bounds") or bounded(*arguments))
    return names


class SameVariance(Variance):
    def impurity(self, counts):
        """A docstring changes nothing."""
        return super().impurity(counts)

    def statistics(self, *arguments, **keywords):
        return super().statistics(*arguments, **keywords)

    def value(self, sums):
        return super().value(sums)

    def compare(self, finalists):
        return super().compare(finalists)


class Halved(Gini):
    def impurity(self, counts):
        return super().impurity(counts / 2)


class Mixin:
    def impurity(self, counts):
        return 1 - counts.max(axis=-1) / counts.sum(axis=-1)


class Errors(Mixin, Gini):
    pass


class ConcaveErrors(Errors):
    concave = True


@pytest.mark.parametrize(
    ("builder", "classes", "weighted", "expected"),
    [
        (dt.Builder(), 0, False, {"squares"}),
        (dt.Builder(), 0, True, {"squares"}),
        (dt.Builder(), 2, False, {"terms"}),
        (dt.Builder(), 3, True, {"interpolated terms"}),
        (dt.Builder(class_weight="balanced"), 2, False, {"interpolated terms"}),
        (dt.Builder.c45(), 3, False, {"interpolated terms"}),  # The gaps make fractions of rows.
        (dt.Builder.c45(missing="learned"), 3, False, {"terms"}),
        (dt.Builder.cart(), 2, True, {"squares"}),
        (dt.Builder.cart(), 3, False, {"squares"}),
        (dt.Builder.cart(), 3, True, {"squares"}),
        (dt.Builder.cart(criterion=SameVariance()), 0, False, {"squares"}),
        (dt.Builder.cart(criterion=ConcaveErrors()), 3, True, {"bounds"}),
        (dt.Builder.cart(criterion=Halved()), 2, False, set()),
        (dt.Builder.cart(criterion=Errors()), 2, False, set()),
    ],
)
def test_declarations_choose_the_shortcut(ran, builder, classes, weighted, expected):
    X, y, weights = table(classes)
    attrs.evolve(builder, pruner=None, max_depth=2).build(X, y, sample_weight=weights if weighted else None)
    assert ran == expected


@pytest.mark.parametrize("least", [None, 9])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("missing", ["learned", "surrogate", "own_branch"])
@pytest.mark.parametrize(("preset", "classes"), list(itertools.product(["cart", "default"], [0, 2, 5])))
def test_categories_cut_along_with_numbers_split_as_their_splitter_would(
    ran, preset, classes, missing, weighted, least
):
    X, y, weights = table(classes, 1500)
    X[:, 1:3] = X[:, 1:3].round()
    builder = dt.Builder.preset(preset, missing=missing, pruner=None, min_samples_leaf=least)
    data = builder.dataset(X, y, categorical=["x1", "x2"], sample_weight=weights if weighted else None)
    asked = type("Asked", (dt.splitters.Subsets,), {"subsets_up_to": 0})()
    expected = attrs.evolve(builder, categorical_splitter=asked).build(data)
    assert "categories" not in ran
    assert builder.build(data) == expected
    assert "categories" in ran


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("criterion", [Gini(), InformationGain(), dt.criteria.ChargedGain()])
def test_subsets_of_many_classes_are_those_of_their_splitter_also_among_ties(ran, criterion, seed):
    rng = np.random.default_rng(seed)
    X = rng.integers([3, 6, 9, 30], size=(120, 4)).astype(float)  # A few rows in each category make many ties.
    X[rng.random(X.shape) < 0.1 * (seed % 2)] = np.nan
    splitter = dt.splitters.Subsets(exhaustive=[2, 5, 9][seed % 3])
    asked = type("Asked", (dt.splitters.Subsets,), {"subsets_up_to": 0})(splitter.exhaustive)
    builder = dt.Builder.cart(criterion=criterion, missing="learned", pruner=None, categorical_splitter=splitter)
    weights = [None, None, rng.integers(1, 3, len(X)) / 10, 10 ** rng.uniform(-3, 3, len(X))][seed // 3]
    data = builder.dataset(X, rng.integers(4, size=len(X)), categorical="all", sample_weight=weights)
    with choices.using("histograms"):
        assert builder.build(data) == attrs.evolve(builder, categorical_splitter=asked).build(data)
    assert "categories" in ran


def test_known_against_missing_is_not_charged_for_subsets_when_none_is_allowed():
    data = {"c": [0, 1, 2, None, None, None], "x": [0, 0, 0, 1, 1, 1], "y": list("aaabbc")}
    with choices.using("histograms"):
        assert dt.Builder(min_samples_leaf=3, pruner=None).build(data, categorical="c").root.feature == "c"


@pytest.mark.parametrize("categorical", [(), "all"])
def test_a_light_side_does_not_let_rounding_break_a_tie_among_three_classes(categorical):
    builder = dt.Builder.cart(pruner=None, max_depth=1, missing="learned")
    for rows in range(20_002, 200_000, 18_000):
        y, a = np.append(2, np.arange(1, rows) % 2), np.append(0, np.ones(rows - 1))
        assert builder.build({"a": a, "b": 1 - a}, y, categorical=categorical).root.feature == "a"


def test_a_small_gain_of_light_rows_beats_none_among_three_classes():
    data = {"a": [1, 0, 0, 1, 0, 2], "b": [0, 2, 1, 0, 2, 0], "y": list("abcaaa")}
    builder, weights = dt.Builder.cart(pruner=None, max_depth=1), [0.1, 1e-4, 1e-4, 1e4, 1e3, 1e3]
    with choices.using("histograms"):
        assert builder.build(data, categorical="all", sample_weight=weights).root.feature == "b"


def test_merits_that_are_zero_but_for_rounding_are_a_tie():
    class Plain(Gini):
        def compare(self, finalists):
            return finalists.score + np.array([0, 1e-18])

    data = {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "y": list("pqqp")}
    assert dt.Builder.id3(criterion=Plain(), stopping=()).build(data).root.feature == "a"


def test_overrides_that_only_call_super_change_nothing():
    X, y, _ = table(0, 1000)
    assert not SameVariance().overrides("compare")
    assert dt.Builder(criterion=SameVariance()).build(X, y) == dt.Builder(criterion=Variance()).build(X, y)


@pytest.mark.parametrize(("least", "weighted"), [(None, False), (7, False), (None, True)])
@pytest.mark.parametrize("missing", ["learned", "fractional", "own_branch"])
@pytest.mark.parametrize(("criterion", "classes"), [(Variance(), 0), (Gini(), 2), (Gini(), 12), (InformationGain(), 3)])
def test_skipping_candidates_changes_no_large_tree(criterion, classes, missing, least, weighted):
    X, y, weights = table(classes)
    criteria = [undeclared(criterion), undeclared(criterion, concave=True), criterion]
    builders = [dt.Builder.id3(criterion=c, missing=missing, min_samples_leaf=least, max_depth=12) for c in criteria]
    expected, *trees = (builder.build(X, y, sample_weight=weights if weighted else None) for builder in builders)
    assert all(tree == expected for tree in trees)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("preset", "classes"), [("default", 0), ("default", 2), ("c45", 4)])
def test_skipping_changes_nothing_where_features_are_compared(preset, classes, weighted):
    X, y, weights = table(classes)
    builder = dt.Builder.preset(preset, pruner=None, max_depth=10)
    data = builder.dataset(X, y, sample_weight=weights if weighted else None)
    criterion = builder.objective(data).criterion
    for concave in (False, True):
        assert attrs.evolve(builder, criterion=undeclared(criterion, concave)).build(data) == builder.build(data)


@attrs.frozen
class Lopsided(dt.StoppingRule):
    def allows(self, candidates):
        return candidates.rows[:, 0] > 2 * candidates.rows[:, 1]


@pytest.mark.parametrize("source", ["sorted", "histograms"])
@pytest.mark.parametrize(("criterion", "classes"), [(Variance(), 0), (Gini(), 3), (dt.criteria.ChargedGain(), 2)])
def test_where_a_rule_rejects_the_shortlist_the_other_cuts_get_their_turn(source, criterion, classes):
    X, y, _ = table(classes)
    with choices.using(source):
        fast, plain = (
            dt.Builder.id3(criterion=one, stopping=Lopsided(), max_depth=6).build(X, y)
            for one in (criterion, undeclared(criterion))
        )
    assert fast == plain
    assert fast.n_leaves > 20


@pytest.mark.parametrize(("criterion", "classes"), [(InformationGain(), 2), (InformationGain(), 3), (Variance(), 0)])
def test_items_that_do_not_fit_in_a_shortlist_are_searched_again(monkeypatch, criterion, classes):
    X, y, weights = table(classes)
    X[:, 3] = X[:, 3].round()
    builder, reopened = dt.Builder.cart(criterion=criterion, missing="learned", pruner=None, max_depth=6), []
    data = builder.dataset(X, y, sample_weight=weights, categorical="x3")
    expected = builder.build(data)

    def cramped(*arguments):
        cuts, unanswered = shortlist.shortlist(*arguments[:-1], (0, 0))
        reopened.extend(unanswered[1])
        return cuts, unanswered

    monkeypatch.setattr(shortlist, "SPARE_CUTS", 0)
    monkeypatch.setattr(answers, "shortlist", cramped)
    assert builder.build(data) == expected
    assert len(set(reopened)) > 2


@pytest.mark.parametrize(("classes", "weighted"), [(0, False), (0, True), (2, False), (3, True)])
def test_histograms_by_subtraction_change_no_tree(monkeypatch, classes, weighted):
    X, y, weights = table(classes)
    y = y if classes else 1e6 + np.exp(2 * y)  # Children then have far smaller sums than their parents.
    builder, subtracted, add = dt.Builder.cart(missing="learned", pruner=None, max_depth=7), [], bins._add_nodes
    monkeypatch.setattr(bins, "_add_nodes", lambda *given: subtracted.extend(given[6] >= 0) or add(*given))
    found = builder.build(X.round(), y, sample_weight=weights if weighted else None)
    assert sum(subtracted) > 5
    with choices.using("sorted"):
        assert builder.build(X.round(), y, sample_weight=weights if weighted else None) == found


@settings(max_examples=100)
@given(cases())
def test_bounds_keep_the_ties_of_an_impurity_with_flat_stretches(case):
    rows = [row._replace(y=str(row.y)[-1] in "A0123") for row in case.rows]
    case = case._replace(rows=rows, multiway=True, class_weight={})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cutting, "_WORTH_BOUNDING", 1)
        patch.setattr(cutting, "_LONG", 4)
        patch.setattr("dtframework.sources.layout.TINY", 0)
        assert build(case, criterion=ConcaveErrors()) == build(case, criterion=Errors())
