"""Tables in, encoded datasets out."""

from dtframework.data.backends import Backend
from dtframework.data.columns import Column
from dtframework.data.copies import with_copies
from dtframework.data.dataset import Dataset
from dtframework.data.encoding import encode, encode_row, encode_value, labels_array
from dtframework.data.inputs import as_column, as_table, is_row
from dtframework.data.meaning import UNSEEN, Coder
from dtframework.data.partitioned import Partitioned, joined
from dtframework.data.parts import Parts, Session
from dtframework.data.schema import Feature, Kind, Schema, Task
from dtframework.data.table import Table
from dtframework.data.targets import MAX_CLASSES, MissingTargetError
from dtframework.data.training import conform, make_dataset
from dtframework.io import read

__all__ = [
    "MAX_CLASSES",
    "UNSEEN",
    "Backend",
    "Coder",
    "Column",
    "Dataset",
    "Feature",
    "Kind",
    "MissingTargetError",
    "Partitioned",
    "Parts",
    "Schema",
    "Session",
    "Table",
    "Task",
    "as_column",
    "as_table",
    "conform",
    "encode",
    "encode_row",
    "encode_value",
    "is_row",
    "joined",
    "labels_array",
    "make_dataset",
    "read",
    "with_copies",
]
