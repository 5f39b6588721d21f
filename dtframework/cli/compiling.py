"""What a command does while numba compiles."""

import gc
import sys
from typing import Any

from numba.core import event

from dtframework.cli.output import say


class _Compiling(event.Listener):  # type: ignore[misc]
    """Tells a terminal why the command is slow. Compilations nest, and `depth` counts them."""

    def __init__(self) -> None:
        self.depth, self.is_silent = 0, not sys.stderr.isatty()

    def on_start(self, _: Any) -> None:
        if not self.is_silent:
            self.is_silent = True
            say("Compiling for this machine. That takes some seconds, and later runs reuse the result.")
        self.depth += 1
        gc.disable()  # Looking for garbage among the compiler's many objects takes an eighth of its time.

    def on_end(self, _: Any) -> None:
        self.depth -= 1
        if not self.depth:
            gc.freeze()
            gc.enable()


def watching_compilation() -> Any:
    """A context in which compilation is announced, and not slowed by the garbage collector."""
    return event.install_listener("numba:compile", _Compiling())
