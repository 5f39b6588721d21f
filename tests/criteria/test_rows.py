"""Criteria that need the rows, against brute force, NumPy and scikit-learn."""

import itertools
import pickle

import attrs
import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.metrics import mean_pinball_loss
from sklearn.tree import DecisionTreeRegressor

import dtframework as dt
from dtframework.criteria import AbsoluteError, Quantile
from dtframework.nodes.summary import Summary
from dtframework.pruning import CostComplexity, Damped
from dtframework.pruning.chance import chance_gain
from dtframework.splitters import CutsAt
from dtframework.testing import check_criterion
from tests.sources.test_partitioned import in_parts


def table(seed, rows=40, gaps=0.0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": random.normal(size=rows), "few": random.integers(0, 5, rows).astype(float)})
    frame["kind"] = random.choice(list("abcde"), rows)
    y = frame["x"] + (frame["kind"] < "c") * random.normal() + random.standard_t(2, rows)
    frame = frame.mask(random.random(frame.shape) < gaps)
    return frame, y.round(seed % 3).to_numpy(), random.lognormal(size=rows) if seed % 2 else np.ones(rows)


def least_loss(y, weight, q):
    """The lowest pinball loss of any constant, which some target attains."""
    error = y[:, None] - y
    return (weight @ np.maximum(q * error, (q - 1) * error)).min()


def stored_loss(tree):
    return tree.store.summary.loss[tree.store.is_leaf].sum()


def splits_in_two(column):
    values = sorted(column.dropna().unique())
    if column.dtype.kind == "f":
        return [(column <= value).to_numpy() for value in values[:-1]]
    subsets = (subset for size in range(1, len(values)) for subset in itertools.combinations(values, size))
    return [column.isin(subset).to_numpy() for subset in subsets]


def best_score(column, y, weight, q, policy, least):
    known = column.notna().to_numpy()
    candidates = [[known, ~known]] if policy in ("learned", "own_branch") else []
    for left in splits_in_two(column):
        right = known & ~left
        placements = {
            "learned": [[left | ~known, right], [left, right | ~known]],
            "majority": [[~right, right] if weight[left].sum() >= weight[right].sum() else [left, ~left]],
            "own_branch": [[left, right, ~known] if not known.all() else [left, right]],
        }
        candidates += placements.get(policy, [[left, right]])
    falls = [
        least_loss(y[whole], weight[whole], q) - sum(least_loss(y[side], weight[side], q) for side in sides)
        for sides in candidates
        if min(side.sum() for side in sides) >= least and (whole := np.any(sides, axis=0)).any()
    ]
    return max(falls) / weight.sum()


@pytest.mark.parametrize("policy", ["learned", "majority", "own_branch", "surrogate"])
@pytest.mark.parametrize("seed", range(6))
def test_every_features_best_split_is_that_of_brute_force(seed, policy):
    (frame, y, weight), q, least = table(seed, gaps=0.15 * (seed > 0)), [0.5, 0.9, 0.25][seed % 3], 1 + seed // 3 * 2
    builder = dt.Builder(criterion=Quantile(q), missing=policy, pruner=None, max_depth=1, min_samples_leaf=least)
    expected = {name: best_score(frame[name], y, weight, q, policy, least) for name in frame}
    ranked = builder.rank_splits(frame, y, sample_weight=weight)
    assert {record["feature"]: record["score"] for record in ranked} == pytest.approx(expected)
    assert builder.build(frame, y, sample_weight=weight).root.score == pytest.approx(max(expected.values()))


@attrs.frozen
class Plain(dt.RowCriterion):
    """Absolute error with only the required hooks."""

    def estimate(self, rows):
        return AbsoluteError().estimate(rows)

    def row_loss(self, rows, value):
        return np.abs(rows.target - value[:, 0])


@pytest.mark.parametrize("policy", ["learned", "fractional", "impute", "own_branch", "surrogate"])
@pytest.mark.parametrize("splitter", ["subsets", "subsets:exhaustive=2", "multiway"])
def test_the_two_required_hooks_give_the_same_tree_as_the_fast_ones(policy, splitter):
    frame, y, weight = table(5, rows=80, gaps=0.1)
    options = {"missing": policy, "categorical_splitter": splitter, "min_samples_leaf": 3}
    fast, plain = (dt.Builder.id3(criterion=criterion, **options) for criterion in ("absolute_error", Plain()))
    assert fast.build(frame, y, sample_weight=weight) == plain.build(frame, y, sample_weight=weight)


def test_cuts_by_value_and_rules_that_see_every_candidate_get_the_same_scores():
    @attrs.frozen
    class AtValues(dt.Splitter):
        def propose(self, batch):
            values = batch.by_value()
            yield CutsAt(np.arange(len(values.node)).repeat(np.diff(values.start)), values.values)

    @attrs.frozen
    class ThreeRows(dt.StoppingRule):
        def allows(self, candidates):
            return candidates.rows.min(axis=1) >= 3

    frame, y, weight = table(5, rows=80, gaps=0.1)
    usual = dt.Builder.id3(criterion="absolute_error", min_samples_leaf=3)
    other = dt.Builder.id3(criterion="absolute_error", numeric_splitter=AtValues(), stopping=ThreeRows())
    expected = usual.build(frame, y, sample_weight=weight).predict(frame)
    for builder in (other, attrs.evolve(other, numeric_splitter="threshold")):
        assert builder.build(frame, y, sample_weight=weight).predict(frame) == pytest.approx(expected)


def test_weights_that_swing_the_median_across_many_rows_change_no_score():
    y = np.r_[np.linspace(-1, 1, 300), np.tile([-9.0, 9], 150)][np.arange(600).reshape(2, -1).T.ravel()]
    rows = dt.RowGroups(np.array([0, 600]), y, np.where(np.abs(y) > 1, 1e3, 1) * np.linspace(1, 1.001, 600))
    cuts = y.argsort(kind="stable").argsort(), np.zeros(599, np.int64), np.arange(1, 600)
    assert AbsoluteError().score_cuts(rows, *cuts) == pytest.approx(Plain().score_cuts(rows, *cuts), abs=1e-12)


@pytest.mark.parametrize("weighted", [False, True])
def test_the_training_loss_is_scikit_learns(weighted):
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 4)).astype(np.float32)
    y, weight = X[:, 0] * X[:, 1] + X[:, 2] + random.standard_t(2, 2000), random.lognormal(size=2000) ** weighted
    ours = dt.Builder.id3(criterion="absolute_error", max_depth=4).build(X, y, sample_weight=weight)
    theirs = DecisionTreeRegressor(criterion="absolute_error", max_depth=4).fit(X, y, sample_weight=weight)
    assert weight @ np.abs(ours.predict(X) - y) == pytest.approx(weight @ np.abs(theirs.predict(X) - y), rel=1e-3)
    assert stored_loss(ours) == pytest.approx(weight @ np.abs(ours.predict(X) - y))


