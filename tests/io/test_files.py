import datetime as dt
import decimal
import gzip
import io

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from dtframework.data import UNSEEN, Feature, Kind, Schema, encode, make_dataset, read
from dtframework.errors import DataError
from tests import reference
from tests.io.files import one_column, workbook

CLEAN = "size,mass,colour,kind\n1.5,3750,red,a\n2.25,,NA,b\n-3,4100,,a\n4,900,red,b\n"
TABLE = {
    "size": [1.5, 2.25, -3, 4],
    "mass": [3750, None, 4100, 900],
    "colour": ["red", "NA", None, "red"],
    "kind": ["a", "b", "a", "b"],
}
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


ROWS = [list(TABLE), *zip(*TABLE.values(), strict=True)]
SAME = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("3750", "3.750"),
    "thousands spaces": EUROPEAN.replace("3750", "3\xa0750"),
    "thousands commas beside decimal points": CLEAN.replace("3750", '"3,750"'),
    "tabs": CLEAN.replace(",", "\t"),
    "declared separator": "sep=|\n" + CLEAN.replace(",", "|"),
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r", 2),
    "title": "Birds, weighed\n\n" + CLEAN,
    "padded title": "Birds;;;\n;;;\n" + EUROPEAN,
    "blank rows": CLEAN.replace("\n", "\n  \n,,,\n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator on rows only": CLEAN.replace("\n", ",\n").replace("kind,", "kind"),
    "spaces": CLEAN.replace(",", " , ").replace("red", '"red"'),
    "question marks": CLEAN.replace(",,", ",?,"),
    **{gap: CLEAN.replace("2.25,,", f"2.25,{gap},") for gap in ("NA", "n/a", "#N/A", "NaN")},
    "xlsx": workbook(data=ROWS),
    "xlsx with notes": workbook(notes=[["Read me"]], data=[["Birds"], [], *([None, *row] for row in ROWS)]),
    "arff": "% note\n@RELATION t\n@attribute size real\n@attribute 'mass' integer\n@attribute colour {red,NA}\n"
    "@attribute kind {a, b}\n@data\n1.5,3750,'red',a % first\n2.25,?,NA,b\n{0 -3, 1 4100, 2 ?}\n4, 900, red, b\n",
}


@pytest.mark.parametrize("form", SAME)
def test_every_way_of_saving_gives_the_same_table(saved, form):
    assert read(saved(SAME[form])).to_dict() == TABLE


def test_standard_input_is_read(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(SAME["gzip"])))
    assert read("-").to_dict() == TABLE


JAN_3, JAN_31 = dt.date(2024, 1, 3), dt.date(2024, 1, 31)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["(1,234.50)", "12.5-", "\N{MINUS SIGN}2", "$3", "1e3", "12.5%"], [-1234.5, -12.5, -2, 3, 1000, 0.125]),
        (["1", "inf"], [1, np.inf]),
        (["1,234,567", "12,34,567"], [1234567, 1234567]),
        (["1_2", "3_4"], ["1_2", "3_4"]),
        (["yes", "t", "None"], ["yes", "t", "None"]),
        (["2", "3", "4", "5more", "5more"], ["2", "3", "4", "5more", "5more"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["e\u0301", "é"], ["é", "é"]),
        (["a\nb", 'say "hi", twice'], ["a\nb", 'say "hi", twice']),
        (["2024-01-03", "2024/1/31", "NA"], [JAN_3, JAN_31, None]),
        (["03/01/2024", "31/01/2024"], [JAN_3, JAN_31]),
        (["1/3/24", "1/31/24"], [JAN_3, JAN_31]),
        (["03.01.2024", "Jan 31, 2024", "3-Jan-24", "31st January 2024"], [JAN_3, JAN_31, JAN_3, JAN_31]),
        (
            ["2024-01-03T15:30+05:30", "2024-01-03 10:00:00 UTC", "3 Jan 2024 10:00 AM"],
            [dt.datetime(2024, 1, 3, 10)] * 3,
        ),
        (["0:00", "1:30 pm"], [dt.timedelta(0), dt.timedelta(hours=13.5)]),
    ],
)
def test_cells_are_read_as_they_were_meant(saved, cells, values):
    assert read(saved(one_column(*cells))).to_dict()["x"] == values


