"""How well a tree does on labelled rows."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from dtframework.arrays import Bools, Floats, Ints, offsets
from dtframework.data import Dataset, Schema
from dtframework.data.parts import add_arrays
from dtframework.data.sampling import Sampling
from dtframework.data.weighting import cost_matrix
from dtframework.nodes.flow import Flow
from dtframework.nodes.measure import decide
from dtframework.nodes.predict import stops
from dtframework.nodes.store import NodeStore
from dtframework.nodes.summary import Objective
from dtframework.views.arrivals import Moments, anywhere, predicted, sums_by
from dtframework.views.outline import Outline
from dtframework.views.table import Records, aligned
from dtframework.views.words import amount, exact

_MOST_CONFUSED = 10


class Scores(dict[str, float]):
    """Scores by name, which are also attributes. `str` adds the tables.

    Attributes:
        details: Precision, recall and F1 of each class; or the scores of each target, if there are several.
        confusion: For each actual class, the rows predicted as each, or their sample weight. Empty in regression.
    """

    def __init__(self, scores: Mapping[str, Any], details: Records | None = None, confusion: Records | None = None):
        super().__init__({name: float(score) for name, score in scores.items() if score is not None})
        self.details, self.confusion = details or Records(), confusion or Records()

    def __getattr__(self, name: str) -> float:
        if name not in self:
            raise AttributeError(f"There is no score {name!r}, only {', '.join(self)}.")
        return self[name]

    def __str__(self) -> str:
        scores = "\n".join(aligned([(name, amount(score)) for name, score in self.items()], [False, True]))
        parts = [scores, str(self.details)] if self.details else [scores]
        if 0 < len(self.confusion) <= _MOST_CONFUSED:
            parts.append("By weight:\n" * ("weight" in self) + str(self.confusion))
        return "\n\n".join(parts)


def evaluate(
    outline: Outline,
    objective: Callable[[], Objective],
    table: Any,
    target: Any,
    sampling: Sampling,
    costs: Any,
    side: Any = None,
) -> Scores:
    """Score a tree. Its criterion is needed, and so remade, only if it predicts something other than its targets."""
    store = outline.store
    prices = store.costs if costs is None else cost_matrix(costs, store.schema)
    made = None if outline.classes or outline.predicts_targets else objective()
    with anywhere(store, table, target, sampling, made, side) as data:
        if outline.classes:
            return _of_classes(store, data, prices)
        totals = {name: size.sum() for name, size in sizes(data).items()}
        if made:
            losses = data.parts.reduce(lambda part: _losses(store, part, made), add_arrays) / data.weights.sum()
            return Scores(totals | dict(zip(("loss", "baseline_loss"), losses, strict=True)))
        root = store.summary.value[0]
        errors = data.parts.collect(lambda part: _Errors.of(part.target, part.weights, predicted(store, part), root))
    scores = _of_errors(store.schema, errors)
    return Scores(totals | scores, scores.details)


def sizes(data: Dataset) -> dict[str, Floats]:
    """The `rows` that each row stands for, and its `weight` if there are sample weights."""
    return {"rows": data.frequency} | ({} if data.sample_weight is None else {"weight": data.weights})


def _of_classes(store: NodeStore, data: Dataset, prices: Floats | None) -> Scores:
    """The scores after the number of rows behind them, and their weight if they have any: in all, and by class."""
    value, target, *amounts = data.parts.reduce(
        lambda part: _outcomes(store, part), lambda parts: list(map(np.concatenate, zip(*parts, strict=True)))
    )
    baseline, count = (int(store.label[0]), int(decide(store.summary.value[0], prices))), len(store.schema.classes)
    scores = class_scores(store.schema, target, amounts[-1], value, decide(value, store.costs), baseline, prices)
    each = dict(zip(sizes(data), amounts, strict=True))
    by_class = {name: sums_by(target % (count + 1), size, count + 1) for name, size in each.items()}
    details = Records(
        {"class": record["class"]} | {name: float(size[at]) for name, size in by_class.items()} | record
        for at, record in enumerate(scores.details)
    )
    return Scores({name: size.sum() for name, size in each.items()} | scores, details, scores.confusion)


def _outcomes(store: NodeStore, data: Dataset) -> list[Any]:
    """Each pair of predicted probabilities and actual class that some rows have, and their `sizes`."""
    found, width = stops(store, data.values), len(store.schema.classes) + 1
    mixed, which = np.unique(found.mixed, axis=0, return_inverse=True)
    prediction = found.node.astype(np.int64)
    prediction[found.spread] = len(store) + which.ravel()
    pairs, pair = np.unique(prediction * width + data.target + 1, return_inverse=True)
    value = np.vstack([store.summary.value, mixed.reshape(-1, width - 1)])[pairs // width]
    return [value, pairs % width - 1, *(sums_by(pair, size) for size in sizes(data).values())]


def _losses(store: NodeStore, data: Dataset, objective: Objective) -> Floats:
    """The criterion's own total loss, for a tree that predicts something else, and that of its root alone."""

    def loss(node: Ints) -> float:
        nodes, sizes = np.unique(node, return_counts=True)
        flow = Flow.root(data.frequency, node.argsort(kind="stable"))._replace(start=offsets(sizes))
        summary = objective.summarise(data, flow, store.summary.centre[nodes])
        return float(objective.loss(summary, store.summary.value[nodes]).sum())

    node = stops(store, data.values).node
    return np.array([loss(node), loss(np.zeros_like(node))])


