"""The words of a picture, measured, and the place of every box. All lengths are in points."""

import re
import textwrap
from typing import Literal, NamedTuple

import numpy as np
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from dtframework.arrays import Floats
from dtframework.views.cards import Card
from dtframework.views.colours import INK, MUTED
from dtframework.views.figures import families_for
from dtframework.views.layout import tidy
from dtframework.views.words import shortened, width

Direction = Literal["down", "right"]

PAD, BAR, ARROW = 4.0, 6.0, 8.0
_LEAST_WIDTH = 62.0


class Style(NamedTuple):
    """How a line of text is set."""

    size: float
    weight: Literal["normal", "bold"] = "normal"
    colour: str = INK


HEADING, TITLE, LABEL, SMALL = Style(15, "bold"), Style(11, "bold"), Style(10.5), Style(9, colour=MUTED)
TINY = Style(7.5, colour=MUTED)


class Line(NamedTuple):
    """A line of text with its measures."""

    text: str
    style: Style
    width: float
    height: float


class Typesetter:
    """Breaks and measures text, in fonts that have all its characters."""

    def __init__(self) -> None:
        self.families = families_for("")
        self._characters: set[str] = set()
        self._widths: dict[tuple[str, Style], float] = {}

    def font(self, style: Style, scale: float = 1.0) -> FontProperties:
        """The font of a style."""
        return FontProperties(family=self.families, style="normal", size=style.size * scale, weight=style.weight)

    def line(self, text: str, style: Style) -> Line:
        """Text on one line."""
        if not text.isascii() and not self._characters.issuperset(text):
            new = "".join(set(text) - self._characters)
            self._characters.update(new)
            self.families = list(dict.fromkeys(self.families + families_for(new)))
        if (text, style) not in self._widths:
            measured = text_to_path.get_text_width_height_descent(text, self.font(style), False)[0]
            self._widths[text, style] = measured * 1.03  # Fitting glyphs to pixels can widen them.
        return Line(text, style, self._widths[text, style], style.size * 1.25)

    def lines(self, text: str, style: Style, cells: int, most: int = 4) -> list[Line]:
        """Text broken at spaces into lines about `cells` letters wide. A longer word is kept whole, within reason."""
        if width(text) <= cells:
            return [self.line(text, style)] if text else []
        cells = max(cells * len(text) // width(text), 1)
        # Lines break between the items of a list, and inside only those that are too long for one.
        items = re.split(r"(?<=[,·]) ", text)
        text = " ".join(item.replace(" ", "\0") if len(item) <= 1.4 * cells else item for item in items)
        text = re.sub(r"(<=|>) ", "\\1\0", text)
        parts = textwrap.wrap(text, cells, break_long_words=False, break_on_hyphens=False)
        parts[most - 1 :] = [" ".join(parts[most - 1 :])]
        return [self.line(shortened(part.replace("\0", " ").removesuffix(" ·"), 40), style) for part in parts if part]

    def paragraph(self, text: str, style: Style, room: float) -> list[Line]:
        """All of a text, on as many lines of about this width as it takes."""
        letters = int(len(text) * room / self.line(text, style).width * 0.95) if text else 1
        return [self.line(part, style) for part in textwrap.wrap(text, max(letters, 1), break_on_hyphens=False)]


def extent(lines: list[Line]) -> tuple[float, float]:
    """The width and height of some lines."""
    return max((line.width for line in lines), default=0.0), sum(line.height for line in lines)


class Block(NamedTuple):
    """A card's lines: those of the branch's `label`, and those above and below the bar in its box.

    If the label `is_abridged`, its lines had no room for all of it.
    """

    label: list[Line]
    title: list[Line]
    detail: list[Line]
    is_abridged: bool

    @property
    def size(self) -> tuple[float, float]:
        """The width and height of the box."""
        wide, high = extent(self.title + self.detail)
        return max(wide, _LEAST_WIDTH) + 2 * PAD + 4, high + BAR + 2 * PAD + 3


class Scene(NamedTuple):
    """Cards in their places. Points are `(cards, 2)`, from the top left.

    Attributes:
        blocks: Each card's lines.
        parents: The position of each card's parent.
        box: The centre of its box.
        label: The centre of its label.
        bend: Where its branch stops curving, and runs straight to the label.
        leave: Where its own branches start to curve.
        axis: The coordinate that grows with depth.
        size: The width and height of the whole.
    """

    blocks: list[Block]
    parents: list[int]
    box: Floats
    label: Floats
    bend: Floats
    leave: Floats
    axis: int
    size: Floats


def arrange(cards: list[Card], setter: Typesetter, direction: Direction) -> Scene:
    """Give each level a band for its labels and one for its boxes, so that branches curve through empty space."""
    axis = int(direction == "down")
    blocks = [_block(card, setter, 24 if axis else 20) for card in cards]
    position = {card.branch.node: at for at, card in enumerate(cards) if not card.branch.stops}
    parents = [position.get(card.branch.parent, -1) for card in cards]
    boxes, labels = np.array([block.size for block in blocks]), np.array([extent(block.label) for block in blocks])
    breadths = np.maximum(boxes, labels)[:, 1 - axis]
    across = tidy(parents, breadths.tolist(), 10.0 if axis else 13.0)
    depth = np.array([card.branch.depth for card in cards])
    box, label, bend, leave = (np.column_stack([across, across]) for _ in range(4))
    start = 0.0
    for level in range(depth.max() + 1):
        here = depth == level
        if level:
            swing = np.abs(across - across[parents])[here].max()
            bend[here, axis] = start = start + min(14 + swing / 14, 44)
            start += labels[here, axis].max() + 4
            label[here, axis] = start - 1 - labels[here, axis] / 2
            start += ARROW + 2
        box[here, axis] = start + boxes[here, axis] / 2
        leave[here, axis] = start = start + boxes[here, axis].max()
    size = np.full(2, (across + breadths / 2).max())
    size[axis] = start
    return Scene(blocks, parents, box, label, bend, leave, axis, size)


def _block(card: Card, setter: Typesetter, cells: int) -> Block:
    label = setter.lines(card.label, LABEL, cells, 6)
    return Block(
        label + setter.lines(card.aside, SMALL, 24),
        setter.lines(card.title, TITLE, 28) + setter.lines(card.figure, LABEL, 28),
        [line for detail in card.details for line in setter.lines(detail, SMALL, 30)],
        "".join(card.label.split()) != "".join("".join(line.text for line in label).split()),
    )
