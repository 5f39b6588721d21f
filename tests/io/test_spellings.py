"""Values as people and programs write them, and the layouts that only long files show."""

import datetime as dt
import io
import subprocess
import sys
import zipfile

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from dtframework.data import Feature, Kind, Schema, encode, make_dataset, read
from dtframework.errors import DataError
from dtframework.io import delimited
from tests.io.files import one_column, workbook

MARCH_1 = dt.date(2000, 3, 1)
AFTERNOON = dt.datetime(2024, 1, 1, 15, 10)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["12,-", "12,50", "1.299,-", "-3,--", "€ 7,\N{EN DASH}"], [12, 12.5, 1299, -3, 7]),
        (["Fr. 12.-", "CHF 1'299.-", "12.50"], [12, 1299, 12.5]),
        (["12:-", "$ -"], [12, 0]),
        (["inf", "-inf", "NA"], [np.inf, -np.inf, None]),
        (["12,50-", "3,25"], [-12.5, 3.25]),
        ([" $ -   ", " $ 1,200.50 ", " $ (3.00)", "$-", "USD 4"], [0, 1200.5, -3, 0, 4]),
        (["- €", "1,50 €"], [0, 1.5]),
        (["1", "#SPILL!", "#CALC!", "#WERT!", "#####", "Err:502"], [1, None, None, None, None, None]),
        (["red", "#SPILL!", "#wow!"], ["red", None, "#wow!"]),
        (["1.5", "1.50", "007"], [1.5, 1.5, 7]),
        (["1. März 2000", "1 mars 2000", "1 de marzo de 2000", "01. Mrz 00"], [MARCH_1] * 4),
        (["2024-01-01 오후 3:10:00", "2024. 1. 1. 오후 3:10", "2024/1/1 下午3:10"], [AFTERNOON] * 3),
        (["2024-01-01 오전 12:10:00"], [AFTERNOON.replace(hour=0)]),
        (["2024-01-01 10:10 EST", "Mon Jan 01 07:10:00 PST 2024", "1 Jan 2024 14:40 -00:30"], [AFTERNOON] * 3),
        (["2024年1月", "2024년 12월"], [dt.date(2024, 1, 1), dt.date(2024, 12, 1)]),
        (["10000:00:00", "-0:30"], [dt.timedelta(hours=10_000), dt.timedelta(minutes=-30)]),
        (["'red'", "'O''Neil'", "'d'or'", "'90s", "'a' or 'b'"], ["red", "O'Neil", "d'or", "'90s", "'a' or 'b'"]),
    ],
)
def test_cells_are_read_as_they_were_meant(saved, cells, values):
    assert read(saved(one_column(*cells))).to_dict()["x"] == values


@pytest.mark.parametrize(
    "form",
    [
        "{} stycznia 2000",
        "{}. tammikuuta 2000",
        "{}-gen-24",
        "2000. január {}.",
        "2024-01-{:02} 10:00:00 CST",
        "2024-01-{:02} klo 10.30",
        "lunedì {} gennaio 2000",
        "2024年1月{}日 15時10分",
        "10:{:02} IST",
        "{:02}/Jan/2024:10:00:00 +0000",
        "{:02}JAN2024:10:00:00",
        "2024-01-{:02} 3 PM",
        "2024-01-{:02}T10:00:00+01:00[Europe/Paris]",
        "Mon Jan {:02} 2024 10:00:00 GMT+0100 (Central European Standard Time)",
    ],
)
def test_dates_in_an_unknown_language_or_zone_are_not_a_category_each(saved, form):
    path = saved(one_column(*(form.format(day) for day in range(1, 29))))
    with pytest.raises(DataError, match=r"'x' has .* in line 2, a date in a language, time zone"):
        make_dataset(path)
    assert len(make_dataset(path, categorical="x").schema.features[0].categories) == 28


@pytest.mark.parametrize("form", ["{} Main Street", "INV-2024-{:02}", "Room {}", "{} Elm St 2000", "John 3:{:02}"])
def test_other_text_with_numbers_is_categories(saved, form):
    cells = [form.format(n) for n in range(1, 29)]
    assert read(saved(one_column(*cells))).to_dict()["x"] == cells


@pytest.mark.parametrize("cells", [["$100", "€100", "¥100"], ["5", "100 EUR", "100 CHF"], ["R$1", "$2"]])
@pytest.mark.parametrize("options", [{}, {"numeric": "x"}])
def test_several_currencies_are_refused(saved, cells, options):
    with pytest.raises(DataError, match=r"'x' has .* in line \d, so it mixes the units"):
        read(saved(one_column(*cells)), **options).to_dict()


