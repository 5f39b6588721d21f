"""From a CSV file to a `Dataset`, beside `pandas.read_csv`. It should take at most 4 times as long."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import dtframework as dt
from tests import reference
from tests.benchmarks import workloads
from tests.benchmarks.peers import seconds

# Arrow's memory is hidden from tracemalloc, and on Linux a child starts with its parent's ru_maxrss.
_PEAK = """
import sys, dtframework as dt
dt.Builder().dataset(sys.argv[1])
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def peak_memory(path):
    if sys.platform != "linux":
        return ""
    return f"{int(subprocess.check_output([sys.executable, '-c', _PEAK, path])) / 1024:.0f} MB"


def reading():
    tables = {"200,000 x 30 floats": workloads.continuous(200_000, 30, dtype=np.float64)[0]}
    if os.environ.get("DTFRAMEWORK_DATA"):
        tables["flights"] = reference.load("flights")[0]
    print("| CSV | size | to a `Dataset` | `pandas.read_csv` | ratio | peak memory of the process |")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for name, frame in tables.items():
            frame.to_csv(path, index=False)
            ours, theirs = (seconds(lambda read=read: read(path)) for read in (dt.Builder().dataset, pd.read_csv))
            cells = f"{path.stat().st_size / 2**20:.0f} MB", f"{ours:.3g} s", f"{theirs:.3g} s", f"{ours / theirs:.1f}"
            print(f"| {name} | {' | '.join(cells)} | {peak_memory(path)} |", flush=True)
