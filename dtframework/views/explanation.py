"""Why a row gets its prediction."""

import math
from collections.abc import Callable
from typing import Any, Literal

import attrs

from dtframework.arrays import Floats
from dtframework.data import UNSEEN, as_table, encode, encode_row, is_row
from dtframework.errors import DataError
from dtframework.nodes.measure import decide
from dtframework.nodes.predict import paths
from dtframework.nodes.splits import SPREAD
from dtframework.support.tolerance import LOOSE_TIE
from dtframework.views.conditions import Condition
from dtframework.views.outline import ROOT, Branch, Outline
from dtframework.views.table import aligned
from dtframework.views.words import exact, inert, percent, quoted

Reason = Literal["value", "missing", "surrogate", "spread", "unseen", "empty"]


@attrs.frozen
class Step:
    """One split on a row's way.

    Attributes:
        node: The id of the node.
        feature: The feature that it tests.
        value: The row's value; None if it is missing.
        condition: The condition of the branch taken.
        child: The id of the next node; None if the row stops here.
        reason: `"value"` ordinarily; `"missing"`, `"surrogate"` or `"spread"` for a gap; `"unseen"` for a new
            category; `"empty"` for a known one that no training row brought here.
        note: Any reason but the first, in words.
    """

    node: int
    feature: str
    value: Any
    condition: Condition
    child: int | None
    reason: Reason
    note: str


@attrs.frozen
class Path:
    """One way that a row goes.

    Attributes:
        steps: The splits, from the root down.
        node: The id of the node where it ends.
        weight: The share of the row that ends there.
        prediction: That node's prediction.
        evidence: Its training rows, in words.
    """

    steps: tuple[Step, ...]
    node: int
    weight: float
    prediction: Any
    evidence: str


@attrs.frozen(repr=False)
class Explanation:
    """A row's prediction and the paths to it. `str` words it.

    Attributes:
        prediction: What `Tree.predict` gives; a tuple for several outputs.
        probabilities: What `Tree.predict_proba` gives, by class. Empty in regression.
        paths: The heaviest first. There is one, unless a missing value spread the row.
    """

    prediction: Any
    probabilities: dict[Any, float]
    paths: tuple[Path, ...]
    _headline: str
    _outline: Outline = attrs.field(eq=False)

    @property
    def node(self) -> int:
        """The node where the heaviest path ends, as `Tree.apply` gives it."""
        return self.paths[0].node

    @property
    def steps(self) -> tuple[Step, ...]:
        """The steps of the heaviest path."""
        return self.paths[0].steps

    def __str__(self) -> str:
        lines = [self._headline]
        for path in self.paths:
            lines += ["", f"{percent(path.weight)} of the row:"] if len(self.paths) > 1 else [""]
            steps = [[f"  node {step.node}", _given(step), _because(step)] for step in path.steps]
            lines += aligned(steps, [False] * 3) if steps else []
            lines.append(f"  node {path.node} → {self._outline.verdict(path.node)}  [{path.evidence}]")
        return "\n".join(lines)

    __repr__ = __str__


def _given(step: Step) -> str:
    return f"{inert(step.feature)} {'is missing' if step.value is None else f'= {quoted(step.value)}'}"


def _because(step: Step) -> str:
    test = step.condition.test(8)
    return step.note or ("" if test.startswith("= ") else test)


def explain(outline: Outline, row: Any) -> Explanation:
    """Explain one row, or a table of one row."""
    store = outline.store
    values = (encode_row if is_row(row) else encode)(row, store.schema, store.used).astype(float)
    if len(values) != 1:
        raise DataError(f"One row is needed, as a dict, a list or a table of one row, but this has {len(values):,}.")
    ends, weights = paths(store, values)
    mixed = weights @ store.summary.value[ends]
    tracer = _Tracer(outline, values, lambda column: _as_given(outline, row, column))
    found = [tracer.path(end, weight) for end, weight in zip(ends.tolist(), weights.tolist(), strict=True)]
    found.sort(key=lambda path: -float(f"{path.weight:.11e}"))  # Ties keep the order that `apply` gives them.
    if outline.classes:
        label = int(decide(mixed, store.costs))
        prediction, probabilities = (
            store.schema.classes[label],
            dict(zip(store.schema.classes, mixed.tolist(), strict=True)),
        )
        cheapest = "".join(f"; {note}" for note in cost_notes(mixed, label))
        chance = f"{outline.probability_name} {percent(mixed[label])}"
        headline = f"{outline.named(outline.classes[label])} ({chance}{cheapest})"
    else:
        prediction, probabilities = mixed.item() if len(mixed) == 1 else tuple(mixed.tolist()), {}
        headline = outline.named(outline.worded(mixed.tolist()))
    return Explanation(prediction, probabilities, tuple(found), headline, outline)


