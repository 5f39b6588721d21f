"""A value means the same to a tree whatever holds it, and whatever other rows come with it."""

import datetime as dt
import decimal
import uuid
import warnings
import zoneinfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from dtframework import Builder, DataError, DataWarning, Kind
from dtframework.data import encode, encode_row, make_dataset
from tests.io.files import workbook

SEOUL = zoneinfo.ZoneInfo("Asia/Seoul")
# Midnight is common, since a batch of midnights looks like dates.
MOMENTS = st.builds(
    dt.datetime.combine,
    st.dates(dt.date(1950, 1, 1), dt.date(2100, 1, 1)),
    st.sampled_from([dt.time(), dt.time(), dt.time(12), dt.time(23, 59, 59, 250_000)]),
)
WORDS = ["red", "Red wine", "O'Neil", "a,b", 'say "hi"', "날씨", "é", "two\nlines", "x1"]

# The values of each kind of column, and their type in pandas.
KINDS = {
    "integer": (st.integers(-(10**9), 10**9), "Int64"),
    "float": (st.floats(-1e6, 1e6).map(lambda number: round(number, 4)), "float64"),
    "float32": (st.integers(-400, 400).map(lambda number: number / 4), "float32"),
    "decimal": (st.decimals(-999, 999, places=2), object),
    "boolean": (st.booleans(), "boolean"),
    "text": (st.sampled_from(WORDS), "str"),
    "truths as text": (st.sampled_from(["True", "False"]), "str"),
    "codes": (st.sampled_from(["007", "250.10", "V45", "E11.9"]), "str"),
    "ordered": (st.sampled_from(["S", "M", "L"]), pd.CategoricalDtype(["S", "M", "L"], ordered=True)),
    "bytes": (st.sampled_from([b"ab", b"cd", "é".encode()]), object),
    "uuid": (st.integers(1, 9).map(lambda number: uuid.UUID(int=number << 123)), object),
    "date": (MOMENTS.map(dt.datetime.date), object),
    "timestamp": (MOMENTS, "datetime64[us]"),
    "nanoseconds": (MOMENTS, "datetime64[ns]"),
    "zoned": (MOMENTS.map(lambda moment: moment.replace(tzinfo=dt.UTC).astimezone(SEOUL)), f"datetime64[us, {SEOUL}]"),
    "duration": (st.integers(-(10**6), 10**6).map(lambda n: dt.timedelta(minutes=n)), "timedelta64[us]"),
    "time of day": (MOMENTS.map(dt.datetime.time), object),
    "period": (MOMENTS.map(lambda moment: pd.Period(moment, "M")), "period[M]"),
    "interval": (st.integers(0, 9).map(lambda left: pd.Interval(left, left + 1)), "interval[float64, right]"),
}
# Where a library has no such type, or writes something else in its place.
CANNOT_HOLD = {
    "bytes": ("CSV by pandas", "CSV by polars", "workbook", "CSV read by pandas"),
    "uuid": ("polars", "CSV by Arrow"),
    "period": ("polars", "CSV by Arrow"),
    "interval": ("polars", "CSV by Arrow"),
    "duration": ("CSV by polars", "CSV by Arrow"),
}


def as_polars(frame):
    made = pl.from_pandas(frame)
    return made.cast({"x": pl.Enum(["S", "M", "L"])}) if frame["x"].dtype == KINDS["ordered"][1] else made


def as_cell(value):
    if isinstance(value, dt.datetime):
        return value.astimezone(dt.UTC).replace(tzinfo=None) if value.tzinfo else value
    return value if isinstance(value, int | float | decimal.Decimal | dt.date | dt.time | dt.timedelta) else str(value)


def written(write):
    def form(frame, path):
        write(frame, path)
        return path

    return form


def write_workbook(frame, path):
    rows = ([None if pd.isna(cell) else as_cell(cell) for cell in row] for row in frame.astype(object).to_numpy())
    path.write_bytes(workbook(data=[list(frame), *rows]))


