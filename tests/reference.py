"""The public data sets and reference results, found through DTFRAMEWORK_DATA."""

import functools
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


def folder():
    if not os.environ.get("DTFRAMEWORK_DATA"):
        pytest.skip("set DTFRAMEWORK_DATA to the folder of reference data sets")
    return Path(os.environ["DTFRAMEWORK_DATA"])


@functools.cache
def index(shelf=""):
    """The older sets or, on the shelf "field", the noisy business and survey tables."""
    return json.loads((folder() / shelf / "index.json").read_text())


def shelf_of(name):
    return "" if name in index() else "field"


@functools.cache
def load(name):
    """A data set as a frame with the column types of its index entry, and the name of its target."""
    entry = index(shelf_of(name))[name]
    path = folder() / shelf_of(name) / entry["file"]
    if path.suffix == ".parquet":
        return pd.read_parquet(path), entry["target"]
    text = entry["categorical"] + [entry["target"]] * (entry["task"] == "classification")
    frame = pd.read_csv(path, dtype=dict.fromkeys(text, str), keep_default_na=False, na_values=[""])
    return frame, entry["target"]


def folds(name):
    return np.loadtxt(folder() / shelf_of(name) / "reference" / "folds" / f"{name}.txt", dtype=int)
