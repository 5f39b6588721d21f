"""The laws of a criterion that needs the rows."""

import numpy as np

from dtframework.arrays import offsets
from dtframework.criteria.rows import RowCriterion
from dtframework.data import Dataset
from dtframework.nodes.rowwise import RowGroups, estimates
from dtframework.testing.laws import Broken, call, require


def row_laws(criterion: RowCriterion, data: Dataset) -> None:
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
