import datetime

import attrs
import networkx as nx
import numpy as np
import pandas as pd
import pytest

import dtframework as dt
from dtframework.views import Records, branch_conditions, positions
from tests.views.trees import AWKWARD, SIZES, awkward, chain, day, full, vegetation, weather


def test_the_weather_tree_prints_with_names_counts_and_the_way_of_missing_values():
    assert str(weather()).splitlines() == [
        "Classification tree for play: 5 leaves, depth 2, 14 rows",
        "",
        "node  rows  no  yes",
        "   0    14   5    9  all rows",
        "   1     4   0    4  ├─ outlook = overcast → yes",
        "   2     5   2    3  ├─ outlook = rainy",
        "   4     3   0    3  │  ├─ windy = FALSE → yes",
        "   5     2   2    0  │  └─ windy = TRUE → no",
        "   3     5   3    2  └─ outlook = sunny",
        "   6     3   3    0     ├─ humidity = high → no",
        "   7     2   0    2     └─ humidity = normal → yes",
        "",
        "Missing values take the branch with the most rows, unless a line says otherwise.",
    ]


@pytest.mark.parametrize(
    ("gaps", "lines"), [("a", ["x = p (or missing) → a", "x = q → b"]), ("b", ["x = p → a", "x = q (or missing) → b"])]
)
def test_a_line_names_missing_values_where_training_saw_them(gaps, lines):
    data = {"x": ["p"] * 9 + ["q"] * 4 + [None], "y": ["a"] * 9 + ["b"] * 4 + [gaps]}
    tree = dt.Builder.cart(missing="learned", pruner=None).build(data)
    assert [line.split("─ ")[1] for line in str(tree).splitlines()[4:6]] == lines
    assert str(tree).lower().endswith("unseen values take the branch with the most rows, unless a line says otherwise.")
    assert [rule.prediction for rule in tree.rules() if "missing" in str(rule)] == [gaps]


@pytest.mark.parametrize(("gains", "shares"), [((np.inf, 1, 1), [1, 0, 0]), ((1e308, 1e308, np.nan), [0.5, 0, 0.5])])
def test_importances_stay_shares_whatever_gains_a_file_holds(gains, shares):
    store = weather().store
    gain = store.gain.copy()
    gain[~store.is_leaf] = gains
    found = dt.Tree(attrs.evolve(store, gain=gain)).feature_importances
    assert [found[name] for name in ("outlook", "humidity", "windy")] == shares


def test_to_dict_is_the_textbook_form_with_empty_branches():
    medium = {"STREAM": {"FALSE": "chapparal", "TRUE": "riparian"}}
    steep = {"ELEVATION": {"high": "chapparal", "highest": "conifer", "low": "chapparal", "medium": medium}}
    tree = vegetation(criterion="gain_ratio")
    assert tree.to_dict() == {"SLOPE": {"flat": "conifer", "moderate": "riparian", "steep": steep}}
    assert "ELEVATION = low (or unseen) → chapparal (no rows)" in str(tree)


@pytest.mark.parametrize(
    ("values", "keys"),
    [
        ([1.9, 3.0], ["<= 2.45", "> 2.45"]),
        ([0.001, 0.003], ["<= 0.002", "> 0.002"]),
        ([20240103, 20240104], ["<= 20240103.5", "> 20240103.5"]),
        ([1.0, None], ["is known", "is missing"]),
        (["a", None], ["is known", "is missing"]),
        ([False, True], [False, True]),
        ([day(1), day(5)], ["<= 2024-01-03", "> 2024-01-03"]),
        ([datetime.timedelta(hours=-3), datetime.timedelta(hours=1)], ["<= -1:00:00", "> -1:00:00"]),
    ],
)
def test_branches_are_worded_in_the_terms_of_the_feature(values, keys):
    assert full({"x": values, "y": ["A", "B"]}).to_dict() == {"x": dict(zip(keys, "AB", strict=True))}


def test_a_printed_threshold_separates_neighbouring_floats():
    low, high = 0.1, 0.10000000000000002
    cut = float(next(iter(full({"x": [low, high], "y": ["A", "B"]}).to_dict()["x"])).removeprefix("<= "))
    assert low <= cut < high


def test_an_ordered_branch_lists_only_the_categories_that_reach_it():
    sizes = pd.Categorical(["S", "S", "S", "M", "L", "XL"], SIZES, ordered=True)
    tree = full(pd.DataFrame({"size": sizes, "y": list("aaabcc")}))
    assert tree.to_dict() == {"size": {"S": "a", "in {M, L, XL}": {"size": {"M": "b", "in {L, XL}": "c"}}}}


def test_a_category_spelled_like_a_test_keeps_its_own_branch():
    tree = full({"x": ["is missing", "b", None], "y": list("ABC")}, preset=dt.Builder.id3, missing="own_branch")
    assert sorted(tree.to_dict()["x"].values()) == ["A", "B", "C"]


def test_rows_and_weight_are_shown_apart():
    tree = full({"x": [1, 1, 2], "y": list("aab")}, class_weight={"a": 1, "b": 5})
    assert [line.split()[:3] for line in str(tree).splitlines()[2:4]] == [["node", "rows", "weight"], ["0", "3", "7"]]


