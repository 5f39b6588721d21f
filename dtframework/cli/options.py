"""Options that several commands share, in groups."""

import dataclasses
import functools
import inspect
import re
import sys
from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeVar

import attrs
import numpy as np
import typer
from typer import Argument, Option

import dtframework as dt
from dtframework.cli.costs import read_costs
from dtframework.cli.output import say
from dtframework.cli.report import report
from dtframework.data import Dataset, MissingTargetError, Table, Task
from dtframework.nodes.evidence import kish_size
from dtframework.views.words import counted

Result = TypeVar("Result")

Data = Annotated[
    str,
    Argument(metavar="DATA", help="A CSV, TSV, Parquet, xlsx or ARFF file, - for standard input, or sample:NAME."),
]
Model = Annotated[str, Argument(metavar="MODEL", help="A tree saved by fit --output.")]
ModelFormat = Annotated[
    str | None, Option(metavar="NAME", help="The model's format, if not its suffix. Pickle loads only this way.")
]
Format = Annotated[str | None, Option("--format", metavar="NAME", help="The output's format, if not its suffix.")]


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Offer the fields of a command's dataclass parameters as options, and pass it the filled dataclasses."""
    own = inspect.signature(command).parameters
    groups = {name: p.annotation for name, p in own.items() if dataclasses.is_dataclass(p.annotation)}
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}  # type: ignore[arg-type]

    @functools.wraps(command)
    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field: given.pop(field) for field in fields[name]})  # type: ignore[operator]
        command(**given)
        sys.stdout.flush()  # While typer can still end quietly if the pipe is closed.

    flat = [p for name, p in own.items() if name not in groups] + [p for f in fields.values() for p in f.values()]
    run.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in flat}
    return run


@dataclasses.dataclass
class Reading:
    """How to read a file: the keywords of `dt.read`."""

    encoding: Annotated[str, Option(metavar="NAME", help="Of a text file: cp1252, cp949, utf-16...")] = "utf-8"
    separator: Annotated[str | None, Option(metavar="CHAR", help="Between cells: one character, or tab.")] = None
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")] = None
    header: Annotated[int | None, Option(metavar="LINE", help="The line with the names; 0 for none.")] = None
    skip_lines: Annotated[list[str] | None, Option(metavar="LINES", help="Lines to leave out: 2,90-92.")] = None
    na: Annotated[list[str] | None, Option(metavar="TEXT", help="A further spelling of missing.")] = None
    numeric: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Read as numbers: drop a unit; other text is missing.")
    ] = None
    decimal: Annotated[Literal[".", ","] | None, Option(help="The decimal mark.")] = None
    date_order: Annotated[Literal["dmy", "mdy", "ymd"] | None, Option(help="For dates like 01/02/03.")] = None
    spelling: Annotated[Literal["merge", "keep"] | None, Option(help="For categories that differ only in case.")] = None

    def read(self, path: str) -> Table:
        """Read a file, and say what the reader left out."""
        given = {name: value for name, value in vars(self).items() if value is not None}
        given["skip_lines"] = _line_numbers(self.skip_lines or [])
        table = dt.read(path, **given)
        for note in table.notes:
            say(note)
        return table


def _line_numbers(given: list[str]) -> list[int]:
    lines: list[int] = []
    for part in (part for text in given for part in text.split(",")):
        found = re.fullmatch(r"(\d{1,12})(?:-(\d{1,12}))?", part.strip())
        span = range(int(found[1]), int(found[2] or found[1]) + 1) if found else range(0)
        if not 0 < len(span) <= 1_000_000:
            raise typer.BadParameter(f"--skip-lines takes up to a million lines, like 2,90-92, not {part!r}.")
        lines.extend(span)
    return lines


@dataclasses.dataclass
class Weighing:
    """The columns that say how much each row counts."""

    weight: Annotated[str | None, Option(metavar="COLUMN", help="How much each row matters, on any scale.")] = None
    frequency: Annotated[str | None, Option(metavar="COLUMN", help="How many observations each row stands for.")] = None

    def labelled(self, method: Callable[..., Result], table: Table, target: list[str] | None, **options: Any) -> Result:
        """Call a method of a saved tree on the rows that have a target."""
        options |= {"target": _targets(target, table), "sample_weight": self.weight, "frequency": self.frequency}
        return on_labelled_rows(functools.partial(method, **options), table)


