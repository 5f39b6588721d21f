"""The laws of a criterion's formulas, by name."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from dtframework.arrays import Array, Bools, Floats
from dtframework.criteria.base import ImpurityCriterion, SplitCriterion
from dtframework.criteria.fitness import check_loss
from dtframework.data import Dataset
from dtframework.errors import StrategyError
from dtframework.nodes.measure import Rows, Slotted
from dtframework.testing.laws import Broken, call, require

_GROUPS = 6
"""A table's rows are pooled into at most this many groups, and every way to part the groups in two is scored."""


class Trial:
    """A prepared criterion on one table. Making one checks what every law relies on: shapes, and no NaN.

    Attributes:
        target: The targets as the criterion sees them.
        groups: `(groups, statistics)` the sums of a few groups of rows.
        splits: Every split of the groups in two.
        scores: Their scores.
        rounding: Scores this close are equal.
    """

    def __init__(self, criterion: SplitCriterion, data: Dataset) -> None:
        self.criterion, self.data = criterion, data
        self.target = data.target - np.average(data.target, 0, data.weights) if criterion.centred else data.target
        self.groups = self.grouped(self.target)
        self.splits = _two_way(self.groups)
        self.scores = _score(criterion, self.splits)
        scale = float(call(criterion.scale, self.groups.sum(axis=0)[None])[0])
        self.rounding = 1e-7 * max(np.abs(self.scores[np.isfinite(self.scores)]).max(initial=0), scale, 1e-3)

    def statistics(self, target: Array, rows: Array) -> Floats:
        """`(rows, statistics)` for some targets, beside the side columns of `rows`."""
        side = {name: column[rows] for name, column in self.data.side.items()}
        each = call(self.criterion.statistics, Rows(target, len(self.data.schema.classes), side))
        if isinstance(each, Slotted):
            values = np.ones((len(each.slot), 1)) if each.values is None else np.asarray(each.values)
            dense = np.zeros((len(values), each.n_slots, values.shape[1]))
            dense[np.arange(len(values)), np.asarray(each.slot, int)] = values
            each = dense.reshape(len(values), -1)
        found = np.asarray(each, float)
        require(
            found.ndim == 2 and len(found) == len(rows), f"statistics must be (rows, statistics), not {found.shape}"
        )
        return found

    def grouped(self, target: Array) -> Floats:
        """The sums of the groups, were these the targets."""
        each = self.statistics(target, np.arange(len(target)))
        require(np.isfinite(each).all(), f"statistics must be finite, not {each.tolist()}")
        return _pooled(each * self.data.weights[:, None])

    @functools.cached_property
    def balanced(self) -> Floats:
        """As `groups`, with each target paired with every row's side columns, so that only the targets differ."""
        count, weights = len(self.target), self.data.weights
        each = self.statistics(self.target.repeat(count, axis=0), np.tile(np.arange(count), count))
        return _pooled(np.average(each.reshape(count, count, -1), 1, weights) * weights[:, None])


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


def _statistics(trial: Trial) -> None:
    rows = np.arange(len(trial.target))
    each, alone = trial.statistics(trial.target, rows), trial.statistics(trial.target[-1:], rows[-1:])
    require(
        alone.shape == each[-1:].shape and np.allclose(alone, each[-1:]),
        "a row's statistics must not depend on the other rows, which may be in other nodes; use prepare",
    )


def _weight(trial: Trial) -> None:
    weight, expected = call(trial.criterion.weight, trial.groups), _pooled(trial.data.weights)
    require(
        np.shape(weight) == expected.shape and np.allclose(weight, expected),
        f"weight must give the rows behind the sums: {expected.tolist()} for {trial.groups.tolist()}, not {weight}",
    )


def _blocks(trial: Trial) -> tuple[Floats, Floats]:
    """Splits in two, and splits with a branch for each group."""
    return trial.splits, np.stack([trial.groups, np.roll(trial.groups, 1, axis=0)])


