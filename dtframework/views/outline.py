"""`Outline`: the one description of a tree's nodes and branches, from which every view is drawn."""

import functools
import math
import numbers
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import attrs
import numpy as np

from dtframework.arrays import Floats
from dtframework.errors import DataError
from dtframework.nodes.splits import SPREAD, STOP
from dtframework.nodes.store import NodeStore
from dtframework.views.conditions import Condition, Detour, StandIn, Test
from dtframework.views.estimates import Estimates
from dtframework.views.words import amount, counted, exact, inert, percent


class Branch(NamedTuple):
    """A way down from a node; or the root, which has no condition and parent -1.

    Attributes:
        node: The node whose prediction applies: the child, or the parent itself if the branch `stops`.
        parent: The node that the branch leaves.
        depth: How many splits lie above its end.
        condition: The values that take it, of those that can reach the parent.
        path: All conditions from the root, merged, by the feature's position.
    """

    node: int
    parent: int
    depth: int
    condition: Condition | None
    path: Mapping[int, Condition]

    @property
    def stops(self) -> bool:
        """Whether this is the way of the values that have no child, and stay at the parent."""
        return self.node == self.parent

    @property
    def is_shown(self) -> bool:
        """False for the way that only unseen categories take, which every multiway split has."""
        condition = self.condition
        return condition is None or not self.stops or bool(condition.n_categories or condition.missing)

    @property
    def rule(self) -> str:
        """The merged conditions in words."""
        return " and ".join(map(str, self.path.values())) or "all rows"


ROOT = Branch(0, -1, 0, None, {})
STARRED = "* Unless a surrogate split places the row first."


def check_depth(max_depth: Any) -> None:
    """Refuse a depth that no view can fold at."""
    if max_depth is not None and (not isinstance(max_depth, numbers.Integral) or max_depth < 0):
        raise DataError(f"max_depth must be a whole number from 0, not {max_depth!r}.")


