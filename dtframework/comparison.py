"""`compare`: cross-validates several builders on the same folds."""

import contextlib
import functools
import inspect
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import attrs
import numpy as np

from dtframework.arrays import Array, Floats, Ints
from dtframework.builder import Builder
from dtframework.data import Dataset, Schema, Table, as_table, divisions, labels_array, make_dataset
from dtframework.data.divisions import Division, check_count
from dtframework.data.sampling import Sampling
from dtframework.data.subsets import rows_of
from dtframework.data.trials import Trial, trials
from dtframework.data.weighting import cost_matrix
from dtframework.errors import DataError, DTFrameworkError, StrategyError
from dtframework.nodes.measure import decide
from dtframework.sources.layout import TINY
from dtframework.tree import Tree
from dtframework.views.arrivals import predicted
from dtframework.views.scores import class_scores, number_scores
from dtframework.views.table import Records
from dtframework.views.words import exact

_NOT_SCORES = ("data", "builder", "repeat", "fold", "rows", "leaves", "seconds", "score_sd")
_MOST_REPEATED = 10**7


class _Fold(NamedTuple):
    """One tree's predictions for the rows that it was grown without. Weights average 1 over all the data.

    `positions` are those of the rows in the caller's table, and `custom` holds the results of `scoring`.
    """

    repeat: int
    place: int
    fold: Any
    positions: Ints
    frequency: Floats
    target: Array
    weights: Floats
    value: Floats
    label: Array
    outputs: tuple[str, ...]
    loss: Any
    custom: dict[str, float | None]
    leaves: int
    seconds: float


class _Source(NamedTuple):
    """A data set as the caller gave it, as a table and encoded. Encoding keeps the rows at `positions`."""

    given: Any
    table: Table
    dataset: Dataset
    positions: Ints


class Comparison(Records):
    """What `compare` returns: a table with a row for each data set, builder, repeat and fold.

    Its columns are `data`, `builder`, `repeat`, `fold`, `rows` (held out), `score` (accuracy or R²), `leaves` and
    `seconds` (to build). Classes add `balanced_accuracy`, `auc`, `log_loss` and `errors`, with `ks` for two classes
    and the mean `cost` under costs; numbers add `rmse` and `mae`.
    A criterion that predicts something other than its targets, such as an effect, gives its own `loss` per row instead.
    Each function in `scoring` adds a column, or replaces the one of its name.

    `rows` counts observations. Scores, `errors` and the confusion matrix use sample weights, scaled to average 1.
    """

    _folds: dict[tuple[str, str], list[_Fold]]
    _schemas: dict[str, Schema]
    _costs: dict[str, Floats | None]

    def summary(self) -> Records:
        """A row for each data set and builder.

        Scores are pooled over the held-out predictions of all folds, and then averaged over repeats. `score_sd` is
        the standard deviation of the folds' own scores. `leaves`, `seconds` and the results of `scoring` are means
        per tree.
        """
        table = Records()
        for (data, builder), folds in self._folds.items():
            repeats = sorted({fold.repeat for fold in folds})
            pooled = [self._scores([f for f in folds if f.repeat == repeat], data) for repeat in repeats]
            scores = {name: _mean([found[name] for found in pooled]) for name in pooled[0]}
            scores |= {name: _mean([fold.custom[name] for fold in folds]) for name in folds[0].custom}
            own = [row["score"] for row in self if (row["data"], row["builder"]) == (data, builder)]
            own = [score for score in own if score is not None]
            spread = float(np.std(own, ddof=1)) if len(own) > 1 else None
            sizes = {name: _mean([getattr(fold, name) for fold in folds]) for name in ("leaves", "seconds")}
            table.append({"data": data, "builder": builder, "score": None, "score_sd": spread} | scores | sizes)
        return table

    def confusion(self, builder: str | None = None, data: str | None = None) -> Records:
        """The held-out rows, averaged over repeats: a row for each `actual` class, and a column for each predicted.

        Args:
            builder: Its name, if there are several.
            data: Its name, if there are several.
        """
        folds, schema = self._one(builder, data)
        if not (classes := schema.classes):
            raise DataError("Regression has no confusion matrix. See rmse and mae in the summary.")
        counts = np.zeros((len(classes), len(classes)))
        for fold in folds:
            np.add.at(counts, (fold.target, fold.label), fold.weights)
        counts /= len({fold.repeat for fold in folds})
        names = [f"predicted {exact(label)}" for label in classes]
        rows = zip(classes, counts.tolist(), strict=True)
        return Records({"actual": label} | dict(zip(names, row, strict=True)) for label, row in rows)

    def predictions(self, builder: str | None = None, data: str | None = None) -> Records:
        """Out-of-fold predictions: a record for each held-out row, by repeat and then in the order of the table.

        The columns are `row` (the position in the table), `repeat`, `fold`, `rows` (its observations in that fold),
        `actual` and `predicted`, and for classes a probability `P(class)` each. Several targets or outputs are
        told apart by name, as in `predicted width`. A row that is never scored, for its weight of 0 or for being
        in the first period, is left out; one with a frequency may be in several folds.

        Args:
            builder: Its name, if there are several.
            data: Its name, if there are several.

        Examples:
            >>> import dtframework as dt
            >>> held = dt.compare("id3", dt.datasets.weather(), folds=2).predictions()
            >>> len(held), held.columns
            (14, ['row', 'repeat', 'fold', 'rows', 'actual', 'predicted', 'P(no)', 'P(yes)'])
        """
        folds, schema = self._one(builder, data)
        records = (record for fold in folds for record in _predictions(fold, schema))
        return Records(sorted(records, key=lambda record: (record["repeat"], record["row"])))

    def _one(self, builder: str | None, data: str | None) -> tuple[list[_Fold], Schema]:
        found = [key for key in self._folds if data in (None, key[0]) and builder in (None, key[1])]
        if len(found) != 1:
            raise DataError(f"Name one data set and builder, among {list(self._folds)}.")
        return self._folds[found[0]], self._schemas[found[0][0]]

    def _scores(self, folds: list[_Fold], data: str) -> dict[str, Any]:
        """The scores of some folds' predictions together; None for one that is not defined."""

        def pooled(name: str) -> Array:
            return np.concatenate([getattr(fold, name) for fold in folds])

        schema, costs, target, weights = self._schemas[data], self._costs[data], pooled("target"), pooled("weights")
        if folds[0].loss is not None:
            return {"score": None, "loss": sum(f.loss * f.weights.sum().item() for f in folds) / weights.sum().item()}
        if not schema.classes:
            found = number_scores(schema, target, weights, pooled("value"))
            return {"score": None if np.isnan(found["r2"]) else found["r2"], "rmse": found["rmse"], "mae": found["mae"]}
        found = class_scores(schema, target, weights, pooled("value"), pooled("label"), costs=costs)
        found |= {"score": found["accuracy"], "errors": float(weights @ (pooled("label") != target))}
        names = ["score", "balanced_accuracy", "auc", *["ks"] * (len(schema.classes) == 2), "log_loss", "errors"]
        return {name: found.get(name) for name in names + ["cost"] * (costs is not None)}