def _independent(trial: Trial) -> None:
    criterion, rounding = trial.criterion, trial.rounding
    for block in _blocks(trial):
        scores = _score(criterion, block)
        again = _score(criterion, block)
        require(not _differ(scores, again, rounding).any(), "the same split must always score the same")
        for at in (0, len(block) // 2, len(block) - 1):
            alone = _score(criterion, block[at : at + 1])[0]
            if _differ(scores[at], alone, rounding):
                raise Broken(
                    f"the split {block[at].tolist()} scores {alone:g} alone but {scores[at]:g} in a block; "
                    "does every sum, min and max name its axis?"
                )


def _branch_order(trial: Trial) -> None:
    for block in _blocks(trial):
        forward, backward = (_score(trial.criterion, children) for children in (block, block[:, ::-1]))
        for at in np.flatnonzero(_differ(forward, backward, trial.rounding))[:1]:
            raise Broken(f"the order of the branches must not change the score of {block[at].tolist()}")


def _over_mixing(trial: Trial, groups: Floats) -> tuple[Floats, str]:
    """How far each split of the groups scores above a split that mixes them; NaN if either is rejected."""
    splits = _two_way(groups)
    weight = trial.criterion.weight(splits)
    mixed = (weight / weight.sum(axis=1)[:, None])[..., None] * splits.sum(axis=1)[:, None]
    lead = np.subtract(*(call(trial.criterion.score, children.sum(axis=1), children) for children in (splits, mixed)))
    return np.where(np.isfinite(lead), lead, np.nan), (
        f"higher must be better, but splits such as {splits[np.argmin(lead)].round(9).tolist()} score less than "
        "branches of the same sizes that separate nothing, and none scores more"
    )


def _higher_is_better(trial: Trial) -> None:
    """A criterion may penalise separating a side column, as a fair one does, so here none is separated."""
    lead, complaint = _over_mixing(trial, trial.balanced)
    require(not (lead < -trial.rounding).all(), complaint)


def _score_leaning(trial: Trial) -> tuple[int, str]:
    lead, complaint = _over_mixing(trial, trial.groups)
    return _leaning(np.append(lead, _over_mixing(trial, trial.balanced)[0]), trial.rounding), complaint


def _loss(trial: Trial) -> None:
    try:
        check_loss(trial.criterion, trial.data)
    except StrategyError as error:
        raise Broken(str(error).removeprefix(f"{trial.criterion!r} failed: ")) from None
    sums, value = _predictions(trial)
    loss, doubled = (np.asarray(call(trial.criterion.loss, times * sums, value)) for times in (1, 2))
    require(loss.shape == (len(sums),), f"loss must give shape ({len(sums)},), not {loss.shape}")
    is_mean = np.abs(loss).max(initial=0) > 1e-6 and np.allclose(loss, doubled, rtol=1e-9, atol=0)
    require(not is_mean, "loss must be a total over the rows, but twice the rows lose the same; is it a mean?")


def _predictions(trial: Trial) -> tuple[Floats, Floats]:
    """The sums and values of the branches that have a value."""
    sums = trial.splits[:, 0]
    value = np.asarray(call(trial.criterion.value, sums), float).reshape(len(sums), -1)
    known = np.isfinite(value).all(axis=1)
    return sums[known], value[known]


def _loss_leaning(trial: Trial) -> tuple[int, str]:
    sums, value = _predictions(trial)
    own, other = (trial.criterion.loss(sums, guess) for guess in (value, value[::-1]))
    rounding = 1e-7 * np.abs(own[np.isfinite(own)]).max(initial=1e-3)
    # Where the values differ, a tie counts against the loss, as it may be ignoring them.
    lead = np.where(np.isclose(value, value[::-1]).all(axis=1), 0, other - own - 2 * rounding)
    return _leaning(lead, rounding), (
        "loss must be lower for better predictions, but no rows lose less under their own value than under that of "
        "other rows; does it ignore value, or have the wrong sign?"
    )


def _leaning(lead: Floats, rounding: float) -> int:
    return 1 if (lead > rounding).any() else -int((lead < -rounding).any())


def leans_right(leaning: Callable[[Trial], tuple[int, str]], trial: Trial) -> None:
    """One of the `LEANINGS` as a law, to find a counterexample once no table has leant the right way."""
    way, complaint = leaning(trial)
    require(way >= 0, complaint)


def _concave(trial: Trial) -> None:
    criterion, classes = trial.criterion, trial.data.schema.classes
    if criterion.concave:
        _is_convex(criterion, trial.splits, trial.scores, trial.rounding)
    if criterion.concave and classes and criterion.default_statistics:
        scores = _score(criterion, skewed := _skewed(len(classes)))
        _is_convex(criterion, skewed, scores, trial.rounding + 1e-7 * np.abs(scores).max())


def _is_convex(criterion: SplitCriterion, splits: Floats, scores: Floats, rounding: float) -> None:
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


def _bounds(trial: Trial) -> None:
    criterion, splits, scores, rounding = trial.criterion, trial.splits, trial.scores, trial.rounding
    if not criterion.bounds:
        return
    for at, group in enumerate(trial.groups):
        on_left = (np.arange(1, len(splits) + 1) >> at) & 1 == 1
        short = splits - [group, 0 * group]
        some = np.flatnonzero(on_left & (np.arange(1, len(splits) + 1) != 1 << at))
        found = criterion.score(splits[some].sum(axis=1), short[some]) if len(some) else scores[some]
        for split in some[found < scores[some] - rounding][:1]:
            raise Broken(
                f"it declares concave or bounds, but adding rows to a branch raises the score, from "
                f"{short[split].tolist()} to {splits[split].tolist()}; is its impurity ever negative?"
            )


def _quadratic(trial: Trial) -> None:
    criterion, splits, classes = trial.criterion, trial.splits, trial.data.schema.classes
    if not (criterion.quadratic and criterion.concave and criterion.default_statistics and len(classes) <= 2):
        return
    order = (splits[..., -1 if classes else 1] ** 2 / criterion.weight(splits)).sum(axis=1).argsort()
    for at in np.flatnonzero(np.diff(trial.scores[order]) < -trial.rounding)[:1]:
        raise Broken(
            f"it declares quadratic, but prefers {splits[order[at]].tolist()} to {splits[order[at + 1]].tolist()}, "
            "which has less squared error"
        )


def _term(trial: Trial) -> None:
    criterion, counts = trial.criterion, trial.splits[:, 0]
    if criterion.term(np.zeros(1)) is None:
        return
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


def _order(trial: Trial) -> None:
    criterion, groups, scores, rounding = trial.criterion, trial.groups, trial.scores, trial.rounding
    if (found := call(criterion.order, groups)) is None:
        return
    key = np.asarray(found)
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


def _centred(trial: Trial) -> None:
    if not (criterion := trial.criterion).centred:
        return
    groups, shifted = trial.groups, trial.grouped(trial.target + 3)
    same = not _differ(trial.scores, _score(criterion, _two_way(shifted)), trial.rounding).any()
    require(same, "it declares centred, but adding 3 to the target changes its scores")
    before, after = (call(criterion.value, sums.sum(axis=0)[None]) for sums in (groups, shifted))
    require(
        np.allclose(before + 3, after), "it declares centred, but adding 3 to the target does not add 3 to its value"
    )


LAWS: dict[str, Callable[[Trial], None]] = {
    "statistics": _statistics,
    "weight": _weight,
    "independent": _independent,
    "branch_order": _branch_order,
    "higher_is_better": _higher_is_better,
    "concave": _concave,
    "quadratic": _quadratic,
    "bounds": _bounds,
    "term": _term,
    "order": _order,
    "centred": _centred,
    "loss": _loss,
}

LEANINGS = {"higher_is_better": _score_leaning, "loss": _loss_leaning}
"""The parts of laws that only all tables together can break. Each gives 1 for a table that shows the right way,
-1 for one that shows only the wrong way, else 0; and the complaint."""
