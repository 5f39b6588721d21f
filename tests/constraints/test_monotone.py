"""Monotone means the whole prediction function: on a grid of every value, seen or not, of every feature."""

import itertools
import pickle

import attrs
import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import dtframework as dt
from dtframework import cli
from dtframework.constraints import Monotone
from dtframework.sklearn import TreeClassifier, TreeRegressor

pytestmark = pytest.mark.filterwarnings("ignore::dtframework.DataWarning")

SIZES = ["S", "M", "L", "XL"]
DIRECTIONS = {"up": 1, "size": -1, "flag": 1}
AXES = {
    "up": [*range(-1, 11), None],
    "size": [*SIZES, None],
    "flag": [False, True, None],
    "twin": [-9, 1, 3, 5, 7, 20, None],
    "colour": [*"abcd", "unseen", None],
}
GRID = dict(zip(AXES, map(list, zip(*itertools.product(*AXES.values()), strict=True)), strict=True))


def table(seed, task, rows=400, turn=1):
    """Rows with gaps, whose target goes against every direction in places; or mostly, if `turn` is -1."""
    random = np.random.default_rng(seed)
    up, size, colour, flag = (random.integers(count, size=rows) for count in (10, 4, 4, 2))
    twin = up + random.normal(size=rows)  # Each is a good surrogate for the other.
    y = turn * (up / 3 - size + flag) + 2 * np.sin(up + colour) + 2 * (colour == 1) * (size - flag) + np.cos(twin)
    y = y + random.normal(size=rows)
    columns = {"up": up, "size": pd.Categorical.from_codes(size, SIZES, ordered=True), "twin": twin}
    data = pd.DataFrame(columns | {"flag": pd.array(flag > 0), "colour": np.array([*"abcd"])[colour]})
    data = data.mask(random.random(data.shape) < 0.1)
    return data.assign(y=y if task == "regression" else np.where(y > np.median(y), "yes", "no"))


def worst_step(tree):
    """The most that one step along a constrained axis of the grid moves the prediction the wrong way."""
    predicted = tree.predict_proba(GRID)[:, 1] if tree.classes else tree.predict(GRID)
    predicted = predicted.reshape([len(values) for values in AXES.values()])
    steps = [
        -sign * np.diff(np.delete(predicted, -1, axis), axis=axis) for axis, sign in enumerate(DIRECTIONS.values())
    ]
    return max(step.max() for step in steps)


def assert_monotone(tree):
    assert worst_step(tree) <= 1e-12
    if tree.classes:
        assert np.allclose(tree.store.summary.value.sum(axis=1), 1)


@attrs.frozen
class Jitter(dt.Pruner):
    """Knows nothing of constraints, and moves every prediction."""

    def simplify(self, tree, training):
        summary = tree.store.summary
        value = summary.value[np.random.default_rng(0).permutation(tree.n_nodes)]
        return tree.with_store(attrs.evolve(tree.store, summary=summary._replace(value=value)))


PRUNERS = [
    "cost_complexity:folds=3",
    "reduced_error",
    "shrinkage:30",
    "damped:20",
    "merge_alike",
    "best_subtree:9",
    ["shrinkage:5", "merge_alike"],
    Jitter(),
]
RECIPES = [
    ("default", {}),
    ("default", {"max_leaves": 7}),
    ("chaid", {"stopping": []}),
    ("cart", {"pruner": None}),
    ("id3", {"max_features": 2}),
    ("id3", {"numeric_splitter": "multiway", "max_depth": 3}),
    *(("id3", {"missing": name}) for name in ("fractional", "own_branch", "impute", "majority")),
    *(("id3", {"pruner": pruner}) for pruner in PRUNERS),
]
FOR_CLASSES = [
    ("c45", {}),
    ("c45", {"pruner": ["pessimistic", "merge_alike"], "numeric_splitter": "multiway", "missing": "own_branch"}),
    ("default", {"class_weight": {"yes": 4}, "costs": {("yes", "no"): 3}}),
]
CASES = [(task, *recipe) for task in ("classification", "regression") for recipe in RECIPES]
CASES += [("classification", *recipe) for recipe in FOR_CLASSES]
CASES += [("regression", "default", {"criterion": "quantile:q=0.8"}), ("regression", "ctree", {})]