AGES = [str(age) for age in range(20, 32)]
AMBIGUOUS = {
    "comma": (one_column("1,234", "5"), "'x' has '1,234'.*--decimal", {"decimal": ","}, [1.234, 5]),
    "point": ("x;y\n1.234;a\n5;b\n", "'x' has '1.234'.*--decimal", {"decimal": ","}, [1234, 5]),
    "typed point": (workbook(data=[["x"], ["1.234"], [5]]), "--decimal", {"decimal": ","}, [1234, 5]),
    "date": (one_column("03/01/2024"), "'x'.*'03/01/2024'.*--date-order", {"date_order": "dmy"}, [JAN_3]),
    "word": (one_column(*AGES, "old"), "'x'.*'old' in line 14.*--numeric", {"numeric": "X"}, [*range(20, 32), None]),
    "named gap": (one_column(*AGES, "old"), "'old'", {"na": "old"}, [*range(20, 32), None]),
    "unit": (one_column(*(f"{n} mm" for n in AGES)), "'20 mm'.*--numeric", {"numeric": "x"}, [*range(20, 32)]),
    "case": (one_column("red", "Red", "red"), "'x'.*'Red'.*--spelling", {"spelling": "merge"}, ["red"] * 3),
    "case kept": (one_column("a", "A"), "--spelling keep", {"spelling": "keep"}, ["a", "A"]),
    "units row": ("x,y\nmm,\n1,a\n2,b\n", "'x' has 'mm'.*--skip-lines 2", {"skip_lines": 2}, [1, 2]),
    "two headers": ("size,size\nx,y\n1,3\n2,4\n", "--header 2", {"header": 2}, [1, 2]),
    "totals": ("y,x\na,1\nb,2\nTotal,3\n", "'y' has 'Total'.*--skip-lines 4", {"skip_lines": [4]}, [1, 2]),
    "bare totals": (one_column(*AGES, "306"), "306, the sum.*--skip-lines 14", {"skip_lines": 14}, [*range(20, 32)]),
    "footnote": ("y,x,z\na,1,1\nb,2,1\n\nSource: us,,\n", "footnote", {"skip_lines": 5}, [1, 2]),
    "joined files": ("x,y\np,a\nx,y\nq,b\n", "Line 3 repeats the header", {"skip_lines": 3}, ["p", "q"]),
    "no header": ("1.5,a\n2.5,a\n", "--header 0", {"header": 0}, [1.5, 2.5]),
    "no header over text": ("p,a\nq,a\np,b\n", "--header 0", {"header": 0}, ["p", "q", "p"]),
    "short row": ("x,y\n1,a\n2\n3,b\n", "Line 3 has 1 cell", {"skip_lines": 3}, [1, 3]),
    "long row": ("x,y\n1,a\n2,b,c\n3,b\n", "Line 3 has 3 cells", {"skip_lines": 3}, [1, 3]),
    "cp949": ("x,y\n날씨,a\n".encode("cp949"), "--encoding.*cp949", {"encoding": "cp949"}, ["날씨"]),
    "utf-16": ("x,y\né,a\n".encode("utf-16"), "--encoding.*utf-16", {"encoding": "utf-16"}, ["é"]),
    "sheets": (workbook(key=ROWS[:2], data=[["x", "y"], *[[1, "a"]] * 9]), "--sheet", {"sheet": "data"}, [1] * 9),
}


