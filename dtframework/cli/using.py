"""The commands that use a saved tree, and the list of strategies."""

from typing import Annotated

import numpy as np
from typer import BadParameter, Option

import dtframework as dt
from dtframework.arrays import Array
from dtframework.cli.exporting import Exporting
from dtframework.cli.options import Data, Format, Model, ModelFormat, Reading, column_names, load
from dtframework.cli.output import check_output, check_table_output, write_columns
from dtframework.data import Table
from dtframework.storage.files import write_atomically
from dtframework.views.table import Records
from dtframework.views.words import counted


def predict(
    model: Model,
    data: Data,
    reading: Reading,
    output: Annotated[
        str | None, Option("--output", "-o", metavar="FILE", help="Save instead of printing: .csv or .xlsx.")
    ] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="COLUMNS", help="Put these columns first, just as they are spelled; or all.")
    ] = None,
    proba: Annotated[bool, Option("--proba", help="Add each class's probability.")] = False,
    leaf: Annotated[bool, Option("--leaf", help="Add the id of the node where the row stops.")] = False,
    model_format: ModelFormat = None,
) -> None:
    """Predict each row, as CSV."""
    check_table_output(output, model, data)
    tree = load(model, model_format)
    if proba and not tree.classes:
        raise dt.DataError("--proba needs a classification tree, and this one is for regression.")
    table = reading.read(data)
    kept = _kept(keep, table)
    header, columns = [table.names[at] for at in kept], [table.spelled(at) for at in kept]
    for name, column in _results(tree, table, proba, leaf):
        while name in header:  # As when the actual target is kept.
            name = f"predicted {name}"
        header.append(name)
        columns.append(column.tolist())
    write_columns(header, columns, output)


def _kept(keep: list[str] | None, table: Table) -> list[int]:
    if keep == ["all"] and table.find("all") is None:
        return list(range(len(table.names)))
    return list(dict.fromkeys(table.position(name, "to keep") for name in column_names(keep, table)))


def _results(tree: dt.Tree, table: Table, proba: bool, leaf: bool) -> list[tuple[str, Array]]:
    """The columns that `predict` adds, with their names."""
    predictions, names = tree.predict(table), tree.schema.targets
    columns = list(predictions.T) if predictions.ndim == 2 else [predictions]
    if len(names) != len(columns):  # A criterion's leaves may hold something other than the targets.
        names = tuple(f"value{i}" for i in range(len(columns)))
    results = list(zip(names, columns, strict=True))
    if proba:
        results += zip((f"P({label})" for label in tree.classes), tree.predict_proba(table).T, strict=True)
    return [*results, ("leaf", tree.apply(table))] if leaf else results


def show(
    model: Model,
    exporting: Exporting,
    rules: Annotated[bool, Option("--rules", help="One rule for each leaf, instead of the tree.")] = False,
    max_depth: Annotated[int | None, Option(metavar="N", min=0, help="Fold the nodes at this depth.")] = None,
    output: Annotated[
        str | None, Option("--output", "-o", metavar="FILE", help="Save instead: .png, .svg, .pdf, .html, .dot...")
    ] = None,
    output_format: Format = None,
    model_format: ModelFormat = None,
) -> None:
    """Print a tree or its rules, or save it in another format."""
    if rules and (max_depth is not None or output_format):
        raise BadParameter("--rules takes neither --max-depth nor --format.")
    check_output(output, model, output_format=output_format)
    exporting.check(None if rules else output, output_format)
    tree = load(model, model_format)
    if output is None:
        print(tree.rules() if rules else tree.to_text(max_depth))
    elif rules:
        write_atomically(output, f"{tree.rules()}\n".encode())
    else:
        folding = {} if max_depth is None else {"max_depth": max_depth}
        tree.save(output, output_format, **folding, **exporting.options(tree))


def explain(
    model: Model,
    data: Data,
    reading: Reading,
    row: Annotated[int, Option(metavar="N", help="The row of the data, counting from 1.")] = 1,
    model_format: ModelFormat = None,
) -> None:
    """Say why one row gets its prediction."""
    tree, table = load(model, model_format), reading.read(data)
    if not 1 <= row <= len(table):
        raise dt.DataError(f"There is no row {row}: the data has {counted(len(table), 'row')}, counting from 1.")
    print(tree.explain(table.take(np.array([row - 1]))))


def plugins() -> None:
    """List the installed strategies."""
    print(
        Records(
            {"name": p.name, "kind": p.kind, "origin": p.origin, "summary": p.error or p.summary}
            for p in dt.registry.plugins()
        )
    )
