"""Making Ctrl-C end a command promptly, whatever it is doing."""

import contextlib
import signal
import sys
import threading
from collections.abc import Iterator

from dtframework._startup import leave

_GRACE_SECONDS = 0.5


@contextlib.contextmanager
def prompt_interrupt() -> Iterator[None]:
    """Let Ctrl-C raise `KeyboardInterrupt` as usual, but end the process if that has not unwound the block soon.

    Python discards an exception raised in a finalizer or a ctypes callback, where numba's compiler spends much
    of its time, and a thread pool waits for its workers.
    """
    is_main = threading.current_thread() is threading.main_thread()
    before = signal.getsignal(signal.SIGINT)
    if not is_main or before not in (signal.default_int_handler, leave):
        yield
        return
    last_resort, hook = threading.Timer(_GRACE_SECONDS, leave), sys.unraisablehook

    def interrupt(*_: object) -> None:
        if last_resort.ident:
            leave()
        sys.unraisablehook = lambda _: None
        last_resort.start()
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        last_resort.cancel()
        signal.signal(signal.SIGINT, before)
        sys.unraisablehook = hook
        if last_resort.ident:  # In place of a result, or of any error that the lost exception led to.
            if before is leave:  # Python would end by the signal, if the exception had passed through an `exec`.
                leave()
            raise KeyboardInterrupt
