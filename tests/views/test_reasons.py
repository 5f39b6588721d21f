import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dtframework as dt
from tests.views.trees import POLICIES, full, grown, mixed, vegetation, weather

kinds = given(seed=st.integers(0, 10_000), multiway=st.booleans(), regression=st.booleans())


def outputs(tree, rows):
    return tree.predict_proba(rows) if tree.classes else tree.predict(rows)[:, None]


@pytest.mark.parametrize("policy", POLICIES)
@settings(max_examples=8)
@kinds
def test_rules_cover_each_row_once_and_agree_with_predict(policy, seed, multiway, regression):
    tree, rows = grown(seed, policy, multiway, regression), mixed(seed + 1, 300, unseen=True)[0]
    rules = tree.rules()
    every = [*rules, *rules.fallbacks]
    shares = np.array([rule.share(rows) for rule in every]).T
    values = np.array([tree.node(rule.node).distribution or [rule.prediction] for rule in every])
    assert len(rules) == tree.n_leaves
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    np.testing.assert_allclose(shares @ values, outputs(tree, rows), atol=1e-12)
    whole = shares.max(axis=1) == 1
    assert [every[at].node for at in shares.argmax(axis=1)[whole]] == tree.apply(rows)[whole].tolist()


@pytest.mark.parametrize("policy", POLICIES)
@settings(max_examples=6)
@kinds
def test_explanations_agree_with_predict(policy, seed, multiway, regression):
    tree, rows = grown(seed, policy, multiway, regression), mixed(seed + 1, 25, unseen=True)[0]
    for row, expected, node in zip(rows.to_dict("records"), tree.predict(rows), tree.apply(rows), strict=True):
        why = tree.explain(row)
        assert (why.prediction, why.node) == (pytest.approx(expected), node)
        assert sum(path.weight for path in why.paths) == pytest.approx(1)
        assert f"node {node} →" in str(why)
        for step in why.steps:
            assert (step.value is None) == pd.isna(row[step.feature])
            if step.reason == "value" and step.condition.feature.categories:
                assert step.value in step.condition.categories


def test_the_words_of_numeric_rules_select_the_rows_of_their_leaves():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(200, 2)) * [1e-7, 1e7], columns=["a", "b"])
    tree = full(frame, rng.integers(0, 2, 200), max_depth=4)
    for rule in tree.rules():
        words = " and ".join(condition.text(aside="") for condition in rule.conditions)
        assert frame.eval(words, engine="python").tolist() == (tree.apply(frame) == rule.node).tolist()


def test_a_rule_compares_float32_values_as_predict_does():
    tree = full({"x": [0.05, 0.15], "y": list("ab")})
    rows = np.array([[0.1]], np.float32)  # Just above the cut at 0.1.
    assert [rule.prediction for rule in tree.rules() if rule.matches(rows)[0]] == tree.predict(rows).tolist() == ["b"]


def test_repeated_tests_merge_and_say_where_missing_values_go():
    rules = full({"x": [1, 1, 3, None, 5, 5], "y": list("aabbcc")}).rules()
    assert rules.table()["rule"] == ["x <= 2", "2 < x <= 4 (or missing)", "x > 4"]


def test_rules_leave_gaps_that_training_never_saw_to_a_note_and_to_their_conditions():
    rules = full({"x": [1, 3, 3, 3, 5], "y": list("abbbc")}).rules()
    assert rules.table()["rule"] == ["x <= 2", "2 < x <= 4", "x > 4"]
    assert str(rules).endswith("\nMissing values take the branch with the most rows, unless a rule says otherwise.")
    assert [str(rule.conditions[0]) for rule in rules if rule.matches({"x": None})] == ["2 < x <= 4 (or missing)"]


def test_support_and_confidence_are_shares_of_training_rows():
    sunny = weather().collapse(["sunny"]).rules()[-1]
    assert (sunny.rows, sunny.support, sunny.confidence) == (5, 5 / 14, 3 / 5)
    assert str(sunny) == "if outlook = sunny then play = no  [node 3, 5 rows, support 36%, confidence 60%]"


@pytest.mark.parametrize(
    ("row", "reasons"),
    [
        (["TRUE", "flat", "high"], ["value", "value"]),
        (["TRUE", "moderate", "high"], ["value", "empty"]),
        (["TRUE", None, "high"], ["value", "missing"]),
        (["TRUE", "flat", "alpine"], ["unseen"]),
    ],
)
def test_an_explanation_says_what_changed_the_route(row, reasons):
    why = vegetation().explain(row)
    assert [step.reason for step in why.steps] == reasons
    assert why.steps[0].value == row[2]


def test_a_spread_row_lists_every_path_with_its_weight():
    why = full({"x": [1, 2, 2, 2], "y": list("abbb")}, missing="fractional").explain({"x": None})
    assert [(path.prediction, path.weight) for path in why.paths] == [("b", 0.75), ("a", 0.25)]


def test_an_explanation_names_the_surrogate_that_placed_the_row():
    tree = full({"x": [1, 2, 3, 4], "z": [9, 8, 2, 1], "y": list("aabb")}, missing="surrogate")
    assert "by the surrogate z <= 5 (it is 0)" in str(tree.explain({"x": None, "z": 0}))


def test_explain_takes_one_row_in_any_form_and_no_more():
    frame = pd.DataFrame({"outlook": ["foggy", "sunny"], "temp": "hot", "humidity": "high", "windy": "TRUE"})
    for row in (frame[:1], frame.iloc[0], frame.iloc[0].tolist(), frame.to_numpy()[0], next(frame.itertuples())):
        assert weather().explain(row).steps[0].value == "foggy"
    with pytest.raises(dt.DataError, match="One row is needed"):
        weather().explain(frame)


def test_rules_follow_a_surrogate_that_sends_two_intervals_one_way():
    stand_in = dt.SurrogateSplit(dt.Split("z", cuts=[1, 2]), (0, 1, 0))
    tree = dt.Tree.assemble(dt.Decision(dt.Split("x", cuts=[0]), [dt.Leaf("a"), dt.Leaf("b")], surrogates=[stand_in]))
    rows = {"x": [None] * 4, "z": [1, 2, 3, None]}
    rules = [*tree.rules(), *tree.rules().fallbacks]
    assert [rule.share(rows).tolist() for rule in rules] == [[1, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 1]]
