"""`check_criterion` and `build` tell real criteria from mistaken ones by what they compute."""

import attrs
import numpy as np
import pytest

import dtframework as dt
from dtframework import testing
from dtframework.criteria import Gini, Variance
from tests.sources.test_partitioned import in_parts
from tests.testing.test_catches import make, shares

X = np.arange(200.0)[:, None]
STEP = (X[:, 0] > 80) * 1


def one_hot(rows):
    return np.eye(rows.n_classes)[rows.target]


def classes(statistics, counts, **members):
    """A Gini criterion on other statistics, from which `counts` recovers the class weights."""
    members = {"value": lambda self, sums: shares(counts(sums))} | members
    return make(
        dt.ImpurityCriterion,
        statistics=lambda self, rows: statistics(rows),
        weight=lambda self, sums: counts(sums).sum(axis=-1),
        impurity=lambda self, sums: Gini().impurity(counts(sums)),
        **members,
    )


def errors(self, sums, value):
    return self.weight(sums) * (1 - self.value(sums)[np.arange(len(sums)), value.argmax(axis=1)])


LAYOUTS = {
    "weight first": (lambda rows: np.insert(one_hot(rows), 0, 1, axis=1), lambda sums: sums[..., 1:]),
    "reversed": (lambda rows: one_hot(rows)[:, ::-1], lambda sums: sums[..., ::-1]),
    "slots": (lambda rows: dt.Slotted(2 * rows.target + 1, 2 * rows.n_classes), lambda sums: sums[..., 1::2]),
    "all but one": (
        lambda rows: np.insert(one_hot(rows)[:, 1:], 0, 1, axis=1),
        lambda sums: np.concatenate([sums[..., :1] - sums[..., 1:].sum(-1, keepdims=True), sums[..., 1:]], -1).clip(0),
    ),
}
DEFAULT_LOSSES = [{}, {"loss": lambda self, sums, value: 1.0 * Gini.loss(self, sums, value)}]


@pytest.mark.parametrize("loss", DEFAULT_LOSSES, ids=["inherited", "copied"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_default_loss_on_other_class_statistics_is_refused(layout, loss):
    criterion = classes(*LAYOUTS[layout], **loss)
    with pytest.raises(AssertionError, match=r"Define loss\(sums, value\)"):
        testing.check_criterion(criterion)
    for preset in ("default", "id3"):
        with pytest.raises(dt.StrategyError, match=r"Mine\(\).*Define loss\(sums, value\)"):
            dt.Builder.preset(preset, criterion=criterion).build(X, STEP)


def test_rows_in_parts_are_tried_too():
    data = in_parts(dt.Builder().dataset(X, STEP))
    assert dt.Builder.id3(criterion=classes(*LAYOUTS["reversed"], loss=errors)).build(data).n_leaves == 2
    with pytest.raises(dt.StrategyError, match="Define loss"):
        dt.Builder.id3(criterion=classes(*LAYOUTS["reversed"])).build(data)


SOUND = {name: classes(*layout, loss=errors) for name, layout in LAYOUTS.items()} | {
    "counts first": classes(lambda rows: np.insert(one_hot(rows), rows.n_classes, 7, axis=1), lambda s: s[..., :-1]),
    "smoothed": classes(one_hot, lambda sums: sums, value=lambda self, sums: shares(sums + 1)),
    "soft labels": classes(lambda rows: 0.9 * one_hot(rows) + 0.1 / rows.n_classes, lambda sums: sums),
}


@pytest.mark.parametrize("name", SOUND)
def test_other_class_statistics_with_a_loss_that_suits_them_pass_and_are_pruned_well(name):
    testing.check_criterion(SOUND[name], examples=5)
    assert dt.Builder.cart(criterion=SOUND[name]).build(X, STEP).n_leaves == 2


def powers(transform):
    return lambda self, rows: np.column_stack(
        [np.ones(len(rows.target)), transform(rows.target), transform(rows.target) ** 2]
    )


def test_the_default_loss_on_other_numeric_statistics_is_refused_where_it_would_be_used():
    on_its_scale = {"statistics": powers(np.arcsinh), "centred": False}
    mistaken = make(Variance, **on_its_scale, value=lambda self, sums: np.sinh(sums[:, 1:2] / sums[:, :1]))
    with pytest.raises(AssertionError, match="Define loss"):
        testing.check_criterion(mistaken)
    with pytest.raises(dt.StrategyError, match="Define loss"):
        dt.Builder(criterion=mistaken).build(X, STEP * 50)
    assert dt.Builder.id3(criterion=mistaken).build(X, STEP * 50).n_leaves == 2
    assert dt.Builder.cart(criterion=make(Variance, **on_its_scale)).build(X, STEP * 50).n_leaves == 2


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (lambda self, sums, value: Variance.loss(self, sums, value) / sums[:, 0], "is it a mean"),
        (lambda self, sums, value: -Variance.loss(self, sums, value), "wrong sign"),
        (lambda self, sums, value: sums[:, 0] * self.impurity(sums), "ignore value"),
    ],
)
def test_mistaken_losses_are_caught(loss, message):
    with pytest.raises(AssertionError, match=f"(?s){message}.*waive='loss'"):
        testing.check_criterion(make(Variance, loss=loss), examples=10)


