"""The laws of a criterion that needs the rows."""

from collections.abc import Callable

import attrs
import numpy as np

from dtframework.arrays import offsets
from dtframework.criteria.rows import RowCriterion
from dtframework.data import Dataset
from dtframework.nodes.rowwise import RowGroups, estimates, group_losses
from dtframework.testing.laws import Broken, call, require


def _independent(criterion: RowCriterion, data: Dataset) -> None:
    """Groups do not affect each other, and `score_cuts` gives what `score_branches` does."""
    count = len(data)
    whole = RowGroups(np.array([0, count]), data.target, data.weights, data.side)
    parts = [np.arange(count), np.arange(count)[::-2], np.arange(count // 2, count)]
    rows = whole.regrouped(offsets(np.array([len(part) for part in parts])), np.concatenate(parts))
    order = rows.by_target()
    by_target, rounding = rows.regrouped(rows.start, order), 1e-9 * (1 + np.abs(data.target).max())

    together = estimates(criterion, by_target)
    alone = np.concatenate([estimates(criterion, by_target.take(np.array([at]))) for at in range(len(rows))])
    require(
        np.allclose(together, alone, atol=rounding),
        f"a group's estimate must not depend on the others, but is {alone.tolist()} alone and else {together.tolist()}",
    )

    group, first = rows.repeat(np.arange(len(rows))), rows.repeat(rows.start[:-1])
    cut = (np.arange(len(order)) > first).nonzero()[0]
    if not len(cut):
        return
    arguments = rows, order.argsort() - first, group[cut], cut
    fast, slow = np.asarray(call(criterion.score_cuts, *arguments)), RowCriterion.score_cuts(criterion, *arguments)
    require(fast.shape == slow.shape, f"score_cuts must give shape {slow.shape}, not {fast.shape}")
    for at in np.flatnonzero(~np.isclose(fast, slow, rtol=1e-7, atol=rounding))[:1]:
        left, right = np.split(rows.take(group[cut[[at]]]).target, cut[[at]] - first[cut[at]])
        raise Broken(
            f"score_cuts gives {fast[at]:g} for the targets {left.tolist()} and {right.tolist()}, "
            f"but score_branches gives {slow[at]:g}"
        )


def _extremes(data: Dataset, weight: float) -> RowGroups:
    """Two groups that differ only in the target, the lowest and the highest. Each holds all rows `weight` times."""
    count, twice = len(data), np.tile(np.arange(len(data)), 2)
    target, side = np.repeat([data.target.min(), data.target.max()], count), data.side.items()
    return RowGroups(count * np.arange(3), target, weight * data.weights[twice], {n: c[twice] for n, c in side})


def _higher_is_better(criterion: RowCriterion, data: Dataset) -> None:
    apart = _extremes(data, 2)
    whole = attrs.evolve(apart, start=apart.start[::2])
    mixed = attrs.evolve(whole, weight=whole.weight / 2).take(np.zeros(2, np.int64))
    best, worst = (criterion.score_branches(whole, np.zeros(1, np.int64), split)[0] for split in (apart, mixed))
    require(
        not -np.inf < best < worst - 1e-7 * max(abs(worst), 1),
        f"higher must be better, but separating the targets {data.target.min():g} and {data.target.max():g} "
        f"scores {best:g}, and mixing them {worst:g}",
    )


def _loss(criterion: RowCriterion, data: Dataset) -> None:
    rows = _extremes(data, 1e9)  # So many that a prior in `estimate` makes no difference.
    value = estimates(criterion, rows)
    own, other = (group_losses(criterion, rows, guess) / rows.total() for guess in (value, value[::-1]))
    for at in np.flatnonzero(other < own - 1e-6 * np.maximum(np.abs(own), 1))[:1]:
        raise Broken(
            f"row_loss must be lower for better predictions, but the target {rows.target[rows.start[at]]:g} loses "
            f"{own[at]:g} under its estimate {value[at].tolist()}, and {other[at]:g} under {value[1 - at].tolist()}"
        )


ROW_LAWS: dict[str, Callable[[RowCriterion, Dataset], None]] = {
    "independent": _independent,
    "loss": _loss,
    "higher_is_better": _higher_is_better,
}
