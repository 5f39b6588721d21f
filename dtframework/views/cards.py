"""`Card`: what a picture says about one node and the branch into it, whoever draws it."""

import functools
from collections.abc import Collection
from typing import Literal, NamedTuple

import numpy as np

from dtframework.errors import DataError
from dtframework.views.outline import ROOT, Branch, Outline
from dtframework.views.words import counted, inert

Shape = Literal["split", "leaf", "empty", "folded"]

_HUES = ("#E69F00", "#0072B2", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442")  # Okabe and Ito (2008).
_RAMP = ("#FFE9A0", "#A5D6B0", "#41A6C4", "#2260A8", "#10245E")  # Darker at every step, so it needs no hue.
OTHER = "#B4B9C0"

_WHOLE_UP_TO = (28, 10)  # The leaves and depth of the largest tree that is drawn whole.
_FOLDED_TO = (12, 6)
_MOST_BRANCHES, _KEPT_BRANCHES = 30, 15
_MOST_LISTED = 5


def blend(colour: str, other: str, share: float) -> str:
    """A colour moved some of the way towards another."""
    pairs = zip(bytes.fromhex(colour[1:]), bytes.fromhex(other[1:]), strict=True)
    return "#" + bytes(round(a + (b - a) * share) for a, b in pairs).hex()


@functools.lru_cache(1024)
def ramp(place: float) -> str:
    """The colour of a number that lies this far, from 0 to 1, between the least and the greatest."""
    step = min(int(place * (len(_RAMP) - 1)), len(_RAMP) - 2)
    return blend(_RAMP[step], _RAMP[step + 1], place * (len(_RAMP) - 1) - step)


class Card(NamedTuple):
    """A box in a picture.

    Attributes:
        branch: The branch that leads to it.
        shape: What kind of box it is.
        label: The branch's test.
        aside: Whether missing values take the branch.
        title: The feature that it tests, or its prediction.
        detail: Its rows, and how sure it is.
        colour: That of its prediction.
        rows: How many training rows it stands for.
    """

    branch: Branch
    shape: Shape
    label: str
    aside: str
    title: str
    detail: str
    colour: str
    rows: float


class Deck:
    """The cards of a tree, and the colours and scale that they share."""

    def __init__(self, outline: Outline) -> None:
        self.outline, summary = outline, outline.summary
        shades = [*_HUES, *(blend(hue, to, 0.5) for to in ("#000000", "#ffffff") for hue in _HUES)]
        coloured = np.sort((-summary.counts[0]).argsort(kind="stable")[: len(shades)]).tolist()
        self.colours = dict(zip(coloured, shades, strict=False))
        value = summary.value[:, 0]
        self.spread = summary.deviation[:, 0] if outline.has_spread else np.zeros(len(value))
        mean = outline.estimates.mean
        self.middle = value if mean is None else np.where(outline.estimates.is_moved, mean[:, 0], value)
        self.scale_to(np.arange(len(value)))

    def scale_to(self, nodes: np.ndarray) -> None:
        """Let the scale of a regression tree's first output span the values of these nodes."""
        value = np.array([self.outline.summary.value[nodes, 0], self.middle[nodes]])
        spread = self.spread[nodes]
        margin = np.ptp(value) / 4 or spread.max()
        self.low = float(max((value - spread).min(), value.min() - margin))
        self.high = float(min((value + spread).max(), value.max() + margin))
        if value.min() >= 0:
            self.low = max(self.low, 0.0)

    def place(self, value: float) -> float:
        """Where a value lies on that scale, from 0 to 1."""
        return min(max((value - self.low) / (self.high - self.low), 0), 1) if self.high > self.low else 0.5

    def colour(self, node: int) -> str:
        """The colour of a node's prediction."""
        if self.outline.classes:
            return self.colours.get(int(self.outline.store.label[node]), OTHER)
        return ramp(round(self.place(float(self.outline.summary.value[node, 0])), 2))

    def bar(self, node: int) -> list[tuple[float, float, str]]:
        """The start, end and colour of each part of a node's bar: classes, or the mean ±1 sd and the prediction."""
        summary = self.outline.summary
        if not self.outline.classes:
            value, spread = float(summary.value[node, 0]), float(self.spread[node])
            tick = self.place(value) * 0.97
            middle = float(self.middle[node])
            band = self.place(middle - spread), self.place(middle + spread), self.colour(node)
            return [band, (tick, tick + 0.03, "#1F2933")]
        parts, start = [], 0.0
        for at, share in enumerate(self.outline.estimates.shares[node].tolist()):
            if share:
                parts.append((start, start := start + share, self.colours.get(at, OTHER)))
        return parts

    def card(self, branch: Branch, *, folded: bool = False) -> Card:
        """The card at the end of a branch."""
        outline, node, condition, rows = self.outline, branch.node, branch.condition, self.outline.rows(branch)
        label = condition.label(_MOST_LISTED) if condition else ""
        aside = condition.aside(unseen=False, starred=True) if condition else ""
        shape: Shape = ("leaf" if rows else "empty") if outline.ends(branch) else "folded" if folded else "split"
        facts = outline.size(node) if rows else ["no rows"]
        if shape == "split":
            facts += ["forced"] * bool(outline.store.forced[node])
            facts += [f"predicts {outline.verdict(node)}"] * outline.has_spread
        elif rows:
            facts += outline.findings(node)
        folds = f"\n{counted(outline.leaves_below[node], 'leaf', 'leaves')} folded" if shape == "folded" else ""
        title = inert(outline.feature(node)) if shape == "split" else outline.verdict(node)
        return Card(branch, shape, label, aside, title, " · ".join(facts) + folds, self.colour(node), rows)

    def deal(self, max_depth: int | None, kept: Collection[int], most: int) -> list[Card]:
        """The cards of one page, level by level.

        Args:
            max_depth: Fold the nodes at this depth. If None, as deep as can be read at a glance.
            kept: Nodes that are never folded or left out.
            most: The most cards that may be asked for.
        """
        cards: list[Card] = []
        level: list[Branch | Card] = [ROOT]
        ends, is_open, depth = 1, True, self.outline.store.depth[-1]
        if max_depth is None and self.outline.store.is_leaf.sum() <= _WHOLE_UP_TO[0] and depth <= _WHOLE_UP_TO[1]:
            max_depth = int(depth)
        while level:
            inner = [b for b in level if isinstance(b, Branch) and not self.outline.ends(b)]
            below = {b.node: self._below(b, kept) for b in inner if is_open or b.node in kept}
            ends += sum(len(branches) - 1 for branches in below.values())
            if inner and max_depth is None:
                is_open &= not inner[0].depth or (ends <= _FOLDED_TO[0] and inner[0].depth < _FOLDED_TO[1])
            elif inner and max_depth is not None:
                is_open &= inner[0].depth < max_depth
            below = {node: branches for node, branches in below.items() if is_open or node in kept}
            cards += [b if isinstance(b, Card) else self.card(b, folded=b.node not in below) for b in level]
            level = [branch for branches in below.values() for branch in branches]
            if len(cards) + len(level) > most:
                raise DataError(
                    f"This picture would have more than {most:,} boxes. Lower max_depth, or save the tree as HTML."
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
        card = Card(stub, "folded", "…", "", f"{len(rest):,} more branches", counted(rows, "row"), OTHER, rows)
        return [*(b for b in branches if b.node in shown), card]
