"""Nodes, the arrays behind them, and the routing of rows."""

from dtframework.nodes.context import NodeContext
from dtframework.nodes.store import NodeStore
from dtframework.nodes.summary import Objective, Summary

__all__ = ["NodeContext", "NodeStore", "Objective", "Summary"]
