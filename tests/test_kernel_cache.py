"""Compiled code is never stale, and its cache is never fatal."""

import importlib
import inspect
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import numba
import pytest
from hatchling.builders.wheel import WheelBuilder

from dtframework.data.matrix import value_of

SOURCES = {
    "constants": """
import numpy as np
from typing import NamedTuple

STEP, FAR, TABLE = 1, 2, np.array([3])

class Pair(NamedTuple):
    first: int
    second: int
""",
    "callee": """
from numba import types
from numba.extending import intrinsic, overload
from dtframework.arrays import inner
from sample.constants import STEP

@inner
def stepped(number, by=4):
    return number + STEP + by + 5

@intrinsic
def built(typing):
    return types.int64(), lambda context, *_: context.get_constant(types.int64, 6)

def overloaded(): ...

@overload(overloaded)
def _():
    return lambda: 7
""",
    "caller": """
from dtframework.arrays import kernel
from sample import constants
from sample.callee import built, overloaded, stepped

@kernel
def total(pair):
    return stepped(pair.first) + constants.FAR + constants.TABLE[0] + built() + overloaded()
""",
}


@pytest.fixture
def package(tmp_path, monkeypatch):
    (folder := tmp_path / "sample").mkdir()
    for name, source in SOURCES.items():
        (folder / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    return folder


def imported():
    """The kernel and its argument, as a new process would have them."""
    for name in [name for name in sys.modules if name.partition(".")[0] == "sample"]:
        del sys.modules[name]
    caller = importlib.import_module("sample.caller")
    return caller.total, caller.constants.Pair(0, 100)


def run():
    """The kernel's answer, and whether it had to be compiled."""
    total, pair = imported()
    return total(pair), bool(total.stats.cache_misses)


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("constants", "= 1,", "= 101,"),
        ("constants", " 2,", " 102,"),
        ("constants", "[3]", "[103]"),
        ("constants", "first: int\n    second", "second: int\n    first"),
        ("callee", "by=4", "by=104"),
        ("callee", "+ 5", "+ 105"),
        ("callee", ", 6)", ", 106)"),
        ("callee", ": 7", ": 107"),
    ],
)
def test_a_change_to_anything_that_a_kernel_uses_compiles_it_again(package, name, old, new):
    assert run() == (28, True)
    edit(package / f"{name}.py", old, new)
    assert run() == (128, True)


def test_other_changes_compile_nothing(package):
    assert run() == (28, True)
    edit(package / "constants.py", "class Pair", "UNUSED = 1\n\nclass Pair")
    edit(package / "caller.py", "@kernel", "# A comment.\n@kernel")
    assert run() == (28, False)


def test_a_process_that_outlives_an_upgrade_leaves_no_stale_code(package):
    total, pair = imported()
    edit(package / "callee.py", "+ 5", "+ 105")
    assert total(pair) == 28
    assert run() == (128, True)


def test_a_damaged_cache_costs_one_compilation(package):
    run()
    for damage in (lambda data: b"", lambda data: data[:500], lambda data: data[:900] + b"\xff" * 99 + data[999:]):
        for path in (package / "__pycache__").iterdir():
            path.write_bytes(damage(path.read_bytes()))
        assert [run(), run()] == [(28, True), (28, False)]


def test_a_cache_whose_files_can_be_neither_read_nor_written_costs_a_compilation(package):
    run()
    for path in list((package / "__pycache__").iterdir()):
        path.unlink()
        path.mkdir()  # This stops even root, which permissions would not.
    assert run() == (28, True)


def test_an_upgrade_that_changes_one_inlined_kernel_takes_effect(tmp_path):
    root, source, environment = Path(__file__).parents[1], tmp_path / "source", tmp_path / "environment"
    shutil.copytree(root / "dtframework", source / "dtframework", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(root / name, source)
    venv.create(environment, symlinks=os.name != "nt")
    python = environment / ("Scripts" if os.name == "nt" else "bin") / "python"
    program = (
        f"import sys; sys.path += {sys.path!r}\n"  # For the dependencies.
        "import dtframework as dt\n"
        "tree = dt.Tree.assemble(dt.Decision(dt.Split('x', cuts=[1]), [dt.Leaf('low'), dt.Leaf('high')]))\n"
        "print(dt.__version__, tree.predict({'x': 2}))"
    )

    def release(version):
        (source / "dtframework" / "version.py").write_text(f'__version__ = "{version}"\n')
        (wheel,) = WheelBuilder(str(source)).build(directory=str(tmp_path), versions=["standard"])
        options = ["--quiet", "--upgrade", "--no-deps", "--no-index", "--no-compile"]
        subprocess.run([sys.executable, "-m", "pip", "--python", python, "install", *options, wheel], check=True)
        return subprocess.check_output([python, "-I", "-c", program], text=True).split()

    assert release("1") == ["1", "high"]
    with open(source / Path(inspect.getfile(value_of.py_func)).relative_to(root), "a") as file:
        file.write("@inner\ndef value_of(values, row, feature):\n    return 0.0\n")
    assert release("2") == ["2", "low"]
