"""What a tree's pickle holds: its JSON, which every later release reads, and no class that could move."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import attrs

from dtframework.data import Kind
from dtframework.nodes.store import NodeStore
from dtframework.storage.reading import LoadedRecipe, read
from dtframework.storage.writing import write


def pack(store: NodeStore, recipe: Mapping[str, Any]) -> dict[str, Any]:
    """A tree's state. Classes and categories can be any objects, so they go beside the JSON, which has positions."""
    classes, features = store.schema.classes, store.schema.features
    positions = (f.categories if f.kind is Kind.BOOLEAN else range(len(f.categories)) for f in features)
    return {
        "json": write(_relabelled(store, range(len(classes)), positions), recipe),
        "classes": classes,
        "categories": [feature.categories for feature in features],
        "is_from_file": isinstance(recipe, LoadedRecipe),
    }


def unpack(state: dict[str, Any]) -> tuple[NodeStore, Mapping[str, Any]]:
    """Undo `pack`."""
    store, recipe = read(state["json"])
    return _relabelled(store, state["classes"], state["categories"]), recipe if state["is_from_file"] else dict(recipe)


def _relabelled(store: NodeStore, classes: Sequence[Any], categories: Iterable[Sequence[Any]]) -> NodeStore:
    pairs = zip(store.schema.features, categories, strict=True)
    features = [attrs.evolve(feature, categories=labels) for feature, labels in pairs]
    return attrs.evolve(store, schema=attrs.evolve(store.schema, features=features, classes=classes))
