"""Views keep rows apart from weight, and what a node's rows say apart from what the tree predicts."""

import numpy as np
import pytest

import dtframework as dt
from dtframework.pruning import Shrinkage

# Node 1 holds three rows of a and one of b. Node 2 holds four of b.
CLASSES = {"x": [0] * 4 + [1] * 4, "y": list("aaabbbbb")}
WEIGHTS = [1, 1, 1, 9, 2, 2, 2, 2]
NUMBERS = {"x": [0, 0, 1, 1], "y": [9.5, 10.5, 29.5, 30.5]}


@pytest.fixture
def views(tmp_path):
    """Every view of a tree that words its nodes."""

    def views(tree):
        found = {"rules": str(tree.rules()), "explanation": str(tree.explain({"x": 0}))}
        for suffix in ("dot", "html", "svg"):
            tree.save(tmp_path / f"tree.{suffix}")
            found[suffix] = (tmp_path / f"tree.{suffix}").read_text("utf-8")
        return found

    return views


def lacking(views, *phrases):
    return [(name, phrase) for name, text in views.items() for phrase in phrases if phrase not in text]


def figures(tree, node):
    """A node's line of the printed tree, by heading."""
    lines = str(tree).splitlines()
    return dict(zip(lines[2].split(), lines[3 + node].split(), strict=False))


def test_100_rows_of_weight_two_and_a_half_are_100_rows_of_weight_250(views):
    data = {"x": [0] * 100, "y": list("aaab") * 25}
    tree = dt.Builder.id3().build(data, sample_weight=2.5)
    assert lacking(views(tree) | {"text": str(tree)}, "100 rows", "weight 250") == []
    assert figures(tree, 0) == {"node": "0", "rows": "100", "weight": "250", "a": "75", "b": "25"}
    for record in (tree.node_table()[0], tree.rules().table()[0], tree.to_networkx().nodes[0]):
        assert (record["rows"], record["weight"]) == (100, 250)


def test_shares_are_by_weight_and_counts_by_row(views):
    tree = dt.Builder.id3().build(CLASSES, sample_weight=WEIGHTS)
    assert lacking(views(tree), "4 rows", "weight 12", "by weight") == []
    assert "confidence 75% by weight" in str(tree.rules()[0])
    assert figures(tree, 1) == {"node": "1", "rows": "4", "weight": "12", "a": "3", "b": "1", "share(a)": "25%"}
    rule = tree.rules()[0]
    assert (rule.prediction, rule.rows, rule.weight, rule.support, rule.confidence) == ("b", 4, 12, 0.6, 0.75)
    assert tree.node_table()[1]["share(b)"] == tree.to_networkx().nodes[1]["share"] == 0.75


def test_class_weights_move_the_probability_but_not_the_share(views):
    tree = dt.Builder.id3(class_weight={"b": 9}).build(CLASSES)
    assert lacking(views(tree), "a 75%", "weighted probability", " 25%") == []
    row = tree.node_table(CLASSES)[1]
    assert (row["accuracy"], row["new_accuracy"], row["weighted_probability(a)"]) == (0.25, 0.25, 0.25)


def test_a_smoothed_probability_is_shown_beside_the_share(views):
    tree = dt.Builder.id3(pruner=Shrinkage(8)).build(CLASSES)  # Halfway from 3 / 8 to 3 / 4.
    assert lacking(views(tree), "a 75%", "probability", " 56%") == []
    assert (figures(tree, 1)["share(a)"], figures(tree, 1)["probability(a)"]) == ("75%", "56%")
    assert tree.to_networkx().nodes[1]["probability"] == 9 / 16


def test_the_printed_tree_and_tables_give_the_events_probability_whichever_class_a_node_predicts():
    tree = dt.Builder.id3(pruner=Shrinkage(8)).build(CLASSES)
    assert (figures(tree, 2)["share(a)"], figures(tree, 2)["probability(a)"]) == ("0%", "19%")
    for table in (tree.node_table()[1:], tree.node_table(CLASSES)[1:], tree.rules().table()):
        assert table["probability(a)"] == pytest.approx([9 / 16, 3 / 16])
    assert tree.node_table(event="b")[2]["probability(b)"] == pytest.approx(13 / 16)


def test_without_an_event_the_probability_is_that_of_the_predicted_class():
    tree = dt.Builder.id3(pruner=Shrinkage(8)).build(CLASSES | {"y": list("aaacbbbb")})
    assert (figures(tree, 2)["share"], figures(tree, 2)["probability"]) == ("100%", "75%")
    assert tree.node_table()[1:]["probability"] == tree.rules().table()["probability"] == [9 / 16, 3 / 4]


def test_a_rare_events_probability_is_shown_though_it_is_within_a_point_of_the_rate(views):
    data = {"x": [0, 1, 1], "y": ["good", "good", "bad"], "n": [1000, 980, 20]}
    tree = dt.Builder.id3(pruner=Shrinkage(2000)).build(data, "y", frequency="n")
    assert lacking(views(tree), "bad 0%", "probability", " 0.5%") == []


@pytest.mark.parametrize("criterion", ["variance", "poisson"])
def test_a_smoothed_number_is_shown_beside_the_mean(views, criterion):
    tree = dt.Builder.id3(criterion=criterion, pruner=Shrinkage(4)).build(NUMBERS)
    assert lacking(views(tree), "15", "mean 10") == []
    assert figures(tree, 1) == {"node": "1", "rows": "2", "y": "15", "mean": "10", "sd": "0.5"}
    for record in (tree.node_table()[1], tree.rules().table()[0], tree.to_networkx().nodes[1]):
        assert record["mean"] == 10


@pytest.mark.parametrize(("data", "heading"), [(CLASSES, "probability"), (NUMBERS, "mean")])
def test_smoothing_that_cannot_be_seen_is_not_shown(data, heading):
    tree = dt.Builder.id3(pruner=Shrinkage(0.01)).build(data)
    assert tree != dt.Builder.id3().build(data)
    assert heading not in f"{tree}{tree.rules()}"
    assert "probability" not in " ".join(tree.node_table().columns)


@pytest.mark.parametrize("data", [CLASSES, CLASSES | {"y": np.arange(8) + 0.5}], ids=["classes", "numbers"])
def test_new_rows_are_counted_by_frequency_and_scored_by_weight_too(data):
    tree, frequency = dt.Builder.id3().build(data), np.arange(8) % 2 + 1
    sampling = {"sample_weight": WEIGHTS, "frequency": frequency}
    scores, by_copies = tree.evaluate(data, **sampling), tree.evaluate(data, frequency=frequency * WEIGHTS)
    assert scores == pytest.approx(by_copies | {"rows": 12, "weight": 34})
    if tree.classes:
        assert (scores.details["rows"], scores.details["weight"]) == ([4, 8], [4, 30])
    table, refitted = tree.node_table(data, **sampling), tree.refit(data, **sampling)
    assert (table["new_rows"], table["new_weight"]) == ([12, 6, 6], [34, 22, 12])
    assert tree.node_table({"x": data["x"]}, **sampling)["new_weight"] == [34, 22, 12]
    assert refitted == dt.Builder.id3().build(data, **sampling)
    figure = "share(a)" if tree.classes else "value"
    assert table[f"new_{figure}"] == pytest.approx(refitted.node_table()[figure])