def compare(
    builders: Any,
    data: Any,
    target: Any = None,
    *,
    sample_weight: Any = None,
    frequency: Any = None,
    groups: Any = None,
    time: Any = None,
    folds: Any = 10,
    repeats: int = 1,
    random_state: int = 0,
    costs: Mapping[tuple[Any, Any], float] | None = None,
    scoring: Mapping[str, Callable[..., float | None]] | None = None,
    progress: Callable[[float], None] | None = None,
    **options: Any,
) -> Comparison:
    """Cross-validate builders side by side. Each tree, with all its tuning, sees only the rows outside its fold.

    Args:
        builders: A `Builder` or a preset's name; a list of those; or a dict of them by name.
        data: A table, as for `Builder.build`; or several, as a list or a dict by name. Each of several
            may be a pair `(table, target)`.
        target: As for `Builder.build`.
        sample_weight: As for `Builder.build`. It weighs the scores too.
        frequency: As for `Builder.build`.
        groups: As for `Builder.build`. No tree is scored on a group that it has seen.
        time: As for `Builder.build`. The folds are then periods, each scored by a tree grown on those before it.
        folds: How many folds, which are stratified by class and do not depend on the order of the rows.
            Or each row's fold; for several data sets, a dict of those by name.
        repeats: How many times to deal the folds anew.
        random_state: The seed for the folds.
        costs: As for `Builder`, to price every builder's mistakes alike. By default those of the first that has any.
        scoring: Further scores by name. `function(tree, data, target)` gets a fold's held-out rows, in the form
            in which they were given (a `Table` for a path or a `Dataset`), and their targets as an array.
            It gets their weights too if it has a parameter `sample_weight`.
        progress: Called after each tree with the fraction of the work that is done.
        **options: The other keywords of `Builder.build`, such as `ignore`.

    Examples:
        >>> import dtframework as dt
        >>> result = dt.compare(["c45", "cart"], dt.datasets.penguins(), "species", folds=3)
        >>> len(result), [row["score"] > 0.9 for row in result.summary()]
        (6, [True, True])
    """
    check_count("repeats", repeats, 1)
    check_count("random_state", random_state, 0)
    named, tables, scoring = _builders(builders), _tables(data, target), _scoring(scoring)
    sampling = Sampling(sample_weight, frequency, groups, time)
    result = Comparison()
    result._folds, result._schemas, result._costs = {}, {}, {}
    if costs is None:
        costs = next((builder.costs for builder in named.values() if builder.costs is not None), None)
    for done, (name, (given, labels)) in enumerate(tables.items()):
        table = as_table(given)
        dataset = _encoded(named, given if isinstance(given, Dataset) else table, labels, options | sampling._asdict())
        kept = np.arange(len(table)) if len(table) == len(dataset) else sampling.read(table)[1].nonzero()[0]
        if isinstance(folds, Mapping) and name not in folds:
            raise DataError(f"folds has no entry for the data set {name!r}.")
        asked = folds[name] if isinstance(folds, Mapping) else folds
        if np.ndim(asked) == 0:
            total, parts = divisions.dealt(dataset, asked, repeats, random_state)
        else:
            asked = np.asarray(asked)
            total, parts = divisions.given(dataset, asked[kept] if len(asked) == len(table) else asked, repeats)
        result._schemas[name], result._costs[name] = dataset.schema, cost_matrix(costs, dataset.schema)
        for builder in named.values():
            _warm_up(builder, dataset)
        growers = [functools.partial(_build, builder) for builder in named.values()]
        score = functools.partial(_scored, _Source(given, table, dataset, kept), scoring)
        for step, (grower, fold) in enumerate(trials(parts, growers, score), 1):
            result._folds.setdefault((name, [*named][grower]), []).append(fold)
            if progress:
                progress((done + step / (total * len(named))) / len(tables))
    for (name, label), tried in result._folds.items():
        for fold in sorted(tried, key=lambda fold: (fold.repeat, fold.place)):
            which = {"data": name, "builder": label, "repeat": fold.repeat, "fold": fold.fold}
            which["rows"] = float(fold.frequency.sum())
            cost = {"leaves": fold.leaves, "seconds": fold.seconds}
            result.append(which | result._scores([fold], name) | fold.custom | cost)
    return result


