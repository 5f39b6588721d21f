"""A tree as rules."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, overload

import attrs
import numpy as np

from dtframework.data import encode, encode_row, is_row
from dtframework.views.asides import Asides
from dtframework.views.conditions import Condition
from dtframework.views.explanation import cost_notes
from dtframework.views.node_table import contrast_columns
from dtframework.views.outline import Branch, Outline
from dtframework.views.table import Records
from dtframework.views.words import counted, percent


@attrs.frozen(eq=False, repr=False)
class Rule:
    """The conditions that lead to one end of a tree, and the prediction there. `str` words it."""

    _outline: Outline
    _asides: Asides
    _branch: Branch

    @property
    def node(self) -> int:
        """The id of the node where matching rows stop."""
        return self._branch.node

    @property
    def conditions(self) -> tuple[Condition, ...]:
        """One condition for each feature tested on the way, in the order first met. Its words leave nothing out."""
        return tuple(self._branch.path.values())

    @property
    def prediction(self) -> Any:
        """The class or number predicted."""
        return self._outline.prediction(self.node)

    @property
    def rows(self) -> float:
        """How many training rows the rule covers."""
        return self._outline.rows(self._branch)

    @property
    def weight(self) -> float:
        """The weight of those rows, with sample and class weights."""
        return float(self._outline.summary.weight[self.node]) if self.rows else 0.0

    @property
    def support(self) -> float:
        """Those rows as a share of all, by sample weight."""
        return float(self._outline.estimates.support[self.node]) if self.rows else 0.0

    @property
    def confidence(self) -> float | None:
        """The share of those rows, by sample weight, that have the predicted class. None without rows or classes."""
        return float(self._outline.estimates.confidence[self.node]) if self._outline.classes and self.rows else None

    def share(self, data: Any) -> Any:
        """How much of each row, or of one row, the rule covers: 1, 0, or a fraction where rows are spread."""
        store, single = self._outline.store, is_row(data)
        values = (encode_row if single else encode)(data, store.schema, store.used)
        shares = np.ones(len(values))
        for column, condition in self._branch.path.items():
            shares *= condition.shares(values, column)
        return shares.item() if single else shares

    def matches(self, data: Any) -> Any:
        """Whether the rule covers any of each row, or of one row."""
        return self.share(data) > 0

    def __str__(self) -> str:
        outline, facts = self._outline, [f"node {self.node}"]
        if self.rows:
            facts += [*outline.size(self.node), f"support {percent(self.support)}"]
            facts += outline.findings(self.node, "confidence {}")
            if outline.classes:
                facts += cost_notes(outline.summary.value[self.node], outline.store.label[self.node])
        else:
            facts.append("0 rows")
        start = f"if {self._asides.rule(self._branch)} then" if self._branch.path else "always"
        return f"{start} {outline.named(outline.verdict(self.node))}  [{', '.join(facts)}]"

    def __repr__(self) -> str:
        return f"Rule({str(self)!r})"

    def _record(self) -> dict[str, Any]:
        outline = self._outline
        record = {"node": self.node, "prediction": self.prediction, "rows": self.rows}
        if outline.is_weighted:
            record["weight"] = self.weight
        record["support"] = self.support
        if outline.classes:
            record["confidence"] = self.confidence
        record |= {name: float(column[self.node]) for name, column in contrast_columns(outline, outline.event).items()}
        if outline.event is not None:
            record["event"] = outline.schema.classes[outline.event]
            record |= {name: float(column[self.node]) for name, column in outline.rates._asdict().items()}
        if outline.has_spread:
            record["sd"] = float(outline.summary.deviation[self.node, 0])
        return record | {"rule": self._asides.rule(self._branch)}


class Rules(Sequence[Rule]):
    """One rule for each leaf that holds rows, from left to right. `str` words them, one to a line.

    Attributes:
        fallbacks: The rules for all other rows: those that meet an empty branch or an unseen category.
    """

    def __init__(self, outline: Outline) -> None:
        self._asides, self._branches = Asides(outline, unseen=True), list(outline.walk())
        ends = [Rule(outline, self._asides, branch) for branch in self._branches if outline.ends(branch)]
        self._rules = tuple(rule for rule in ends if rule.rows)
        self.fallbacks = tuple(rule for rule in ends if not rule.rows)

    def __len__(self) -> int:
        return len(self._rules)

    def __iter__(self) -> Iterator[Rule]:
        return iter(self._rules)

    @overload
    def __getitem__(self, at: int) -> Rule: ...
    @overload
    def __getitem__(self, at: slice) -> Sequence[Rule]: ...
    def __getitem__(self, at: int | slice) -> Rule | Sequence[Rule]:
        return self._rules[at]

    def table(self) -> Records:
        """The rules with their node and prediction, the figures that `str` shows, and the event's rate."""
        return Records(rule._record() for rule in self)

    @functools.cached_property
    def _text(self) -> str:
        others = ["", "Where no training row went:", *map(str, self.fallbacks)] if self.fallbacks else []
        notes = self._asides.notes(self._branches, "rule")
        return "\n".join([*map(str, self), *others, *[""] * bool(notes), *notes])

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        more = [f"… and {counted(len(self) - 30, 'more rule')}"] if len(self) > 30 else []
        return "\n".join([*map(str, self[:30]), *more])
