"""Whatever a release saved loads whole in every later one."""

import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

import dtframework as dt
from dtframework import registry
from dtframework.registry import migration
from dtframework.serializers import Json
from tests.fixtures.make import answers, made_up

ARCHIVES = {path.stem: zipfile.Path(path) for path in sorted((Path(__file__).parent / "fixtures").glob("*.zip"))}
X, Y = made_up()


def target_of(tree, name):
    special = {
        "pickle-only": [frozenset([label]) for label in Y["label"].tolist()],
        "assembled": np.where(Y["label"] == "mid", "low", Y["label"]),
        "targets": np.column_stack([Y["amount"], Y["visits"]]),
        "poisson": Y["visits"],
        "survival": Y["visits"] + 1.0,
    }
    return special.get(name, Y["label" if tree.classes else "amount"])


def each(*folders):
    files = [(name, file) for name, top in ARCHIVES.items() for at in folders for file in (top / at).iterdir()]
    return pytest.mark.parametrize(
        ("archive", "file"), [pytest.param(ARCHIVES[name], file, id=f"{name}/{file.at}") for name, file in files]
    )


def assert_answers_as_when_saved(model, archive, name):
    found, expected = answers(model, X), json.loads((archive / "expected.json").read_bytes())[name]
    assert (found["nodes"], found["labels"]) == (expected["nodes"], expected["labels"])
    assert found["values"] == [pytest.approx(value, rel=1e-12) for value in expected["values"]]


def assert_is_its_json_twin(tree, archive, name):
    if (twin := archive / f"json/{name}.json").exists():
        assert Json().dumps(tree) == Json().dumps(Json().loads(twin.read_bytes()))


@each("fresh", "used")
def test_a_pickled_tree_loads_whole(archive, file, tmp_path):
    (path := tmp_path / file.name).write_bytes(file.read_bytes())
    tree = pickle.loads(file.read_bytes())
    assert tree == dt.load(path, format="pickle") == pickle.loads(pickle.dumps(tree))
    assert_answers_as_when_saved(tree, archive, file.stem)
    assert_is_its_json_twin(tree, archive, file.stem)
    assert str(tree)


@each("json")
def test_a_json_file_predicts_as_when_it_was_saved(archive, file):
    assert_answers_as_when_saved(Json().loads(file.read_bytes()), archive, file.stem)


@each("json", "fresh")
def test_a_loaded_tree_has_names_in_its_recipe_and_can_be_refitted_and_pruned(archive, file):
    tree = Json().loads(file.read_bytes()) if file.suffix == ".json" else pickle.loads(file.read_bytes())
    assert "dtframework" not in json.dumps(tree.recipe)
    assert pickle.dumps(tree).count(b"dtframework") == 1  # The function that loads it.
    registry.restore(tree.recipe)
    data, target = X.assign(treatment=Y["flag"], event=Y["flag"]), target_of(tree, file.stem)
    refitted = tree.refit(data, target)
    assert refitted.apply(X).tolist() == tree.apply(X).tolist()
    assert refitted.root.rows == pytest.approx(len(X))
    assert dt.pruning.ReducedError().prune(tree, data, target).n_leaves <= tree.n_leaves
    assert dt.pruning.CostComplexity(cp=1).prune(tree).n_leaves <= 1 + tree.root.forced


def test_a_class_that_has_moved_and_gained_a_field_is_found_through_the_table(monkeypatch):
    old, new = "dtframework.gone.limits:Depth", dt.pruning.Pessimistic
    monkeypatch.setitem(migration.MOVED, old, "dtframework.pruning:Pessimistic")
    migration.redirect_pickles()
    state = pickle.dumps({"confidence": 0.125, "dropped": 1}, protocol=0).removesuffix(b".")
    assert pickle.loads(b"cdtframework.gone.limits\nDepth\n)\x81" + state + b"b.") == new(0.125)
    assert registry.restore({"strategy": old, "parameters": {"confidence": 0.125, "dropped": 1}}) == new(0.125)


@each("estimators")
def test_a_pickled_estimator_predicts_and_can_be_fitted_again(archive, file):
    estimator = pickle.loads(file.read_bytes())
    assert_answers_as_when_saved(estimator, archive, file.stem)
    assert_is_its_json_twin(estimator.tree_, archive, file.stem)
    assert estimator.get_params()["max_depth"] == 3
    assert type(estimator).__name__ in repr(estimator)
    target = Y["label" if estimator.tree_.classes else "amount"]
    assert clone(estimator).fit(X, target).score(X, target) > 0.6


@pytest.mark.parametrize("name", ARCHIVES)
def test_pickled_builders_still_build(name):
    for builder in pickle.loads((ARCHIVES[name] / "builders.pickle").read_bytes()).values():
        assert repr(builder).startswith("Builder(")
        assert builder.build(X, Y["label"]).evaluate(X, Y["label"])["accuracy"] > 0.6


@pytest.mark.parametrize("name", ARCHIVES)
def test_pickled_strategies_have_every_parameter(name):
    for (group, _), strategy in pickle.loads((ARCHIVES[name] / "strategies.pickle").read_bytes()).items():
        assert isinstance(strategy, registry.interface(group))
        assert registry.restore(registry.describe(strategy)) == strategy