@pytest.mark.parametrize("q", [0.1, 0.5, 0.75])
def test_leaves_predict_their_quantile_after_growth_and_refit(q):
    (frame, y, _), (new, new_y, _) = table(2, rows=200, gaps=0.1), table(8, rows=300, gaps=0.1)
    tree = dt.Builder(criterion=Quantile(q), pruner=None, min_samples_leaf=10).build(frame, y)
    for fitted, X, target in ((tree, frame, y), (tree.refit(new, new_y), new, new_y)):
        by_leaf = pd.Series(target).groupby(fitted.apply(X))
        expected = by_leaf.transform(np.quantile, q, method="averaged_inverted_cdf")
        assert fitted.predict(X) == pytest.approx(expected)


def test_frequencies_are_copies_and_neither_order_threads_nor_the_scale_of_weights_matter():
    frame, y, weight = table(1, rows=90, gaps=0.1)
    builder, count, order = dt.Builder(criterion="absolute_error", pruner=None), np.arange(90) % 3, np.arange(90)[::-1]
    copies = np.arange(90).repeat(count)
    assert builder.build(frame, y, frequency=count) == builder.build(frame.iloc[copies], y[copies])
    other = attrs.evolve(builder, n_jobs=2).build(frame.iloc[order], y[order], sample_weight=1e-7 * weight[order])
    assert other == builder.build(frame, y, sample_weight=weight)


