"""Conditional inference trees, against partykit's results and against the definition of the test."""

import json
import math
import re

import attrs
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import dtframework as dt
from tests import reference

OLDER = ["abalone", "car", "credit-g", "diabetes", "glass", "iris", "segment", "tic-tac-toe"]
FIELD = ["arrests", "concrete", "gpa", "hmda", "saratoga"]
SYMMETRIC = ["car", "tic-tac-toe"]
PENGUINS = pd.DataFrame(dt.datasets.penguins())


def partykit(name):
    """The table, its target and task, the tests at the root by feature, and the leaf of each row."""
    folder = reference.folder() / ("field" if name in FIELD else "")
    entry = json.loads((folder / "index.json").read_text())[name]
    text = entry["categorical"] + [entry["target"]] * (entry["task"] == "classification")
    frame = pd.read_csv(folder / entry["file"], dtype=dict.fromkeys(text, str), keep_default_na=False)
    results = folder / "reference" / "ctree"
    lines = (results / f"{name}.txt").read_text().split("Tests at the root:")[1].strip().splitlines()[1:]
    tests = [[float(cell.replace("NA", "nan")) for cell in line.split()[-2:]] for line in lines]
    return frame, entry["target"], entry["task"], tests, pd.read_csv(results / f"{name}.csv.gz")["leaf"].to_numpy()


@pytest.mark.parametrize("name", OLDER + FIELD)
def test_the_tests_at_the_root_are_partykits(name):
    frame, target, task, expected, _ = partykit(name)
    ranked = {record["feature"]: record for record in dt.Builder.ctree().rank_splits(frame, target, task=task)}
    tested = [ranked[column] for column in frame if column != target and frame[column].nunique() > 1]
    statistic, p_value = np.transpose(expected)
    assert [record["statistic"] for record in tested] == pytest.approx(statistic, rel=1e-6, abs=1e-6)
    assert [record["p_value"] for record in tested] == pytest.approx(p_value, rel=1e-5, abs=1e-300)


@pytest.mark.parametrize("name", [name for name in OLDER + FIELD if name not in SYMMETRIC])
def test_the_leaves_hold_the_same_rows_as_partykits(name):
    frame, target, task, _, theirs = partykit(name)
    ours = dt.Builder.ctree().build(frame, target, task=task).apply(frame)
    assert len(set(zip(ours, theirs, strict=True))) == len(set(ours)) == len(set(theirs))


