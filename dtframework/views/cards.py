"""`Card`: what a picture says about one node and the branch into it, whoever draws it."""

from collections.abc import Collection
from typing import Literal, NamedTuple

import numpy as np

from dtframework.errors import DataError
from dtframework.views.asides import Asides
from dtframework.views.conditions import Condition
from dtframework.views.outline import ROOT, Branch, Outline
from dtframework.views.words import counted, inert, p_value, percent, width

Shape = Literal["split", "leaf", "empty", "folded"]

_OTHERS = "all others"
_MOST_BRANCHES, _KEPT_BRANCHES = 30, 15
_MOST_LISTED = 8
_WIDEST_WHOLE, _WIDEST_ABRIDGED = 72, 52  # Lists of categories, in letters.
_MOST_BOXES = 1000


class Card(NamedTuple):
    """A box in a picture.

    Attributes:
        branch: The branch that leads to it.
        shape: What kind of box it is.
        label: The branch's test, perhaps with its list of categories cut short.
        aside: Whether missing values take the branch.
        title: The feature that it tests; at an end, its event's rate or else its prediction.
        figure: What the title of a split has no room for: that rate, or a predicted number.
        details: Lines on its rows, and how sure it is.
        rows: How many training rows it stands for.
        is_rounded: Whether the label has other thresholds than the tree's own.
    """

    branch: Branch
    shape: Shape
    label: str
    aside: str
    title: str
    figure: str
    details: list[str]
    rows: float
    is_rounded: bool = False

    @property
    def is_abridged(self) -> bool:
        """Whether the label leaves out categories that the labels of its siblings do not tell."""
        condition = self.branch.condition
        return bool(condition and condition.feature.categories and self.label not in (condition.label(), _OTHERS))