def _builders(given: Any) -> dict[str, Builder]:
    if not isinstance(given, Mapping):
        listed = given if isinstance(given, list | tuple) else [given]
        given = _by_name([(_name_of(builder), builder) for builder in listed])
    named = {str(name): Builder.preset(one) if isinstance(one, str) else one for name, one in given.items()}
    if not named or not all(isinstance(builder, Builder) for builder in named.values()):
        raise StrategyError(f"compare needs one or more Builders or names of presets, not {list(named.values())!r}.")
    return named


def _scoring(given: Any) -> Mapping[str, Callable[..., Any]]:
    if given is None:
        return {}
    if not isinstance(given, Mapping) or not all(isinstance(name, str) and callable(given[name]) for name in given):
        raise StrategyError(f"scoring must be a dict from a name to a function(tree, data, target), not {given!r}.")
    if taken := [name for name in given if name in _NOT_SCORES]:
        raise StrategyError(f"The result has a column {taken[0]!r} of its own. Give that score another name.")
    return given


def _name_of(builder: Any) -> str:
    if isinstance(builder, str):
        return builder
    return next(
        (name for name in ("default", "id3", "c45", "cart", "chaid", "ctree") if builder == Builder.preset(name)),
        "builder",
    )


def _by_name(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A name that occurs twice gets its position, from 1."""
    names = [name for name, _ in pairs]
    return {name if names.count(name) == 1 else f"{name} {at}": item for at, (name, item) in enumerate(pairs, 1)}


def _tables(data: Any, target: Any) -> dict[str, tuple[Any, Any]]:
    items = data.values() if isinstance(data, Mapping) else data if isinstance(data, list) else ()
    if not (len(items) and all(_is_table(item) or _is_pair(item) for item in items)):
        return {_title(data): data if _is_pair(data) and target is None else (data, target)}
    if not isinstance(data, Mapping):
        data = _by_name([(_title(item), item) for item in data])
    return {str(name): item if _is_pair(item) else (item, target) for name, item in data.items()}


def _title(item: Any) -> str:
    table = item[0] if _is_pair(item) else item
    return os.path.basename(os.fspath(table)) if isinstance(table, str | os.PathLike) else "data"


def _is_table(item: Any) -> bool:
    """Whether an item of a list or dict is a whole table, rather than a row or a column."""
    if isinstance(item, str):
        return item.startswith("sample:") or os.path.isfile(item)
    if isinstance(item, Mapping):
        return bool(item) and all(hasattr(cell, "__len__") and not isinstance(cell, str) for cell in item.values())
    return isinstance(item, Dataset | os.PathLike) or hasattr(item, "columns") or getattr(item, "ndim", 0) == 2


def _is_pair(item: Any) -> bool:
    return isinstance(item, tuple) and len(item) == 2 and _is_table(item[0])


def _encoded(builders: dict[str, Builder], table: Any, target: Any, options: dict[str, Any]) -> Dataset:
    """One encoding for all builders, so that no criterion's side column is a feature for another."""
    tasks = {builder.criterion.task for builder in builders.values()} - {None}
    tasks |= {"classification" for builder in builders.values() if builder.class_weight or builder.costs}
    if len(tasks) > 1:
        raise StrategyError("Some of the builders serve classification and others regression. Compare them apart.")
    side = sorted({name for builder in builders.values() for name in builder.criterion.side_columns})
    options = options | {"task": options.get("task") or next(iter(tasks), None), "side": options.get("side") or side}
    features = {name for builder in builders.values() for name in builder.criterion.side_features}
    return make_dataset(table, target, side_features=features, **options)


def _warm_up(builder: Builder, data: Dataset) -> None:
    """Load the kernels that a builder needs, or the first one to be timed would pay for all."""
    # A tiny table is searched by other kernels, so the sample of a larger one must not be tiny.
    longest = len(data) * len(data.schema.features) // (TINY + 1) or len(data)
    step = max(min(len(data) // 40, longest), 1)
    with contextlib.suppress(DTFrameworkError):  # So few rows may not suit it. Real faults recur on the folds.
        builder.build(data.take(np.arange(0, len(data), step)))


def _build(builder: Builder, rows: Dataset) -> Tree:
    own = {name: column for name, column in rows.side.items() if name in builder.criterion.side_columns}
    return builder.build(attrs.evolve(rows, side=own))


def _scored(
    source: _Source, scoring: Mapping[str, Callable[..., Any]], trial: Trial[Division, Tree]
) -> tuple[int, _Fold]:
    """The position of a trial's builder, and its result."""
    part, grower, tree, seconds = trial
    repeat, place, fold, _, held, positions = part
    store, value = tree.store, predicted(tree.store, held)
    label = decide(value, store.costs) if tree.classes else np.zeros(0, int)
    loss = None if tree.classes or store.outputs == tree.schema.targets else tree.evaluate(held)["loss"]
    weights = held.weights * (source.dataset.frequency.sum() / source.dataset.weights.sum())
    custom = {name: _custom_score(name, function, tree, source, part) for name, function in scoring.items()}
    rows = (source.positions[positions], held.frequency, held.target, weights)
    return grower, _Fold(repeat, place, fold, *rows, value, label, store.outputs, loss, custom, tree.n_leaves, seconds)


def _custom_score(name: str, function: Callable[..., Any], tree: Tree, source: _Source, part: Division) -> float | None:
    held, rows, weights = part.held, np.arange(len(part.held)), {}
    if "sample_weight" in inspect.signature(function).parameters:
        weights["sample_weight"] = held.weights.copy()
    elif held.frequency.sum() - len(held) > _MOST_REPEATED:
        raise DataError(
            f"A fold has too many observations to repeat. Give the score {name!r} a sample_weight parameter."
        )
    else:
        rows = rows.repeat(held.frequency.round().astype(int))
    target = labels_array(held.schema)[held.target[rows]] if tree.classes else held.target[rows]
    found = function(
        tree, rows_of(source.given, source.positions[part.positions[rows]], source.table), target, **weights
    )
    if found is not None and (np.ndim(found) or np.asarray(found).dtype.kind not in "biuf"):
        raise StrategyError(f"The score {name!r} must give one number, or None, not a {type(found).__name__}.")
    return None if found is None or np.isnan(found) else float(found)


def _predictions(fold: _Fold, schema: Schema) -> Iterator[dict[str, Any]]:
    def named(word: str, names: tuple[str, ...], values: Array) -> dict[str, Array]:
        columns = zip(names, values.reshape(len(values), -1).T, strict=True)
        return {word if len(names) == 1 else f"{word} {name}": column for name, column in columns}

    if schema.classes:
        labels = labels_array(schema)
        columns = {"actual": labels[fold.target], "predicted": labels[fold.label]}
        columns |= {f"P({exact(label)})": fold.value[:, at] for at, label in enumerate(schema.classes)}
    else:
        columns = named("actual", schema.targets, fold.target) | named("predicted", fold.outputs, fold.value)
    for row, rows, *cells in zip(
        *(c.tolist() for c in (fold.positions, fold.frequency, *columns.values())), strict=True
    ):
        which = {"row": row, "repeat": fold.repeat, "fold": fold.fold, "rows": rows}
        yield which | dict(zip(columns, cells, strict=True))


def _mean(values: list[Any]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None