@dataclasses.dataclass
class Columns(Weighing):
    """What the columns are for."""

    target: Annotated[
        list[str] | None, Option("--target", "-t", metavar="COLUMN", help="What to predict; by default the last.")
    ] = None
    task: Annotated[Task | None, Option(help="By default, told from the target.")] = None
    categorical: Annotated[
        list[str] | None, Option(metavar="COLUMNS", help="Treat as categories whatever they hold; or all.")
    ] = None
    ignore: Annotated[list[str] | None, Option(metavar="COLUMNS", help="Leave out.")] = None
    groups: Annotated[
        str | None, Option(metavar="COLUMN", help="Validation keeps rows with the same value together.")
    ] = None
    time: Annotated[
        str | None, Option(metavar="COLUMN", help="Validation scores trees only on later rows than they saw.")
    ] = None

    def dataset(self, table: Table, *builders: dt.Builder) -> Dataset:
        """Encode a table for these builders, and report what it holds."""
        builder = next((builder for builder in builders if builder.criterion.task), builders[0])
        encode = functools.partial(
            builder.dataset,
            target=_targets(self.target, table),
            task=self.task,
            categorical=column_names(self.categorical, table),
            ignore=column_names(self.ignore, table),
            sample_weight=self.weight,
            frequency=self.frequency,
            groups=self.groups,
            time=self.time,
            side=sorted({name for builder in builders for name in builder.criterion.side_columns}),
        )
        dataset = on_labelled_rows(encode, table)
        report(dataset)
        for option, facts in _sampling_facts(dataset, self.frequency is not None).items():
            say(f"  {option + ':':<12}{table.names[table.position(getattr(self, option))]} ({facts})")
        return dataset


def _targets(given: list[str] | None, table: Table) -> str | list[str] | None:
    """The target as `build` takes it."""
    names = column_names(given, table)
    return names[0] if len(names) == 1 else names or None


def _sampling_facts(data: Dataset, has_frequency: bool) -> dict[str, str]:
    """What each of the options that say how the rows were sampled has found."""
    facts = {}
    if data.sample_weight is not None:
        effective = kish_size(data.weights.sum(), data.weights @ data.sample_weight)
        facts["weight"] = f"as informative as {counted(round(float(effective)), 'row')} of equal weight"
    if has_frequency:
        facts["frequency"] = counted(data.frequency.sum(), "observation")
    if data.groups is not None:
        facts["groups"] = counted(len(np.unique(data.groups)), "group")
    if data.time is not None:
        facts["time"] = counted(len(np.unique(data.time)), "distinct time")
    return facts


def on_labelled_rows(use: Callable[[Table], Result], table: Table) -> Result:
    """Use a table without the rows that have no target, and say that they were dropped."""
    while True:
        try:
            return use(table)
        except MissingTargetError as error:
            if error.rows.all():
                raise dt.DataError("The target has no values. Choose another with --target.") from error
            first = table.row_name(int(error.rows.argmax()))
            say(f"Dropped {counted(error.rows.sum(), 'row')} with a missing target, first in {first}.")
            table = table.take((~error.rows).nonzero()[0])


def load(path: str, model_format: str | None) -> dt.Tree:
    """Load a tree, with any advice about its format given as an option."""
    try:
        return dt.load(path, format=model_format)
    except dt.ModelFileError as error:
        raise dt.ModelFileError(re.sub(r"\bformat=(?=['\"])", "--model-format ", str(error))) from error


def column_names(given: list[str] | None, table: Table) -> list[str]:
    """Column names, split at commas unless the whole is a name."""
    return [
        name
        for text in given or []
        for name in ([text] if table.find(text) is not None else text.split(","))
        if name.strip()
    ]


