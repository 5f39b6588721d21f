"""Cumulative gains and calibration: labelled rows in groups, by the probability that a tree gives an event."""

import abc
import os
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from dtframework.arrays import Floats, Ints
from dtframework.data import Dataset
from dtframework.data.divisions import check_count
from dtframework.data.sampling import Sampling
from dtframework.data.table import listed
from dtframework.errors import DataError
from dtframework.storage.files import write_atomically
from dtframework.support.tolerance import LOOSE_TIE
from dtframework.views.arrivals import Counts, labelled, predicted, sums_by
from dtframework.views.outline import Outline
from dtframework.views.rates import event_of, quotient, rates
from dtframework.views.table import Records

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PLOT_SUFFIXES = (".png", ".svg", ".pdf")


class Subject(NamedTuple):
    """What a table is about, in words: the target, the event, and the name of the tree's probability."""

    target: str
    event: str
    probability: str


class _Curve(Records, abc.ABC):
    _subject: Subject

    @abc.abstractmethod
    def plot(self, *, title: str | None = None, ax: "Axes | None" = None) -> "Figure":
        """Draw the table on a new figure, or on these axes."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the plot if the name ends in .png, .svg or .pdf, and otherwise the table, as xlsx or CSV."""
        if not (name := os.fsdecode(path).lower()).endswith(PLOT_SUFFIXES):
            super().save(path)
            return
        from dtframework.views.ranking_plot import render

        write_atomically(path, render(self.plot, name.rpartition(".")[2]))


class Gains(_Curve):
    """What `Tree.cumulative_gains` returns: a record for each group of rows, from the highest probability down.

    A group has its mean `probability`, its `rows`, any sample `weight`, and the event's `rate`. The rest count that
    group and all before it: their `share_of_rows`, `share_of_events` and `share_of_others`, and `cumulative_lift`.
    """

    def plot(self, *, title: str | None = None, ax: "Axes | None" = None) -> "Figure":
        """Draw the share of events against the share of rows, on a new figure or on these axes."""
        from dtframework.views.ranking_plot import plot_gains

        return plot_gains(self, self._subject, title, ax)


class Calibration(_Curve):
    """What `Tree.calibration` returns: a record for each group of rows, from the lowest probability up.

    A group has its mean `probability`, its `rows`, any sample `weight`, and the event's `rate`, with its 95%
    interval from `low` to `high` and its `lift`.
    """

    def plot(self, *, title: str | None = None, ax: "Axes | None" = None) -> "Figure":
        """Draw the observed rate against the probability, on a new figure or on these axes."""
        from dtframework.views.ranking_plot import plot_calibration

        return plot_calibration(self, self._subject, title, ax)


def cumulative_gains(outline: Outline, table: Any, target: Any, sampling: Sampling, event: Any, bins: Any) -> Gains:
    """The gains of labelled rows."""
    position, data = _event(outline, event), labelled(outline.store, table, target, sampling)
    columns, found = _groups(outline, data, position, bins)
    events, others = found.weights[:, position], np.delete(found.weights, position, axis=1).sum(axis=1)
    if not (events.any() and others.any()):
        which = "Every" if events.any() else "No"
        raise DataError(
            f"{which} row of the data has the class {outline.schema.classes[position]!r}, so there are no gains."
        )
    columns = {name: column[::-1] for name, column in (columns | {"rate": events / found.weight}).items()}
    for name, weights in {"rows": found.weight, "events": events, "others": others}.items():
        running = weights[::-1].cumsum()
        columns[f"share_of_{name}"] = running / running[-1]
    gains = Gains.from_columns(columns | {"cumulative_lift": columns["share_of_events"] / columns["share_of_rows"]})
    gains._subject = _subject(outline, position)
    return gains


def calibration(outline: Outline, table: Any, target: Any, sampling: Sampling, event: Any, bins: Any) -> Calibration:
    """The calibration of labelled rows."""
    position, data = _event(outline, event), labelled(outline.store, table, target, sampling)
    columns, found = _groups(outline, data, position, bins)
    observed = rates(found.weights, found.squares, position, found.weights.sum(axis=0))
    result = Calibration.from_columns(columns | observed._asdict())
    result._subject = _subject(outline, position)
    return result


def _event(outline: Outline, event: Any) -> int:
    if not outline.classes:
        raise DataError("Gains and calibration need a classification tree. For the mean in each leaf, see its nodes.")
    if (position := event_of(outline.store, event)) is None:
        raise DataError(f"Name the event with event= (--event), among the classes {listed(outline.schema.classes)}.")
    return position


def _subject(outline: Outline, event: int) -> Subject:
    return Subject(outline.schema.targets[0], outline.classes[event], outline.probability_name)


def _groups(outline: Outline, data: Dataset, event: int, bins: Any) -> tuple[dict[str, Floats], Counts]:
    """The first columns of both tables, and the counts of each group, from the lowest probability up."""
    probability = predicted(outline.store, data)[:, event]
    group: Ints
    distinct, group = np.unique(probability, return_inverse=True)
    if bins is not None:
        check_count("bins", bins, 1)
        if len(distinct) > bins:
            group = _binned(sums_by(group, data.weights), bins)[group]
    found = Counts.of(data, np.arange(len(data)), data.frequency, group, int(group.max()) + 1)
    is_merged = len(found.rows) < len(distinct)
    mean = quotient(sums_by(group, data.weights * probability), found.weight) if is_merged else distinct
    weight = {} if data.sample_weight is None else {"weight": found.weight}
    return {"probability": mean, "rows": found.rows} | weight, found


def _binned(weights: Floats, bins: int) -> Ints:
    """The group of each of some steps in order: the bin of equal weight that holds its middle, less empty bins."""
    middle = (weights.cumsum() - weights / 2) / weights.sum()
    return np.unique(np.minimum(np.floor(middle * bins + LOOSE_TIE), bins - 1), return_inverse=True)[1]
