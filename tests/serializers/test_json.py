import copy
import datetime
import functools
import json
import math
import zoneinfo

import attrs
import jsonschema
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dtframework as dt
from dtframework import Decision, Leaf, ModelFileError, Split, Tree
from dtframework.serializers import Json

seeded = functools.partial(settings, deadline=None, derandomize=True, database=None)
VALIDATOR = jsonschema.Draft202012Validator(Json.schema())


def table(seed, count=60):
    """Every kind of feature, with gaps."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "number": random.choice([-math.inf, -1e308, 1e-9, 3e-9, 0.1, 0.2, 7, math.inf], count),
            "text": random.choice(["O'Neil", 'a,"b"\n', "날씨", "Infinity", "3"], count),
            "flag": pd.array(random.random(count) < 0.5),
            "size": pd.Categorical.from_codes(random.integers(4, size=count), ["S", "M", "L", "XL"], ordered=True),
            "day": np.datetime64("1969-12-25") + random.integers(14, size=count),
            "time": np.datetime64("2024-01-01", "us") + random.integers(10**12, size=count),
            "span": random.integers(-9, 9, count).astype("m8[s]"),
        }
    )
    return frame.mask(random.random(frame.shape) < 0.15)


def grown(seed, preset, missing, task, max_depth=4):
    random = np.random.default_rng(seed + 1)
    target, keywords = random.normal(size=60), {}
    if task == "classification":
        target, keywords = random.choice(["a", "b", "c"], 60), {"class_weight": "balanced", "costs": {("a", "b"): 2.5}}
    builder = dt.Builder.preset(preset, missing=missing, stopping=[], pruner=None, max_depth=max_depth, **keywords)
    return builder.build(table(seed), target)


def bits(store):
    """Everything in a store, in a form that `==` compares exactly."""
    found = []
    for part in attrs.astuple(store, recurse=False):
        for item in part if hasattr(part, "_fields") else [part]:
            is_array = isinstance(item, np.ndarray)
            content = (item.tolist() if item.dtype == object else item.tobytes()) if is_array else repr(item)
            found.append((item.dtype, item.shape, content) if is_array else content)
    return found


@seeded(max_examples=40)
@given(
    st.integers(0, 2**31),
    st.sampled_from(["id3", "cart", "chaid"]),
    st.sampled_from(["learned", "fractional", "surrogate", "own_branch", "floating"]),
    st.sampled_from(["classification", "regression"]),
)
def test_a_saved_tree_loads_with_the_same_bits(seed, preset, missing, task):
    tree = grown(seed, preset, missing, task)
    loaded = Json().loads(Json().dumps(tree))
    assert loaded == tree
    assert bits(loaded.store) == bits(tree.store)
    assert loaded.recipe == tree.recipe


def test_the_file_is_strict_json_with_a_line_for_each_node():
    tree = Tree.assemble(Decision(Split("키", [-math.inf, 2.45], missing=0), map(Leaf, ["low", "mid", "high"])))
    text = Json().dumps(tree).decode()
    VALIDATOR.validate(json.loads(text, parse_constant=pytest.fail))
    nodes = [json.loads(line.rstrip(",")) for line in text.splitlines() if '"id"' in line]
    assert [node["parent"] for node in nodes] == [None, 0, 0, 0]
    assert '"split": {"feature": "키", "cuts": ["-Infinity", 2.45]}, "missing": 0, "rows": 3' in text


def test_dates_and_ordered_cuts_are_written_in_their_own_terms():
    below = Decision(Split("size", ["M"]), map(Leaf, "ab"))
    root = Decision(Split("day", [datetime.date(2024, 2, 29)]), [below, Leaf("c")])
    text = Json().dumps(Tree.assemble(root, features=[dt.Feature("size", "ordered", "SML")])).decode()
    assert '["2024-02-29T00:00:00"]' in text
    assert '[{"category": "M", "plus": 0.5}]' in text


@pytest.mark.parametrize(
    "labels",
    [
        [1, 2**70],
        [1.0, math.inf],
        [False, True],
        ["1", "\ud800 날씨\x00\u2028"],
        [1, "1"],
        [datetime.date(1, 1, 1), datetime.date(2024, 2, 29)],
        [datetime.datetime(2024, 1, 1), datetime.datetime(2024, 1, 1, 0, 0, 0, 1)],
        [datetime.datetime(2024, month, 1, tzinfo=datetime.timezone(datetime.timedelta(hours=9))) for month in (1, 7)],
        [datetime.timedelta(microseconds=-1), datetime.timedelta.max],
        [datetime.time(1), datetime.time(2)],
        [np.datetime64(1, "ns"), np.datetime64(2, "ns")],
        [np.timedelta64(1, "ns"), np.timedelta64(2, "ns")],
        [b"\x00", b"\xff"],
        [(1, "a"), (2, (3.0, None))],
    ],
    ids=lambda labels: type(labels[1]).__name__,
)
def test_labels_and_categories_return_in_their_own_type(labels):
    schema = dt.Schema([dt.Feature("x", "category", labels)], "classification", classes=labels)
    root = Decision(Split("x", categories={labels[0]: 0, labels[1]: 1}), map(Leaf, labels))
    written = Json().dumps(Tree.assemble(root, schema))
    VALIDATOR.validate(json.loads(written))
    loaded = Json().loads(written)
    assert repr(loaded.classes) == repr(loaded.schema.features[0].categories) == repr(tuple(labels))
    assert [child.prediction for child in loaded.root.children] == labels


def test_a_label_in_a_named_time_zone_keeps_its_moment():
    label = datetime.datetime(2024, 7, 1, tzinfo=zoneinfo.ZoneInfo("UTC"))
    assert Json().loads(Json().dumps(Tree.assemble(Leaf(label)))).classes == (label,)


def test_a_label_that_would_need_code_to_load_is_refused():
    with pytest.raises(ModelFileError, match="format='pickle'"):
        Json().dumps(Tree.assemble(Leaf(object())))


def test_with_many_classes_a_node_lists_only_those_it_holds():
    tree = dt.Builder.id3(class_weight={7: 2}).build({"x": range(100), "y": range(100)}, task="classification")
    file = json.loads(written := Json().dumps(tree))
    VALIDATOR.validate(file | {"nodes": file["nodes"][-1:]})
    assert file["nodes"][tree.apply({"x": 42})]["counts"] == {"42": 1}
    assert bits(Json().loads(written).store) == bits(tree.store)
    with pytest.raises(ModelFileError, match="'100' in 'counts' is not the position of a class"):
        Json().loads(changed(file, ["nodes", 0, "counts"], {"100": 1}))
    with pytest.raises(ModelFileError, match="250,000,000 class counts"):
        Json().loads(changed(file | {"classes": list(range(10_000))}, ["nodes"], [{}] * 25_001))


def test_a_tree_3000_levels_deep_is_saved_and_loaded():
    root = Leaf(0)
    for cut in range(3000):
        root = Decision(Split("x", [cut]), [root, Leaf(cut % 2)])
    tree = Tree.assemble(root)
    assert bits(Json().loads(Json().dumps(tree)).store) == bits(tree.store)


def test_a_tree_that_would_not_load_is_not_saved():
    tree = Tree.assemble(Decision(Split("x", [0]), map(Leaf, "ab")))
    with pytest.raises(ModelFileError, match="Node 0 sends rows to a branch that does not exist"):
        Json().dumps(tree.with_store(attrs.evolve(tree.store, missing=np.array([2, -1, -1]))))


def small():
    below = Decision(Split("kind", categories={"p": 0, "q": 1}), map(Leaf, "ab"), missing="spread")
    return json.loads(Json().dumps(Tree.assemble(Decision(Split("x", [0.5], missing=0), [below, Leaf("b")]))))


def changed(file, path, value):
    file = copy.deepcopy(file)
    holder = functools.reduce(lambda held, key: held[key], path[:-1], file)
    if value is ...:
        del holder[path[-1]]
    else:
        holder[path[-1]] = value
    return json.dumps(file).encode()


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["version"], 0, "damaged"),
        (["version"], 3, "version is 3.*Upgrade"),
        (["version"], True, "damaged"),
        (["format"], ..., "not a saved tree"),
        (["nodes"], [], "from 1 to"),
        (["classes"], ["a", "a"], "listed twice"),
        (["classes"], list(range(10_001)), "limit is 10,000"),
        (["classes"], ["a", {"eval": "1"}], "not a class"),
        (["costs"], [[0, 1]], "'costs' must be"),
        (["features", 0, "kind"], "category", "does not suit"),
        (["features", 1, "name"], "x", "listed twice"),
        (["recipe"], {"a": json.loads("[" * 100 + "]" * 100)}, "64 levels"),
        (["nodes", 0, "parent"], 3, "Node 0 is the root"),
        (["nodes", 1, "parent"], 1, "Node 1 needs an earlier node"),
        (["nodes", 1, "parent"], 3, "Node 1 needs an earlier node"),
        (["nodes", 4, "parent"], 0, "Node 4 is out of order"),
        (["nodes", 4, "parent"], 2**63, "not the number of a node"),
        (["nodes", 4], ..., "Node 1 sends rows to a branch that does not exist"),
        (["nodes", 2], ..., "Node 2 has the id 3"),
        (["nodes", 0, "split"], ..., "children but no split"),
        (["nodes", 2, "split"], {"feature": "x", "cuts": [1]}, "split but no children"),
        (["nodes", 0, "missing"], 2, "does not exist"),
        (["nodes", 0, "split", "feature"], "z", "no feature 'z'"),
        (["nodes", 0, "split", "cuts"], ["NaN"], "not a number"),
        (["nodes", 0, "split", "cuts"], [2, 1], "do not ascend"),
        (["nodes", 0, "split", "branches"], [1, 1], "in order"),
        (["nodes", 1, "split", "branches"], [0, 0], "Node 4 is on no branch"),
        (["nodes", 1, "split", "categories"], ["p", "r"], "no category 'r'"),
        (["nodes", 1, "surrogates"], [{"feature": "x", "cuts": [0], "branches": [0, 2]}], "does not exist"),
        (["nodes", 3, "share"], 0, "do not total 1"),
        (["nodes", 0, "rows"], 0, "must hold some rows"),
        (["nodes", 3, "rows"], -1, "Node 3 has a negative"),
        (["nodes", 3, "rows"], "3", "must hold numbers"),
        (["nodes", 3, "rows"], 10**400, "too large"),
        (["nodes", 3, "value"], [1], "same length"),
        (["nodes", 3, "value"], [math.nan, 1], "NaN is not JSON"),
        (["nodes", 3, "wieght"], 1, "unknown member 'wieght'"),
    ],
    ids=lambda part: str(part)[:30],
)
def test_damage_is_named(path, value, message):
    with pytest.raises(ModelFileError, match=message):
        Json().loads(changed(small(), path, value))


@pytest.mark.parametrize("data", [b"", b"\xff\x00\x01", b"[" * 100_000, b"null", b"9" * 5000], ids=len)
def test_other_content_is_refused(data):
    with pytest.raises(ModelFileError):
        Json().loads(data)


@functools.cache
def victims():
    """Saved trees, each with the path of every part of it."""
    found = []
    for recipe in [("cart", "surrogate", "classification"), ("id3", "fractional", "regression")]:
        written = Json().dumps(grown(5, *recipe, max_depth=2))
        parts = [((), file := json.loads(written))]
        for path, part in parts:
            if isinstance(part, dict | list):
                parts += [((*path, key), part[key]) for key in (part if isinstance(part, dict) else range(len(part)))]
        found.append((written, file, parts[1:]))
    return found


def is_refused_or_works(data):
    try:
        tree = Json().loads(data)
    except ModelFileError:
        return
    assert Json().loads(Json().dumps(tree)) == tree
    assert str(tree)
    assert tree.root in tree.walk()
    values = np.random.default_rng(0).choice([np.nan, -1, 0, 1, 2, 3, 1e300], (50, len(tree.feature_names)))
    if "refuse" not in {node.missing for node in tree}:
        stops = dt.nodes.predict.stops(tree.store, values).node
        assert set(stops) <= set(range(tree.n_nodes))


ODD = [..., None, True, -1, 0, 1, 2, 3, 99, 2**63, 0.5, 1e308, "", "NaN", "Infinity", "spread", "ordered", [], {}, [[]]]


@seeded(max_examples=600)
@given(st.integers(0, 1), st.randoms(use_true_random=True))
def test_a_file_with_any_part_changed_is_refused_or_works(victim, random):
    _, file, parts = victims()[victim]
    value = random.choice(ODD) if random.random() < 0.7 else random.choice(parts)[1]
    is_refused_or_works(changed(file, random.choice(parts)[0], value))


@seeded(max_examples=200)
@given(st.integers(0, 1), st.floats(0, 1), st.integers(0, 200), st.binary(max_size=3))
def test_a_file_with_any_bytes_changed_is_refused_or_works(victim, place, lost, gained):
    written = victims()[victim][0].rstrip()
    at = int(place * (len(written) - 1))
    is_refused_or_works(written[:at] + gained + written[at + lost :])
    with pytest.raises(ModelFileError, match="cut short"):
        Json().loads(written[:at])


def test_a_node_with_more_of_a_class_than_it_has_rows_is_refused(tmp_path):
    path = tmp_path / "tree.json"
    dt.Builder.id3().build(dt.datasets.weather()).save(path)
    document = json.loads(path.read_text("utf-8"))
    document["nodes"][1]["rows"] = 0
    path.write_text(json.dumps(document))
    with pytest.raises(dt.ModelFileError, match="class count above its rows"):
        dt.load(path)
