"""A tree as a matplotlib figure."""

import io
import math
from collections.abc import Sequence
from typing import Any, get_args

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch, Patch, PathPatch, Polygon, Rectangle
from matplotlib.path import Path

from dtframework.arrays import Floats
from dtframework.errors import DataError
from dtframework.views import scene as scenes
from dtframework.views.cards import OTHER, Card, Deck, blend, ramp
from dtframework.views.explanation import Explanation, explain
from dtframework.views.figures import axes_for
from dtframework.views.outline import STARRED, Outline, check_depth
from dtframework.views.scene import ARROW, BAR, HEADING, INK, LABEL, MUTED, PAD, SMALL, Direction, Line, Scene, extent
from dtframework.views.words import amount, counted, inert, shortened

MOST_BOXES = 1000
_MOST_PIXELS, _LONGEST_SIDE = 6e7, 60_000
_MARGIN = 14.0
_WIDEST_DOWN = 1000.0
_BRANCH, _TRACK = "#B9C2CC", "#E6E9ED"
_SWATCH, _SCALE = 10.0, 130.0


def plot(
    outline: Outline,
    *,
    max_depth: int | None = None,
    highlight: Any = None,
    direction: Direction | None = None,
    title: str | None = None,
    ax: Axes | None = None,
    managed: bool = True,
) -> Figure:
    """Draw a tree, as `Tree.plot` describes. A figure that is not `managed` stays unknown to pyplot."""
    if direction not in (None, *get_args(Direction)):
        raise DataError(f"direction must be 'down' or 'right', not {direction!r}.")
    check_depth(max_depth)
    why = None if highlight is None else explain(outline, highlight)
    picture = _Picture(outline, max_depth, why, direction, title)
    inches = (picture.size[0] / 72, picture.size[1] / 72)
    is_own = ax is None
    figure, ax = axes_for(ax if managed or ax else Figure(inches).add_subplot(), inches)
    if is_own:
        figure.set(facecolor="white", layout_engine="none")
        ax.set_position((0, 0, 1, 1))
    room = ax.get_position().size * figure.get_size_inches() * 72
    ax.set(xlim=(0, picture.size[0]), ylim=(picture.size[1], 0), aspect="equal")
    ax.set_axis_off()
    picture.draw(_Pen(ax, picture.setter, float((room / picture.size).min())))
    return figure


def render(outline: Outline, suffix: str, dpi: float | None = None, **options: Any) -> bytes:
    """The picture as a file. Without `dpi`, a very large one gets fewer pixels to the inch."""
    figure = plot(outline, managed=False, **options)
    wide, high = figure.get_size_inches()
    dpi = dpi or min(150, math.sqrt(_MOST_PIXELS / (wide * high)), _LONGEST_SIDE / max(wide, high))
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(suffix)
    figure.savefig(file := io.BytesIO(), format=suffix, dpi=dpi, metadata=undated)
    return file.getvalue()


class _Pen:
    """Draws in the picture's points, on axes of any size."""

    def __init__(self, ax: Axes, setter: scenes.Typesetter, scale: float) -> None:
        self.ax, self.setter, self.scale = ax, setter, scale

    def write(self, lines: Sequence[Line], x: float, top: float, align: str = "center", fade: float = 0.0) -> float:
        """Write lines downwards, and return where they end."""
        for line in lines:
            self.ax.text(
                x,
                top + line.height * 0.77,
                line.text,
                fontproperties=self.setter.font(line.style, self.scale),
                color=blend(line.style.colour, "#ffffff", fade),
                ha=align,
                va="baseline",
                parse_math=False,
                usetex=False,
            )
            top += line.height
        return top

    def add(self, patch: Patch, fill: str = "none", edge: str = "none", width: float = 0.0, **more: Any) -> None:
        patch.set(facecolor=fill, edgecolor=edge, linewidth=width * self.scale, clip_on=False, **more)
        self.ax.add_artist(patch)


