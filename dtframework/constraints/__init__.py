"""Constraints: what must hold for the whole tree, whatever the data say?"""

from dtframework.constraints.base import Constraint
from dtframework.constraints.interactions import Interactions
from dtframework.constraints.monotone import Monotone
from dtframework.nodes.bounds import Branches

__all__ = ["Branches", "Constraint", "Interactions", "Monotone"]