@pytest.mark.parametrize(
    "content",
    [
        workbook(data=[["x", "y"], ["250.10", "a"], ["250.1", "b"]]),
        workbook(data=[["x", "y"], ["00501", "a"], [501, "b"]]),
        one_column("00501", "501"),
        one_column("008.45", "8.45"),
        one_column('="250.10"', '="250.1"'),
    ],
)
def test_distinct_codes_do_not_merge(saved, content):
    with pytest.raises(DataError, match=r"'x' has .* as well as .*--categorical 'x'.*--numeric"):
        make_dataset(saved(content))
    assert len(make_dataset(saved(content), categorical="x").schema.features[0].categories) == 2
    assert len(set(read(saved(content), numeric="x").to_dict()["x"])) == 1


def test_a_typed_number_may_equal_a_stored_one(saved):
    assert read(saved(workbook(data=[["x"], ["1.50"], [1.5]]))).to_dict() == {"x": [1.5, 1.5]}


def test_a_workbook_keeps_long_durations_and_drops_errors(saved):
    waits = [dt.timedelta(hours=10_000), dt.timedelta(hours=-1.5), dt.timedelta(hours=36, seconds=0.5)]
    content = workbook(data=[["x", "n"], *zip(waits, [1, "#N/A", "#SPILL!"], strict=True)])
    assert read(saved(content)).to_dict() == {"x": waits, "n": [1, None, None]}
    # Excel stores the newer errors as it does the older ones.
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(changed := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"#N/A", b"#SPILL!"))
    assert read(saved(changed.getvalue())).to_dict()["n"] == [1, None, None]


@pytest.mark.parametrize(
    ("declared", "cell", "value"),
    [
        ("yy/MM/dd", "24/01/02", dt.date(2024, 1, 2)),
        ("yyyy-dd-MM", "2024-01-02", dt.date(2024, 2, 1)),
        ("yyyyMMdd", "20240102", dt.date(2024, 1, 2)),
        ("YYYY-DD-MM", "2024-01-02", dt.date(2024, 2, 1)),
        ("yyyy-MM-DD", "2024-03-05", dt.date(2024, 3, 5)),
        ("yyyy-mm-dd HH:mm", "2024-03-05 15:10", dt.datetime(2024, 3, 5, 15, 10)),
        ("yyyy-DDD HH:mm", "2024-045 15:10", dt.datetime(2024, 2, 14, 15, 10)),
        ("mm:ss", "10:30", dt.timedelta(minutes=10, seconds=30)),
        ("HHmm", "1030", dt.timedelta(hours=10, minutes=30)),
        ("HH:mm", "25:30", dt.timedelta(hours=25, minutes=30)),
        ("yyyy", "2024", dt.date(2024, 1, 1)),
        ("d MMMM yyyy 'at' h:mm a", "1 January 2024 at 3:10 PM", AFTERNOON),
        ("yyyy-MM-dd'T'HH:mm:ss.SSSZ", "2024-01-01T16:10:00.000+0100", AFTERNOON),
        ("EEE MMM dd HH:mm:ss z yyyy", "Mon Jan 01 10:10:00 EST 2024", AFTERNOON),
        ("dd/MM/yyyy HH:mm", "02/01/2024", dt.date(2024, 1, 2)),
    ],
)
def test_an_arff_date_is_what_its_declaration_says(saved, declared, cell, value):
    text = f'@relation t\n@attribute x date "{declared}"\n@data\n"{cell}"\n?\n'
    assert read(saved(text)).to_dict()["x"] == [value, None]
    with pytest.raises(DataError, match="Line 6 has 'soon', which is no date in the declared format"):
        read(saved(text + "soon\n"))


def test_a_quoted_question_mark_in_arff_is_a_value(saved):
    path = saved("@relation t\n@attribute x {'?',a}\n@attribute y {p}\n@data\n'?',p\n?,p\na,p\n")
    dataset = make_dataset(path)
    assert dataset.schema.features[0].categories == ("?", "a")
    assert_array_equal(encode(path, dataset.schema), [[0], [np.nan], [1]])


CITIES = {"home city": ["New York", "Rome", "Los Angeles"], "n": [1, 1234, None], "y": ["a", "b", "a"]}


