"""A tree as a matplotlib figure."""

import io
import math
from typing import Any, get_args

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch, PathPatch, Polygon, Rectangle
from matplotlib.path import Path

from dtframework.errors import DataError
from dtframework.views.colours import INK, MUTED, blend, ink_on
from dtframework.views.composition import Composer, Composition
from dtframework.views.explanation import Explanation, explain
from dtframework.views.figures import axes_for
from dtframework.views.outline import Outline, check_limit
from dtframework.views.pen import Pen
from dtframework.views.scene import ARROW, BAR, PAD, TINY, Direction, extent

_MOST_PIXELS, _LONGEST_SIDE = 6e7, 60_000
_BRANCH, _TRACK = "#B9C2CC", "#E6E9ED"


def plot(
    outline: Outline,
    *,
    max_depth: int | None = None,
    max_leaves: int | None = None,
    highlight: Any = None,
    direction: Direction | None = None,
    title: str | None = None,
    ax: Axes | None = None,
    managed: bool = True,
) -> Figure:
    """Draw a tree, as `Tree.plot` describes. A figure that is not `managed` stays unknown to pyplot."""
    if direction not in (None, *get_args(Direction)):
        raise DataError(f"direction must be 'down' or 'right', not {direction!r}.")
    check_limit("max_depth", max_depth)
    check_limit("max_leaves", max_leaves, 1)
    why = None if highlight is None else explain(outline, highlight)
    picture = Composer(outline, why, title).compose(max_depth, max_leaves, direction)
    inches = (picture.size[0] / 72, picture.size[1] / 72)
    is_own = ax is None
    figure, ax = axes_for(ax if managed or ax else Figure(inches).add_subplot(), inches)
    if is_own:
        figure.set(facecolor="white", layout_engine="none")
        ax.set_position((0, 0, 1, 1))
    room = ax.get_position().size * figure.get_size_inches() * 72
    ax.set(xlim=(0, picture.size[0]), ylim=(picture.size[1], 0), aspect="equal")
    ax.set_axis_off()
    _Drawing(picture, why, Pen(ax, picture.setter, float((room / picture.size).min()))).draw()
    return figure


def render(outline: Outline, suffix: str, dpi: float | None = None, **options: Any) -> bytes:
    """The picture as a file. Without `dpi`, a very large one gets fewer pixels to the inch."""
    figure = plot(outline, managed=False, **options)
    wide, high = figure.get_size_inches()
    dpi = dpi or min(150, math.sqrt(_MOST_PIXELS / (wide * high)), _LONGEST_SIDE / max(wide, high))
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(suffix)
    figure.savefig(file := io.BytesIO(), format=suffix, dpi=dpi, metadata=undated)
    return file.getvalue()


class _Drawing:
    """Draws a composition. Beside a highlighted row's path, all else fades."""

    def __init__(self, picture: Composition, why: Explanation | None, pen: Pen) -> None:
        self.picture, self.pen = picture, pen
        points = {name: getattr(picture.scene, name) + picture.origin for name in ("box", "label", "bend", "leave")}
        self.scene = picture.scene._replace(**points)
        self.lit = {(step.node, step.child or step.node) for p in (why.paths if why else ()) for step in p.steps}
        self.lit |= {(-1, 0)} if why else set()

    def draw(self) -> None:
        picture = self.picture
        self.pen.add(Rectangle((0, 0), *picture.size), "white")
        picture.captions.draw(self.pen, *picture.frame)
        for at, card in enumerate(picture.cards):
            is_lit = (card.branch.parent, card.branch.node) in self.lit
            fade = 0.35 * (bool(self.lit) and not is_lit)
            if at:
                self._branch(at, is_lit, fade)
            self._box(at, is_lit, fade)

    def _branch(self, at: int, is_lit: bool, fade: float) -> None:
        """A curve as thick as the rows that took it, then the label, then an arrow into the box."""
        pen, scene, cards = self.pen, self.scene, self.picture.cards
        parent, label, along = scene.parents[at], scene.blocks[at].label, np.eye(2)[scene.axis]
        start = scene.box[parent] + along * scene.blocks[parent].size / 2
        leave, bend = scene.leave[parent], scene.bend[at]
        end, pull = scene.label[at] - along * (np.array(extent(label)) / 2 + 3), along * (bend - leave) * 0.55
        codes = [Path.MOVETO, Path.LINETO, *[Path.CURVE4] * 3, Path.LINETO]
        curve = Path(np.array([start, leave, leave + pull, bend - pull, bend, end]), codes)
        thick = 0.9 + 9 * cards[at].rows / (cards[0].rows or 1)
        dashes = "solid" if cards[at].rows else (0, (2, 2))
        style: dict[str, Any] = {"linestyle": dashes, "capstyle": "butt", "zorder": 1.2 if is_lit else 1.1}
        pen.add(PathPatch(curve), edge=INK if is_lit else _BRANCH, width=max(thick, 2.0 * is_lit), **style)
        pen.write(label, scene.label[at, 0], scene.label[at, 1] - extent(label)[1] / 2, fade=fade)
        tip, side = scene.box[at] - along * (np.array(scene.blocks[at].size) / 2 + 1.5), along[::-1] * 4.5
        back = tip - along * (ARROW - 2)
        pen.add(Polygon([tip, back - side, back + side]), INK if is_lit else "#8793A0")

    def _box(self, at: int, is_lit: bool, fade: float) -> None:
        pen, shading, card, block = self.pen, self.picture.shading, self.picture.cards[at], self.scene.blocks[at]
        (wide, high), node, centre = block.size, card.branch.node, self.scene.box[at]
        left, top = centre - np.array([wide, high]) / 2
        is_end, has_rows = card.shape != "split", card.rows and not card.branch.stops
        fill, edge = shading.colours(node, is_end=is_end) if has_rows else ("#ffffff", None)
        box = FancyBboxPatch((left, top), wide, high, f"round,pad=0,rounding_size={9 if is_end else 0.01}")
        dashes = {"folded": (0, (4, 2)), "empty": (0, (1, 2))}.get(card.shape, "solid")
        edge, thick = (INK, 2.2) if is_lit else (blend(edge or MUTED, "#ffffff", fade), 1.6 if edge else 0.9)
        pen.add(box, fill, edge, thick, linestyle=dashes, zorder=2)
        if not card.branch.stops:
            pen.write([pen.setter.line(f"#{node}", TINY)], left + 2, top - 10.5, "left", fade)
        ink = ink_on(fill)
        top = pen.write(block.title, centre[0], top + PAD - 1, ink=ink) + 2
        left, wide = left + PAD + 2, wide - 2 * PAD - 4
        if has_rows:
            pen.add(Rectangle((left, top), wide, BAR), "white", _TRACK, 0.5, zorder=2)
            for start, end, colour in shading.bar(node):
                pen.add(Rectangle((left + start * wide, top), (end - start) * wide, BAR), colour, zorder=2)
        pen.write(block.detail, centre[0], top + BAR + 2.5, ink=ink)
