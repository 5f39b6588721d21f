"""Dask frames, on a real cluster of two worker processes."""

import datetime
import decimal
import mmap
import os
import sys
import time
import types

import dask
import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from dtframework_dask import folders, memory, survey

import dtframework as dt
from dtframework import cli
from dtframework.data import backends, partitioned
from dtframework.sources import chunks

pytestmark = pytest.mark.xdist_group("dask")  # One process runs them all, on one cluster.


@pytest.fixture(scope="module")
def client():
    quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}, "silence_logs": 50}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", **quiet) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def mixed(rows=400):
    random = np.random.default_rng(0)
    x, kind = random.normal(size=rows), random.choice(["a", "b", "c", "NA", None], rows)
    kind[-30:] = "late"
    frame = pd.DataFrame(
        {
            "x": np.where(random.random(rows) < 0.1, np.nan, x),
            "kind": kind,
            "size": pd.Categorical(random.choice(["S", "M", "L"], rows), ["S", "M", "L", "XL"], ordered=True),
            "day": np.datetime64("2024-01-01", "s") + random.integers(50, size=rows) * 86400,
            "flag": random.random(rows) < 0.5,
            "w": random.integers(3, size=rows),
        }
    )
    return frame.assign(y=np.where(x + (kind == "a") + random.normal(size=rows) > 0.5, "yes", "no"))


FRAME = mixed()
STUMP = dt.Builder.id3(max_depth=1)


def split(frame, count=4):
    return dd.from_pandas(frame, npartitions=count)


def of_parts(*parts):
    return dd.from_map(lambda at: parts[at], range(len(parts)), meta=parts[0].iloc[:0], enforce_metadata=False)


def is_empty_soon(client):
    for _ in range(100):
        if not any(client.has_what().values()):
            return True
        time.sleep(0.05)
    return False


@pytest.mark.parametrize(
    ("builder", "options"),
    [
        (dt.Builder.id3(max_depth=3), {"frequency": "w", "categorical": "day"}),
        (dt.Builder.cart(max_depth=2, pruner=None, monotone={"x": 1}), {"sample_weight": "w", "ignore": "flag"}),
        (dt.Builder.c45(max_depth=2), {}),
        (dt.Builder.id3(criterion="poisson:exposure=e,as_feature=true", max_depth=2), {"target": "w"}),
        (dt.Builder(max_depth=2, pruner="validated:folds=2"), {"groups": "kind2", "time": "day"}),
    ],
    ids=["id3", "cart", "c45", "exposure", "groups and time"],
)
def test_the_tree_is_the_one_in_memory_and_nothing_is_left(client, builder, options):
    frame = FRAME.assign(kind2=[f"g{row * 7 % 23}" for row in range(len(FRAME))], e=FRAME["w"] + 0.5)
    tree, expected = (builder.build(data, **{"target": "y"} | options) for data in (split(frame), frame))
    assert (tree, tree.schema) == (expected, expected.schema)
    assert tree.depth
    assert is_empty_soon(client)


def test_the_default_deals_the_same_folds_across_workers(client, monkeypatch):
    monkeypatch.setattr(partitioned, "_BLOCK", 100)
    frame, builder = pd.concat([FRAME, FRAME[:150]], ignore_index=True), dt.Builder(max_depth=2)
    tree, expected = builder.build(split(frame, 3)), builder.build(frame)
    assert (tree, tree.recipe) == (expected, expected.recipe)


def test_types_and_categories_are_agreed_across_odd_partitions(client):
    def part(rows, **columns):
        return pd.DataFrame({name: pd.Series(values) for name, values in columns.items()}, range(rows))

    midnight, noon = datetime.datetime(2024, 1, 1), datetime.datetime(2024, 1, 1, 12)
    parts = [
        part(2, n=[1, 2], t=[midnight] * 2, c=pd.Categorical([7, 8]), b=[True, False], none=[None] * 2, y=[1, 2]),
        part(0, n=[], t=[], c=[], b=[], none=[], y=[]),
        part(2, n=[None] * 2, t=[None] * 2, c=[None] * 2, b=[None] * 2, none=[None] * 2, y=[3, 4]),
        part(2, n=[0.5, 3], t=[midnight, noon], c=pd.Categorical([5, 7]), b=[True, None], none=[None] * 2, y=[5, 0.5]),
    ]
    whole = {name: [value for one in parts for value in one[name]] for name in parts[0]}
    builder = dt.Builder.id3()
    with dask.config.set({"dataframe.convert-string": False}):
        tree = builder.build(of_parts(*parts))
    expected = builder.build(whole, categorical="c")
    assert (tree, tree.schema) == (expected, expected.schema)
    assert [feature.kind for feature in tree.schema.features] == [
        "number",
        "timestamp",
        "category",
        "boolean",
        "number",
    ]


