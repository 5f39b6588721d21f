"""Whether new rows, which need no target, still look like the training rows."""

from typing import Any

import numpy as np

from dtframework.arrays import Bools, Floats
from dtframework.data import UNSEEN, Coder, Dataset, Table, as_table
from dtframework.data.encoding import locate
from dtframework.data.sampling import Sampling
from dtframework.nodes.evidence import kish_size
from dtframework.nodes.store import NodeStore
from dtframework.support.tolerance import LOOSE_TIE
from dtframework.views import arrivals
from dtframework.views.asides import Asides
from dtframework.views.outline import Outline
from dtframework.views.rates import observed, training_squares
from dtframework.views.scores import Scores, sizes
from dtframework.views.table import Records
from dtframework.views.words import counted

_MOST_UNSEEN_SHOWN = 20


class Drift(Scores):
    """What `Tree.drift` returns: figures by name, and two tables. `str` shows them all.

    The figures are `rows`, any sample `weight`, `psi`, `chance_psi` (about what sampling alone would give) and
    `unseen_rows` (those with a new category in a feature that the tree tests).

    Attributes:
        details: Each leaf's `rows` and `share` in training and in the new data, and its part of the `psi`.
        unseen: Each `category` that training never saw, with its `feature`, `rows`, `share`, and whether the
            feature is `tested`. Those of tested features come first, and then the most common.
    """

    unseen: Records

    def __str__(self) -> str:
        if not self.unseen:
            return super().__str__()
        rest = len(self.unseen) - _MOST_UNSEEN_SHOWN
        more = f"\n… and {counted(rest, 'more category', 'more categories')}" if rest > 0 else ""
        return f"{super().__str__()}\n\nCategories that training never saw:\n{self.unseen[:_MOST_UNSEEN_SHOWN]}{more}"


def drift(outline: Outline, data: Any, sampling: Sampling) -> Drift:
    """Compare where new rows stop with where the training rows did."""
    store, table = outline.store, as_table(data)
    rows, is_counted = arrivals.unlabelled(store, table, sampling.over(data) if isinstance(data, Dataset) else sampling)
    found = arrivals.counts(store, rows)
    old_rows, new_rows = _stopping(store, store.summary.rows), _stopping(store, found.rows)
    old, new = _stopping(store, outline.estimates.support), _stopping(store, found.weight / found.weight[0])
    old_size, new_size = _training_size(store), kish_size(found.weight[0], found.squares[0].sum())
    psi = _psi(old, new, old_size, float(new_size))
    ends = [branch for branch in outline.walk() if outline.ends(branch) and old[branch.node] + new[branch.node] > 0]
    nodes = [branch.node for branch in ends]
    columns = {"rows": old_rows, "new_rows": new_rows, "share": old, "new_share": new, "psi": psi}
    details = Records.from_columns(
        {"id": nodes}
        | {name: column[nodes] for name, column in columns.items()}
        | {"rule": [*map(Asides(outline, unseen=True).rule, ends)]}
    )
    unseen, is_unseen = _unseen(store, table, rows, is_counted)
    figures = {
        "psi": psi.sum(),
        "chance_psi": (np.count_nonzero(old) - 1) * (1 / old_size + 1 / new_size),
        "unseen_rows": rows.frequency[is_unseen].sum(),
    }
    result = Drift({name: size.sum() for name, size in sizes(rows).items()} | figures, details)
    result.unseen = unseen
    return result


def _stopping(store: NodeStore, reaching: Floats) -> Floats:
    """How much of what reaches each node goes no further: all at a leaf, and elsewhere what no branch takes."""
    left = reaching - np.bincount(store.parent[1:], reaching[1:], len(store))
    return np.where(left > LOOSE_TIE * reaching, left, 0.0)


def _training_size(store: NodeStore) -> float:
    """The effective number of training rows, without class weights."""
    if not store.schema.classes:
        return float(store.summary.evidence[0])
    return float(kish_size(observed(store)[0].sum(), training_squares(store)[0].sum()))


def _psi(old: Floats, new: Floats, old_size: float, new_size: float) -> Floats:
    """Each term `(new - old) * ln(new / old)`.

    A share of 0 would make its term infinite, so it counts as half a row. If the other share is less than that, no
    row was to be expected, and the term is 0.
    """
    old, new = (
        np.where(old > 0, old, np.minimum(0.5 / old_size, new)),
        np.where(new > 0, new, np.minimum(0.5 / new_size, old)),
    )
    return (new - old) * np.log(np.divide(new, old, out=np.ones_like(old), where=old > 0))


def _unseen(store: NodeStore, table: Table, data: Dataset, is_counted: Bools) -> tuple[Records, Bools]:
    """The new categories of every feature that the table has, and which rows have one in a tested feature."""
    records, in_tested, used = Records(), np.zeros(len(data), bool), set(map(int, store.used))
    for at, position in locate(table, store.schema, range(len(table.names))).items():
        feature = store.schema.features[at]
        if not feature.categories:
            continue
        column = table.column(position, feature).take(is_counted.nonzero()[0]).coded()
        coder = Coder(feature.name, "category", feature.categories)  # An ordered one would call them missing.
        is_new = np.array([coder.code(level) == UNSEEN for level in column.levels], bool)
        rows, share = (
            np.bincount(column.values + 1, size, len(is_new) + 1)[1:].tolist()
            for size in (data.frequency, data.weights / data.weights.sum())
        )
        records += (
            {
                "feature": feature.name,
                "category": column.levels[i],
                "rows": rows[i],
                "share": share[i],
                "tested": at in used,
            }
            for i in is_new.nonzero()[0].tolist()
            if rows[i]
        )
        if at in used:
            in_tested |= column.spread(is_new, False, bool)
    records.sort(key=lambda record: (not record["tested"], -record["rows"], record["feature"], str(record["category"])))
    return records, in_tested
