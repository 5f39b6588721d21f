import numpy as np
import pytest
from scipy import special, stats

from dtframework.criteria import Variance, significance


def sums(*groups):
    return np.array([[[len(group), np.sum(group), np.sum(np.square(group))] for group in groups]], float)


@pytest.mark.parametrize("shape", [(2, 2), (2, 5), (4, 3)])
def test_chi_square_agrees_with_scipy(shape):
    tables = np.random.default_rng(0).integers(1, 40, (20, *shape)).astype(float)
    expected = [stats.chi2_contingency(table, correction=False).pvalue for table in tables]
    np.testing.assert_allclose(np.exp(significance.chi_square_test(tables)), expected, rtol=1e-9)


def test_absent_classes_add_no_freedom():
    found = significance.chi_square_test(np.array([[[9.0, 0, 2], [3, 0, 8]], [[4, 0, 0], [5, 0, 0]]]))
    assert np.exp(found) == pytest.approx([stats.chi2_contingency([[9, 2], [3, 8]], correction=False).pvalue, 1])


@pytest.mark.parametrize("branches", [2, 3, 6])
def test_f_agrees_with_scipy(branches):
    random = np.random.default_rng(branches)
    groups = [random.normal(branch / 2, size=5 + branch) for branch in range(branches)]
    assert np.exp(significance.f_test(Variance(), sums(*groups))) == pytest.approx(stats.f_oneway(*groups).pvalue)


def test_f_finds_nothing_in_equal_targets_or_lone_rows_and_much_in_a_perfect_fit():
    assert significance.f_test(Variance(), sums([0.1] * 7, [0.1] * 13)) == 0
    assert significance.f_test(Variance(), sums([1], [2])) == 0
    assert -np.inf < significance.f_test(Variance(), sums([0.1] * 7, [0.2] * 13)) < -100


@pytest.mark.parametrize("freedom", [2, 10, 400, 20_000])
def test_far_chi_square_tails_match_the_poisson_sum(freedom):
    statistic = freedom + np.geomspace(100, 1e8, 40)
    expected = special.logsumexp(stats.poisson.logpmf(np.arange(freedom // 2)[:, None], statistic / 2), axis=0)
    found = significance.log_chi_square_tail(statistic, np.full(40, freedom))
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize(("a", "b"), [(50, 1), (5000, 2), (100_000, 60)])
def test_far_beta_tails_match_the_binomial_sum(a, b):
    x = np.r_[np.geomspace(1e-12, 0.5, 20), np.linspace(0.6, 0.999, 60)]
    expected = special.logsumexp(stats.binom.logpmf(np.arange(a, a + b)[:, None], a + b - 1, x), axis=0)
    np.testing.assert_allclose(significance.log_beta_tail(x, np.full(80, a), b), expected, rtol=1e-8, atol=1e-9)
