"""`Pen`: drawing text and shapes on matplotlib axes."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.patches import Patch

from dtframework.views.colours import blend
from dtframework.views.scene import Line, Typesetter


class Pen:
    """Draws in the picture's points, on axes of any size."""

    def __init__(self, ax: Axes, setter: Typesetter, scale: float) -> None:
        self.ax, self.setter, self.scale = ax, setter, scale

    def write(
        self, lines: Sequence[Line], x: float, top: float, align: str = "center", fade: float = 0.0, ink: str = ""
    ) -> float:
        """Write lines downwards, in `ink` or else their own colours, and return where they end."""
        for line in lines:
            self.ax.text(
                x,
                top + line.height * 0.77,
                line.text,
                fontproperties=self.setter.font(line.style, self.scale),
                color=blend(ink or line.style.colour, "#ffffff", fade),
                ha=align,
                va="baseline",
                parse_math=False,
                usetex=False,
            )
            top += line.height
        return top

    def add(self, patch: Patch, fill: str = "none", edge: str = "none", width: float = 0.0, **more: Any) -> None:
        """Draw a shape."""
        patch.set(facecolor=fill, edgecolor=edge, linewidth=width * self.scale, clip_on=False, **more)
        self.ax.add_artist(patch)
