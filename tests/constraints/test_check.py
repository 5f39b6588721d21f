"""`check_constraint` catches real mistakes."""

import attrs
import numpy as np
import pytest

import dtframework as dt
from dtframework.constraints import Monotone
from dtframework.testing import check_constraint

RANDOM = np.random.default_rng(0)
DATA = {"x": RANDOM.integers(8, size=200), "z": RANDOM.integers(3, size=200), "y": RANDOM.normal(size=200)}


def rises(tree):
    x, z = np.meshgrid(range(8), range(3))
    return np.diff(tree.predict({"x": x.ravel(), "z": z.ravel()}).reshape(x.shape)).min() >= -1e-12


class OnlyNeighbours(dt.Constraint):
    """Orders the branches of each split, but not what lies below them."""

    def governs(self, schema):
        return self.named(schema, ["x"])

    def allows(self, branches):
        return np.diff(branches.value).min(axis=1) >= 0


class AboveAverage(dt.Constraint):
    def allows(self, branches):
        return branches.value[:, 0] >= branches.value[:, 0].mean()


class Halving(dt.Constraint):
    def bounds(self, branches):
        return -np.inf, branches.value / 2


class Crossed(dt.Constraint):
    def bounds(self, branches):
        return 1.0, 0.0


class ByNumber(dt.Constraint):
    def features(self, schema, context):
        return 1 - context.tested


@attrs.frozen
class WithFunction(dt.Constraint):
    test: object = np.logical_not

    def features(self, schema, context):
        return self.test(context.tested)


def test_a_true_promise_passes():
    check_constraint(Monotone(x=1), holds=rises, data=DATA, examples=8)


@pytest.mark.parametrize(
    ("constraint", "message"),
    [
        (OnlyNeighbours(), "its promise does not hold"),
        (AboveAverage(), "allows must judge each item on its own"),
        (Halving(), "a second time must change nothing"),
        (Crossed(), "leave a branch no value"),
        (ByNumber(), "features must return booleans"),
        (WithFunction(), "must be plain data"),
        (dt.Constraint(), "must implement"),
        (Monotone(nothing=1), "not a feature"),
    ],
    ids=lambda given: type(given).__name__,
)
def test_a_mistake_is_named(constraint, message):
    with pytest.raises((AssertionError, dt.DataError), match=message):
        check_constraint(constraint, holds=rises if isinstance(constraint, OnlyNeighbours) else None, data=DATA)


@attrs.frozen
class NotAtTheRoot(dt.Constraint):
    def features(self, schema, context):
        return ~self.named(schema, ["signal"]) | (context.depth > 0)[:, None]


def test_pruning_does_not_raise_a_feature_to_where_it_is_forbidden():
    signal = np.arange(100) % 2
    data = {"signal": signal, "noise": np.arange(100) < 7, "y": signal > 0}
    tree = dt.Builder.id3(constraints=[NotAtTheRoot()], pruner="pessimistic").build(data)
    assert [node.feature for node in tree if not node.is_leaf] == ["noise", "signal", "signal"]
