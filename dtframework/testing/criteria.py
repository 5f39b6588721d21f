"""The laws of split criteria."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from dtframework import registry
from dtframework.arrays import Array, Bools, Floats
from dtframework.builder import Builder
from dtframework.criteria.base import ImpurityCriterion, SplitCriterion
from dtframework.data import Dataset, Task
from dtframework.errors import DTFrameworkError
from dtframework.nodes.measure import Rows, Slotted
from dtframework.splitters.base import NodeSplitter
from dtframework.testing.cases import cases, made_up, sampled
from dtframework.testing.laws import Broken, call, grows_soundly, hold, require

_GROUPS = 6
"""A table's rows are pooled into at most this many groups, and every way to part the groups in two is scored."""


def check_criterion(
    criterion: SplitCriterion | str,
    *,
    side: Mapping[str, Sequence[Any]] | None = None,
    data: Any = None,
    target: Any = None,
    examples: int = 40,
) -> None:
    """Check a criterion's scores, its hooks, its declarations and the trees that it grows.

    Scores must have the right shape, never be NaN, and depend neither on the order of the branches nor on the other
    candidates in a block. Separating the rows must not always lose to mixing them. `weight`, `order`, `term`,
    `concave`, `quadratic`, `bounds` and `centred` must be true.
    A table that `prepare` refuses with a `DataError` is skipped.

    Args:
        criterion: An instance or a registered name.
        side: The values to draw each side column from. By default, 0 and 1.
        data: A table of your own to draw rows from, where made-up ones will not do.
        target: The target of `data`, as in `Builder.build`.
        examples: How many tables to try.

    Raises:
        AssertionError: With the broken law and a minimal counterexample.

    Examples:
        >>> check_criterion("variance")
    """
    __tracebackhide__ = True
    found = registry.resolve(criterion, SplitCriterion)  # type: ignore[type-abstract]
    builder = Builder.id3(criterion=found)
    if data is None:
        side = {**dict.fromkeys(found.side_columns, (0, 1)), **(side or {})}
        tables = made_up(_shapes(builder, side), side)
    else:
        tables = sampled(builder.dataset(data, target))
    hold(found, _formulas, builder, cases(tables, 2 * examples))  # Far cheaper than growing trees.
    hold(found, _trees, builder, cases(tables, (examples + 1) // 2, "categorical_splitter", "missing"))


def _shapes(builder: Builder, side: Mapping[str, Sequence[Any]]) -> list[tuple[Task, int]]:
    """The criterion's tasks with one target; and with two, if it takes them."""
    task = builder.criterion.task
    single: list[tuple[Task, int]] = [(task, 1)] if task else [("classification", 1), ("regression", 1)]
    try:
        builder.build(next(made_up([("regression", 2)], side)))
    except DTFrameworkError:
        return single
    return [*single, ("regression", 2)]


def _formulas(builder: Builder, data: Dataset) -> None:
    criterion = builder.objective(data).criterion
    assert isinstance(criterion, SplitCriterion)
    target = data.target - np.average(data.target, 0, data.weights) if criterion.centred else data.target
    groups = _groups(criterion, data, target)
    weight, expected = call(criterion.weight, groups), _pooled(data.weights)
    require(
        np.shape(weight) == expected.shape and np.allclose(weight, expected),
        f"weight must give the rows behind the sums: {expected.tolist()} for {groups.tolist()}, not {weight}",
    )
    splits = _two_way(groups)
    scores = _score(criterion, splits)
    finite = np.abs(scores[np.isfinite(scores)])
    rounding = 1e-7 * max(finite.max(initial=0), float(call(criterion.scale, groups.sum(axis=0)[None])[0]), 1e-3)
    for block in (splits, np.stack([groups, np.roll(groups, 1, axis=0)])):
        _stands_alone(criterion, block, rounding)
    _prefers_separation(criterion, splits, scores, rounding)
    if criterion.concave:
        _is_concave(criterion, splits, scores, rounding)
        if data.schema.classes and criterion.default_statistics:
            skewed = _skewed(len(data.schema.classes))
            _is_concave(criterion, skewed, found := _score(criterion, skewed), rounding + 1e-7 * np.abs(found).max())
    if criterion.quadratic and criterion.concave and criterion.default_statistics and len(data.schema.classes) <= 2:
        _is_quadratic(criterion, splits, scores, rounding)
    if criterion.bounds:
        _bounds(criterion, groups, scores, rounding)
    if criterion.term(np.zeros(1)) is not None:
        _has_term(criterion, splits[:, 0])
    if (key := call(criterion.order, groups)) is not None:
        _orders(criterion, groups, np.asarray(key), scores, rounding)
    if criterion.centred:
        _is_centred(criterion, groups, _groups(criterion, data, target + 3), scores, rounding)


def _groups(criterion: SplitCriterion, data: Dataset, target: Array) -> Floats:
    """The sums of a few groups of rows, `(groups, statistics)`."""

    def of(rows: slice) -> Floats:
        side = {name: column[rows] for name, column in data.side.items()}
        found = call(criterion.statistics, Rows(target[rows], len(data.schema.classes), side))
        if not isinstance(found, Slotted):
            return np.asarray(found, float)
        values = np.ones((len(found.slot), 1)) if found.values is None else np.asarray(found.values)
        dense = np.zeros((len(values), found.n_slots, values.shape[1]))
        dense[np.arange(len(values)), np.asarray(found.slot, int)] = values
        return dense.reshape(len(values), -1)

    each = of(slice(None))
    require(each.ndim == 2 and len(each) == len(data), f"statistics must be (rows, statistics), not {each.shape}")
    require(np.isfinite(each).all(), f"statistics must be finite, not {each.tolist()}")
    alone = of(slice(-1, None))
    require(
        alone.shape == each[-1:].shape and np.allclose(alone, each[-1:]),
        "a row's statistics must not depend on the other rows, which may be in other nodes; use prepare",
    )
    return _pooled(each * data.weights[:, None])


def _pooled(each: Floats) -> Floats:
    return np.array([each[first::_GROUPS].sum(axis=0) for first in range(min(len(each), _GROUPS))])


def _two_way(groups: Floats) -> Floats:
    """Every split of the groups in two. Split `i` has on its left the groups whose bits are set in `i + 1`."""
    left = (np.arange(1, 2 ** len(groups) - 1)[:, None] >> np.arange(len(groups))) & 1
    return np.stack([left @ groups, (1 - left) @ groups], axis=1)


def _skewed(n_classes: int) -> Floats:
    """Splits of a large node that take off a row of each class and more of the first: where entropies tend to dent."""
    left = np.ones((8, n_classes))
    left[:, 0] = 2 ** np.arange(8)
    return np.stack([left, 500 - left], axis=1)


def _score(criterion: SplitCriterion, children: Floats) -> Floats:
    scores = np.asarray(call(criterion.score, children.sum(axis=1), children), float)
    require(scores.shape == (len(children),), f"score must give shape ({len(children)},), not {scores.shape}")
    for at in np.flatnonzero(np.isnan(scores))[:1]:
        raise Broken(f"score is NaN for the split {children[at].tolist()}; look for 0 / 0 or 0 * log(0)")
    return scores


def _differ(first: Floats, second: Floats, rounding: float) -> Bools:
    return ~np.isclose(first, second, rtol=1e-7, atol=rounding)


def _stands_alone(criterion: SplitCriterion, block: Floats, rounding: float) -> None:
    scores = _score(criterion, block)
    require(not _differ(scores, _score(criterion, block), rounding).any(), "the same split must always score the same")
    for at in (0, len(block) // 2, len(block) - 1):
        alone = _score(criterion, block[at : at + 1])[0]
        if _differ(scores[at], alone, rounding):
            raise Broken(
                f"the split {block[at].tolist()} scores {alone:g} alone but {scores[at]:g} in a block; "
                "does every sum, min and max name its axis?"
            )
    for at in np.flatnonzero(_differ(scores, _score(criterion, block[:, ::-1]), rounding))[:1]:
        raise Broken(f"the order of the branches must not change the score of {block[at].tolist()}")


def _prefers_separation(criterion: SplitCriterion, splits: Floats, scores: Floats, rounding: float) -> None:
    weight = criterion.weight(splits)
    mixed = _score(criterion, (weight / weight.sum(axis=1)[:, None])[..., None] * splits.sum(axis=1)[:, None])
    if np.isfinite(scores).all() and (scores < mixed - rounding).all():
        raise Broken(
            f"higher must be better, but every split, such as {splits[0].tolist()}, scores less than branches of the "
            "same sizes that separate nothing"
        )


def _is_concave(criterion: SplitCriterion, splits: Floats, scores: Floats, rounding: float) -> None:
    """A concave impurity makes the score convex: no split between two others scores above the line through them."""
    for at in np.flatnonzero(scores == -np.inf)[:1]:
        raise Broken(f"it declares concave, but rejects the split {splits[at].tolist()}, which leaves a hole")
    first, second = np.triu_indices(len(splits), 1)
    for share in (0.5, 0.05):  # A dent near a pure branch shows only close to it.
        between = (1 - share) * splits[first] + share * splits[second]
        found, line = _score(criterion, between), (1 - share) * scores[first] + share * scores[second]
        for at in np.flatnonzero(found > line + rounding)[:1]:
            raise Broken(
                f"it declares concave, but is not: {between[at].round(9).tolist()} lies between the splits "
                f"{splits[first[at]].tolist()} and {splits[second[at]].tolist()}, yet scores {found[at]:g}, "
                f"above the {line[at]:g} on the line between their scores"
            )


def _bounds(criterion: SplitCriterion, groups: Floats, scores: Floats, rounding: float) -> None:
    splits = _two_way(groups)
    for at, group in enumerate(groups):
        on_left = (np.arange(1, len(splits) + 1) >> at) & 1 == 1
        short = splits - [group, 0 * group]
        some = np.flatnonzero(on_left & (np.arange(1, len(splits) + 1) != 1 << at))
        found = criterion.score(splits[some].sum(axis=1), short[some]) if len(some) else scores[some]
        for split in some[found < scores[some] - rounding][:1]:
            raise Broken(
                f"it declares concave or bounds, but adding rows to a branch raises the score, from "
                f"{short[split].tolist()} to {splits[split].tolist()}; is its impurity ever negative?"
            )


def _is_quadratic(criterion: SplitCriterion, splits: Floats, scores: Floats, rounding: float) -> None:
    explained = (splits[..., -1 if criterion.task == "classification" else 1] ** 2 / criterion.weight(splits)).sum(
        axis=1
    )
    order = explained.argsort()
    for at in np.flatnonzero(np.diff(scores[order]) < -rounding)[:1]:
        raise Broken(
            f"it declares quadratic, but prefers {splits[order[at]].tolist()} to {splits[order[at + 1]].tolist()}, "
            "which has less squared error"
        )


def _has_term(criterion: SplitCriterion, counts: Floats) -> None:
    require(isinstance(criterion, ImpurityCriterion), "only an ImpurityCriterion may give a term")
    hooks: Any = criterion
    require(call(hooks.term, np.zeros(1)) == 0, "term must be 0 at 0")
    total = counts.sum(axis=1).max()
    counts = counts * (total / counts.sum(axis=1, keepdims=True))  # Of one size, so of one factor.
    summed, impurity = hooks.term(np.array([total])) - call(hooks.term, counts).sum(axis=1), hooks.impurity(counts)
    at = np.abs(summed).argmax()
    factor = impurity[at] / summed[at] if abs(summed[at]) > 1e-9 else 1.0
    require(
        factor > 0 and np.allclose(factor * summed, impurity, atol=1e-7),
        "the impurity must be term(n) - sum(term(counts)), times a positive function of n",
    )


def _orders(criterion: SplitCriterion, groups: Floats, key: Floats, scores: Floats, rounding: float) -> None:
    require(key.shape == (len(groups),), f"order must give shape ({len(groups)},), not {key.shape}")
    if criterion.concave:  # Only then does the engine add keys up.
        mean = np.average(key, weights=criterion.weight(groups))
        whole = criterion.order(groups.sum(axis=0)[None])
        require(whole is not None and np.allclose(whole, mean), "order must be the mean of some quantity over the rows")
    if np.isfinite(scores).all():  # Like a minimum leaf size, rejecting splits may hide the best from any order.
        best_cut = scores[(1 << key.argsort()).cumsum()[:-1] - 1].max()
        require(
            best_cut >= scores.max() - rounding,
            f"the best two subsets of the categories {groups.tolist()} score {scores.max():g}, "
            f"but no cut in the order {key.tolist()} scores over {best_cut:g}",
        )


def _is_centred(criterion: SplitCriterion, groups: Floats, shifted: Floats, scores: Floats, rounding: float) -> None:
    same = not _differ(scores, _score(criterion, _two_way(shifted)), rounding).any()
    require(same, "it declares centred, but adding 3 to the target changes its scores")
    before, after = (call(criterion.value, sums.sum(axis=0)[None]) for sums in (groups, shifted))
    require(
        np.allclose(before + 3, after), "it declares centred, but adding 3 to the target does not add 3 to its value"
    )


@attrs.frozen
class _EveryThreshold(NodeSplitter):
    """Lists every cut itself, so that none can be skipped."""

    def candidates(self, values: Floats, sums: Floats, rows: Floats) -> Iterable[Bools]:
        return values > values[:-1, None]


def _trees(builder: Builder, data: Dataset) -> None:
    tree = grows_soundly(builder, data)
    if builder.criterion.concave:
        full = attrs.evolve(builder, numeric_splitter=_EveryThreshold(), max_depth=1).build(data)
        same = np.isclose(tree.store.score[0], full.store.score[0], rtol=1e-7, atol=1e-9)
        require(same, "it declares concave, but skipping candidates loses the best split")
