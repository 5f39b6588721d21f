import attrs
import numpy as np
import pytest
from scipy import stats

import dtframework as dt
from dtframework.stopping import Significance

X = np.repeat(["p", "q"], 20)
CLASSES = np.repeat(list("abab"), [14, 6, 7, 13])
COUNTS = np.r_[np.resize([1, 2, 3, 4], 20), np.resize([2, 3, 4, 5], 20)]


@attrs.frozen
class Reversed(dt.criteria.Gini):
    """Gini, over statistics in another order."""

    def statistics(self, rows):
        return np.eye(rows.n_classes)[rows.target][:, ::-1]

    def value(self, sums):
        return super().value(sums[:, ::-1])

    def loss(self, sums, value):
        return super().loss(sums[:, ::-1], value)


def assert_stops_below(p, x, y, adjust=True, **keywords):
    """The split is made at a level just above `p`, and not at one just below."""
    builders = (dt.Builder.id3(stopping=Significance(p * by, adjust), max_depth=1, **keywords) for by in (1.001, 0.999))
    assert [builder.build({"x": x}, y).root.is_leaf for builder in builders] == [False, True]


@pytest.mark.parametrize("criterion", ["gini", "gain_ratio", "c45", "chaid", Reversed()])
@pytest.mark.parametrize("class_weight", [None, {"a": 100, "b": 3}])
def test_classes_are_tested_by_chi_square_on_their_rows(criterion, class_weight):
    p = stats.chi2_contingency([[14, 6], [7, 13]], correction=False).pvalue
    assert_stops_below(p, X, CLASSES, criterion=criterion, class_weight=class_weight)


def test_numbers_are_tested_by_analysis_of_variance():
    assert_stops_below(stats.f_oneway(COUNTS[:20], COUNTS[20:]).pvalue, X, COUNTS, criterion="variance")


def test_counts_are_tested_by_analysis_of_deviance():
    total, within = ((COUNTS * np.log(COUNTS / mean)).sum() for mean in (3, np.repeat([2.5, 3.5], 20)))
    assert_stops_below(stats.f.sf((total - within) / (within / 38), 1, 38), X, COUNTS, criterion="poisson")


def test_a_threshold_is_charged_for_every_cut():
    x, y = np.arange(10), list("aaaaabbbbb")
    assert_stops_below(9 * stats.chi2.sf(10, 1), x, y)
    assert_stops_below(stats.chi2.sf(10, 1), x, y, adjust=False)


def test_merged_categories_are_charged_for_every_grouping():
    x = np.r_[np.resize(list("pq"), 20), np.resize(list("rs"), 20)]
    y = np.repeat(list("abab"), [16, 4, 4, 16])
    p = stats.chi2_contingency([[16, 4], [4, 16]], correction=False).pvalue
    assert_stops_below(7 * p, x, y, categorical_splitter="chaid")


@pytest.mark.parametrize("alpha", [0, 1.5, float("nan"), "0.05"])
def test_a_level_that_is_no_probability_is_refused(alpha):
    with pytest.raises(dt.StrategyError, match="alpha"):
        Significance(alpha)
