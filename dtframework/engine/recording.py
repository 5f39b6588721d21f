"""The record of a growing tree, in the order that its nodes were made."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from dtframework.arrays import Array, Bools, Floats, Ints, filled, lengths
from dtframework.engine.constraining import bounds_of_children
from dtframework.engine.finishing import MadeSplits, fields_of_splits
from dtframework.engine.plan import Plan
from dtframework.engine.search import ChosenSplits
from dtframework.errors import StrategyError, blame
from dtframework.nodes.context import NodeContext
from dtframework.nodes.routing import Router
from dtframework.nodes.store import DROPPED, NodeStore
from dtframework.nodes.summary import Summary, drain, evidence_per_weight
from dtframework.nodes.totals import Totals
from dtframework.sources.base import Source
from dtframework.stopping.base import Frontier, Growth, as_mask

_NO_TESTS = np.empty(0)
_SUMMARISED_TOGETHER = 1 << 15  # Sums. Waiting for this many spares small levels their own calls of the criterion.


class NewNodes(NamedTuple):
    """Nodes whose rows have not been added up yet.

    Attributes:
        parent: The id of each one's parent.
        share: The fraction of a spread row that each takes.
        context: What they inherit.
        parent_rows: How many rows each one's parent holds.
    """

    parent: Ints
    share: Floats
    context: NodeContext
    parent_rows: Floats

    def take(self, span: slice) -> "NewNodes":
        """A range of the nodes."""
        if span == slice(None):
            return self
        nodes = np.arange(len(self.parent))[span]
        return NewNodes(self.parent[span], self.share[span], self.context.take(nodes), self.parent_rows[span])


class TreeRecorder:
    """Collects nodes, splits and stop reasons by node id, and makes a `NodeStore` of them at the end."""

    def __init__(self, plan: Plan, other_leaves: int = 0, forced: bool = False) -> None:
        self.plan, self.other_leaves, self.forced, self.count = plan, other_leaves, forced, 0
        self._parents: list[Ints] = []
        self._shares: list[Floats] = []
        self._totals: list[Totals] = []
        self._summaries: list[Summary] = []
        self._splits: list[MadeSplits] = []
        self._stops: list[tuple[Ints, str]] = []
        self._root_weight, self._root_rows, self._waiting, self._done = 1.0, 1.0, 0, 0.0

    def root(self, context: NodeContext) -> NewNodes:
        """The first node."""
        return NewNodes(np.array([-1]), np.zeros(1), context, np.ones(1))

    def open(self, nodes: NewNodes, totals: Totals) -> tuple[Frontier, Bools]:
        """Record new nodes. Returns them as strategies see them, and which are pure."""
        criterion, first = self.plan.criterion, self.count
        if np.count_nonzero(totals.rows) < len(totals.rows):
            with blame(self.plan.policy):
                raise StrategyError("it must not leave a branch empty")
        if not first:
            self._root_weight, self._root_rows = totals.weight[0], totals.rows[0]
        self.count += len(totals.rows)
        self._parents.append(nodes.parent)
        self._shares.append(nodes.share)
        self._totals.append(totals)
        self._waiting += totals.sums.size
        if self._waiting >= _SUMMARISED_TOGETHER:
            self._summarise()
        evidence, sums, factor = totals.evidence(), totals.sums, None
        if evidence is not totals.weight:
            factor = evidence_per_weight(evidence, totals.weight)
            sums = sums * factor[:, None]
        with blame(criterion):
            pure = as_mask(criterion.is_pure(sums, totals.same_target), len(sums))
        share, ids = totals.weight / self._root_weight, np.arange(first, self.count)
        rows, counts, centre = totals.rows, totals.counts, totals.centre
        return Frontier(rows, evidence, counts, sums, centre, criterion, nodes.context, share, factor, ids), pure

    def stop(self, ids: Ints, reason: str) -> None:
        """Record why nodes are leaves, unless they are pure."""
        self._stops.append((ids, reason))

    def split(self, frontier: Frontier, chosen: ChosenSplits, router: Router, known: Floats, below: Source) -> NewNodes:
        """Record the splits of some nodes, and return their children, whose rows are `below`.

        `known` is the weight that each branch takes of the rows that have a value.
        """
        (node, table, _), log_p = chosen.splits, _NO_TESTS
        if self.plan.criterion.compares_p_values:
            merit = filled(len(node), np.nan) if chosen.merit is None else chosen.merit[node, table.feature]
            log_p = np.minimum(-merit, 0)
        self._splits.append(made := MadeSplits.of(frontier.id[node], chosen, log_p, router, known))
        n_branches = made.n_branches
        parent = node.repeat(n_branches)
        context = frontier.context.below(parent, table.feature.repeat(n_branches), chosen.merit)
        if chosen.sums is not None:
            context = context.within(*bounds_of_children(self.plan, frontier, chosen.splits, chosen.sums, below))
        return NewNodes(frontier.id[parent], router.share, context, frontier.rows[parent])

    def progress(self, pending: Iterable[NewNodes]) -> float:
        """A rough fraction of the work that is done, taken as rows times their logarithm. It never falls."""
        if self.count:
            siblings = [(nodes.parent_rows, np.bincount(nodes.parent)[nodes.parent]) for nodes in pending]
            left = sum((rows * np.log1p(rows) / count).sum() for rows, count in siblings)
            self._done = max(self._done, float(1 - left / (self._root_rows * np.log1p(self._root_rows))))
        return self._done

    def parents_of_newest(self) -> Ints:
        """The parents of the nodes that were opened last."""
        return self._parents[-1]

    def _summarise(self) -> None:
        if self._totals:
            self._summaries.append(self.plan.objective.summary(Totals(*drain(self._totals))))
            self._waiting = 0

    def _gains(self, score: Floats, weight: Floats) -> Floats:
        """Scores as totals over their nodes' rows."""
        return score * weight if self.plan.criterion.per_row else score

    def dropped_splits(self, final: bool) -> Ints:
        """The ids of the split nodes that the rules on the whole tree do not keep."""
        self._summarise()
        ids = np.concatenate([split.id for split in self._splits])
        position = np.full(self.count + 1, -1)
        position[ids] = np.arange(len(ids))
        above, unit = position[np.concatenate(self._parents)], self._root_rows / self._root_weight
        loss = unit * np.concatenate([summary.loss for summary in self._summaries])  # The weights' scale must not show.
        weight = unit * np.concatenate([summary.weight for summary in self._summaries])
        gain = self._gains(np.concatenate([split.score for split in self._splits]), weight[ids])
        n_branches = np.concatenate([split.n_branches for split in self._splits])
        fields: list[Array] = [above[ids], gain, n_branches, loss[ids], np.bincount(above[1:], loss[1:], len(ids))]
        if self.other_leaves:  # The rest of the tree stands in as one split above the root, which used up leaves.
            rest = (-2, gain.max(), self.other_leaves + 1, 0.0, 0.0)
            fields = [np.insert(field, 0, first) for field, first in zip(fields, rest, strict=True)]
            fields[0] += 1
        growth, dropped = Growth._make([*fields, final]), np.zeros(len(ids), bool)
        for rule in self.plan.rules_for["keeps"]:
            with blame(rule):
                vetoed = ~as_mask(rule.keeps(growth), len(growth.gain))[-len(ids) :]
                vetoed[0] &= not self.forced
                self.stop(ids[vetoed], rule.name)
            dropped |= vetoed
        return ids[dropped]

    @np.errstate(all="ignore")
    def finish(self) -> NodeStore:
        """The finished tree. This uses the records up."""
        plan, count, schema = self.plan, self.count, self.plan.schema
        dropped = self.dropped_splits(final=True) if plan.rules_for["keeps"] and self._splits else None
        self._summarise()
        summary, parent = Summary(*drain(self._summaries)), np.concatenate(self._parents)
        with blame(plan.criterion):
            outputs = () if schema.classes else tuple(plan.criterion.outputs(schema))
            if not schema.classes and len(outputs) != summary.value.shape[1]:
                raise ValueError(f"it predicts {summary.value.shape[1]} outputs, but `outputs` names {len(outputs)}")
        of_splits = fields_of_splits(plan, self._splits, parent, summary.weight)
        reason = np.minimum(lengths(of_splits["split_start"]), 1)
        for at, (ids, _) in enumerate(self._stops, 2):
            reason[ids] = at
        store = NodeStore(
            schema=schema,
            parent=parent,
            share=np.concatenate(self._shares),
            summary=summary,
            gain=self._gains(of_splits["score"], summary.weight),
            forced=np.arange(count) < self.forced,
            stop_reason=np.array(["pure", "", *(why for _, why in self._stops)], object).take(reason),
            outputs=outputs,
            class_weight=plan.objective.class_weight,
            costs=plan.objective.costs,
            **of_splits,
        )
        if dropped is not None and len(dropped):
            return store.rearranged(np.where(np.isin(parent, dropped), DROPPED, parent))
        return store if (lengths(parent) >= 0).all() else store.rearranged(parent)
