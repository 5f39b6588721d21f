"""What is particular to SQL: column types, settings of the session, and the wrong dialect."""

import datetime
import math
import sqlite3
import sys
from pathlib import Path

import numpy as np
import pytest
from dtframework_export import Sql
from dtframework_export.dialects import DIALECTS

import dtframework as dt
from dtframework import Decision, Leaf, Split, Tree
from dtframework.cli import main

NOON, MICROSECOND = datetime.datetime(2024, 1, 1, 12), datetime.timedelta(microseconds=1)


def stump(*cuts, name="x", **split):
    split = Split(name, cuts, **split)
    return Tree.assemble(Decision(split, map(Leaf, "abcd"[: split.n_branches])))


def rows_of(*values):
    return [{"x": value} for value in values]


def penguins():
    import pandas as pd

    frame = pd.read_csv(Path(dt.datasets.__file__).with_name("penguins.csv"))
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


@pytest.mark.parametrize("preset", ["default", "id3", "cart", "chaid"])
def test_the_penguins_get_the_same_answers(database, preset):
    tree = dt.Builder.preset(preset).build(dt.datasets.penguins(), target="species")
    assert database(tree, penguins()) == tree.predict(dt.datasets.penguins()).tolist()


@pytest.mark.parametrize("name", ["postgresql", "mysql"])
@pytest.mark.parametrize("tree", [stump(1), stump(categories={"p": 0, "q": 1}), Tree.assemble(Leaf("a\\"))])
def test_without_a_dialect_the_other_databases_raise(engine, name, tree):
    with pytest.raises(Exception, match="save with a dialect"):
        engine(f"{name}-plain")(tree, rows_of("p"))


@pytest.mark.parametrize("table", [None, "t"])
@pytest.mark.parametrize("tree", [stump(1), stump(categories={"p": 0, "q": 1})])
def test_an_absent_column_is_an_error(database, tree, table):
    with pytest.raises(Exception, match=r"(?i)column|overflow"):
        database(tree, [{"y": 1}], table=table)


@pytest.mark.parametrize("spelling", [("False", "True"), ("FALSE", "TRUE"), ("false", "true")])
def test_true_and_false_from_a_file_are_found_in_a_column_of_any_type(database, spelling, tmp_path):
    (path := tmp_path / "paid.csv").write_text("x,y\n{},a\n{},b\n".format(*spelling))
    tree = dt.Builder.id3().build(path)
    for values in [(False, True), (0, 1), (0.0, 1.0), ("false", "True")]:
        assert database(tree, rows_of(*values)) == ["a", "b"]


@pytest.mark.parametrize("categories", [(False, True), ("False", "True")])
def test_booleans_are_found_in_a_bit_column_of_mysql(engine, categories):
    tree = dt.Builder.id3().build({"x": categories, "y": ["a", "b"]})
    assert engine("mysql")(tree, rows_of(0, 1), {"x": "BIT(1)"}) == ["a", "b"]


def test_text_categories_are_found_in_typed_columns(database):
    tree = stump(categories={"007": 0, "2.5": 1, "2024-01-01": 2}, otherwise=3)
    for values in [(7, 8), (7.0, 2.5), (NOON.date(),), (NOON.replace(hour=0), NOON)]:
        assert database(tree, rows_of(*values)) == [tree.predict(row) for row in rows_of(*values)]


def test_narrow_and_decimal_columns_are_compared_as_doubles(database):
    narrow = float(np.float32(0.1))
    assert database(stump(0.1), rows_of(narrow), {"x": "FLOAT" if database.name == "mysql" else "REAL"}) == ["b"]
    assert database(stump(0.1), rows_of(0.1, 0.11), {"x": "DECIMAL(5, 2)"}) == ["a", "b"]
    assert database(stump(1.5, 1e30), rows_of(1, 2), {"x": "SMALLINT"}) == ["a", "b"]


@pytest.mark.parametrize("name", ["sqlite", "sqlite-plain"])
def test_sqlite_reads_the_text_columns_of_an_imported_csv(engine, name):
    rows = rows_of("9", "10.5", "100", "", "NA")
    assert engine(name)(stump(10, missing=2), rows) == list("abbcc")


@pytest.mark.parametrize("name", ["sqlite", "sqlite-plain"])
@pytest.mark.parametrize("cut", [NOON + step * MICROSECOND for step in (-501, -400, -1, 0, 499_999, 30 * 10**6)])
def test_sqlite_reads_times_in_any_iso_spelling(engine, name, cut):
    zones = [datetime.timezone(datetime.timedelta(hours=hours)) for hours in (0, 13, -3.5)]
    times = [time + step * MICROSECOND for time in (cut, NOON) for step in (-(10**6), -1, 0, 1, 500)]
    times += [time.replace(tzinfo=datetime.UTC).astimezone(zone) for time in times for zone in zones]
    texts = [
        time.isoformat(mark, unit) for time in times for mark in "T " for unit in ("auto", "minutes", "milliseconds")
    ]
    rows = rows_of(*texts, *(text.replace("+00:00", "Z") for text in texts), "2024-01-01", "2024-01-02", "")
    tree = stump(cut, missing=2)
    assert engine(name)(tree, rows) == [tree.predict(row) for row in rows]


@pytest.mark.parametrize("name", ["duckdb", "duckdb-plain"])
@pytest.mark.parametrize("kind", ["TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS"])
def test_duckdb_reads_timestamps_of_any_unit(engine, name, kind):
    rows = rows_of(NOON, NOON + 10**6 * MICROSECOND)
    assert engine(name)(stump(NOON + 999_900 * MICROSECOND), rows, {"x": kind}) == ["a", "b"]


