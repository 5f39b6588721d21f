import numpy as np
import pytest

import dtframework as dt
from dtframework.data.partitioned import Partitioned
from dtframework.data.parts import LocalParts


@pytest.mark.parametrize(
    ("criterion", "target"),
    [("uplift:treatment=flag", "y"), ("logrank:event=flag", "y"), ("multi_variance:standardise=true", ["y", "flag"])],
)
def test_a_criterion_learns_the_same_from_rows_in_parts(criterion, target):
    random = np.random.default_rng(0)
    x, flag = random.normal(size=200), np.arange(200) // 100  # Neither part has both values.
    builder = dt.Builder.id3(criterion=criterion, max_depth=2)
    table = {"x": x, "flag": flag, "y": random.exponential(1 + (x > 0) * flag).round(1)}
    data = builder.dataset(table, target, sample_weight=random.integers(1, 4, 200))
    parts = LocalParts([data.take((flag == value).nonzero()[0]) for value in (0, 1)])
    assert builder.build(Partitioned.of(data.schema, parts)) == builder.build(data)
