"""`Captions`: the heading and legend above a drawn tree, and the notes below it."""

from collections.abc import Sequence

from matplotlib.patches import Rectangle

from dtframework.views.pen import Pen
from dtframework.views.scene import HEADING, LABEL, SMALL, Line, Typesetter, extent
from dtframework.views.shading import Key
from dtframework.views.words import shortened

_SWATCH, _SCALE, _KEY_PITCH = 11.0, 150.0, 16.0
_LEAST_WIDTH = 560.0


class Captions:
    """They wrap to the width of the tree.

    Attributes:
        width: The width that they and the tree need.
        above: The height of the heading and the legend.
        below: The height of the notes.
    """

    def __init__(
        self, setter: Typesetter, heading: str, keys: Sequence[Key], notes: Sequence[str], width: float
    ) -> None:
        self._heading = [setter.line(shortened(heading, 120), HEADING)] if heading else []
        width = max(width, _LEAST_WIDTH, extent(self._heading)[0])
        self._keys: list[tuple[Line, list[str], float, float]] = []
        x, y = 0.0, extent(self._heading)[1] + 4
        for colours, words in keys:
            line = setter.line(words, LABEL)
            room = _length(colours) + line.width + (18 if colours else 6)
            x, y = (0.0, y + _KEY_PITCH) if x and x + room > width and len(colours) == 1 else (x, y)
            self._keys.append((line, colours, x, y))
            x += room
            width = max(width, x)
        self._notes = [line for note in notes for line in setter.paragraph(note, SMALL, width)]
        self.width = max(width, extent(self._notes)[0])
        self.above, self.below = y + _KEY_PITCH, extent(self._notes)[1]

    def draw(self, pen: Pen, left: float, top: float, bottom: float) -> None:
        """Draw them against these edges."""
        pen.write(self._heading, left, top, "left")
        for line, colours, x, y in self._keys:
            length = _length(colours)
            for at, colour in enumerate(colours):  # Each runs to the end, so that no seam shows.
                start = length * at / len(colours)
                pen.add(Rectangle((left + x + start, top + y + 1), length - start, _SWATCH), colour)
            pen.write([line], left + x + length + 5 * bool(colours), top + y, "left")
        pen.write(self._notes, left, bottom - self.below, "left")


def _length(colours: list[str]) -> float:
    return _SCALE if len(colours) > 1 else _SWATCH * len(colours)
