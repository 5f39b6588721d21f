"""Each check passes a sound strategy and catches broken ones."""

import ast
import json
import pickle
import re

import attrs
import numpy as np
import pytest
from hypothesis import given, settings

import dtframework as dt
from dtframework import testing
from dtframework.criteria import GainRatio, Gini, Variance
from dtframework.missing import Majority
from dtframework.missing.base import LEFT_OUT, Routing
from dtframework.nodes.splits import SPREAD
from dtframework.splitters.base import Groupings, positions


def make(base, **members):
    for name, member in members.items():
        if callable(member):
            member.__name__ = name
    return attrs.frozen(type("Mine", (base,), members))()


def shares(counts):
    return counts / counts.sum(axis=-1, keepdims=True)


def impurity(formula, **members):
    return make(dt.ImpurityCriterion, impurity=lambda self, counts: formula(shares(counts)), **members)


def normalise_in_place(self, counts):
    counts /= counts.sum(axis=-1, keepdims=True)
    return 1 - counts.max(axis=-1)


def relative_variance(self, sums):
    return Variance().impurity(sums) / (1 + (sums[..., 1] / sums[..., 0]) ** 2)


def renyi(p):
    return -np.log((p**4).sum(axis=-1))


@attrs.frozen
class Effect(dt.SplitCriterion):
    """Refuses the default side values, 0 and 1."""

    task = "regression"
    side_columns = ("arm",)

    def prepare(self, data):
        if not set(data.side["arm"]) <= {"drug", "placebo"}:
            raise dt.DataError("arm must be drug or placebo")
        return self

    def statistics(self, rows):
        signed = rows.target * np.where(rows.side["arm"] == "drug", 2, -2)
        return np.column_stack([np.ones(len(signed)), signed, signed**2])

    def score(self, parent, children):
        return Variance().score(parent, children)


BROKEN_CRITERIA = {
    "is NaN": impurity(lambda p: -(p * np.log2(p)).sum(axis=-1)),
    "higher must be better": impurity(lambda p: (p * p).sum(axis=-1)),
    "declares concave, but is not": impurity(renyi, concave=True),
    "declares concave": make(GainRatio, concave=True),
    "ever negative": impurity(lambda p: -(p * p).sum(axis=-1), concave=True),
    "must be term": make(Gini, term=lambda self, count: count**3),
    "must give shape": make(dt.SplitCriterion, score=lambda self, parent, children: children.max(axis=-1)),
    "in a block": make(
        dt.SplitCriterion, score=lambda self, p, c: Gini().score(p, c) / Gini().impurity(c).mean().clip(0.1)
    ),
    "order of the branches": make(dt.SplitCriterion, score=lambda self, p, c: shares(c)[:, 0].max(axis=-1)),
    "always score the same": make(dt.SplitCriterion, score=lambda self, p, c: np.random.default_rng().random(len(p))),
    "must not change its arguments": make(dt.ImpurityCriterion, impurity=normalise_in_place),
    "IndexError": impurity(lambda p: p[..., 2]),
    "no cut in the order": make(Gini, concave=False, order=lambda self, sums: sums.sum(axis=-1)),
    "the mean of some quantity": make(Variance, order=lambda self, sums: (sums[..., 1] / sums[..., 0]) ** 3),
    "declares centred": make(Variance, impurity=relative_variance),
    "weight must give": make(Variance, centred=False, weight=lambda self, sums: sums.sum(axis=-1)),
    "depend on the other rows": make(
        Variance,
        centred=False,
        statistics=lambda self, rows: np.vander(rows.target - rows.target.min(), 3, increasing=True),
    ),
}


@pytest.mark.parametrize("law", BROKEN_CRITERIA)
def test_broken_criteria_are_caught(law):
    with pytest.raises(AssertionError, match=law):
        testing.check_criterion(BROKEN_CRITERIA[law])


def test_the_same_formula_passes_without_the_false_claim():
    testing.check_criterion(impurity(renyi), examples=10)


def test_the_counterexample_is_minimal():
    with pytest.raises(AssertionError) as caught:
        testing.check_criterion(BROKEN_CRITERIA["is NaN"])
    table = ast.literal_eval(re.search("Minimal counterexample: (.*)", str(caught.value))[1])
    assert [len(column) for column in table.values()] == [2, 2]


def test_side_columns_come_from_given_values_or_a_given_table():
    with pytest.raises(AssertionError, match=r"refused every example.*drug or placebo"):
        testing.check_criterion(Effect(), examples=5)
    testing.check_criterion(Effect(), side={"arm": ["drug", "placebo"]}, examples=10)
    trial = {"age": [30, 40, 50, 60], "arm": ["drug", "placebo"] * 2, "change": [0.5, 1, 4, 1]}
    testing.check_criterion(Effect(), data=trial, target="change", examples=10)


def test_a_criterion_that_takes_several_targets_is_tried_on_them():
    def statistics(self, rows):
        target = rows.target.reshape(len(rows.target), -1)
        return np.column_stack([np.ones(len(target)), target, (target**2).sum(axis=1)])

    def spread(self, sums):
        total = sums[..., -1] / sums[..., 0] - ((sums[..., 1:-1] / sums[..., :1]) ** 2).sum(axis=-1)
        return total if sums.shape[-1] == 3 else -total

    members = {"statistics": statistics, "impurity": spread, "value": lambda self, sums: sums[:, 1:-1] / sums[:, :1]}
    with pytest.raises(AssertionError, match=r"(?s)higher must be better.*'y1'"):
        testing.check_criterion(make(dt.ImpurityCriterion, task="regression", **members))


