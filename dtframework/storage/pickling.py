"""What a tree's pickle holds: a version, arrays by name and plain data, and no class that could move.

The arrays go by the names of their fields. So renaming a field needs a new version, and a step in `unpack`.
"""

from collections.abc import Mapping
from typing import Any

import attrs

from dtframework.data import Feature, Schema
from dtframework.nodes.splits import SplitTable
from dtframework.nodes.store import NodeStore
from dtframework.nodes.summary import Summary
from dtframework.registry.recipes import migrated
from dtframework.storage.reading import LoadedRecipe, check_version
from dtframework.storage.writing import VERSION


def pack(store: NodeStore, recipe: Mapping[str, Any]) -> dict[str, Any]:
    """A tree's state."""
    nodes = attrs.asdict(store, recurse=False)
    schema = attrs.asdict(nodes.pop("schema"), recurse=False)
    return {
        "version": VERSION,
        "features": [(feature.name, feature.kind.value, feature.categories) for feature in schema.pop("features")],
        "schema": schema,
        "splits": nodes.pop("splits")._asdict(),
        "summary": nodes.pop("summary")._asdict(),
        "nodes": nodes,
        "recipe": migrated(dict(recipe)),
        "is_from_file": isinstance(recipe, LoadedRecipe),
    }


def unpack(state: dict[str, Any]) -> tuple[NodeStore, Mapping[str, Any]]:
    """Undo `pack`."""
    check_version(state["version"])
    store = NodeStore(
        schema=Schema([Feature(*feature) for feature in state["features"]], **state["schema"]),
        splits=SplitTable(**state["splits"]),
        summary=Summary(**state["summary"]),
        **state["nodes"],
    )
    return store, LoadedRecipe(state["recipe"]) if state["is_from_file"] else state["recipe"]
