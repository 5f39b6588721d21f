"""Every node's training rows beside the new rows that reach it."""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np

from dtframework.arrays import Floats
from dtframework.data import Dataset, as_table
from dtframework.data.backends import backend_for
from dtframework.data.sampling import Sampling
from dtframework.errors import DataError
from dtframework.nodes.replay import summarise_all
from dtframework.nodes.summary import Objective
from dtframework.views import arrivals
from dtframework.views.asides import Asides
from dtframework.views.outline import Outline
from dtframework.views.rates import event_of, means, quotient, rates, training_rates
from dtframework.views.table import Records

Columns = dict[str, Any]


def node_table(
    outline: Outline, objective: Callable[[], Objective], data: Any, target: Any, sampling: Sampling, event: Any
) -> Records:
    """One record per node, by id."""
    store, position = outline.store, event_of(outline.store, event)
    if data is None:
        return _records(outline, position, {}, _of_training(outline, position))
    if backend := backend_for(data):
        has_target = store.schema.targets[0] in map(str, data.columns)
    else:
        table = as_table(data)
        data = data if isinstance(data, Dataset) else table
        is_wide = not table.named and len(table.names) > len(store.schema.features)
        has_target = is_wide or table.find(store.schema.targets[0]) is not None
    if target is None and not has_target:
        if event is not None:
            raise DataError(
                f"The rate of {event!r} needs the target, and there is no column {store.schema.targets[0]!r}."
            )
        with (
            backend.conform(data, None, store.schema, has_target=False, used=store.used, **sampling._asdict())
            if backend
            else contextlib.nullcontext(arrivals.unlabelled(store, table, sampling)[0])
        ) as rows:
            return _records(outline, position, _sizes(rows, arrivals.counts(store, rows)), {})
    made = None if outline.classes or _predicts_means(outline) else objective()
    with arrivals.anywhere(store, data, target, sampling, made) as rows:
        if outline.classes:
            return _records(outline, position, *_of_classes(outline, rows, position))
        new, figures = _of_numbers(outline, rows) if outline.predicts_targets else ({}, {})
        return _records(outline, position, new | (_outputs(outline, rows, made) if made else {}), figures)


def _predicts_means(outline: Outline) -> bool:
    """False for medians, say, whose new values only the criterion can give. The root is never smoothed, so it tells."""
    mean = outline.estimates.mean
    return outline.predicts_targets and (mean is None or np.allclose(mean[0], outline.summary.value[0], atol=0))


def _records(outline: Outline, event: int | None, new: Columns, figures: Columns) -> Records:
    """Each of the `new` columns follows the training column that it is keyed by, and the `figures` follow those."""
    store, summary = outline.store, outline.summary
    asides = Asides(outline, unseen=True)
    rules = {branch.node: asides.rule(branch) for branch in outline.walk() if not branch.stops}
    columns: Columns = {"id": range(len(store)), "parent": [None, *store.parent[1:].tolist()], "is_leaf": store.is_leaf}
    training = {"rows": summary.rows} | ({"weight": summary.weight} if outline.is_weighted or "weight" in new else {})
    if outline.classes:
        columns["prediction"] = [store.schema.classes[label] for label in store.label.tolist()]
        training |= contrast_columns(outline, event)
        training |= _shares(outline, np.where(summary.rows[:, None] > 0, outline.estimates.shares, np.nan))
    else:
        training |= outline.by_output("value", summary.value)
        training |= outline.by_output("sd", summary.deviation) if outline.predicts_targets else {}
    for name, values in training.items():
        columns |= {name: values} | ({f"new_{name}": new[name]} if name in new else {})
    return Records.from_columns(columns | figures | {"rule": [rules[node] for node in range(len(store))]})


def contrast_columns(outline: Outline, event: int | None) -> dict[str, Floats]:
    """The outline's `contrast`. A saved table has no notes, so a probability's name says what it is of.

    Where there is an event, it is the event's, like the rate beside it.
    """
    if not (outline.classes and outline.contrast):
        return outline.contrast
    name = outline.probability_name.replace(" ", "_")
    if event is None:
        return {name: outline.estimates.probability}
    return {f"{name}({outline.classes[event]})": outline.summary.value[:, event]}


def _of_training(outline: Outline, event: int | None) -> Columns:
    """The event's rate or the mean among the training rows, with its interval and lift."""
    if event is not None:
        return _event(outline, event) | training_rates(outline.store, event)._asdict()
    if (mean := _training_mean(outline)) is None:
        return {}
    each = zip(mean.T, outline.summary.deviation.T, strict=True)
    return _by_target(outline, [means(*moments, outline.summary.evidence)._asdict() for moments in each])


def _training_mean(outline: Outline) -> Floats | None:
    mean = outline.estimates.mean
    return None if mean is None else np.where(outline.summary.rows[:, None] > 0, mean, np.nan)


def _event(outline: Outline, event: int) -> Columns:
    return {"event": [outline.schema.classes[event]] * len(outline.store)}


def _of_classes(outline: Outline, data: Dataset, event: int | None) -> tuple[Columns, Columns]:
    """The new rows' class shares, and the rate of the event."""
    found = arrivals.counts(outline.store, data)
    new = _sizes(data, found) | _shares(outline, quotient(found.weights, found.weight[:, None]))
    if event is None:
        return new, {}
    before = _event(outline, event) | {"training_rate": training_rates(outline.store, event).rate}
    return new, before | rates(found.weights, found.squares, event, found.weights[0])._asdict()


def _of_numbers(outline: Outline, data: Dataset) -> tuple[Columns, Columns]:
    """The new rows' mean and deviation, and the mean's interval and lift with the quantiles."""
    store, before = outline.store, _training_mean(outline)
    each = [arrivals.distribution(store, data, at) for at in range(len(store.schema.targets))]
    new = _by_target(outline, [{"value": found.mean, "sd": found.deviation} for found in each])
    figures = [
        ({} if before is None else {"training_mean": before[:, at]})
        | means(found.mean, found.deviation, found.evidence)._asdict()
        | found.quantiles
        for at, found in enumerate(each)
    ]
    return _sizes(data, arrivals.counts(store, data)) | new, _by_target(outline, figures)


def _by_target(outline: Outline, each: list[Columns]) -> Columns:
    """Each target's columns, named after it if there are several."""
    named = (outline.by_output(stem, np.column_stack([columns[stem] for columns in each])) for stem in each[0])
    return {name: column for columns in named for name, column in columns.items()}


def _outputs(outline: Outline, data: Dataset, objective: Objective) -> Columns:
    """What reaches each node, and the criterion's outputs as estimated from that."""
    summary = summarise_all(outline.store, objective, data)
    return _sizes(data, summary) | outline.by_output(
        "value", np.where(summary.rows[:, None] > 0, summary.value, np.nan)
    )


def _sizes(data: Dataset, found: Any) -> Columns:
    return {"rows": found.rows} | ({} if data.sample_weight is None else {"weight": found.weight})


def _shares(outline: Outline, shares: Floats) -> Columns:
    accuracy = shares[np.arange(len(shares)), outline.store.label]
    return {"accuracy": accuracy} | {f"share({name})": shares[:, at] for at, name in enumerate(outline.classes)}