@pytest.mark.parametrize(
    "text",
    [
        "'home city','n','y'\n'New York',1,'a'\n'Rome','1234','b'\n'Los Angeles',?,'a'\n",
        "home city    n     y\nNew York     1     a\nRome         1234  b\nLos Angeles        a\n",
        "home city    n     y\n-----------  ----  -\nNew York     1     a\nRome         1234  b\nLos Angeles  NA    a",
        pd.DataFrame(CITIES).to_string(index=False),
        "The cities of our survey\n\n" + pd.DataFrame(CITIES).to_string(index=False),
        'Cities\n\n  "home city"  n  y\n  "New York"   1  a\n  Rome  1234  b\n  "Los Angeles"  NA  a  \n',
    ],
)
def test_single_quotes_and_aligned_columns(saved, text):
    assert read(saved(text)).to_dict() == CITIES


def test_a_frame_printed_with_its_row_numbers(saved):
    frame = pd.DataFrame({"x": np.arange(-200, 0), "at": pd.date_range(AFTERNOON, periods=200), "y": "a b"})
    assert_array_equal(make_dataset(saved(frame.to_string())).values, make_dataset(frame).values)


def test_single_quotes_can_hold_the_separator(saved):
    assert read(saved("x,y\n'a, b',1\nc,2\n'd, e',3\n")).to_dict()["x"] == ["a, b", "c", "d, e"]


def test_spaces_within_the_only_column_do_not_split_it(saved):
    assert read(saved("name\nAnn  Lee\nBo  Kim\n")).names == ["name"]


ROWS = ["1,a", '2,"b,c"', '"3",""', "", " , ", "4,5'", '5,6" pipe', '6,"two\nlines"', '7, "p,q"', "8,d,", '9,"e" ']
FAULTS = ["10", "11,f,g", '12,"open', "x,y"]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(ROWS * 4 + FAULTS), max_size=12),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.booleans(),
    st.sets(st.sampled_from([201, *range(252, 262)]), max_size=2),
    st.sampled_from([1, 20, 2**22]),
)
def test_arrow_splits_as_python_does(tmp_path_factory, rows, end, is_ended, skipped, block_size):
    path = tmp_path_factory.getbasetemp() / "long.csv"
    path.write_bytes((end.join(["x,y", *["0,z"] * 250, *rows]) + end * is_ended).encode())

    def outcome():
        try:
            table = read(path, skip_lines=skipped)
            return table.to_dict(), [table.row_name(row) for row in range(len(table))]
        except DataError as error:
            return str(error)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_BLOCK_SIZE", block_size)
        ours = outcome()
        patch.setattr(delimited._Rows, "blocks", lambda self, width: ())
        assert ours == outcome()


@pytest.mark.parametrize(
    ("last", "message"),
    [("old,a", "'old' in line 3003"), ("1,", "first in line 3003"), ("1,a,b", "Line 3003 has 3 cells")],
)
def test_an_error_far_down_names_its_line(saved, last, message):
    with pytest.raises(DataError, match=message):
        make_dataset(saved("Title\nx,y\n" + "".join(f"{i}.5,a\n\n" for i in range(1500)) + last))


@pytest.mark.parametrize(
    ("cell", "value"), [("NA", None), (" 7 ", 7), ("2.5", 2.5), ("$7", 7), (str(2**60 + 1), 2**60 + 1)]
)
def test_one_odd_cell_far_down_is_read_like_any_other(saved, cell, value):
    assert read(saved(one_column(*range(3000), cell, 1))).to_dict()["x"] == [*range(3000), value, 1]