def test_a_date_column_is_its_midnight(database):
    assert database(stump(NOON), rows_of(NOON.date(), datetime.date(2024, 1, 2))) == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "setting", "undo"),
    [
        ("mysql", "SET sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES'", "SET sql_mode = DEFAULT"),
        ("mysql", "SET character_set_client = latin1", "SET NAMES utf8mb4"),
        ("mysql", "SET NAMES utf8mb4 COLLATE utf8mb4_unicode_ci", "SET NAMES utf8mb4"),
        ("postgresql", "SET standard_conforming_strings = off", "RESET standard_conforming_strings"),
        ("duckdb", "SET default_collation = 'nocase'", "RESET default_collation"),
    ],
)
def test_settings_of_the_session_change_no_text(engine, name, setting, undo):
    words, database = ["\\", "\\'", "é", "É", "e", "🌲", "🌳"], engine(name)
    tree = Tree.assemble(Decision(Split("x", categories={word: words.index(word) for word in words}), map(Leaf, words)))
    database.load(rows_of(*words), {})
    database.execute(setting)
    try:
        found = database.execute(f"SELECT {Sql(dialect=name).dumps(tree).decode()} AS y FROM t ORDER BY row_id")
    finally:
        database.execute(undo)
    assert [label for (label,) in found] == words


def test_every_float_is_read_exactly(database):
    random = np.random.default_rng(0)
    floats = [
        *random.integers(0, 0x7FF0 << 48, 1000).view(float).tolist(),
        *(random.normal(size=3000) * 10.0 ** random.integers(-50, 50, 3000)).tolist(),
        *random.normal(size=20_000).round(6).tolist(),
    ][:: 1 if database.name == "sqlite" else 40]
    floats += [0.0, 5e-324, sys.float_info.max, 2.0**-30, *[math.inf, -math.inf] * (database.name != "mysql")]
    for start in range(0, len(floats), 1000):
        some = floats[start : start + 1000]
        (found,) = database.execute("SELECT " + ", ".join(map(DIALECTS[database.dialect].double, some)))
        assert list(found) == some


def test_a_bushy_tree_is_nested_only_so_deep(database):
    level = [Leaf(at) for at in range(512)]
    for width in 2 ** np.arange(9):
        pairs = enumerate(zip(level[::2], level[1::2], strict=True))
        level = [Decision(Split("x", [(2 * at + 1) * width - 0.5]), pair) for at, pair in pairs]
    tree = Tree.assemble(level[0])
    assert database(tree, rows_of(*range(512))) == list(range(512))
    assert b"\n" + b"  " * 7 not in Sql().dumps(tree)


def two_columns(first, second):
    return Tree.assemble(Decision(Split(first, [0]), [Leaf("a"), Decision(Split(second, [0]), map(Leaf, "ab"))]))


@pytest.mark.parametrize(
    ("tree", "dialect", "message"),
    [
        (Tree.assemble(Decision(Split("x", [0]), [Leaf(1), Leaf("one")])), None, "mix numbers and text"),
        (stump(categories={"a\0b": 0, "b": 1}), None, "cannot hold"),
        (stump(categories={1: 0, "1": 1}), None, "differ only in type"),
        (stump(categories={np.datetime64(1, "ns"): 0, np.datetime64(2, "ns"): 1}), None, "stop at microseconds"),
        (two_columns("x", "X"), None, "cannot tell"),
        (two_columns("é", "É"), "mysql", "cannot tell"),
        (two_columns("x" * 63, "x" * 64), "postgresql", "cannot tell"),
        (Tree.assemble(Leaf(math.inf), task="classification"), "mysql", "no infinity"),
        (stump(datetime.timedelta(35)), "mysql", "838 hours"),
        (stump(0), "oracle", "one of 'sqlite', 'duckdb', 'postgresql', 'mysql'"),
    ],
)
def test_what_a_database_cannot_say_is_refused(tree, dialect, message):
    with pytest.raises(dt.ModelFileError, match=message):
        Sql().dumps(tree, dialect=dialect)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [("", [0, 1]), ("--leaf", [1, 2]), ("--proba 0 --table t", [1.0, 0.0])],
)
def test_the_command_line_takes_the_options(tmp_path, monkeypatch, arguments, expected):
    monkeypatch.chdir(tmp_path)
    dt.Builder.id3().build({"x": [1, 2], "y": [0, 1]}, task="classification").save("t.json")
    assert main(f"show t.json -o t.sql --dialect sqlite {arguments}".split()) == 0
    expression = Path("t.sql").read_text()
    assert "`x`" in expression
    found = sqlite3.connect(":memory:").execute(f"SELECT {expression} FROM (SELECT 1 AS x UNION SELECT 2) AS t")
    assert [answer for (answer,) in found] == expected


@pytest.mark.parametrize("name", ["sqlite", "sqlite-plain"])
def test_sqlite_parses_the_deepest_nesting_inside_a_query(engine, name):
    random = np.random.default_rng(0)
    seconds = random.integers(10**6, size=(1500, 1)) + random.integers(10, size=(1500, 2))
    rows = [{"x": NOON + int(x) * 10**6 * MICROSECOND, "y": NOON + int(y) * 10**6 * MICROSECOND} for x, y in seconds]
    tree = dt.Builder.cart(pruner=None).build(rows, seconds[:, 0] * 1.0)
    expression, database = Sql(dialect=engine(name).dialect).dumps(tree, output="leaf").decode(), engine(name)
    assert "\n" + "  " * 6 + "WHEN" in expression
    database.load(rows := [row | {"x": None} for row in rows[:20]], {})
    found = database.execute(f"SELECT * FROM (SELECT coalesce({expression}, -1) FROM t)")
    assert [node for (node,) in found] == tree.apply(rows).tolist()
