"""Writing to the terminal and to files, so that users' text stays text."""

import contextlib
import csv
import io
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from dtframework.errors import DataError
from dtframework.storage.files import write_atomically
from dtframework.views.words import inert

_FORMULA = re.compile(r"\s*[=@]|[\t\r]|\s*[-+](?![\d.]*(?:[eE][-+]?\d+)?$)")
_NOT_CSV = (".xlsx", ".xls", ".ods", ".parquet", ".arff", ".tsv", ".json", ".gz", ".zip")


def say(message: str) -> None:
    """Tell the user something, apart from the command's result."""
    print(inert(message), file=sys.stderr)


@contextlib.contextmanager
def standard_output() -> Iterator[None]:
    """Within this, all that is printed gets written, or else `OSError` is raised.

    Python's own stream drops the rest of a partial write when it is unbuffered, as under PYTHONUNBUFFERED.
    """
    if sys.stdout is not sys.__stdout__:  # A caller is collecting the output.
        yield
        return
    # A file or pipe gets UTF-8 whatever the locale, which may lack the characters that draw a tree.
    encoding = sys.stdout.encoding if sys.stdout and sys.stdout.isatty() else "utf-8"
    with (
        open(1, "w", encoding=encoding, errors="backslashreplace", closefd=False) as stream,
        contextlib.redirect_stdout(stream),
    ):
        yield


def write_csv(header: Sequence[str], columns: Sequence[Sequence[Any]], path: str | None) -> None:
    """Write columns as UTF-8 CSV, to standard output if there is no path."""
    on_terminal = path is None and sys.stdout.isatty()

    def safe(cells: Sequence[Any]) -> Iterable[Any]:
        texts = {cell for cell in set(cells) if isinstance(cell, str)}
        shown = {text: _csv_cell(inert(text) if on_terminal else text) for text in texts}
        return map(shown.get, cells, cells) if shown else cells

    text = io.StringIO()
    # With this line end, only Python 3.13 and later would quote a carriage return unasked.
    has_return = any("\r" in cell for cells in (header, *columns) for cell in set(cells) if isinstance(cell, str))
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL if has_return else csv.QUOTE_MINIMAL)
    writer.writerow(safe(header))
    writer.writerows(zip(*map(safe, columns), strict=True))
    if on_terminal:
        sys.stdout.write(text.getvalue())
    elif path is None:
        sys.stdout.buffer.write(text.getvalue().encode())
    else:
        write_atomically(path, text.getvalue().encode())


def check_csv_name(path: str | None) -> None:
    """Refuse to write CSV under a name that promises another format."""
    if path and path.lower().endswith(_NOT_CSV):
        raise DataError(f"Cannot write {path!r}: this command writes CSV. Give --output a name that ends in .csv.")


def _csv_cell(text: str) -> str:
    """A spreadsheet would run text that starts like a formula, unless an apostrophe comes first."""
    return "'" + text if _FORMULA.match(text) else text


def check_output(path: str | None, *inputs: str, output_format: str | None = None) -> None:
    """Refuse, before any work is done, an output that is an input or cannot be written."""
    if path is None:
        if output_format:
            raise DataError("--format is the format of --output, which is not given. For a model, use --model-format.")
        return
    folder = os.path.dirname(path) or "."
    if not path or os.path.isdir(path):
        raise DataError(f"Cannot write {path!r}: --output needs the name of a file.")
    if not os.path.isdir(folder):
        raise DataError(f"Cannot write {path!r}: there is no folder {folder!r}.")
    for source in inputs:
        with contextlib.suppress(OSError):  # One of them is not a file, so they differ.
            if os.path.samestat(os.stat(path), os.stat(sys.stdin.fileno() if source == "-" else source)):
                raise DataError(f"{path!r} is an input of this command. Choose another --output.")


@contextlib.contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None] | None]:
    """On a terminal, a callback that moves a bar to a fraction. The bar vanishes afterwards."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    with Progress(label, BarColumn(), TimeElapsedColumn(), console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None)
        # A pruner may grow several trees, so the bar never counts as finished, which would stop its clock.
        yield lambda fraction: bar.update(task, total=1, completed=min(fraction, 0.99))
