"""On every kind of column, an export gives what the tree gives, or is refused on saving."""

import datetime
import decimal

import numpy as np
import pandas as pd
import pytest

import dtframework as dt

DAYS = pd.date_range("2024-03-08", periods=6)
TIMES = pd.date_range("2024-03-09 11:59:59.9996", periods=6, freq="6h")
WORDS = ["oslo", "Évry", "ΟΔΟΣ", "İzmir", "izmir", "a", "A", "b", "b ", "Straße", "날씨", "C:\\new", "#n/a", "NA"]
OTHER_WORDS = ["OSLO", " Oslo ", "óslo", "ÉVRY", "évry", "Evry", "οδος", " a", " b", "B", "", " ", "?", "\\N", "#REF!"]

# The values to train on, whether they are made categories, and further values to predict.
COLUMNS = {
    "floats": ([-1.5, 0.1, 0.2, 3.0, 1e300], False, [0.15, 0.15000000000000002, float("nan")]),
    "integers": ([-5, 0, 1, 2, 2**40], False, [3]),
    "integer codes": ([-5, 0, 1, 2, 2**40], True, [3]),
    "float codes": ([0.1, 0.25, 2.0, 1e20], True, [0.3, float(np.float32(0.1)), float("nan")]),
    "text codes": (["007", "7", "250.10", "250.1", "1"], True, ["07", "7.0", "1.0", "true"]),
    "booleans": ([False, True], False, []),
    "words": (WORDS, False, OTHER_WORDS),
    "ordered words": (pd.Categorical(list("SML"), list("SML"), ordered=True), False, ["s", "XL", ""]),
    "ordered numbers": (pd.Categorical([3, 1, 2], [3, 1, 2], ordered=True), False, [4]),
    "dates": (DAYS.date, False, [datetime.date(1000, 1, 1), datetime.date(9999, 1, 1)]),
    "date codes": (DAYS.date, True, [datetime.date(2024, 1, 1)]),
    "midnights in UTC": (DAYS.tz_localize("UTC"), False, [t.to_pydatetime() for t in TIMES.tz_localize("Asia/Seoul")]),
    "timestamps": (TIMES, False, []),
    "timestamp codes": (TIMES, True, [datetime.datetime(2024, 3, 9, 12)]),
    "zoned timestamps": (TIMES.tz_localize("Asia/Seoul"), False, []),
    "zoned timestamp codes": (TIMES.tz_localize("America/New_York"), True, []),
    "durations": (pd.to_timedelta([-90, -0.5, 0, 0.000001, 10**6], "s"), False, []),
    "duration codes": (pd.to_timedelta([-90, 0, 1.5, 10**6], "s"), True, [datetime.timedelta(1)]),
    "times of day": ([datetime.time(hour, 30) for hour in (0, 9, 23)], False, []),
    "decimals": ([decimal.Decimal(text) for text in ("0.10", "2.00", "2.50")], False, []),
    "intervals": (pd.cut([1, 5, 9, 13], [0, 2.5, 6, 10, 20]), False, []),
    "periods": (pd.period_range("2024-01", periods=4, freq="M"), False, []),
    "period codes": (pd.period_range("2024-01", periods=4, freq="Q"), True, []),
    "bytes": ([b"a", b"b", b"\xff"], False, []),
    "tuples": ([(1, 2), (3, 4), (5, 6)], False, []),
}
HAVE_DURATIONS = {"durations", "duration codes", "times of day"}


def as_given(value, feature, engine):
    """A value in the type that the docs ask for, where the engine has none of its own for it."""
    if value is None or engine == "python":
        return value
    if isinstance(value, pd.Timestamp | pd.Timedelta):
        return value.to_pydatetime() if isinstance(value, pd.Timestamp) else value.to_pytimedelta()
    if isinstance(value, pd.Period) and feature.is_time:
        return value.start_time.to_pydatetime()
    if isinstance(value, datetime.time) and engine == "onnx":
        return datetime.timedelta(hours=value.hour, minutes=value.minute)
    if isinstance(value, decimal.Decimal):
        return float(value)
    if isinstance(value, pd.Period | pd.Interval | bytes | tuple):
        return feature.categories[int(feature.coder.code(value))]
    return value


@pytest.mark.parametrize("kind", COLUMNS)
@pytest.mark.parametrize(("preset", "missing"), [("id3", "own_branch"), ("cart", "learned")])
def test_an_export_agrees_with_the_tree(run, kind, preset, missing):
    values, as_categories, further = COLUMNS[kind]
    column = pd.Series(values)
    labels = [*range(len(column)), -1]
    frame = pd.DataFrame({"x": column.astype(object) if column.dtype == bool else column}).reindex(labels)
    builder = dt.Builder.preset(preset, missing=missing, stopping=[], pruner=None)
    tree = builder.build(frame, labels, task="classification", categorical=["x"] if as_categories else [])
    if run.name == "onnx":  # It cannot trim text.
        further = [value for value in further if str(value) == str(value).strip()]
    rows = [{"x": value} for value in [*column.tolist(), None, *further]]
    expected = [tree.apply(pd.DataFrame([row], dtype=object)).item() for row in rows]
    assert expected[: len(frame)] == tree.apply(frame).tolist()
    assert len(set(expected)) >= len(column)

    rows = [{"x": as_given(row["x"], tree.schema.features[0], run.name)} for row in rows]
    if kind in HAVE_DURATIONS and run.name == "sqlite":
        with pytest.raises(Exception, match=r"no type for durations|no such function"):
            run(tree, [{"x": "1"}])
    else:
        assert run(tree, rows, output="leaf") == expected