class Outline:
    """A store's nodes in the user's names and values. Nodes are read only as they are asked for."""

    def __init__(self, store: NodeStore) -> None:
        self.store, self.schema, self.summary = store, store.schema, store.summary
        self.classes = [exact(label) for label in store.schema.classes]

    def column(self, node: int) -> int:
        """The position of the feature that an inner node tests."""
        return int(self.store.splits.feature[self.store.split_start[node]])

    def feature(self, node: int) -> str:
        """The name of that feature."""
        return self.schema.features[self.column(node)].name

    def tests(self, node: int) -> list[tuple[int, Test]]:
        """A node's own split and then its surrogates, each with the position of its feature."""
        table, found = self.store.splits, []
        for at in range(self.store.split_start[node], self.store.split_start[node + 1]):
            span = slice(table.start[at], table.start[at + 1])
            points, branches = table.points[span].tolist(), table.branches[span].tolist()
            test = Test(bool(table.by_category[at]), points, branches, int(table.otherwise[at]))
            found.append((int(table.feature[at]), test))
        return found

    def conditions(self, node: int) -> list[Condition]:
        """The condition of each branch of an inner node and, last, that of stopping there."""
        store, features = self.store, self.schema.features
        first, end = store.child_start[node : node + 2].tolist()
        missing, shares = int(store.missing[node]), [0.0] * (end - first + 1)
        if missing == SPREAD:
            shares[:-1] = store.share[first:end].tolist()
        elif missing >= STOP:
            shares[missing] = 1.0
        (column, test), *surrogates = self.tests(node)
        conditions = test.conditions(features[column], shares)
        stand_ins = [StandIn(at, other.ways(features[at], end - first)) for at, other in surrogates]
        served = {branch for stand_in in stand_ins for _, branch in stand_in.ways}
        for branch, share in enumerate(shares if stand_ins else ()):
            if share or branch in served:
                detours = (Detour(stand_ins, branch, share),)
                conditions[branch] = attrs.evolve(conditions[branch], missing=1.0, detours=detours)
        return conditions

    def below(self, above: Branch) -> list[Branch]:
        """The branches from the end of another: one per child, then the one that stops, if any value can take it."""
        node = above.node
        if self.ends(above):
            return []
        column, first, found = self.column(node), int(self.store.child_start[node]), []
        before, conditions = above.path.get(column), self.conditions(node)
        children = [*range(first, first + len(conditions) - 1), node]
        for child, own in zip(children, conditions, strict=True):
            if child != node or own.is_possible:
                merged, own = (own, own) if before is None else (before & own, own.within(before))
                if child != node or merged.is_possible:
                    found.append(Branch(child, node, above.depth + 1, own, {**above.path, column: merged}))
        return found

    def ends(self, branch: Branch) -> bool:
        """Whether nothing lies below a branch."""
        return branch.stops or bool(self.store.is_leaf[branch.node])

    def walk(self, max_depth: int | None = None) -> Iterator[Branch]:
        """The root and every branch down to a depth, depth first."""
        check_depth(max_depth)
        pending = [ROOT]
        while pending:
            yield (branch := pending.pop())
            if branch.depth != max_depth:
                pending.extend(reversed(self.below(branch)))

    def rows(self, branch: Branch) -> float:
        """How many training rows took a branch."""
        return 0.0 if branch.stops else float(self.summary.rows[branch.node])

    def prediction(self, node: int) -> Any:
        """A node's class or number, or a tuple of numbers."""
        if self.classes:
            return self.schema.classes[self.store.label[node]]
        value = self.summary.value[node].tolist()
        return value[0] if len(value) == 1 else tuple(value)

    def verdict(self, node: int) -> str:
        """A node's prediction in words."""
        return self.classes[self.store.label[node]] if self.classes else self.worded(self.summary.value[node].tolist())

    def named(self, verdict: str) -> str:
        """A prediction in words, with the target's name unless it has names already: `play = yes`."""
        return f"{inert(self.schema.targets[0])} = {verdict}" if self.classes or self.has_spread else verdict

    def worded(self, value: list[float]) -> str:
        """A regression tree's outputs in words, named unless the only one is the target."""
        words = [self.number(number, output) for output, number in enumerate(value)]
        if len(value) == 1 and self.predicts_targets:
            return words[0]
        return ", ".join(f"{inert(name)} = {number}" for name, number in zip(self.outputs, words, strict=True))

    def number(self, value: float, output: int = 0) -> str:
        """An output's value, with the digits needed to tell the tree's predictions apart."""
        span = self._spans[output]
        extra = math.floor(math.log10(abs(value) / span)) if 0 < span < abs(value) < math.inf else 0
        return amount(value, min(4 + extra, 15))

    @functools.cached_property
    def _spans(self) -> list[float]:
        return list(np.ptp(self.summary.value, axis=0).tolist())

    @functools.cached_property
    def outputs(self) -> tuple[str, ...]:
        """The names of a regression tree's outputs."""
        count = self.summary.value.shape[1]
        fitting = (names for names in (self.store.outputs, self.schema.targets) if len(names) == count)
        return next(fitting, tuple(f"value{i}" for i in range(count)))

    @functools.cached_property
    def predicts_targets(self) -> bool:
        """Whether a regression tree's outputs estimate its targets, and not something else such as an effect."""
        return not self.classes and self.outputs == self.schema.targets

    @functools.cached_property
    def has_spread(self) -> bool:
        """Whether each node's standard deviation is that of the tree's one output."""
        return self.predicts_targets and self.summary.deviation.shape[1] == 1

    @functools.cached_property
    def is_weighted(self) -> bool:
        """Whether sample or class weights make the nodes' weights differ from their rows."""
        return not np.allclose(self.summary.rows, self.summary.weight, rtol=1e-9, atol=0)

    @functools.cached_property
    def estimates(self) -> Estimates:
        """What the nodes' own rows say."""
        return Estimates(self.store, self.predicts_targets)

    def by_output(self, stem: str, values: Floats) -> dict[str, Floats]:
        """`(nodes, outputs)` figures as named columns: `sd`, or `sd(width)` and `sd(height)`."""
        if self.has_spread:
            return {stem: values[:, 0]}
        return {f"{stem}({inert(name)})": column for name, column in zip(self.outputs, values.T, strict=False)}

    @functools.cached_property
    def contrast(self) -> dict[str, Floats]:
        """The columns that a table adds if any prediction is not that of its own rows: `probability`, or `mean`."""
        estimates = self.estimates
        if not estimates.any_moved:
            return {}
        if estimates.mean is None:
            return {"probability": estimates.probability}
        return self.by_output("mean", np.where(self.summary.rows[:, None] > 0, estimates.mean, np.nan))

    @functools.cached_property
    def leaves_below(self) -> list[int]:
        """How many leaves that hold rows lie at or below each node."""
        count: list[int] = (self.store.is_leaf & (self.summary.rows > 0)).astype(int).tolist()
        for node, parent in reversed(list(enumerate(self.store.parent.tolist()))[1:]):
            count[parent] += count[node]
        return count

    def tally(self, node: int, most: int | None = None) -> str:
        """A node's rows by class, the largest first: `yes: 9, no: 5`."""
        counts = self.summary.counts[node].tolist()
        order = sorted((at for at, count in enumerate(counts) if count), key=lambda at: -counts[at])
        shown = order if most is None or len(order) <= most + 1 else order[:most]
        parts = [f"{self.classes[at]}: {amount(counts[at], 3)}" for at in shown]
        if rest := order[len(shown) :]:
            parts.append(f"{len(rest)} others: {amount(sum(counts[at] for at in rest), 3)}")
        return ", ".join(parts)

    def size(self, node: int) -> list[str]:
        """A node's rows in words, and their weight if the tree has weights: `100 rows`, `weight 250`."""
        rows, weight = self.summary.rows[node], self.summary.weight[node]
        return [counted(rows, "row"), *([f"weight {amount(weight, 3)}"] if rows and self.is_weighted else [])]

    def findings(self, node: int, share: str = "{}") -> list[str]:
        """What a node's rows say, and the prediction where it differs: `100%`, `probability 93%`; `mean 7`, `sd 2`.

        Args:
            node: A node that holds rows.
            share: How to word the share of the predicted class.
        """
        estimates, found = self.estimates, []
        if self.classes:
            found.append(share.format(percent(estimates.confidence[node])) + " by weight" * estimates.by_weight)
            if estimates.is_moved[node]:
                found.append(f"probability {percent(estimates.probability[node])}")
        elif estimates.mean is not None and estimates.is_moved[node]:
            found.append(f"mean {self.worded(estimates.mean[node].tolist())}")
        if self.has_spread:
            found.append(f"sd {amount(self.summary.deviation[node, 0], 3)}")
        return found

    def evidence(self, node: int) -> str:
        """What a node's prediction rests on: `14 rows; yes: 9, no: 5`."""
        parts = self.size(node)
        if self.summary.rows[node]:
            parts += [self.tally(node, 4)] if self.classes else []
            if not self.classes or self.estimates.by_weight or self.estimates.is_moved[node]:
                parts += self.findings(node, "share {}")
        return "; ".join(parts)

    @property
    def notes(self) -> list[str]:
        """Why predictions differ from the nodes' own rows, if any visibly does."""
        if not self.estimates.any_moved:
            return []
        if not self.classes:
            return ["A mean is that of the node's own rows. Its prediction differs, as after smoothing."]
        cause = "smoothing" if self.store.class_weight is None else "class weights and any smoothing"
        return [f"A probability is what the tree predicts for the node's class, after {cause}."]

    def has_surrogates(self, node: int) -> bool:
        """Whether a node has any."""
        return bool(self.store.split_start[node + 1] - self.store.split_start[node] > 1)

    def surrogates(self, node: int) -> list[str]:
        """Each surrogate of a node in words: `age <= 30 → node 4, age > 30 → node 5`."""
        first, end = self.store.child_start[node : node + 2].tolist()
        found = []
        for column, test in self.tests(node)[1:]:
            ways = test.ways(self.schema.features[column], end - first)
            found.append(", ".join(f"{way.text(6)} → node {first + branch}" for way, branch in ways))
        return found

    @property
    def title(self) -> str:
        """The task, the target and the tree's size."""
        size = f"{counted(self.leaves_below[0], 'leaf', 'leaves')}, depth {self.store.depth[-1]}"
        targets = ", ".join(map(inert, self.schema.targets))
        return f"{self.schema.task.capitalize()} tree for {targets}: {size}, {', '.join(self.size(0))}"
