"""Tables in, encoded datasets out."""

from dtframework.data.copies import with_copies
from dtframework.data.dataset import Dataset
from dtframework.data.encoding import encode, encode_row, encode_value, labels_array
from dtframework.data.inputs import as_table, is_row
from dtframework.data.meaning import UNSEEN, Coder
from dtframework.data.schema import Feature, Kind, Schema, Task
from dtframework.data.table import Table
from dtframework.data.targets import MissingTargetError
from dtframework.data.training import conform, make_dataset
from dtframework.io import read

__all__ = [
    "UNSEEN",
    "Coder",
    "Dataset",
    "Feature",
    "Kind",
    "MissingTargetError",
    "Schema",
    "Table",
    "Task",
    "as_table",
    "conform",
    "encode",
    "encode_row",
    "encode_value",
    "is_row",
    "labels_array",
    "make_dataset",
    "read",
    "with_copies",
]