def _directions(given: list[str]) -> dict[str, int]:
    """The directions of `--monotone`. A name may hold commas and equals signs, as only a sign ends it."""
    pair, directions = re.compile(r"\s*(.+?)\s*[=:]\s*([+-]?[01])\s*(?:,|$)"), dict[str, int]()
    for text in given:
        if not text or pair.sub("", text).strip():
            raise typer.BadParameter(f"--monotone takes columns with 1 or -1, like amount=1,age=-1, not {text!r}.")
        for name, sign in pair.findall(text):
            if directions.setdefault(name, int(sign)) != int(sign):
                raise typer.BadParameter(f"--monotone gives {name!r} two directions.")
    return directions


@dataclasses.dataclass
class Recipe:
    """Changes to a preset. Each strategy is a name, with parameters if it has any: `tsallis:q=1.5`."""

    missing: Annotated[str | None, Option(metavar="NAME", help="The policy for missing values.")] = None
    pruner: Annotated[str | None, Option(metavar="NAME", help="How to prune; or none.")] = None
    stopping: Annotated[
        list[str] | None, Option(metavar="NAME", help="A rule in place of the preset's: min_gain:0.01; or none.")
    ] = None
    splitter: Annotated[
        list[str] | None, Option(metavar="NAME", help="A splitter, for each kind of feature that it can split.")
    ] = None
    numeric_splitter: Annotated[str | None, Option(metavar="NAME", help="For numbers and dates only.")] = None
    categorical_splitter: Annotated[str | None, Option(metavar="NAME", help="For categories only.")] = None
    max_depth: Annotated[int | None, Option(metavar="N", min=0, help="The most splits on a path.")] = None
    max_leaves: Annotated[int | None, Option(metavar="N", min=1, help="The best tree of at most this size.")] = None
    min_samples_leaf: Annotated[int | None, Option(metavar="N", min=1, help="The fewest rows in a leaf.")] = None
    monotone: Annotated[
        list[str] | None, Option(metavar="COLUMN=SIGN", help="Predictions only rise (1) or fall (-1): amount=1,age=-1.")
    ] = None
    constraint: Annotated[list[str] | None, Option(metavar="NAME", help="Such as interactions:a+b/b+c.")] = None
    balanced: Annotated[bool, Option("--balanced", help="Give each class the same total weight.")] = False
    costs: Annotated[
        list[str] | None, Option(metavar="CLASS=COST", help="Of missing a class, bad=5; or of one mistake, bad:good=5.")
    ] = None
    seed: Annotated[int | None, Option(metavar="N", min=0, help="For folds; by default 0.")] = None
    jobs: Annotated[int | None, Option(metavar="N", help="Threads; by default one for each core.")] = None

    def builder(self, preset: str, criterion: str | None) -> dt.Builder:
        """The preset with these changes. Its costs are empty until `priced` can read them against the classes."""
        keywords: dict[str, Any] = {"costs": {}} if self.costs else {}
        for name in self.splitter or []:
            splitter = dt.registry.resolve(name, dt.Splitter)
            kinds = [kind for kind in ("numeric", "categorical") if getattr(splitter, kind)]
            keywords |= {f"{kind}_splitter": splitter for kind in kinds}
        given = {
            "criterion": criterion,
            "missing": self.missing,
            "numeric_splitter": self.numeric_splitter,
            "categorical_splitter": self.categorical_splitter,
            "max_depth": self.max_depth,
            "max_leaves": self.max_leaves,
            "min_samples_leaf": self.min_samples_leaf,
            "monotone": _directions(self.monotone or []) or None,
            "constraints": self.constraint,
            "class_weight": "balanced" if self.balanced else None,
            "random_state": self.seed,
            "n_jobs": self.jobs,
        }
        keywords |= {keyword: value for keyword, value in given.items() if value is not None}
        if self.pruner:
            keywords["pruner"] = None if self.pruner.lower() == "none" else self.pruner
        if self.stopping:
            keywords["stopping"] = [rule for rule in self.stopping if rule.lower() != "none"]
        return dt.Builder.preset(preset, **keywords)

    def priced(self, builder: dt.Builder, data: Dataset) -> dt.Builder:
        """A builder with the costs, if there are any."""
        return attrs.evolve(builder, costs=read_costs(self.costs, data.schema)) if self.costs else builder