def splitter(labels):
    return make(dt.NodeSplitter, candidates=lambda self, values, sums, rows: [labels(values, rows)])


def at_mean_of_batch(self, batch):
    table = batch.by_value()
    above = table.values > table.values.mean()
    yield Groupings(np.arange(len(table.node)), above & ~above[np.arange(len(above)) - positions(table.start)])


BROKEN_SPLITTERS = {
    "one interval": splitter(lambda values, rows: np.arange(len(values)) % 2),
    "has shape": splitter(lambda values, rows: [0, 1]),
    "split none": splitter(lambda values, rows: values > np.inf),
    "the same tree|change the tree|three such rows|other items": splitter(
        lambda values, rows: values > np.random.default_rng().choice(values)
    ),
    "other items in the batch": make(dt.Splitter, propose=at_mean_of_batch),
    "must place each cut": make(dt.splitters.Threshold, place=lambda self, feature, low, high: high),
}


@pytest.mark.parametrize("law", BROKEN_SPLITTERS)
def test_broken_splitters_are_caught(law):
    with pytest.raises(AssertionError, match=law):
        testing.check_splitter(BROKEN_SPLITTERS[law])


BROKEN_RULES = {
    "must implement": {},
    "booleans of shape": {"before": lambda self, frontier: frontier.rows - 3},
    "before must judge each item": {"before": lambda self, frontier: frontier.rows < frontier.rows.mean()},
    "after must judge each item": {"after": lambda self, frontier, best: best.score < best.score.max()},
    "allows must give booleans": {"allows": lambda self, candidates: candidates.rows > 1},
    "must not fall": {"least_rows": lambda self, known, n_classes, categorical: 10 / (1 + known)},
    "could never keep": {"keeps": lambda self, growth: np.full(len(growth.gain), len(growth.gain) > 1)},
}


@pytest.mark.parametrize("law", BROKEN_RULES)
def test_broken_stopping_rules_are_caught(law):
    with pytest.raises(AssertionError, match=law):
        testing.check_stopping_rule(make(dt.StoppingRule, **BROKEN_RULES[law]))


def policy(placements, **members):
    return make(dt.MissingValuePolicy, placements=lambda self, gaps: placements(gaps), **members)


BROKEN_POLICIES = {
    "declares fixed": make(Majority, fixed=True),
    "declares either_side": policy(lambda gaps: [0], either_side=True),
    "in branch 7": policy(lambda gaps: [7]),
    "at least one": policy(lambda gaps: []),
    "other candidates": policy(lambda gaps: [gaps.rows.sum(axis=0).argmax()]),
    "declare spreads": policy(lambda gaps: [LEFT_OUT], route=lambda self, c: Routing(np.full(len(c.feature), SPREAD))),
    "failed": policy(lambda gaps: [0], route=lambda self, c: Routing(np.full(len(c.feature), 9))),
}


@pytest.mark.parametrize("law", BROKEN_POLICIES)
def test_broken_policies_are_caught(law):
    with pytest.raises(AssertionError, match=law):
        testing.check_missing_policy(BROKEN_POLICIES[law])


def doubled(self, tree, training):
    summary = tree.store.summary
    return tree.with_store(attrs.evolve(tree.store, summary=summary._replace(value=summary.value * 2)))


BROKEN_PRUNERS = {
    "must return a Tree": lambda self, tree, training: None,
    "add up to 1": doubled,
    "forced split": lambda self, tree, training: tree.with_store(tree.store.collapse(np.array([0]), "Mine")),
    "order of the rows": lambda self, tree, training: self.cut(tree, [0] if training.data.target[0] else []),
    "three such rows": lambda self, tree, training: self.cut(tree, [0] if len(training.data) < 8 else []),
    "recipe": lambda self, tree, training: dt.Tree(tree.store),
}


@pytest.mark.parametrize("law", BROKEN_PRUNERS)
def test_broken_pruners_are_caught(law):
    with pytest.raises(AssertionError, match=law):
        testing.check_pruner(make(dt.Pruner, simplify=BROKEN_PRUNERS[law]))


def stump(self, data):
    tree = pickle.loads(data)
    return tree.with_store(tree.store.collapse(tree.store.depth == 1, "lost"))


def forgiving(self, data):
    return pickle.loads(data) if data.endswith(b"end") else dt.Builder.id3().build(dt.datasets.weather())


BROKEN_SERIALIZERS = {
    "must give some bytes": {"dumps": lambda self, tree: json.dumps(tree.n_leaves)},
    "the same bytes": {"dumps": lambda self, tree: b"tree"},
    "must equal the original": {"dumps": lambda self, tree: pickle.dumps(tree), "loads": stump},
    "half a file": {"dumps": lambda self, tree: pickle.dumps(tree) + b"end", "loads": forgiving},
    "AttributeError": {"dumps": lambda self, tree: tree.root.feature.encode()},
}


@pytest.mark.parametrize("law", BROKEN_SERIALIZERS)
def test_broken_serializers_are_caught(law):
    with pytest.raises(AssertionError, match=law):
        testing.check_serializer(make(dt.Serializer, **BROKEN_SERIALIZERS[law]))


@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(testing.counts(3, 3, 9), testing.partitions(), testing.tables(missing=False, max_rows=5), testing.trees())
def test_the_examples_are_as_documented(counts, children, table, tree):
    assert counts.shape == (3,)
    assert 0 < counts.max() <= 9
    assert children.sum(axis=1).all()
    assert dt.Builder.id3(missing="error").build(table).root.rows == len(table["y"]) <= 5
    assert isinstance(tree, dt.Tree)