def steps(rows, seed=0):
    """Medians 0, 5 and 9, with a twentieth of the targets wild."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"x": random.random(rows), "noise": random.random(rows), "kind": random.choice([*"abc"], rows)}
    )
    truth = np.where(frame["x"] < 0.5, 0.0, np.where(frame["kind"] == "b", 9.0, 5.0))
    return frame, truth + random.normal(size=rows) + (random.random(rows) < 0.05) * 1e4, truth


@pytest.mark.parametrize("pruner", ["validated", "cost_complexity:rule=1se,folds=3", "reduced_error"])
def test_pruned_trees_of_medians_ignore_outliers_and_know_their_loss(pruner):
    frame, y, truth = steps(1500)
    tree = dt.Builder(criterion="absolute_error", pruner=pruner, max_depth=6).build(frame, y)
    assert tree.n_leaves <= 3 if pruner == "validated" else tree.n_leaves < 20
    assert np.abs(tree.predict(frame) - truth).mean() < (0.2 if "1se" not in pruner else 4)
    assert stored_loss(tree) == pytest.approx(np.abs(tree.predict(frame) - y).sum(), rel=1e-12)


@pytest.mark.parametrize("rows", [100, 300])
def test_outliers_that_hold_nearly_all_the_loss_neither_hide_splits_nor_win_leaves(rows):
    for seed in range(3):
        frame, y, truth = steps(rows, seed)
        assert np.abs(dt.Builder(criterion="absolute_error").build(frame, y).predict(frame) - truth).mean() < 0.6


def test_a_long_tail_that_is_signal_keeps_its_small_leaves():
    x = np.random.default_rng(0).random(600)
    y = np.exp(12 * x + np.random.default_rng(1).normal(0, 0.01, 600))
    assert (
        np.abs(dt.Builder(criterion="absolute_error").build({"x": x}, y).predict({"x": x}) - y).mean() < y.mean() / 20
    )


def test_a_subclass_that_changes_the_loss_does_not_inherit_the_scores_of_cuts():
    @attrs.frozen
    class Squared(AbsoluteError):
        def row_loss(self, rows, value):
            return (rows.target - value[:, 0]) ** 2

    assert dt.Builder.id3(criterion=Squared()).build({"x": [1, 2], "y": [0.5, 8.5]}).root.score == 16


def test_the_default_quantile_tree_covers_new_rows_and_reports_the_pinball_loss():
    random = np.random.default_rng(0)
    X = random.random((6000, 2))
    y = random.normal(size=6000) * np.where(X[:, 0] < 0.5, 1, 4)  # Only the spread differs.
    tree = dt.Builder(criterion="quantile:q=0.9").build(X[:2000], y[:2000])
    predicted = tree.predict(X[2000:])
    assert tree.root.feature == "x0"
    assert np.mean(y[2000:] <= predicted) == pytest.approx(0.9, abs=0.025)
    assert tree.evaluate(X[2000:], y[2000:])["loss"] == pytest.approx(mean_pinball_loss(y[2000:], predicted, alpha=0.9))


@pytest.mark.parametrize("q", [0.9, 0.98])
def test_what_a_quantile_gains_by_chance_follows_its_asymptotic_variance(q):
    y = norm.ppf((np.arange(4000) + 0.5) / 4000)
    builder = dt.Builder.id3(criterion=Quantile(q))
    training = builder.training(builder.dataset({"x": 0 * y}, y))
    found = chance_gain(training.grow(training.data).store, training.objective)
    assert found == pytest.approx(q * (1 - q) / 2 / norm.pdf(norm.ppf(q)) ** 2, rel=0.2)


@pytest.mark.parametrize("seed", [5, 13])
def test_the_default_quantile_tree_does_not_take_that_gain_for_an_effect(seed):
    random = np.random.default_rng(seed)
    X, y = random.normal(size=(1500, 3)), random.normal(size=1500)
    assert dt.Builder(criterion="quantile:q=0.9").build(X, y).n_leaves == 1


def test_many_categories_are_ordered_by_their_medians():
    kind = np.arange(20).repeat(5)
    y = np.where(kind % 2, 10.0, 0) + np.where(np.arange(100) % 5 == 0, 1e3 * kind, 0)
    tree = dt.Builder.cart(criterion="absolute_error", pruner=None, max_depth=1).build({"k": kind.astype(str)}, y)
    assert tree.predict({"k": kind.astype(str)}).tolist() == np.where(kind % 2, 10, 0).tolist()


def test_no_finished_tree_keeps_rows_and_a_saved_one_refits_alike(tmp_path):
    frame, y, _ = steps(300)
    builder = dt.Builder(criterion="absolute_error", max_depth=4)
    tree = builder.build(frame, y)
    tree.save(tmp_path / "tree.json")
    assert dt.load(tmp_path / "tree.json").refit(frame, y) == pickle.loads(pickle.dumps(tree)) == tree
    regrown, small = builder.grow(tree, frame, y, at=1, split="kind"), attrs.evolve(builder, max_leaves=2)
    for made in (tree, tree.refit(frame, y), regrown, small.build(frame, y), Damped(4).prune(tree, frame, y)):
        assert type(made.store.summary) is Summary
        assert stored_loss(made) == pytest.approx(np.abs(made.predict(frame) - y).sum())


def test_a_finished_tree_is_cut_without_rows_but_smoothed_only_with_its_own():
    (frame, y, _), (other, other_y, _) = steps(300), steps(300, seed=1)
    tree = dt.Builder.cart(criterion="absolute_error", pruner=None, max_depth=4).build(frame, y)
    assert CostComplexity(cp=1).prune(tree).n_leaves == 1
    for data in ((), (other, other_y)):
        with pytest.raises(dt.StrategyError, match=r"AbsoluteError\(\) needs the rows"):
            Damped(4).prune(tree, *data)


def test_a_monotone_tree_of_medians_is_monotone():
    frame, y, _ = table(2, rows=300)
    tree = dt.Builder(criterion="absolute_error", monotone={"x": 1}, pruner=None).build(frame[["x"]], y)
    assert tree.n_leaves > 5
    assert (np.diff(tree.predict({"x": np.sort(frame["x"])})) >= 0).all()
    assert stored_loss(tree) == pytest.approx(np.abs(tree.predict(frame) - y).sum())


@pytest.mark.parametrize("kind", [float, bool])
def test_a_monotone_quantile_rises_where_the_mean_falls(kind):
    random = np.random.default_rng(0)
    x = random.random(1000)
    y = random.normal(size=1000) * np.where(x > 0.5, 4, 1) - (x > 0.5)
    data = {"x": x if kind is float else x > 0.5, "y": y}
    rising, falling = (dt.Builder(criterion="quantile:q=0.9", monotone={"x": sign}) for sign in (1, -1))
    assert rising.build(data).predict({"x": [kind(0), kind(1)]}) == pytest.approx([1.28, 4.13], abs=0.5)
    assert np.ptp(falling.build(data).predict(data)) < 0.5


@pytest.mark.parametrize("missing", ["learned", "own_branch", "impute"])
def test_a_monotone_search_judges_the_medians_that_the_branches_get(missing):
    frame, y, _ = table(2, rows=200, gaps=0.2)
    builder = dt.Builder.id3(criterion="absolute_error", monotone={"x": 1}, missing=missing)
    tree = builder.build(frame[["x"]], y)
    medians = pd.Series(y).groupby(tree.apply(frame)).transform("median")
    assert tree.n_leaves > 3
    assert tree.predict(frame) == pytest.approx(medians.to_numpy())  # No leaf had to be clipped.


def test_ranked_splits_show_the_medians_of_their_branches():
    (record,) = dt.Builder(criterion="absolute_error").rank_splits({"x": [1, 1, 1, 2, 2, 2], "y": [1, 2, 90, 7, 8, 9]})
    assert list(record["values"].values()) == [2, 8]


def test_data_in_partitions_is_refused_by_name():
    builder = dt.Builder(criterion="absolute_error")
    with pytest.raises(dt.StrategyError, match=r"AbsoluteError\(\) needs the rows.*partitions"):
        builder.build(in_parts(builder.dataset(*table(0)[:2])))


@pytest.mark.parametrize(
    ("hook", "result", "message"),
    [
        ("estimate", lambda rows: rows.target, "estimate gave shape"),
        ("estimate", lambda rows: np.full(len(rows), np.nan), "not finite"),
        ("row_loss", lambda rows, value: rows.target - value, r"row_loss gave shape .* value\[:, 0\]"),
        ("score_cuts", lambda rows, rank, group, cut: rows.target, "scores of shape"),
        ("score_branches", lambda rows, group, branches: group * np.nan, "NaN"),
    ],
)
def test_a_faulty_hook_is_named(hook, result, message):
    faulty = type("Faulty", (Plain,), {hook: staticmethod(result)})()
    with pytest.raises(dt.StrategyError, match=rf"Faulty\(\) failed: .*{message}"):
        dt.Builder.id3(criterion=faulty).build(*table(0)[:2])


@pytest.mark.parametrize(
    ("hook", "result", "message"),
    [
        ("estimate", lambda rows: np.full(len(rows), np.median(rows.target)), "must not depend on the others"),
        ("score_cuts", Quantile().score_cuts, "but score_branches gives"),
    ],
)
def test_the_kit_catches_mixed_up_groups_and_scores_that_disagree(hook, result, message):
    with pytest.raises(AssertionError, match=message):
        check_criterion(type("Faulty", (Plain,), {hook: staticmethod(result)})(), examples=10)


@pytest.mark.parametrize("q", [0, 1, 90, "high"])
def test_q_lies_between_0_and_1(q):
    with pytest.raises(dt.StrategyError, match="q must be"):
        Quantile(q)


@pytest.mark.parametrize(
    ("hook", "function", "law"),
    [
        ("row_loss", lambda self, rows, value: -np.abs(rows.target - value[:, 0]), "loss"),
        ("row_loss", lambda self, rows, value: rows.target - value[:, 0], "loss"),
        ("score_branches", lambda self, *given: -dt.RowCriterion.score_branches(self, *given), "higher_is_better"),
    ],
)
def test_the_kit_catches_a_wrong_sign(hook, function, law):
    with pytest.raises(AssertionError, match=f"waive='{law}'"):
        check_criterion(type("Wrong", (AbsoluteError,), {hook: function})(), examples=3)
