import itertools

import numpy as np
import pytest

import dtframework as dt
from dtframework.data import make_dataset, with_copies
from dtframework.data.folds import folds


def copies(X, y, **options):
    return with_copies(make_dataset(X, y, **options)).copies


@pytest.mark.parametrize("width", [1, 5])
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_bootstrap_is_copies(task, width):
    random = np.random.default_rng(0)
    X, y, rows = random.normal(size=(500, width)), random.integers(0, 2, 500), random.integers(0, 500, 500)
    assert copies(X[rows], y[rows], task=task).tolist() == np.bincount(rows)[rows].tolist()


@pytest.mark.parametrize("related", [False, True])
def test_banded_rows_only_coincide(related):
    random = np.random.default_rng(0)
    X = random.integers(0, 5, (5000, 4))
    X = np.hstack([X, X * 2, X // 2]) if related else X
    assert copies(X, random.integers(0, 2, 5000)) is None


def test_a_truth_table_given_many_times_is_not_copies():
    X = np.array(list(itertools.product([0, 1], repeat=6)) * 5)
    assert copies(X, X.sum(axis=1) % 2) is None


def test_a_lookup_by_one_code_is_not_copies():
    code = np.arange(1000).repeat(5)
    assert copies({"code": code.astype(str)}, code % 3 == 0) is None


def test_a_banded_table_given_twice_is_copies():
    random = np.random.default_rng(0)
    X, y = random.integers(0, 5, (2000, 4)), random.integers(0, 2, 2000)
    assert set(copies(np.vstack([X, X]), np.append(y, y))) == {2}


def test_an_oversampled_class_is_copies_where_the_other_coincides():
    random = np.random.default_rng(0)
    X, y = random.integers(0, 30, (3000, 3)), random.random(3000) < 0.1
    rows = np.append(np.arange(3000), random.choice(y.nonzero()[0], 2800))
    found = copies(np.hstack([X, X])[rows], y[rows])
    assert found[y[rows]].mean() > 8
    assert found[~y[rows]].max() == 1


@pytest.mark.parametrize("noise", [0, 0.05])
def test_one_hot_rows_only_coincide(noise):
    random = np.random.default_rng(0)
    codes = random.integers(0, 5, (5000, 4))
    y = (codes.sum(axis=1) % 2 == 0) ^ (random.random(5000) < noise)
    assert copies(np.eye(5)[codes].reshape(5000, -1), y) is None


def test_frequencies_are_taken_at_their_word():
    X = np.random.default_rng(0).normal(size=(50, 3)).repeat(2, axis=0)
    assert copies(X, X[:, 0] > 0, frequency=2) is None


def test_copies_may_differ_in_weight():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(100, 3)).repeat(3, axis=0), random.integers(0, 2, 100).repeat(3)
    assert set(copies(X, y, sample_weight=random.random(300))) == {3}


def bands(random, rows, skew):
    shares = np.arange(1.0, 6) ** -skew
    return random.choice(5, (rows, 4), p=shares / shares.sum())


@pytest.mark.parametrize("skew", [0, 1])
def test_a_class_oversampled_at_random_in_a_dense_banded_table_is_copies(skew):
    random = np.random.default_rng(0)
    X = bands(random, 6000, skew)
    y = random.random(len(X)) < 0.02 * (1 + X[:, 0])
    rows = np.append(np.flatnonzero(~y), random.choice(np.flatnonzero(y), np.sum(~y)))
    found = copies(X[rows], y[rows])
    assert found[y[rows]].mean() > 10
    assert found[~y[rows]].max() == 1


@pytest.mark.parametrize("skew", [0, 1])
@pytest.mark.parametrize("risks", [(0, 0.6), (0.02, 0.98)])
@pytest.mark.parametrize("where", ["one value", "either", "parity"])
def test_a_class_that_is_really_absent_from_many_cells_is_not_copies(where, risks, skew):
    random = np.random.default_rng(0)
    X = bands(random, 20_000, skew)
    high = {"one value": X[:, 0] == 0, "either": (X[:, :2] == 0).any(axis=1), "parity": X.sum(axis=1) % 2 == 0}[where]
    assert copies(X, random.random(len(X)) < np.take(risks, high)) is None


@pytest.mark.parametrize("shape", [(5, 4), (2, 8)])
@pytest.mark.parametrize("how", ["bootstrap", "oversampled"])
def test_dense_banded_noise_is_still_noise_once_it_is_resampled(how, shape):
    random = np.random.default_rng(0)
    X, y = random.integers(0, shape[0], (5000, shape[1])), random.random(5000) < (0.5 if how == "bootstrap" else 0.3)
    oversampled = np.append(np.flatnonzero(~y), random.choice(np.flatnonzero(y), np.sum(~y)))
    rows = random.integers(5000, size=5000) if how == "bootstrap" else oversampled
    assert dt.Builder().build(X[rows], y[rows]).n_leaves <= 5
    assert dt.compare("id3", X[rows], y[rows], folds=5).summary()[0]["score"] == pytest.approx(0.5, abs=0.035)


def test_a_bootstrap_of_bands_keeps_its_effect_and_gives_a_row_one_copy_on_average():
    random = np.random.default_rng(0)
    X, rows = random.integers(0, 5, (5000, 4)), random.integers(5000, size=5000)
    X, y = X[rows], (random.random(5000) < np.where(X[:, 0] > 1, 0.6, 0.3))[rows]
    assert copies(X, y).mean() == pytest.approx(2, abs=0.3)
    assert {node.feature for node in dt.Builder().build(X, y).walk() if not node.is_leaf} == {"x0"}


def test_a_bootstrap_of_numbers_is_found_among_bands():
    random = np.random.default_rng(0)
    X, y, rows = random.integers(0, 3, (2000, 3)), random.normal(size=2000), random.integers(2000, size=2000)
    assert np.mean(copies(X[rows], y[rows]) == np.bincount(rows)[rows]) > 0.99


def test_one_very_common_cell_does_not_hide_a_bootstrap():
    random = np.random.default_rng(0)
    X, y, rows = random.normal(size=(2000, 6)), random.random(2000) < 0.5, random.integers(2000, size=2000)
    X[:150] = np.nan
    assert (copies(X[rows], y[rows]) == np.bincount(rows)[rows])[rows >= 150].all()


def test_a_large_table_is_judged_by_a_sample_and_marked_in_full():
    random = np.random.default_rng(0)
    X, y, rows = random.normal(size=(60_000, 2)), random.random(60_000) < 0.5, random.integers(60_000, size=60_000)
    assert (copies(X[rows], y[rows]) == np.bincount(rows)[rows]).all()
    assert copies(random.integers(0, 15, (60_000, 4)), y) is None


def test_a_small_bootstrap_of_numbers_is_found_among_bands():
    for random in map(np.random.default_rng, range(20)):
        X, y, rows = random.integers(0, 4, (150, 4)), random.normal(size=150), random.integers(150, size=150)
        assert copies(X[rows], y[rows]) is not None


def test_many_numbers_in_a_few_cells_only_coincide():
    random = np.random.default_rng(0)
    y = np.where(random.random(60_000) < 0.3, 0, random.lognormal(5, 1, 60_000).round(2))
    assert copies(random.integers(0, 2, (60_000, 2)), y) is None


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(("bands", "relation"), [(3, 1.5), (4, 2.0)])
def test_a_lookup_on_related_bands_keeps_its_effect(seed, bands, relation):
    random = np.random.default_rng(seed)
    X = np.digitize(
        relation * random.normal(size=(6500, 1)) + random.normal(size=(6500, bands)), np.linspace(-1.8, 1.8, 7)
    )
    y = random.random(len(X)) < random.choice([0.03, 0.97], (8,) * bands)[tuple(X.T)]
    trees = (dt.Builder().build(X[:1500], y[:1500], groups=groups) for groups in (None, np.arange(1500)))
    found, told = (np.mean(tree.predict(X[1500:]) == y[1500:]) for tree in trees)
    assert found > told - 0.05


def test_a_table_without_copies_is_searched_once(monkeypatch):
    data = with_copies(make_dataset(np.random.default_rng(0).normal(size=(50, 2))))
    monkeypatch.setattr("dtframework.data.dealing.originals", None)
    assert sum(len(held) for _, held in folds(data, 5)) == 50
