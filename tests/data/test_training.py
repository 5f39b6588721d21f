import datetime as dt
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from dtframework.data import Feature, Kind, conform, encode, make_dataset
from dtframework.errors import DataError

NAN = np.nan
DAY = 86_400e6
COLUMNS = {
    "size": [1.5, None, 0.1],
    "count": [3, 1, None],
    "colour": ["red", None, "NA"],
    "ok": [True, None, False],
    "day": [dt.date(1970, 1, 3), None, dt.date(1969, 12, 31)],
    "moment": [dt.datetime(1970, 1, 1, 0, 0, 1), dt.datetime(1970, 1, 1), None],
    "wait": [dt.timedelta(seconds=2), None, dt.timedelta(0)],
    "label": ["b", "a", "b"],
}
ROWS = [list(row) for row in zip(*COLUMNS.values(), strict=True)]
FORMS = {
    "dict": lambda: COLUMNS,
    "dicts": lambda: [dict(zip(COLUMNS, row, strict=True)) for row in ROWS],
    "lists": lambda: ROWS,
    "object array": lambda: np.array(ROWS, object),
    "pandas": lambda: pd.DataFrame(COLUMNS),
    "pandas objects": lambda: pd.DataFrame(COLUMNS, dtype=object),
    "pandas nullable": lambda: pd.DataFrame(COLUMNS).convert_dtypes(),
    "pandas arrow": lambda: pa.table(COLUMNS).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas category": lambda: pd.DataFrame(COLUMNS).astype({"colour": "category", "label": "category"}),
    "polars": lambda: pl.DataFrame(COLUMNS),
    "polars lazy": lambda: pl.LazyFrame(COLUMNS).cast({"colour": pl.Categorical}),
    "arrow": lambda: pa.concat_tables([pa.table(COLUMNS)[:1], pa.table(COLUMNS)[1:]]),
    "arrow batch": lambda: pa.record_batch(COLUMNS | {"colour": pa.array(COLUMNS["colour"]).dictionary_encode()}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_table_gives_the_same_dataset(form):
    dataset = make_dataset(FORMS[form](), feature_names=list(COLUMNS)[:-1])
    assert dataset.schema.features == (
        Feature("size"),
        Feature("count"),
        Feature("colour", Kind.CATEGORY, ["NA", "red"]),
        Feature("ok", Kind.BOOLEAN, [False, True]),
        Feature("day", Kind.DATE),
        Feature("moment", Kind.TIMESTAMP),
        Feature("wait", Kind.DURATION),
    )
    expected = [[1.5, 3, 1, 1, 2 * DAY, 1e6, 2e6], [NAN, 1, NAN, NAN, NAN, 0, NAN], [0.1, NAN, 0, 0, -DAY, NAN, 0]]
    assert_array_equal(dataset.values, expected)
    assert (dataset.schema.classes, dataset.target.tolist()) == (("a", "b"), [1, 0, 1])
    assert_array_equal(conform(FORMS[form](), None, dataset.schema).values, expected)


def test_floats_are_not_copied():
    array = np.random.default_rng(0).random((5, 3))
    assert np.shares_memory(make_dataset(array, [0, 1, 0, 1, 0]).values, array)
    frame = pd.DataFrame(array).assign(y=list("ababa"))
    assert np.shares_memory(make_dataset(frame).values, frame[0].to_numpy())


@pytest.mark.parametrize(("largest", "dtype"), [(2**24, np.float32), (20240103, np.float64)])
def test_float32_is_used_only_where_it_is_exact(largest, dtype):
    for data in ({"x": [1, largest], "y": [0, 1]}, np.array([[1, 0], [largest, 1]])):
        values = make_dataset(data).values
        assert (values.dtype, values[1, 0].item()) == (dtype, largest)


@pytest.mark.parametrize(
    "values",
    [
        np.array([2**53, 2**53 + 1]),
        [10**30, 10**30 + 1],
        [2**60 + 1, float(2**60)],
        [decimal.Decimal(2**60), decimal.Decimal(2**60 + 1)],
        pd.Series([2**60, 2**60 + 1], dtype="Int64"),
        pl.Series([2**60, 2**60 + 1], dtype=pl.Int128),
        np.array([1_700_000_000 * 10**9, 1_700_000_000 * 10**9 + 1], "M8[ns]"),
        [pd.Timestamp(1_700_000_000 * 10**9), pd.Timestamp(1_700_000_000 * 10**9 + 1)],
    ],
)
def test_values_that_would_collapse_are_refused(values):
    with pytest.raises(DataError, match="'big' has values too close"):
        make_dataset({"big": values, "y": [0, 1]})


def test_huge_values_that_stay_apart_are_accepted():
    assert make_dataset({"big": [2**60, 2**61], "y": [0, 1]}).values.ravel().tolist() == [2.0**60, 2.0**61]
    forced = make_dataset({"big": [2**60, 2**60 + 1], "y": [0, 1]}, categorical="big")
    assert forced.schema.features[0].categories == (2**60, 2**60 + 1)


def test_time_zones_become_utc():
    noon = pd.Series(pd.to_datetime(["1970-01-01 12:00"])).dt.tz_localize("Asia/Seoul")
    for column in (noon, noon.tolist(), pl.from_pandas(noon), pa.array(noon)):
        assert make_dataset({"t": column, "y": [0]}).values.item() == 3 * 3600e6


@pytest.mark.parametrize(
    "column",
    [
        pd.Categorical(["XL", "S"], ["S", "M", "L", "XL"], ordered=True),
        pl.Series(["XL", "S"], dtype=pl.Enum(["S", "M", "L", "XL"])),
        pa.DictionaryArray.from_arrays([3, 0], ["S", "M", "L", "XL"], ordered=True),
    ],
)
def test_ordered_categories_keep_their_order(column):
    dataset = make_dataset({"size": column, "y": [0, 1]}, categorical="all")
    assert dataset.schema.features == (Feature("size", Kind.ORDERED, ["S", "M", "L", "XL"]),)
    assert dataset.values.ravel().tolist() == [3, 0]


def test_every_spelling_of_missing_is_missing():
    gaps = [None, NAN, np.float32(NAN), pd.NA, pd.NaT, np.datetime64("NaT"), decimal.Decimal("NaN")]
    for value in (1.5, "None", True, dt.date(2024, 1, 3)):
        values = make_dataset({"x": [value, *gaps], "y": [0] * 8}).values
        assert np.isnan(values).ravel().tolist() == [False] + [True] * 7
    assert np.isnan(make_dataset(np.ma.array([[1.0], [2.0]], mask=[[0], [1]]), [0, 1]).values[1, 0])


@pytest.mark.parametrize(
    ("labels", "task"),
    [
        (["a", "b"], "classification"),
        ([True, False], "classification"),
        ([0.5, 1.0], "regression"),
        ([1.0, 0.0], "classification"),
        (range(20), "classification"),
        (range(2, 23), "regression"),
        ([*range(21), 22], "regression"),
        (pd.Categorical([0.5, 1.5]), "classification"),
    ],
)
def test_the_target_tells_the_task(labels, task):
    assert make_dataset(np.zeros((len(labels), 1)), labels).schema.task == task


@pytest.mark.parametrize("first", [0, 1])
def test_a_long_run_of_whole_numbers_needs_a_task(first):
    data = {"x": range(21), "y": range(first, first + 21)}
    with pytest.raises(DataError, match="--task"):
        make_dataset(data)
    assert len(make_dataset(data, task="classification").schema.classes) == 21
    assert len(make_dataset(data, categorical=["y"]).schema.classes) == 21


@pytest.mark.parametrize("labels", [[2, 1], [True, False], ["비", "눈"], [2.0, 1.0], ["one", 1]])
def test_classes_are_sorted_and_keep_their_type(labels):
    for given in (labels, pd.Series(labels)):
        classes = make_dataset([[0], [1]], given).schema.classes
        assert [(type(c), c) for c in classes] == [(type(c), c) for c in reversed(labels)]


def test_several_targets_mean_regression():
    data = {"x": [1, 2, 3], "a": [0, 1, 0], "b": [5, 6, 7]}
    for dataset in (make_dataset(data, ["a", "b"]), make_dataset({"x": data["x"]}, pd.DataFrame(data)[["a", "b"]])):
        assert (dataset.schema.task, dataset.schema.targets) == ("regression", ("a", "b"))
        assert dataset.target.tolist() == [[0, 5], [1, 6], [0, 7]]


def test_labels_that_spell_column_names_are_still_labels():
    assert make_dataset({"a": [1, 2], "b": [3, 4]}, ["a", "b"]).schema.classes == ("a", "b")


def test_a_target_given_as_a_column_of_the_table_is_no_feature():
    frame = pd.DataFrame({"x": [1, 2], "y": ["a", "b"]})
    assert make_dataset(frame, frame["y"]).schema.names == ("x",)
    assert make_dataset(frame, frame["y"].map({"a": 0, "b": 1})).schema.names == ("x", "y")


def test_a_row_of_weight_zero_was_never_there():
    data = {"x": ["a", 5, "b", "c"], "w": [2, 0, 1, 0], "s": [True, False, False, True], "y": ["p", None, "q", "r"]}
    dataset = make_dataset(data, sample_weight="w", side=["s"])
    assert dataset.schema == make_dataset({"x": ["a", "b"], "y": ["p", "q"]}).schema
    assert (dataset.weights.tolist(), dataset.side["s"].tolist()) == ([2, 1], [1.0, 0.0])


def test_small_weights_are_scaled_to_average_one():
    assert make_dataset([[0, 0], [1, 1]], sample_weight=[0.25, 0.75], frequency=[2, 1]).weights.tolist() == [0.5, 0.75]


def test_a_dataset_passes_through_or_takes_new_options():
    dataset = make_dataset(COLUMNS, sample_weight=[1, 2, 3], side={"s": [7, 8, 9]})
    assert make_dataset(dataset, side=["s"]) is dataset
    fewer = make_dataset(dataset, ignore="size")
    assert fewer.schema.features == dataset.schema.features[1:]
    assert_array_equal(fewer.values, dataset.values[:, 1:])
    assert (fewer.weights.tolist(), fewer.side["s"].tolist()) == ([1, 2, 3], [7, 8, 9])
    assert_array_equal(encode(dataset, fewer.schema), fewer.values)


def test_columns_may_be_named_by_numbers():
    assert make_dataset(pd.DataFrame({7: ["a", "b"], 0: [1, 2]}), 7).schema.names == ("0",)
    assert make_dataset([["a", 1], ["b", 2]], 0).schema.classes == ("a", "b")


def test_numbers_that_numpy_has_spelled_out_are_numbers():
    array = np.array([[1.5, "red", "01"], [20, "blue", "02"]])
    dataset = make_dataset(array)
    assert (dataset.values.tolist(), dataset.schema.classes) == ([[1.5, 1], [20, 0]], ("01", "02"))
    assert_array_equal(encode(array, dataset.schema), dataset.values)


def test_many_classes_and_categories_are_accepted():
    data = {"id": [f"r{i}" for i in range(50_000)], "y": [f"c{i % 1000}" for i in range(50_000)]}
    schema = make_dataset(data).schema
    assert (len(schema.features[0].categories), len(schema.classes)) == (50_000, 1000)


XY = {"x": [1, 2, 3], "y": [0, 1, 0]}


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ({"x": [], "y": []}, {}, "no rows"),
        ({"y": [1, 2]}, {}, "no columns to use"),
        ({"x": [1], "y": [1, 2]}, {}, "'y' has 2 values"),
        ([[1, 2], [3]], {}, "Row 1 has 1"),
        (np.arange(3), {"target": [0, 1, 0]}, "reshape"),
        ({"x": [1, "one"], "y": [0, 1]}, {}, "'x' mixes numbers"),
        ({"x": [*map(str, range(30)), "?"], "y": [0] * 31}, {}, "'x' holds numbers as text"),
        ({"x": [f"{i}.5" for i in range(30)], "y": [0] * 30}, {}, "'x' holds numbers as text"),
        ({"x": [[1], [2]], "y": [0, 1]}, {}, "'x' has cells that hold several"),
        (pl.DataFrame({"x": [[1], [2]], "y": [0, 1]}), {}, "'x' has cells that hold several"),
        ({"x": [1j, 2j], "y": [0, 1]}, {}, "'x' holds complex"),
        (pd.DataFrame([[1, 2, 3]], columns=["a", "a", "y"]), {}, "2 columns are named 'a'"),
        (pa.table([[1], [2], [3]], names=["a", "a", "y"]), {}, "2 columns are named 'a'"),
        ({"x": [1, 2, 3], "y": ["a", None, None]}, {}, "missing in 2 rows, first in row 1"),
        ({"x": [1, 2], "y": [0.5, np.inf]}, {}, "'y' is inf in row 1"),
        ({"x": [1, 2], "y": ["a", "b"]}, {"task": "regression"}, "'y' holds 'a'"),
        (np.arange(40_000).reshape(-1, 2), {"task": "classification"}, "mean regression"),
        (XY, {"target": "Y"}, "Did you mean 'y'"),
        (XY, {"target": [0, 1]}, "2 values, but the data has 3"),
        (XY, {"task": "regress"}, "task must be"),
        (XY, {"ignore": ["nope"]}, "no column 'nope'"),
        (XY, {"feature_names": ["a", "b"]}, "feature_names has 2"),
        (XY, {"sample_weight": [1, -1, 1]}, "-1.0 in row 1"),
        (XY, {"sample_weight": [1, NAN, 1]}, "nan in row 1"),
        (XY, {"sample_weight": [0, 0, 0]}, "zero"),
    ],
)
def test_bad_input_is_refused_with_its_cause(data, options, message):
    with pytest.raises(DataError, match=message):
        make_dataset(data, **options)


def test_frames_are_read_alike_without_the_private_method_of_pandas():
    class Plain(pd.DataFrame):
        _get_column_array = None

    days = pd.date_range("2024-01-01", periods=3)
    columns = {"n": [1, 2, 3], "c": pd.Categorical(list("aba")), "o": [True, None, False], "d": days, "y": list("pqp")}
    quick, plain = make_dataset(pd.DataFrame(columns)), make_dataset(Plain(columns))
    assert quick.schema == plain.schema
    assert np.array_equal(quick.values, plain.values, equal_nan=True)
