"""Every export is run in its real engine, and compared with the tree itself."""

import datetime
import functools
import math
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from dtframework_export import Onnx, Sql

import dtframework as dt
from dtframework import Decision, Leaf, Split, Tree

MICROSECOND = datetime.timedelta(microseconds=1)
NOON = datetime.datetime(2024, 1, 1, 12)
HOSTILE = ["O'Neil", 'a,"b"', "'); DROP TABLE t; --", '"""\nraise SystemExit', "\\", "날씨", "# The tree.\n", "{0}%s?"]
SIZES = ["S", "M", "L", "XL"]
POOLS = {
    "number": [-math.inf, -1e308, 5e-324, 0.1, math.nextafter(0.1, 1), 0.2, 0.3, 2.45, 20240103.0, 1e300, math.inf],
    "text": HOSTILE,
    "code": [-1, 0, 3, 4, 70],
    "flag": [False, True],
    "size": SIZES,
    "day": [datetime.date(1969, 12, 30), *(datetime.date(2024, 2, day) for day in (1, 2, 3, 29))],
    "time": [NOON + step * MICROSECOND for step in (-(10**15) * 2, -1, 0, 1, 500_000, 12 * 3600 * 10**6)],
}
UNSEEN = {"text": ["new"], "code": [1, 99], "size": ["XXL"]}


def draw_rows(random, pools, count, gaps):
    return [
        {name: None if random.random() < gaps else pool[random.integers(len(pool))] for name, pool in pools.items()}
        for _ in range(count)
    ]


def storable(rows, run):
    """MySQL has no infinity."""
    return [row for row in rows if run.name != "mysql" or row["number"] not in (math.inf, -math.inf)]


@functools.cache
def grown(seed, preset, missing, task="classification", costs=()):
    """A tree over every kind of feature, and rows on, beside and between its thresholds."""
    random = np.random.default_rng(seed)
    table = pa.Table.from_pylist(draw_rows(random, POOLS, 120, 0.15)).to_pandas(integer_object_nulls=True)
    table["size"] = table["size"].astype("category").cat.set_categories(SIZES, ordered=True)
    target = random.choice(HOSTILE[:3], 120) if task == "classification" else random.normal(size=120)
    builder = dt.Builder.preset(
        preset, missing=missing, stopping=[], pruner=None, max_depth=5, costs=dict(costs) or None
    )
    tree = builder.build(table, target, categorical=["code"])
    pools = {name: [*pool, *UNSEEN.get(name, [])] for name, pool in POOLS.items()}
    pools["number"].append(math.nan)
    steps = {"day": datetime.timedelta(1), "time": MICROSECOND}
    for node in tree:
        for split in [node.split, *(surrogate.split for surrogate in node.surrogates)] if node.split else []:
            for cut in split.cuts if split.feature != "size" else ():
                above = cut + steps[split.feature] if split.feature in steps else math.nextafter(cut, math.inf)
                pools[split.feature] += [cut, above]
    return tree, draw_rows(random, pools, 400, 0.2)


@pytest.mark.parametrize(
    ("preset", "missing"),
    [("cart", "surrogate"), ("cart", "learned"), ("id3", "surrogate"), ("id3", "own_branch"), ("chaid", "floating")],
)
@pytest.mark.parametrize("seed", range(2))
def test_every_row_stops_where_the_tree_stops_it(run, preset, missing, seed):
    tree, rows = grown(seed, preset, missing)
    rows = storable(rows, run)
    assert run(tree, rows, output="leaf") == tree.apply(rows).tolist()


def test_labels_probabilities_and_numbers_are_exact(run):
    tree, rows = grown(1, "cart", "learned")
    rows = storable(rows, run)
    assert run(tree, rows) == tree.predict(rows).tolist()
    assert run(tree, rows, output="probability", of=tree.classes[1]) == tree.predict_proba(rows)[:, 1].tolist()
    tree, rows = grown(2, "cart", "learned", "regression")
    rows = storable(rows, run)
    assert run(tree, rows) == tree.predict(rows).tolist()