@pytest.mark.parametrize(("task", "preset", "keywords"), CASES, ids=str)
def test_every_recipe_is_monotone_also_when_saved_and_refitted_to_contrary_rows(task, preset, keywords, tmp_path):
    seed = CASES.index((task, preset, keywords))
    tree = dt.Builder.preset(preset, monotone=DIRECTIONS, **keywords).build(table(seed, task))
    assert set(DIRECTIONS) & {node.feature for node in tree}
    assert_monotone(tree)
    tree.save(tmp_path / "tree.json")
    loaded = dt.load(tmp_path / "tree.json")
    assert loaded == tree
    assert_monotone(loaded.refit(table(seed + 100, task, rows=60, turn=-1)))


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_grid_catches_a_tree_without_the_constraint(task):
    assert worst_step(dt.Builder().build(table(0, task))) > 0.1


@pytest.mark.parametrize("pruner", [*PRUNERS, "pessimistic", "validated"], ids=str)
def test_a_finished_tree_stays_monotone_under_every_pruner(pruner):
    builder, data = dt.Builder.id3(monotone=DIRECTIONS), table(1, "classification")
    tree = pickle.loads(pickle.dumps(builder.build(data)))
    assert_monotone(dt.Builder(pruner=pruner).pruner.prune(tree, data, builder=builder))


def test_raised_subtrees_are_monotone():
    raised = 0
    for seed in range(4):
        builder, data = dt.Builder.id3(monotone=DIRECTIONS, pruner="pessimistic"), table(seed, "classification")
        tree = builder.build(data)
        raised += tree != attrs.evolve(builder, pruner=dt.pruning.Pessimistic(raising=False)).build(data)
        assert_monotone(tree)
    assert raised


def test_any_node_may_be_collapsed():
    tree = dt.Builder.id3(monotone=DIRECTIONS, max_depth=4).build(table(2, "regression"))
    for node in tree:
        if not node.is_leaf:
            assert_monotone(tree.collapse(node))


def test_surrogates_are_only_other_features():
    def surrogates(**keywords):
        tree = dt.Builder.cart(pruner=None, **keywords).build(table(3, "regression"))
        return {surrogate.split.feature for node in tree for surrogate in node.surrogates}

    assert "up" in surrogates()
    assert surrogates(monotone=DIRECTIONS) == {"twin", "colour"}


@pytest.mark.parametrize("preset", ["default", "id3"])
@pytest.mark.parametrize("split", [None, "colour", dt.Split("twin", cuts=[5])])
def test_guided_growth_is_monotone(preset, split):
    builder, data = dt.Builder.preset(preset, monotone=DIRECTIONS), table(4, "regression")
    tree = builder.grow(builder.build(data), data, split=dt.Split("up", cuts=[6]))
    assert_monotone(tree)
    assert_monotone(builder.grow(tree, table(5, "regression", turn=-1), at=1, split=split))


def test_regrowing_a_node_or_refitting_to_the_same_rows_changes_nothing():
    builder, data = dt.Builder.id3(monotone=DIRECTIONS, max_depth=6), table(6, "regression")
    tree = builder.build(data)
    assert tree.refit(data) == tree
    assert all(builder.grow(tree, data, at=node) == tree for node in range(1, 12))


@pytest.mark.parametrize(
    ("split", "reason"),
    [
        (dt.Split("up", cuts=[4]), "under Monotone, the rows at this node do not allow it"),
        ("flag", "under Monotone, the rows at this node allow none"),
        (dt.Split("size", categories={"S": 0, "L": 0, "M": 1, "XL": 1}), "Give cuts"),
        (dt.Split("flag", categories={True: 0, False: 1}), "False must take branch 0"),
    ],
)
def test_a_forced_split_cannot_break_it(split, reason):
    builder, data = dt.Builder.id3(monotone=DIRECTIONS, max_depth=1), table(7, "regression", turn=-3).dropna()
    with pytest.raises(dt.DTFrameworkError, match=reason):
        builder.grow(builder.build(data), data, split=split)


def test_a_subtree_is_not_grown_under_other_constraints_than_its_tree():
    free, data = dt.Builder.id3(max_depth=2), table(8, "regression")
    monotone = attrs.evolve(free, monotone=DIRECTIONS)
    for first, second in itertools.permutations([free, monotone]):
        with pytest.raises(dt.StrategyError, match="not those that the tree was grown with"):
            second.grow(first.build(data), data, at=1)
    assert monotone.grow(free.build(data), data) == monotone.build(data)


def test_branches_that_new_rows_put_out_of_order_share_their_mean():
    tree = dt.Builder.id3(monotone={"x": 1}, numeric_splitter="multiway").build({"x": [1, 2, 3], "y": [0.5, 2, 3]})
    assert tree.refit({"x": [1, 2, 2, 3], "y": [9.0, 0, 0, 5]}).predict({"x": [1, 2, 3]}) == pytest.approx([3, 3, 5])


