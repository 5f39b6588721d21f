"""Ends the `dtframework` command quietly on a Ctrl-C that comes while the package is being imported.

Python imports the whole package before it reaches any code of the command, so this runs first, and has to find out
for itself whether it is in the command. In any other program it does nothing.
"""

import os
import signal
import sys

INTERRUPTED = 130
"""The exit status after Ctrl-C."""


def leave(*_: object) -> None:
    """End the process at once."""
    if os.isatty(2):
        os.write(2, b"\r\x1b[2K\x1b[?25h")  # Erase any progress bar, and show the cursor that it hid.
    os._exit(INTERRUPTED)


def _is_command() -> bool:
    if sys.argv[:1] == ["-m"]:  # Python is still looking for the module, whose name stands before its arguments.
        return sys.orig_argv[-len(sys.argv)] in ("dtframework", "-mdtframework")
    return bool(sys.argv) and os.path.basename(sys.argv[0]) in ("dtframework", "dtframework.exe")


if _is_command() and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
    signal.signal(signal.SIGINT, leave)
