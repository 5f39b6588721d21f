"""The JSON model file."""

import importlib.resources
from typing import Any

import attrs

from dtframework.serializers.base import Serializer
from dtframework.storage.reading import read
from dtframework.storage.values import parse
from dtframework.storage.writing import write
from dtframework.tree import Tree


@attrs.frozen
class Json(Serializer):
    """Versioned, strict JSON with a line for each node. It is exact, and loading it runs no code.

    Examples:
        >>> import dtframework as dt
        >>> tree = dt.Builder.id3().build(dt.datasets.weather(), target="play")
        >>> Json().loads(Json().dumps(tree)) == tree
        True
    """

    def dumps(self, tree: Tree, **options: Any) -> bytes:
        """The tree as UTF-8 JSON."""
        self.check_options(options)
        return write(tree.store, tree.recipe)

    def loads(self, data: bytes, **options: Any) -> Tree:
        """The tree in some JSON, all of which is checked."""
        self.check_options(options)
        return Tree(*read(data))

    @staticmethod
    def schema() -> dict[str, Any]:
        """The JSON Schema of the format."""
        return dict(parse(importlib.resources.files(__package__).joinpath("tree.schema.json").read_bytes()))