def test_being_missing_is_not_part_of_the_order():
    data = {"x": [1, 2, None], "y": [5.5, 6.5, 0.5]}
    for missing in ("learned", "own_branch"):
        assert dt.Builder.id3(monotone={"x": 1}, missing=missing).build(data).predict(data).tolist() == data["y"]


@pytest.mark.parametrize("depth", [3, None])
@pytest.mark.parametrize("signs", [[1, -1, 0, 0], [1, -1, 1, 1]])
def test_it_fits_as_well_as_scikit_learn(depth, signs):
    random = np.random.default_rng(0)
    X, weight = random.normal(size=(1500, 4)).astype(np.float32), random.uniform(1, 3, 1500)
    y = X[:, 0] + np.sin(3 * X[:, 0]) - X[:, 1] + X[:, 2] * X[:, 3] + random.normal(size=1500)
    for ours, theirs, target in (
        (TreeRegressor, DecisionTreeRegressor, y),
        (TreeClassifier, DecisionTreeClassifier, y > 0),
    ):
        losses = []
        for model in (ours("cart", pruner=None), theirs(random_state=0)):
            model.set_params(max_depth=depth, monotonic_cst=signs).fit(X, target, sample_weight=weight)
            predicted = model.predict_proba(X)[:, 1] if target.dtype == bool else model.predict(X)
            losses.append(np.average((predicted - target) ** 2, weights=weight))
        assert losses[0] == pytest.approx(losses[1], rel=1e-3)  # Ties in the smallest nodes go other ways.


def test_every_interface_gives_the_same_tree(tmp_path):
    data = table(9, "regression")
    tree, X = dt.Builder(monotone=DIRECTIONS).build(data), data.drop(columns="y")
    assert dt.Builder(constraints="monotone:up=1,size=-1,flag=1,colour=0").build(data) == tree
    assert dt.Builder(constraints=[Monotone(up=1)], monotone={"size": -1, "flag": 1}).build(data) == tree
    for given in ([1, -1, 0, 1, 0], np.array([1.0, -1, 0, 1, 0]), DIRECTIONS, {0: 1, 1: -1, "flag": 1}):
        assert TreeRegressor(monotonic_cst=given).fit(X, data.y).tree_ == tree
    data.to_parquet(tmp_path / "rows.parquet")
    arguments = ["fit", str(tmp_path / "rows.parquet"), "-o", str(tmp_path / "tree.json"), "--monotone"]
    assert cli.main([*arguments, "up=1, size=-1", "--monotone", "flag=+1"]) == 0
    assert dt.load(tmp_path / "tree.json") == tree
    for wrong in ("up", "up=2", "up=1,up=-1", "up=1,size"):
        assert cli.main([*arguments, wrong]) != 0


@pytest.mark.parametrize(
    ("keywords", "target", "message"),
    [
        ({"monotone": {"body_mass": 1}}, "sex", "'body_mass', which is not a feature.*body_mass_g"),
        ({"monotone": {"island": 1}}, "body_mass_g", "'island', whose categories have no order"),
        ({"monotone": {"body_mass_g": 1}}, "species", "'species' has 3 classes"),
        ({"monotone": {"body_mass_g": 2}}, "sex", "must be 1, -1 or 0"),
        ({"monotone": [1, 0]}, "sex", "takes a dict"),
    ],
)
def test_what_cannot_be_monotone_is_refused(keywords, target, message):
    with pytest.raises(dt.DTFrameworkError, match=message):
        dt.Builder(**keywords).build(pd.DataFrame(dt.datasets.penguins()).dropna(), target)


def test_monotonic_cst_needs_a_sign_for_each_column():
    with pytest.raises(ValueError, match="each of the 2 columns"):
        TreeRegressor(monotonic_cst=[1]).fit([[1, 2], [3, 4]], [0.5, 1.5])


@pytest.mark.parametrize("name", ["float", "array", "directions", "a=1, b"])
def test_a_feature_of_any_name_stays_monotone_in_a_refit(name):
    tree = dt.Builder.id3(monotone={name: 1}).build({name: [1, 2], "y": [0.5, 1.5]})
    assert tree.refit({name: [1, 2], "y": [3.0, 1.0]}).predict({name: [1, 2]}).tolist() == [2, 2]


def test_a_date_has_an_order():
    data = {"day": pd.date_range("2024-01-01", periods=3), "y": [4.5, 1.0, 2.0]}
    assert dt.Builder.id3(monotone={"day": -1}).build(data).predict(data).tolist() == [4.5, 1.5, 1.5]


def test_several_outputs_are_refused():
    with pytest.raises(dt.DataError, match="predicts 2 numbers"):
        dt.Builder(criterion="multi_variance", monotone={"x": 1}).build({"x": [1], "a": [0.5], "b": [1.5]}, ["a", "b"])
