import datetime as dt
import subprocess
import sys

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from dtframework.data import (
    UNSEEN,
    Feature,
    Kind,
    Schema,
    as_table,
    conform,
    encode,
    encode_row,
    encode_value,
    is_row,
    labels_array,
    make_dataset,
)
from dtframework.errors import DataError

SCHEMA = Schema([Feature("n"), Feature("c", Kind.CATEGORY, ["a", "b"])], "classification", ["y"], ["no", "yes"])
NUMBERS = Schema([Feature("x0"), Feature("x1")], "regression")


def test_columns_match_by_name_and_categories_by_value():
    frame = pd.DataFrame({"extra": 0, "c": pd.Categorical(["b", "z", None], ["z", "b"]), "n": [1, 2, 3]})
    assert_array_equal(encode(frame, SCHEMA), [[1, 1], [2, UNSEEN], [3, np.nan]])


def test_only_used_columns_are_needed():
    assert encode({"c": ["b"], "n": ["junk"]}, SCHEMA, [1])[0, 1] == 1
    assert encode_row({"c": "b"}, SCHEMA, [1])[0, 1] == 1
    for encoder, data in ((encode, {"c": ["b"]}), (encode_row, {"c": "b"})):
        with pytest.raises(DataError, match="no column 'n'"):
            encoder(data, SCHEMA, [0, 1])


def test_arrays_match_by_position_without_a_copy():
    array = np.ones((3, 2), np.float32)
    assert encode(array, NUMBERS) is array
    assert encode(pd.DataFrame({"p": [1.0], "q": [2.0]}), NUMBERS).tolist() == [[1, 2]]
    assert encode(pd.DataFrame({"x1": [1.0], "x0": [2.0]}), NUMBERS).tolist() == [[2, 1]]
    with pytest.raises(DataError, match="3 columns, but the tree expects 2"):
        encode(np.ones((1, 3)), NUMBERS)


@pytest.mark.parametrize("options", [{}, {"target": 0}, {"ignore": ["x0"]}])
def test_an_unnamed_training_table_can_be_predicted_as_it_is(options):
    rows = [[1, 20, 3], [4, 50, 6]]
    dataset = make_dataset(rows, **options)
    assert_array_equal(encode(rows, dataset.schema), dataset.values)


@pytest.mark.parametrize(
    "row",
    [
        [2.5, "b"],
        (2.5, "b"),
        {"c": "b", "n": 2.5},
        np.array([2.5, "b"], object),
        pd.Series({"c": "b", "n": 2.5}),
        pd.Series([2.5, "b"]),
        next(pd.DataFrame({"c": ["b"], "n": [2.5]}).itertuples()),
    ],
)
def test_every_form_of_row_is_encoded_alike(row):
    assert is_row(row)
    assert encode_row(row, SCHEMA).tolist() == [[2.5, 1]]


@pytest.mark.parametrize("table", [[[1]], [{"a": 1}], {"a": [1]}, np.ones((1, 1)), pd.DataFrame([1]), "a.csv", []])
def test_a_table_is_not_a_row(table):
    assert not is_row(table)


