import csv
import io
import os
import subprocess
import sys
from pathlib import Path

import pytest

import dtframework as dt
from dtframework.cli import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line, *more, status=0):
        found = main([*line.split(), *more])
        captured = capsys.readouterr()
        assert found == status, captured.err
        return captured

    return run


@pytest.fixture
def weather(run):
    run("fit sample:weather --preset id3 --output weather.json")
    Path("days.csv").write_text("Outlook ; HUMIDITY;windy\nsunny;high;TRUE\nrainy;high;false\n")


def rows(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def test_fit_prints_the_tree_and_reports_what_it_read(run):
    out, err = run("fit sample:penguins --preset id3 --max-depth 2 --ignore YEAR,body_mass_g")
    tree = dt.Builder.id3(max_depth=2).build(dt.datasets.penguins(), ignore=["year", "body_mass_g"])
    assert out == f"{tree}\n"
    assert err.splitlines()[:3] == [
        "Read 344 rows: classification of species (3 classes)",
        "  numbers:    bill_length_mm, bill_depth_mm, flipper_length_mm",
        "  categories: island (3), sex (2)",
    ]


def test_options_make_the_recipe(run):
    run(
        "fit sample:penguins -o t.json --preset C4.5 --criterion gini --missing majority --pruner none "
        "--splitter subsets --stopping max_leaves:4 --stopping min_gain:limit=0.01 --balanced --seed 3 --max-leaves 3"
    )
    builder = dt.Builder.c45(
        criterion="gini",
        missing="majority",
        pruner=None,
        categorical_splitter="subsets",
        stopping=[dt.stopping.MaxLeaves(4), dt.stopping.MinGain(0.01)],
        class_weight="balanced",
        random_state=3,
        max_leaves=3,
    )
    assert dt.load("t.json").recipe == builder.build("sample:penguins").recipe


def test_rows_without_a_target_are_dropped_and_counted(run):
    Path("t.csv").write_text("y,x,w\na,1,2\n?,2,1\nb,3,5\n,4,1\n")
    err = run("fit t.csv --target Y --weight w --preset id3 -o t.json").err
    assert "Dropped 2 rows with a missing target, first in line 3." in err
    assert dt.load("t.json").root.weight == 7


@pytest.fixture
def visits(run):
    lines = [f"{i % 7},{'ab'[i % 7 > 2]},2.5,{i % 2 + 1},p{i // 10},2024-01-{i // 8 + 1:02}" for i in range(40)]
    Path("v.csv").write_text("\n".join(["x,y,W,n,patient,day", *lines]))


@pytest.mark.usefixtures("visits")
def test_fit_names_the_columns_that_say_how_rows_were_sampled(run):
    out, err = run("fit v.csv --weight w --frequency n --groups patient --time day")
    assert out.startswith("Classification tree for y: 2 leaves, depth 1, 60 rows, weight 150\n")
    assert err.splitlines()[1:] == [
        "  numbers:    x",
        "  weight:     W (as informative as 60 rows of equal weight)",
        "  frequency:  n (60 observations)",
        "  groups:     patient (4 groups)",
        "  time:       day (5 distinct times)",
    ]


@pytest.mark.usefixtures("visits")
def test_evaluate_takes_as_many_folds_as_the_groups_or_times_allow_and_says_how(run):
    line = "evaluate v.csv -t y --preset id3"
    assert run(f"{line} --groups patient").out.startswith("4-fold cross-validation, on groups that")
    assert run(f"{line} --time day").out.startswith("4 periods, each scored by a tree grown on earlier rows")
    assert "1 group cannot fill" in run(f"{line} --groups w", status=1).err


@pytest.mark.usefixtures("visits")
def test_a_saved_tree_is_scored_and_gains_are_found_with_frequencies(run):
    run("fit v.csv -t y --preset id3 -o t.json")
    assert run("evaluate v.csv --model t.json --weight w --frequency n").out.split()[:4] == [
        *["rows", "60"],
        *["weight", "150"],
    ]
    expected = dt.Builder.id3().rank_splits("v.csv", "y", frequency="n")
    assert run("gains v.csv -t y --frequency n").out == f"{expected}\n"


@pytest.mark.usefixtures("weather")
def test_predict_writes_a_line_for_each_row(run):
    assert run("predict weather.json days.csv").out == "play\nno\nyes\n"
    assert run("predict weather.json days.csv --proba --output out.csv").out == ""
    assert Path("out.csv").read_text() == "play,P(no),P(yes)\nno,1.0,0.0\nyes,0.0,1.0\n"


def test_several_targets_give_several_columns(run):
    Path("t.csv").write_text("x,a,b\np,1.5,-2\nq,3.5,4\n")
    if "multi_variance" not in dt.registry.names(dt.SplitCriterion):
        pytest.skip("install plugins/dtframework-criteria")
    run("fit t.csv --target a,b --preset id3 --criterion multi_variance -o t.json")
    assert run("predict t.json t.csv").out == "a,b\n1.5,-2.0\n3.5,4.0\n"


def test_fit_exports_as_show_does(run):
    if "sql" not in dt.registry.names(dt.Serializer):
        pytest.skip("install plugins/dtframework-export")
    run("fit sample:weather --preset id3 -o t.json")
    run("fit sample:weather --preset id3 -o fit.sql --dialect postgresql --proba yes")
    run("show t.json -o show.sql --dialect postgresql --proba yes")
    assert Path("fit.sql").read_text() == Path("show.sql").read_text()
    assert "--dialect needs" in run("fit sample:weather --dialect mysql", status=2).err


def test_users_text_stays_text(run):
    labels = ["=1+1", "-cmd|x", "+", "-5", "a,b", "two\nlines", "back\rwards", "[red]날씨", "\x1b[31mred"]
    with open("t.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("\x1b[2Jx", "@y"), *enumerate(labels)])
    shown = "".join(run("fit t.csv --preset id3 -o t.json"))
    assert "\x1b" not in shown
    assert "[red]날씨" in shown
    expected = ["'@y", "'=1+1", "'-cmd|x", *labels[2:]]
    assert rows(run("predict t.json t.csv").out) == [[cell] for cell in expected]


@pytest.mark.usefixtures("weather")
def test_show_prints_or_converts(run):
    tree = dt.load("weather.json")
    assert run("show weather.json").out == f"{tree}\n"
    assert run("show weather.json --rules").out == f"{tree.rules()}\n"
    run("show weather.json --output weather.dot")
    assert Path("weather.dot").read_text().startswith("digraph")


@pytest.mark.usefixtures("weather")
def test_pickle_loads_only_by_name(run):
    run("show weather.json --output weather.pickle")
    assert "--model-format" in run("show weather.pickle", status=1).err
    assert run("show weather.pickle --model-format pickle").out == run("show weather.json").out


@pytest.mark.usefixtures("weather")
def test_explain_counts_rows_from_one(run):
    out = run("explain weather.json days.csv --row 2").out
    assert ("rainy" in out, "windy" in out, "humidity" in out) == (True, True, False)


def test_gains_gives_the_textbook_table(run):
    first = run("gains sample:vegetation").out.splitlines()[1].split()
    assert (first[0], first[-4:]) == ("ELEVATION", ["0.6793", "0.8774", "1.842", "0.4762"])
    assert run("gains sample:weather --at sunny").out.splitlines()[1].startswith("humidity")


def test_evaluate_tries_each_criterion_on_the_same_folds(run):
    out = run("evaluate sample:penguins --preset id3 --criterion entropy,information_gain --folds 3 -o f.csv").out
    folds = list(csv.DictReader(io.StringIO(Path("f.csv").read_text())))
    assert [fold["builder"] for fold in folds] == ["id3 entropy"] * 3 + ["id3 information_gain"] * 3
    assert [fold["score"] for fold in folds[:3]] == [fold["score"] for fold in folds[3:]]
    assert out.count("Confusion matrix") == 2
    assert run("evaluate sample:vegetation --preset id3").out.startswith("7-fold")


@pytest.mark.usefixtures("weather")
def test_evaluate_scores_a_saved_tree(run):
    assert run("evaluate sample:weather --model weather.json").out.splitlines()[1].split() == ["accuracy", "1"]


def test_plugins_lists_name_kind_and_origin(run):
    assert ["gini", "criteria", "dtframework"] in [line.split()[:3] for line in run("plugins").out.splitlines()]


@pytest.mark.usefixtures("weather")
@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("fit", 2, "DATA"),
        ("fitt sample:weather", 2, "fitt"),
        ("fit sample:weather --max-depth deep", 2, "--max-depth"),
        ("fit days.csv --skip-lines two", 2, "--skip-lines"),
        ("fit absent.csv", 1, "absent.csv"),
        ("fit days.csv --target windi", 1, "'windy'"),
        ("fit days.csv --encoding klingon", 1, "klingon"),
        ("fit sample:weather --criterion ginni", 1, "'gini'"),
        ("fit sample:weather --preset c50", 1, "c45"),
        ("fit sample:weather --task regression", 1, "'play'"),
        ("fit sample:weather --output nowhere/t.json", 1, "no folder"),
        ("predict days.csv weather.json", 1, "days.csv"),
        ("predict weather.json sample:penguins", 1, "'outlook'"),
        ("explain weather.json days.csv --row 3", 1, "2 rows"),
        ("evaluate days.csv --model weather.json --preset id3", 2, "--model"),
        ("evaluate days.csv --model weather.json --groups windy", 2, "--groups"),
        ("fit sample:penguins --groups islands", 1, "'islands' for the groups"),
        ("fit sample:penguins --frequency sex", 1, "'sex'"),
    ],
)
def test_a_mistake_gets_one_line(run, line, status, message):
    out, err = run(line, status=status)
    assert (out, len(err.splitlines())) == ("", 1)
    assert message in err


@pytest.mark.usefixtures("weather")
@pytest.mark.parametrize(
    "line",
    [
        "fit days.csv -o ./days.csv",
        "fit days.csv -o link.json",
        "fit - -o days.csv",
        "predict weather.json days.csv -o days.csv",
        "predict weather.json days.csv -o weather.json",
        "show weather.json --rules -o weather.json",
        "evaluate days.csv -o days.csv",
    ],
)
def test_no_command_overwrites_its_input(run, line, monkeypatch):
    os.link("days.csv", "link.json")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with open("days.csv") as redirected:
        monkeypatch.setattr("sys.stdin", redirected)
        assert "is an input" in run(line, status=1).err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_ctrl_c_ends_quietly(run, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(dt.Builder, "build", interrupt)
    assert run("fit sample:weather -o t.json", status=130).out == ""
    assert not Path("t.json").exists()


def test_the_module_reads_a_pipe_in_any_locale():
    done = subprocess.run(
        [sys.executable, "-m", "dtframework", "fit", "-", "--preset", "id3"],
        input="x,y\n1,비\n2,눈\n".encode(),
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
        check=True,
    )
    assert "x <= 1.5" in done.stdout.decode()
    assert "비" in done.stdout.decode()


@pytest.mark.skipif(os.name != "posix", reason="Sends SIGINT.")
def test_ctrl_c_ends_the_command_even_where_python_discards_the_exception():
    script = """
import signal, time, dtframework as dt, dtframework.cli
class Finalized:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)
def build(*_, **__):
    Finalized()
    time.sleep(60)
dt.Builder.build = build
signal.signal(signal.SIGINT, signal.default_int_handler)
dtframework.cli.main(["fit", "sample:weather"])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=30, check=False)
    assert (done.returncode, done.stdout) == (130, "")
    assert "Traceback" not in done.stderr


def test_fit_points_out_a_category_that_may_mean_missing(run):
    Path("r.csv").write_text("sex,y\nm,a\nNA,b\nf,a\n")
    assert "NA is a category, unless you pass --na NA, in sex" in run("fit r.csv --preset id3").err
    assert "is a category" not in run("fit r.csv --preset id3 --na NA").err


def test_a_table_is_not_written_under_the_name_of_another_format(run, weather):
    assert "saved as CSV or xlsx" in run("predict weather.json days.csv --output out.xls", status=1).err
    assert not Path("out.xls").exists()
