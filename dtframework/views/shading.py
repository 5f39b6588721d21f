"""How a picture colours its boxes and fills their bars: by class, by an event's rate, or by a predicted number."""

import abc
import math
from typing import NamedTuple

import numpy as np

from dtframework.arrays import Floats, Ints
from dtframework.views.colours import CLASSES, INK, OTHER, blend, ramp
from dtframework.views.folding import TINY
from dtframework.views.outline import Outline
from dtframework.views.words import amount, counted, inert, percent, shortened

Bar = list[tuple[float, float, str]]
"""The start, end and colour of each part of a bar whose length is 1."""

_BAND, _TICK = "#9AA5B1", 0.03
_OVERALL_SHADE = 0.35
_GRADIENT_STEPS = 50


class Key(NamedTuple):
    """An entry of the legend: some colours side by side, if any, and then words."""

    colours: list[str]
    words: str


class Shading(abc.ABC):
    """The colours that some nodes share.

    Attributes:
        keys: The legend.
        note: What the bars mean.
    """

    keys: list[Key]
    note: str

    @abc.abstractmethod
    def colours(self, node: int, *, is_end: bool) -> tuple[str, str | None]:
        """The fill of a node's box, and its edge if that has a meaning."""

    @abc.abstractmethod
    def bar(self, node: int) -> Bar:
        """The bar of a node that holds rows."""


def shading_of(outline: Outline, nodes: Ints) -> Shading:
    """The shading that suits a tree, on a scale that spans these nodes. Tiny ones may lie beyond it."""
    large = nodes[outline.summary.rows[nodes] >= TINY * outline.summary.rows[0]]
    spanned = large if np.count_nonzero(large) > 1 else nodes
    if outline.event is not None:
        return _ByRate(outline, outline.event, spanned, nodes)
    return _ByClass(outline) if outline.classes else _ByValue(outline, spanned, nodes)


def class_colours(outline: Outline) -> dict[int, str]:
    """The colours of the commonest classes, by position."""
    commonest = (-outline.summary.counts[0]).argsort(kind="stable")[: len(CLASSES)]
    return dict(zip(np.sort(commonest).tolist(), CLASSES, strict=False))


class _ByClass(Shading):
    def __init__(self, outline: Outline) -> None:
        self._outline, self._colours = outline, class_colours(outline)
        others = len(outline.classes) - len(self._colours)
        self.keys = [Key([colour], shortened(outline.classes[at], 40)) for at, colour in self._colours.items()]
        self.keys += [Key([OTHER], counted(others, "other class", "other classes"))] * bool(others)
        self.note = "Bars show the classes of each node's rows; % is the observed share of the class named."

    def colours(self, node: int, *, is_end: bool) -> tuple[str, str | None]:
        colour = self._colours.get(int(self._outline.store.label[node]), OTHER)
        return (blend(colour, "#ffffff", 0.8), blend(colour, "#000000", 0.15)) if is_end else ("#ffffff", None)

    def bar(self, node: int) -> Bar:
        parts, start = [], 0.0
        for at, share in enumerate(self._outline.estimates.shares[node].tolist()):
            if share:
                parts.append((start, start := start + share, self._colours.get(at, OTHER)))
        return parts


class _ByNumber(Shading):
    """Each node has a number, which shades it and is a tick on its bar, and a band around that."""

    def __init__(self, number: Floats, band: tuple[Floats, Floats], low: float, high: float) -> None:
        self._number, self._band, self._low, self._high = number, band, low, high
        self._is_beyond = ((band[0] > high) & (number > high)) | ((band[1] < low) & (number < low))

    def _note(self, text: str, nodes: Ints) -> str:
        return text + " An empty bar lies beyond the scale." * bool(self._is_beyond[nodes].any())

    def _place(self, number: float) -> float:
        return min(max((number - self._low) / (self._high - self._low), 0), 1) if self._high > self._low else 0.5

    def _shade(self, number: float) -> float:
        return self._place(number)

    def _scale(self, name: str, low: str, high: str, nodes: Ints) -> list[Key]:
        low += " or less" * bool(self._number[nodes].min() < self._low)
        high += " or more" * bool(self._number[nodes].max() > self._high)
        numbers = np.linspace(self._low, self._high, _GRADIENT_STEPS).tolist()
        return [Key([], f"{name}:  {low}"), Key([ramp(self._shade(number)) for number in numbers], high)]

    def colours(self, node: int, *, is_end: bool) -> tuple[str, str | None]:
        return ramp(round(self._shade(float(self._number[node])), 2)), None

    def bar(self, node: int) -> Bar:
        if self._is_beyond[node]:
            return []  # Its band would shrink to nothing at the end of the bar, and look certain.
        middle, low, high = (self._place(float(numbers[node])) for numbers in (self._number, *self._band))
        return [(low, high, _BAND), (tick := middle * (1 - _TICK), tick + _TICK, INK)]


class _ByRate(_ByNumber):
    def __init__(self, outline: Outline, event: int, spanned: Ints, nodes: Ints) -> None:
        rate, low, high = np.nan_to_num(outline.rates[:3])
        highest = float(high[spanned].max()) or 1.0
        step = 10.0 ** math.floor(math.log10(highest)) / 2
        end = min(math.ceil(highest / step) * step, 1)
        super().__init__(rate, (low, high), 0, end)
        # The shades bend until the overall rate is not pale, so that rates around a rare one differ visibly.
        overall = rate[0] / end
        self._bend = math.log(_OVERALL_SHADE) / math.log(overall) if 0 < overall < _OVERALL_SHADE else 1.0
        name = f"{inert(outline.schema.targets[0])} = {outline.classes[event]}"
        self.keys = self._scale(f"Observed rate of {shortened(name, 60)}", "0%", percent(end), nodes)
        self.note = self._note("Bars show each node's rate on that scale, and its 95% interval in grey.", nodes)

    def _shade(self, number: float) -> float:
        return float(self._place(number) ** self._bend)


class _ByValue(_ByNumber):
    def __init__(self, outline: Outline, spanned: Ints, nodes: Ints) -> None:
        value, estimates = outline.summary.value[:, 0], outline.estimates
        spread = outline.summary.deviation[:, 0] if outline.has_spread else np.zeros(len(value))
        middle = value if estimates.mean is None else np.where(estimates.is_moved, estimates.mean[:, 0], value)
        shown, spreads = np.array([value[spanned], middle[spanned]]), spread[spanned]
        margin = np.ptp(shown) / 4 or spreads.max()
        low = float(max((shown - spreads).min(), shown.min() - margin, 0 if shown.min() >= 0 else -np.inf))
        high = float(min((shown + spreads).max(), shown.max() + margin))
        super().__init__(value, (middle - spread, middle + spread), low, high)
        low_words, high_words = (
            amount(float(f"{end:.3g}")) if high - low > abs(end) / 10 else outline.number(end) for end in (low, high)
        )
        self.keys = self._scale(f"Predicted {shortened(inert(outline.outputs[0]), 40)}", low_words, high_words, nodes)
        band = ", and its rows' mean ± one standard deviation (sd) in grey" * outline.has_spread
        self.note = self._note(f"Bars show each node's prediction on that scale{band}.", nodes)