def cost_notes(probabilities: Floats, label: int) -> list[str]:
    """What to say if a class is predicted that is not the likeliest."""
    return ["the cheapest under the costs"] if probabilities[label] < probabilities.max() - LOOSE_TIE else []


def _as_given(outline: Outline, row: Any, column: int) -> Any:
    """A category as the user wrote it, since encoding forgets those that it does not know."""
    table = as_table([dict(row.items()) if hasattr(row, "items") else row] if is_row(row) else row)
    feature = outline.schema.features[column]
    position = table.find(feature.name)
    return table.column(column if position is None else position, feature).objects()[0]


class _Tracer:
    """Words the steps that routing took, each once however many paths share it."""

    def __init__(self, outline: Outline, values: Floats, as_given: Callable[[int], Any]) -> None:
        self.outline, self.values, self.as_given = outline, values, as_given
        self.reached: dict[int, tuple[Branch, tuple[Step, ...]]] = {0: (ROOT, ())}
        self.below: dict[int, dict[int, Branch]] = {}

    def path(self, end: int, weight: float) -> Path:
        outline, chain = self.outline, [end]
        while chain[-1] not in self.reached:
            chain.append(int(outline.store.parent[chain[-1]]))
        for node, child in zip(chain[:0:-1], chain[-2::-1], strict=True):
            branch = self._branch(node, child)
            self.reached[child] = branch, (*self.reached[node][1], self._step(branch))
        steps = self.reached[end][1]
        if not outline.store.is_leaf[end]:
            steps += (self._step(self._branch(end, end)),)
        return Path(steps, end, weight, outline.prediction(end), outline.evidence(end))

    def _branch(self, node: int, child: int) -> Branch:
        if node not in self.below:
            self.below[node] = {branch.node: branch for branch in self.outline.below(self.reached[node][0])}
        return self.below[node][child]

    def _step(self, branch: Branch) -> Step:
        condition, column = branch.condition, self.outline.column(branch.parent)
        assert condition is not None
        feature, code = condition.feature, self.values[0, column]
        is_unknown = math.isnan(code) or (code == UNSEEN and feature.categories)
        value = (self.as_given(column) if feature.categories else None) if is_unknown else feature.decode(code)
        way = "stops here" if branch.stops else f"takes the branch {condition.test(8).removeprefix('is ')}"
        reason: Reason = "value"
        note = ""
        if math.isnan(code):
            reason, note = self._gap(branch, condition, way)
            if value is not None:
                reason, note = "unseen", f"never seen in training, so counts as missing and {note}"
        elif is_unknown:
            reason, note = "unseen", f"never seen in training, so {way}"
        elif branch.stops:
            reason, note = "empty", "no training row here had it, so stops here"
        return Step(branch.parent, feature.name, value, condition, None if branch.stops else branch.node, reason, note)

    def _gap(self, branch: Branch, condition: Condition, way: str) -> tuple[Reason, str]:
        store = self.outline.store
        for column, ways in (stand_in for detour in condition.detours for stand_in in detour.stand_ins):
            for other, _ in ways:
                if other.holds(self.values[:, column])[0]:
                    value = exact(other.feature.decode(self.values[0, column]))
                    return "surrogate", f"{way}, by the surrogate {other.text(8)} (it is {value})"
        if store.missing[branch.parent] == SPREAD:
            return "spread", f"{percent(store.share[branch.node])} {way}"
        return "missing", way