@pytest.mark.parametrize("case", AMBIGUOUS)
def test_an_ambiguous_file_names_the_option_that_settles_it(saved, case):
    content, message, options, values = AMBIGUOUS[case]
    with pytest.raises(DataError, match=message):
        read(saved(content)).to_dict()
    columns = read(saved(content), **options).to_dict()
    assert columns.get("x", columns.get("x0")) == values


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("x,y\n", "no rows"),
        ('x,y\n1,"a\n2,b\n3,c\n', "Line 2 has a quote"),
        ('x,y\n1,"5 inch\n2,"6 inch\n', "Line 2 has a quote"),
        ("x,x,y\n1,2,a\n", "2 columns are named 'x'"),
        ("a,,c,y\n1,2,3,p\n", "Column 2 has values but no name"),
        ("x,y\n1,a\n\n2,\n", "first in line 4"),
        (one_column(str(2**53), str(2**53 + 1)), "too close"),
        (one_column("2024-01-03 10:00:00.000000001", "2024-01-03 10:00:00.000000002"), "too close"),
        (one_column(*(f"2024-02-{day}" for day in range(11, 31))), "'2024-02-30'"),
        (SAME["gzip"][:-12], "Cannot read"),
        (SAME["xlsx"][:-50], "damaged"),
        (b"PAR1\x15 and no more", "damaged"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(saved, content, message):
    with pytest.raises(DataError, match=message):
        make_dataset(saved(content))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(DataError, match=r"absent\.csv.*No such file"):
        read(tmp_path / "absent.csv")


def test_codes_keep_their_spelling(saved):
    dataset = make_dataset(saved("zip,n,y\n01234,10,01\n1234,9,02\n"), categorical="all")
    assert [feature.categories for feature in dataset.schema.features] == [("01234", "1234"), (9, 10)]
    assert dataset.schema.classes == ("01", "02")


def test_an_identifier_may_differ_only_in_case(saved):
    names = [f"{letter}{i}x" for letter in "aA" for i in range(100)]
    assert read(saved(one_column(*names))).to_dict()["x"] == names


def test_the_row_labels_of_pandas_are_no_feature(saved):
    assert make_dataset(saved(pd.DataFrame(TABLE).to_csv())).schema.names == ("size", "mass", "colour")


def test_a_file_to_predict_is_read_with_the_models_types(saved):
    features = [
        Feature("Zip Code", Kind.CATEGORY, ["007", "7", "A1"]),
        Feature("doors", Kind.CATEGORY, [2, 4]),
        Feature("ok", Kind.BOOLEAN, [False, True]),
        Feature("sex", Kind.CATEGORY, ["?", "male"]),
        Feature("n"),
    ]
    path = saved(" zip code ,DOORS,ok,sex,n,notes\n007,4.0,TRUE,Male,NA,1\n7,NA,no idea,?,NA,one\n")
    expected = [[0, 1, 1, 1, np.nan], [1, np.nan, UNSEEN, 0, np.nan]]
    assert_array_equal(encode(path, Schema(features, "regression")), expected)


def test_one_column_never_stands_in_for_two(saved):
    with pytest.raises(DataError, match="no column 'A'"):
        encode(saved("a,b\n1,2\n"), Schema([Feature("a"), Feature("A")], "regression"))


def test_workbook_cells_keep_their_meaning(saved):
    row = [JAN_3, dt.datetime(2024, 1, 3, 10), dt.timedelta(hours=30), 0.1 + 0.2, True]
    table = read(saved(workbook(data=[list("abcde"), row])))
    assert [values[0] for values in table.to_dict().values()] == [*row[:3], pytest.approx(0.3), "TRUE"]


def test_a_number_in_a_workbook_is_never_in_doubt(saved):
    content = workbook(data=[["x", "typed"], [1.234, "1,5"]])
    assert read(saved(content)).to_dict() == {"x": [1.234], "typed": [1.5]}
    assert read(saved(content), decimal=",").to_dict() == {"x": [1.234], "typed": [1.5]}


def test_a_merged_cell_belongs_to_each_of_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in ([], [None, "x", "y"], [None, "north", 1], [None, None, 2], [None, None, 3]):
        book.active.append(row)
    book.active.merge_cells("B3:B4")
    book.save(tmp_path / "t.xlsx")
    assert read(tmp_path / "t.xlsx").to_dict()["x"] == ["north", "north", None]


@pytest.mark.parametrize("name", ["t.parquet", "t*[1]?.parquet", "year=1/o'neil.PARQUET"])
def test_parquet_keeps_its_types_whatever_its_name(tmp_path, name):
    columns = {
        "a": [2**60 + 1, None],
        "A": ["007", None],
        "ok": [None, True],
        "day": [JAN_3, None],
        "price": [decimal.Decimal("1.25"), None],
        "huge": [decimal.Decimal(10**30 + 1), None],
    }
    zoned = [dt.datetime(2024, 1, 3, 19, tzinfo=dt.timezone(dt.timedelta(hours=9))), None]
    (tmp_path / name).parent.mkdir(exist_ok=True)
    pq.write_table(pa.table({"other": [1]}), tmp_path / "t11.parquet")
    pq.write_table(pa.table(columns | {"at": zoned, "__index_level_0__": [5, 6]}), tmp_path / name)
    assert read(tmp_path / name).to_dict() == columns | {"at": [dt.datetime(2024, 1, 3, 10), None]}


def test_a_nested_parquet_column_can_be_ignored(tmp_path):
    pq.write_table(pa.table({"tags": [[{"k": 1}]], "x": [1], "y": ["a"]}), path := tmp_path / "t.parquet")
    assert make_dataset(path, ignore="tags").schema.names == ("x",)
    with pytest.raises(DataError, match="'tags' has cells"):
        make_dataset(path)


@settings(max_examples=300)
@given(st.text('ab1290,;."\n\t -/:e%(', max_size=40))
def test_any_text_gives_a_table_or_a_data_error(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text(text)
    try:
        dataset = make_dataset(path)
    except DataError:
        return
    assert_array_equal(encode(path, dataset.schema), dataset.values)


def test_the_reference_files_read_as_pandas_reads_them():
    for name, entry in reference.index().items():
        frame, target = reference.load(name)
        ours = make_dataset(reference.folder() / entry["file"], target)
        theirs = make_dataset(frame, target)
        assert ours.schema.task == entry["task"]
        assert_array_equal(ours.target, theirs.target)
        assert_array_equal(encode(reference.folder() / entry["file"], theirs.schema), theirs.values)
        for feature, expected in zip(ours.schema.features, theirs.schema.features, strict=True):
            assert feature == expected or all(category.isdigit() for category in expected.categories)


@pytest.mark.parametrize(
    "cells", [["0"] * 20 + ["1", "2", "3+"], [f"{y}-{(y + 1) % 100:02}" for y in range(1999, 2014)]]
)
def test_short_scales_and_seasons_are_categories(saved, cells):
    assert read(saved("x,y\n" + "".join(f"{cell},a\n" for cell in cells))).to_dict()["x"] == cells


@pytest.mark.parametrize("form", ["'{}", '="{}"', "EUR {}", "{} CHF", "R${}"])
def test_numbers_with_a_text_mark_or_a_currency_code_are_numbers(saved, form):
    assert read(saved(f"x,y\n{form.format(12)},a\n{form.format(3.5)},b\n")).to_dict()["x"] == [12, 3.5]


def test_a_footnote_right_below_the_rows_does_not_become_a_class(saved):
    with pytest.raises(DataError, match=r"Line 5 looks like a footnote.*--skip-lines 5"):
        read(saved("kind,size,mass\na,1,2\nb,3,4\na,5,6\nSource: our survey,,\n"))


def test_a_file_that_was_not_split_into_columns_suggests_the_separator(saved):
    with pytest.raises(DataError, match="--separator"):
        make_dataset(saved("size kind\n1 a\n2 b\n"))


def test_parquet_from_pandas_keeps_its_durations_and_puts_its_index_first(tmp_path):
    waits = [dt.timedelta(hours=1), None]
    pd.DataFrame({"id": ["p", "q"], "wait": waits, "y": ["a", "b"]}).set_index("id").to_parquet(tmp_path / "t.parquet")
    found = read(tmp_path / "t.parquet").to_dict()
    assert list(found.items()) == [("id", ["p", "q"]), ("wait", waits), ("y", ["a", "b"])]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("-1 days +23:00:00", dt.timedelta(hours=-1)),
        ("-1 day, 23:00:00", dt.timedelta(hours=-1)),
        ("13 days", dt.timedelta(13)),
        ("02/2024", dt.date(2024, 2, 1)),
        ("2024/02", dt.date(2024, 2, 1)),
        ("Mon Feb  5 10:00:00 2024", dt.datetime(2024, 2, 5, 10)),
    ],
)
def test_months_and_times_as_programs_write_them(saved, cell, value):
    assert read(saved(f"x;y\n{cell};a\n")).to_dict()["x"] == [value]


def test_years_can_name_columns(saved):
    assert read(saved("country,2019,2020\nA,1,2\nB,4,5\n")).names == ["country", "2019", "2020"]
    with pytest.raises(DataError, match="looks like data"):
        read(saved("A,1,2,3\nB,4,5,6\nA,7,8,9\n"))


def test_labelled_lines_above_a_narrow_table_are_titles(saved):
    assert read(saved("Author:,Kim,\n,,\na,b,y\n1,2,p\n3,4,q\n")).names == ["a", "b", "y"]