class _Picture:
    """A header above the arranged cards."""

    def __init__(
        self,
        outline: Outline,
        max_depth: int | None,
        why: Explanation | None,
        direction: Direction | None,
        title: str | None,
    ) -> None:
        self.outline, self.deck = outline, Deck(outline)
        self.lit = {(step.node, step.child or step.node) for p in (why.paths if why else ()) for step in p.steps}
        self.lit |= {(-1, 0)} if why else set()
        # A row that is spread may reach thousands of leaves, so only its heaviest path unfolds the tree.
        kept = {*(step.node for step in why.steps), why.node} if why else set()
        self.cards = self.deck.deal(max_depth, kept, MOST_BOXES)
        self.deck.scale_to(np.array([card.branch.node for card in self.cards]))
        self.cards = [
            c._replace(colour=self.deck.colour(c.branch.node)) if c.branch.condition else c for c in self.cards
        ]
        heading, keys, notes = outline.title if title is None else inert(title), self._keys(), self._notes(why)
        words = [heading, *notes, *(key for key, _ in keys), *(c.label + c.aside + c.title for c in self.cards)]
        self.setter = setter = scenes.Typesetter("".join(words))
        self.scene = scenes.arrange(self.cards, setter, direction or "down")
        if direction is None and self.scene.size[0] > _WIDEST_DOWN:
            turned = scenes.arrange(self.cards, setter, "right")
            self.scene = min(self.scene, turned, key=lambda scene: scene.size[0] + scene.size[1] / 4)
        wide = max(self.scene.size[0], 440.0)
        self.heading = [setter.line(shortened(heading, 120), HEADING)] if heading else []
        self.notes = [setter.line(shortened(note, 160), SMALL) for note in notes]
        wide = max(wide, extent(self.heading + self.notes)[0])
        self.keys, x, y = [], 0.0, 0.0
        for words_of_key, colour in keys:
            line = setter.line(words_of_key, LABEL)
            room = line.width + {"": 6, "scale": _SCALE + 12}.get(colour, _SWATCH + 18)
            x, y = (0.0, y + 15) if x and x + room > wide else (x, y)
            self.keys.append((line, colour, x, y))
            x += room
            wide = max(wide, room)
        self.keys_height = y + 17
        top = _MARGIN + extent(self.heading + self.notes)[1] + self.keys_height + 18
        self.origin = np.array([_MARGIN + (wide - self.scene.size[0]) / 2, top])
        self.size = np.array([wide + 2 * _MARGIN, top + self.scene.size[1] + _MARGIN])

    def _keys(self) -> list[tuple[str, str]]:
        """The legend's words, each with the colour of the swatch before it."""
        outline, deck = self.outline, self.deck
        if not outline.classes:
            low, high = (
                amount(end, 3) if deck.high - deck.low > abs(end) / 10 else outline.number(end)
                for end in (deck.low, deck.high)
            )
            return [(f"{shortened(inert(outline.outputs[0]), 40)}:  {low}", ""), (high, "scale")]
        keys = [(shortened(outline.classes[at], 40), colour) for at, colour in deck.colours.items()]
        others = len(outline.classes) - len(keys)
        return keys + [(counted(others, "other class", "other classes"), OTHER)] * bool(others)

    def _notes(self, why: Explanation | None) -> list[str]:
        outline, notes = self.outline, []
        if outline.classes:
            rows = "rows, by weight" if outline.estimates.by_weight else "rows"
            notes.append(f"Bars show the classes of each node's {rows}; % is the share that has the predicted class.")
        elif outline.has_spread:
            notes.append("Bars show each node's mean ± one standard deviation (sd), and a tick its prediction.")
        notes += outline.notes
        hidden = outline.leaves_below[0] - sum(card.shape == "leaf" for card in self.cards)
        depths = [card.branch.depth for card in self.cards if card.shape == "folded"]
        if depths:
            leaves = counted(hidden, "more leaf", "more leaves")
            notes.append(f"Folded below depth {min(depths)}: the dashed boxes stand for {leaves}.")
        if any("*" in card.aside for card in self.cards):
            notes.append(STARRED)
        if why:
            notes.append(f"The dark path is the row's: {str(why).splitlines()[0]}.")
        return notes

    def draw(self, pen: _Pen) -> None:
        pen.add(Rectangle((0, 0), *self.size), "white")
        top = pen.write(self.heading, _MARGIN, _MARGIN, "left") + 4
        for line, colour, x, y in self.keys:
            x, y = x + _MARGIN, y + top
            if colour == "scale":
                for step in range(50):
                    pen.add(Rectangle((x + step * _SCALE / 50, y + 1), _SCALE / 40, _SWATCH), ramp(step / 49))
                x += _SCALE + 6
            elif colour:
                pen.add(Rectangle((x, y + 1), _SWATCH, _SWATCH), colour)
                x += _SWATCH + 4
            pen.write([line], x, y, "left")
        pen.write(self.notes, _MARGIN, top + self.keys_height, "left")
        scene = self.scene._replace(
            **{n: getattr(self.scene, n) + self.origin for n in ("box", "label", "bend", "leave")}
        )
        for at, card in enumerate(self.cards):
            is_lit = (card.branch.parent, card.branch.node) in self.lit
            if at:
                self._branch(pen, scene, at, is_lit)
            self._box(pen, card, scene.blocks[at], scene.box[at], is_lit)

    def _branch(self, pen: _Pen, scene: Scene, at: int, is_lit: bool) -> None:
        """A curve as thick as the rows that took it, then the label, then an arrow into the box."""
        card, parent, label = self.cards[at], scene.parents[at], scene.blocks[at].label
        along = np.eye(2)[scene.axis]
        start = scene.box[parent] + along * scene.blocks[parent].size / 2
        leave, bend, end = (
            scene.leave[parent],
            scene.bend[at],
            scene.label[at] - along * (np.array(extent(label)) / 2 + 3),
        )
        pull = along * (bend - leave) * 0.55
        codes = [Path.MOVETO, Path.LINETO, *[Path.CURVE4] * 3, Path.LINETO]
        curve = Path(np.array([start, leave, leave + pull, bend - pull, bend, end]), codes)
        thick = 0.9 + 9 * card.rows / (self.cards[0].rows or 1)
        dashes = "solid" if card.rows else (0, (2, 2))
        colour = INK if is_lit else _BRANCH
        style: dict[str, Any] = {"linestyle": dashes, "capstyle": "butt", "zorder": 1.2 if is_lit else 1.1}
        pen.add(PathPatch(curve), edge=colour, width=max(thick, 2.0 * is_lit), **style)
        fade = 0.35 * (bool(self.lit) and not is_lit)
        pen.write(label, scene.label[at, 0], scene.label[at, 1] - extent(label)[1] / 2, fade=fade)
        tip, side = scene.box[at] - along * (np.array(scene.blocks[at].size) / 2 + 1.5), along[::-1] * 4.5
        back = tip - along * (ARROW - 2)
        pen.add(Polygon([tip, back - side, back + side]), INK if is_lit else "#8793A0")

    def _box(self, pen: _Pen, card: Card, block: scenes.Block, centre: Floats, is_lit: bool) -> None:
        (wide, high), node = block.size, card.branch.node
        (left, top), fade = centre - np.array([wide, high]) / 2, 0.35 * (bool(self.lit) and not is_lit)
        is_end = card.shape != "split"
        fill = blend(card.colour, "#ffffff", 0.8) if card.shape == "leaf" else "white"
        edge = blend(card.colour, "#000000", 0.15) if is_end and card.rows else MUTED
        box = FancyBboxPatch((left, top), wide, high, f"round,pad=0,rounding_size={9 if is_end else 0.01}")
        dashes = {"folded": (0, (4, 2)), "empty": (0, (1, 2))}.get(card.shape, "solid")
        edge, thick = (INK, 2.0) if is_lit else (blend(edge, "#ffffff", fade), 1.3 if is_end else 0.9)
        pen.add(box, fill, edge, thick, linestyle=dashes, zorder=2)
        if not card.branch.stops:
            pen.write([self.setter.line(f"#{node}", scenes.TINY)], left + 2, top - 9.5, "left", fade)
        top = pen.write(block.title, centre[0], top + PAD - 1, fade=fade) + 2
        left, wide = left + PAD + 2, wide - 2 * PAD - 4
        if not card.branch.stops and card.rows:
            pen.add(Rectangle((left, top), wide, BAR), "white" if card.shape == "leaf" else _TRACK, zorder=2)
            for start, end, colour in self.deck.bar(node):
                part = Rectangle((left + start * wide, top), (end - start) * wide, BAR)
                pen.add(part, blend(colour, "#ffffff", fade), zorder=2)
        pen.write(block.detail, centre[0], top + BAR + 2, fade=fade)
