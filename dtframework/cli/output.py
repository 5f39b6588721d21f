"""Writing to the terminal and to files, so that users' text stays text."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence

from dtframework.errors import DataError
from dtframework.storage import tables
from dtframework.views.words import inert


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


def write_columns(header: Sequence[str], columns: tables.Columns, path: str | None) -> None:
    """Save columns by the path's suffix or, if there is no path, print them as CSV."""
    if path is not None:
        tables.save(header, columns, path)
    elif sys.stdout.isatty():
        sys.stdout.write(tables.as_csv(header, columns, inert))
    else:
        sys.stdout.buffer.write(tables.as_csv(header, columns).encode())


def check_table_output(path: str | None, *inputs: str) -> None:
    """As `check_output`, and refuse a name that promises a format that no table is saved in."""
    check_output(path, *inputs)
    tables.check_name(path or "")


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