@pytest.mark.parametrize("name", SYMMETRIC)
def test_where_features_tie_partykit_takes_one_of_the_best_and_splits_it_alike(name):
    frame, target, _, _, leaf = partykit(name)
    printed = (reference.folder() / "reference" / "ctree" / f"{name}.txt").read_text()
    nodes = [(len(bars) // 4, test) for bars, test in re.findall(r"^([| ]*)\[\d+\] (\S+)", printed, re.MULTILINE)]
    # Nodes are numbered from 1 in the printed order, so a subtree is a range of numbers.
    ends = [
        next((j for j in range(i + 1, len(nodes)) if nodes[j][0] <= d), len(nodes)) for i, (d, _) in enumerate(nodes)
    ]
    stump, ties = dt.Builder.ctree(max_depth=1), 0
    for at, end in enumerate(ends):
        inside = (at < leaf) & (leaf <= end)
        rows, best = frame[inside], stump.build(frame[inside], target).root
        assert best.is_leaf == (end == at + 1)
        if not best.is_leaf:
            feature = nodes[at + 1][1].replace(".", "-")  # As R spells names.
            p_value = {record["feature"]: record["p_value"] for record in stump.rank_splits(rows, target)}
            assert p_value[feature] == pytest.approx(best.p_value, rel=1e-9, abs=0)
            ours = stump.build(rows[[feature, target]], target).apply(rows)
            assert len(set(zip(ours, leaf[inside] <= ends[at + 1], strict=True))) == 2
            ties += feature != best.feature
    assert ties


def by_definition(g, h):
    """Strasser and Weber's quadratic form of `T = sum(g h')`, and its degrees of freedom."""
    n, centred = len(g), h - h.mean(axis=0)
    spread = centred.T @ centred / n
    covariance = n / (n - 1) * np.kron(g.T @ g, spread) - np.kron(np.outer(g.sum(0), g.sum(0)), spread) / (n - 1)
    away = (g.T @ centred).ravel()
    inverse = np.linalg.pinv(covariance, 1e-10, hermitian=True)
    return away @ inverse @ away, round(np.trace(inverse @ covariance))


@pytest.mark.parametrize("target", ["species", "body_mass_g"])
def test_each_statistic_is_the_quadratic_form_on_the_rows_that_have_a_value(target):
    def coded(column):
        return column.to_numpy(float)[:, None] if column.dtype.kind in "if" else pd.get_dummies(column).to_numpy(float)

    frame = PENGUINS.dropna(subset=target).drop(columns="year").sample(60, random_state=0)
    frame.loc[frame.index[:9], ["island", "bill_depth_mm"]] = None
    ranked = dt.Builder.ctree().rank_splits(frame, target)
    for record in ranked:
        known = frame.dropna(subset=record["feature"])
        statistic, freedom = by_definition(coded(known[record["feature"]]), coded(known[target]))
        assert record["statistic"] == pytest.approx(statistic)
        adjusted = -math.expm1(len(ranked) * math.log1p(-stats.chi2.sf(statistic, freedom)))
        assert record["p_value"] == pytest.approx(adjusted, rel=1e-9, abs=0)
    assert dt.Builder.ctree().build(frame, target).root.p_value == pytest.approx(ranked[0]["p_value"], rel=1e-9, abs=0)


def test_noise_is_split_about_as_often_as_alpha_says_and_no_kind_of_feature_is_favoured():
    random, roots = np.random.default_rng(0), []
    for _ in range(150):
        table = {"many": random.normal(size=120), "two": random.random(120) < 0.5, "y": random.normal(size=120)}
        roots.append(dt.Builder.ctree(criterion="ctree:alpha=0.5", max_depth=1).build(table).root.feature)
    assert 55 < roots.count(None) < 95
    assert 25 < roots.count("many") < 55
    assert 25 < roots.count("two") < 55


def test_the_second_best_feature_splits_where_the_best_cannot_but_not_the_third():
    y = np.r_[np.full(3, 9.5), np.tile([0.0, 1], 50)]
    table = {"rare": y > 5, "also rare": np.arange(103) < 2, "common": y > 0.5, "y": y}
    assert dt.Builder.ctree().build(table, ignore="also rare").root.feature == "common"
    assert dt.Builder.ctree().build(table).n_leaves == 1
    assert dt.Builder.ctree(criterion="ctree:tries=3").build(table).root.feature == "common"


def test_a_branch_holds_a_hundredth_of_its_node():
    x = np.arange(2000.0)
    assert dt.Builder.ctree().build({"x": x, "y": x < 10}).root.children[0].rows == 20


@pytest.mark.parametrize("change", [lambda x: x * 1e300, lambda x: x * 1e-300, lambda x: x + 1e12])
def test_the_units_of_a_feature_do_not_matter(change):
    x = np.arange(40.0)
    plain, changed = (dt.Builder.ctree().rank_splits({"x": values, "y": x > 25})[0] for values in (x, change(x)))
    assert changed["statistic"] == pytest.approx(plain["statistic"])


def test_a_feature_with_an_infinite_value_is_tested_by_the_order_of_its_values():
    x = np.arange(40.0)
    plain, endless = ({"x": values, "y": x > 25} for values in (x, np.r_[x[:-1], np.inf]))
    assert dt.Builder.ctree().build(endless).root.p_value == pytest.approx(dt.Builder.ctree().build(plain).root.p_value)


def test_a_stopping_rule_gets_the_sums_by_value_of_its_own_nodes():
    @attrs.frozen
    class Watching(dt.StoppingRule):
        def after(self, frontier, best):
            rows = best.finalists().by_value(lambda table, _: np.add.reduceat(table.rows, table.start[:-1]))
            assert rows[np.arange(len(rows)), best.feature].tolist() == frontier.rows.tolist()
            return frontier.depth > 2

    tree = dt.Builder.id3(stopping=["min_gain:0.05", Watching()]).build(PENGUINS.dropna(), "sex")
    assert tree.depth == 3
