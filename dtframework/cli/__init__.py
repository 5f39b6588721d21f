"""The `dtframework` command."""

import functools
import warnings
from collections.abc import Sequence
from typing import Annotated

import typer

from dtframework._startup import INTERRUPTED
from dtframework.cli import checking, growing, using
from dtframework.cli.compiling import watching_compilation
from dtframework.cli.interrupt import prompt_interrupt
from dtframework.cli.options import with_groups
from dtframework.cli.output import say, standard_output
from dtframework.errors import DTFrameworkError
from dtframework.version import __version__

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)

for _command in (
    growing.fit,
    using.predict,
    using.show,
    using.explain,
    growing.evaluate,
    checking.nodes,
    checking.cumulative_gains,
    checking.calibration,
    checking.drift,
    growing.gains,
    using.plugins,
):
    app.command()(with_groups(_command))


@app.callback(invoke_without_command=True)
def _start(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Grow, use and inspect single decision trees. Try: dtframework fit sample:penguins"""
    if version or context.invoked_subcommand is None:
        print(__version__ if version else context.get_help())
        raise typer.Exit


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status: 1 for bad input, 2 for bad usage, 130 after Ctrl-C."""
    try:
        with prompt_interrupt(), standard_output(), watching_compilation(), warnings.catch_warnings():
            say_once = functools.cache(say)  # A command may read the same rows several times.
            warnings.showwarning = lambda message, *_, **__: say_once(f"Warning: {message}")
            return int(app(arguments, prog_name="dtframework", standalone_mode=False) or 0)
    except KeyboardInterrupt:
        return INTERRUPTED
    except typer.TyperException as error:
        say(f"Error: {getattr(error, 'format_message', error.__str__)()} See --help.")
        return 2
    except BrokenPipeError:
        pass  # The reader has all that it wants, as after `| head`.
    except (DTFrameworkError, OSError) as error:
        say(f"Error: {error}")
    except MemoryError:
        say("Error: Out of memory. Try fewer rows or columns, or --max-depth.")
    return 1
