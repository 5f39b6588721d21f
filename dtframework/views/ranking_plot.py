"""The plots of cumulative gains and of calibration."""

import io
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import MaxNLocator

from dtframework.views.figures import axes_for, families_for
from dtframework.views.table import Records
from dtframework.views.words import counted, inert, percent, shortened

if TYPE_CHECKING:
    from dtframework.views.ranking import Subject

_BLUE, _ORANGE, _GREY, _INK = "#0072B2", "#C44E00", "#767676", "#222222"
_INCHES = (8, 5.6)
_MOST_MARKED = 30


def render(plot: Callable[..., Figure], suffix: str) -> bytes:
    """A plot as a file, drawn without pyplot."""
    figure = plot(ax=Figure(_INCHES, layout=_layout()).add_subplot())
    figure.savefig(file := io.BytesIO(), format=suffix, dpi=200)
    return file.getvalue()


def _layout() -> ConstrainedLayoutEngine:
    return ConstrainedLayoutEngine(w_pad=0.15, h_pad=0.12)


def plot_gains(table: Records, subject: "Subject", title: str | None, ax: Axes | None) -> Figure:
    """The gains curve between those of chance and of a perfect ranking, marked where it best parts the classes."""
    rows, events, others = (np.array([0, *table[f"share_of_{name}"]]) for name in ("rows", "events", "others"))
    overall, gaps = np.diff(rows) @ table["rate"], events - others
    facts = f"{_size(table)}, observed rate {percent(overall)}"
    labels = f"Share of rows, from the highest {subject.probability} down", "Share of all events found"
    figure, ax = _frame(ax, title, f"Cumulative gains for {_named(subject)}", facts, labels)
    marker = "o" if len(table) <= _MOST_MARKED else ""
    ax.fill_between(rows, rows, events, color=_BLUE, alpha=0.1, lw=0)
    ax.plot(rows, events, color=_BLUE, lw=2.5, marker=marker, ms=5, label="This tree", zorder=3, clip_on=False)
    ax.plot([0, overall, 1], [0, 1, 1], color=_GREY, lw=1.2, ls=":", label="Perfect ranking", clip_on=False)
    ax.plot([0, 1], [0, 1], color=_GREY, lw=1.2, ls="--", label="Random order")
    if best := int(np.abs(gaps).argmax()):
        x, y = rows[best], events[best]
        ax.plot([0, x, x], [y, y, 0], color=_ORANGE, lw=0.8, alpha=0.6)
        ax.plot(x, y, "o", color=_ORANGE, ms=9, mec="white", zorder=4, clip_on=False)
        finding = f"The top {percent(x)} of rows\nhold {percent(y)} of the events\n"
        finding += f"lift {y / x:.1f}, KS {abs(gaps[best]):.2f}"
        ax.text(0.98, 0.05, finding, color=_ORANGE, fontsize=13, ha="right", linespacing=1.4, backgroundcolor="white")
    ax.set(xlim=(0, 1), ylim=(0, 1))
    _legend(ax)
    return figure


def plot_calibration(table: Records, subject: "Subject", title: str | None, ax: Axes | None) -> Figure:
    """Each group's rate and interval against its probability, as a dot whose area grows with its weight."""
    probability, rate, low, high = (np.array(table[name]) for name in ("probability", "rate", "low", "high"))
    weight = np.array(table["weight" if "weight" in table[0] else "rows"])
    expected, found = (percent(np.average(values, weights=weight)) for values in (probability, rate))
    facts = f"{_size(table)}: mean {subject.probability} {expected}, observed rate {found}"
    labels = f"The tree's {subject.probability}", "Observed rate"
    figure, ax = _frame(ax, title, f"Calibration for {_named(subject)}", facts, labels)
    area = 24 + 110 * weight / weight.max()
    ax.scatter(probability, rate, area, _BLUE, ec="white", zorder=3, clip_on=False, label="Group, sized by its rows")
    ax.vlines(probability, low, high, color=_BLUE, alpha=0.45, lw=2, label="95% interval", clip_on=False)
    ax.plot([0, 1], [0, 1], color=_GREY, lw=1.2, ls="--", label="Perfect calibration", zorder=1)
    # Rare events would otherwise huddle in a corner.
    right = min(1.0, 1.1 * probability.max()) or 1.0
    ax.set(xlim=(0, right), ylim=(0, min(1.0, max(right, 1.05 * high.max()))))
    _legend(ax)
    return figure


def _size(table: Records) -> str:
    return counted(sum(table["rows"]), "weighted row" if "weight" in table[0] else "row")


def _named(subject: "Subject") -> str:
    return f"{shortened(inert(subject.target), 20)} = {shortened(subject.event, 18)}"


def _frame(
    ax: Axes | None, title: str | None, default: str, facts: str, labels: tuple[str, str]
) -> tuple[Figure, Axes]:
    """Axes in percent, with their titles."""
    title = default if title is None else title
    as_text = {"fontfamily": families_for(title), "parse_math": False}
    figure, ax = axes_for(ax, _INCHES, layout=_layout())
    ax.set_title(title, as_text, loc="left", fontsize=15, fontweight="bold", pad=30, color=_INK)
    ax.annotate(facts, (0, 1), (0, 12), "axes fraction", "offset points", fontsize=11.5, color="#555555")
    ax.set_xlabel(labels[0], fontsize=12, labelpad=8, color=_INK)
    ax.set_ylabel(labels[1], fontsize=12, labelpad=8, color=_INK)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set(major_locator=MaxNLocator(7, steps=[1, 2, 5, 10]), major_formatter=lambda x, _: f"{100 * x:.3g}%")
    ax.tick_params(labelsize=11, length=0, pad=6, labelcolor=_INK)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color("#BBBBBB")
    ax.grid(color="#EEEEEE")
    ax.set_axisbelow(True)
    return figure, ax


def _legend(ax: Axes) -> None:
    """One line below the axes, where it can hide no point."""
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), borderaxespad=4.3, ncols=3, fontsize=11, frameon=False)