def test_a_file_is_read_without_pandas(saved, tmp_path):
    pl.DataFrame({"x": [1, None], "t": [AFTERNOON] * 2, "y": ["a", "b"]}).write_parquet(tmp_path / "t.parquet")
    paths = [saved("x,t,y\n" + "1,2024-01-01,a\nNA,,b\n,,\n" * 200), saved(workbook(data=[["x", "y"], [1, "a"]]), "b")]
    code = (
        "import sys, dtframework.data as d; [d.make_dataset(p) for p in sys.argv[1:]]; print('pandas' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code, *paths, tmp_path / "t.parquet"]).strip() == b"False"


def test_parquet_keeps_the_order_of_categories(tmp_path):
    sizes = ["S", "M", "L"]
    pd.DataFrame({"x": pd.Categorical(["L", "S"], sizes, True), "y": 0}).to_parquet(tmp_path / "a", row_group_size=1)
    pl.DataFrame({"x": pl.Series(["L", "S"], dtype=pl.Enum(sizes)), "y": 0}).write_parquet(tmp_path / "b")
    for name in "ab":
        assert make_dataset(tmp_path / name).schema.features == (Feature("x", Kind.ORDERED, sizes),)


def test_a_folder_of_parquet_is_read_as_pandas_reads_it(tmp_path):
    frame = pd.DataFrame({"x": [1.5, 2, 3], "year": [2024, 2023, 2024], "shop": ["a b", "c/d", "c/d"], "y": [0, 1, 0]})
    frame.to_parquet(tmp_path, partition_cols=["year", "shop"])
    (tmp_path / "_SUCCESS").touch()
    ours, theirs = make_dataset(tmp_path, "y"), make_dataset(pd.read_parquet(tmp_path), "y")
    assert ours.schema == theirs.schema
    assert_array_equal(ours.values, theirs.values)
    (tmp_path / "notes.txt").write_text("Not a table at all.")
    with pytest.raises(DataError, match=r"not all Parquet.*notes\.txt"):
        read(tmp_path)


def test_a_partition_can_be_missing(tmp_path):
    pd.DataFrame({"x": [1, 2, 3], "shop": ["a", None, "b"]}).to_parquet(tmp_path, partition_cols=["shop"])
    assert dict(zip(*read(tmp_path).to_dict().values(), strict=True)) == {1: "a", 2: None, 3: "b"}


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (pa.array([0.5], pa.float32()), pa.array([1e8 + 1]), [0.5, 1e8 + 1]),
        (pa.array([1], pa.int8()), pa.array([1000]), [1, 1000]),
        (pa.array([1]), pa.array([0.5]), [1, 0.5]),
        (pa.array(["a"]).dictionary_encode(), pa.array(["b"]), ["a", "b"]),
        (pa.nulls(1), pa.array(["b"]), [None, "b"]),
        (pa.nulls(1, pa.float64()), pa.array(["b"]), [None, "b"]),
        (None, pa.array(["b"]), [None, "b"]),
    ],
)
def test_the_files_of_a_folder_may_differ_in_a_columns_type(tmp_path, first, second, expected):
    for at, values in enumerate((first, second)):
        pq.write_table(pa.table({"y": [at]} | ({} if values is None else {"x": values})), tmp_path / f"{at}.parquet")
    found, clean = (make_dataset(data, "y") for data in (tmp_path, {"x": expected, "y": [0, 1]}))
    assert found.schema == clean.schema
    np.testing.assert_array_equal(found.values, clean.values)


def test_files_whose_types_cannot_be_joined_are_named(tmp_path):
    for at, value in enumerate((True, 2)):
        pq.write_table(pa.table({"x": [value]}), tmp_path / f"{at}.parquet")
    with pytest.raises(DataError, match=r"column 'x': bool in '0.parquet', int64 in '1.parquet'"):
        read(tmp_path)


def test_an_empty_folder_is_named(tmp_path):
    with pytest.raises(DataError, match="no Parquet files"):
        read(tmp_path)


def test_parquet_from_other_writers(tmp_path):
    duckdb.sql(
        f"COPY (SELECT INTERVAL '1 day 2 hours' AS x UNION ALL SELECT NULL) TO '{tmp_path / 'a'}' (FORMAT parquet)"
    )
    assert read(tmp_path / "a").to_dict() == {"x": [dt.timedelta(hours=26), None]}
    never = dt.datetime(9999, 12, 31, 1)
    table = pa.table({"x": [never], "y": [b"yes"]})  # As Spark and Impala write them.
    pq.write_table(table, tmp_path / "b", use_deprecated_int96_timestamps=True, store_schema=False)
    assert read(tmp_path / "b").to_dict() == {"x": [never], "y": ["yes"]}


def test_dates_and_amounts_in_a_file_find_such_categories(saved):
    features = [
        Feature("x", Kind.CATEGORY, [dt.date(2024, 1, 2), dt.date(2024, 2, 1)]),
        Feature("n", "category", [1, 1000]),
    ]
    path = saved("x;n\n01/02/2024;1.000\n")
    with pytest.raises(DataError, match="--date-order"):
        encode(path, Schema(features, "regression"))
    assert encode(read(path, date_order="dmy", decimal=","), Schema(features, "regression")).tolist() == [[1, 1]]


def test_only_whole_numbers_with_leading_zeros_make_a_target_classes(saved):
    assert make_dataset(saved("x,y\n1,05.25\n2,11.50\n")).target.tolist() == [5.25, 11.5]
