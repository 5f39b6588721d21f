import datetime

import numpy as np
import pytest

import dtframework as dt
from dtframework.splitters.base import midpoint


@pytest.mark.parametrize(
    ("low", "high", "cut"),
    [
        (0.1, 0.2, 0.15),
        (1.9, 3.0, 2.45),
        (np.float32(0.1), np.float32(0.2), 0.15),
        (3900, 4450, 4175),
        (6849, 7298, 7000),
        (20240103, 20240104, 20240103.5),
        (-0.26312, -0.26302882, -0.2631),
        (-0.0012345, 0.0045678, 0),
        (0.0876543, np.float32(0.1), 0.09),  # 0.1 is below the float32, but a new row's 0.1 belongs with it.
        (1e-9, 3e-9, 2e-9),
        (-1e308, 1e308, 0),
        (1, np.nextafter(1, 2), 1),
    ],
)
def test_a_cut_is_halfway_if_that_is_short_and_else_round(low, high, cut):
    assert midpoint(np.array([low], float), np.array([high], float)).tolist() == [cut]


def test_a_cut_is_central_and_no_number_with_fewer_digits_is():
    random = np.random.default_rng(0)
    low = random.normal(size=2000) * 10.0 ** random.integers(-6, 7, 2000)
    high = low + np.abs(low) * 10.0 ** random.uniform(-7, -4, 2000)
    for cut, middle, gap in zip(midpoint(low, high).tolist(), (low + high) / 2, high - low, strict=True):
        rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 17))
        assert cut == next(number for number in rounded if abs(number - middle) <= 0.4 * gap)


def test_dates_are_cut_halfway():
    days = np.datetime64("2024-01-01") + np.array([0, 20])
    assert dt.Builder.id3().build({"day": days, "y": ["a", "b"]}).root.split.threshold == datetime.date(2024, 1, 11)