@pytest.mark.parametrize(
    ("feature", "value", "code"),
    [
        (Feature("f", Kind.CATEGORY, [1, 3]), 3.0, 1),
        (Feature("f", Kind.CATEGORY, [1, 3]), "3", 1),
        (Feature("f", Kind.CATEGORY, ["1", "3"]), np.int64(3), 1),
        (Feature("f", Kind.CATEGORY, ["FALSE", "TRUE"]), True, 1),
        (Feature("f", Kind.CATEGORY, ["007"]), "7", 0),
        (Feature("f", Kind.CATEGORY, ["7", "008"]), "007", UNSEEN),
        (Feature("f", Kind.CATEGORY, ["250.1", "V45"]), "250.10", UNSEEN),
        (Feature("f", Kind.CATEGORY, ["1.5", "2"]), "1.50", 0),
        (Feature("f", Kind.CATEGORY, ["00501", "501"]), 501, 1),
        (Feature("f", Kind.CATEGORY, ["00501", "0501"]), 501, UNSEEN),
        (Feature("f", Kind.CATEGORY, ["False", "True"]), "false", 0),
        (Feature("f", Kind.CATEGORY, ["Male", "male"]), " male", 1),
        (Feature("f", Kind.CATEGORY, ["Male", "male"]), "MALE", UNSEEN),
        (Feature("f", Kind.CATEGORY, ["(0, 10]"]), pd.Interval(0.0, 10.0), 0),
        (Feature("f", Kind.CATEGORY, ["2024Q1"]), pd.Period("2024Q1", "Q-MAR"), 0),
        (Feature("f", Kind.CATEGORY, [dt.date(2023, 4, 1)]), pd.Period("2024Q1", "Q-MAR"), 0),
        (Feature("f", Kind.CATEGORY, [dt.datetime(2024, 1, 1), dt.datetime(2024, 1, 1, 12)]), dt.date(2024, 1, 1), 0),
        (Feature("f", Kind.CATEGORY, [0.1]), np.float32(0.1), 0),
        (Feature("f", Kind.CATEGORY, ["a"]), "#SPILL!", np.nan),
        (Feature("f", Kind.CATEGORY, ["?", "a"]), "?", 0),
        (Feature("f", Kind.CATEGORY, ["O'Neil"]), "O\u2019Neil", 0),
        (Feature("f", Kind.CATEGORY, ["a"]), "NA", UNSEEN),
        (Feature("f", Kind.CATEGORY, [1]), "NA", np.nan),
        (Feature("f"), " ", np.nan),
        (Feature("f", Kind.DATE), pd.Period("1970-01-02"), 86_400e6),
        (Feature("f", Kind.DURATION), "-1 days +23:59:59", -1e6),
        (Feature("f", Kind.CATEGORY, ["red"]), "Red", 0),
        (Feature("f", Kind.ORDERED, ["S", "M"]), "XL", np.nan),
        (Feature("f", Kind.BOOLEAN, [False, True]), np.True_, 1),
        (Feature("f"), pd.NA, np.nan),
        (Feature("f"), "1.5", 1.5),
        (Feature("f", Kind.DATE), dt.datetime(1970, 1, 2, 23), 86_400e6),
        (Feature("f", Kind.DATE), dt.datetime(1969, 12, 31, 23), -86_400e6),
        (Feature("f", Kind.TIMESTAMP), "1970-01-01T01:00:01+01:00", 1e6),
        (Feature("f", Kind.TIMESTAMP), pd.Timestamp(1500), 1.5),
        (Feature("f", Kind.DURATION), np.timedelta64(2, "s"), 2e6),
    ],
)
def test_a_value_has_one_code_alone_and_in_a_column(feature, value, code):
    assert_array_equal(encode_value(feature, value), code)
    assert_array_equal(encode({"f": [value]}, Schema([feature], "regression")), [[code]])


@pytest.mark.parametrize(
    ("kind", "value"),
    [("number", "tall"), ("number", dt.date(2024, 1, 3)), ("number", np.datetime64("2024")), ("date", 5)],
)
def test_a_value_of_another_kind_is_refused(kind, value):
    schema = Schema([Feature("f", kind)], "regression")
    for encoder, data in ((encode, {"f": [value]}), (encode_row, [value])):
        with pytest.raises(DataError, match=f"'f' held {kind}s in training"):
            encoder(data, schema)


def test_a_new_class_gets_minus_one():
    dataset = conform({"y": ["yes", "maybe"], "n": [1, 2], "c": ["a", "b"]}, None, SCHEMA)
    assert dataset.target.tolist() == [1, -1]
    assert conform([[1, "a"]], ["no"], SCHEMA).target.tolist() == [0]


@pytest.mark.parametrize("classes", [(1, 2), (False, True), ("a", "날씨"), (1.0, 2.0), (1, "one"), (-1, 2**63)])
def test_labels_come_back_in_their_own_type(classes):
    labels = labels_array(Schema([], "classification", classes=classes)).tolist()
    assert [(type(label), label) for label in labels] == [(type(label), label) for label in classes]


def test_samples_need_no_heavy_library():
    code = (
        "import sys, dtframework.data as data; data.make_dataset('sample:penguins');"
        "print({'pandas', 'duckdb', 'narwhals', 'pyarrow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_missing_column_is_not_mistaken_for_another_feature():
    schema = make_dataset({"bill_length": [1], "bill_depth": [2], "y": ["a"]}).schema
    with pytest.raises(DataError, match=r"no column 'bill_length'.*The columns are"):
        encode({"bill_depth": [2]}, schema)


def test_frames_behind_narwhals_keep_their_gaps_order_and_odd_names():
    assert as_table(pl.DataFrame({"^x.*$": [1, None]})).to_dict() == {"^x.*$": [1, None]}
    assert as_table(pa.table({"x": [1, None]}).to_reader()).to_dict() == {"x": [1, None]}
    sizes = pd.DataFrame({"size": pd.Categorical(["S", "L"], ["S", "L"], ordered=True), "y": ["a", "b"]})
    assert make_dataset(nw.from_native(sizes)).schema.features == (Feature("size", Kind.ORDERED, ["S", "L"]),)
