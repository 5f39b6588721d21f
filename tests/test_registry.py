"""Finding strategies by name, in scripts and in installed distributions."""

import dataclasses
import pickle
import sys

import attrs
import pytest

import dtframework as dt
from dtframework import registry

SOUND = '''
import attrs, dtframework as dt

@attrs.frozen
class Error(dt.ImpurityCriterion):
    """The share of mistakes.

    More."""
    def impurity(self, counts):
        return 1 - counts.max(axis=-1) / counts.sum(axis=-1)
'''


@attrs.frozen
class Tsallis(dt.ImpurityCriterion):
    q: float = 2.0
    note: object = None

    def impurity(self, counts):
        p = counts / counts.sum(axis=-1, keepdims=True)
        return (1 - (p**self.q).sum(axis=-1)) / (self.q - 1)


def forget_entry_points():
    registry.strategies._entry_points.cache_clear()
    registry.strategies.installed.cache_clear()


@pytest.fixture(autouse=True)
def install(tmp_path, monkeypatch):
    """Install a distribution of one module, with these criteria as entry points, for one test."""
    monkeypatch.setattr(registry.strategies, "_registered", {})
    monkeypatch.syspath_prepend(tmp_path)
    modules = []

    def install(name, source, **criteria):
        module = name.replace("-", "_")
        modules.append(module)
        (tmp_path / f"{module}.py").write_text(source)
        (info := tmp_path / f"{module}-1.0.dist-info").mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        lines = [f"{key} = {module}:{value}\n" for key, value in criteria.items()]
        (info / "entry_points.txt").write_text("[dtframework.criteria]\n" + "".join(lines))
        forget_entry_points()

    yield install
    for module in modules:
        sys.modules.pop(module, None)
    if modules:
        forget_entry_points()


def root(criterion):
    return dt.Builder.id3(criterion=criterion).build(dt.datasets.weather()).root.feature


def listed(name):
    return {plugin.origin: plugin for plugin in registry.plugins() if (plugin.kind, plugin.name) == ("criteria", name)}


def test_a_scripts_class_works_as_an_instance_a_class_or_by_a_name():
    dt.register("mine", Tsallis)
    assert root(Tsallis(1.5)) == root(Tsallis) == root("mine") == "outlook"
    assert list(listed("mine")) == [Tsallis.__module__]


def test_running_a_cell_again_replaces_the_class_but_an_installed_name_is_safe():
    dt.register("mine", Tsallis)
    dt.register("mine", dt.criteria.Gini)
    assert dt.Builder(criterion="mine").criterion == dt.criteria.Gini()
    with pytest.raises(dt.StrategyError, match="'gini' belongs to dtframework"):
        dt.register("gini", Tsallis)
    with pytest.raises(dt.StrategyError, match="not a subclass"):
        dt.register("other", dict)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("mine:q=1.5", Tsallis(1.5)),
        ("mine:3", Tsallis(3)),
        (" mine : q = -1e-3 , note = some words ", Tsallis(-0.001, "some words")),
        ("mine:note=false", Tsallis(note=False)),
        ("mine:note=__import__('os')", Tsallis(note="__import__('os')")),
    ],
)
def test_a_name_takes_parameters_which_are_never_run(text, expected):
    dt.register("mine", Tsallis)
    assert registry.resolve(text, dt.SplitCriterion) == expected


def test_a_wrong_parameter_lists_the_right_ones():
    dt.register("mine", Tsallis)
    with pytest.raises(dt.StrategyError, match=r"parameters: q, note.*'p'"):
        root("mine:p=2")


@pytest.mark.parametrize(("typed", "meant"), [("gino", "gini"), ("GINI", "gini"), ("gain-ratio", "gain_ratio")])
def test_a_mistyped_name_lists_the_near_ones(typed, meant):
    with pytest.raises(dt.StrategyError, match=f"Did you mean '{meant}'"):
        dt.Builder(criterion=typed)


@pytest.mark.parametrize("given", ["threshold", dt.stopping.MaxDepth(1), len])
def test_a_strategy_of_another_kind_is_refused(given):
    with pytest.raises(dt.StrategyError, match="SplitCriterion"):
        dt.Builder(criterion=given)


