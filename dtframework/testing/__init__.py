"""Check your own strategy in one line of pytest, or write property tests with the same Hypothesis strategies.

Each check takes an instance or a registered name, and runs the same examples every time. It raises
`AssertionError` with the law that was broken and a minimal counterexample. Needs `dtframework[testing]`.

Examples:
    >>> check_criterion("gini")
"""

from dtframework.testing.constraints import check_constraint
from dtframework.testing.criteria import check_criterion
from dtframework.testing.examples import counts, partitions, tables, trees
from dtframework.testing.finishing import check_pruner, check_serializer
from dtframework.testing.growing import check_missing_policy, check_splitter, check_stopping_rule

__all__ = [
    "check_constraint",
    "check_criterion",
    "check_missing_policy",
    "check_pruner",
    "check_serializer",
    "check_splitter",
    "check_stopping_rule",
    "counts",
    "partitions",
    "tables",
    "trees",
]