@pytest.mark.parametrize("seed", range(3))
def test_python_spreads_fractional_rows_as_the_tree_does(engine, seed):
    in_python = engine("python")
    tree, rows = grown(seed, "id3", "fractional", costs=(((HOSTILE[0], HOSTILE[1]), 3), ((HOSTILE[2], HOSTILE[0]), 2)))
    assert in_python(tree, rows) == tree.predict(rows).tolist()
    assert in_python(tree, rows, output="leaf") == tree.apply(rows).tolist()
    found = in_python(tree, rows, output="probability", of=tree.classes[2])
    assert found == pytest.approx(tree.predict_proba(rows)[:, 2], rel=1e-14)
    tree, rows = grown(seed, "cart", "fractional", "regression")
    assert in_python(tree, rows) == pytest.approx(tree.predict(rows), abs=1e-14)


@pytest.mark.parametrize("name", ["tree.sql", "tree.onnx"])
def test_fractional_rows_are_refused_with_a_policy_to_use(name, tmp_path):
    tree = dt.Builder.c45().build(dt.datasets.weather(), target="play")
    with pytest.raises(dt.ModelFileError, match=r"fractional.*missing='learned'"):
        tree.save(tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_a_row_that_the_tree_refuses_gets_no_answer(run):
    tree = Tree.assemble(Decision(Split("x", [1]), [Leaf("a"), Leaf("b")], missing="refuse"))
    rows = [{"x": 0.0}, {"x": 2.0}, {"x": None}, {"x": math.nan}]
    assert run(tree, rows[:2]) == ["a", "b"]
    if run.name in ("python", "onnx"):
        with pytest.raises(Exception, match=r"'x' is missing|out of (data bounds|range)"):
            run(tree, rows)
    else:
        assert run(tree, rows) == ["a", "b", None, None]


def test_a_tree_3000_levels_deep_runs(run):
    root = Leaf(0)
    for cut in range(3000):
        root = Decision(Split("x", [cut], missing=1), [root, Leaf(cut + 1)])
    rows = [{"x": x} for x in (-1.0, 0.5, 1500.0, 2999.5, None)]
    assert run(Tree.assemble(root), rows) == [0, 1, 1500, 3000, 3000]


def test_names_and_labels_stay_text(run):
    root = Leaf("end")
    for name in [*(f"{text}!" for text in HOSTILE), "label", "_n0", "__c1", "select", "a`b"]:
        root = Decision(Split(name, categories={name: 0}, otherwise=1), [Leaf(name), root])
    tree = Tree.assemble(root)
    rows = [{name: name if name == chosen else "other" for name in tree.feature_names} for chosen in tree.feature_names]
    assert run(tree, rows) == list(tree.feature_names)


@pytest.mark.parametrize("labels", [(False, True), (-3, 2**62), (0.1, math.inf)])
def test_labels_keep_their_value(run, labels):
    if run.name == "mysql" and math.inf in labels:
        labels = (0.1, sys.float_info.max)
    tree = Tree.assemble(Decision(Split("x", [0]), map(Leaf, labels)), task="classification")
    assert run(tree, [{"x": 0}, {"x": 1}]) == list(labels)


def test_a_lone_leaf_answers_every_row(run):
    assert run(dt.Builder.id3().build({"x": [1, 2], "y": ["a", "a"]}), [{"x": 5}, {"x": None}]) == ["a", "a"]


def test_categories_of_mixed_types_are_matched(run):
    tree = Tree.assemble(Decision(Split("x", categories={1: 0, "one": 1}, otherwise=2), map(Leaf, "abc")))
    assert run(tree, [{"x": "1"}, {"x": "one"}, {"x": "2"}]) == ["a", "b", "c"]


@pytest.mark.parametrize("name", ["duckdb", "duckdb-plain", "postgresql", "mysql", "python", "onnx"])
def test_durations_are_cut_to_the_microsecond(engine, name):
    hour = datetime.timedelta(hours=1)
    tree = Tree.assemble(Decision(Split("x", [-hour, 30 * hour], missing=0), map(Leaf, "abc")))
    spans = [-hour, -hour + MICROSECOND, 30 * hour, 30 * hour + MICROSECOND, None]
    assert engine(name)(tree, [{"x": span} for span in spans]) == list("abbca")


def test_several_outputs_are_given_together_or_by_name(engine):
    tree = Tree.assemble(Decision(Split("x", [0]), [Leaf((1.0, 2.0)), Leaf((3.0, 4.0))]), target=["u", "v"])
    assert engine("python")(tree, [{"x": 1}]) == [(3, 4)]
    assert engine("onnx")(tree, [{"x": 1}]) == [[3, 4]]
    assert engine("sqlite")(tree, [{"x": 1}], of="v") == [4]
    with pytest.raises(dt.ModelFileError, match="of="):
        Sql().dumps(tree)


def test_an_empty_string_as_a_category_needs_another_mark_for_gaps_in_onnx(engine):
    tree = Tree.assemble(Decision(Split("x", categories={"": 0}, missing=1), map(Leaf, "ab")))
    with pytest.raises(dt.ModelFileError, match="missing_text"):
        Onnx().dumps(tree)
    assert engine("onnx")(tree, [{"x": ""}, {"x": None}], missing_text="?") == ["a", "b"]


def test_the_module_runs_with_only_the_standard_library(tmp_path):
    dt.Builder.id3().build(dt.datasets.weather(), target="play").save(tmp_path / "weather.py")
    script = "import weather; print(weather.predict({'outlook': 'rainy', 'humidity': None, 'windy': True}))"
    done = subprocess.run([sys.executable, "-S", "-E", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("no\n", "")


def test_the_module_reads_values_as_the_tree_does(engine):
    import pandas as pd

    in_python = engine("python")
    tree, rows = grown(3, "cart", "surrogate")
    odd = {
        "number": ["0.25", np.float32(0.3), 1, pd.NA, np.nan],
        "code": [3.0, "4", np.int8(70)],
        "text": ["o'neil.", " 날씨", "?"],
        "flag": ["TRUE", np.False_, 1],
        "day": ["2024-02-02", pd.Timestamp("2024-02-02 23:59"), pd.NaT, np.datetime64("2024-02-03")],
        "time": ["2024-01-01T14:00+02:00", np.datetime64("2024-01-01T12:00:01", "ns"), datetime.date(2024, 1, 2)],
    }
    rows = [row | other for row, other in zip(rows, draw_rows(np.random.default_rng(0), odd, 400, 0), strict=True)]
    assert in_python(tree, rows, output="leaf") == [tree.apply(row) for row in rows]
    with pytest.raises(ValueError, match="no column"):
        in_python(tree, [{}])
    with pytest.raises(ValueError, match="'number' held numbers"):
        in_python(tree, [rows[0] | {"number": "many"}])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"output": "leaves"}, "output must be"),
        ({"output": "probability"}, "one of 'a', 'b'"),
        ({"output": "probability", "of": "c"}, "one of 'a', 'b'"),
        ({"of": "a"}, "output='probability'"),
        ({"ouput": "leaf"}, "no option 'ouput'"),
    ],
)
def test_wrong_options_are_named(options, message):
    with pytest.raises(dt.ModelFileError, match=message):
        Sql().dumps(Tree.assemble(Decision(Split("x", [0]), map(Leaf, "ab"))), **options)


def test_exports_do_not_load(tmp_path):
    Tree.assemble(Leaf("a")).save(tmp_path / "tree.py")
    with pytest.raises(dt.ModelFileError, match="only exports"):
        dt.load(tmp_path / "tree.py")
