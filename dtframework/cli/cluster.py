"""Reading a folder of Parquet files on a Dask cluster, for `fit --scheduler`."""

import contextlib
from collections.abc import Iterator
from typing import Annotated

from typer import BadParameter, Option

import dtframework as dt
from dtframework.cli.options import Columns, Reading, column_names
from dtframework.cli.output import say
from dtframework.cli.report import report
from dtframework.data import as_table
from dtframework.data.backends import backend
from dtframework.views.words import counted

Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Leave a folder of Parquet files on this Dask scheduler's workers; or local."),
]


@contextlib.contextmanager
def on_cluster(
    path: str, scheduler: str, reading: Reading, columns: Columns, builder: dt.Builder
) -> Iterator[dt.Dataset]:
    """As `Columns.dataset`, with the rows on the workers."""
    if reading != Reading():
        raise BadParameter("--scheduler reads Parquet files as they are, so it takes no options for reading.")
    with backend("dask").read(path, scheduler) as frame:
        table = as_table({name: [] for name in frame.columns})
        table.loose = True

        def exact(given: list[str] | None) -> list[str]:
            return [table.names[table.position(name)] for name in column_names(given, table)]

        roles = {"sample_weight": columns.weight, "frequency": columns.frequency}
        roles |= {"groups": columns.groups, "time": columns.time}
        sampling = {role: table.names[table.position(name)] for role, name in roles.items() if name}
        ignore = exact(columns.ignore)
        targets = (
            exact(columns.target) or [name for name in table.names if name not in {*ignore, *sampling.values()}][-1:]
        )
        say(f"Reading {counted(frame.npartitions, 'partition')}")
        if dropped := int(frame[targets].isna().any(axis=1).sum().compute()):
            say(f"Dropped {counted(dropped, 'row')} with a missing target.")
            frame = frame.dropna(subset=targets)
        categorical = "all" if columns.categorical == ["all"] else exact(columns.categorical)
        with builder.encoded(
            frame, targets, task=columns.task, categorical=categorical, ignore=ignore, **sampling
        ) as dataset:
            report(dataset)
            yield dataset