def class_scores(
    schema: Schema,
    target: Ints,
    weights: Floats,
    probabilities: Floats,
    labels: Ints,
    baseline: tuple[int, int] | None = None,
    costs: Floats | None = None,
) -> Scores:
    """Score predictions. Classes are positions in the schema, and -1 is an unseen one.

    `baseline` has the class that the root predicts, and the one that it would under these `costs`.
    """
    total, count, is_known = weights.sum(), len(schema.classes), target >= 0
    actual = target.astype(np.int64) % (count + 1)  # Unseen classes share a last place.
    confusion = np.bincount(actual * count + labels, weights, (count + 1) * count).reshape(-1, count)
    rows, right = confusion.sum(axis=1), np.append(confusion.diagonal(), 0)
    guessed = np.append(confusion.sum(axis=0), 0)
    with np.errstate(invalid="ignore"):
        precision, recall, f1 = right / guessed, right / rows, 2 * right / (rows + guessed)
    own = probabilities[np.arange(len(actual)), target] * is_known
    scores = {
        "accuracy": right.sum() / total,
        "baseline_accuracy": None if baseline is None else rows[baseline[0]] / total,
        "balanced_accuracy": np.nanmean(recall),
        "macro_f1": np.nanmean(f1),
        "log_loss": weights @ -np.log(np.maximum(own, np.finfo(float).eps)) / total,
        "brier": weights @ ((probabilities**2).sum(axis=1) - 2 * own + 1) / total,
    }
    if len(present := rows[:count].nonzero()[0]) > 1:
        scores["auc"] = np.mean([_area_under_roc(probabilities[:, at], actual == at, weights) for at in present])
        if count == 2:
            scores["ks"] = _widest_gap(probabilities[is_known, 1], target[is_known] == 1, weights[is_known])
    if costs is not None and is_known.all():
        scores["cost"] = (confusion[:count] * costs).sum() / total
        scores["baseline_cost"] = None if baseline is None else rows[:count] @ costs[:, baseline[1]] / total
    classes = [*schema.classes, *["(unseen)"] * bool(rows[-1])]
    columns = {"precision": precision.tolist(), "recall": recall.tolist(), "f1": f1.tolist()}
    names = [f"predicted {exact(label)}" for label in schema.classes]
    return Scores(
        scores,
        Records({"class": label} | {name: c[at] for name, c in columns.items()} for at, label in enumerate(classes)),
        Records({"actual": a} | dict(zip(names, confusion[at].tolist(), strict=True)) for at, a in enumerate(classes)),
    )


def _area_under_roc(score: Floats, is_member: Bools, weights: Floats) -> float:
    """The chance that a member of a class outscores another row, with ties as halves."""
    others, members = _by_score(score, is_member, weights)
    return float(members @ (others.cumsum() - others / 2) / (others.sum() * members.sum()))


def _widest_gap(score: Floats, is_member: Bools, weights: Floats) -> float:
    """Kolmogorov and Smirnov's statistic, between the scores of a class and those of the other rows."""
    others, members = _by_score(score, is_member, weights)
    return float(np.abs(members.cumsum() / members.sum() - others.cumsum() / others.sum()).max())


def _by_score(score: Floats, is_member: Bools, weights: Floats) -> tuple[Floats, Floats]:
    """The weight of the other rows, and of a class's members, at each distinct score from the lowest."""
    rank = np.unique(score, return_inverse=True)[1]
    return sums_by(rank, weights * ~is_member), sums_by(rank, weights * is_member)


def number_scores(
    schema: Schema, target: Floats, weights: Floats, value: Floats, baseline: Floats | None = None
) -> Scores:
    """Score `(rows, targets)` predictions, beside one `baseline` prediction for all rows."""
    return _of_errors(schema, [_Errors.of(target, weights, value, baseline)])


class _Errors(NamedTuple):
    """By target: the moments of some rows, and the sums of their absolute, squared and perhaps baseline errors."""

    target: Moments
    sums: Floats

    @classmethod
    def of(cls, target: Floats, weights: Floats, value: Floats, baseline: Floats | None) -> "_Errors":
        target, whole = target.reshape(value.shape), weights.sum()
        moved = target - target[0]
        mean, others = weights @ moved / whole, [] if baseline is None else [(baseline - target) ** 2]
        sums = np.array([weights @ one for one in (np.abs(value - target), (value - target) ** 2, *others)])
        return cls(Moments(np.full(len(mean), whole), target[0] + mean, weights @ (moved - mean) ** 2), sums)


def _of_errors(schema: Schema, parts: list[_Errors]) -> Scores:
    weight, _, squares = Moments.pooled([part.target for part in parts])
    absolute, squared, *baseline = add_arrays([part.sums for part in parts]) / weight
    each = {
        "rmse": np.sqrt(squared),
        **({"baseline_rmse": np.sqrt(baseline[0])} if baseline else {}),
        "mae": absolute,
        "r2": 1 - squared / np.where(squares > 0, squares / weight, np.nan),
    }
    details = Records(
        {"target": name} | {score: float(values[at]) for score, values in each.items()}
        for at, name in enumerate(schema.targets if len(schema.targets) > 1 else ())
    )
    return Scores({score: values.mean() for score, values in each.items()}, details)
