import datetime
import json
import os
import pickle
import re
import stat
import zoneinfo
from pathlib import Path

import joblib
import pytest

import dtframework as dt
from dtframework import ModelFileError, registry
from dtframework.storage import files

FIXTURES = Path(__file__).parent / "fixtures" / "v1"
EXPECTED = json.loads((FIXTURES.parent / "v1-predictions.json").read_text(encoding="utf-8"))


def weather(**keywords):
    return dt.Builder.id3(**keywords).build(dt.datasets.weather(), target="play")


class Trap:
    """Unpickling it creates a folder."""

    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize("name", ["t.json", "t.JSON", "t", "t.model", "t.v1.2"])
def test_json_is_the_default(tmp_path, name):
    weather().save(tmp_path / name)
    assert json.loads((tmp_path / name).read_bytes())["version"] == 2
    assert dt.load(str(tmp_path / name)) == weather()


def test_a_named_format_beats_the_suffix_and_the_suffix_beats_the_builder(tmp_path):
    tree = weather(serializer="pickle")
    tree.save(tmp_path / "a.json", format="dict")
    tree.save(tmp_path / "b.json")
    tree.save(tmp_path / "c.pkl")
    assert list(json.loads((tmp_path / "a.json").read_bytes())) == ["outlook"]
    assert dt.load(tmp_path / "b.json") == pickle.loads((tmp_path / "c.pkl").read_bytes()) == tree