class Deck:
    """Makes the cards of a tree, and the notes that they need."""

    def __init__(self, outline: Outline) -> None:
        self.outline, self.asides = outline, Asides(outline)
        self._predicting_event = outline.count_leaves(outline.store.label == outline.event)
        self._has_one_label = bool(self._shared_label(0))

    def _shared_label(self, node: int) -> str:
        """With two classes, the one that all leaves below a node predict, if they agree."""
        outline, count = self.outline, self._predicting_event[node]
        if outline.event is None or len(outline.classes) != 2 or 0 < count < outline.leaves_below[node]:
            return ""
        return outline.classes[outline.event if count else 1 - outline.event]

    def notes(self, cards: list[Card]) -> list[str]:
        """What a reader must know about some cards, besides `Outline.notes`."""
        outline, notes = self.outline, []
        if outline.classes and outline.estimates.by_weight:
            notes.append("Shares are by weight.")
        if self._has_one_label:
            notes.append(f"Every leaf predicts {outline.named(self._shared_label(0))}.")
        if any(card.shape == "leaf" and outline.estimates.is_moved[card.branch.node] for card in cards):
            notes.append(outline.contrast_note)
        if any(card.is_rounded for card in cards):
            notes.append("Long thresholds are rounded, but sort the training rows as the tree does.")
        return notes + self.asides.notes(card.branch for card in cards)

    def card(self, branch: Branch, *, folded: bool = False, exact: bool = False) -> Card:
        """The card at the end of a branch. Unless `exact`, its thresholds are as short as the training rows allow."""
        outline, node, rows = self.outline, branch.node, self.outline.rows(branch)
        shape: Shape = ("leaf" if rows else "empty") if outline.ends(branch) else "folded" if folded else "split"
        has_rate = outline.event is not None and rows
        title, figure = outline.event_rate(node) if has_rate else outline.verdict(node), ""
        if shape == "split":
            figure = title if has_rate else f"predicts {title}" if outline.has_spread else ""
            title = inert(outline.feature(node))
        room = 0.0 if exact else float(outline.store.headroom[branch.parent])
        shown = branch.condition.rounded(room) if branch.condition else None
        label, is_rounded = _label(shown) if shown else "", shown != branch.condition
        details = self._details(node, shape) if rows else ["no rows"]
        return Card(branch, shape, label, self.asides.of(branch), title, figure, details, rows, is_rounded)

    def _details(self, node: int, shape: Shape) -> list[str]:
        outline, store = self.outline, self.outline.store
        size, more = outline.size(node), []
        if shape == "split":
            size += ["forced"] * bool(store.forced[node])
            size += [] if np.isnan(store.log_p[node]) else [f"p = {p_value(store.log_p[node])}"]
        elif outline.event is None:
            found = outline.findings(node)
            beside = 1 if outline.classes else 0
            size, more = size + found[:beside], found[beside:]
        elif shape == "leaf":
            probability = percent(outline.summary.value[node, outline.event])
            more += [f"{outline.probability_name} {probability}"] * bool(outline.estimates.is_moved[node])
            more += [f"predicts {outline.verdict(node)}"] * (not self._has_one_label)
        if shape == "folded":
            more = [*self._runners_up(node), f"{counted(outline.leaves_below[node], 'leaf', 'leaves')} folded"]
            if not self._has_one_label and (label := self._shared_label(node)):
                more.append(f"all predict {label}")
        return [" · ".join(size), *more]

    def _runners_up(self, node: int) -> list[str]:
        """The other large classes of a folded node, which its title would hide."""
        outline = self.outline
        if outline.event is not None or not outline.classes:
            return []
        shares = outline.estimates.shares[node]
        large = (at for at in (-shares).argsort(kind="stable")[:3] if shares[at] >= 0.15)
        return [f"{outline.classes[at]} {percent(shares[at])}" for at in large if at != outline.store.label[node]]

    def deal(self, opened: Collection[int], kept: Collection[int], exact: Collection[int]) -> list[Card]:
        """The cards of one picture, level by level.

        Args:
            opened: The nodes to unfold.
            kept: Nodes that are never folded or left out.
            exact: Nodes whose thresholds are not rounded.
        """
        cards: list[Card] = []
        pending: list[Branch | Card] = [ROOT]
        for item in pending:
            if isinstance(item, Card):
                cards.append(item)
                continue
            unfolds = not self.outline.ends(item) and (item.node in kept or item.node in opened)
            cards.append(self.card(item, folded=not unfolds, exact=item.parent in exact))
            pending += self._below(item, kept) if unfolds else []
            if len(pending) > _MOST_BOXES:
                raise DataError(
                    f"This picture would have more than {_MOST_BOXES:,} boxes. "
                    "Lower max_depth or max_leaves, or save the tree as HTML."
                )
        return cards

    def _below(self, above: Branch, kept: Collection[int]) -> list[Branch | Card]:
        """A node's branches; where there are very many, the largest, and one card for the rest."""
        branches = [b for b in self.outline.below(above) if b.is_shown]
        if len(branches) <= _MOST_BRANCHES:
            return list(branches)
        ranked = sorted(branches, key=lambda b: (b.stops or b.node not in kept, -self.outline.rows(b)))
        shown, rest = {b.node for b in ranked[:_KEPT_BRANCHES]}, ranked[_KEPT_BRANCHES:]
        rows = sum(map(self.outline.rows, rest))
        stub = Branch(above.node, above.node, above.depth + 1, None, {})
        card = Card(stub, "folded", "…", "", f"{len(rest):,} more branches", "", [counted(rows, "row")], rows)
        return [*(b for b in branches if b.node in shown), card]


def _label(condition: Condition) -> str:
    """A branch's test, with as many categories as fit beside an arrow."""
    whole = condition.label(_MOST_LISTED)
    if condition.reads_negated and len(condition.codes) > 1:  # Its siblings list what it excludes.
        return _OTHERS
    if width(whole) <= _WIDEST_WHOLE:
        return whole
    shorter = (condition.label(most) for most in range(_MOST_LISTED, 1, -1))
    return next((label for label in shorter if width(label) <= _WIDEST_ABRIDGED), None) or condition.label(1)