def test_a_plugin_is_listed_at_once_but_imported_at_first_use(install):
    install("acme-trees", SOUND, mistakes="Error")
    assert "mistakes" in registry.names(dt.SplitCriterion)
    assert root("gini") == "outlook"
    assert "acme_trees" not in sys.modules
    assert root("mistakes") == "outlook"
    assert listed("mistakes")["acme-trees"] == registry.Plugin(
        "mistakes", "criteria", "acme-trees", "The share of mistakes."
    )


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("import no_such_library", "ModuleNotFoundError"),
        ("def (", "SyntaxError"),
        ("raise SystemExit(1)", "SystemExit"),
        ("", "AttributeError"),
        ("class Error: pass", "not a subclass of SplitCriterion"),
        ("from dtframework.stopping import MaxDepth as Error", "not a subclass of SplitCriterion"),
    ],
)
def test_a_broken_plugin_is_reported_with_its_distribution_and_breaks_nothing_else(install, source, complaint):
    install("acme-broken", source, broken="Error")
    install("acme-trees", SOUND, mistakes="Error")
    with pytest.raises(dt.StrategyError, match=f"acme-broken.*{complaint}"):
        root("broken")
    assert complaint in listed("broken")["acme-broken"].error
    assert root("gini") == root("mistakes") == "outlook"


def test_two_plugins_with_one_name_are_both_named_and_neither_is_used(install):
    install("acme-one", SOUND, shared="Error", own="Error")
    install("acme-two", SOUND, shared="Error")
    with pytest.raises(dt.StrategyError, match=r"acme-(one|two) is a duplicate: acme-(two|one)"):
        root("shared")
    assert [plugin.error is not None for plugin in listed("shared").values()] == [True, True]
    assert root("own") == "outlook"


def test_a_plugin_cannot_take_a_built_ins_name(install):
    install("acme-trees", SOUND, gini="Error")
    assert dt.Builder(criterion="gini").criterion == dt.criteria.Gini()
    assert "duplicate" in listed("gini")["acme-trees"].error
    assert listed("gini")["dtframework"].error is None


def test_a_described_strategy_is_restored_but_names_nothing_to_import(install):
    rule = dt.stopping.MaxDepth(3) | dt.stopping.MinGain(-float("inf"))
    assert registry.restore(registry.describe(rule)) == rule
    install("acme-unlisted", SOUND)
    with pytest.raises(dt.StrategyError, match="Install or define it"):
        registry.restore({"strategy": "acme_unlisted:Error", "parameters": {}})
    assert "acme_unlisted" not in sys.modules


def test_a_recipe_has_registered_names_and_outlives_a_plugins_move(install):
    install("acme-trees", SOUND, mistakes="Error")
    tree = dt.Builder.id3(criterion="mistakes").build(dt.datasets.weather())
    named = {"strategy": "mistakes", "kind": "criteria", "parameters": {}}
    assert tree.recipe["criterion"] == named
    assert b"acme_trees" not in pickle.dumps(tree.objective().criterion)
    old = dt.Tree(tree.store, {"criterion": {"strategy": "acme_trees.gone:Error", "parameters": {}}})
    assert old.recipe["criterion"] == named
    assert old.refit(dt.datasets.weather()) == tree


def test_a_class_from_a_script_is_found_by_its_name_or_else_its_path():
    assert registry.describe(Tsallis())["strategy"] == f"{__name__}:Tsallis"
    dt.register("mine", Tsallis)
    described = registry.describe(Tsallis(3))
    assert described["strategy"] == "mine"
    assert registry.restore(described | {"class": "__main__:Elsewhere"}) == Tsallis(3)
    registry.strategies._registered.clear()
    assert registry.restore(described) == Tsallis(3)


class Plain(dt.ImpurityCriterion):
    def __init__(self, q=2.0):
        self._q, self.divisor = q, q - 1

    def impurity(self, counts):
        return (1 - ((counts / counts.sum(axis=-1, keepdims=True)) ** self._q).sum(axis=-1)) / self.divisor


@dataclasses.dataclass(frozen=True, slots=True)
class WithSlots(dt.StoppingRule):
    limit: int = 1


def test_a_class_without_attrs_is_shown_recorded_and_restored_by_its_arguments():
    assert repr(Plain(3)) == "Plain(q=3)"
    assert registry.restore(registry.describe(Plain(3))).divisor == 2
    assert registry.restore(registry.describe(WithSlots(4))) == WithSlots(4)
    tree = dt.Builder.id3(criterion=Plain(3)).build(dt.datasets.weather())
    assert dt.pruning.ReducedError().prune(tree, dt.datasets.weather()).n_leaves == tree.n_leaves


def test_a_nested_parameter_reaches_what_a_plain_class_derives_from_it():
    from dtframework.sklearn import TreeClassifier

    assert TreeClassifier(criterion=Plain()).set_params(criterion__q=5).criterion.divisor == 4
