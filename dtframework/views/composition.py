"""`Composition`: what a picture of a tree holds, folded and turned so that it can be read on a slide."""

from collections.abc import Collection, Iterator, Sequence
from typing import get_args

import numpy as np

from dtframework.arrays import Floats
from dtframework.views import folding
from dtframework.views.captions import Captions
from dtframework.views.cards import Card, Deck
from dtframework.views.explanation import Explanation
from dtframework.views.outline import Outline
from dtframework.views.scene import Direction, Typesetter, arrange
from dtframework.views.shading import shading_of
from dtframework.views.words import counted, inert

_MARGIN, _GAP = 16.0, 14.0
_SLIDE = np.array([1280.0, 720.0])  # In points. At the size of a slide, the smallest words are then about 7 points.
_ALWAYS_WHOLE, _TRIED_WHOLE = 12, 40  # Leaves.
_LEAST_IMPORTANCE, _FEWEST_SPLITS = 0.005, 5  # Beyond this many splits, a less important one stays folded.
_PREFER_DOWN = 1.02  # A picture turns right if it then shows this much more.
_COMFORTABLE = 0.85  # The share of a slide below which a smaller picture is no better.
_MOST_IN_FULL = 400  # Categories in the note on one branch.


class Composition:
    """Cards in their places, between their captions.

    Attributes:
        size: The width and height of the whole.
        origin: The top left corner of the scene.
        overflow: By what factor it would have to shrink to fit a slide.
    """

    def __init__(
        self, deck: Deck, cards: list[Card], setter: Typesetter, direction: Direction, heading: str, remark: str
    ) -> None:
        self.cards, self.setter, self.scene = cards, setter, arrange(cards, setter, direction)
        self.shading = shading_of(deck.outline, np.array([card.branch.node for card in cards]))
        general = [self.shading.note, *_folds(deck.outline, cards), *deck.notes(cards)]
        notes = [remark, *deck.outline.notes, " ".join(general)]
        notes += _lists(cards, [block.is_abridged for block in self.scene.blocks])
        self.captions = captions = Captions(setter, heading, self.shading.keys, notes, self.scene.size[0])
        self.origin = _MARGIN + np.array([(captions.width - self.scene.size[0]) / 2, captions.above + _GAP])
        height = self.origin[1] + self.scene.size[1] + _GAP + captions.below + _MARGIN
        self.size = np.array([captions.width + 2 * _MARGIN, height])
        self.overflow = float((self.size / _SLIDE).max())

    @property
    def frame(self) -> tuple[float, float, float]:
        """The left, top and bottom edges of the captions."""
        return _MARGIN, _MARGIN, self.size[1] - _MARGIN


class Composer:
    """Makes compositions of one tree that differ in how far they are unfolded."""

    def __init__(self, outline: Outline, why: Explanation | None, title: str | None) -> None:
        self._outline, self._deck, self._setter = outline, Deck(outline), Typesetter()
        # A row that is spread may reach thousands of leaves, so only its heaviest path unfolds the tree.
        self._kept = {*(step.node for step in why.steps), why.node} if why else set()
        self._tested = {step.node for path in (why.paths if why else ()) for step in path.steps}
        self._heading = outline.title if title is None else inert(title)
        self._remark = f"The dark path is the row's: {str(why).splitlines()[0]}." if why else ""

    def compose(self, max_depth: int | None, max_leaves: int | None, direction: Direction | None) -> Composition:
        """The picture with these limits. Without any, the one that shows the most while it fits a slide."""
        store, ways = self._outline.store, [direction] if direction else get_args(Direction)
        if max_leaves is not None:
            return self._turned(set(folding.most_important(store, max_leaves, max_depth)), ways)
        if max_depth is not None:
            return self._turned(range(store.depth.searchsorted(max_depth)), ways)
        if (leaves := store.is_leaf.sum()) <= _TRIED_WHOLE:
            whole = self._turned(range(len(store)), ways)
            if leaves <= _ALWAYS_WHOLE or whole.overflow <= 1:
                return whole
        importance = folding.importance(store)

        def merit(option: Composition) -> float:
            shown = importance[[card.branch.node for card in option.cards if card.shape == "split"]].sum()
            return float(shown / max(option.overflow, 1) * (_PREFER_DOWN if option.scene.axis else 1))

        return max((self._filled(importance, way) for way in ways), key=merit)

    def _unfolding(self, nodes: Collection[int], direction: Direction) -> Composition:
        cards = self._deck.deal(nodes, self._kept, self._tested)
        return Composition(self._deck, cards, self._setter, direction, self._heading, self._remark)

    def _turned(self, nodes: Collection[int], ways: Sequence[Direction]) -> Composition:
        """In the first direction that fits a slide with room to spare, or else in that which comes nearest."""
        options = (self._unfolding(nodes, way) for way in ways)
        return min(options, key=lambda option: max(option.overflow, _COMFORTABLE))

    def _filled(self, importance: Floats, direction: Direction) -> Composition:
        """Unfolded at every node that matters and has room. No node much less important follows one that had none."""
        opened, least = {0}, _LEAST_IMPORTANCE
        best = self._unfolding(opened, direction)
        room = max(best.overflow, 1)

        def unfolds(node: int) -> bool:
            nonlocal best, least
            if node and node not in self._kept:
                if importance[node] < least and len(opened) >= _FEWEST_SPLITS:
                    return False
                if (larger := self._unfolding({*opened, node}, direction)).overflow > room:
                    least = max(least, importance[node] / 10)
                    return False
                best = larger
            return True

        for node in folding.in_order(self._outline.store, importance, unfolds):
            opened.add(node)
        return best


def _folds(outline: Outline, cards: list[Card]) -> list[str]:
    hidden = outline.leaves_below[0] - sum(card.shape == "leaf" for card in cards)
    return [f"Dashed boxes stand for {counted(hidden, 'leaf', 'leaves')}."] * bool(hidden)


def _lists(cards: list[Card], is_abridged: list[bool]) -> Iterator[str]:
    """In full, each test that its label had to cut short."""
    for card, was_cut in zip(cards, is_abridged, strict=True):
        condition = card.branch.condition
        if condition and (was_cut or card.is_abridged):
            place = f"Empty branch of #{card.branch.node}" if card.branch.stops else f"#{card.branch.node}"
            yield f"{place}  {inert(condition.feature.name)}: {condition.label(_MOST_IN_FULL)}"
