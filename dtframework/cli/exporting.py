"""The options of the exports, for the commands that save a tree."""

import dataclasses
import inspect
from typing import Annotated, Any, Literal

from typer import BadParameter, Option

import dtframework as dt
from dtframework.storage import files

_SUFFIXES = {"dialect": ".sql", "table": ".sql", "event": ".png, .svg, .pdf, .html or .dot"}


@dataclasses.dataclass
class Exporting:
    """What an export to SQL, Python or ONNX gives, for which database, and which rate a picture shows."""

    dialect: Annotated[
        Literal["sqlite", "duckdb", "postgresql", "mysql"] | None, Option(help="The database of a .sql output.")
    ] = None
    table: Annotated[str | None, Option(metavar="NAME", help="Put before each column of a .sql output.")] = None
    proba: Annotated[str | None, Option(metavar="CLASS", help="Export this class's probability.")] = None
    leaf: Annotated[bool, Option("--leaf", help="Export the id of the node where a row stops.")] = False
    of: Annotated[str | None, Option(metavar="NAME", help="Export this output of a tree with several.")] = None
    event: Annotated[str | None, Option(metavar="CLASS", help="The class whose rate a picture shows.")] = None

    def check(self, path: str | None, output_format: str | None) -> None:
        """Refuse, before any work is done, an unknown format, or options that it does not take."""
        if self.leaf + (self.proba is not None) + (self.of is not None) > 1:
            raise BadParameter("Give only one of --proba, --leaf and --of.")
        serializer = files.choose(path, output_format) if path else None
        takes = (
            [*dt.registry.parameters(serializer), *inspect.signature(serializer.dumps).parameters] if serializer else []
        )
        for name, value in vars(self).items():
            if value not in (None, False) and ("output" if name in ("proba", "leaf") else name) not in takes:
                raise BadParameter(f"--{name} needs an --output that is {_SUFFIXES.get(name, '.sql, .py or .onnx')}.")

    def options(self, tree: dt.Tree) -> dict[str, Any]:
        """The keywords for `Tree.save`."""
        given: dict[str, Any] = {"dialect": self.dialect, "table": self.table, "of": self.of, "event": self.event}
        if self.leaf:
            given["output"] = "leaf"
        if self.proba is not None:
            position = dt.data.Coder("--proba", "category", tree.classes).find(self.proba)
            given |= {"output": "probability", "of": self.proba if position is None else tree.classes[position]}
        return {name: value for name, value in given.items() if value is not None}
