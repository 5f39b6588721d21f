import json
import shutil
import subprocess
from xml.etree import ElementTree

import networkx as nx
import pytest

import dtframework as dt
from tests.views.trees import AWKWARD, awkward, grown, vegetation, weather

STARTS = {
    "png": b"\x89PNG",
    "svg": b"<?xml",
    "pdf": b"%PDF",
    "html": b"<!DOCTYPE",
    "dot": b"digraph",
    "txt": b"Classif",
}


@pytest.mark.parametrize("suffix", STARTS)
def test_the_suffix_picks_a_picture_which_is_the_same_each_time_and_does_not_load(tmp_path, suffix):
    first, second = tmp_path / f"a.{suffix}", tmp_path / f"b.{suffix}"
    for path in (first, second):
        vegetation().save(path)
    assert first.read_bytes().startswith(STARTS[suffix])
    assert first.read_bytes() == second.read_bytes()
    with pytest.raises(dt.ModelFileError):
        dt.load(first)


@pytest.mark.parametrize("make", [awkward, lambda: grown(0, "surrogate", True, True)])
def test_graphml_reads_back_as_the_same_graph(tmp_path, make):
    tree = make()
    tree.save(tmp_path / "t.graphml")
    read, graph = nx.read_graphml(tmp_path / "t.graphml", node_type=int), tree.to_networkx()
    assert dict(read.nodes(data="label")) == dict(graph.nodes(data="label"))
    assert list(read.edges(data=True)) == list(graph.edges(data=True))


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_graphviz_draws_awkward_text_as_it_is(tmp_path):
    awkward().save(tmp_path / "t.dot")
    graph = json.loads(subprocess.run(["dot", "-Tjson", tmp_path / "t.dot"], capture_output=True, check=True).stdout)
    drawn = {part.get("text") for node in graph["objects"] for part in node["_ldraw_"]}
    assert {value for value in AWKWARD if value.isprintable()} <= drawn


def test_options_reach_the_view(tmp_path):
    weather().save(tmp_path / "t.dot", max_depth=1)
    assert (tmp_path / "t.dot").read_text("utf-8").count("->") == 3


def test_graphml_declares_each_key_once_and_for_the_element_that_uses_it(tmp_path):
    labels = [1, "<a>\x00\uffff\ud800"]
    dt.Tree.assemble(dt.Decision(dt.Split(labels[1], [0]), map(dt.Leaf, labels))).save(tmp_path / "t.graphml")
    root = ElementTree.parse(tmp_path / "t.graphml").getroot()
    keys = root.findall("{*}key")
    scope = {key.get("id"): key.get("for") for key in keys}
    assert len(scope) == len(keys)
    for kind in ("graph", "node", "edge"):
        assert {scope[data.get("key")] for data in root.findall(f".//{{*}}{kind}/{{*}}data")} == {kind}
