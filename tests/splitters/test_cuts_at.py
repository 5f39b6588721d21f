"""Splitters that propose cuts by value."""

import datetime

import attrs
import numpy as np
import pytest

import dtframework as dt
from dtframework.splitters import CutsAt
from dtframework.testing import check_splitter


@attrs.frozen
class Fixed(dt.Splitter):
    cuts: tuple = (2.25, -1, 0.25, 1, 100)

    def propose(self, batch):
        count = len(batch.by_value().node)
        yield CutsAt(np.tile(np.arange(count), len(self.cuts)), np.repeat(self.cuts, count))


def test_it_obeys_the_laws():
    check_splitter(Fixed(), examples=12)


@pytest.mark.parametrize("missing", ["learned", "impute", "fractional"])
@pytest.mark.parametrize("criterion", ["variance", "absolute_error"])
def test_offering_every_midpoint_is_the_usual_search(criterion, missing):
    random = np.random.default_rng(0)
    X = np.where(random.random((600, 3)) < 0.1, np.nan, random.integers(4, size=(600, 3)))
    y, weight = np.nansum(X, axis=1) + random.normal(size=600), random.uniform(1, 5, 600)
    usual = dt.Builder.id3(criterion=criterion, missing=missing, max_depth=3)
    given = attrs.evolve(usual, numeric_splitter=Fixed((2.5, 0.5, 1.5)))
    assert given.build(X, y, sample_weight=weight) == usual.build(X, y, sample_weight=weight)


def test_a_cut_on_a_number_is_kept_as_given_and_its_own_value_goes_left():
    tree = dt.Builder.id3(numeric_splitter=Fixed()).build({"x": [0, 1, 50], "y": list("abc")})
    assert {node.split.threshold for node in tree if node.split} == {0.25, 2.25}
    assert dt.Builder.id3(numeric_splitter=Fixed((1,))).build({"x": [1, 2], "y": list("ab")}).root.split.threshold == 1


def test_a_cut_on_a_date_is_a_date():
    days = [datetime.date(1970, 1, 1), datetime.date(1970, 1, 5)]
    tree = dt.Builder.id3(numeric_splitter=Fixed()).build({"x": days, "y": list("ab")})
    assert tree == dt.Builder.id3().build({"x": days, "y": list("ab")})


def test_a_cut_must_be_a_number():
    with pytest.raises(dt.StrategyError, match="a number for each"):
        dt.Builder.id3(numeric_splitter=Fixed((np.nan,))).build({"x": [0, 1], "y": list("ab")})
