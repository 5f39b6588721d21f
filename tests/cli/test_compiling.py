import gc
import sys

import numba
import pytest

from dtframework.cli.compiling import watching_compilation


@pytest.mark.parametrize("terminal", [False, True])
def test_only_a_terminal_is_told_of_compilation_and_only_once(monkeypatch, capsys, terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    with watching_compilation():
        assert [numba.njit(lambda x: x + 1)(number) for number in (1, 2.0)] == [2, 3]
    assert capsys.readouterr().err.count("Compiling") == terminal
    assert gc.isenabled()
