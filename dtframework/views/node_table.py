"""Every node's training rows beside the new rows that reach it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dtframework.arrays import Floats, owners
from dtframework.data import Dataset, as_table, encode
from dtframework.data.sampling import Sampling
from dtframework.nodes.flow import Flow
from dtframework.nodes.replay import summarise_all, walk
from dtframework.nodes.summary import Objective
from dtframework.views.outline import Outline
from dtframework.views.scores import labelled
from dtframework.views.table import Records

Columns = dict[str, Floats]


def node_table(
    outline: Outline, objective: Callable[[], Objective], data: Any, target: Any, sampling: Sampling
) -> Records:
    """One record per node, by id."""
    store = outline.store
    if data is None:
        return _records(outline, {})
    table = as_table(data)
    is_wide = not table.named and len(table.names) > len(store.schema.features)
    if target is None and not is_wide and table.find(store.schema.targets[0]) is None:
        fields, counted = sampling.read(table)
        values = encode(table, store.schema, store.used)[counted]
        rows = Dataset(store.schema, values, np.ones(len(values)), **fields)
        return _records(outline, _arrivals(outline, rows, has_target=False))
    source = data if isinstance(data, Dataset) else table
    if outline.classes or outline.predicts_targets:
        return _records(outline, _arrivals(outline, labelled(store, source, target, sampling), has_target=True))
    made = objective()
    return _records(outline, _estimates(outline, labelled(store, source, target, sampling, made), made))


def _records(outline: Outline, new: Columns) -> Records:
    """Each of the `new` columns follows the training column that it is keyed by."""
    store, summary = outline.store, outline.summary
    rules = {branch.node: branch.rule for branch in outline.walk() if not branch.stops}
    training = {"rows": summary.rows} | ({"weight": summary.weight} if outline.is_weighted or "weight" in new else {})
    if outline.classes:
        training |= outline.contrast
        training |= _shares(outline, np.where(summary.rows[:, None] > 0, outline.estimates.shares, np.nan))
    else:
        training |= outline.by_output("value", summary.value) | outline.contrast
        training |= outline.by_output("sd", summary.deviation) if outline.predicts_targets else {}
    columns: dict[str, list[Any]] = {
        "id": list(range(len(store))),
        "parent": [None, *store.parent[1:].tolist()],
        "is_leaf": store.is_leaf.tolist(),
    }
    if outline.classes:
        columns["prediction"] = [store.schema.classes[label] for label in store.label.tolist()]
    for name, values in training.items():
        columns[name] = _listed(values)
        if name in new:
            columns[f"new_{name}"] = _listed(new[name])
    columns["rule"] = [rules[node] for node in range(len(store))]
    return Records(dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def _arrivals(outline: Outline, data: Dataset, *, has_target: bool) -> Columns:
    """What reaches each node: rows and, if they have a target, their class shares or their mean and deviation."""
    count = len(outline.store)
    (rows, total), by_class = np.zeros((2, count)), np.zeros((count, len(outline.classes) + 1))
    mean, deviation = np.zeros((2, count, len(outline.schema.targets)))
    with np.errstate(invalid="ignore"):
        for nodes, flow in walk(outline.store, data, Flow.root(data.frequency)):
            owner, target, width = owners(flow.start), data.target[flow.row], by_class.shape[1]
            weight = flow.size if data.sample_weight is None else flow.size * data.sample_weight[flow.row]
            rows[nodes], total[nodes] = (np.bincount(owner, size, len(nodes)) for size in (flow.size, weight))
            if has_target and outline.classes:  # Unseen classes, coded -1, land in the extra last column.
                cells = np.bincount(owner * width + target % width, weight, len(nodes) * width)
                by_class[nodes] = cells.reshape(-1, width)
            elif has_target:
                for at, values in enumerate(target.reshape(len(owner), mean.shape[1]).T):
                    middle = np.bincount(owner, weight * values, len(nodes)) / total[nodes]
                    squares = np.bincount(owner, weight * (values - middle[owner]) ** 2, len(nodes))
                    mean[nodes, at], deviation[nodes, at] = middle, np.sqrt(squares / total[nodes])
        shares = by_class / total[:, None]
    sizes = _sizes(data, rows, total)
    if not has_target:
        return sizes
    if outline.classes:
        return sizes | _shares(outline, shares)
    return sizes | outline.by_output("value", mean) | outline.by_output("sd", deviation)


def _estimates(outline: Outline, data: Dataset, objective: Objective) -> Columns:
    """What reaches each node, and the criterion's outputs as estimated from that."""
    summary = summarise_all(outline.store, objective, data)
    value = np.where(summary.rows[:, None] > 0, summary.value, np.nan)
    return _sizes(data, summary.rows, summary.weight) | outline.by_output("value", value)


def _sizes(data: Dataset, rows: Floats, weight: Floats) -> Columns:
    return {"rows": rows} if data.sample_weight is None else {"rows": rows, "weight": weight}


def _shares(outline: Outline, shares: Floats) -> Columns:
    accuracy = shares[np.arange(len(shares)), outline.store.label]
    return {"accuracy": accuracy} | {f"share({name})": shares[:, at] for at, name in enumerate(outline.classes)}


def _listed(values: Floats) -> list[float | None]:
    return [value if value == value else None for value in values.tolist()]
