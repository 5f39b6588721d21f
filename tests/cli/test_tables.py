import datetime
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

import dtframework as dt
from dtframework.cli.costs import read_costs
from dtframework.views import Records
from tests.cli.test_commands import rows, run  # noqa: F401
from tests.views.test_rates import loans
from tests.views.trees import AWKWARD

IDS = ["007", "7", "1e5", "1.50", "12345678901234567890123", "NA", "?", "", " a ", "2024-1-2", "TRUE", "a,b", "-3"]


@pytest.fixture(name="cli")
def with_a_model(run):  # noqa: F811
    loans(0).to_csv("old.csv", index=False)
    loans(1).assign(w=range(400)).to_csv("new.csv", index=False)
    run("fit old.csv --preset id3 --costs bad=5 -o tree.json")
    return run


def sheet(path):
    return CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()


def test_costs_reach_the_tree_and_the_scores(cli):
    assert dt.load("tree.json") == dt.Builder.id3(costs={("bad", "good"): 5}).build("old.csv")
    assert " cost " in cli("evaluate old.csv --preset id3 --folds 2 --costs bad:good=5").out
    cli("evaluate new.csv --model tree.json --costs bad=2 -o scores.csv")
    expected = dt.load("tree.json").evaluate("new.csv", costs={("bad", "good"): 2})
    assert pd.read_csv("scores.csv").iloc[0].to_dict() == pytest.approx(expected)


def test_costs_make_numbers_classes(cli):
    Path("grades.csv").write_text("x,y\n" + "".join(f"{i},{i % 30}\n" for i in range(60)))
    cli("fit grades.csv --preset id3 --max-depth 1 --costs 1:0=5 -o grades.json")
    assert dt.load("grades.json").store.costs[1, 0] == 5


@pytest.mark.parametrize(
    ("classes", "given", "expected"),
    [
        (("a", "b", "c"), ["A=5, a:c=.5", "b:b=0"], {("a", "b"): 5, ("a", "c"): 0.5, ("b", "b"): 0}),
        (("<=50,000", ">50,000"), ["<=50,000=2,>50,000=3"], {("<=50,000", ">50,000"): 2, (">50,000", "<=50,000"): 3}),
        (("p:1", "q:2"), ["p:1:q:2=1e3"], {("p:1", "q:2"): 1000}),
        ((False, True), ["true=4"], {(True, False): 4}),
    ],
)
def test_costs_are_read_against_the_classes(classes, given, expected):
    assert read_costs(given, dt.Schema([], "classification", classes=classes)) == expected


@pytest.mark.parametrize("text", ["bad=1,5", "bad", "5:1", "poor=5", "bad=much", ""])
def test_unreadable_costs_name_the_forms_and_the_classes(cli, text):
    assert "The classes are 'bad', 'good'" in cli("fit old.csv --costs", text, status=1).err


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize(
    ("command", "view"),
    [
        ("nodes tree.json --event good", lambda tree: tree.node_table(event="good")),
        ("nodes tree.json new.csv --weight w", lambda tree: tree.node_table("new.csv", sample_weight="w")),
        ("cumulative-gains tree.json new.csv --bins 2", lambda tree: tree.cumulative_gains("new.csv", bins=2)),
        ("calibration tree.json new.csv --frequency w", lambda tree: tree.calibration("new.csv", frequency="w")),
        ("drift tree.json new.csv --weight w", lambda tree: tree.drift("new.csv", sample_weight="w").details),
    ],
)
def test_tables_are_saved_by_suffix(cli, command, view, suffix):
    cli(f"{command} -o out.{suffix}")
    saved = pd.read_csv("out.csv") if suffix == "csv" else pd.read_excel("out.xlsx", engine="openpyxl")
    pd.testing.assert_frame_equal(saved, pd.DataFrame(view(dt.load("tree.json"))), check_dtype=False)


def test_nodes_says_which_rate_it_prints(cli):
    heading, _, names, *lines = cli("nodes tree.json new.csv --leaves").out.splitlines()
    assert heading.startswith("Rate of y = bad in the new rows")
    assert names.split()[-6:] == ["training_rate", "rate", "low", "high", "lift", "rule"]
    assert len(lines) == 4
    assert "DATA" in cli("nodes tree.json --weight w", status=2).err
    assert "is an input" in cli("nodes tree.json new.csv -o new.csv", status=1).err


def test_the_event_reaches_pictures(cli):
    cli("show tree.json --event good -o good.dot")
    dt.load("tree.json").save("expected.dot", event="good")
    assert Path("good.dot").read_bytes() == Path("expected.dot").read_bytes()
    assert ".png" in cli("show tree.json --event good -o tree.sql", status=2).err
    assert "--event names 'poor'" in cli("fit old.csv --event poor -o tree.png", status=1).err


def test_kept_columns_are_spelled_as_in_the_file(cli):
    pd.DataFrame({"ID": IDS, "x": ["03"] * len(IDS), "y": "good"}).to_csv("ids.csv", index=False)
    leaf = dt.load("tree.json").apply({"x": 3})
    expected = [["ID", "x", "y", "predicted y", "leaf"], *([text, "03", "good", "bad", str(leaf)] for text in IDS)]
    assert rows(cli("predict tree.json ids.csv --keep id,x --keep y --leaf").out) == expected
    cli("predict tree.json ids.csv --keep all -o out.xlsx")
    assert sheet("out.xlsx") == [row[:-1] for row in expected]
    assert "no column 'key' to keep" in cli("predict tree.json ids.csv --keep key", status=1).err


def test_kept_columns_of_a_typed_file_lose_no_digit(cli):
    ids = {"n": pd.array([2**62 + 1, None]), "code": ["007", " a"], "day": [datetime.date(2024, 1, 2)] * 2}
    pd.DataFrame(ids | {"x": 0}).to_parquet("ids.parquet")
    expected = [[str(2**62 + 1), "007", "2024-01-02", "good"], ["", " a", "2024-01-02", "good"]]
    assert rows(cli("predict tree.json ids.parquet --keep n,code,day").out)[1:] == expected
    cli("predict tree.json ids.parquet --keep n,day -o out.xlsx")
    assert sheet("out.xlsx")[1] == [str(2**62 + 1), datetime.date(2024, 1, 2), "good"]


def test_text_in_a_workbook_stays_text(tmp_path):
    texts = [*AWKWARD, "#N/A", "@SUM(A1)", "_x0041_", "a\rb", "http://example.com"]
    Records({"=A1": text} for text in texts).save(tmp_path / "t.xlsx")
    assert {cell.data_type for cell in openpyxl.load_workbook(tmp_path / "t.xlsx").active["A"]} == {"s"}
    assert sheet(tmp_path / "t.xlsx") == [[text] for text in ["=A1", *texts]]


def test_what_a_workbook_cannot_hold_is_refused(tmp_path):
    for table in (Records([{"a": "x" * 32_768}]), Records([{"a": 1}] * 1_048_576)):
        with pytest.raises(dt.DataError, match="Save as CSV"):
            table.save(tmp_path / "t.xlsx")
    assert not list(tmp_path.iterdir())


@pytest.mark.filterwarnings("always")
def test_predict_warns_once_however_many_columns_it_adds(cli):
    Path("known.csv").write_text("x,y\n" + "a,bad\nb,good\n" * 20)
    Path("unknown.csv").write_text("x\n" + "z\n" * 40)
    cli("fit known.csv --preset id3 -o small.json")
    assert cli("predict small.json unknown.csv --proba --leaf").err.count("Warning:") == 1