@attrs.frozen
class Fair(dt.SplitCriterion):
    """The gain on the class, less that on a protected column."""

    on_class: float = 1.0
    on_protected: float = -1.0
    side_columns = ("protected",)

    def statistics(self, rows):
        return np.column_stack([one_hot(rows), rows.side["protected"], 1 - rows.side["protected"]])

    def weight(self, sums):
        return sums[..., -2:].sum(axis=-1)

    def value(self, sums):
        return shares(sums[:, :-2])

    def score(self, parent, children):
        gains = [Gini().score(parent[:, part], children[..., part]) for part in (slice(-2), slice(-2, None))]
        return self.on_class * gains[0] + self.on_protected * gains[1]


@pytest.mark.parametrize("penalty", [1, 1000])
def test_a_fairness_criterion_passes(penalty):
    testing.check_criterion(Fair(1, -penalty), examples=15)


@pytest.mark.parametrize("signs", [(-1, 1), (0, -1)])
def test_a_criterion_that_prefers_mixed_targets_fails_unless_that_law_is_waived(signs):
    with pytest.raises(AssertionError, match=r"(?s)higher must be better.*waive='higher_is_better'"):
        testing.check_criterion(Fair(*signs), examples=10)
    testing.check_criterion(Fair(*signs), waive="higher_is_better", examples=5)


def test_a_waiver_covers_its_own_law_alone():
    lopsided = make(dt.SplitCriterion, score=lambda self, p, c: -Gini().score(p, c) * shares(c.sum(axis=-1))[:, 0])
    with pytest.raises(AssertionError, match="higher must be better"):
        testing.check_criterion(lopsided, waive=["branch_order"])
    with pytest.raises(ValueError, match=r"No law is named 'symmetry'.*branch_order"):
        testing.check_criterion("gini", waive="symmetry")


SINGLE = {
    "own outputs": make(Variance, statistics=powers(lambda y: y), outputs=lambda self, schema: ("mean",)),
    "stacked": make(Variance, statistics=lambda self, rows: np.vander(rows.target, 3, increasing=True)),
    "own statistics": make(Variance, statistics=powers(lambda y: y)),
    "own prepare": make(Variance, prepare=lambda self, data: self),
}


@pytest.mark.parametrize("name", SINGLE)
def test_a_criterion_of_one_target_is_tried_on_one(name):
    testing.check_criterion(SINGLE[name], examples=6)


@pytest.mark.parametrize("name", ["stacked", "own statistics", "own prepare"])
def test_several_targets_for_a_criterion_of_one_are_refused_as_such(name):
    with pytest.raises(dt.DataError, match=r"2 targets were given \(a, b\), but this recipe predicts one"):
        dt.Builder(criterion=SINGLE[name]).build({"x": [1, 2], "a": [1.5, 2], "b": [3.5, 1]}, ["a", "b"])


def test_a_criterion_may_need_two_targets():
    change = powers(lambda y: y[:, 1] - y[:, 0])
    criterion = make(Variance, centred=False, statistics=change, outputs=lambda self, schema: ("change",))
    testing.check_criterion(criterion, targets=2, examples=6)
