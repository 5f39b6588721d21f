import collections

import numpy as np
import pytest

import dtframework as dt
from dtframework.data import make_dataset
from dtframework.data.folds import folds, hold_out


def table(rows, **options):
    rows = np.asarray(rows)
    return make_dataset({"x": rows, "y": np.where(rows % 4, "common", "rare")}, **options)


def content(data):
    found = collections.Counter()
    for value, frequency in zip(data.values[:, 0].tolist(), data.frequency.tolist(), strict=True):
        found[value] += frequency
    return found


def parts(data, seed=0):
    return [*folds(data, 5, seed), hold_out(data, 0.3, seed)]


def dealt(data, seed=0):
    return [tuple(map(content, pair)) for pair in parts(data, seed)]


@pytest.mark.parametrize("frequency", [1, 7])
def test_folds_are_stratified_and_hold_every_observation_once(frequency):
    data = table(range(100), frequency=frequency)
    for rest, held in folds(data, 5):
        assert np.bincount(held.target, held.frequency).tolist() == [15 * frequency, 5 * frequency]
        assert content(rest) + content(held) == content(data)
    assert sum((content(held) for _, held in folds(data, 5)), collections.Counter()) == content(data)


def test_folds_are_even_where_classes_do_not_divide():
    data = make_dataset({"x": range(70), "y": [f"c{at % 10}" for at in range(70)]})
    assert [len(held) for _, held in folds(data, 5)] == [14] * 5


def test_only_the_seed_and_the_observations_matter():
    random = np.random.default_rng(0)
    counts = random.integers(1, 9, 30)
    rows = random.permutation(np.arange(30).repeat(counts))
    expected = dealt(table(range(30), frequency=counts))
    assert dealt(table(rows)) == expected != dealt(table(rows), seed=1)
    assert dealt(table([*range(30), *range(30)], frequency=[*counts - 1, *[1] * 30])) == expected


def test_a_row_takes_all_its_weight_to_one_fold_whatever_the_scale():
    weights = np.random.default_rng(0).lognormal(5, 1, 40)
    found = dealt(table(range(40), sample_weight=weights))
    assert found == dealt(table(range(40), sample_weight=weights * 1e-9))
    assert not any(rest.keys() & held.keys() for rest, held in found)


def test_the_observations_of_a_row_are_dealt_at_random_and_not_evenly():
    _, held = next(folds(table(range(400), frequency=50), 5))
    assert held.frequency.var() == pytest.approx(50 * 0.2 * 0.8, rel=0.25)


def test_huge_frequencies_are_dealt_without_listing_them():
    found = [held.frequency for _, held in folds(table(range(4), frequency=1e15), 10)]
    assert np.sum(found, axis=0).tolist() == [1e15] * 4
    assert np.allclose(found, 1e14, rtol=1e-5)


@pytest.mark.parametrize(("rows", "expected"), [(1, 0), (3, 3)])
def test_few_rows_give_fewer_folds(rows, expected):
    assert len(list(folds(table(range(rows)), 10))) == expected


def test_a_group_stays_together_whatever_the_order_of_the_rows():
    rows = np.random.default_rng(0).permutation(200)
    found = dealt(table(rows, groups=[f"patient {row // 5}" for row in rows], frequency=3))
    assert found == dealt(table(range(200), groups=[f"patient {row // 5}" for row in range(200)], frequency=3))
    for rest, held in found:
        assert not {row // 5 for row in rest} & {row // 5 for row in held}
    assert [held.total() for _, held in found] == [120] * 5 + [180]


def test_copies_stay_together():
    random = np.random.default_rng(0)
    rows = random.normal(size=(100, 4))[random.integers(0, 100, 300)]
    for rest, held in dealt(make_dataset(rows)):
        assert not rest.keys() & held.keys()


def test_held_out_rows_are_later_than_all_the_others():
    rows = np.random.default_rng(0).permutation(120)
    found = dealt(table(rows, time=np.datetime64("2024-01-01") + rows // 2))
    assert [(len(rest), min(held), max(held)) for rest, held in found] == [
        *((rows, rows, rows + 19) for rows in (100, 80, 60, 40, 20)),
        (84, 84, 119),
    ]


def test_one_late_row_is_enough_to_score():
    ((rest, held),) = folds(table(range(50), time=[0] * 49 + [1]), 5)
    assert (len(rest), len(held)) == (49, 1)


@pytest.mark.parametrize("group", [np.arange(600) % 50, np.arange(600) // 12], ids=["side by side", "in turn"])
def test_with_groups_and_time_the_held_out_rows_are_later_and_of_new_groups(group):
    found = parts(table(range(600), groups=group, time=range(600)))
    assert len(found) == 6
    for rest, held in found:
        assert rest.time.max() < held.time.min()
        assert not set(rest.groups) & set(held.groups)


@pytest.mark.parametrize("keyword", ["groups", "time"])
def test_one_group_or_time_cannot_be_validated(keyword):
    with pytest.raises(dt.DataError, match=f"two values of {keyword}"):
        dt.Builder.cart().build(table(range(40), **{keyword: [1] * 40}))


def test_many_rows_are_dealt_once_each_and_in_any_order_alike():
    X = np.random.default_rng(0).permutation(120_000)[:, None] * 1.0
    one, other = ([set(held.values[:, 0]) for _, held in folds(make_dataset(x, x[:, 0] / 7), 2)] for x in (X, X[::-1]))
    assert one == other
    assert (len(one[0]), len(one[0] | one[1])) == (60_000, 120_000)
