"""Text, rules, tables and pictures of a tree, all drawn from one `Outline` of its nodes."""

from dtframework.views.conditions import Condition, branch_conditions
from dtframework.views.drift import Drift
from dtframework.views.explanation import Explanation, Path, Step
from dtframework.views.graph import positions
from dtframework.views.path_plot import plot_path
from dtframework.views.ranking import Calibration, Gains
from dtframework.views.rules import Rule, Rules
from dtframework.views.scores import Scores
from dtframework.views.table import Records

__all__ = [
    "Calibration",
    "Condition",
    "Drift",
    "Explanation",
    "Gains",
    "Path",
    "Records",
    "Rule",
    "Rules",
    "Scores",
    "Step",
    "branch_conditions",
    "plot_path",
    "positions",
]