csv_by_pandas = written(lambda frame, path: frame.to_csv(path, index=False))
FORMS = {
    "pandas": lambda frame, _: frame,
    "pandas objects": lambda frame, _: frame.astype(object),
    "pandas categorical": lambda frame, _: frame.astype({"x": "category"}),
    "dicts": lambda frame, _: frame.to_dict("records"),
    "polars": lambda frame, _: as_polars(frame),
    "Arrow": lambda frame, _: pa.Table.from_pandas(frame),
    "Parquet by pandas": written(lambda frame, path: frame.to_parquet(path)),
    "Parquet by polars": written(lambda frame, path: as_polars(frame).write_parquet(path)),
    "Parquet by Arrow": written(lambda frame, path: pq.write_table(pa.Table.from_pandas(frame), path, 2)),
    "CSV by pandas": csv_by_pandas,
    "CSV by polars": written(lambda frame, path: as_polars(frame).write_csv(path)),
    "CSV by Arrow": written(lambda frame, path: pyarrow.csv.write_csv(pa.table(frame.reset_index(drop=True)), path)),
    "CSV read by pandas": lambda frame, path: pd.read_csv(csv_by_pandas(frame, path)),
    "workbook": written(write_workbook),
}


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=6, derandomize=True, deadline=None)
@given(data=st.data())
def test_every_form_of_a_table_is_encoded_alike_whole_or_by_row(tmp_path_factory, kind, data):
    """Equal codes give equal predictions from any tree. No form is even refused."""
    values, dtype = KINDS[kind]
    cells = [*data.draw(st.lists(values, min_size=2, max_size=5, unique=True)), *[None] * data.draw(st.integers(0, 1))]
    frame = pd.DataFrame({"x": pd.Series(cells, dtype=dtype), "y": "label"})
    barred = CANNOT_HOLD.get(kind, ())
    forms = [name for name in FORMS if not any(name.endswith(bar) for bar in barred)]
    path, row = tmp_path_factory.getbasetemp() / "table", data.draw(st.sampled_from(range(len(cells))))
    trained = [
        make_dataset(FORMS[name](frame, path), "y", categorical=categorical)
        for name in ("pandas", data.draw(st.sampled_from(forms)))
        for categorical in ((), "x")
    ]
    for dataset in trained:  # Values that differ stay apart, and a gap is a gap.
        assert len(np.unique(dataset.values)) == len(cells)
        assert np.isnan(dataset.values[:, 0]).tolist() == [cell is None for cell in cells]
        for one, codes in zip(frame.to_dict("records"), dataset.values, strict=True):
            assert_array_equal(encode_row(one, dataset.schema)[0], codes)
    for name in forms:
        for rows in (slice(None), slice(row, row + 1)):
            table = FORMS[name](frame[rows], path)
            for dataset in trained:
                assert_array_equal(encode(table, dataset.schema), dataset.values[rows], name)


def test_midnight_alone_finds_its_category():
    times = pd.to_datetime(["2024-01-01 00:00", "2024-01-01 12:00", "2024-01-02 00:00"])
    frame = pd.DataFrame({"x": times.tz_localize("UTC"), "y": ["a", "b", "c"]})
    tree = Builder.id3().build(frame.astype({"x": "category"}))
    assert tree.predict(frame.iloc[[0, 2]]).tolist() == ["a", "c"]


def test_fiscal_quarters_keep_their_own_start(tmp_path):
    frame = pd.DataFrame({"x": pd.period_range("2024Q1", periods=5, freq="Q-MAR"), "y": list("abcde")})
    frame.to_parquet(path := tmp_path / "t.parquet")
    as_categories = frame.astype({"x": "category"})
    for trained in (frame, as_categories):
        for table in (frame, as_categories, path):
            assert Builder.id3().build(trained).predict(table).tolist() == list("abcde")


@pytest.mark.parametrize(
    "categories",
    [
        pd.cut([1, 5, 9, 99], [0, 2, 6, 10]),
        pd.Categorical(pd.PeriodIndex(["2024Q1", "2024Q2", "2025Q1", None], freq="Q")),
    ],
)
def test_categories_of_intervals_or_periods_are_the_same_in_arrow(categories):
    frame = pd.DataFrame({"x": categories, "y": list("abcd")})
    table = pa.concat_tables([pa.Table.from_pandas(frame[:2]), pa.Table.from_pandas(frame[2:])])
    expected, found = make_dataset(frame), make_dataset(table)
    assert found.schema == expected.schema
    assert_array_equal(found.values, expected.values)


def test_parquet_text_that_is_not_utf8_is_refused_by_name(tmp_path):
    pq.write_table(pa.table({"x": pa.array([b"K\xf6ln"]).view(pa.string()), "y": [1]}), path := tmp_path / "t.parquet")
    with pytest.raises(DataError, match="'x' has text that is damaged"):
        make_dataset(path)