def test_close_predictions_get_the_digits_that_tell_them_apart():
    text = str(full({"x": [1, 2], "y": [1e9 + 0.25, 1e9 + 0.5]}))
    assert "Regression tree" in text
    assert "→ 1,000,000,000.25" in text
    assert "→ 1,000,000,000.5" in text


def test_several_outputs_are_named():
    tree = dt.Tree.assemble(
        dt.Decision(dt.Split("x", cuts=[1.5]), [dt.Leaf((0.5, 2.5)), dt.Leaf((1.5, 3.5))]), target=["a", "b"]
    )
    assert "x > 1.5 → a = 1.5, b = 3.5" in str(tree)


def test_a_line_names_missing_values_wherever_the_note_would_be_untrue():
    tree = dt.Builder.id3().build({"x": [0, 0, 1], "y": list("aab")})
    assert "(or missing)" not in str(tree)
    assert "x <= 0.5 (or missing)" in str(tree.refit({"x": [0, 1, 1], "y": list("abb")}))


def test_a_forced_split_is_marked():
    builder, data = dt.Builder.id3(), dt.datasets.weather()
    assert "temp = cool [forced]" in str(builder.grow(weather(), data, at=0, split="temp"))


def test_surrogates_are_listed_on_request():
    tree = full({"x": [1, 2, 3, 4], "z": [9, 8, 2, 1], "y": list("aabb")}, missing="surrogate")
    assert "Missing values follow surrogate splits, or else take the branch with the most rows" in str(tree)
    assert "if x is missing: z <= 5 → node 2, z > 5 → node 1" in tree.to_text(surrogates=True)


def test_text_folds_below_a_depth():
    assert "└─ outlook = sunny … 2 leaves\n" in weather().to_text(max_depth=1)


def test_awkward_text_is_whole_and_inert():
    tree = awkward()
    for text in (str(tree), str(tree.rules()), str(tree.node_table())):
        assert all(value in text for value in AWKWARD if value.isprintable())
        assert all(line.isprintable() for line in text.split("\n"))
        assert "a\\nb" in text
    assert tree.to_dict() == {"</script>&\n$x$": {value: value for value in AWKWARD}}
    assert "</script>" not in tree.node_table()._repr_html_()


def test_a_chain_of_3000_nodes_is_described_without_recursion_in_linear_space():
    tree = chain()
    assert len(str(tree)) < 250 * tree.n_nodes
    assert len(tree.rules()) == 3000
    assert len(tree.to_dict()["x"]) == 2
    assert len(tree.explain({"x": 1500}).steps) == tree.node(tree.apply({"x": 1500})).depth


def test_a_lone_leaf_has_every_view():
    tree = full({"x": [1, 2], "y": ["a", "a"]})
    assert tree.to_dict() == tree.explain({"x": 1}).prediction == "a"
    assert str(tree).endswith("all rows → a")
    assert str(tree.rules()).startswith("always y = a")
    assert list(tree.to_networkx()) == [0]


def test_a_node_is_found_by_keys_categories_or_positions():
    tree = weather()
    assert tree.node(["sunny", "normal"]).id == tree.node([2, 1]).id == tree.node(["sunny", 1]).id == 7
    assert tree.node([]) == tree.root
    assert full({"x": [1, 2], "y": list("ab")}).node(["> 1.5"]).prediction == "b"
    grouped = full({"x": list("pqr"), "y": list("aab")})
    assert grouped.node(["q"]) == grouped.node(["in {p, q}"])


def test_a_whole_number_means_the_category_before_the_position():
    tree = dt.Builder.id3().build({"x": [1, 2, 3], "y": list("abc")}, categorical=["x"])
    assert tree.node([1]).prediction == "a"


@pytest.mark.parametrize(
    ("at", "message"),
    [
        (99, "no node 99"),
        (["tall"], "Give one of 'high'"),
        (["low", 0], "is a leaf"),
        (["high", "moderate"], "No training"),
    ],
)
def test_a_wrong_address_is_explained(at, message):
    with pytest.raises(dt.DataError, match=message):
        vegetation().node(at)


def test_collapsing_makes_a_leaf_in_a_new_tree():
    tree = weather()
    assert tree.collapse(["sunny"]).to_dict()["outlook"]["sunny"] == "no"
    assert tree.n_leaves == 5


def test_the_graph_is_an_arborescence_with_positions():
    graph = weather().to_networkx()
    assert nx.is_arborescence(graph)
    assert (graph.nodes[0]["feature"], graph.edges[0, 3]["label"], graph.nodes[7]["prediction"]) == (
        "outlook",
        "sunny",
        "yes",
    )
    assert [positions(graph)[leaf] for leaf in (1, 4, 5, 6, 7)] == [(0, -1), (1, -2), (2, -2), (3, -2), (4, -2)]


def test_a_split_is_worded_without_a_tree():
    feature = dt.Feature("x", "category", ["a", "b,c", "d"])
    split = dt.Split("x", categories={"a": 0, "d": 1}, otherwise=0, missing=2)
    assert list(map(str, branch_conditions(feature, split))) == ['x in {a, "b,c"} (or unseen)', "x = d", "x is missing"]


def test_records_go_into_pandas_and_shorten_their_repr():
    records = Records({"n": n, "name": "날씨"} for n in range(100))
    assert pd.DataFrame(records)["n"].tolist() == records["n"] == list(range(100))
    assert (len(str(records).splitlines()), len(repr(records).splitlines())) == (101, 62)
