"""The library inside someone else's program."""

import multiprocessing
import os
import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import dtframework as dt


def table():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50_000, 6))  # Large enough for building and predicting to start their own threads.
    return X, X[:, 0] * X[:, 1] > 0


def predictions(_=None):
    X, y = table()
    return dt.Builder.cart(max_depth=4, pruner=None, n_jobs=2).build(X, y).apply(X).tolist()


def test_several_threads_build_and_predict_at_once():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(predictions, range(4))) == [predictions()] * 4


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_builds_after_its_parent_did():
    expected = predictions()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(predictions).get(timeout=60) == expected


@pytest.mark.parametrize("preset", ["default", "c45", "cart", "chaid", "ctree"])
def test_building_is_silent_and_changes_neither_input_nor_global_state(preset, capfd):
    X, y = (array[:300].copy() for array in table())
    X[::7, 0] = np.nan
    weights = np.full(300, 0.5)
    before = X.copy(), y.copy(), weights.copy()

    def state():
        return random.getstate(), np.random.get_state()[1].tolist(), np.geterr()  # noqa: NPY002

    expected = state()
    dt.Builder.preset(preset, max_features=3, random_state=None).build(X, y, sample_weight=weights).predict(X)
    for given, copy in zip((X, y, weights), before, strict=True):
        np.testing.assert_array_equal(given, copy)
        assert given.flags.writeable
    assert state() == expected
    assert capfd.readouterr() == ("", "")


def test_an_interrupt_reaches_the_caller():
    class Interrupted(dt.criteria.Gini):
        def impurity(self, counts):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        dt.Builder.id3(criterion=Interrupted()).build(*table())


def run(code, cwd=None, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, cwd=cwd, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_later_process_compiles_nothing_and_imports_nothing_heavy():
    dt.Builder.id3().build(np.array([[0.0], [1.0]]), ["a", "b"]).predict(np.zeros((2, 1)))
    printed = run(
        "import sys, numpy as np, dtframework as dt\n"
        "from numba.core import event\n"
        "event.register('numba:compile', compiled := event.RecordingListener())\n"
        "X = np.asfortranarray(np.arange(12, dtype='float32').reshape(4, 3))\n"
        "dt.Builder.id3().build(X, list('abba')).predict(X)\n"
        "print(compiled.buffer, {'pandas', 'sklearn', 'matplotlib', 'duckdb', 'networkx'} & sys.modules.keys())"
    )
    assert printed == "[] set()\n"


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    copy = shutil.copytree(
        Path(dt.__file__).parent, tmp_path / "dtframework", ignore=shutil.ignore_patterns("__pycache__")
    )
    for folder in [copy, *(path for path in copy.rglob("*") if path.is_dir())]:
        (folder / "__pycache__").touch()  # A file in the way stops even root, which permissions would not.
    blocked = str(copy / "__pycache__" / "cache")
    printed = run(
        "import dtframework as dt\n"
        "tree = dt.Tree.assemble(dt.Decision(dt.Split('x', cuts=[1]), [dt.Leaf('low'), dt.Leaf('high')]))\n"
        "print(dt.__file__, tree.predict({'x': 2}))",
        cwd=tmp_path,
        HOME=blocked,
        XDG_CACHE_HOME=blocked,
        NUMBA_CACHE_DIR=blocked,
    )
    assert printed == f"{copy / '__init__.py'} high\n"