def test_the_unnamed_index_of_pandas_is_no_column_in_arrow_either():
    frame = pd.DataFrame({"x": [1, 2, 3], "y": ["a", "b", "c"]}, index=[7, 1, 3])
    assert make_dataset(pa.Table.from_pandas(frame)).schema == make_dataset(frame).schema


def left_as_text(tmp_path, cells):
    pd.DataFrame({"x": cells, "y": "label"}).to_csv(path := tmp_path / "t.csv", index=False)
    return path, pd.read_csv(path)


DAYS = pd.date_range("2024-01-01", periods=60)


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%Y-%m-%d 10:30:00", "%Y-%m-%dT10:30+09:00", "10:%m:%d"])
def test_iso_times_left_as_text_are_read_as_by_path(tmp_path, form):
    path, frame = left_as_text(tmp_path, [*DAYS.strftime(form), " ", None])
    expected = make_dataset(path)
    assert expected.schema.features[0].is_time
    for table in (frame, pl.from_pandas(frame), pa.table(frame), frame.to_dict("list")):
        assert make_dataset(table).schema == expected.schema
        assert_array_equal(make_dataset(table).values, expected.values)
        assert_array_equal(encode(table, expected.schema), expected.values)
    assert make_dataset(frame.astype({"x": "category"})).schema.features[0].kind is Kind.CATEGORY


@pytest.mark.parametrize(
    "cells",
    [
        [*range(60), " "],
        [*range(60), "-"],
        [*range(60), "unknown"],
        [f"${n},000" for n in range(1, 60)],
        [f"{n}%" for n in range(60)],
        [f"{n} kg" for n in range(60)],
        DAYS.strftime("%d/%m/%Y"),
        DAYS.strftime("%b %d, %Y"),
        [*DAYS.strftime("%Y-%m-%d"), "never"],
    ],
)
def test_other_quantities_left_as_text_are_refused_by_name(tmp_path, cells):
    frame = left_as_text(tmp_path, cells)[1]
    for target in ("y", "x"):
        with pytest.raises(DataError, match=r"'x' holds (numbers|dates) as text.*categorical=\['x'\]"):
            make_dataset(frame, target)
    assert len(make_dataset(frame, categorical="x").schema.features[0].categories) == len(cells)


@pytest.mark.parametrize("cells", [[str(n) for n in range(60)], [*(f"{n:05}" for n in range(60)), ""]])
def test_codes_held_as_text_stay_categories(cells):
    assert len(make_dataset({"x": cells, "y": [0] * len(cells)}).schema.features[0].categories) == len(cells)


def test_time_may_be_iso_text():
    days = ["2024-01-10", "2024-01-02T00:00+09:00", "2024-01-01 20:00"]
    assert make_dataset({"x": [1, 2, 3], "t": days, "y": [0, 1, 0]}, time="t").time.tolist() == [2, 0, 1]


COLOURS = {"colour": ["red", "blue"] * 5, "y": ["high", "low"] * 5}


def test_a_frame_is_matched_as_a_file_is():
    tree = Builder.id3().build(COLOURS)
    shouted = pd.DataFrame({"colour": ["RED", " Blue"] * 5, "y": ["high.", "LOW"] * 5})
    with warnings.catch_warnings(action="error"):
        assert tree.predict(shouted).tolist() == COLOURS["y"]
        assert tree.evaluate(shouted).accuracy == 1
        tree.predict({"colour": ["green"]})
        tree.predict({"colour": ["green", "red"] * 10 + [None, "?"] * 20})


@pytest.mark.parametrize("ordered", [False, True])
def test_a_column_that_is_mostly_unseen_is_pointed_out(ordered):
    tree = Builder.id3().build(COLOURS | {"colour": pd.Categorical(COLOURS["colour"], ordered=ordered)})
    with pytest.warns(DataWarning, match="Most values of column 'colour' were not seen.*'rot'"):
        tree.predict({"colour": ["rot"] * 6 + ["red"]})


def test_labels_that_the_tree_does_not_know_are_no_score_of_zero():
    tree = Builder.id3().build(COLOURS)
    with pytest.raises(DataError, match=r"No label in 'y' is a class.*'hoch'.*'high', 'low'"):
        tree.evaluate(COLOURS | {"y": ["hoch", "tief"] * 5})
    with pytest.warns(DataWarning, match="'y'"):
        tree.evaluate(COLOURS | {"y": ["hoch"] * 9 + ["low"]})
    with pytest.raises(DataError, match="'y' is missing in 1 row"):
        tree.evaluate(COLOURS | {"y": ["?"] + ["low"] * 9})
