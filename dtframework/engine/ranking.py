"""Why this split? The best split of every feature at one node, as people work it out by hand."""

import copy
from typing import Any

import numpy as np

from dtframework import metrics
from dtframework.arrays import Floats
from dtframework.engine.finishing import place_cuts
from dtframework.engine.gaps import route
from dtframework.engine.plan import Plan
from dtframework.engine.recording import TreeRecorder
from dtframework.engine.search import SplitSearch
from dtframework.errors import blame
from dtframework.nodes.context import NodeContext
from dtframework.nodes.node import decode_split
from dtframework.sources.base import Source
from dtframework.views.conditions import branch_conditions
from dtframework.views.table import Records

_MOST_LISTED = 6


class Ranking(Records):
    """A record for each feature. `print` follows the table with each feature's branch-by-class counts."""

    def _cells(self, most: int) -> tuple[list[list[str]], list[bool]]:
        return Records({name: record[name] for name in record if name != "counts"} for record in self)._cells(most)

    def __str__(self) -> str:
        tables = [
            Records(
                {f"{record['feature']} ": str(branch), **{str(k): n for k, n in counts.items()}}
                for branch, counts in record["counts"].items()
            )
            for record in self
            if record.get("counts")
        ]
        return "\n\n".join([super().__str__(), *map(str, tables)])


def rank_splits(plan: Plan, source: Source, context: NodeContext) -> Ranking:
    """A record for each feature, in the order that the criterion would choose them."""
    schema, records = plan.schema, Ranking()
    with np.errstate(all="ignore"):
        recorder, totals = TreeRecorder(plan), source.summarise()
        frontier, _ = recorder.open(recorder.root(context), totals)
        source.keep(np.arange(1))
        search = SplitSearch(plan, source, frontier, detailed=True)
        (merit,), finalists, items = search.merit, search.finalists, search.winners.item
        winner = items[search.of_nodes].max(initial=-1)
        unit, centre = 1.0 if frontier.factor is None else frontier.factor[0], totals.centre
        with blame(plan.criterion):
            figures = plan.criterion.figures(finalists)
        sums = {
            int(feature): (children, left_out)
            for group in finalists.groups
            for feature, children, left_out in zip(*group, strict=True)
        }
        # Single precision, so that ties within rounding stay in the order of the columns.
        order = np.lexsort((-finalists.score[0].astype(np.float32), -merit.astype(np.float32)))
        for position in sorted(order.tolist(), key=lambda position: position != winner):
            feature = schema.features[position]
            record: dict[str, Any] = {"feature": feature.name, "split": "no split", "score": None}
            for name, figure in figures.items():
                record[name] = None if np.isnan(figure[0, position]) else float(figure[0, position])
            branches: dict[Any, Floats] = {}
            children, left_out = sums.get(position, (frontier.sums, 0 * frontier.sums[0]))
            if position in sums:
                best = search.chosen(search.of_items[items[search.of_items] == position])
                place_cuts(plan, table := best.splits.table, np.arange(1), best.above_cut)
                conditions = branch_conditions(feature, decode_split(schema, table, 0, best.placement[0]))
                record["split"] = " | ".join(f"{c.test(_MOST_LISTED)} {c.aside()}".strip() for c in conditions)
                record["score"] = float(finalists.score[0, position])
                branches = {condition.key: child for condition, child in zip(conditions, children, strict=True)}
            if schema.classes and plan.criterion.default_statistics:
                record |= _by_hand(children, left_out)
                record["counts"] = {
                    k: dict(zip(schema.classes, (c / unit).tolist(), strict=True)) for k, c in branches.items()
                }
            else:
                value = np.reshape(plan.criterion.value(children), (len(children), -1)) + (centre if centre.size else 0)
                if plan.row_criterion and position in sums:
                    spare = copy.copy(source)  # A source can be divided only once.
                    value = spare.partition(best.splits, route(plan, spare, frontier, best)[0]).summarise().value
                record["weights"] = dict(zip(branches, (plan.criterion.weight(children) / unit).tolist(), strict=False))
                record["values"] = dict(
                    zip(branches, (value[:, 0] if value.shape[1] == 1 else value).tolist(), strict=False)
                )
            records.append(record)
    return records


def _by_hand(children: Floats, left_out: Floats) -> dict[str, float]:
    """The textbook's figures, in bits. Rows left out count as in C4.5: they lower the gain, and are a branch."""
    known = children.sum(axis=0)
    gain = metrics.information_gain(known, children)
    remainder = max(metrics.entropy(known) - gain, 0.0)
    gain *= known.sum() / (known.sum() + left_out.sum())
    information = metrics.split_information(np.vstack([children, left_out]))
    figures = {"remainder": remainder, "gain": gain, "split_information": information}
    return {
        name: float(figure) for name, figure in (figures | {"gain_ratio": metrics.ratio_of(gain, information)}).items()
    }