def test_a_criterion_from_a_notebook_reads_a_side_column_by_interval(client, monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", notebook := types.ModuleType("__main__"))
    monkeypatch.setattr(chunks, "FEW_VALUES", 0)
    source = """
import attrs, numpy as np, dtframework as dt
@attrs.frozen
class Net(dt.criteria.Variance):
    centred, side_columns = False, ("w",)
    def prepare(self, data):
        assert (data.side["w"] >= 0).all()
        return self
    def statistics(self, rows):
        net = rows.target - rows.side["w"]
        return np.column_stack([np.ones(len(net)), net, net**2])
    def loss(self, sums, value):
        return sums[:, 2] - value[:, 0] * (2 * sums[:, 1] - value[:, 0] * sums[:, 0])
"""
    exec(source, vars(notebook))
    builder, frame = dt.Builder.id3(criterion=notebook.Net(), max_depth=2), split(FRAME)
    tree = builder.build(frame, frame["x"].fillna(0).rename("z") * 2)
    assert tree == builder.build(FRAME, FRAME["x"].fillna(0).rename("z") * 2)


def test_errors_name_their_cause_and_free_the_memory(client):
    class Broken(dt.criteria.Gini):
        def statistics(self, rows):
            if os.getpid() != own:
                raise KeyError("oops")
            return super().statistics(rows)

    def unreadable(part):
        return part if 0 in part.index else 1 / 0

    def interrupt(done):
        raise KeyboardInterrupt

    own, frame = os.getpid(), split(FRAME, 2)
    with pytest.raises(dt.StrategyError, match=r"Broken.*KeyError: 'oops'"):
        dt.Builder.id3(criterion=Broken()).build(frame)
    with pytest.raises(dt.DataError, match="Partition 1 of the frame could not be computed: ZeroDivisionError"):
        STUMP.build(frame.map_partitions(unreadable, meta=frame))
    with pytest.raises(dt.DataError, match="Partition 1 of the frame: The target 'y' is missing in 1 row"):
        STUMP.build(split(FRAME.assign(y=[*FRAME["y"][:-1], None]), 2))
    with pytest.raises(dt.DataError, match="The target is named 'x', as another column"):
        STUMP.build(frame, frame["x"] > 0)
    with pytest.raises(KeyboardInterrupt) as _kept:  # A notebook keeps the traceback too.
        STUMP.build(frame, progress=interrupt)
    assert is_empty_soon(client)


def test_predictions_are_lazy_and_scores_add_up(client):
    tree, frame = dt.Builder.id3(max_depth=3).build(FRAME), split(FRAME)
    lazy = tree.predict(frame), tree.predict_proba(frame), tree.apply(frame)
    assert all(one.npartitions == 4 for one in lazy)
    labels, shares, nodes = client.gather(client.compute(lazy))
    assert (labels.tolist(), nodes.tolist()) == (tree.predict(FRAME).tolist(), tree.apply(FRAME).tolist())
    pd.testing.assert_frame_equal(shares, pd.DataFrame(tree.predict_proba(FRAME), columns=["no", "yes"]))
    assert tree.evaluate(frame, frequency="w") == pytest.approx(dict(tree.evaluate(FRAME, frequency="w")))
    for columns in (list(FRAME), list(FRAME)[:-1]):
        assert str(tree.node_table(frame[columns])) == str(tree.node_table(FRAME[columns]))
    with pytest.raises(dt.DataError, match="no column 'x'"):
        tree.predict(frame.drop(columns="x"))


def test_the_command_line_fits_a_folder(client, tmp_path, capsys):
    frame = FRAME.assign(y=[None, *FRAME["y"][1:]])
    for at in range(2):
        frame[at::2].to_parquet(tmp_path / f"{at}.parquet", index=False)
    options = ["fit", str(tmp_path), "--preset", "id3", "--max-depth", "2", "--ignore", "w,flag"]
    assert cli.main(options) == 0
    expected = capsys.readouterr().out
    assert cli.main([*options, "--scheduler", client.scheduler.address]) == 0
    printed = capsys.readouterr()
    assert printed.out == expected
    assert "Dropped 1 row" in printed.err


def test_the_command_line_finds_the_rows_and_columns_that_it_does_in_memory(client, tmp_path, capsys):
    frame = FRAME.assign(day=FRAME["day"].dt.date, x=[decimal.Decimal(f"{x:.1f}") for x in FRAME["x"].fillna(0)])
    first, second = frame[:200].drop(columns="size"), frame[200:].assign(flag=[None, *frame["flag"][201:]])
    for folder, name, part in (("a=1", "0.parquet", first), ("a=__HIVE_DEFAULT_PARTITION__", "000_0", second)):
        (tmp_path / folder).mkdir()
        part.set_index(["w", "kind"]).to_parquet(tmp_path / folder / name)
    options = ["fit", str(tmp_path), "--target", "y", "--preset", "id3", "--max-depth", "2"]
    assert cli.main(options) == 0
    expected = capsys.readouterr()
    assert cli.main([*options, "--scheduler", client.scheduler.address]) == 0
    assert capsys.readouterr() == (expected.out, "Reading 2 partitions\n" + expected.err)


def test_weights_may_be_decimals(client):
    halves = pd.array([decimal.Decimal(int(w)) / 2 for w in FRAME["w"]], pd.ArrowDtype(pa.decimal128(2, 1)))
    tree = STUMP.build(split(FRAME.assign(w=halves)), sample_weight="w")
    assert tree == STUMP.build(FRAME.assign(w=FRAME["w"] / 2), sample_weight="w")


def test_a_large_file_is_read_in_runs_of_row_groups(client, tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "_PARTITION_BYTES", 1)
    FRAME.to_parquet(tmp_path / "all.parquet", row_group_size=150)
    frame = folders.read_folder(str(tmp_path))
    assert (frame.npartitions, frame["w"].compute().tolist()) == (3, FRAME["w"].tolist())


def test_predicted_text_keeps_the_index_and_can_be_written(client, tmp_path):
    frame, tree = FRAME.set_axis(FRAME.index * 3 + 1), STUMP.build(FRAME)
    tree.predict(split(frame, 2)).to_frame().to_parquet(tmp_path)
    assert pd.read_parquet(tmp_path)["y"].to_dict() == dict(zip(frame.index, tree.predict(frame), strict=True))


def test_a_column_with_too_many_distinct_values_is_not_brought_to_the_client(monkeypatch):
    monkeypatch.setattr(survey, "MOST_GATHERED", 10)
    ids, asked = pd.DataFrame({"id": list("abcdefghijk")}), survey.Survey((), ())
    halves = [asked.of(ids[:6]), asked.of(ids[6:])]
    with pytest.raises(dt.DataError, match="'id' has over 10 distinct values"):
        asked.add(halves)


def test_a_criterion_that_needs_the_rows_is_refused_before_any_is_read():
    unreadable = split(FRAME).map_partitions(lambda part: 1 / 0, meta=FRAME[:0])
    with pytest.raises(dt.StrategyError, match=r"AbsoluteError.*partitions"):
        dt.Builder(criterion="absolute_error").build(unreadable, "x")


def test_other_calls_refuse_rather_than_collect():
    frame, tree = split(FRAME), STUMP.build(FRAME)
    for call in (tree.refit, STUMP.dataset, STUMP.rank_splits, lambda data: STUMP.build(FRAME, data["y"])):
        with pytest.raises(dt.DataError, match=r"needs its data in memory, so pass data\.compute"):
            call(frame)


def test_without_the_plugin_a_frame_is_refused_with_the_install_command(monkeypatch):
    monkeypatch.setattr("importlib.metadata.entry_points", lambda **_: [])
    monkeypatch.setattr(backends, "backend", backends.backend.__wrapped__)
    with pytest.raises(dt.DataError, match="pip install dtframework-dask"):
        STUMP.build(split(FRAME))


def test_a_filling_worker_keeps_the_values_and_codes_in_files(client):
    def in_file():
        memory._FULL = memory._WORTH_A_FILE = 1e-9

    client.run(in_file)
    with STUMP.encoded(frame := split(FRAME), frame["y"]) as data:
        assert all(data.parts.collect(lambda part: isinstance(part.values.base, mmap.mmap)))
        assert dt.Builder.id3(max_depth=2).build(data) == dt.Builder.id3(max_depth=2).build(FRAME)
        assert all(data.parts.collect(lambda part: isinstance(part.encoded.codes(None).codes.base, mmap.mmap)))


def test_a_killed_worker_changes_nothing(client):
    def kill_one(done):
        if done > 0 and not killed:
            worker, pid = min(client.run(os.getpid).items())
            os.kill(pid, 9)
            killed.append(worker)

    builder, killed = dt.Builder.id3(max_depth=4), []
    assert builder.build(split(FRAME), progress=kill_one) == builder.build(FRAME)
    assert killed[0] not in client.nthreads()
