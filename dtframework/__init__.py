"""Single decision trees, grown from swappable strategies."""

from dtframework import (
    _startup,  # noqa: F401  It must come first.
    constraints,
    criteria,
    datasets,
    default,
    metrics,
    missing,
    pruning,
    registry,
    serializers,
    splitters,
    stopping,
    views,
)
from dtframework.builder import Builder
from dtframework.comparison import Comparison, compare
from dtframework.constraints import Constraint
from dtframework.criteria import ImpurityCriterion, RowCriterion, RowGroups, SplitCriterion
from dtframework.data import Dataset, Feature, Kind, Schema, read
from dtframework.errors import DataError, DataWarning, DTFrameworkError, ModelFileError, StrategyError
from dtframework.missing import MissingValuePolicy
from dtframework.nodes.assembly import Decision, Leaf
from dtframework.nodes.context import NodeContext
from dtframework.nodes.measure import Rows, Slotted
from dtframework.nodes.node import Node, Split, SurrogateSplit
from dtframework.pruning import Pruner
from dtframework.registry import register
from dtframework.registry.migration import redirect_pickles
from dtframework.serializers import Serializer
from dtframework.serializers.loading import load
from dtframework.splitters import NodeSplitter, Splitter
from dtframework.stopping import StoppingRule
from dtframework.tree import Tree
from dtframework.version import __version__
from dtframework.views.table import Records

__all__ = [
    "Builder",
    "Comparison",
    "Constraint",
    "DTFrameworkError",
    "DataError",
    "DataWarning",
    "Dataset",
    "Decision",
    "Feature",
    "ImpurityCriterion",
    "Kind",
    "Leaf",
    "MissingValuePolicy",
    "ModelFileError",
    "Node",
    "NodeContext",
    "NodeSplitter",
    "Pruner",
    "Records",
    "RowCriterion",
    "RowGroups",
    "Rows",
    "Schema",
    "Serializer",
    "Slotted",
    "Split",
    "SplitCriterion",
    "Splitter",
    "StoppingRule",
    "StrategyError",
    "SurrogateSplit",
    "Tree",
    "__version__",
    "compare",
    "constraints",
    "criteria",
    "datasets",
    "default",
    "load",
    "metrics",
    "missing",
    "pruning",
    "read",
    "register",
    "registry",
    "serializers",
    "splitters",
    "stopping",
    "views",
]

redirect_pickles()
