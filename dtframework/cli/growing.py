"""The commands that learn from a labelled table."""

import contextlib
import re
from typing import Annotated

from typer import BadParameter, Option

from dtframework.cli.cluster import Scheduler, on_cluster
from dtframework.cli.costs import read_costs
from dtframework.cli.exporting import Exporting
from dtframework.cli.options import Columns, Data, Format, ModelFormat, Reading, Recipe, load
from dtframework.cli.output import check_output, check_table_output, progress_bar, say
from dtframework.comparison import Comparison, compare
from dtframework.data import Dataset
from dtframework.data.divisions import most_folds
from dtframework.views.rates import class_position
from dtframework.views.table import Records
from dtframework.views.words import counted, inert

Preset = Annotated[str, Option(metavar="NAME", help="default, id3, c45, cart, chaid or ctree.")]
Criterion = Annotated[str | None, Option(metavar="NAME", help="Such as gini, or tsallis:q=1.5.")]

_MOST_CONFUSED = 30


def fit(
    data: Data,
    columns: Columns,
    recipe: Recipe,
    reading: Reading,
    exporting: Exporting,
    preset: Preset = "default",
    criterion: Criterion = None,
    output: Annotated[
        str | None, Option("--output", "-o", metavar="FILE", help="Save the tree: tree.json, tree.png...")
    ] = None,
    output_format: Format = None,
    scheduler: Scheduler = None,
) -> None:
    """Grow a tree and print it."""
    check_output(output, data, output_format=output_format)
    exporting.check(output, output_format)  # A mistyped format should not cost a whole fit.
    builder = recipe.builder(preset, criterion)
    with (
        on_cluster(data, scheduler, reading, columns, builder)
        if scheduler
        else contextlib.nullcontext(columns.dataset(reading.read(data), builder)) as dataset,
        progress_bar("Growing") as progress,
    ):
        if exporting.event is not None:
            class_position(dataset.schema.classes, exporting.event, "--event")  # Nor should a mistyped class.
        tree = recipe.priced(builder, dataset).build(dataset, progress=progress)
    if output:
        # Before printing, which a closed pipe would cut short.
        tree.save(output, output_format, **exporting.options(tree))
        say(f"Saved {output}")
    print(tree)


def evaluate(
    data: Data,
    columns: Columns,
    recipe: Recipe,
    reading: Reading,
    preset: Annotated[list[str] | None, Option(metavar="NAMES", help="The presets to compare.")] = None,
    criterion: Annotated[list[str] | None, Option(metavar="NAMES", help="Criteria to try with each.")] = None,
    folds: Annotated[int, Option(metavar="N", min=2, help="Fewer if the rows, groups or times are.")] = 10,
    repeats: Annotated[int, Option(metavar="N", min=1, help="How many times to deal the folds.")] = 1,
    output: Annotated[
        str | None, Option("--output", "-o", metavar="FILE", help="Save the scores of every fold: .csv or .xlsx.")
    ] = None,
    model: Annotated[str | None, Option(metavar="FILE", help="Score this saved tree on the data instead.")] = None,
    model_format: ModelFormat = None,
) -> None:
    """Cross-validate presets or criteria side by side."""
    if model is not None:
        if preset or criterion or recipe != Recipe(costs=recipe.costs):
            raise BadParameter("--model scores a saved tree, so it takes no recipe but --costs.")
        if columns.groups or columns.time:
            raise BadParameter("--model scores every row and deals no folds, so it takes no --groups and no --time.")
        check_table_output(output, data, model)
        tree = load(model, model_format)
        costs = read_costs(recipe.costs, tree.schema)
        scores = columns.labelled(tree.evaluate, reading.read(data), columns.target, costs=costs)
        if output:
            Records([scores]).save(output)
        print(scores)
        return
    check_table_output(output, data)
    presets, criteria = _strategies(preset), _strategies(criterion)
    builders = {
        " ".join(filter(None, (base, name))) or "default": recipe.builder(base or "default", name or None)
        for base in presets
        for name in criteria
    }
    dataset = columns.dataset(reading.read(data), *builders.values())
    builders = {name: recipe.priced(builder, dataset) for name, builder in builders.items()}
    folds = max(2, min(folds, most_folds(dataset)[0]))
    with progress_bar("Cross-validating") as progress:
        result = compare(
            builders, dataset, folds=folds, repeats=repeats, random_state=recipe.seed or 0, progress=progress
        )
    if output:
        result.select(*(name for name in result.columns if name != "data")).save(output)
    print(_method(dataset, len(set(result["fold"])), repeats), end="\n\n")
    _print_comparison(result, list(builders), dataset)


def _method(data: Dataset, folds: int, repeats: int) -> str:
    """How the scores were found, in words."""
    parts = [f"{folds}-fold cross-validation"]
    if data.time is not None:
        parts = [f"{counted(folds, 'period')}, each scored by a tree grown on earlier rows"]
    if data.groups is not None:
        parts.append("on groups that the tree has not seen")
    if repeats > 1:
        parts.append(counted(repeats, "time"))
    return ", ".join(parts)


def _strategies(given: list[str] | None) -> list[str]:
    """Names, split at the commas that do not separate parameters; or `[""]` for the default."""
    return [name.strip() for text in given or [""] for name in re.split(r",(?= *[A-Za-z][\w.-]*(?:[:,]|$))", text)]


def _print_comparison(result: Comparison, names: list[str], data: Dataset) -> None:
    n_classes = len(data.schema.classes)
    headings = {"score": "accuracy" if n_classes else "r2", "score_sd": "sd"}
    rows = ({headings.get(key, key): row[key] for key in row if key != "data"} for row in result.summary())
    print(Records(rows))
    if n_classes > _MOST_CONFUSED:
        print(f"\nThe confusion matrix is left out above {_MOST_CONFUSED} classes.")
    elif n_classes:
        unit = "" if data.sample_weight is None else ", with weights scaled to average 1"
        for name in names:
            print(f"\nConfusion matrix of {inert(name)}{unit}\n{result.confusion(name)}")


def gains(
    data: Data,
    columns: Columns,
    recipe: Recipe,
    reading: Reading,
    preset: Preset = "id3",
    criterion: Criterion = None,
    at: Annotated[
        list[str] | None, Option(metavar="BRANCH", help="Go down this branch first; once for each step.")
    ] = None,
    node: Annotated[int, Option(metavar="ID", min=0, help="Or go to this node of the tree that fit grows.")] = 0,
) -> None:
    """Show each feature's best split, with its gain and gain ratio."""
    if at and node:
        raise BadParameter("Give either --at or --node.")
    builder = recipe.builder(preset, criterion)
    dataset = columns.dataset(reading.read(data), builder)
    print(recipe.priced(builder, dataset).rank_splits(dataset, at=at or node))
