"""The commands that check a saved tree on new rows, and give a table."""

from typing import Annotated

from typer import Argument, BadParameter, Option

from dtframework.cli.options import Data, Model, ModelFormat, Reading, Weighing, load
from dtframework.cli.output import check_output, check_table_output
from dtframework.views import Calibration, Gains, Records
from dtframework.views.ranking import PLOT_SUFFIXES
from dtframework.views.words import exact, inert

Target = Annotated[
    list[str] | None, Option("--target", "-t", metavar="COLUMN", help="The outcome, if not named as in training.")
]
Event = Annotated[str | None, Option(metavar="CLASS", help="The class to count; by default the rarer of two.")]
TableOutput = Annotated[
    str | None, Option("--output", "-o", metavar="FILE", help="Save the table instead: .csv or .xlsx.")
]
TableOrPlot = Annotated[
    str | None, Option("--output", "-o", metavar="FILE", help="Save instead: .csv or .xlsx; .png, .svg or .pdf.")
]
Bins = Annotated[int | None, Option(metavar="N", min=1, help="Merge the groups into at most this many.")]


def nodes(
    model: Model,
    reading: Reading,
    weighing: Weighing,
    data: Annotated[str | None, Argument(metavar="DATA", help="New rows; by default the training rows.")] = None,
    target: Target = None,
    event: Event = None,
    leaves: Annotated[bool, Option("--leaves", help="Leave out the inner nodes.")] = False,
    output: TableOutput = None,
    model_format: ModelFormat = None,
) -> None:
    """List each node's rate or mean, its interval and lift."""
    if data is None and (target or weighing != Weighing()):
        raise BadParameter("--target, --weight and --frequency name columns of DATA, which is not given.")
    check_table_output(output, model, *filter(None, [data]))
    tree = load(model, model_format)
    if data is None:
        table = tree.node_table(event=event)
    else:
        table = weighing.labelled(tree.node_table, reading.read(data), target, event=event)
    table = Records(record for record in table if record["is_leaf"] or not leaves)
    if output:
        table.save(output)
        return
    if "event" in table[0]:
        rows = "training" if data is None else "new"
        print(f"Rate of {inert(tree.schema.targets[0])} = {exact(table[0]['event'])} in the {rows} rows", end="")
        print(" by weight" * bool(weighing.weight) + ", with its 95% interval from low to high\n")
    print(table.select(*_for_a_screen(table.columns)))


def _for_a_screen(columns: list[str]) -> list[str]:
    """The columns of a node table, less those that others imply."""
    implied = ["is_leaf", "event", "new_value" if "mean" in columns else "", "q10", "q90"]
    if "event" in columns:
        implied += ["accuracy", "new_accuracy", "share", "new_share", "probability", "weighted_probability"]
    return [name for name in columns if name.partition("(")[0] not in implied]


def cumulative_gains(
    model: Model,
    data: Data,
    reading: Reading,
    weighing: Weighing,
    target: Target = None,
    event: Event = None,
    bins: Bins = None,
    output: TableOrPlot = None,
    model_format: ModelFormat = None,
) -> None:
    """Show the share of events in the top-ranked rows."""
    _check_table_or_plot(output, model, data)
    tree = load(model, model_format)
    _give(weighing.labelled(tree.cumulative_gains, reading.read(data), target, event=event, bins=bins), output)


def calibration(
    model: Model,
    data: Data,
    reading: Reading,
    weighing: Weighing,
    target: Target = None,
    event: Event = None,
    bins: Bins = 10,
    output: TableOrPlot = None,
    model_format: ModelFormat = None,
) -> None:
    """Show the event's observed rate beside its probability."""
    _check_table_or_plot(output, model, data)
    tree = load(model, model_format)
    _give(weighing.labelled(tree.calibration, reading.read(data), target, event=event, bins=bins), output)


def _check_table_or_plot(path: str | None, *inputs: str) -> None:
    check = check_output if path and path.lower().endswith(PLOT_SUFFIXES) else check_table_output
    check(path, *inputs)


def _give(table: Gains | Calibration, path: str | None) -> None:
    if path is None:
        print(table)
    else:
        table.save(path)


def drift(
    model: Model,
    data: Data,
    reading: Reading,
    weighing: Weighing,
    output: Annotated[
        str | None, Option("--output", "-o", metavar="FILE", help="Save the table of leaves too: .csv or .xlsx.")
    ] = None,
    model_format: ModelFormat = None,
) -> None:
    """Compare unlabelled rows with the training rows."""
    check_table_output(output, model, data)
    tree = load(model, model_format)
    found = tree.drift(reading.read(data), sample_weight=weighing.weight, frequency=weighing.frequency)
    if output:
        found.details.save(output)
    print(found)
