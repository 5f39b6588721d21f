"""`Outline`: the one description of a tree's nodes and branches, from which every view is drawn."""

import functools
import math
import numbers
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import attrs
import numpy as np

from dtframework.arrays import Bools, Floats
from dtframework.errors import DataError
from dtframework.nodes.splits import SPREAD, STOP
from dtframework.nodes.store import NodeStore
from dtframework.support.tolerance import LOOSE_TIE
from dtframework.views.conditions import Condition, Detour, StandIn, Test
from dtframework.views.estimates import Estimates
from dtframework.views.rates import Rates, event_of, training_rates
from dtframework.views.words import amount, counted, exact, inert, percent, shortened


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


ROOT = Branch(0, -1, 0, None, {})
_LONGEST_EVENT = 20


def check_limit(name: str, limit: Any, least: int = 0) -> None:
    """Refuse a depth or size that no view can fold at."""
    if limit is not None and (not isinstance(limit, numbers.Integral) or limit < least):
        raise DataError(f"{name} must be a whole number from {least}, not {limit!r}.")


class Outline:
    """A store's nodes in the user's names and values. Nodes are read only as they are asked for.

    Attributes:
        event: The position of the class whose rate views quote: the one named, or else the rarer of two.
    """

    def __init__(self, store: NodeStore, event: Any = None) -> None:
        self.store, self.schema, self.summary = store, store.schema, store.summary
        self.classes = [exact(label) for label in store.schema.classes]
        self.event = event_of(store, event)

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
        check_limit("max_depth", max_depth)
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
        span = self.spans[output]
        extra = math.floor(math.log10(abs(value) / span)) if 0 < span < abs(value) < math.inf else 0
        return amount(value, min(4 + extra, 15))

    @functools.cached_property
    def spans(self) -> list[float]:
        """The range of each output's predictions."""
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
        return not np.allclose(self.summary.rows, self.summary.weight, rtol=LOOSE_TIE, atol=0)

    @functools.cached_property
    def estimates(self) -> Estimates:
        """What the nodes' own rows say."""
        return Estimates(self.store, self.predicts_targets, self.event)

    @functools.cached_property
    def rates(self) -> Rates:
        """The event's observed rate in each node, with its interval and lift."""
        assert self.event is not None
        return training_rates(self.store, self.event)

    def event_rate(self, node: int) -> str:
        """That rate in words, for a node that holds rows: `bad 29%`; or `churn 27%`, if churn is yes."""
        return self._of_event(self.estimates.shares[node])

    def _of_event(self, shares: Floats) -> str:
        assert self.event is not None
        label, target = self.classes[self.event], inert(self.schema.targets[0])
        if label.lower() in ("1", "yes", "true") and len(target) <= _LONGEST_EVENT:
            label = target
        elif not any(map(str.isalpha, label)):  # "0 29%" would read as one number.
            label = f"{shortened(target, _LONGEST_EVENT)} = {label}:"
        return f"{label} {percent(shares[self.event])}"

    @property
    def probability_name(self) -> str:
        """What the tree's own estimate is called. Under class weights it is not the chance of the class."""
        return "probability" if self.store.class_weight is None else "weighted probability"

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
        return self.count_leaves(True)

    def count_leaves(self, counts: Bools | bool) -> list[int]:
        """How many of those are among some nodes."""
        count: list[int] = (self.store.is_leaf & (self.summary.rows > 0) & counts).astype(int).tolist()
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

        Where probabilities differ from shares, both are the event's, as in pictures: `observed bad 29%`.

        Args:
            node: A node that holds rows.
            share: How to word the share of the predicted class.
        """
        estimates, found = self.estimates, []
        by_weight = " by weight" * estimates.by_weight
        if self.event is not None and estimates.any_moved:
            found.append(f"observed {self.event_rate(node)}{by_weight}")
            found.append(f"{self.probability_name} of {self._of_event(self.summary.value[node])}")
        elif self.classes:
            found.append(share.format(percent(estimates.confidence[node])) + by_weight)
            if estimates.is_moved[node]:
                found.append(f"{self.probability_name} {percent(estimates.probability[node])}")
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
    def quoted_class(self) -> str:
        """The class whose share and probability stand for a node, in words."""
        return "the node's predicted class" if self.event is None else self.classes[self.event]

    @property
    def contrast_note(self) -> str:
        """What the second figure is, where predictions differ from the nodes' own rows."""
        if not self.classes:
            return "A mean is that of the node's own rows, where its prediction differs."
        cause = "class weights and " * (self.store.class_weight is not None) + "any smoothing or constraint"
        return f"A {self.probability_name} is what the tree predicts for {self.quoted_class}, after {cause}."

    @property
    def notes(self) -> list[str]:
        """What every view of the whole tree says about its costs and its p-values."""
        costs = self.store.costs
        notes = [] if costs is None else [f"Costs decide the labels: a leaf predicts {self._cheapest(costs)}."]
        return notes + ["Each p is the adjusted p-value of the node's split."] * self.is_tested

    @functools.cached_property
    def is_tested(self) -> bool:
        """Whether any split has a p-value."""
        return not np.isnan(self.store.log_p).all()

    def _cheapest(self, costs: Floats) -> str:
        if self.event is not None and len(self.classes) == 2:
            event, other = self.event, 1 - self.event
            false_alarm, miss = costs[other, event] - costs[other, other], costs[event, other] - costs[event, event]
            if false_alarm > 0 and miss > 0:
                least = amount(100 * false_alarm / (false_alarm + miss), 3)
                return f"{self.classes[event]} if its {self.probability_name} of that is above {least}%"
        return "the class with the least expected cost"

    def has_surrogates(self, node: int) -> bool:
        """Whether a node has any."""
        return bool(self.store.split_start[node + 1] - self.store.split_start[node] > 1)

    def surrogate_ways(self, node: int) -> list[list[tuple[Condition, int]]]:
        """For each surrogate of a node, the values that it places and their branches."""
        count = int(self.store.child_start[node + 1] - self.store.child_start[node])
        return [test.ways(self.schema.features[column], count) for column, test in self.tests(node)[1:]]

    @property
    def title(self) -> str:
        """The task, the target and the tree's size."""
        size = f"{counted(self.leaves_below[0], 'leaf', 'leaves')}, depth {self.store.depth[-1]}"
        targets = ", ".join(map(inert, self.schema.targets))
        return f"{self.schema.task.capitalize()} tree for {targets}: {size}, {', '.join(self.size(0))}"
