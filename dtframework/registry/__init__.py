"""Finding strategies by name, and describing them as plain data."""

from dtframework.registry.recipes import describe, restore
from dtframework.registry.strategies import (
    Plugin,
    Strategy,
    interface,
    lookup,
    names,
    parameters,
    plugins,
    register,
    resolve,
)

__all__ = [
    "Plugin",
    "Strategy",
    "describe",
    "interface",
    "lookup",
    "names",
    "parameters",
    "plugins",
    "register",
    "resolve",
    "restore",
]