@pytest.mark.parametrize(
    ("name", "message"),
    [("t.josn", r"Did you mean \.json"), ("t.htm", r"Did you mean \.html"), ("t.pkl", "pickle"), ("t.jpg", "png")],
)
def test_a_suffix_that_promises_another_format_does_not_get_json(tmp_path, name, message):
    with pytest.raises(ModelFileError, match=message):
        weather().save(tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_an_export_without_its_plugin_names_the_plugin(tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "names", lambda base: ["json"])
    with pytest.raises(ModelFileError, match="Install dtframework-export"):
        weather(serializer="json").save(tmp_path / "t.sql")


@pytest.mark.parametrize("name", ["t.pickle", "t.PICKLE", "t.pkl", "t.json", "t"])
def test_a_pickle_is_not_loaded_for_its_suffix_or_content(tmp_path, name):
    (tmp_path / name).write_bytes(pickle.dumps(Trap(tmp_path / "ran")))
    with pytest.raises(ModelFileError, match="format='pickle'"):
        dt.load(tmp_path / name)
    assert not (tmp_path / "ran").exists()
    with pytest.raises(ModelFileError, match="not a tree"):
        dt.load(tmp_path / name, format="pickle")
    assert (tmp_path / "ran").exists()


def test_a_pickle_loads_by_name(tmp_path):
    weather().save(tmp_path / "t.pickle", protocol=2)
    assert (tmp_path / "t.pickle").read_bytes()[1] == 2
    assert dt.load(tmp_path / "t.pickle", format="pickle") == weather()
    with pytest.raises(ModelFileError, match="not a whole pickle"):
        dt.serializers.Pickle().loads((tmp_path / "t.pickle").read_bytes()[:-9])


def test_the_recipe_in_a_file_never_chooses_a_serializer(tmp_path):
    tree = weather(serializer="pickle")
    tree.save(tmp_path / "t.json")
    loaded = dt.load(tmp_path / "t.json")
    assert loaded.recipe == tree.recipe
    for derived in (loaded, loaded.collapse(0), pickle.loads(pickle.dumps(loaded))):
        derived.save(tmp_path / "again")
        assert (tmp_path / "again").read_bytes().startswith(b"{")


def test_a_tree_loads_and_predicts_without_the_strategies_that_grew_it(tmp_path):
    weather().save(path := tmp_path / "t.json")
    path.write_bytes(path.read_bytes().replace(b'"strategy": "', b'"strategy": "absent_'))
    assert dt.load(path).recipe["criterion"]["strategy"].startswith("absent")
    assert dt.load(path).predict(dt.datasets.weather()).tolist().count("yes") == 9
    with pytest.raises(dt.StrategyError, match="needs the strategy 'absent_entropy'"):
        dt.load(path).refit(dt.datasets.weather())


@pytest.mark.parametrize("preset", ["default", "id3", "cart", "chaid", "ctree"])
@pytest.mark.parametrize("target", [list("aabb"), [0.5, 0.5, 1.5, 1.5]])
def test_a_presets_recipe_names_each_strategy_as_it_is_registered(preset, target):
    recipe = dt.Builder.preset(preset).build({"x": [1, 2, 3, 4] * 10}, target * 10).recipe
    named = re.findall(r'"strategy": "(.*?)", "kind": "(.*?)"', json.dumps(recipe))
    assert len(named) >= 4
    assert [name for name, kind in named if name not in registry.names(registry.interface(kind))] == []


def test_a_pickle_holds_the_versioned_form_and_labels_of_any_type(monkeypatch):
    labels = [frozenset("a"), datetime.datetime(2024, 7, 1, tzinfo=zoneinfo.ZoneInfo("UTC"))]
    root = dt.Decision(dt.Split("x", categories={labels[0]: 0, labels[1]: 1}), map(dt.Leaf, labels))
    tree = dt.Tree.assemble(root, dt.Schema([dt.Feature("x", "category", labels)], "classification", classes=labels))
    loaded = pickle.loads(pickle.dumps(tree))
    assert loaded == tree
    assert repr(loaded.schema) == repr(tree.schema)
    monkeypatch.setattr("dtframework.storage.pickling.VERSION", 9)
    with pytest.raises(ModelFileError, match=r"version is 9.*Upgrade"):
        pickle.loads(pickle.dumps(tree))


def test_the_limits_of_files_do_not_keep_a_tree_from_another_process(monkeypatch, tmp_path):
    tree = weather()
    monkeypatch.setattr("dtframework.nodes.checks.MAX_NODES", 2)
    assert pickle.loads(pickle.dumps(tree)) == tree
    with pytest.raises(ModelFileError, match="1 to 2 nodes"):
        tree.save(tmp_path / "t.pickle")


def test_a_tree_that_joblib_maps_from_disk_works(tmp_path):
    joblib.dump(tree := weather(), tmp_path / "t.joblib")
    loaded, data = joblib.load(tmp_path / "t.joblib", mmap_mode="r"), dt.datasets.weather()
    assert loaded.predict(data).tolist() == tree.predict(data).tolist()
    assert (str(loaded), loaded.collapse(1)) == (str(tree), tree.collapse(1))


@pytest.mark.parametrize("preset", ["default", "id3", "c45", "cart", "chaid", "ctree"])
def test_a_pickled_estimator_names_no_module_that_is_free_to_move(preset):
    from dtframework.sklearn import TreeClassifier

    data = {"x": [1, 2, 3, 4] * 10}
    estimator = TreeClassifier(preset, criterion=dt.criteria.Gini()).fit(data, list("aabb") * 10)
    named = set(re.findall(rb"dtframework\.[\w.]+", pickle.dumps(estimator, protocol=2)))
    assert named == {b"dtframework.sklearn.estimators", b"dtframework.tree", b"dtframework.registry.strategies"}
    loaded = pickle.loads(pickle.dumps(estimator))
    assert (loaded.tree_, loaded.tree_.recipe) == (estimator.tree_, estimator.tree_.recipe)
    assert loaded.get_params() == estimator.get_params()


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch, failure):
    def fail(descriptor):
        raise failure

    (path := tmp_path / "t.json").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises((ModelFileError, KeyboardInterrupt)):
        weather().save(path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == b"old"


@pytest.mark.skipif(os.name != "posix", reason="needs links, modes and pipes")
def test_saving_keeps_links_permissions_and_pipes(tmp_path):
    real, link, pipe = (tmp_path / name for name in ("real.json", "link.json", "pipe.json"))
    real.touch(0o600)
    link.symlink_to(real)
    weather().save(link)
    assert link.is_symlink()
    assert dt.load(real) == weather()
    assert stat.S_IMODE(real.stat().st_mode) == 0o600
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        weather().save(pipe)
        assert reader.read() == real.read_bytes()


def test_errors_name_the_file(tmp_path):
    with pytest.raises(ModelFileError, match=r"absent\.json.*No such file"):
        dt.load(tmp_path / "absent.json")
    with pytest.raises(ModelFileError, match=r"t\.json.*No such file"):
        weather().save(tmp_path / "absent" / "t.json")
    with pytest.raises(ModelFileError, match=r"t\.json.*no option 'indent'"):
        weather().save(tmp_path / "t.json", indent=2)


def test_a_file_past_the_limit_is_neither_loaded_nor_saved(tmp_path, monkeypatch):
    weather().save(tmp_path / "t.json")
    monkeypatch.setattr(files, "MAX_BYTES", 100)
    with pytest.raises(ModelFileError, match="limited to 100 bytes"):
        dt.load(tmp_path / "t.json")
    with pytest.raises(ModelFileError, match="limited to 100 bytes"):
        weather().save(tmp_path / "t.json")


@pytest.mark.parametrize("name", EXPECTED)
def test_version_1_files_load_and_predict_as_when_they_were_saved(name):
    import jsonschema

    jsonschema.validate(json.loads((FIXTURES / name).read_bytes()), dt.serializers.Json.schema())
    tree = dt.load(FIXTURES / name)
    for case in EXPECTED[name]:
        row = case["row"]
        assert tree.apply(row) == case["node"]
        assert (tree.predict_proba(row) if tree.classes else tree.predict(row)) == pytest.approx(case["value"])
        assert not tree.classes or repr(tree.predict(row)) == case["label"]
    assert str(tree)
