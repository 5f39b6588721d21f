"""The record of a growing tree, in the order that its nodes were made."""

import numpy as np

from dtframework.arrays import Array, Floats, Ints, lengths, offsets, select
from dtframework.engine.plan import Plan
from dtframework.errors import blame
from dtframework.nodes.routing import Router
from dtframework.nodes.splits import STOP, SplitTable
from dtframework.nodes.store import DROPPED, NodeStore
from dtframework.nodes.summary import Summary
from dtframework.stopping.base import Growth, as_mask


class Ledger:
    """Collects nodes, splits and stop reasons by node id, and assembles them at the end."""

    def __init__(self, plan: Plan, other_leaves: int = 0, forced: bool = False) -> None:
        self.plan, self.other_leaves, self.forced, self.count = plan, other_leaves, forced, 0
        self._parents: list[Ints] = []
        self._shares: list[Floats] = []
        self._summaries: list[Summary] = []
        self._splits: list[tuple[Ints, Floats, Floats, Router]] = []
        self._stops: list[tuple[Ints, str]] = []

    def add(self, parent: Ints, share: Floats, summary: Summary) -> Ints:
        """Record new nodes, and give their ids."""
        self._parents.append(parent)
        self._shares.append(share)
        self._summaries.append(summary)
        self.count += len(parent)
        return np.arange(self.count - len(parent), self.count)

    def stop(self, ids: Ints, reason: str) -> None:
        """Record why nodes are leaves."""
        self._stops.append((ids, reason))

    def split(self, ids: Ints, score: Floats, gain: Floats, router: Router) -> None:
        """Record the splits of nodes."""
        self._splits.append((ids, score, gain, router))

    def veto(self, final: bool) -> Ints:
        """The ids of the split nodes that the rules on the whole tree do not keep."""
        ids = np.concatenate([ids for ids, *_ in self._splits])
        position = np.full(self.count + 1, -1)
        position[ids] = np.arange(len(ids))
        above = position[np.concatenate(self._parents)]
        loss = np.concatenate([summary.loss for summary in self._summaries])
        gain = np.concatenate([gain for _, _, gain, _ in self._splits])
        n_branches = np.concatenate([lengths(router.child_start) for *_, router in self._splits])
        root = self._summaries[0]
        unit = root.rows[0] / root.weight[0]  # The scale of weights must not matter.
        loss, gain = loss * unit, gain * unit if self.plan.criterion.per_row else gain
        fields: list[Array] = [above[ids], gain, n_branches, loss[ids], np.bincount(above[1:], loss[1:], len(ids))]
        if self.other_leaves:  # The rest of the tree stands in as one split above the root, which used up leaves.
            rest = (-2, gain.max(), self.other_leaves + 1, 0.0, 0.0)
            fields = [np.insert(field, 0, first) for field, first in zip(fields, rest, strict=True)]
            fields[0] += 1
        growth = Growth._make([*fields, final])
        dropped = np.zeros(len(ids), bool)
        for rule in self.plan.at["keeps"]:
            with blame(rule):
                vetoed = ~as_mask(rule.keeps(growth), len(growth.gain))[-len(ids) :]
                vetoed[0] &= not self.forced
                self.stop(ids[vetoed], rule.name)
            dropped |= vetoed
        return ids[dropped]

    def assemble(self) -> NodeStore:
        """The finished tree. This uses the records up."""
        plan, count, schema = self.plan, self.count, self.plan.data.schema
        vetoed = self.veto(final=True) if plan.at["keeps"] and self._splits else None
        summary = Summary.drain(self._summaries)
        reason = np.full(count, "", object)
        for ids, why in self._stops:
            reason[ids] = why
        n_splits, missing, score, gain = (
            np.zeros(count, np.int64),
            np.full(count, STOP),
            np.zeros(count),
            np.zeros(count),
        )
        for ids, scores, gains, router in self._splits:
            n_splits[ids], missing[ids], score[ids], gain[ids] = (
                lengths(router.split_start),
                router.missing,
                scores,
                gains,
            )
        table = SplitTable.join([router.splits for *_, router in self._splits])
        parent = np.concatenate(self._parents)
        inner = np.concatenate([parent[:0], *(ids for ids, *_ in self._splits)])
        in_order = (lengths(parent) >= 0).all() and (lengths(inner) > 0).all()  # Unless a level went in batches.
        if not in_order:
            table = table.take(select(offsets(n_splits[inner]), inner.argsort())[1])
        self._splits.clear()
        with blame(plan.criterion):
            outputs = () if schema.classes else tuple(plan.criterion.outputs(schema))
            if not schema.classes and len(outputs) != summary.value.shape[1]:
                raise ValueError(f"it predicts {summary.value.shape[1]} outputs, but `outputs` names {len(outputs)}")
        store = NodeStore(
            schema=schema,
            parent=parent,
            split_start=offsets(n_splits),
            splits=table,
            missing=missing,
            share=np.concatenate(self._shares),
            summary=summary,
            score=score,
            gain=gain,
            forced=np.arange(count) < self.forced,
            stop_reason=reason,
            outputs=outputs,
            class_weight=plan.objective.class_weight,
            costs=plan.objective.costs,
        )
        if vetoed is not None and len(vetoed):
            return store.rearranged(np.where(np.isin(parent, vetoed), DROPPED, parent))
        return store if in_order else store.rearranged(parent)
